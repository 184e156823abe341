// Whether nvidia-smi answers, and if not, why.

import "lib/access" as access;
import "lib/remedy" as remedy;
import "lib/smi" as smi;
import "lib/versions" as versions;

/// For a failure that prints nothing.
const EXIT_CODES = #{
    "4": "it lacks permission",
    "8": "a GPU's power cable is not connected",
    "9": "the driver is not loaded",
    "10": "a GPU has an interrupt problem",
    "12": "libnvidia-ml.so was not found",
    "13": "libnvidia-ml.so lacks a function",
    "14": "an infoROM is corrupted",
    "15": "a GPU is lost, and has fallen off the bus",
    "16": "a GPU requires a reset",
    "17": "the operating system blocks access to the GPU",
    "18": "driver/library version mismatch",
};
const HARDWARE_FAULTS = [8, 10, 15, 16];
const MOST_QUOTED = 240;

fn answers() {
    let query = smi::outputs()?.query;
    if query == () {
        let advice = "# Install the driver's utilities (nvidia-utils), or put nvidia-smi on the PATH.";
        return remedy::configure(warn("nvidia-smi is not installed, so most of the GPUs' health is unseen"), [advice]);
    }
    if query.timed_out {
        let message = `nvidia-smi hung: it did not respond in ${smi::patience()} s, so a GPU or the driver is stuck`;
        return fail(message).fix("# Drain the node, then:\nsudo reboot").action("reboot");
    }
    let report = smi::report();
    if report != () {
        answered(query, report)
    } else if query.truncated || (query.ok && query.stdout.contains("<")) {
        retry(warn("nvidia-smi's report is cut short or garbled, so the GPUs' health is unknown"))
    } else {
        let named = smi::complaints("Unable to determine|infoROM is corrupted");
        if named.is_empty() { failed(query) } else { failed(query).on(named[0].subject) }
    }
}

private fn answered(query, report) {
    let count = report.gpus.len();
    let attached = report.root.number("attached_gpus") ?? count;
    // gpu.responding and gpu.inforom name the GPU that such an error is about.
    let is_explained = report.gpus.some(|gpu| gpu.trouble != ()) || !smi::complaints("Unable to determine").is_empty();
    if !query.ok && query.exit_code != 14 && !is_explained {
        let message = `nvidia-smi gave a report, but ${query.outcome}: ${meaning(query)}`;
        if query.exit_code in global::HARDWARE_FAULTS { remedy::reboot(fail(message)) } else { retry(warn(message)) }
    } else if attached > count && !is_explained {
        retry(warn(`nvidia-smi counts ${plural(attached, "GPU")}, but describes only ${count}`))
    } else if count == 0 && !is_explained {
        retry(warn("nvidia-smi describes no GPU"))
    } else {
        pass(`${count} x ${report.gpus.map(|gpu| gpu.name).unique().join(", ")}`)
    }
}

private fn failed(query) {
    let said = words(query) ?? meaning(query);
    let message = `nvidia-smi ${query.outcome}: ${said}`;
    if said.matches("(?i)mismatch|libnvidia-ml|stub") && versions::verdict().status == "fail" {
        return skip(`${message}; see driver.versions`);
    }
    if !said.contains("GPU is lost") && access::verdict().status == "fail" {
        return skip(`${message}; see devices.access`);
    }
    let known = diagnose(said);
    let action = if said.matches("(?i)infoROM|power cable") {
        "contact-vendor"
    } else if said.matches("libnvidia-ml|[Pp]ermission|blocks? |blocked") {
        "configure"
    } else if said.contains("NVML: Unknown Error") && container() != () {
        "restart-job"
    } else {
        "reboot"
    };
    if known.is_empty() {
        return remedy::reboot(fail(message)).action(action);
    }
    fail(`${message} (${known[0].cause})`).fix(known[0].remediation).action(action)
}

/// What it printed apart from XML, on one line, or `()`.
private fn words(query) {
    let lines = (query.stdout + "\n" + query.stderr).captures("^[^<\n]*[[:alpha:]][^<\n]*$");
    let text = lines.extract(0, 4).map(|line| line[0].trimmed()).join(" ");
    if text != "" { text.sub_string(0, global::MOST_QUOTED) }
}

private fn meaning(query) {
    global::EXIT_CODES.get(`${query.exit_code}`) ?? "no cause was given"
}

private fn retry(verdict) {
    verdict.fix("# Look at its output:\nnvidia-smi -q").action("none")
}
