// The PCIe path from each GPU to the host.

import "gpucheck/pci" as pci;
import "lib/evidence" as evidence;
import "lib/gpus" as gpus;
import "lib/metrics" as metrics;
import "lib/remedies" as remedies;
import "lib/smi" as smi;

fn width_and_speed() {
    let paths = evidence::gather(#{
        what: "PCIe link",
        kernel: |gpu| has_no_link(gpu) ?? has_left_the_bus(gpu) ?? links_from_kernel(gpu),
        smi: |gpu| has_no_link(gpu) ?? links_from_amd_smi(gpu),
    });
    let usual = evidence::usual(evidence::known(paths).map(|gpu| describe(gpu.value[0])));
    evidence::judge(paths, `${usual}`, |gpu| narrow(gpu) ?? slow(gpu) ?? pass(describe(gpu.value[0])))
}

fn retries() {
    let counters = evidence::gather(#{
        what: "PCIe replay count",
        optional: true,
        kernel: |gpu| has_no_link(gpu) ?? counters_from_kernel(gpu),
        smi: |gpu| has_no_link(gpu) ?? counters_from_amd_smi(gpu),
    });
    let limits = #{ replay: param("max_pcie_errors"), recovery: param("max_pcie_recoveries"), rollover: 0 };
    let nouns = #{ replay: "replay", recovery: "L0-to-recovery retraining", rollover: "replay rollover" };
    evidence::judge(counters, "few or none since boot", |gpu| {
        let excess = ["replay", "recovery", "rollover"].filter(|key| (gpu.value[key] ?? 0) > limits[key]).map(|key| {
            `${plural(gpu.value[key], `PCIe ${nouns[key]}`)}, expected at most ${limits[key]}`
        });
        if excess.is_empty() {
            return pass(plural(gpu.value.replay, "replay"));
        }
        remedies::watch(warn(excess.join("; ")))
    })
}

fn aer() {
    if !has_files() {
        return evidence::needs_files();
    }
    let most = param("max_pcie_errors");
    each(gpus::present(), "no uncorrectable errors since boot", |gpu| {
        let verdicts = [pci::aer_verdict(gpu + #{ address: gpu.subject }, most)];
        for bridge in bridges(gpu) {
            let verdict = pci::aer_verdict(bridge, most);
            let detail = `${verdict.detail}, on its bridge ${bridge.address}`;
            switch verdict.status {
                "fail" => verdicts.push(remedies::ticket(fail(detail))),
                "warn" => verdicts.push(remedies::watch(warn(detail))),
            }
        }
        verdicts
    })
}

private fn narrow(gpu) {
    let link = gpu.value.find(|link| link.width < 16);
    if link == () {
        return ();
    }
    let detail = `${link.place} is x${link.width}, expected x16`;
    if gpu.value.some(|other| other.max_width == link.width) {
        return warn(`${detail}; the slot has no more lanes`).fix("# Move the card to a x16 slot.").action("configure");
    }
    remedies::power_cycle(fail(detail))
}

private fn slow(gpu) {
    let rated = gpu.model.pcie_speed ?? gpu.value[0].max_speed;
    let link = gpu.value.find(|link| rated != () && link.speed < rated);
    if link == () {
        return ();
    }
    // MI100 and MI200 lower the speed to save power. MI300 and later do not.
    if gpu.model.dies == () && (!has_files() || gpus::is_idle(gpu)) {
        return pass(`${describe(link)}, which is normal when idle: measure it under load`);
    }
    let detail = `${link.place} runs at ${rate(link.speed)}, expected ${rate(rated)}`;
    if gpu.value.some(|other| other.max_speed == link.speed) {
        return warn(`${detail}; the slot is no faster`).fix("# Check its setting in the BIOS.").action("configure");
    }
    remedies::power_cycle(warn(detail))
}

private fn has_no_link(gpu) {
    if gpu.model.is_apu {
        skip("an APU has no PCIe link to the host")
    } else if gpus::is_asleep(gpu) {
        skip("powered down while idle")
    }
}

// A device that is gone reads as all ones, which is x63, or as a link with no width or speed.
private fn has_left_the_bus(gpu) {
    let link = pci::link(gpu.path);
    let is_untrained = link.max_width != () && (link.width == () || link.speed == ()) && !gpus::is_in_guest(gpu);
    if link.width == 63 || is_untrained {
        remedies::power_cycle(fail("the PCIe link is down: the GPU has left the bus"))
    }
}

// Gives an array of `#{ place, width, speed, max_width, max_speed }`, from the GPU towards the host.
private fn links_from_kernel(gpu) {
    let links = [];
    try {
        links.push(as_link("the PCIe link", metrics::pcie(gpu)));
    } catch (error) {
        // On bare metal, a silent firmware must not hide what the bus shows.
        if gpus::is_in_guest(gpu) { throw error; }
    }
    // A hypervisor makes up the link of a guest's device, so only the firmware's view counts there.
    if !gpus::is_in_guest(gpu) {
        let above = bridges(gpu).map(|bridge| as_link(`the PCIe link at ${bridge.address}`, pci::link(bridge.path)));
        links = [as_link("the PCIe link", pci::link(gpu.path))] + above + links;
    }
    links.retain(|link| link != ());
    if !links.is_empty() { links }
}

private fn links_from_amd_smi(gpu) {
    let pcie = smi::entry("sensors", gpu)?.get("pcie");
    let link = as_link("the PCIe link", #{ width: smi::quantity(pcie, "width"), speed: smi::quantity(pcie, "speed") });
    if link != () {
        return [link];
    }
    if gpus::is_in_guest(gpu) { skip("only the hypervisor sees the real link") }
}

private fn as_link(place, link) {
    if link?.width != () && link.speed != () {
        #{ place: place, max_width: (), max_speed: () } + link
    }
}

// The GPU may sit behind a switch in its own package. The slot is the first bridge that is not AMD's graphics group's.
private fn bridges(gpu) {
    let found = pci::bridges(gpu.path);
    let slot = found.index_of(|bridge| bridge.vendor != "0x1002");
    if slot < 0 { found } else { found.extract(0, slot + 1) }
}

private fn counters_from_kernel(gpu) {
    let reported = metrics::pcie(gpu);
    let replays = reported?.replays;
    let counted = read_int(`${gpu.path}/pcie_replay_count`);
    if counted != () {
        replays = max(counted, replays ?? 0);
    }
    if replays != () { #{ replay: replays, recovery: reported?.recoveries, rollover: reported?.rollovers } }
}

private fn counters_from_amd_smi(gpu) {
    let pcie = smi::entry("sensors", gpu)?.get("pcie");
    let replays = smi::quantity(pcie, "replay_count");
    if replays != () {
        let rollovers = smi::quantity(pcie, "replay_roll_over_count");
        #{ replay: replays, recovery: smi::quantity(pcie, "l0_to_recovery_count"), rollover: rollovers }
    }
}

private fn describe(link) {
    `x${link.width} at ${rate(link.speed)}`
}

private fn rate(speed) {
    `${speed} GT/s`.replaced(".0 ", " ")
}
