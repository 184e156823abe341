//! The reason on a drained node: `gpucheck: PACK/CHECK DEVICE: MESSAGE`.

use std::cmp::Reverse;

use crate::{Report, Status, limits, text};

/// Marks a drain as gpucheck's own.
pub(super) const PREFIX: &str = "gpucheck:";
const SUBJECT_BYTES: usize = 40;

pub(crate) struct Failure {
    /// The check and the device.
    cause: String,
    message: String,
}

impl Failure {
    pub(super) fn new(cause: &str, message: &str) -> Self {
        Self { cause: clean(cause), message: clean(message) }
    }

    /// The one with the most drastic remedy first, and otherwise in the report's order.
    pub(super) fn all_in(report: &Report) -> Vec<Self> {
        let findings = report.checks.iter().flat_map(|check| check.findings.iter().map(move |found| (check, found)));
        let mut failed: Vec<_> = findings.filter(|(_, found)| found.status == Status::Fail).collect();
        failed.sort_by_key(|(_, found)| Reverse(found.action));
        let failures = failed.into_iter().map(|(check, found)| {
            let subject = text::shortened(&found.subject, SUBJECT_BYTES);
            Self::new(&format!("{}/{} {subject}", check.pack, check.id), &found.message)
        });
        failures.collect()
    }

    pub(crate) fn reason(&self) -> String {
        let whole = format!("{PREFIX} {}: {}", self.cause, self.message);
        text::shortened(whole.trim_end(), limits::DRAIN_REASON_BYTES).into_owned()
    }

    pub(super) fn is_named_in(&self, reason: &str) -> bool {
        reason == self.reason() || reason.starts_with(&format!("{PREFIX} {}: ", self.cause))
    }
}

pub(super) fn blames(reason: &str, pack: &str) -> bool {
    reason.starts_with(&format!("{PREFIX} {pack}/"))
}

/// Slurm stores any text as it is given, and scripts then split its listings at `|`, quotes and newlines.
fn clean(words: &str) -> String {
    let plain = |c: char| match c {
        '[' => '(',
        ']' => ')',
        '"' | '\'' | '`' | '$' | '|' | '\\' | '=' => ' ',
        _ if c.is_ascii_graphic() => c,
        _ => ' ',
    };
    text::one_line(&words.chars().map(plain).collect::<String>())
}
