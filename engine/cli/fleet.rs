//! `gpucheck fleet`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use indexmap::IndexSet;

use super::{TROUBLE, output};
use crate::fleet::text::Text;
use crate::fleet::{Fleet, View, html};
use crate::report::Health;
use crate::report::text::{Detail, Style};
use crate::{atomic, hostlist};

#[derive(Args)]
#[command(after_help = "Example: srun gpucheck --format json | gpucheck fleet --expect \"$SLURM_JOB_NODELIST\"\n\n\
Exit status: 1 if a node failed; otherwise 2 if a report is damaged or missing, or a check broke; otherwise 0.")]
pub(super) struct Command {
    /// Files and folders of JSON reports, or `-` [default: standard input]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The nodes that should report, such as gpu-[001-128] [repeatable]
    #[arg(long, value_name = "HOSTS")]
    expect: Vec<String>,
    /// The form of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write the answer to this file, without colour
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show every distinct message, and the remedies
    #[arg(short, long)]
    verbose: bool,
    /// Use no colour
    #[arg(long)]
    no_color: bool,
    /// Also exit 1 on a warning, or on a report that is incomplete, damaged or missing
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

impl Command {
    pub(super) fn run(self) -> Result<u8> {
        let mut expected = IndexSet::new();
        for list in &self.expect {
            expected.extend(hostlist::expand(list).map_err(anyhow::Error::msg)?);
        }
        let (fleet, expected) = (self.read()?, Vec::from_iter(expected));
        let view = View::new(&fleet, &expected);
        let code = if self.strict && view.health() != Health::Healthy { 1 } else { view.exit_code() };
        let copy = self.output.as_ref();
        let copied =
            copy.map_or(Ok(()), |path| atomic::write(path, self.render(&view, false).as_bytes(), atomic::SHARED));
        let printed = output::print(&self.render(&view, !self.no_color && output::may_color()));
        Ok(output::settle(code, printed.and(copied.map_err(Into::into)), TROUBLE))
    }

    fn read(&self) -> Result<Fleet> {
        if self.paths.is_empty() && io::stdin().is_terminal() {
            bail!("name files or folders of reports, or pipe them in: srun gpucheck --format json | gpucheck fleet");
        }
        let (mut fleet, stdin) = (Fleet::default(), [PathBuf::from("-")]);
        for path in if self.paths.is_empty() { &stdin[..] } else { &self.paths } {
            if *path == stdin[0] { fleet.read_stream("stdin", io::stdin().lock()) } else { fleet.read_path(path) }
        }
        Ok(fleet)
    }

    fn render(&self, view: &View, color: bool) -> String {
        let detail = if self.verbose { Detail::Verbose } else { Detail::Normal };
        match self.format {
            Format::Text => Text { view, style: Style { color, detail } }.to_string(),
            Format::Json => view.to_json(),
            Format::Html => html::view(view),
        }
    }
}
