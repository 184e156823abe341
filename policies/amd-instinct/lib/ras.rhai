// The error counters of each block of a GPU (RAS), since the driver was loaded.

import "lib/evidence" as evidence;
import "lib/smi" as smi;

/// Readings whose value is an array of `#{ name, uncorrectable, deferred, correctable }`, with names such as `"UMC"`.
fn counters() {
    evidence::gather(#{ what: "ECC counters", kernel: |gpu| from_files(gpu), smi: |gpu| from_amd_smi(gpu) })
}

/// Whether a `block` counts the errors of the XGMI links.
fn is_xgmi(block) {
    block.name == "XGMI_WAFL"
}

/// Text such as `3 deferred errors in GFX` for the `blocks` with more than `most` errors of a `kind`, or `()`.
fn excess(blocks, kind, most) {
    let found = blocks.filter(|block| block[kind] > most).map(|block| {
        `${plural(block[kind], `${kind} error`)} in ${if block.name == "UMC" { "HBM (UMC)" } else { block.name }}`
    });
    if !found.is_empty() { found.join(", ") }
}

// The driver names the files one way in its ACA mode, and the other way otherwise.
private fn from_files(gpu) {
    let blocks = [];
    let failure = ();
    for path in glob(`${gpu.path}/ras/*_err_count`) + glob(`${gpu.path}/ras/aca_*`) {
        try {
            blocks.push(from_file(path));
        } catch (error) {
            failure = error;
            if error.kind == "timeout" { break; }
        }
    }
    // A block that cannot be read must not hide the errors of one that can.
    if failure != () && blocks.all(|block| block.uncorrectable == 0) {
        throw failure;
    }
    if !blocks.is_empty() { blocks }
}

private fn from_file(path) {
    let name = file_name(path).replaced("_err_count", "").replaced("aca_", "").to_upper();
    let text = read(path);
    let counts = key_values(text, ":");
    if "ue" !in counts || "ce" !in counts {
        throw garbled(`the ECC counters of ${name} cannot be read: "${text.capture(`\S.{0,79}`)}"`);
    }
    let deferred = integer(counts.get("de") ?? "0");
    #{ name: name, uncorrectable: integer(counts.ue), deferred: deferred, correctable: integer(counts.ce) }
}

private fn from_amd_smi(gpu) {
    let entry = smi::entry("ecc", gpu);
    let blocks = (entry?.all("ecc_blocks|ecc_block/*") ?? []).map(|node| as_block(node.name, node, ""));
    blocks.retain(|block| block != ());
    let totals = entry?.get("ecc");
    let total = as_block("the GPU", totals, "total_");
    let rest = unattributed(total, blocks);
    if rest != () {
        blocks.push(rest);
    }
    // amd-smi leaves out the blocks that it cannot read, and then reports a total of 0.
    let has_errors = |block| block.uncorrectable > 0 || block.deferred > 0;
    if blocks.some(has_errors) || blocks.some(|block| block.name == "UMC" || gpu.model.host_ecc) {
        return blocks;
    }
    let has_no_blocks = entry?.get("ecc_blocks|ecc_block") == ();
    if total != () && has_no_blocks && as_block("", totals, "cache_") != () { [total] }
}

// The part of the `total` that none of the `blocks` accounts for, or `()`.
private fn unattributed(total, blocks) {
    if total == () {
        return ();
    }
    let rest = total;
    for kind in ["uncorrectable", "deferred", "correctable"] {
        for block in blocks {
            rest[kind] = max(rest[kind] - block[kind], 0);
        }
    }
    if rest.uncorrectable > 0 || rest.deferred > 0 || rest.correctable > 0 { rest }
}

// ROCm 6.0 has no `_count` after these keys, and no deferred errors.
private fn as_block(name, node, prefix) {
    let count = |kind| node?.number(`${prefix}${kind}_count|${prefix}${kind}`);
    let uncorrectable = count.call("uncorrectable");
    if uncorrectable != () {
        let deferred = count.call("deferred") ?? 0;
        #{ name: name, uncorrectable: uncorrectable, deferred: deferred, correctable: count.call("correctable") ?? 0 }
    }
}
