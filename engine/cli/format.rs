//! The report formats, and how each one's consumer is told that there is no report.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::ValueEnum;

use super::{TROUBLE, output};
use crate::atomic;
use crate::report::monitor::{Nagios, Npd};
use crate::report::{junit, prometheus};

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Prometheus,
    Nagios,
    Npd,
    Html,
}

impl Format {
    /// The exit code that says nothing about the machine.
    pub(super) fn trouble_code(self) -> u8 {
        match self {
            Self::Nagios => Nagios::Unknown as u8,
            Self::Npd => Npd::Unknown as u8,
            _ => TROUBLE,
        }
    }

    /// People read stderr. These consumers do not, and would go on believing the last report.
    fn trouble(self, message: &str) -> Option<String> {
        match self {
            Self::Text | Self::Json | Self::Html => None,
            Self::Junit => Some(junit::trouble(message)),
            Self::Prometheus => Some(prometheus::trouble()),
            Self::Nagios => Some(Nagios::trouble(message)),
            Self::Npd => Some(Npd::trouble(message)),
        }
    }
}

/// Who is waiting for a report. It is read from the raw arguments, as those may be what is wrong.
pub(super) struct Consumer {
    pub format: Format,
    /// False for a subcommand, whose stdout and `--output` may be something else.
    is_a_run: bool,
    file: Option<PathBuf>,
}

impl Consumer {
    pub(super) fn of_this_process() -> Self {
        let args = Vec::from_iter(std::env::args_os().skip(1));
        let args = Vec::from_iter(args.iter().map(|arg| arg.as_bytes()).take_while(|arg| *arg != b"--"));
        let format = value_of(&args, &["--format"]).and_then(|name| Format::from_str(name.to_str()?, false).ok());
        let is_a_run =
            args.first().is_some_and(|first| first.starts_with(b"-")) && !args.contains(&&b"--list-checks"[..]);
        let file = value_of(&args, &["--output", "-o"]).map(PathBuf::from);
        Self { format: format.unwrap_or_default(), is_a_run, file }
    }

    /// Says in the consumer's format that there is no report, and gives the exit code.
    pub(super) fn disappoint(&self, message: &str) -> u8 {
        if let Some(text) = self.format.trouble(message).filter(|_| self.is_a_run) {
            let written = self.file.as_ref().map(|file| atomic::write(file, text.as_bytes(), atomic::SHARED));
            if let Err(error) = output::print(&text).and(written.transpose().map_err(Into::into)) {
                output::note(&format!("gpucheck: {error:#}"));
            }
        }
        self.format.trouble_code()
    }
}

/// The last value of an option, whether it is given as `NAME VALUE`, `NAME=VALUE` or `-nVALUE`.
fn value_of<'a>(args: &[&'a [u8]], names: &[&str]) -> Option<&'a OsStr> {
    let value = |at: usize, name: &str| match args[at].strip_prefix(name.as_bytes())? {
        [] => args.get(at + 1).copied().filter(|next| !next.starts_with(b"-")),
        [b'=', value @ ..] => Some(value),
        value => (!name.starts_with("--")).then_some(value),
    };
    (0..args.len()).rev().find_map(|at| names.iter().find_map(|name| value(at, name))).map(OsStr::from_bytes)
}
