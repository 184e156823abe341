// One kind of evidence for every working GPU: from the kernel's files, else from amd-smi.
//
// A reading is a GPU (see lib/gpus) with two more keys: `value`, or `()` if there is none, and `gap`, the verdict on
// whatever could not be read, or `()`.

import "lib/gpus" as gpus;
import "lib/smi" as smi;

/// An array of readings, taken once in a run. `source` is a map of:
/// - `what`: the name of the evidence, for messages
/// - `kernel` and `smi`: functions of a GPU that give the value, `()` if they have none, or a verdict on why it
///   cannot have one. `smi` may be left out
/// - `optional`: true if healthy machines can lack it, so that its absence leaves the report complete
fn gather(source) {
    once(`evidence:${source.what}`, || {
        let readings = [];
        let hangs = 0;
        for gpu in gpus::working() {
            let reading = if hangs < gpus::most_hangs() {
                take(source, gpu)
            } else {
                #{ value: (), gap: unknown("not asked, since other GPUs hang"), hung: false }
            };
            if reading.remove("hung") { hangs += 1; }
            readings.push(gpu + reading);
        }
        readings
    })
}

/// The verdict of `rule(reading)` on each reading that has a value, together with the gaps. `healthy` is the detail.
fn judge(readings, healthy, rule) {
    each(readings, healthy, |gpu| {
        let verdict = if gpu.value != () { rule.call(gpu) };
        if gpu.gap != () && verdict?.status == "pass" { gpu.gap } else { [verdict, gpu.gap] }
    })
}

/// As `judge`, for a check that shares its `readings` with the check `first` (an id), which warns of their gaps.
fn judge_after(first, readings, healthy, rule) {
    let verdict = judge(readings, healthy, rule);
    if verdict.status != "warn" || each(known(readings), healthy, rule).status == "warn" {
        return verdict;
    }
    unknown(`not known for every GPU: see ${first}`)
}

/// The readings that have a value.
fn known(readings) {
    readings.filter(|gpu| gpu.value != ())
}

/// The most common of these `values` (an array of text or numbers), and the first of those that tie.
fn usual(values) {
    let counts = #{};
    let best = values.get(0);
    for value in values {
        counts[`${value}`] = (counts.get(`${value}`) ?? 0) + 1;
        if counts[`${value}`] > counts[`${best}`] { best = value; }
    }
    best
}

/// The verdict of a check that has only the kernel's files to go by, where those are out of reach.
fn needs_files() {
    unknown("only the node's own files show this: run gpucheck on the node")
}

private fn take(source, gpu) {
    let value = ();
    let gap = ();
    try {
        if has_files() { value = source["kernel"].call(gpu); }
    } catch (error) {
        // driver.responsive is the one check that fails a GPU for hanging.
        if type_of(error) == "map" && error.kind == "timeout" {
            return #{ value: (), gap: warn(error.message), hung: true };
        }
        gap = unreadable(error);
    }
    try {
        if value == () && "smi" in source { value = source["smi"].call(gpu); }
    } catch (error) {
        gap = gap ?? amd_smi_gap(error);
    }
    if type_of(value) == "verdict" {
        return #{ value: (), gap: gap ?? value, hung: false };
    }
    #{ value: value, gap: gap ?? if value == () { absence(source, gpu) }, hung: false }
}

// If amd-smi cannot even list the GPUs, tools.amd-smi has the warning.
private fn amd_smi_gap(error) {
    let verdict = unreadable(error);
    try { smi::partitions(); } catch { return unknown(verdict.detail); }
    if smi::cause(error) == "permission" { unknown(verdict.detail) } else { verdict }
}

private fn absence(source, gpu) {
    if gpu.model.is_vf {
        return skip(`a virtual function does not show its ${source.what}`);
    }
    let detail = if !has_files() {
        return unknown(`amd-smi does not show the ${source.what}`);
    } else if "smi" !in source {
        `the kernel does not show the ${source.what}`
    } else if smi::is_installed() {
        `neither the kernel nor amd-smi shows the ${source.what}`
    } else {
        `needs amd-smi for the ${source.what}: ${smi::how_to_get()}`
    };
    if source.get("optional") == true { skip(detail) } else { unknown(detail) }
}
