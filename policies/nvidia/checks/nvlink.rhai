// NVLink: which links are up, and what errors they have counted. No table of models is kept, since the number of
// links differs between boards with the same GPU: a GPU is judged against its peers, or against `expected_nvlinks`.

import "lib/node" as node;
import "lib/remedy" as remedy;
import "lib/smi" as smi;

/// Cards whose links lead nowhere until bridges are fitted.
const BRIDGED = "(?i)PCIe|NVL\\b|RTX|Quadro|TITAN|\\bA[34]0\\b";
/// Modules whose baseboard links them to each other.
const ON_BASEBOARD = "SXM|HBM3|H200|B[23]00";
/// Counters of errors that a link mends by sending again.
const RETRIES = "Replay Errors|CRC Errors";
/// Counters that stay at zero on a healthy link. Blackwell's raw and FEC counters do not.
const FAULTS = [
    "Recovery Errors", "Link recovery failed events", "Malformed packet Errors", "Buffer overrun Errors", "Rx Errors",
    "Rx remote Errors", "Rx General Errors", "Local link integrity Errors", "Effective Errors", "Symbol Errors",
];
const MOST_COUNTERS_SHOWN = 4;

fn status() {
    judge_output("links", |sections| {
        let gpus = sections.map(|gpu| gpu + links(gpu.text));
        let best = #{};
        for gpu in gpus {
            let known = best.get(gpu.name) ?? #{ active: 0, speed: 0 };
            best[gpu.name] = #{ active: max(known.active, gpu.active), speed: max(known.speed, gpu.fastest) };
        }
        let counts = gpus.map(|gpu| gpu.active).filter(|active| active > 0).unique();
        each(gpus, `active links on each linked GPU: ${counts.join(" or ")}`, |gpu| judge_links(gpu, best[gpu.name]))
    })
}

fn errors() {
    let most = param("max_nvlink_retries");
    let pattern = `Link (\d+): +(${global::RETRIES}|${global::FAULTS.join("|")}): +([1-9]\d*)`;
    judge_output("link_errors", |sections| each(sections, "no link has counted errors to speak of", |gpu| {
        if !gpu.text.matches("Errors: +\\d") {
            return skip("no NVLink error counters");
        }
        let counted = gpu.text.captures(pattern).map(|found| #{ link: found[1], name: found[2], count: found[3] });
        let high = counted.filter(|it| !it.name.matches(global::RETRIES) || number(it.count) > most);
        if high.is_empty() {
            return pass("no errors to speak of");
        }
        let shown = high.extract(0, global::MOST_COUNTERS_SHOWN).map(|it| `link ${it.link} ${it.name}: ${it.count}`);
        let more = if high.len() > shown.len() { `, and ${high.len() - shown.len()} more` } else { "" };
        remedy::ticket(warn(`NVLink errors: ${shown.join(", ")}${more}`), "If the counts grow, the link is failing.")
    }))
}

/// The verdict of `judge(sections)` on the output called `name` in `smi::outputs`, or why it cannot be judged.
private fn judge_output(name, judge) {
    let output = smi::outputs()?.get(name);
    let sections = sections(output?.stdout ?? "");
    let is_whole = output != () && output.exit_code != () && !output.truncated;
    if is_whole && !sections.is_empty() {
        judge.call(sections)
    } else if smi::report() == () {
        smi::no_report()
    } else if smi::gpus().is_empty() {
        smi::no_gpu()
    } else if output.timed_out {
        remedy::reboot(if name == "links" { fail("nvidia-smi nvlink hung") } else { warn("nvidia-smi nvlink hung") })
    } else if is_whole && param("expected_nvlinks") == () && has_none(output) {
        skip("no NVLink")
    } else {
        warn(`nvidia-smi nvlink ${output.outcome} and gave no readable answer`).fix("nvidia-smi nvlink -s")
    }
}

private fn has_none(output) {
    (output.ok && output.stdout.trimmed() == "") || output.exit_code == 3 || output.stdout.matches("(?i)support")
}

/// An array of `#{ subject, name, text }`, one for each `GPU 0: NAME (UUID: GPU-...)` and the lines under it.
private fn sections(stdout) {
    let addresses = #{};
    let listed = smi::report()?.gpus ?? [];
    for gpu in listed {
        addresses[gpu.xml.text("uuid") ?? ""] = gpu.subject;
    }
    let lost = listed.filter(|gpu| gpu.trouble != ()).map(|gpu| gpu.subject);
    let found = [];
    for text in ("\n" + stdout).split("\nGPU ") {
        for header in text.captures("\\A(\\d{1,4}): (.*) \\(UUID: (.*)\\)") {
            let subject = addresses.get(header[3]) ?? listed.get(integer(header[1]))?.subject ?? `GPU ${header[1]}`;
            found.push(#{ subject: subject, name: header[2], text: text });
        }
    }
    found.filter(|gpu| gpu.subject !in lost)
}

/// `#{ active, down, slowest, fastest }`: a count, an array of link numbers, and two speeds in GB/s.
private fn links(text) {
    let speeds = text.captures("Link \\d+: (\\d[\\d.]*) GB/s").map(|found| number(found[1])).filter(|speed| speed > 0);
    #{
        active: speeds.len(),
        down: text.captures("(?i)Link (\\d+): (?:<?inactive|0 GB/s)").map(|found| found[1]),
        slowest: speeds.reduce(|least, speed| min(least ?? speed, speed)) ?? 0,
        fastest: speeds.reduce(|most, speed| max(most ?? speed, speed)) ?? 0,
    }
}

/// `best` is `#{ active, speed }`, the best among the GPUs of this model.
private fn judge_links(gpu, best) {
    let expected = param("expected_nvlinks");
    let takes_bridges = gpu.name.matches(global::BRIDGED);
    let down = if gpu.down.is_empty() { "" } else { ` (inactive: link ${gpu.down.join(", ")})` };
    let seen = if gpu.active == 0 { "all NVLinks are inactive" } else { plural(gpu.active, "active NVLink") + down };
    if gpu.text.contains("MIG mode") {
        skip("NVLink is not reported while MIG is on")
    } else if gpu.active == 0 && !gpu.text.matches("(?i)inactive|support|\\A.*\\s*\\z") {
        warn("nvidia-smi nvlink gave no readable answer").fix("nvidia-smi nvlink -s")
    } else if expected != () && gpu.active < expected {
        remedy::reboot(fail(`${seen}, expected ${expected}`))
    } else if gpu.active == 0 && (takes_bridges || best.active == 0) {
        unlinked(gpu, takes_bridges)
    } else if expected == () && gpu.active < best.active {
        remedy::reboot(fail(`${seen}, while other GPUs of this model have ${best.active}`))
    } else if expected == () && !gpu.down.is_empty() && !takes_bridges {
        warn(seen).fix(`# If the board is wired that way, say so with --set nvidia.expected_nvlinks=${gpu.active}`)
    } else if gpu.slowest < best.speed {
        remedy::reboot(warn(`an NVLink runs at ${gpu.slowest} GB/s, and others at ${best.speed} GB/s`))
    } else {
        pass(seen)
    }
}

private fn unlinked(gpu, takes_bridges) {
    let has_peers = gpu.name.matches(global::ON_BASEBOARD) && smi::gpus().len() > 1;
    if takes_bridges || !gpu.text.matches("(?i)inactive") || (!has_peers && node::switches().is_empty()) {
        return skip("no NVLink, or no bridge is fitted");
    }
    remedy::configure(warn("all NVLinks are inactive, though its baseboard links it to other GPUs"), [
        "# A virtual machine may have them off on purpose. Otherwise reboot, and with NVSwitches see:",
        "journalctl -u nvidia-fabricmanager",
    ])
}
