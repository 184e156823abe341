// The firmware that each GPU runs.

import "lib/evidence" as evidence;
import "lib/smi" as smi;

/// Readings whose value maps a part, such as `"vbios"` or `"mec"`, to its version as text.
fn versions() {
    evidence::gather(#{
        what: "firmware versions",
        optional: true,
        kernel: |gpu| from_files(gpu),
        smi: |gpu| from_amd_smi(gpu),
    })
}

private fn from_files(gpu) {
    let versions = #{ vbios: read_value(`${gpu.path}/vbios_version`) };
    for path in glob(`${gpu.path}/fw_version/*_fw_version`) {
        try {
            versions[file_name(path).replaced("_fw_version", "")] = read_value(path);
        } catch (error) {
            // Some kernels list parts that the GPU does not have, and refuse to read them.
            if error.errno != "EINVAL" { throw error; }
        }
    }
    without_blanks(versions)
}

// `vbios` became `ifwi` in ROCm 7.1.
private fn from_amd_smi(gpu) {
    smi::start(["list", "static", "firmware"]);
    let versions = #{ vbios: smi::word(smi::entry("static", gpu), "ifwi|vbios/part_number") };
    for part in smi::entry("firmware", gpu)?.all("fw_list") ?? [] {
        versions[(part.text("fw_id") ?? "").to_lower()] = smi::word(part, "fw_version");
    }
    without_blanks(versions)
}

private fn without_blanks(versions) {
    let known = versions.filter(|part, version| version != () && version != "");
    if !known.is_empty() { known }
}
