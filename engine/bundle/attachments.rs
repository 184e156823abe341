//! The plain files that a support ticket asks for, collected under their pack's grants.

use std::time::Duration;

use crate::host::{Host, RunOptions};
use crate::kernel_log::has_any;
use crate::machine::{Fault, FaultKind};
use crate::pack::manifest::Attachment;
use crate::text;

const TIMEOUT: Duration = Duration::from_secs(30);

/// What came of one attachment. A command that fails still leaves its output.
#[derive(Clone)]
pub(super) struct Collected {
    pub path: String,
    pub origin: String,
    pub contents: Option<String>,
    pub problem: Option<String>,
}

pub(super) fn collect(program: &crate::runtime::Program, attachment: &Attachment, timeout: Duration) -> Collected {
    let host = program.host(&attachment.file, timeout.min(TIMEOUT));
    let (origin, result) = match (&attachment.run, &attachment.read) {
        (Some(argv), _) => (text::command_line(argv), command(&host, argv)),
        (None, Some(file)) => (file.clone(), host.read_text(file).map(|text| (text, None))),
        (None, None) => ("the kernel log".into(), kernel_log(&host, &attachment.containing)),
    };
    let wanted =
        |text: String| text.split_inclusive('\n').filter(|line| has_any(line, &attachment.containing)).collect();
    let (contents, problem) = match result {
        Ok((text, problem)) => (Some(wanted(text)), problem),
        Err(fault) if fault.errno.is_some() && fault.kind == FaultKind::NoAccess => {
            (None, Some(format!("needs sudo: {fault}")))
        }
        Err(fault) if fault.kind == FaultKind::Absent && attachment.run.is_some() => {
            (None, Some("the program is not installed".into()))
        }
        Err(fault) => (None, Some(fault.message)),
    };
    Collected { path: format!("attachments/{}/{}", program.pack.name(), attachment.file), origin, contents, problem }
}

fn command(host: &Host, argv: &[String]) -> Result<(String, Option<String>), Fault> {
    let finished =
        host.run(argv, &RunOptions { timeout_ms: Some(TIMEOUT.as_millis() as u32 * 2 / 3), ..RunOptions::default() })?;
    let output = &finished.output;
    let complaint = output
        .stderr
        .lines()
        .find(|line| !line.trim().is_empty())
        .map(|line| format!(": {}", text::shortened(line.trim(), 200)));
    let refused = ["access denied", "ermission denied", "insufficient permissions", "not seeing messages"];
    let needs_root = refused.iter().any(|words| output.stdout.contains(words) || output.stderr.contains(words));
    let problem = match (output.is_ok(), needs_root) {
        (true, false) => None,
        (true, true) => Some("some of it needs sudo".into()),
        (false, _) => Some(format!(
            "{}it {}{}",
            if needs_root { "needs sudo: " } else { "" },
            finished.outcome,
            complaint.unwrap_or_default()
        )),
    };
    Ok(([&*output.stdout, &output.stderr].concat(), problem))
}

fn kernel_log(host: &Host, words: &[String]) -> Result<(String, Option<String>), Fault> {
    let lines = host.kernel_log(words)?.records.iter().map(|record| format!("{record}\n")).collect();
    Ok((lines, host.trail().cut_short))
}
