//! Wording incidents as findings.

use gpucheck_sdk::{Finding, Status, Verdict};

use crate::catalog::{self, Class};
use crate::cause::Cause;
use crate::ledger::Incident;
use crate::response::Response;

/// Of each status, so that a flood of one kind cannot crowd out another.
const MOST_FINDINGS: usize = 64;
/// How many harmless incidents the detail of a pass spells out.
const MOST_IN_DETAIL: usize = 3;

/// The findings, worst first.
pub fn verdict(incidents: Vec<Incident>, now: i64) -> Verdict {
    let mut findings = Vec::new();
    for status in [Status::Fail, Status::Warn, Status::Pass] {
        let mut alike = incidents.iter().filter(|incident| response(incident).status() == status);
        findings.extend(alike.by_ref().take(MOST_FINDINGS).map(|incident| finding(incident, now)));
        // The rest stand or fall with the latest of them.
        let rest = alike.map(|incident| incident.latest.unix_time);
        if let Some(latest) = rest.reduce(|a, b| a.zip(b).map(|(a, b)| a.max(b))) {
            findings.push(Finding::new(status, "more incidents are not shown").at(latest));
        }
    }
    let healthy = healthy(&findings);
    Verdict::of(findings, healthy)
}

fn healthy(findings: &[Finding]) -> String {
    let harmless = findings.iter().filter(|finding| finding.status == Status::Pass).take(MOST_IN_DETAIL);
    let shown: Vec<_> = harmless.map(|finding| format!("{}: {}", finding.subject, finding.message)).collect();
    if shown.is_empty() { "no Xid, SXid or driver fault".into() } else { shown.join("; ") }
}

fn response(incident: &Incident) -> Response {
    match incident.root.cause {
        _ if !incident.recovered => incident.response,
        Cause::Recovery(_) => Response::Nothing,
        _ => Response::Watch,
    }
}

fn finding(incident: &Incident, now: i64) -> Finding {
    let subject = incident.root.device.map(|device| device.to_string()).unwrap_or_default();
    let response = response(incident);
    Finding::new(response.status(), message(incident, now))
        .fix(response.fix(&subject))
        .action(response.action())
        .at(incident.latest.unix_time)
        .on(subject)
}

fn message(incident: &Incident, now: i64) -> String {
    let root = &incident.root;
    let mut parts = vec![name(root.cause)];
    parts.extend(root.note.clone());
    let age = root.moment.describe(now);
    parts.push(match (incident.reports, incident.bursts) {
        (1, _) => age,
        (reports, 1) => format!("{reports} times, last {age}"),
        (reports, bursts) => format!("{reports} times in {bursts} bursts, last {age}"),
    });
    parts.extend(root.process.as_ref().map(|process| format!("seen by {process}")));

    let mut clauses = vec![parts.join(", ")];
    let companions: Vec<_> =
        incident.companions.iter().filter(|&&cause| cause != root.cause).map(|&c| name(c)).collect();
    if !companions.is_empty() {
        clauses.push(format!("with {}", companions.join(", ")));
    }
    clauses.push(conclusion(incident));
    clauses.join("; ")
}

fn conclusion(incident: &Incident) -> String {
    match catalog::look_up(incident.root.cause).class {
        _ if incident.recovered => "the driver has since reported the GPU recovered".into(),
        Class::Application if incident.response == Response::FixApplication => {
            "the fault is the application's, and the GPU is healthy".into()
        }
        class => format!("class: {}", class.name()),
    }
}

fn name(cause: Cause) -> String {
    let meaning = catalog::look_up(cause).meaning;
    cause.code().map_or_else(|| meaning.into(), |(kind, code)| format!("{kind} {code} ({meaning})"))
}
