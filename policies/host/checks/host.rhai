// Describes the machine. Judging a GPU or its driver is left to the vendor's pack, so that one fault fails once.

import "gpucheck/pci" as pci;
import "gpucheck/users" as users;
import "lib/inventory" as inventory;

fn gpus() {
    with_files(|| {
        let gpus = inventory::gpus();
        let least = param("min_gpus");
        if gpus.len < least {
            return pci::count_verdict(gpus.len, least, "host.min_gpus");
        }
        if gpus.is_empty() {
            return skip("no AMD, NVIDIA or Intel GPU on the PCI bus");
        }
        let devices = gpus.map(|gpu| #{ address: gpu.address, model: inventory::model(gpu), driver: gpu.driver });
        pass(inventory::tally(gpus)).data("devices", devices)
    })
}

fn operating_system() {
    with_files(|| {
        let kernel = inventory::kernel() ?? "";
        if kernel == "" {
            return warn("/proc/sys/kernel/osrelease is absent or empty").action("configure");
        }
        pass(`${inventory::distribution() ?? "an unnamed distribution"}, Linux ${kernel}`)
    })
}

fn in_container() {
    with_files(|| enclosure(container(), "not in a container"))
}

fn in_virtual_machine() {
    with_files(|| enclosure(virtual_machine(), "bare metal"))
}

fn account() {
    with_files(|| {
        let me = user();
        let who = if me.name == () { `uid ${me.uid}` } else { `${me.name} (uid ${me.uid})` };
        pass(if users::in_initial_namespace() { who } else { `${who}, inside a user namespace` })
    })
}

private fn enclosure(found, otherwise) {
    pass(if found == () { otherwise } else { `${found.runtime} (${found.evidence})` })
}

// Nobody could see these through a pod, so the report is not called incomplete for them.
private fn with_files(judge) {
    if has_files() { judge.call() } else { skip("only commands can be run on this machine") }
}
