// What uProf's optional tools need: MSRs, the power driver and BPF. No timer, counter or IBS profile uses them.

import "gpucheck/container" as container;
import "gpucheck/distro" as distro;
import "gpucheck/perf" as perf;
import "gpucheck/users" as users;
import "lib/cli" as cli;
import "lib/cpu" as cpu;

const MSR = "/dev/cpu/0/msr";
const POWER_DEVICE = "/dev/AMDPowerProfiler";

fn msr() {
    not_applicable() ?? judge_msr()
}

fn power_driver() {
    not_applicable() ?? judge_power_driver()
}

fn bpf() {
    if perf::kernel_before("4.7") {
        return closed("OS tracing", "it needs kernel 4.7 or later", "# Update the kernel.");
    }
    let rows = cli::system();
    let needs = ["BPF Supported", "BCC Installed"].filter(|key| key in rows);
    if needs.is_empty() {
        return skip("uProf did not say whether it can use BPF");
    }
    let lacking = needs.filter(|key| rows[key] != "Yes");
    if lacking.is_empty() {
        return pass("uProf can use BPF");
    }
    let steps = [`sudo ${cli::command("AMDuProfSetup.sh")}`];
    if "BCC Installed" in lacking {
        steps.insert(0, distro::install(#{ debian: "bpfcc-tools", rhel: "bcc", suse: "bcc-tools", arch: "bcc" }));
    }
    closed("OS tracing", `uProf says ${lacking.map(|key| `${key}: ${rows[key]}`).join(", ")}`, steps.join("\n"))
}

private fn judge_msr() {
    let feature = "AMDuProfPcm's MSR mode";
    if locked_down() {
        return closed(feature, "kernel lockdown blocks MSR writes", "# Use its perf mode, which lockdown allows.");
    }
    if !exists(global::MSR) {
        let load = "sudo modprobe msr\necho msr | sudo tee /etc/modules-load.d/msr.conf";
        return closed(feature, `there is no ${global::MSR}`, provide("/dev/cpu", load));
    }
    if !users::has_capability("CAP_SYS_RAWIO") || !access(global::MSR, "rw") {
        let fix = if container::runtime() == () {
            `sudo ${cli::command("AMDPcmSetCapability.sh")}` + "\n# Or run AMDuProfPcm under sudo."
        } else {
            container::add_capability("CAP_SYS_RAWIO")
        };
        return closed(feature, `${global::MSR} needs CAP_SYS_RAWIO as well as write access`, fix);
    }
    pass(`this user can use ${global::MSR}`)
}

private fn judge_power_driver() {
    let feature = "power profiling";
    let major = read_int("/proc/AMDPowerProfiler/device");
    let install = `sudo ${cli::command("AMDPowerProfilerDriver.sh")} install`;
    if major == () && !exists("/sys/module/AMDPowerProfiler") {
        let unsigned = if locked_down() { ", and kernel lockdown refuses it unless it is signed" };
        let fix = install + "\n# That script exits 0 even when the build fails, so run this check again.";
        return closed(feature, `the AMDPowerProfiler driver is not loaded${unsigned}`, container::on_host(fix));
    }
    let device = global::POWER_DEVICE;
    if !exists(device) {
        let make = if major == () { install } else { `sudo mknod -m 666 ${device} c ${major} 0` };
        let fix = make + "\n# udev does not make it: repeat that at each boot.";
        return closed(feature, `the driver is loaded, but there is no ${device}`, provide(device, fix));
    }
    if !access(device, "rw") {
        return closed(feature, `this user cannot write ${device}`, `sudo chmod 666 ${device}`);
    }
    if read_int("/proc/AMDPowerProfiler/state") == 1 {
        return closed(feature, "another profile is using the driver", `sudo fuser -v ${device}`);
    }
    pass("the AMDPowerProfiler driver is ready")
}

private fn not_applicable() {
    if cli::path() == () {
        skip("uProf is not installed")
    } else if !cpu::identity().amd {
        skip("it needs an AMD CPU")
    } else if virtual_machine() != () && !cpu::has_core_counters() {
        skip("this virtual machine has no hardware counters")
    }
}

private fn locked_down() {
    perf::lockdown() in ["integrity", "confidentiality"]
}

private fn provide(device, remedy) {
    if container::runtime() == () {
        return remedy;
    }
    [container::on_host(remedy), container::pass_devices(#{ devices: [device] })].join("\n")
}

private fn closed(feature, cause, fix) {
    warn(`${feature} is closed: ${cause}`).fix("# Only if you need it:\n" + fix).action("configure")
}
