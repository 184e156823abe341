// Pages of HBM that have had errors. The GPU keeps the list in an EEPROM, so it outlasts a reboot.

import "lib/evidence" as evidence;
import "lib/remedies" as remedies;
import "lib/smi" as smi;

fn pending() {
    evidence::judge(bad_pages(), "none", |gpu| {
        let pages = gpu.value;
        let pending = `${plural(pages.pending, "bad page")} pending retirement, and still in use`;
        if pages.unreservable > 0 {
            let also = if pages.pending > 0 { `; ${pending}` };
            return remedies::ticket(fail(`${plural(pages.unreservable, "unreservable bad page")}${also}`));
        }
        if pages.pending > 0 {
            return fail(pending).action("reset-gpu").fix([
                "# Stop all jobs, since a reset takes the whole hive. Then reboot the node, or run:",
                `sudo amd-smi reset --gpureset --gpu ${quote(gpu.subject)}`,
            ].join("\n"));
        }
        pass("none")
    })
}

fn retired() {
    evidence::judge_after("pages.pending", bad_pages(), "none", |gpu| {
        let ras = reported_ras(gpu);
        let threshold = smi::quantity(ras, "bad_page_threshold") ?? 0;
        if threshold <= 0 {
            threshold = param("bad_page_threshold");
        }
        let detail = plural(gpu.value.retired, "retired page");
        if gpu.value.retired >= threshold || ras?.text("bad_page_threshold_exceeded") == "True" {
            return remedies::ticket(fail(`${detail}: the bad page threshold of ${threshold} is reached`));
        }
        if gpu.value.retired > 0 { remedies::watch(warn(`${detail}, of ${threshold} allowed`)) } else { pass("none") }
    })
}

private fn bad_pages() {
    evidence::gather(#{
        what: "bad pages",
        kernel: |gpu| from_file(gpu) ?? keeps_no_list(gpu),
        smi: |gpu| keeps_no_list(gpu) ?? from_amd_smi(gpu),
    })
}

// Each line is `0x00004000 : 0x00001000 : R`. The list may be longer than a script's array can be.
private fn from_file(gpu) {
    let path = `${gpu.path}/ras/gpu_vram_bad_pages`;
    let text = read_value(path);
    if text == () {
        return ();
    }
    if !text.matches(`\A(?:0x[[:xdigit:]]+ : 0x[[:xdigit:]]+ : [RPF]\s*)*\z`) {
        throw garbled(`${path} is not a list of pages`);
    }
    let flagged = |flag| text.len - text.replaced(`: ${flag}`, ": ").len;
    #{ retired: flagged.call("R"), pending: flagged.call("P"), unreservable: flagged.call("F") }
}

// Each key holds one page, an array of pages, or a sentence that says there are none. Other text means unknown.
private fn from_amd_smi(gpu) {
    let entry = smi::entry("pages", gpu);
    let keys = ["retired", "pending", "un_res"];
    if entry?.get("retired|pending|un_res") == () {
        return ();
    }
    if keys.all(|key| (entry.text(key) ?? "No bad pages").starts_with("No bad pages")) {
        let counts = keys.map(|key| entry.all(`${key}/page_address`).len);
        #{ retired: counts[0], pending: counts[1], unreservable: counts[2] }
    }
}

private fn keeps_no_list(gpu) {
    if gpu.model.host_ecc { skip("the host retires this GPU's bad pages") }
}

// Only amd-smi knows a GPU's own threshold. If it does not work, tools.amd-smi says so.
private fn reported_ras(gpu) {
    try { return smi::entry("static", gpu)?.get("ras"); } catch { }
}
