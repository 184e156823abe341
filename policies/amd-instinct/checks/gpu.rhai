// Whether all the GPUs are there.

import "gpucheck/pci" as pci;
import "lib/evidence" as evidence;
import "lib/gpus" as gpus;
import "lib/remedies" as remedies;
import "lib/smi" as smi;

fn present() {
    let found = [];
    try {
        found = gpus::present();
    } catch (error) {
        return if has_files() { unreadable(error) } else { not_listed(error) };
    }
    if found.is_empty() {
        return none_found();
    }
    let names = found.map(|gpu| gpu.model.name).unique();
    let kinds = names.map(|name| `${found.filter(|gpu| gpu.model.name == name).len} x ${name}`);
    pass(kinds.join(", ") + if found[0].model.is_vf { " (virtual functions)" } else { "" })
        .data("gpus", found.map(|gpu| #{ address: gpu.subject, model: gpu.model.name }))
}

fn count() {
    let found = gpus::present();
    let expected = param("expected_gpus");
    // Any number of cards may be fitted, so only an odd one hints at a loss.
    if expected == () && !found[0].model.is_mesh && found.len % 2 == 0 {
        return pass(plural(found.len, "GPU"));
    }
    pci::count_verdict(found.len, expected, "amd-instinct.expected_gpus")
}

fn memory() {
    let sizes = evidence::gather(#{
        what: "memory size",
        optional: true,
        kernel: |gpu| has_no_fixed_size(gpu) ?? gibibytes(read_int(`${gpu.path}/mem_info_vram_total`), 1 << 30),
        smi: |gpu| has_no_fixed_size(gpu) ?? gibibytes(smi::quantity(whole_gpu(gpu), "vram/size"), 1 << 10),
    });
    evidence::judge(sizes, `${evidence::usual(evidence::known(sizes).map(|gpu| gpu.value))} GiB each`, |gpu| {
        if gpu.value < gpu.model.memory_gib * 0.95 {
            return remedies::power_cycle(warn(`${gpu.value} GiB of memory, expected ${gpu.model.memory_gib} GiB`));
        }
        pass(`${gpu.value} GiB`)
    })
}

private fn none_found() {
    if !has_files() {
        return remedies::power_cycle(fail("amd-smi lists no GPU"));
    }
    let others = pci::gpus("0x1002").map(|gpu| `${gpu.address} (device ${gpu.device})`);
    let note = if !others.is_empty() { `; other AMD GPUs are not judged: ${others.join(", ")}` };
    fail(`no AMD Instinct GPU is on the PCI bus${note}`).action("configure").fix([
        "lspci -nn -d 1002:",
        "# If GPUs are fitted, boot with pci=realloc=off, or power-cycle the node. In a VM, pass them through.",
    ].join("\n"))
}

private fn not_listed(error) {
    switch smi::cause(error) {
        "hang" => remedies::power_cycle(fail(error.message)),
        "driver" => fail(error.message).fix("# Run gpucheck on the node to learn why.").action("configure"),
        _ => unknown(unreadable(error).detail),
    }
}

private fn has_no_fixed_size(gpu) {
    if gpu.model.is_vf || gpu.model.memory_gib == () { skip("this kind of GPU has no fixed memory size") }
}

// amd-smi may give a partition's share of the memory.
private fn whole_gpu(gpu) {
    let entry = smi::entry("static", gpu);
    if entry != () && smi::partitions()[gpu.subject].len == 1 { entry }
}

private fn gibibytes(amount, per_gibibyte) {
    if amount != () { round(1.0 * amount / per_gibibyte).to_int() }
}
