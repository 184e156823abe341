//! What a check answers, and how the answers for several devices become one.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::{Action, Finding, SkipReason, Status};
use crate::machine::{Fault, FaultKind};
use crate::{limits, text};

/// It always has at least one finding.
#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub status: Status,
    pub skip_reason: Option<SkipReason>,
    pub detail: String,
    pub fix: String,
    pub data: Map<String, Value>,
    pub findings: Vec<Finding>,
}

impl Verdict {
    pub(crate) fn new(status: Status, detail: impl AsRef<str>) -> Self {
        Self::single(status, (status == Status::Skip).then_some(SkipReason::NotApplicable), detail.as_ref())
    }

    pub(crate) fn skipped(reason: SkipReason, detail: impl AsRef<str>) -> Self {
        Self::single(Status::Skip, Some(reason), detail.as_ref())
    }

    pub(crate) fn unseen(detail: impl AsRef<str>) -> Self {
        Self::skipped(SkipReason::NoAccess, detail)
    }

    pub(crate) fn inconclusive(detail: impl AsRef<str>) -> Self {
        let mut verdict = Self::new(Status::Warn, detail);
        verdict.findings[0].is_inconclusive = true;
        verdict
    }

    /// Evidence that this user cannot have is skipped. Evidence that should be there is a finding.
    pub(crate) fn unreadable(fault: &Fault) -> Self {
        match fault.kind {
            FaultKind::NoAccess => Self::unseen(&fault.message),
            FaultKind::NotRecorded => Self::skipped(SkipReason::NotRecorded, &fault.message),
            FaultKind::Timeout => Self::new(Status::Fail, &fault.message),
            FaultKind::Denied => Self::new(Status::Error, &fault.message),
            FaultKind::Absent | FaultKind::Garbled | FaultKind::Failed => {
                Self::inconclusive(format!("could not be judged: {fault}"))
            }
        }
    }

    /// The worst status wins, and a pass for some devices with others unseen is a warning.
    pub(crate) fn combine(verdicts: Vec<Self>, healthy: &str) -> Self {
        let (mut findings, mut data) = (Vec::new(), Map::new());
        for verdict in verdicts {
            findings.extend(verdict.findings);
            data.extend(verdict.data);
        }
        Self { data, ..Self::of_findings(findings, healthy) }
    }

    pub(crate) fn of_findings(mut findings: Vec<Finding>, healthy: &str) -> Self {
        let Some(worst) = findings.iter().map(|finding| finding.status).max() else {
            return Self::new(Status::Skip, "there is nothing to judge");
        };
        let unseen = findings.iter().filter_map(|finding| finding.skip_reason).find(|reason| reason.is_unseen());
        let status = if worst == Status::Pass && unseen.is_some() { Status::Warn } else { worst };
        let skip_reason = unseen.or(findings[0].skip_reason).filter(|_| status == Status::Skip);
        let detail = if status == Status::Pass { limited(healthy) } else { describe(&findings) };

        let fixes =
            by_importance(&findings).into_iter().map(|finding| finding.fix.as_str()).filter(|fix| !fix.is_empty());
        let fix = whole_lines(&Vec::from_iter(fixes.collect::<IndexSet<_>>()).join("\n"));
        if findings.len() > limits::FINDINGS {
            findings.sort_by_key(|finding| std::cmp::Reverse(importance(finding)));
            let dropped = findings.split_off(limits::FINDINGS - 1);
            findings.push(Finding {
                subject: String::new(),
                message: format!("{} more findings are not shown", dropped.len()),
                occurred_utc: None,
                ..dropped[0].clone()
            });
        }
        Self { status, skip_reason, detail, fix, data: Map::new(), findings }
    }

    pub(crate) fn with_detail(self, detail: &str) -> Self {
        Self { detail: limited(detail), ..self }
    }

    pub(crate) fn with_fix(mut self, fix: &str) -> Self {
        self.fix = whole_lines(fix.trim());
        let fix = self.fix.clone();
        self.concerned().for_each(|finding| finding.fix.clone_from(&fix));
        self
    }

    pub(crate) fn with_action(mut self, action: Action) -> Self {
        self.concerned().for_each(|finding| finding.action = action);
        self
    }

    pub(crate) fn with_data(mut self, key: &str, value: Value) -> Self {
        self.data.insert(key.into(), value);
        self
    }

    pub(crate) fn at(mut self, unix_time: Option<f64>) -> Self {
        let time = unix_time.and_then(|time| jiff::Timestamp::from_millisecond((time * 1e3) as i64).ok());
        self.concerned().for_each(|finding| finding.occurred_utc = time);
        self
    }

    pub(crate) fn on(mut self, subject: &str) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.subject = limited(subject));
        self
    }

    pub(crate) fn or_on(mut self, subject: &str) -> Self {
        self.findings
            .iter_mut()
            .filter(|finding| finding.subject.is_empty())
            .for_each(|finding| finding.subject = limited(subject));
        self
    }

    /// The findings that a remedy is for: the only one, or those that are not fine.
    fn concerned(&mut self) -> impl Iterator<Item = &mut Finding> {
        let is_single = self.findings.len() == 1;
        self.findings.iter_mut().filter(move |finding| is_single || finding.is_notable())
    }

    fn single(status: Status, skip_reason: Option<SkipReason>, detail: &str) -> Self {
        let detail = limited(detail);
        let finding = Finding {
            status,
            skip_reason,
            subject: String::new(),
            message: detail.clone(),
            action: Action::None,
            occurred_utc: None,
            fix: String::new(),
            is_inconclusive: false,
        };
        Self { status, skip_reason, detail, fix: String::new(), data: Map::new(), findings: vec![finding] }
    }
}

/// The worst finding, and how many others there are.
pub(crate) fn describe(findings: &[Finding]) -> String {
    match &lines(findings)[..] {
        [] => String::new(),
        [only] => only.clone(),
        [first, others @ ..] => format!("{first} (and {} more)", others.len()),
    }
}

/// A line for each distinct message that matters, the worst first, with its subjects.
pub(crate) fn lines(findings: &[Finding]) -> Vec<String> {
    const MOST_NAMED: usize = 8;
    let has_notable = findings.iter().any(Finding::is_notable);
    let mut subjects = IndexMap::<&str, IndexSet<&str>>::new();
    for finding in by_importance(findings).into_iter().filter(|finding| finding.is_notable() || !has_notable) {
        subjects.entry(&finding.message).or_default().extend(
            Some(&*finding.subject).filter(|subject| !subject.is_empty() && !is_named_in(&finding.message, subject)),
        );
    }
    let line = |(message, subjects): (&str, IndexSet<&str>)| match Vec::from_iter(subjects) {
        none if none.is_empty() => message.to_owned(),
        few if few.len() <= MOST_NAMED / 2 || (has_notable && few.len() <= MOST_NAMED) => {
            format!("{}: {message}", few.join(", "))
        }
        many => format!("{} and {} more: {message}", many[0], many.len() - 1),
    };
    subjects.into_iter().map(line).collect()
}

/// A subject such as `1` or `eth0` can stand in a message by chance, or as a part of another name.
fn is_named_in(message: &str, subject: &str) -> bool {
    let is_whole = |(at, _): (usize, &str)| {
        !message[..at].ends_with(char::is_alphanumeric)
            && !message[at + subject.len()..].starts_with(char::is_alphanumeric)
    };
    subject.parse::<u64>().is_err() && message.match_indices(subject).any(is_whole)
}

fn by_importance(findings: &[Finding]) -> Vec<&Finding> {
    let mut sorted = Vec::from_iter(findings);
    sorted.sort_by_key(|finding| std::cmp::Reverse(importance(finding)));
    sorted
}

fn importance(finding: &Finding) -> (bool, Status) {
    (finding.is_notable(), finding.status)
}

fn limited(message: &str) -> String {
    text::shortened(message, limits::MESSAGE_BYTES).into_owned()
}

/// Half a command may do harm, so a remedy that is too long loses whole lines.
fn whole_lines(fix: &str) -> String {
    if fix.len() <= limits::MESSAGE_BYTES {
        return fix.into();
    }
    let kept =
        fix[..fix.floor_char_boundary(limits::MESSAGE_BYTES - 40)].rsplit_once('\n').map_or("", |(kept, _)| kept);
    format!("{kept}\n# The rest is too long to show.")
}
