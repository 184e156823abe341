// The remedies that several checks share. Each takes a verdict and gives it back with a fix and an action.

/// Reset `gpu`, a map with a `subject`.
fn reset(verdict, gpu) {
    let advice = "# Stop the jobs on the GPU and reset it, or else reboot:\n";
    verdict.fix(advice + `sudo nvidia-smi --gpu-reset -i ${quote(gpu.subject)}`).action("reset-gpu")
}

fn reboot(verdict) {
    let advice = "# Save a report, then reboot. If it recurs, send that to the vendor.";
    verdict.fix([advice, "sudo nvidia-bug-report.sh", "sudo reboot"].join("\n")).action("reboot")
}

/// Go to the vendor, after the text `advice`.
fn ticket(verdict, advice) {
    verdict.fix(`# ${advice} The vendor will ask for:` + "\nsudo nvidia-bug-report.sh").action("contact-vendor")
}

/// Change a setting, as the array `lines` says.
fn configure(verdict, lines) {
    verdict.fix(lines.join("\n")).action("configure")
}
