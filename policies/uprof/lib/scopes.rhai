// The kernel's answer for each scope that uProf profiles.
// Each function gives `()` if the kernel accepts, else `#{ rule, detail, fix }`.
// The probe is a software clock, so that the answer is about permission alone, whatever counters there are.

import "gpucheck/perf" as perf;
import "lib/target" as target;

/// A program that this user starts, in user space.
fn launch() {
    perf::refusal(#{ scope: "self" })
}

/// The same, with samples of kernel code.
fn kernel() {
    perf::refusal(#{ scope: "self", kernel: true })
}

/// Everything that runs on a CPU.
fn system() {
    perf::refusal(#{ scope: "system" })
}

/// The process named with `--pid`, or without one, this user's own processes.
fn attach() {
    let refusal = launch();
    let pid = param("pid");
    if refusal != () || pid == () {
        return refusal;
    }
    // To the kernel, 0 means the caller and -1 every process.
    if pid < 1 {
        return target::absent();
    }
    refusal = perf::refusal(#{ scope: "target" });
    switch refusal?.errno {
        "ESRCH" => target::absent(),
        "EACCES" => target::obstacle() ?? perf::security_module(),
        _ => refusal,
    }
}
