// Why the driver is not loaded, or has refused a GPU.

import "gpucheck/cmdline" as cmdline;
import "gpucheck/distro" as distro;

/// Why amdgpu is not loaded, as `#{ detail, fix }`: text that continues that sentence, and an array of lines.
fn not_loaded() {
    let load = "sudo modprobe amdgpu";
    let symbol = logged("amdgpu: (?:Unknown symbol|disagrees about version of symbol)", 1);
    if symbol != () {
        let update = "# Update the kernel, its extra modules and the driver together, and reboot";
        let cure = switch distro::family() {
            "debian" => [distro::install("linux-modules-extra-$(uname -r)"), load],
            "rhel" => [`${update}:`, "sudo dnf update"],
            _ => [`${update}.`],
        };
        return #{ detail: `, since the kernel lacks a module that it needs: ${symbol}`, fix: cure };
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

/// The last lines of this machine's log that match a `pattern`, at `most` so many, as one text, or `()`.
fn logged(pattern, most) {
    try {
        let log = kernel_log(["amdgpu", "kfd", "is rejected", "Lockdown"]);
        let lines = if log.saved { [] } else { log.latest(pattern, most) };
        if !lines.is_empty() {
            return lines.map(|line| line.message.capture(`\A(?:(?:amdgpu|kfd)(?: \S+)?: )*(.{0,160})`)).join("; ");
        }
    } catch { }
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
