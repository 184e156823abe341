// The performance monitoring units that the kernel offers.

import "gpucheck/container" as container;
import "gpucheck/perf" as perf;
import "lib/cpu" as cpu;

fn core() {
    if !cpu::identity().amd {
        return skip("uProf reads counters only on an AMD CPU");
    }
    let guest = virtual_machine();
    if cpu::has_core_counters() {
        let caveat = if guest != () { "; in a virtual machine, the hypervisor may zero some events or lose samples" };
        return pass(`the core PMU is present${caveat}`);
    }
    if guest != () {
        return warn(`this virtual machine (${guest.runtime}) has no hardware counters, so only timer profiles work`)
            .fix("# Have the hypervisor expose the PMU (QEMU: -cpu host,pmu=on), or use a bare-metal instance.")
            .action("configure");
    }
    warn("the kernel has no core PMU, so core counter profiles are closed, even to root")
        .fix("sudo dmesg | grep 'Performance Events'\n# Zen processors need kernel 4.9 or later.")
        .action("configure")
}

fn ibs() {
    let missing = cpu::missing_pmus(["ibs_op", "ibs_fetch"]);
    if missing.is_empty() {
        return pass("ibs_op and ibs_fetch are present");
    }
    out_of_reach("IBS")
        ?? warn(`no instruction-based sampling: the kernel has no ${missing.join(" or ")} PMU`)
            .fix("# Turn IBS on in the BIOS, and reboot.")
            .action("configure")
}

fn uncore() {
    let missing = cpu::missing_pmus(["amd_l3", "amd_df"]);
    if !missing.is_empty() {
        return out_of_reach("L3 and data-fabric counters")
            ?? warn(`no ${missing.join(" or ")} PMU, which L3 and data-fabric metrics need; profiles do not`)
                .fix(container::on_host(
                    "sudo modprobe amd_uncore\necho amd_uncore | sudo tee /etc/modules-load.d/amd_uncore.conf"
                ))
                .action("configure");
    }
    if cpu::is_zen4_or_later() && perf::kernel_before("6.0") {
        return warn("data-fabric metrics on Zen 4 and later need kernel 6.0, unless the distribution backported them")
            .fix("# Update the kernel, or use AMDuProfPcm's MSR mode.")
            .action("configure");
    }
    pass("amd_l3 and amd_df are present")
}

/// The verdict when no setting of this machine can supply `feature` (text), else `()`.
private fn out_of_reach(feature) {
    if !cpu::identity().amd {
        skip(`only an AMD CPU has ${feature}`)
    } else if virtual_machine() != () {
        // A guest with no counters at all has one fault, which pmu.core reports.
        let detail = `the hypervisor does not give this virtual machine ${feature}`;
        if cpu::has_core_counters() { warn(detail).action("none") } else { skip(detail) }
    }
}
