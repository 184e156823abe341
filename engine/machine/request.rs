//! Everything that can be asked of a machine. Bundles store these, so they only grow.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Paths here are real: the host has resolved their links, and a machine follows none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Request {
    Entry(String),
    List(String),
    Read(String),
    Access { path: String, bits: u32 },
    FreeSpace(String),
    TempFile(String),
    TempDir { owner: String },
    KeepTempDir { owner: String },
    Open(String),
    ReadDevice { path: String, offset: u64, length: u32 },
    Which { name: String, tools: Tools },
    Run { argv: Vec<String>, tools: Tools, child: Child },
    Load { path: String, child: Child },
    Variables(String),
    User,
    Process { pid: u32, variables: Vec<String> },
    Processes(String),
    Platform,
    PerfEvent { target: PerfTarget, kernel: bool, event: String },
    KernelLog(Vec<String>),
}

impl Request {
    pub(crate) fn starts_child(&self) -> bool {
        matches!(self, Self::Run { .. } | Self::Load { .. })
    }

    /// Whether a healthy machine answers it at once.
    pub(super) fn is_quick(&self) -> bool {
        matches!(
            self,
            Self::Entry(_)
                | Self::List(_)
                | Self::Read(_)
                | Self::Access { .. }
                | Self::Which { .. }
                | Self::Variables(_)
        )
    }
}

/// Where a pack's programs live, beyond `PATH`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Tools {
    pub folders: Vec<String>,
}

/// How a child process is run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Child {
    pub env: BTreeMap<String, String>,
    pub timeout_ms: u64,
}

impl Child {
    pub(crate) fn within(timeout: Duration) -> Self {
        Self { env: BTreeMap::new(), timeout_ms: timeout.as_millis() as u64 }
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PerfTarget {
    Own,
    Process(u32),
    System,
}
