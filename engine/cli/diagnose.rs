//! `gpucheck diagnose`.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::options::RunOptions;
use super::{TROUBLE, output, signals};
use crate::diagnose::{Confidence, Diagnosed, diagnose};
use crate::report::text::Style;
use crate::text::{self, one_line, printable};
use crate::{Status, limits, packed};

#[derive(Args)]
#[command(after_help = "Example: rocprofv3 --pmc SQ_WAVES -- ./app 2>&1 | gpucheck diagnose\n\n\
Exit status: 1 if a cause is confirmed or a related check failed; 0 if causes are only possible; 2 if nothing matched.")]
pub(super) struct Diagnose {
    /// The program's output, gzipped or not [default: standard input]
    file: Option<PathBuf>,
    /// The form of the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Use no colour
    #[arg(long)]
    no_color: bool,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Diagnose {
    pub(super) fn run(self) -> Result<u8> {
        // The program has ended once its output has, so it is no longer there to disturb a check.
        let output = self.read()?;
        let Some(last_line) = output.lines().map(str::trim).rfind(|line| !line.is_empty()) else {
            bail!("there is no output to diagnose; most programs write errors to stderr, so add 2>&1 before the pipe");
        };
        let last_line = text::shortened(last_line, 1000);
        let (run, machine) = self.options.prepare()?;
        let found = diagnose(&run, &machine, &output)?;
        drop(machine);
        signals::yield_to_signal();
        output::print(&match self.format {
            Format::Text => {
                as_text(&found, &last_line, Style { color: !self.no_color && output::may_color(), ..Style::default() })
            }
            Format::Json => as_json(&found, &last_line),
        })?;
        let is_confirmed = found.diagnoses.iter().any(|(_, diagnosis)| diagnosis.confidence == Confidence::High);
        Ok(if found.diagnoses.is_empty() { TROUBLE } else { u8::from(is_confirmed || found.report.summary.fail > 0) })
    }

    /// The output without its colour codes, and with each redrawing of a line as a line.
    fn read(&self) -> Result<String> {
        let bytes = match self.file.as_ref().filter(|path| *path != "-") {
            Some(path) => File::open(path)
                .and_then(packed::unpacked)
                .and_then(both_ends)
                .with_context(|| path.display().to_string())?,
            None if io::stdin().is_terminal() => {
                bail!("name a file, or pipe the output in: PROGRAM 2>&1 | gpucheck diagnose")
            }
            None => packed::unpacked(io::stdin().lock()).and_then(both_ends).context("standard input")?,
        };
        Ok(text::without_colour(&text::decode(&bytes)).replace('\r', "\n"))
    }
}

/// A program fails as it starts or as it ends, so it is the middle of a long output that is dropped.
fn both_ends(mut source: impl Read) -> io::Result<Vec<u8>> {
    const END_BYTES: usize = limits::OUTPUT_BYTES;
    let (mut bytes, mut was_cut) = (Vec::new(), false);
    while source.by_ref().take(END_BYTES as u64).read_to_end(&mut bytes)? > 0 {
        if bytes.len() > 2 * END_BYTES {
            bytes.drain(END_BYTES..bytes.len() - END_BYTES);
            was_cut = true;
        }
    }
    if was_cut {
        output::note(&format!(
            "gpucheck: only the first and the last {} of the output are searched",
            limits::in_mib(END_BYTES)
        ));
    }
    Ok(bytes)
}

fn as_text(found: &Diagnosed, last_line: &str, style: Style) -> String {
    if found.diagnoses.is_empty() {
        return format!(
            "No known signature matches this output. Its last line is:\n  {}\n\nTo check everything that applies here: gpucheck --all\n",
            one_line(last_line)
        );
    }
    let mut lines = Vec::new();
    for (pack, diagnosis) in &found.diagnoses {
        let (heading, basis) = match diagnosis.confidence {
            Confidence::High => ("Cause", "high, this machine bears it out"),
            Confidence::Possible => ("Possible cause", "possible, nothing on this machine confirms it"),
        };
        lines.push(style.bold(format_args!("{heading}: {}", one_line(&diagnosis.cause))));
        lines.push(format!(
            "  message     {}\n  signature   {pack}/{}\n  confidence  {basis}",
            one_line(&diagnosis.observation),
            diagnosis.id
        ));
        lines.extend(diagnosis.evidence.iter().map(|evidence| format!("  evidence    {}", one_line(evidence))));
        let related = found
            .report
            .checks
            .iter()
            .filter(|check| check.pack == *pack && diagnosis.related_checks.contains(&check.id));
        lines.extend(
            related
                .filter(|check| check.status != Status::Skip)
                .map(|check| format!("  {}    {}  {}", style.label(check.status), check.id, one_line(&check.title))),
        );
        lines.extend(
            (!diagnosis.remediation.is_empty())
                .then(|| format!("\n{}\n{}", style.bold("How to Fix"), printable(&diagnosis.remediation))),
        );
        lines.push(String::new());
    }
    lines.join("\n")
}

/// The report of the related checks, with the diagnoses beside it.
fn as_json(found: &Diagnosed, last_line: &str) -> String {
    let diagnoses = found.diagnoses.iter().map(|(pack, diagnosis)| {
        let mut entry = json!(diagnosis);
        entry["pack"] = json!(pack);
        entry
    });
    let mut report = json!(found.report);
    report["diagnoses"] = diagnoses.collect();
    report["last_line"] = json!(last_line);
    format!("{report:#}\n")
}
