// The job that is judged: the process named with `--pid`, or else a program started from this shell.

/// `#{ pid, name, user, env, libraries }`, as `process()` gives them, or `()` if there is no such process.
/// For this shell, `pid` and `name` are `()` and `libraries` is empty.
fn current() {
    once("job", || {
        if param("pid") != () {
            return process();
        }
        let variables = env_vars("CUDA_*COR*DUMP*");
        for name in other_variables().filter(|name| env(name) != ()) {
            variables[name] = env(name);
        }
        #{ pid: (), name: (), user: user(), env: variables, libraries: [] }
    })
}

/// The job's variable `name`, as text, or `()` if it is unset or empty.
fn variable(name) {
    let value = current()?.env?.get(name);
    if value != "" { value }
}

/// Whether a GPU exception makes a dump.
fn dumps_on_exception() {
    variable("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == "1"
}

/// Whether a write to the job's pipe makes a dump.
fn dumps_on_trigger() {
    variable("CUDA_ENABLE_USER_TRIGGERED_COREDUMP") == "1"
}

/// The words of CUDA_COREDUMP_GENERATION_FLAGS, as an array.
fn flags() {
    (variable("CUDA_COREDUMP_GENERATION_FLAGS") ?? "").split(",").filter(|flag| flag != "").unique()
}

/// Whether the process has mounts of its own, as in a container, so that a path may mean another file to it.
fn has_own_mounts() {
    try {
        let theirs = if param("pid") != () { link_target(`/proc/${param("pid")}/ns/mnt`) };
        return theirs != () && theirs != link_target("/proc/self/ns/mnt");
    } catch { }
    false
}

/// `verdict` with `fix` (text), a remedy that only a program started afterwards can see.
fn needs_restart(verdict, fix) {
    if param("pid") == () {
        return verdict.fix(fix).action("configure");
    }
    verdict.fix(fix + "\n# Then start the program again: a running one keeps what it began with.").action("restart-job")
}

private fn other_variables() {
    [
        "CUDA_HOME",
        "CUDA_INJECTION64_PATH",
        "CUDA_LOG_FILE",
        "CUDA_MPS_PIPE_DIRECTORY",
        "CUDA_PATH",
        "CUDBG_USE_LEGACY_DEBUGGER",
        "LD_LIBRARY_PATH",
    ]
}
