// Whether amdgpu is loaded, has taken every GPU, and can talk to it.

import "gpucheck/cmdline" as cmdline;
import "gpucheck/container" as containers;
import "gpucheck/distro" as distro;
import "lib/evidence" as evidence;
import "lib/gpus" as gpus;
import "lib/kfd" as kfd;
import "lib/remedies" as remedies;

fn loaded() {
    if !has_files() {
        return pass("amd-smi reaches the driver");
    }
    let state = read_value("/sys/module/amdgpu/initstate");
    if state == "live" {
        return pass(`amdgpu ${read_value("/sys/module/amdgpu/version") ?? "from the kernel's own tree"}`);
    }
    if state != () {
        let advice = "# Wait a minute and check again. If nothing has changed, the driver is stuck: reboot.";
        return fail(`amdgpu is in the state "${state}", expected "live"`).fix(advice).action("reboot");
    }
    // Only a loadable module has an initstate.
    if exists("/sys/module/amdgpu") || !gpus::bound().is_empty() {
        return pass("amdgpu is built in to the kernel");
    }
    if gpus::present().all(|gpu| is_for_guests(gpu)) {
        return pass(`not needed: ${gpus::present()[0].driver} holds every GPU`);
    }
    let cause = why_not_loaded();
    fail(`amdgpu is not loaded${cause.detail}`).fix(containers::on_host(cause.fix.join("\n"))).action("configure")
}

fn bound() {
    if !has_files() {
        return evidence::needs_files();
    }
    each(gpus::present(), "amdgpu drives every GPU", |gpu| {
        if gpu.driver == "amdgpu" {
            return pass("bound to amdgpu");
        }
        if gpu.driver != () {
            return warn(`bound to ${gpu.driver}, not amdgpu, so its health cannot be seen here`)
                .fix("# If it is passed to a virtual machine, run gpucheck in there.");
        }
        failed_to_start(gpu)
    })
}

fn compute() {
    if !has_files() {
        return evidence::needs_files();
    }
    let topology = kfd::topology();
    let missing = gpus::bound().filter(|gpu| gpu.subject !in topology.gpus);
    if topology.hidden > 0 && !missing.is_empty() {
        return unknown(`the device cgroup of this job or container hides ${plural(missing.len, "GPU")}`);
    }
    each(gpus::bound(), "KFD lists every GPU", |gpu| {
        if gpu.subject in topology.gpus {
            return pass("in the KFD topology");
        }
        let cause = logged("NOT added due to errors|PCI rejects atomics", 1);
        let detail = "bound to amdgpu, but missing from the KFD topology, so no job can use it";
        remedies::power_cycle(fail(if cause == () { detail } else { `${detail}: ${cause}` }))
    })
}

fn responsive() {
    if !has_files() {
        return evidence::needs_files();
    }
    let errors = gpus::probe();
    each(gpus::bound(), "every GPU's firmware answers", |gpu| {
        let error = errors.get(gpu.subject);
        if error == () {
            if gpus::is_asleep(gpu) { skip("powered down while idle") } else { pass("answers") }
        } else if error.kind == "absent" {
            skip("the driver has no gpu_metrics file to ask through")
        } else if error.kind == "timeout" {
            remedies::power_cycle(fail(`does not respond: ${error.message}`))
        } else if error.errno in ["EPERM", "EBUSY"] {
            warn(`the driver refuses queries (${error.errno}), as it does during a reset`)
                .fix("# Check again in a minute. If nothing has changed, the reset is stuck: reboot.")
        } else {
            unreadable(error)
        }
    })
}

private fn failed_to_start(gpu) {
    let cause = logged(`${gpu.subject.replaced(".", `\.`)}.*(?:failed|Fatal error|exceed threshold|exception)`, 4);
    let detail = "on the bus, but not bound to amdgpu";
    let verdict = fail(if cause == () { detail } else { `${detail}: initialisation failed: ${cause}` });
    // The firmware of the trusted applications (_ta.bin) is optional.
    if !`${cause}`.replaced("_ta.bin", "").matches(`firmware load for \S+\.bin`) {
        return remedies::power_cycle(verdict);
    }
    let advice = "# Install the driver's firmware (amdgpu-dkms-firmware, or linux-firmware), and reboot.";
    verdict.fix(containers::on_host(advice)).action("configure")
}

private fn is_for_guests(gpu) {
    gpu.driver in ["vfio-pci", "gim", "pci-stub"]
}

// Gives `#{ detail, fix }`, with `fix` as an array of lines.
private fn why_not_loaded() {
    let load = "sudo modprobe amdgpu";
    let symbol = logged("amdgpu: (?:Unknown symbol|disagrees about version of symbol)", 1);
    if symbol != () {
        let cure = if distro::family() == "debian" {
            distro::install("linux-modules-extra-$(uname -r)")
        } else {
            "# Update the kernel, its extra modules and the driver together, and reboot."
        };
        return #{ detail: `, since the kernel lacks a module that it needs: ${symbol}`, fix: [cure, load] };
    }
    let rejection = logged("Loading of .*module.* is rejected|unsigned module loading is restricted", 1);
    if rejection != () {
        let cure = ["mokutil --sb-state", "# Enrol the key that signs amdgpu with mokutil --import, and reboot."];
        return #{ detail: `, and Secure Boot may be the cause: ${rejection}`, fix: cure };
    }
    if is_missing_for_this_kernel() {
        let cure = ["# Install amdgpu-dkms and this kernel's headers, then:", "sudo dkms autoinstall", load];
        return #{ detail: ", and is not installed for the running kernel", fix: cure };
    }
    let obstacle = ();
    try { obstacle = obstacle(); } catch { }
    obstacle ?? #{ detail: "", fix: [load] }
}

private fn obstacle() {
    if cmdline::has("nomodeset") || "amdgpu" in cmdline::options("module_blacklist") {
        let cure = "# Remove nomodeset and module_blacklist=amdgpu from the kernel command line, and reboot.";
        return #{ detail: ", since the kernel command line forbids it", fix: [cure] };
    }
    let place = if "amdgpu" in cmdline::options("modprobe.blacklist") {
        "the kernel command line"
    } else {
        glob("/etc/modprobe.d/*.conf").find(|path| read(path).matches(`^\s*blacklist\s+amdgpu\s*$`))
    };
    if place != () {
        let cure = ["sudo modprobe amdgpu", "# If the blacklist is intended, load the driver late in each boot."];
        #{ detail: `: it is blacklisted in ${place}, and nothing has loaded it since boot`, fix: cure }
    }
}

// A container usually has no /lib/modules, which says nothing about the host.
private fn is_missing_for_this_kernel() {
    try {
        let modules = `/lib/modules/${read("/proc/sys/kernel/osrelease").trimmed()}`;
        let folders = ["kernel/drivers/gpu/drm/amd/amdgpu", "*", "*/*", "*/*/*/*"];
        return exists(modules) && folders.all(|folder| glob(`${modules}/${folder}/amdgpu.ko*`).is_empty());
    } catch { }
    false
}

// The last few lines of this machine's log that match, as one text, or `()`. They only add a cause to a verdict.
private fn logged(pattern, most) {
    try {
        let log = kernel_log(["amdgpu", "kfd", "is rejected", "Lockdown"]);
        let lines = if log.saved { [] } else { log.latest(pattern, most) };
        if !lines.is_empty() {
            return lines.map(|line| line.message.capture(`\A(?:(?:amdgpu|kfd)(?: \S+)?: )*(.{0,160})`)).join("; ");
        }
    } catch { }
}
