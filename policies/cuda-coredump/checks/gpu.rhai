// GPUs and modes in which dumps are unsupported, or have side effects.

import "gpucheck/nvidia" as nvidia;
import "gpucheck/users" as users;
import "lib/gpus" as gpus;
import "lib/job" as job;

fn supported() {
    switch nvidia::platform() {
        "wsl" => warn("under WSL, dumps need two Windows settings that cannot be seen from here")
            .fix(
                "# Turn on hardware-accelerated GPU scheduling, and set this registry value to 1:\n" +
                `#   HKLM\SOFTWARE\NVIDIA Corporation\GPUDebugger\EnableInterface`
            )
            .action("configure"),
        "jetson" => on_jetson(),
        _ => {
            let survey = gpus::survey();
            let models = survey.gpus.map(|gpu| gpu.name).unique().join(", ");
            survey.problem ?? each(survey.gpus, `${models} can be dumped`, |gpu| judge_gpu(gpu))
        }
    }
}

fn confidential() {
    if virtual_machine() == () || which("nvidia-smi") == () {
        return skip("confidential computing takes a virtual machine with nvidia-smi");
    }
    let answers = run_all([["nvidia-smi", "conf-compute", "-f"], ["nvidia-smi", "conf-compute", "-d"]]);
    if answers.some(|answer| answer.timed_out) {
        return unknown("nvidia-smi conf-compute did not answer in time");
    }
    let modes = answers.map(|answer| answer.stdout.capture(`(?i)(?:status|mode)\s*:\s*(\w+)`)?.to_upper());
    if modes[0] == () {
        return skip("this driver does not report confidential computing");
    }
    if modes[0] == "ON" && modes[1] != "ON" {
        return fail("confidential computing is on, and allows dumps only in its devtools mode")
            .fix("# Have the host's operator put the GPUs in devtools mode, which gives up their protection.")
            .action("configure");
    }
    pass(if modes[0] == "OFF" { "confidential computing is off" } else { "confidential computing is in devtools mode" })
}

fn mps() {
    let daemon = processes("^nvidia-cuda-mps").get(0);
    let folder = job::variable("CUDA_MPS_PIPE_DIRECTORY");
    if daemon == () && folder == () {
        return pass("MPS is not in use");
    }
    let sign = if daemon != () { `is running (pid ${daemon.pid})` } else { `is set up in ${folder}` };
    warn(`MPS ${sign}: one client's dump faults every client of that server, and before Volta there is no dump`)
        .fix("# Debug on a GPU that MPS does not serve, or when no other client is running.")
        .action("none")
}

fn display() {
    let gpus = gpus::survey().gpus;
    if gpus.is_empty() {
        return skip("nvidia-smi listed no GPU");
    }
    let driving = gpus.filter(|gpu| gpu.display).map(|gpu| `${gpu.name} at ${gpu.subject}`);
    if driving.is_empty() {
        return pass("no GPU drives a display");
    }
    pass(`${driving.join(", ")} drives a display: it may freeze during a dump, and its watchdog may end a long kernel`)
}

private fn judge_gpu(gpu) {
    if gpu.name.matches(`\bCMP\b`) {
        fail(`${gpu.name} is a mining card, which supports no debugging`).fix("# Use another GPU.").action("none")
    } else if gpu.vgpu {
        warn(`${gpu.name} is a vGPU, which dumps only if the hypervisor has enabled debugging for it`)
            .fix("# Have the host's operator set the vGPU plugin parameter enable_debugging=1.")
            .action("configure")
    } else {
        pass(gpu.name)
    }
}

private fn on_jetson() {
    let who = job::current().user;
    let group = users::group_id("debug");
    if who.uid == 0 || group != () && users::holds_group(who, group) {
        return pass("the job's user may debug this Jetson's GPU");
    }
    let fix = `sudo usermod -aG debug ${quote(who.name ?? `${who.uid}`)}` + "\n# Then log in again.";
    fail("on Jetson, dumps need the debug group").fix(fix).action("configure")
}
