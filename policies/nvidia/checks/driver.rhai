// The kernel module, its libraries and its device nodes.

import "gpucheck/container" as containers;
import "gpucheck/nvidia" as nvidia;
import "lib/access" as access;
import "lib/node" as node;
import "lib/remedy" as remedy;
import "lib/versions" as versions;

const EVICT_NOUVEAU = [
    "echo 'blacklist nouveau' | sudo tee /etc/modprobe.d/blacklist-nouveau.conf",
    "# Rebuild the initramfs (update-initramfs -u, or dracut --force), then reboot.",
];

fn loaded() {
    let version = nvidia::version();
    if version != () {
        return pass(`version ${version}`);
    }
    let gpus = node::gpus();
    if node::is_wsl() {
        pass("Windows supplies the driver under WSL")
    } else if gpus.all(|gpu| node::is_passed_through(gpu)) {
        skip("every GPU is set aside for virtual machines")
    } else if gpus.some(|gpu| gpu.driver == "nouveau") {
        on_host(fail("the nvidia module is not loaded: nouveau holds the GPUs"), global::EVICT_NOUVEAU)
    } else {
        on_host(fail(`the nvidia module is not loaded for ${plural(gpus.len(), "GPU")} on the bus`), [
            "sudo modprobe nvidia",
            "# If it is not found, install the driver or rebuild it for this kernel (sudo dkms autoinstall).",
            "# If its key is rejected, Secure Boot needs it signed.",
        ])
    }
}

fn bound() {
    let is_loaded = nvidia::version() != ();
    each(node::gpus(), "nvidia holds every GPU", |gpu| {
        if node::is_passed_through(gpu) {
            let advice = "# Unless it is for a virtual machine, undo that in /etc/modprobe.d or the kernel arguments.";
            on_host(warn(`${gpu.driver} holds it, so CUDA cannot use it here`), [advice])
        } else if !is_loaded {
            skip("the module is not loaded; see driver.loaded")
        } else if gpu.driver == "nvidia" {
            pass("nvidia")
        } else if gpu.driver == "nouveau" {
            on_host(fail("nouveau holds it, not nvidia"), global::EVICT_NOUVEAU)
        } else {
            let message = `${gpu.driver ?? "no driver"} holds it, though the nvidia module is loaded`;
            let fix = "# See why the driver did not take it, then reboot:\nsudo dmesg | grep NVRM";
            fail(message).fix(fix).action("reboot")
        }
    })
}

fn libraries() {
    versions::verdict()
}

fn logging() {
    switch read_value("/proc/driver/nvidia/params")?.capture("^RmLogonRC: (\\d+)") {
        () => skip("the driver does not say"),
        "0" => on_host(warn("Xid logging is off (RmLogonRC: 0), so a clean kernel log proves nothing"), [
            "# Remove NVreg_RmLogonRC=0 from /etc/modprobe.d, rebuild the initramfs, then reboot.",
        ]),
        _ => pass("RmLogonRC is on"),
    }
}

fn device_nodes() {
    access::verdict()
}

private fn on_host(verdict, lines) {
    remedy::configure(verdict, [containers::on_host(lines.join("\n"))])
}
