//! Reports on stdout, and everything else on stderr.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use clap::Args;
use rustix::fs::FileType;

use super::format::{Consumer, Format};
use crate::report::monitor::{Nagios, Npd};
use crate::report::text::{Detail, Style, Text};
use crate::report::{Health, framing, html, junit, prometheus};
use crate::run::Progress;
use crate::{Report, atomic, text};

static PROGRESS_IS_SHOWN: AtomicBool = AtomicBool::new(false);

#[derive(Args)]
#[command(next_help_heading = "Report")]
pub(super) struct ReportOptions {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Show every finding, what each check read and ran, and how long it took
    #[arg(short, long, conflicts_with = "quiet")]
    pub verbose: bool,
    /// Show only the checks that need attention
    #[arg(short, long)]
    quiet: bool,
    /// Use no colour, as when NO_COLOR is set or stdout is not a terminal
    #[arg(long)]
    no_color: bool,
    /// Also exit 1 on a warning or an incomplete report
    #[arg(long)]
    strict: bool,
}

impl ReportOptions {
    /// Prints the report, copies it to a file if one is named, and gives the exit code.
    pub(super) fn deliver(&self, report: &Report, copy: Option<&PathBuf>) -> u8 {
        let style = self.style();
        let copied = copy.map_or(Ok(()), |path| {
            atomic::write(path, self.render(report, Style { color: false, ..style }).as_bytes(), atomic::SHARED)
        });
        let rendered = self.render(report, style);
        let printed = if self.is_framed() { framing::writes(&rendered).try_for_each(print) } else { print(&rendered) };
        settle(self.exit_code(report), printed.and(copied.map_err(Into::into)), self.format.trouble_code())
    }

    pub(super) fn style(&self) -> Style {
        let detail = match (self.quiet, self.verbose) {
            (true, _) => Detail::Quiet,
            (_, true) => Detail::Verbose,
            _ => Detail::Normal,
        };
        Style { color: !self.no_color && may_color(), detail }
    }

    pub(super) fn progress(&self) -> Option<Progress> {
        (!self.quiet && is_capable_terminal(&io::stderr())).then_some(show_progress)
    }

    fn render(&self, report: &Report, style: Style) -> String {
        match self.format {
            Format::Text => Text { report, style }.to_string(),
            Format::Json if self.is_framed() => framing::frame(&report.to_json()),
            Format::Json => report.to_json(),
            Format::Junit => junit::report(report, self.strict),
            Format::Prometheus => prometheus::report(report),
            Format::Nagios => Nagios::of(self.health(report)).report(report),
            Format::Npd => Npd::of(self.health(report)).report(report),
            Format::Html => html::report(report),
        }
    }

    /// Other nodes may be writing their reports to the same pipe.
    fn is_framed(&self) -> bool {
        let kind = || rustix::fs::fstat(io::stdout()).map(|stat| FileType::from_raw_mode(stat.st_mode));
        self.format == Format::Json && matches!(kind(), Ok(FileType::Fifo | FileType::Socket))
    }

    fn exit_code(&self, report: &Report) -> u8 {
        match self.format {
            Format::Nagios => Nagios::of(self.health(report)) as u8,
            Format::Npd => Npd::of(self.health(report)) as u8,
            _ if self.fails_strictly(report) => 1,
            _ => report.exit_code(),
        }
    }

    fn health(&self, report: &Report) -> Health {
        if self.fails_strictly(report) { Health::Failed } else { report.health() }
    }

    fn fails_strictly(&self, report: &Report) -> bool {
        self.strict && (report.summary.warn > 0 || !report.complete)
    }
}

/// The exit code once a report is out. Bad news about the machine outranks any trouble in telling it.
pub(super) fn settle(code: u8, delivered: Result<()>, trouble: u8) -> u8 {
    let Err(error) = delivered else { return code };
    note(&format!("gpucheck: {error:#}"));
    if code == 0 { trouble } else { code }
}

/// Says why there is no report, and gives the exit code.
pub(super) fn give_up(message: &str) -> u8 {
    note(&format!("gpucheck: {message}"));
    Consumer::of_this_process().disappoint(message)
}

/// A reader that has gone, as `head` does, is no error.
pub(super) fn print(text: &str) -> Result<()> {
    clear_progress();
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Prints text that may hold a pack's or a machine's own.
pub(super) fn print_lines(lines: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
    print(&lines.into_iter().map(|line| format!("{}\n", text::printable(line.as_ref()))).collect::<String>())
}

/// Tells the user something on stderr. If that fails, there is nobody left to tell.
pub(super) fn note(message: &str) {
    clear_progress();
    let _ = writeln!(io::stderr(), "{}", text::printable(message));
}

pub(super) fn may_color() -> bool {
    is_capable_terminal(&io::stdout()) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub(super) fn clear_progress() {
    if PROGRESS_IS_SHOWN.swap(false, Ordering::Relaxed) {
        let _ = write!(io::stderr(), "\r\x1b[K");
    }
}

/// `GPUCHECK_LOG` sets the level: `error`, `warn` (the default), `info`, `debug` or `trace`.
pub(super) fn start_logging() {
    let level = std::env::var("GPUCHECK_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::WARN);
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(io::stderr)
        .with_target(false)
        .without_time()
        .log_internal_errors(false)
        .init();
}

fn show_progress(done: usize, total: usize, waiting_for: &str) {
    PROGRESS_IS_SHOWN.store(true, Ordering::Relaxed);
    let _ =
        write!(io::stderr(), "\r\x1b[K{done} of {total} checks done, waiting for {}", text::shortened(waiting_for, 40));
}

fn is_capable_terminal(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}
