//! A pack's manifest, as it is written. The comments here are the JSON Schema's descriptions.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::params::Param;
use crate::report::{Probe, Severity};

/// The `api` versions that this engine runs.
pub(crate) const API_VERSIONS: std::ops::RangeInclusive<i64> = 1..=1;

/// A gpucheck pack's `pack.toml`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub pack: Header,
    #[serde(default)]
    pub capabilities: Capabilities,
    /// Values that the user can set, by name.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, super::params::Declared>")]
    pub params: IndexMap<String, Param>,
    #[serde(default)]
    pub tools: ToolPlaces,
    #[serde(default, rename = "check")]
    #[schemars(with = "Option<Vec<Check>>")]
    pub(super) checks: Vec<Spanned<Check>>,
    #[serde(default, rename = "signature")]
    #[schemars(with = "Option<Vec<Signature>>")]
    pub(super) signatures: Vec<Spanned<Signature>>,
    #[serde(default, rename = "attachment")]
    #[schemars(with = "Option<Vec<Attachment>>")]
    pub(super) attachments: Vec<Spanned<Attachment>>,
}

/// The tables that may also stand in `checks/*.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Part {
    pub check: Vec<Spanned<Check>>,
    pub signature: Vec<Spanned<Signature>>,
    pub attachment: Vec<Spanned<Attachment>>,
}

/// What the pack is.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Header {
    /// Lower case, digits, `-` and `_`.
    pub name: String,
    #[serde(deserialize_with = "version")]
    #[schemars(with = "semver::Version")]
    pub version: semver::Version,
    /// The version of gpucheck's interface that the pack is written for.
    pub api: i64,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub kind: Kind,
    /// A script whose `applies()` says whether the pack is of use on a machine.
    pub applies: Option<String>,
    /// A script whose `facts()` gives a map for the report's header.
    pub facts: Option<String>,
    /// The groups that come first in the report.
    #[serde(default)]
    pub order: Vec<String>,
    /// A fuller collector, which a bundle's index points to.
    pub collector: Option<String>,
}

/// Plain `gpucheck` runs health packs, and suggests readiness packs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    #[default]
    Health,
    Readiness,
}

/// What the pack's checks may reach. Whatever is not listed is denied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Capabilities {
    /// Paths whose metadata and listings may be seen.
    pub stat: Vec<String>,
    /// Paths whose contents may be read.
    pub read: Vec<String>,
    /// Device nodes that may be opened and read.
    pub devices: Vec<String>,
    /// Whole argument lists that may be run: `*` is one argument, `**` the rest.
    pub run: Vec<Vec<String>>,
    /// Variables that may be read.
    pub env: Vec<String>,
    /// Variables that may be set for a child process.
    pub child_env: Vec<String>,
    /// Who gpucheck runs as.
    pub identity: bool,
    /// The process that the user names in the `pid` parameter.
    pub process: bool,
    /// The running processes and their command lines.
    pub process_list: bool,
    /// Whether this is a container or a virtual machine.
    pub platform: bool,
    /// The kernel log.
    pub kernel_log: bool,
    /// Libraries that may be loaded in a child process, which runs their code.
    pub load: Vec<String>,
    /// Opening and closing a disabled perf event.
    pub perf_event: bool,
    /// A temporary folder.
    pub temp_dir: bool,
    /// Folders in which a temporary file may be made and removed.
    pub temp_file: Vec<String>,
    /// Folders whose free space may be seen.
    pub free_space: Vec<String>,
}

impl Capabilities {
    /// Each list of path patterns, with its key.
    pub(crate) fn paths(&self) -> [(&'static str, &[String]); 6] {
        [
            ("stat", &self.stat),
            ("read", &self.read),
            ("devices", &self.devices),
            ("load", &self.load),
            ("temp_file", &self.temp_file),
            ("free_space", &self.free_space),
        ]
    }
}

/// Where the pack's programs live.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolPlaces {
    /// Folders to search after `PATH` and the standard ones.
    pub folders: Vec<String>,
    pub kubernetes: Option<ToolPod>,
}

/// The pod that holds the programs on a Kubernetes node.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolPod {
    pub namespace: String,
    /// A pattern for the pod's name.
    pub pod: String,
    pub container: Option<String>,
}

/// One question about the machine.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    /// `group.name`. It is permanent.
    pub id: String,
    /// What holds when the check passes.
    pub title: String,
    /// A Rhai file of the pack, or a library module such as `gpucheck/rules`.
    pub script: Option<String>,
    /// A WebAssembly file of the pack.
    pub plugin: Option<String>,
    #[serde(default = "default_function")]
    pub function: String,
    /// The function's argument.
    pub args: Option<serde_json::Map<String, serde_json::Value>>,
    /// Checks that must pass or warn first.
    #[serde(default)]
    pub depends: Vec<String>,
    /// Checks that can see the same fault. Where one fails on the same device, it reports both findings.
    #[serde(default)]
    pub symptom_of: Vec<String>,
    /// What it detects, why that matters and what to do.
    #[serde(default)]
    pub explanation: String,
    /// The remedy when the verdict gives none.
    #[serde(default)]
    pub fix: String,
    #[serde(default)]
    pub severity: Severity,
    #[serde(default)]
    pub probe: Probe,
    /// Such as `2s`. The default is 30 seconds.
    #[schemars(with = "Option<String>")]
    timeout: Option<Timeout>,
    /// Runs only when asked for.
    #[serde(default)]
    pub opt_in: bool,
}

impl Check {
    pub(crate) fn group(&self) -> &str {
        self.id.split('.').next().unwrap_or_default()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.map_or(crate::limits::CHECK_TIMEOUT, |timeout| timeout.0)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Timeout(Duration);

impl TryFrom<String> for Timeout {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        crate::text::parse_timeout(&text).map(Self)
    }
}

/// A message in a failing program's output, and what it points to.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Signature {
    /// `group.name`. It is permanent.
    pub id: String,
    /// A regular expression, tried on each line.
    pub pattern: String,
    pub cause: String,
    #[serde(default)]
    pub fix: String,
    /// The checks that can confirm the cause.
    #[serde(default)]
    pub related_checks: Vec<String>,
    /// A script that weighs the matching line against the machine.
    pub script: Option<String>,
    #[serde(default = "default_function")]
    pub function: String,
    /// Counts only when no other signature matches.
    #[serde(default)]
    pub fallback: bool,
}

/// A plain file for a support bundle. It has one of `run`, `read` and `kernel_log`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attachment {
    /// Its name in the bundle.
    pub file: String,
    pub run: Option<Vec<String>>,
    pub read: Option<String>,
    #[serde(default)]
    pub kernel_log: bool,
    /// Keeps only the lines with one of these words.
    #[serde(default)]
    pub containing: Vec<String>,
}

fn default_function() -> String {
    "check".into()
}

fn version<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<semver::Version, D::Error> {
    let text = String::deserialize(deserializer)?;
    text.parse().map_err(|error| serde::de::Error::custom(format!("`{text}` is not a version such as 1.0.0: {error}")))
}
