// Whether amd-smi works. The checks that rely on it stay silent if it does not, and leave the warning to this one.

import "lib/gpus" as gpus;
import "lib/smi" as smi;

fn amd_smi() {
    if !smi::is_installed() {
        return skip(`not installed, and most checks do without it. To have it, ${smi::how_to_get()}`);
    }
    if gpus::bound().is_empty() {
        return skip("amdgpu drives no GPU");
    }
    smi::start(["version", "list", "static"]);
    try {
        smi::document("version");
        let entries = gpus::bound().map(|gpu| smi::entry("static", gpu)).filter(|entry| entry != ());
        if entries.is_empty() {
            return if is_confined() { out_of_reach() } else { warn("amd-smi lists none of the GPUs").fix(update()) };
        }
        // From ROCm 7.1.1 it blanks what this user may not see.
        if entries.all(|entry| entry.text("asic/device_id") == "N/A") {
            return out_of_reach();
        }
        return pass(`amd-smi ${smi::version("version") ?? "of unknown version"} sees ${plural(entries.len, "GPU")}`);
    } catch (error) {
        return broken(error);
    }
}

private fn broken(error) {
    switch smi::cause(error) {
        "permission" => out_of_reach(),
        "driver" if is_confined() => out_of_reach(),
        // It looks for a file that only a loadable module has.
        "driver" if has_files() && !exists("/sys/module/amdgpu/initstate") =>
            warn("this amd-smi cannot read metrics from a driver that is built in to the kernel").fix(update()),
        "hang" => warn(error.message).fix("# Look for another amd-smi that is stuck. If it cannot be killed, reboot."),
        _ => unreadable(error).fix(update()),
    }
}

private fn is_confined() {
    has_files() && container() != () && !exists("/dev/kfd")
}

private fn out_of_reach() {
    unknown("amd-smi has no permission to use the GPUs here: run gpucheck as root, on the host")
}

private fn update() {
    "# Update amd-smi to a release that matches the driver."
}
