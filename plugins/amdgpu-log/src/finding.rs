//! The wording of an incident.

use gpucheck_sdk::{Finding, host};

use crate::ledger::Incident;

/// What happened, who caused it, when, and the driver's own words.
pub fn describe(incident: &Incident) -> Finding {
    let profile = incident.kind.profile();
    let culprits = match incident.processes.as_slice() {
        [] => String::new(),
        processes => format!(" in {}", processes.join(", ")),
    };
    let repeats = if incident.count > 1 { format!(", {} times, last", incident.count) } else { String::new() };
    let age = incident.last.moment.describe(host::now());
    let sequel = if incident.was_reset { ", then a GPU reset" } else { "" };
    let message = format!("{}{culprits}{repeats} {age}{sequel}: {}", profile.title, incident.evidence);

    let (action, fix) = profile.remedy;
    Finding::new(profile.status, message)
        .fix(fix)
        .action(action)
        .on(incident.device.as_deref().unwrap_or_default())
        .at(incident.last.moment.unix_time)
}
