// Errors in the GPUs' memory and caches. Those of the XGMI links are left to xgmi.errors.

import "lib/evidence" as evidence;
import "lib/ras" as ras;
import "lib/remedies" as remedies;
import "lib/smi" as smi;

fn enabled() {
    let states = evidence::gather(#{
        what: "ECC mode",
        kernel: |gpu| from_feature_mask(gpu),
        smi: |gpu| #{ ENABLED: true, DISABLED: false }.get(umc_state(gpu) ?? ""),
    });
    evidence::judge(states, "on for every GPU", |gpu| {
        if gpu.value {
            return pass("on");
        }
        if gpu.model.host_ecc || gpu.model.is_vf {
            return skip("the host watches this GPU's memory");
        }
        warn("the driver has ECC reporting disabled for HBM, so memory errors go unseen")
            .fix("# Remove any amdgpu.ras_enable or amdgpu.ras_mask option, and reboot.")
            .action("configure")
    })
}

fn uncorrectable() {
    evidence::judge(ras::counters(), "none since the driver was loaded", |gpu| {
        let errors = excess(gpu, "uncorrectable", 0);
        if errors == () { pass("none") } else { remedies::ticket(fail(errors)) }
    })
}

fn deferred() {
    evidence::judge_after("ecc.uncorrectable", ras::counters(), "none since the driver was loaded", |gpu| {
        let errors = excess(gpu, "deferred", 0);
        if errors == () { pass("none") } else { remedies::watch(warn(errors)) }
    })
}

fn correctable() {
    let most = param("max_correctable");
    let readings = ras::counters();
    let total = evidence::known(readings).reduce(|sum, gpu| sum + corrected(gpu), 0);
    evidence::judge_after("ecc.uncorrectable", readings, `${total} since the driver was loaded`, |gpu| {
        let errors = excess(gpu, "correctable", most);
        if errors == () {
            return pass(plural(corrected(gpu), "correctable error"));
        }
        remedies::watch(warn(`${errors}, expected at most ${most}`))
    })
}

fn events() {
    if !has_files() {
        return evidence::needs_files();
    }
    // A hive shares these counts, so they add nothing once some GPU's own counters name the culprit.
    if evidence::known(ras::counters()).some(|gpu| ras::excess(gpu.value, "uncorrectable", 0) != ()) {
        return skip("the error counters already name the GPU at fault");
    }
    let events = evidence::gather(#{ what: "RAS event counts", optional: true, kernel: |gpu| event_counts(gpu) });
    evidence::judge(events, "none since the driver was loaded", |gpu| {
        let seen = gpu.value.filter(|event| event.count > 0).map(|event| plural(event.count, `${event.name} event`));
        if seen.is_empty() { pass("none") } else { remedies::ticket(warn(`${seen.join(", ")} on it or in its hive`)) }
    })
}

private fn excess(gpu, kind, most) {
    ras::excess(gpu.value.filter(|block| !ras::is_xgmi(block)), kind, most)
}

private fn corrected(gpu) {
    gpu.value.filter(|block| !ras::is_xgmi(block)).reduce(|sum, block| sum + block.correctable, 0)
}

// Bit 0 stands for UMC, the controller of the HBM.
private fn from_feature_mask(gpu) {
    let text = read_value(`${gpu.path}/ras/features`);
    if text != () { (integer(text.capture(`feature mask: (\S+)`) ?? text) & 1) == 1 }
}

private fn umc_state(gpu) {
    smi::entry("static", gpu)?.text("ras/ecc_block_state/UMC")
}

private fn event_counts(gpu) {
    let path = `${gpu.path}/ras/event_state`;
    let found = read_value(path)?.captures(`^(Fatal Error|Poison Consumption): count:(\d+)`);
    if found == [] {
        throw garbled(`${path} has no counts`);
    }
    found?.map(|groups| #{ name: groups[1].to_lower(), count: integer(groups[2]) })
}
