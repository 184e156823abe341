// Error correction: whether it is on, and what it has counted.

import "lib/ecc" as ecc;
import "lib/reading" as reading;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

fn mode() {
    smi::each_gpu("ECC is on", |gpu| {
        let on = reading::flag(gpu, "ecc_mode/current_ecc");
        if on == () {
            return reading::missing(gpu, "ecc_mode", "ECC");
        }
        let on_after_reset = reading::flag(gpu, "ecc_mode/pending_ecc") ?? on;
        let turn_on = `sudo nvidia-smi -i ${quote(gpu.subject)} --ecc-config=1`;
        if on && on_after_reset {
            pass("ECC is on")
        } else if on {
            remedy::configure(warn("ECC is on, but a change is pending: the next reset disables it"), [turn_on])
        } else if on_after_reset {
            remedy::reset(warn("ECC is disabled, and the change that enables it is pending until a reset"), gpu)
        } else if gpu.name.matches(off_by_default()) {
            skip("ECC is off, as this card ships")
        } else {
            remedy::configure(warn("ECC is disabled, so memory errors go unseen"), [turn_on, "sudo reboot"])
        }
    })
}

fn uncorrectable() {
    smi::each_gpu("none since the driver loaded", |gpu| {
        let fresh = ecc::fresh_uncorrectable(gpu);
        if fresh == () {
            return uncounted(gpu);
        }
        if fresh > 0 {
            let errors = `${plural(fresh, "uncorrectable ECC error")} since the driver loaded`;
            return remedy::reset(fail(`${errors}; replace the GPU if more follow a reset`), gpu);
        }
        let for_life = ecc::uncorrectable(gpu, "aggregate") ?? 0;
        pass(if for_life > 0 { `none since the driver loaded, ${for_life} in its life` } else { "none" })
    })
}

fn correctable() {
    let most = param("max_correctable_errors");
    smi::each_gpu(`at most ${most} since the driver loaded`, |gpu| {
        let count = ecc::correctable(gpu, "volatile");
        if count == () {
            return uncounted(gpu);
        }
        let seen = `${plural(count, "correctable ECC error")} since the driver loaded`;
        if count <= most {
            return pass(seen);
        }
        remedy::ticket(warn(`${seen}, over the limit of ${most}`), "No data was lost, but the memory may be failing.")
    })
}

private fn uncounted(gpu) {
    if reading::flag(gpu, "ecc_mode/current_ecc") != true {
        skip("ECC is off or not supported")
    } else if reading::flag(gpu, "mig_mode/current_mig") == true {
        skip("not counted while MIG is on")
    } else {
        unknown("ECC is on, but the report has no counts")
    }
}

/// Desktop and workstation cards ship with ECC off.
private fn off_by_default() { "GeForce|RTX|Quadro|TITAN" }
