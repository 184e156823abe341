// The GPUs that the compute driver (KFD) shows this process, and the device nodes that lead to them.

import "gpucheck/container" as containers;
import "gpucheck/devices" as devices;

/// How containers are given AMD GPUs, as `container::pass_devices` takes it.
fn passthrough() {
    if on_wsl() {
        let options = "--device=/dev/dxg -v /usr/lib/wsl:/usr/lib/wsl";
        return #{ devices: ["/dev/dxg", "/usr/lib/wsl"], docker: options, podman: options };
    }
    #{ devices: ["/dev/kfd", "/dev/dri"], apptainer: "--rocm --bind=/dev/kfd,/dev/dri", kubernetes: "amd.com/gpu" }
}

/// Whether the GPU is Windows's, and reached through `/dev/dxg`.
fn on_wsl() {
    !exists("/dev/kfd") && (exists("/dev/dxg") || virtual_machine()?.runtime == "wsl")
}

/// The node that the runtime opens first.
fn compute_device() {
    if on_wsl() { "/dev/dxg" } else { "/dev/kfd" }
}

/// Why the device at `path` does not open, as `devices::problem` gives it, or `()`.
fn problem(path) {
    devices::problem(path, passthrough())
}

/// Why the compute device, which must be absent, is so, as `#{ detail, fix }`.
fn absence() {
    let path = compute_device();
    if containers::runtime() != () {
        #{ detail: `${path} was not passed into this container`, fix: containers::pass_devices(passthrough()) }
    } else if on_wsl() {
        let fix = "# In Windows: install AMD's driver for WSL 2, then run wsl --update and wsl --shutdown.";
        #{ detail: `${path} does not exist, so Windows offers WSL no GPU`, fix: fix }
    } else if exists("/sys/module/amdgpu") {
        #{ detail: `${path} does not exist, although amdgpu is loaded`, fix: "sudo dmesg | grep -iE 'amdgpu|kfd'" }
    } else {
        #{ detail: `${path} does not exist, and amdgpu is not loaded`, fix: load_driver() }
    }
}

/// The remedy for an amdgpu that is not loaded.
fn load_driver() {
    ["sudo modprobe amdgpu", "# If that fails, this finds the reason:", "gpucheck --pack amd-instinct"].join("\n")
}

/// The topology, as `#{ gpus, withheld, errors }`. Each GPU or partition is `#{ subject, target, render_node }`, with
/// its PCI address and its `gfx_target_version`. `withheld` counts the nodes that a device cgroup keeps from this
/// process, and `errors` holds what reading any other node threw.
fn topology() {
    once("topology", || {
        let found = #{ gpus: [], withheld: 0, errors: [] };
        for path in glob("/sys/class/kfd/kfd/topology/nodes/*") {
            try {
                let properties = read(`${path}/properties`);
                if property(properties, "simd_count") > 0 {
                    found.gpus.push(describe(properties));
                }
            } catch (error) {
                if error.errno == "EPERM" { found.withheld += 1; } else { found.errors.push(error); }
            }
        }
        found
    })
}

/// The render nodes that exist. Where the topology names any GPU, only theirs: the rest belong to other vendors,
/// other jobs or unused partitions.
fn render_nodes() {
    let existing = glob("/dev/dri/renderD*");
    let own = topology().gpus.map(|gpu| gpu.render_node);
    if own.is_empty() { existing } else { own.filter(|node| node in existing) }
}

/// A `gfx_target_version` as its usual name: 90010 is `"gfx90a"`.
fn target_name(target) {
    `gfx${target / 10000}${target / 100 % 100}${to_hex(target % 100)}`
}

private fn describe(properties) {
    let location = property(properties, "location_id");
    let domain = property(properties, "domain");
    #{
        // A partition's number stands in the function bits.
        subject: `${hex(domain, 4)}:${hex(location >> 8, 2)}:${hex((location >> 3) & 0x1f, 2)}.0`,
        target: integer(properties.capture(`^gfx_target_version (\d+)$`) ?? "0"),
        render_node: `/dev/dri/renderD${property(properties, "drm_render_minor")}`,
    }
}

private fn property(properties, name) {
    let value = properties.capture(`^${name} (\d+)$`);
    if value == () {
        throw garbled(`a node of the KFD topology has no ${name}`);
    }
    integer(value)
}

private fn hex(value, width) {
    let digits = to_hex(value);
    while digits.len < width {
        digits = "0" + digits;
    }
    digits
}
