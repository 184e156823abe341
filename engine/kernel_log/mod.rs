//! The kernel log, in whatever form it was saved, as one kind of record.

mod line;
mod pasted;
mod plain;
mod recognise;
mod saved;
mod scan;

pub(crate) use line::Clock;
pub(crate) use saved::SavedLog;
pub(crate) use scan::scan;
use serde::{Deserialize, Serialize};

/// One line, without its prefix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub message: String,
    pub unix_time: Option<f64>,
    pub uptime: Option<f64>,
}

/// The lines that one request asked for, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Log {
    pub records: Vec<Record>,
    /// Older lines are missing.
    pub truncated: bool,
    /// What cost the older lines. The first bundles do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truncated_by: Option<String>,
    /// Any other reason that a fault could have been missed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// It came from a file that the user named, and so perhaps from another machine.
    pub saved: bool,
}

impl Log {
    /// Why finding no fault in it is no pass.
    pub(crate) fn gap(&self) -> Option<String> {
        let cause = self.truncated_by.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
        let cut = self.truncated.then(|| format!("only the newest part of the kernel log was read{cause}"));
        cut.or_else(|| self.doubt.clone())
    }

    /// The lines with one of the words. No words means every line.
    pub(crate) fn containing(&self, words: &[String]) -> Self {
        self.filtered(|record| has_any(&record.message, words))
    }

    /// The lines that are not known to be older than `unix_time`.
    pub(crate) fn since(&self, unix_time: f64) -> Self {
        let is_recent = |record: &Record| record.unix_time.is_none_or(|time| time >= unix_time);
        Self { truncated: self.truncated && self.records.first().is_none_or(is_recent), ..self.filtered(is_recent) }
    }

    fn filtered(&self, keep: impl Fn(&Record) -> bool) -> Self {
        let records = self.records.iter().filter(|record| keep(record)).cloned().collect();
        Self { records, truncated_by: self.truncated_by.clone(), doubt: self.doubt.clone(), ..*self }
    }
}

/// The form of `dmesg --time-format iso`, which [`scan`] reads back.
impl std::fmt::Display for Record {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Some(time) = self.unix_time.and_then(|time| jiff::Timestamp::from_microsecond((time * 1e6) as i64).ok())
        {
            write!(f, "{} ", time.strftime("%Y-%m-%dT%H:%M:%S,%6f+00:00"))?;
        }
        if let Some(uptime) = self.uptime {
            write!(f, "[{uptime:12.6}] ")?;
        }
        f.write_str(&self.message)
    }
}

pub(crate) fn has_any(line: &str, words: &[String]) -> bool {
    words.is_empty() || words.iter().any(|word| line.contains(word))
}
