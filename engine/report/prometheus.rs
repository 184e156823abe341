//! Metrics for the node exporter's textfile collector.
//!
//! Messages stay out of the labels: each new wording would be a new series.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{CheckReport, Health, Report, SkipReason, Standing, Status, Summary};
use crate::text::{one_line, shortened};

const LABEL_BYTES: usize = 128;
const STATUSES: [Status; 5] = [Status::Pass, Status::Warn, Status::Fail, Status::Skip, Status::Error];

/// A series' labels, as they are written, and its value.
type Sample = (String, i64);

pub(crate) fn report(report: &Report) -> String {
    let Summary { pass, warn, fail, skip, error, .. } = report.summary;
    let counts = STATUSES.iter().zip([pass, warn, fail, skip, error]);
    let counts = counts.map(|(status, count)| (labels([("status", &status.to_string())]), count as i64));
    let packs = report.packs.iter().map(|pack| (labels([("pack", &pack.name), ("version", &pack.version)]), 1));
    let time = report.timestamp_utc.parse().unwrap_or_default();
    [
        overall(Some(report), time),
        gauge("pack_info", "A pack that ran.", packs),
        gauge("checks", "How many checks have each status.", counts),
        gauge("check_status", "1 for the status that a check has.", report.checks.iter().flat_map(statuses)),
        gauge(
            "findings",
            "Findings that failed, warned, broke, were waived or were not seen.",
            report.checks.iter().flat_map(findings),
        ),
    ]
    .concat()
}

/// Takes the place of the last run's metrics, which would otherwise be served for ever.
pub(crate) fn trouble() -> String {
    overall(None, Timestamp::now())
}

fn overall(report: Option<&Report>, time: Timestamp) -> String {
    let single = |name, help, value| gauge(name, help, [(String::new(), value)]);
    let is_healthy = report.is_some_and(|report| report.health() <= Health::Warning);
    let is_complete = report.is_some_and(|report| report.complete);
    [
        single("healthy", "1 if checks ran, none failed and the report is complete.", is_healthy.into()),
        single("complete", "1 if no check broke and all evidence was seen.", is_complete.into()),
        single("run_error", "1 if gpucheck could not run, as with a bad option or policy.", report.is_none().into()),
        single("last_run_timestamp_seconds", "When gpucheck last ran.", time.as_second()),
    ]
    .concat()
}

/// Every status is written, so that no series comes or goes when a check changes.
fn statuses(check: &CheckReport) -> [Sample; 5] {
    STATUSES.map(|status| {
        let labels = labels([("pack", &check.pack), ("check", &check.id), ("status", &status.to_string())]);
        (labels, (status == check.status).into())
    })
}

/// Findings with the same labels are counted, as the collector would serve only the first.
fn findings(check: &CheckReport) -> BTreeMap<String, i64> {
    let mut counts = BTreeMap::new();
    let matters = |status, reason| Standing::of(status, reason) > Standing::Pass;
    for finding in check.findings.iter().filter(|finding| matters(finding.status, finding.skip_reason)) {
        let labels = labels([
            ("pack", &check.pack),
            ("check", &check.id),
            ("subject", &finding.subject),
            ("status", &finding.status.to_string()),
            ("skip_reason", &finding.skip_reason.as_ref().map(SkipReason::to_string).unwrap_or_default()),
            ("action", &finding.action.to_string()),
        ]);
        *counts.entry(labels).or_default() += 1;
    }
    counts
}

fn gauge(name: &str, help: &str, samples: impl IntoIterator<Item = Sample>) -> String {
    let lines: String =
        samples.into_iter().map(|(labels, value)| format!("gpucheck_{name}{labels} {value}\n")).collect();
    if lines.is_empty() {
        return lines;
    }
    format!("# HELP gpucheck_{name} {help}\n# TYPE gpucheck_{name} gauge\n{lines}")
}

/// To Prometheus an empty label is an absent one.
fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let written = pairs.iter().filter_map(|(name, value)| {
        let value = shortened(&one_line(value), LABEL_BYTES).replace('\\', r"\\").replace('"', "\\\"");
        (!value.is_empty()).then(|| format!("{name}=\"{value}\""))
    });
    format!("{{{}}}", written.collect::<Vec<_>>().join(","))
}
