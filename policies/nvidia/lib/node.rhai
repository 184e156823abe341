// What kind of NVIDIA machine this is, as far as that shows without the driver.

import "gpucheck/pci" as pci;

/// The GPUs on the bus, as `pci::gpus` gives them. NVIDIA also makes bridges, switches and audio functions.
fn gpus() {
    pci::gpus("0x10de")
}

/// The NVSwitches on the bus, likewise.
fn switches() {
    pci::devices("0x10de").filter(|device| device.class?.starts_with("0x0680") == true)
}

/// Whether this is WSL with an NVIDIA GPU. Windows drives it, so it is not on the bus and has no module or nodes.
fn is_wsl() {
    // A container under WSL has the driver's files in other places.
    exists("/dev/dxg") && (exists("/usr/lib/wsl/lib/libcuda.so.1") || which("nvidia-smi") != ())
}

/// Whether this is a Jetson, whose GPU is not on the bus. A container on one may lack the release file.
fn is_jetson() {
    exists("/etc/nv_tegra_release") || read_value("/sys/devices/soc0/family") == "Tegra"
}

/// Whether a GPU from `gpus` is set aside for a virtual machine.
fn is_passed_through(gpu) {
    gpu.driver?.matches("vfio|pci-stub|pciback") == true
}
