// Whether amdgpu is loaded, has taken every GPU, and can talk to it.

import "gpucheck/container" as containers;
import "lib/causes" as causes;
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
    let cause = causes::not_loaded();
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
        let cause = causes::logged("NOT added due to errors|PCI rejects atomics", 1);
        let detail = "bound to amdgpu, but missing from the KFD topology, so no job can use it";
        remedies::power_cycle(fail(if cause == () { detail } else { `${detail}: ${cause}` }))
    })
}

fn device_nodes() {
    let nodes = ["/dev/kfd", "/dev/dri"];
    let missing = nodes.filter(|path| !exists(path));
    let names = missing.join(" and ");
    if missing.is_empty() {
        return pass(nodes.join(" and "));
    }
    if container() != () {
        let detail = `this container was not given ${names}, so no job in it can use a GPU`;
        let advice = containers::pass_devices(#{ devices: nodes, kubernetes: "amd.com/gpu" });
        // The other runtimes also hold monitoring agents, whose failure would drain a healthy node.
        let verdict = if containers::runtime() in ["apptainer", "enroot"] { fail(detail) } else { warn(detail) };
        return verdict.fix(advice).action("configure");
    }
    if missing == nodes {
        return warn(`${names} are missing, as they are in a sandbox with a /dev of its own`)
            .fix("# Look for PrivateDevices= or a chroot. If a login shell lacks them too, reboot.")
            .action("configure");
    }
    fail(`${names} is missing, so no job can use a GPU`).fix("# Reboot the node.").action("reboot")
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
    let trouble = "[Ff]ailed|failure|Fatal error|exceed threshold|exception|boot time errors|SMU:|hanged";
    let cause = causes::logged(`${gpu.subject.replaced(".", `\.`)}.*(?:${trouble})`, 6);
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
