// The XGMI links between the GPUs.

import "lib/evidence" as evidence;
import "lib/gpus" as gpus;
import "lib/kfd" as kfd;
import "lib/metrics" as metrics;
import "lib/ras" as ras;
import "lib/remedies" as remedies;
import "lib/smi" as smi;

fn peers() {
    let excuse = if has_files() { nothing_to_judge() } else { evidence::needs_files() };
    if excuse != () {
        return excuse;
    }
    if kfd::topology().hidden > 0 {
        return unknown("the device cgroup of this job or container hides some GPUs");
    }
    let found = gpus::bound().map(|gpu| gpu + #{ peers: kfd::peers(gpu.subject) });
    let counts = found.map(|gpu| gpu.peers.len);
    counts.sort();
    let is_full_mesh = found[0].model.is_mesh && !gpus::is_in_guest(found[0]);
    let expected = if is_full_mesh { found.len - 1 } else { counts[-1] };
    if expected == 0 {
        return skip("no XGMI: these GPUs are joined by PCIe only");
    }
    if counts[0] < expected && evidence::known(ports()).some(|gpu| is_down(gpu)) {
        return skip("xgmi.links reports a link that is down");
    }
    each(found, `${plural(expected, "peer")} each`, |gpu| {
        // Each peer of an isolated GPU lacks a link too, but the fault is with the GPU that has the fewest.
        if gpu.peers.len >= expected || gpu.peers.len > counts[0] {
            return pass(plural(gpu.peers.len, "peer"));
        }
        let detail = `${plural(gpu.peers.len, "XGMI peer")}, expected ${expected}`;
        if gpu.model.is_mesh { remedies::power_cycle(fail(detail)) } else { warn(detail).fix("# Check its bridge.") }
    })
}

fn links() {
    let excuse = nothing_to_judge();
    if excuse != () {
        return excuse;
    }
    let expected = gpus::bound().len - 1;
    let leads_nowhere = |gpu| gpu.value != () && gpu.model.is_mesh && is_down(gpu) && count(gpu, "U") == expected;
    if expected < 7 && ports().all(leads_nowhere) {
        return links_to_absent_gpus(expected + 1);
    }
    evidence::judge(ports(), "every link is up", |gpu| {
        let up = count(gpu, "U");
        if is_down(gpu) {
            return remedies::power_cycle(fail(`${plural(count(gpu, "D"), "XGMI link")} down, ${up} up`));
        }
        if up == 0 {
            return skip("the driver reports no link in use");
        }
        if up < expected && gpu.model.is_mesh && !gpus::is_in_guest(gpu) {
            return remedies::power_cycle(warn(`${plural(up, "XGMI link")} up, expected ${expected}`));
        }
        pass(`${up} up`)
    })
}

fn errors() {
    let most = param("max_correctable");
    let healthy = "none uncorrectable since the driver was loaded";
    evidence::judge_after("ecc.uncorrectable", ras::counters(), healthy, |gpu| {
        let blocks = gpu.value.filter(|block| ras::is_xgmi(block));
        if blocks.is_empty() {
            return skip("the driver does not count this GPU's XGMI errors");
        }
        let fatal = ras::excess(blocks, "uncorrectable", 0);
        let early = ras::excess(blocks, "deferred", 0) ?? ras::excess(blocks, "correctable", most);
        if fatal != () {
            return remedies::ticket(fail(fatal));
        }
        if early != () { remedies::watch(warn(early)) } else { pass(`${blocks[0].correctable} correctable`) }
    })
}

// The GPUs that report these links are the healthy ones, so none of them is named.
private fn links_to_absent_gpus(found) {
    let detail = `the ${found} GPUs reach each other, but their XGMI links to the rest of the 8 are down`;
    if has_files() {
        return remedies::power_cycle(fail(`${detail}: a GPU is missing from the bus`));
    }
    warn(detail).fix("# That is normal in a virtual machine. On bare metal, a GPU is missing: power-cycle the node.")
}

// A GPU that is missing takes a link from each of the others, and has its own check.
private fn nothing_to_judge() {
    let present = gpus::present();
    if present.len == 1 {
        return skip("a single GPU has no peers");
    }
    let is_lacking = gpus::working().len < max(present.len, param("expected_gpus") ?? 0);
    if is_lacking || (has_files() && is_any_missing_from_kfd(present)) {
        skip("not every GPU is in service")
    }
}

private fn is_any_missing_from_kfd(present) {
    try {
        let topology = kfd::topology();
        return topology.hidden == 0 && present.some(|gpu| gpu.subject !in topology.gpus);
    } catch { }
    false
}

// Readings whose value has a letter for each port: `U` for up, `D` for down, `X` for unused.
private fn ports() {
    evidence::gather(#{
        what: "XGMI link state",
        optional: true,
        kernel: |gpu| before_mi300(gpu) ?? metrics::ports(gpu),
        smi: |gpu| before_mi300(gpu) ?? from_amd_smi(gpu),
    })
}

private fn before_mi300(gpu) {
    if gpu.model.pcie_speed == 16 { skip(`the ${gpu.model.name} does not report the state of its links`) }
}

// From ROCm 7.1 a cell may stand for several links, as `U/D`.
private fn from_amd_smi(gpu) {
    let cells = (smi::entry("xgmi", gpu)?.all("link_status") ?? []).map(|cell| cell.text("") ?? "");
    let states = cells.join(" ").captures(`\b[UDX]\b`).map(|groups| groups[0]).join("");
    if states != "" {
        return states;
    }
    if has_files() && metrics::is_too_new(gpu) {
        unknown(`this driver's gpu_metrics needs a recent amd-smi: ${smi::how_to_get()}`)
    }
}

private fn is_down(gpu) {
    let up = count(gpu, "U");
    if gpus::is_in_guest(gpu) {
        // A guest sees its links to other guests' GPUs as down, and a virtual function may see all of them so.
        return "D" in gpu.value && up > 0 && up < gpus::bound().len - 1;
    }
    // The ports of a card with no bridge are all down.
    "D" in gpu.value && (up > 0 || gpu.model.is_mesh)
}

private fn count(gpu, state) {
    gpu.value.split(state).len - 1
}
