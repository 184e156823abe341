// What stands between this process and the hardware.

import "gpucheck/container" as containers;
import "lib/gpus" as gpus;

fn detected() {
    let found = container();
    if found == () {
        return pass("not in a container");
    }
    pass(`in a container: ${found.runtime} (${found.evidence})`).data("runtime", found.runtime)
}

fn device_passthrough() {
    if container() == () {
        return pass("not in a container");
    }
    let device = gpus::compute_device();
    let problem = gpus::problem(device);
    if problem != () {
        return warn(problem.detail).on(device).fix(problem.fix).action(problem.action);
    }
    if !gpus::on_wsl() && gpus::render_nodes().is_empty() {
        return warn("no render node of /dev/dri was passed into this container")
            .fix(containers::pass_devices(gpus::passthrough()))
            .action("configure");
    }
    pass("the GPU's devices are passed in")
}

fn virt_gpu() {
    let product = ();
    try { product = read_value("/sys/class/dmi/id/product_name"); } catch { }
    let hypervisor = virtual_machine()?.runtime;
    let platform = if hypervisor == () { "bare metal" } else { `a virtual machine (${hypervisor})` };
    pass(if product == () { platform } else { `${platform}: ${product}` })
        .data("hypervisor", hypervisor != ())
        .data("product_name", product)
}
