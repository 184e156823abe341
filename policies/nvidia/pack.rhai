// Whether the pack applies, and the facts for the report's header.

import "gpucheck/nvidia" as nvidia;
import "lib/driver" as driver;
import "lib/node" as node;
import "lib/smi" as smi;

fn applies() {
    !node::gpus().is_empty() || nvidia::version() != () || node::is_wsl() || param("expected_gpus") != ()
}

fn facts() {
    let gpus = described();
    let count = if node::gpus().is_empty() { gpus.len() } else { node::gpus().len() };
    #{
        driver_version: nvidia::version(),
        model: distinct(gpus.map(|gpu| gpu.model)),
        gpu_count: count,
        vbios: distinct(gpus.map(|gpu| gpu.vbios)),
    }
}

/// An array of `#{ model, vbios }`. /proc is asked first, since nvidia-smi is slow and may hang.
private fn described() {
    let gpus = driver::gpus();
    let is_named = !gpus.is_empty() && gpus.some(|gpu| gpu.model != ());
    if is_named || (nvidia::version() == () && !node::is_wsl()) {
        return gpus;
    }
    smi::gpus().map(|gpu| #{ model: gpu.name, vbios: gpu.xml.text("vbios_version") })
}

private fn distinct(values) {
    let known = values.filter(|value| value != ()).unique();
    known.sort();
    if !known.is_empty() { known.join(", ") }
}
