//! The wording of an incident.

use gpucheck_sdk::{Finding, host, warn};

use crate::ledger::Incident;

/// What happened, who caused it, when, and the driver's own words. If another check already fails for
/// the same fault, this only warns and points to it.
pub fn describe(incident: &Incident, reporting_check: Option<&str>) -> Finding {
    let profile = incident.kind.profile();
    let culprits = match incident.processes.as_slice() {
        [] => String::new(),
        processes => format!(" in {}", processes.join(", ")),
    };
    let repeats = if incident.count > 1 { format!(", {} times, last", incident.count) } else { String::new() };
    let age = incident.last.moment.describe(host::now());
    let sequel = if incident.was_reset { ", then a GPU reset" } else { "" };
    let event = format!("{}{culprits}{repeats} {age}{sequel}", profile.title);

    let finding = match reporting_check {
        Some(check) => warn(format!("{event} (see {check})")),
        None => {
            let (action, fix) = profile.remedy;
            Finding::new(profile.status, format!("{event}: {}", incident.evidence)).fix(fix).action(action)
        }
    };
    finding.on(incident.device.as_deref().unwrap_or_default()).at(incident.last.moment.unix_time)
}
