// Whether the pack applies, and the facts in the report's header.

import "lib/evidence" as evidence;
import "lib/firmware" as firmware;
import "lib/gpus" as gpus;
import "lib/partitions" as partitions;
import "lib/smi" as smi;

/// True if there is an Instinct GPU, or should be one.
fn applies() {
    param("expected_gpus") != () || !gpus::present().is_empty()
}

/// A map of versions and models. One that cannot be read is left out, and costs none of the others.
fn facts() {
    let sources = #{
        gpu_count: || gpus::present().len,
        model: || distinct(gpus::present().map(|gpu| gpu.model.name)),
        driver_version: || driver_version(),
        amd_smi_version: || smi::version("version"),
        rocm_version: || smi::version("rocm_version") ?? read_value("/opt/rocm/.info/version"),
        vbios_version: || of_every_gpu(firmware::versions(), |versions| versions.get("vbios")),
        smu_firmware: || of_every_gpu(firmware::versions(), |versions| versions.get("smc") ?? versions.get("pm")),
        partition_mode: || of_every_gpu(partitions::modes(), |modes| `${modes.compute}/${modes.memory}`),
    };
    let facts = #{};
    try { smi::start(["version"]); } catch { }
    for name in sources.keys() {
        try { facts[name] = sources[name].call(); } catch { }
    }
    facts
}

// Only AMD's own build of the driver has a version. The kernel's has that of the kernel.
private fn driver_version() {
    if !has_files() {
        return smi::version("amdgpu_version|driver_version");
    }
    let version = read_value("/sys/module/amdgpu/version");
    if version == () && exists("/sys/module/amdgpu") {
        return `in-tree ${read_value("/proc/sys/kernel/osrelease")}`.trimmed();
    }
    version
}

private fn of_every_gpu(readings, describe) {
    distinct(evidence::known(readings).map(|gpu| describe.call(gpu.value)))
}

private fn distinct(values) {
    let found = values.filter(|value| value != ()).unique();
    found.sort();
    if !found.is_empty() { found.join(", ") }
}
