//! Which NVIDIA kernel driver is there, found without asking a GPU.
//!
//! Grants: `read = ["/proc/driver/nvidia/version", "/sys/module/nvidia/version"]`,
//! `stat = ["/dev/dxg", "/etc/nv_tegra_release", "/usr/lib/wsl/lib/libcuda.so.1"]` and `platform = true`.

import "gpucheck/container" as container;

/// The version of the loaded module, such as `"580.105.08"`, or `()` if it is not loaded.
fn version() {
    let banner = read_value("/proc/driver/nvidia/version");
    // The open and the proprietary module put it at different places in the line.
    let found = banner?.capture(`^NVRM version:.*? (\d+(?:\.\d+)+)\b`) ?? read_value("/sys/module/nvidia/version");
    if found == () && banner != () {
        throw garbled("/proc/driver/nvidia/version names no version");
    }
    found
}

/// `"wsl"`, where the driver is Windows's, `"jetson"`, `"linux"` for the usual module, or `()` for no driver.
fn platform() {
    if exists("/etc/nv_tegra_release") {
        "jetson"
    } else if exists("/proc/driver/nvidia/version") || exists("/sys/module/nvidia/version") {
        "linux"
    } else if exists("/dev/dxg") && exists("/usr/lib/wsl/lib/libcuda.so.1") {
        "wsl"
    }
}

/// A check for packs that need the driver. It leaves the reason for an absent one to the `nvidia` pack.
fn loaded() {
    switch platform() {
        "linux" => pass(`driver ${version()}`),
        "jetson" => pass("Jetson's own driver"),
        "wsl" => pass("the Windows driver, through WSL"),
        _ => fail("the NVIDIA driver is not loaded")
            .fix(container::on_host("sudo modprobe nvidia\n# If that fails, gpucheck --pack nvidia says why."))
            .action("configure"),
    }
}
