//! The one seam between checks and the world, the clock included.

mod answer;
pub(crate) mod described;
mod evidence;
mod fault;
pub(crate) mod kube;
pub(crate) mod live;
mod platform;
mod pool;
pub(crate) mod recorded;
mod request;
pub(crate) mod watch;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use answer::{
    Answer, Enclosure, Entry, FileKind, Metadata, Output, Platform, Process, ProcessEntry, User, Variables,
};
pub(crate) use evidence::{Evidence, Pending};
pub(crate) use fault::{Fault, FaultKind, OrAbsent};
pub(crate) use request::{Child, PerfTarget, Request, Tools};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::kernel_log::SavedLog;

/// The machine that a run judges.
///
/// It remembers every answer, so make a new one to look again. Dropping it ends the child
/// processes that it started and removes its temporary folders.
pub struct Machine {
    evidence: Arc<Evidence>,
}

impl Machine {
    /// This machine.
    pub fn live() -> Self {
        Self::new(live::Live::new(live::Options::default()))
    }

    /// The machine in a TOML description.
    pub fn described(path: impl AsRef<Path>) -> Result<Self> {
        described::Described::open(path.as_ref()).map(Self::new)
    }

    /// Judges a saved kernel log in place of the machine's own.
    pub fn with_kernel_log(self, path: impl AsRef<Path>) -> Result<Self> {
        self.evidence.replace_kernel_log(SavedLog::open(path.as_ref())?);
        Ok(self)
    }

    pub(crate) fn new(source: impl Source) -> Self {
        Self { evidence: Arc::new(Evidence::new(Box::new(source))) }
    }

    pub(crate) fn evidence(&self) -> &Arc<Evidence> {
        &self.evidence
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.evidence.close();
    }
}

impl std::fmt::Debug for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Machine").field(&self.evidence.origin().hostname).finish()
    }
}

/// One kind of machine: live, described, recorded or a Kubernetes node.
pub(crate) trait Source: Send + Sync + 'static {
    fn origin(&self) -> Origin;

    fn answer(&self, request: &Request) -> Result<Answer, Fault>;

    /// Whether an answer can take long, and so needs a deadline.
    fn may_block(&self) -> bool {
        false
    }

    /// How long the answer took when it was first given, if that was not now.
    fn recorded_delay(&self, _request: &Request) -> Option<Duration> {
        None
    }

    /// Ends whatever is still running, and removes whatever is temporary.
    fn close(&self) {}
}

/// Which machine this is, and when it was looked at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub hostname: String,
    pub now: jiff::Timestamp,
    /// False where only commands can be run.
    pub has_files: bool,
}
