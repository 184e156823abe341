// Each GPU's link to the host.

import "gpucheck/pci" as pci;
import "lib/node" as node;
import "lib/reading" as reading;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

fn link() {
    let widest = #{};
    for gpu in smi::gpus() {
        widest[gpu.name] = max(widest.get(gpu.name) ?? 0, gpu.xml.number(width_path()) ?? 0);
    }
    let healthy = "no link is degraded; an idle link may slow down, so speed is judged only under load";
    smi::each_gpu(healthy, |gpu| judge_link(gpu, widest[gpu.name]))
}

fn replays() {
    let most = param("max_pcie_replays");
    smi::each_gpu(`at most ${most} on each link`, |gpu| {
        let count = reading::amount(gpu, "pci/replay_counter");
        if count == () {
            skip("does not count replays")
        } else if count > most {
            remedy::ticket(warn(`${count} PCIe replays, over the limit of ${most}`), reseat_advice())
        } else {
            pass(plural(count, "replay"))
        }
    })
}

fn errors() {
    each(node::gpus(), "no uncorrectable errors", |gpu| pci::aer_verdict(gpu, param("max_pcie_replays")))
}

/// `widest` is the best width among the GPUs of this model.
private fn judge_link(gpu, widest) {
    let width = reading::amount(gpu, width_path());
    let generation = reading::amount(gpu, `${generation_path()}/current_link_gen`);
    if width == () || generation == () {
        return reading::missing(gpu, "pci", "its PCIe link");
    }
    let best = reading::amount(gpu, `${generation_path()}/max_link_gen`) ?? generation;
    let load = reading::amount(gpu, "utilization/gpu_util") ?? 0;
    let state = reading::text(gpu, "performance_state") ?? "P0";
    let saves_power = load < saturated_percent() && !state.matches("^P[0-2]$");
    let expected = param("expected_pcie_width");
    let link = `PCIe Gen${generation} x${width}`;
    if expected != () && width < expected {
        remedy::ticket(fail(`${link}, but a width of x${expected} is expected`), reseat_advice())
    } else if expected == () && width < widest && !saves_power {
        remedy::ticket(warn(`${link}, while another GPU of this model has a width of x${widest}`), reseat_advice())
    } else if generation >= best {
        pass(link)
    } else if load >= busy_percent() && !saves_power {
        remedy::ticket(warn(`${link} at ${load} % load, though the link can run at Gen${best}`), reseat_advice())
    } else {
        pass(`${link} while idle; it should reach Gen${best} under load`)
    }
}

private fn generation_path() { "pci/pci_gpu_link_info/pcie_gen" }
private fn width_path() { "pci/pci_gpu_link_info/link_widths/current_link_width" }
private fn busy_percent() { 50 }
/// A desktop can keep a GPU half busy in a low power state, but a saturated GPU should have left it.
private fn saturated_percent() { 90 }
private fn reseat_advice() { "Check the slot and its BIOS settings, and have the GPU and its riser reseated." }
