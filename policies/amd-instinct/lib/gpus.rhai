// The physical GPUs, each as `#{ subject, path, driver, model }`: its PCI address, its sysfs folder, the name of its
// driver or `()`, and a map from `models::find`.

import "gpucheck/pci" as pci;
import "lib/models" as models;
import "lib/smi" as smi;

/// Every Instinct GPU on the PCI bus or, on a machine whose files are out of reach, every one that amd-smi lists.
fn present() {
    once("gpus:present", || if has_files() { on_the_bus() } else { listed_by_amd_smi() })
}

/// Those that amdgpu drives.
fn bound() {
    present().filter(|gpu| gpu.driver == "amdgpu")
}

/// Those that amdgpu drives and that do not hang. The `driver` checks report the others.
fn working() {
    once("gpus:working", || {
        if !has_files() {
            return bound();
        }
        let errors = probe();
        bound().filter(|gpu| errors.get(gpu.subject)?.kind != "timeout")
    })
}

/// Asks each GPU's firmware for its metrics. Gives a map from address to error, for those that did not answer.
fn probe() {
    once("gpus:probe", || {
        let errors = #{};
        let hangs = 0;
        for gpu in bound() {
            if hangs == most_hangs() {
                errors[gpu.subject] = #{ kind: "timeout", errno: (), message: "not asked, since other GPUs hang" };
                continue;
            }
            try {
                if !is_asleep(gpu) { read_bytes(`${gpu.path}/gpu_metrics`); }
            } catch (error) {
                errors[gpu.subject] = error;
                if error.kind == "timeout" { hangs += 1; }
            }
        }
        errors
    })
}

/// How many GPUs may hang before the rest are left alone. A hive hangs as one, and each wait uses up a check's time.
fn most_hangs() {
    2
}

/// Whether the kernel has powered the `gpu` down. Reading a sensor would wake it, or be refused.
fn is_asleep(gpu) {
    has_files() && read_value(`${gpu.path}/power/runtime_status`) == "suspended"
}

/// Whether the `gpu` is known to have no work.
fn is_idle(gpu) {
    try { return read_int(`${gpu.path}/gpu_busy_percent`) == 0; } catch { }
    false
}

/// Whether the `gpu` is lent to this machine by a hypervisor.
fn is_in_guest(gpu) {
    gpu.model.is_vf || (has_files() && virtual_machine() != ())
}

private fn on_the_bus() {
    let found = [];
    for device in pci::gpus("0x1002") {
        let model = models::find(device.device);
        // AMD's processing accelerators are all Instincts, so one that is newer than the table still counts.
        if model == () && device.class.starts_with("0x12") {
            model = models::unlisted(`Instinct ${device.device}`);
        }
        // On a hypervisor, a virtual function is a share of a GPU that is already counted.
        if model != () && link_target(`${device.path}/physfn`) == () {
            found.push(#{ subject: device.address, path: device.path, driver: device.driver, model: model });
        }
    }
    found
}

private fn listed_by_amd_smi() {
    smi::start(smi::commands().keys());
    let found = [];
    for address in smi::partitions().keys() {
        let gpu = #{ subject: address, path: `/sys/bus/pci/devices/${address}`, driver: "amdgpu" };
        let device = ();
        try { device = smi::entry("static", gpu)?.text("asic/device_id"); } catch { }
        found.push(gpu + #{ model: models::find(device) ?? models::unlisted("AMD GPU") });
    }
    found
}
