// What nvidia-smi says of each GPU, as far as dumps depend on it.

import "gpucheck/pci" as pci;

/// `#{ gpus, problem }`. When the array `gpus` is empty, `problem` is the verdict on why.
/// A GPU is `#{ subject, name, architecture, device_id, memory_mib, used_mib, display, vgpu }`.
/// Its architecture and its numbers may be `()`.
fn survey() {
    once("gpus", || {
        if which("nvidia-smi") == () {
            return #{ gpus: [], problem: unknown("nvidia-smi is not installed, so the GPUs' models are unknown") };
        }
        let result = run(["nvidia-smi", "-q", "-x"]);
        let gpus = [];
        try { gpus = parse_xml(result.stdout).all("gpu").map(|gpu| describe(gpu)); } catch { }
        let outcome = if result.ok { "listed no GPU" } else { result.outcome };
        let problem = if gpus.is_empty() { warn(`nvidia-smi ${outcome}`).fix("gpucheck --pack nvidia") };
        #{ gpus: gpus, problem: problem }
    })
}

/// The compute capability of each GPU, as a map from its address to text such as `"9.0"`. Old drivers give none.
fn compute_capabilities() {
    let found = #{};
    if which("nvidia-smi") != () {
        let listing = run(["nvidia-smi", "--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader"]).stdout;
        for row in listing.captures(`^(\S+), (\d+\.\d+)`) {
            found[pci::address(row[1]) ?? row[1]] = row[2];
        }
    }
    found
}

/// Whether `gpu` can preempt compute work, as Pascal and later can, or `()` if nothing tells.
/// `capability` is its compute capability, or `()`.
fn can_preempt(gpu, capability) {
    if gpu.architecture in ["Fermi", "Kepler", "Maxwell"] {
        false
    } else if capability != () {
        compare_versions(capability, "6.0") >= 0
    } else if gpu.architecture != () {
        true
    } else if gpu.device_id != () {
        // Drivers of Maxwell's day report neither. Pascal's PCI ids start at 0x1b00, but for the GP100's two blocks.
        gpu.device_id >= 0x1b00 || gpu.device_id in 0x15f0..0x1600 || gpu.device_id in 0x1720..0x1730
    }
}

private fn describe(gpu) {
    let id = gpu.text("@id") ?? "";
    let architecture = gpu.text("product_architecture");
    let device_id = gpu.text("pci/pci_device_id")?.capture(`(?i)\A(?:0x)?([0-9a-f]{4})10de\z`);
    #{
        subject: pci::address(id) ?? id,
        name: gpu.text("product_name") ?? "this GPU",
        architecture: if architecture != () && !architecture.matches("N/A|Unknown|GPU|Permissions") { architecture },
        device_id: if device_id != () { integer(`0x${device_id}`) },
        memory_mib: gpu.number("fb_memory_usage/total"),
        used_mib: gpu.number("fb_memory_usage/used"),
        display: gpu.text("display_active") == "Enabled",
        vgpu: gpu.text("gpu_virtualization_mode/virtualization_mode") == "VGPU",
    }
}
