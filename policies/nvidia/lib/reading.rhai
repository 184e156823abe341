// Reads one GPU's elements in nvidia-smi's XML. Any of them may hold an excuse in place of a value, and no excuse
// may pass for zero or for `No`.

/// The text at `path`, or `()` if this GPU or driver has no such reading. Throws if it has one but did not give it.
fn text(gpu, path) {
    let found = gpu.xml.text(path);
    if found != () {
        return usable(found, path);
    }
    // An element that holds others can collapse to an excuse for them all.
    let above = path.capture("^(.*)/");
    if above != () {
        text(gpu, above);
    }
    ()
}

/// The number at `path`, without its unit, or `()`.
fn amount(gpu, path) {
    let found = text(gpu, path);
    if found != () { as_number(found, path) }
}

/// Whether the flag at `path` is set, or `()`.
fn flag(gpu, path) {
    let found = text(gpu, path);
    switch found {
        () => (),
        "Yes" | "True" | "Active" | "Enabled" => true,
        "No" | "False" | "Not Active" | "Disabled" => false,
        _ => throw unexpected(found, path),
    }
}

/// The sum of the numbers at an array of paths, or `()` if there is none.
fn total(gpu, paths) {
    let sum = ();
    for path in paths {
        let found = amount(gpu, path);
        if found != () {
            sum = (sum ?? 0) + found;
        }
    }
    sum
}

/// The verdict for a reading that every GPU's report should have a place for, at `path`, but that has no value.
fn missing(gpu, path, what) {
    if gpu.xml.get(path) == () { unknown(`the report leaves out ${what}`) } else { skip(`does not report ${what}`) }
}

/// The text that shows a GPU's node `xml` to be out of service, or `()`.
fn trouble(xml) {
    let vital = ["temperature/gpu_temp", "fb_memory_usage/used", "utilization/gpu_util"].map(|path| xml.text(path));
    if vital.all(|found| found == "Unknown Error") {
        return "Unknown Error";
    }
    let others = xml.all("product_name|performance_state|remapped_rows|gpu_recovery_action")
        + xml.all("ecc_mode|remapped_rows|fabric/*")
        + xml.all("ecc_errors/volatile/*");
    (vital + others.map(|other| other.text(""))).join("\n").capture("GPU is lost|GPU requires reset")
}

private fn usable(found, path) {
    switch found.replaced("[", "").replaced("]", "") {
        "N/A" | "Not Supported" | "Not Found" | "Requested functionality has been deprecated" => (),
        "Insufficient Permissions" => throw #{ kind: "no-access", message: `reading ${path} needs root`, errno: () },
        "Unknown Error" | "GPU is lost" | "GPU requires reset" => throw unexpected(found, path),
        _ => found,
    }
}

private fn as_number(found, path) {
    if !found.matches("^-?\\d") {
        throw unexpected(found, path);
    }
    number(found)
}

private fn unexpected(found, path) {
    garbled(`nvidia-smi gives "${found}" for ${path}`)
}
