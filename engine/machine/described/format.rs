//! One layer of a machine description, as it is written. `docs/cases.md` explains each key.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, de::value::MapAccessDeserializer};

use crate::machine::{Fault, FileKind};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Layer {
    pub extends: Option<String>,
    pub(super) hostname: Option<String>,
    pub(super) now: Option<jiff::Timestamp>,
    pub(super) remote: Option<bool>,
    pub(super) vars: toml::Table,
    pub(super) each: BTreeMap<String, Vec<toml::Value>>,
    pub(super) remove: Vec<String>,
    pub(super) files: IndexMap<String, Short<File>>,
    pub(super) folders: IndexMap<String, IndexMap<String, Short<File>>>,
    pub(super) env: BTreeMap<String, Variable>,
    pub(super) user: Identity,
    pub(super) process: Vec<Identity>,
    pub(super) command: Vec<Command>,
    pub(super) log: Vec<Short<LogLine>>,
    pub(super) clear_log: bool,
    pub(super) log_error: Option<Failure>,
    pub(super) perf_event: Vec<PerfRule>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub text: Option<String>,
    pub size: Option<u32>,
    pub fill: u8,
    pub values: Vec<Values>,
    pub link: Option<String>,
    pub kind: Option<FileKind>,
    pub mode: Option<String>,
    pub uid: u32,
    pub gid: u32,
    pub error: Option<Failure>,
    pub free: Option<u64>,
    pub load: Option<Command>,
}

impl From<String> for File {
    fn from(text: String) -> Self {
        Self { text: Some(text), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Values {
    pub at: usize,
    u8: Vec<u8>,
    u16: Vec<u16>,
    u32: Vec<u32>,
    /// Signed, as TOML's integers are: -1 is all ones.
    u64: Vec<i64>,
}

impl Values {
    pub(super) fn bytes(&self) -> Vec<u8> {
        let wide = self
            .u32
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .chain(self.u64.iter().flat_map(|value| value.to_le_bytes()));
        self.u8.iter().copied().chain(self.u16.iter().flat_map(|value| value.to_le_bytes())).chain(wide).collect()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "text, or false to unset the variable")]
pub(super) enum Variable {
    Set(String),
    Unset(#[allow(dead_code)] bool),
}

/// The user, or a process.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Identity {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub uids: Option<[u32; 3]>,
    pub gids: Option<[u32; 3]>,
    pub name: Option<String>,
    pub groups: Option<Vec<u32>>,
    pub capabilities: Option<Vec<String>>,
    pub limits: BTreeMap<String, i64>,
    pub cwd: Option<String>,
    pub pid: u32,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub libraries: Vec<String>,
    pub hidden: bool,
}

/// How a command, or a library load, ends.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Command {
    pub argv: Vec<String>,
    pub stdout: Option<String>,
    pub stderr: Option<String>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub hang: bool,
    pub truncated: bool,
    pub missing: Missing,
    pub error: Option<Failure>,
    pub replace: Vec<Replacement>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "true for a missing program, or a list of missing libraries")]
pub(super) enum Missing {
    Program(bool),
    Libraries(Vec<String>),
}

impl Default for Missing {
    fn default() -> Self {
        Self::Program(false)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Replacement {
    pub old: String,
    pub new: String,
    #[serde(default)]
    pub after: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LogLine {
    pub message: String,
    pub age: Option<String>,
}

impl From<String> for LogLine {
    fn from(message: String) -> Self {
        Self { message, age: None }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PerfRule {
    pub scope: Option<crate::host::PerfScope>,
    pub kernel: Option<bool>,
    pub event: Option<String>,
    pub error: Option<Failure>,
}

/// An errno name, or `hang`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Failure(pub Fault);

impl TryFrom<String> for Failure {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let fault =
            if name == "hang" { Some(Fault::timeout(crate::limits::FILE_TIMEOUT)) } else { Fault::errno_named(&name) };
        fault.map(Self).ok_or_else(|| format!("`{name}` is neither `hang` nor an errno name such as `EPERM`"))
    }
}

/// A table that may be written as just its text. Unlike an untagged enum, it keeps the table's
/// own error messages.
#[derive(Clone, Debug)]
pub(crate) struct Short<T>(pub T);

impl<'de, T: Deserialize<'de> + From<String>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(std::marker::PhantomData<T>);

        impl<'de, T: Deserialize<'de> + From<String>> Visitor<'de> for Either<T> {
            type Value = T;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("text, an integer or a table")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                Ok(text.to_owned().into())
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
                Ok(format!("{number}\n").into())
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(Either(std::marker::PhantomData)).map(Self)
    }
}
