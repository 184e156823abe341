//! Building findings and verdicts.

use crate::{Action, Fault, FaultKind, Finding, Status, Verdict};

/// The evidence was seen, and is good.
pub fn pass(message: impl Into<String>) -> Finding {
    Finding::new(Status::Pass, message)
}

/// May be intended, or affects something optional.
pub fn warn(message: impl Into<String>) -> Finding {
    Finding::new(Status::Warn, message)
}

/// Definitely a problem.
pub fn fail(message: impl Into<String>) -> Finding {
    Finding::new(Status::Fail, message)
}

/// Does not apply here.
pub fn skip(message: impl Into<String>) -> Finding {
    Finding::new(Status::Skip, message)
}

/// The evidence exists, but is out of this user's reach.
pub fn unknown(message: impl Into<String>) -> Finding {
    Finding::new(Status::Unknown, message)
}

impl Finding {
    /// A finding with no subject and no remedy.
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self {
            status,
            subject: String::new(),
            message: message.into(),
            fix: String::new(),
            action: Action::None,
            unix_time: None,
            data: Vec::new(),
        }
    }

    /// Names the device or file that it is about.
    #[must_use]
    pub fn on(self, subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    /// Sets the remedy: commands on their own lines, and prose after `# `.
    #[must_use]
    pub fn fix(self, text: impl Into<String>) -> Self {
        Self { fix: text.into(), ..self }
    }

    /// Sets the remedy for machines.
    #[must_use]
    pub fn action(self, action: Action) -> Self {
        Self { action, ..self }
    }

    /// Says when a logged incident last happened, so that it can be acknowledged.
    #[must_use]
    pub fn at(self, unix_time: Option<f64>) -> Self {
        Self { unix_time, ..self }
    }

    /// Adds an entry to the report's `data`.
    #[must_use]
    pub fn data(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.data.push((key.into(), value.into()));
        self
    }
}

impl Verdict {
    /// The verdict on a search for trouble: a pass with the detail `healthy` if nothing was found.
    pub fn of(findings: impl IntoIterator<Item = Finding>, healthy: impl Into<String>) -> Self {
        let (healthy, findings) = (healthy.into(), Vec::from_iter(findings));
        if findings.is_empty() { pass(healthy).into() } else { Self { healthy, findings } }
    }

    /// The worst status among the findings.
    pub fn status(&self) -> Status {
        self.findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Skip)
    }
}

impl From<Finding> for Verdict {
    fn from(finding: Finding) -> Self {
        Self { healthy: finding.message.clone(), findings: vec![finding] }
    }
}

impl Fault {
    /// A fault of the plugin's own making, such as [`FaultKind::Garbled`] for text it cannot read.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), errno: None }
    }
}
