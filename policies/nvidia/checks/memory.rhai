// How the GPU has repaired its memory: remapped rows from Ampere on, retired pages before, and spare channels.

import "lib/reading" as reading;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

fn remapped_rows() {
    smi::each_gpu("no remapping failed or is pending", |gpu| {
        let failed = reading::flag(gpu, "remapped_rows/remapped_row_failure");
        if failed == true {
            let verdict = fail("row remapping has failed, so memory with uncorrectable errors stays in use");
            return remedy::ticket(verdict, replacement_advice());
        }
        let pending = reading::flag(gpu, "remapped_rows/remapped_row_pending");
        if failed == () && pending == () {
            let under_mig = reading::flag(gpu, "mig_mode/current_mig") == true;
            return skip(if under_mig { "not reported while MIG is on" } else { "does not remap rows" });
        }
        let count = reading::amount(gpu, "remapped_rows/remapped_row_unc");
        let rows = `${if count == () { "rows" } else { plural(count, "row") }} remapped for uncorrectable errors`;
        let spent = reading::amount(gpu, "remapped_rows/row_remapper_histogram/row_remapper_histogram_none") ?? 0;
        if pending == true {
            remedy::reset(warn(`a row remapping is pending until the next reset, with ${rows}`), gpu)
        } else if spent > 0 {
            let verdict = warn(`no spare row is left for remapping in ${plural(spent, "memory bank")}`);
            remedy::ticket(verdict, "The next error there cannot be repaired.")
        } else {
            pass(rows)
        }
    })
}

fn retired_pages() {
    let limit = param("retired_page_limit");
    smi::each_gpu("few pages are retired, and none is pending", |gpu| {
        let causes = ["multiple_single_bit_retirement", "double_bit_retirement"];
        let count = reading::total(gpu, causes.map(|cause| `retired_pages/${cause}/retired_count`));
        let pending = any_set(gpu, ["retired_pages/pending_retirement", "retired_pages/pending_blacklist"]);
        if count == () && !pending {
            return skip("does not retire pages");
        }
        let count = count ?? 0;
        let retired = plural(count, "retired page");
        if count >= limit {
            remedy::ticket(fail(`${retired}; the limit is ${limit}`), replacement_advice())
        } else if pending {
            remedy::reset(warn(`a page retirement is pending until the next reset, with ${retired}`), gpu)
        } else if count > many_retired_pages() {
            remedy::ticket(warn(`${retired}, on the way to the limit of ${limit}`), "Watch whether the count grows.")
        } else {
            pass(retired)
        }
    })
}

fn repair() {
    smi::each_gpu("no damage is beyond repair or waits for it", |gpu| {
        let findings = [
            beyond_repair(gpu, "aggregate/sram_threshold_exceeded", "SRAM errors have exceeded NVIDIA's threshold"),
            beyond_repair(gpu, "unrepairable_memory", "it has unrepairable memory"),
            awaits_repair(gpu, "channel_repair_pending", "a memory channel"),
            awaits_repair(gpu, "tpc_repair_pending", "a texture processing cluster (TPC)"),
        ].filter(|finding| finding != ());
        if findings.is_empty() {
            return skip("does not report repairs");
        }
        let faults = findings.filter(|finding| finding.status != "pass");
        if faults.is_empty() { pass("nothing to repair") } else { faults }
    })
}

private fn beyond_repair(gpu, name, message) {
    switch reading::flag(gpu, `ecc_errors/${name}`) {
        true => remedy::ticket(fail(message), replacement_advice()),
        false => pass(name),
    }
}

private fn awaits_repair(gpu, name, part) {
    switch reading::flag(gpu, `ecc_errors/${name}`) {
        true => remedy::reset(warn(`the repair of ${part} is pending until the next reset`), gpu),
        false => pass(name),
    }
}

private fn any_set(gpu, paths) {
    paths.some(|path| reading::flag(gpu, path) == true)
}

private fn replacement_advice() { "Take the GPU out of service: it is a candidate for replacement." }
private fn many_retired_pages() { 15 }
