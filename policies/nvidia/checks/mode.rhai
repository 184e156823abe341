// Settings that an administrator chooses for each GPU.

import "lib/reading" as reading;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

fn mig() {
    smi::each_gpu("no change is pending, and no GPU is left without instances", |gpu| {
        let on = reading::flag(gpu, "mig_mode/current_mig");
        if on == () {
            return skip("does not support MIG");
        }
        let instances = gpu.xml.all("mig_devices/mig_device").len();
        if (reading::flag(gpu, "mig_mode/pending_mig") ?? on) != on {
            remedy::reset(warn(`MIG is ${if on { "on" } else { "off" }}, with a change pending until a reset`), gpu)
        } else if on && instances == 0 {
            remedy::configure(warn("MIG is on with no instances, so CUDA cannot use this GPU"), [
                "# Create instances with `nvidia-smi mig -cgi PROFILE -C`, or turn MIG off:",
                `sudo nvidia-smi -i ${quote(gpu.subject)} -mig 0`,
            ])
        } else {
            pass(if on { `MIG is on, with ${plural(instances, "instance")}` } else { "MIG is off" })
        }
    })
}

fn persistence() {
    let is_off = smi::gpus().some(|gpu| gpu.xml.text("persistence_mode") == "Disabled");
    let off = "persistence mode is off, which only makes jobs slower to start";
    smi::each_gpu(if is_off { off } else { "persistence mode is on" }, |gpu| {
        switch reading::flag(gpu, "persistence_mode") {
            true => pass("on"),
            false if param("require_persistence") => {
                let steps = ["sudo systemctl enable --now nvidia-persistenced", "sudo nvidia-smi -pm 1"];
                remedy::configure(warn(off), steps)
            }
            false => pass("off"),
            _ => skip("has no persistence mode"),
        }
    })
}
