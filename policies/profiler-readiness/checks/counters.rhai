// Whether hardware counters can be collected, and will mean something.

import "gpucheck/container" as containers;
import "lib/children" as children;
import "lib/gpus" as gpus;
import "lib/tooling" as tooling;

fn cap_perfmon() {
    let held = tooling::may_lock_devices();
    let detail = if held {
        "CAP_PERFMON or CAP_SYS_ADMIN is held, so device-wide counters work"
    } else {
        "CAP_PERFMON is not held: per-dispatch counters work, but not device-wide ones or the device lock"
    };
    pass(detail).data("held", held)
}

fn no_profiler_lock() {
    let profilers = tooling::running_profilers();
    if profilers.is_empty() {
        return pass("no other profiler is running");
    }
    each(profilers, "", |profiler| {
        warn(`${profiler.label} may hold a GPU's counters`)
            .fix(`# Wait for it to end, or ask its owner:${"\n"}ps -o user,etime,args -p ${profiler.pid}`)
            .action("none")
    })
}

fn avail_enumeration() {
    if children::find_tool(["rocprofv3-avail"]) == () {
        return skip("there is no rocprofv3-avail: see tools.rocprofv3-avail");
    }
    let result = children::run_tool("rocprofv3-avail", ["info", "--pmc"], 15000);
    children::judge_listing("rocprofv3-avail info --pmc", result, `^\s*Counter_Name\s*:`, "counter")
}

fn performance_level() {
    if gpus::on_wsl() {
        return skip("on WSL 2 Windows sets the performance level");
    }
    let gated = gpus::topology().gpus.filter(|gpu| gpu.target / 10000 in [11, 12]);
    if gated.is_empty() {
        return pass("these GPUs count at any performance level");
    }
    each(gated, "the performance level is a stable one", |gpu| {
        let file = `/sys/bus/pci/devices/${gpu.subject}/power_dpm_force_performance_level`;
        let level = read(file).trimmed();
        if level.starts_with("profile_") {
            return pass(level);
        }
        let remedy = [
            `echo profile_standard | sudo tee ${file}`,
            "# amd-smi calls that level stable_std. It lasts until the next boot.",
        ];
        let target = gpus::target_name(gpu.target);
        warn(`power_dpm_force_performance_level is ${level}, at which ${target} counters read zero`)
            .fix(containers::on_host(remedy.join("\n")))
            .action("configure")
    })
}
