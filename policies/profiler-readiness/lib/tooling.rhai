// Other profiling tools: those that variables inject into every program, and those that are running.

import "gpucheck/users" as users;

/// The libraries that the variable `name` lists, as an array. The loader and HSA split at colons and spaces.
fn libraries_in(name) {
    (env(name) ?? "").captures(`[^:\s"]+`).map(|found| found[0])
}

/// Every variable that injects a profiling tool, as an array of names.
fn injecting_variables() {
    let names = ["ROCP_TOOL_LIBRARIES", "HSA_TOOLS_LIB"].filter(|name| !libraries_in(name).is_empty());
    let preloaded = libraries_in("LD_PRELOAD").some(|path| file_name(path).matches("rocprof|roctracer|omnitrace"));
    if preloaded { names + ["LD_PRELOAD"] } else { names }
}

/// The profilers that are running, as an array of `#{ subject, pid, label }`. Their arguments may be private.
fn running_profilers() {
    let programs = `rocprof(v[23])?(-attach)?|rocprof-compute|rocprof-sys-[a-z]+|roctracer|omniperf`;
    processes(`\A(${programs})(\.py|\.sh)?\z`)
        .filter(|found| !only_informs(found.args))
        .map(|found| #{ subject: `pid ${found.pid}`, pid: found.pid, label: `${found.name} (pid ${found.pid})` })
}

/// Whether the driver lets this process lock a GPU for profiling.
fn may_lock_devices() {
    users::has_capability("CAP_PERFMON") || users::has_capability("CAP_SYS_ADMIN")
}

// What follows -- belongs to the profiled program.
private fn only_informs(args) {
    let end = args.index_of("--");
    let own = if end < 0 { args } else { args.extract(0, end) };
    own.some(|arg| arg in ["--doctor", "--version", "--help", "analyze"])
}
