//! Makes one failure of a fault that several checks see on the same device.
//!
//! A pack cannot do this safely itself: it does not know whether the other check was left out or
//! waived, and deferring to one that was would pass a sick device.

use crate::pack::manifest::Check;
use crate::report::{CheckReport, Finding, Status, Verdict};

/// Moves each failure of `check` to a check in its `symptom_of` that fails on the same subject,
/// and leaves a warning that points there. `reports` are those of one pack.
pub(super) fn fold(check: &Check, reports: &mut [CheckReport]) {
    for cause in &check.symptom_of {
        let place = |id: &String| reports.iter().position(|report| report.id == *id);
        let Some(places) = place(&check.id).zip(place(cause)) else { continue };
        if let Ok([symptom, cause]) = reports.get_disjoint_mut(places.into()) {
            fold_into(symptom, cause);
        }
    }
}

fn fold_into(symptom: &mut CheckReport, cause: &mut CheckReport) {
    let is_failure = |finding: &Finding| finding.status == Status::Fail && !finding.subject.is_empty();
    let mut moved = Vec::new();
    for finding in symptom.findings.iter_mut().filter(|finding| is_failure(finding)) {
        if cause.findings.iter().any(|other| is_failure(other) && other.subject == finding.subject) {
            moved.push(finding.clone());
            finding.status = Status::Warn;
            finding.message += &format!(" (see {})", cause.id);
            finding.fix.clear();
        }
    }
    if !moved.is_empty() {
        cause.findings.extend(moved);
        [symptom, cause].into_iter().for_each(restate);
    }
}

fn restate(report: &mut CheckReport) {
    let Verdict { status, detail, fix, findings, .. } = Verdict::of_findings(std::mem::take(&mut report.findings), "");
    (report.status, report.detail, report.remediation, report.findings) = (status, detail, fix, findings);
}
