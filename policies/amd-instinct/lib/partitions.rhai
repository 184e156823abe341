// How each GPU of the MI300 series or later is divided.

import "lib/evidence" as evidence;
import "lib/smi" as smi;

/// Readings whose value is `#{ compute, memory }`, such as `"SPX"` and `"NPS1"`.
fn modes() {
    evidence::gather(#{
        what: "partition modes",
        optional: true,
        kernel: |gpu| {
            let mode = |of| read_value(`${gpu.path}/current_${of}_partition`);
            both(mode.call("compute"), mode.call("memory")) ?? unsupported(gpu)
        },
        smi: |gpu| unsupported(gpu) ?? from_amd_smi(gpu),
    })
}

private fn from_amd_smi(gpu) {
    let entry = smi::entry("partition", gpu);
    let compute = smi::word(entry, "partition/accelerator_partition|compute_partition");
    both(compute, smi::word(entry, "partition/memory_partition"))
}

private fn both(compute, memory) {
    if compute != () { #{ compute: compute, memory: memory ?? "-" } }
}

private fn unsupported(gpu) {
    if gpu.model.dies == () { skip(`no partition modes are known for the ${gpu.model.name}`) }
}
