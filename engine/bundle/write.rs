//! Runs the checks, and records them.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;
use std::time::Instant;

use super::attachments::{self, Collected};
use super::mask::Mask;
use super::{FORMAT, HEADER, Header, Line, OBSERVATIONS};
use crate::archive::{self, Contents};
use crate::machine::recorded::Observation;
use crate::machine::{Answer, Process, Request};
use crate::report::SkipReason;
use crate::run::{Selection, side_by_side};
use crate::{Error, Machine, Pack, Report, Result, Run, limits, path, text};

/// The folder that the archive unpacks into.
const TOP: &str = "gpucheck-bundle";

pub(crate) const IDENTIFYING_DATA: &str = "It holds identifying data: the host name, user names, serial numbers and UUIDs, paths, process names and\n\
the whole kernel log, of earlier boots too. Values that look like secrets are masked.\n\
Look through it before you share it.";

/// The report, and the bytes of the archive. `extra` packs lend only their attachments.
pub(crate) fn record(run: &Run, extra: &[Pack], machine: &Machine) -> Result<(Report, Vec<u8>)> {
    let report = run.execute(machine)?;
    let ran_out = report.checks.iter().any(|check| check.skip_reason == Some(SkipReason::Timeout));
    let unanswered = if ran_out { machine.evidence().unanswered() } else { Vec::new() };
    let has_run = |pack: &&Pack| report.packs.iter().any(|ran| ran.name == pack.name());
    let packs: Vec<_> = run.packs.iter().filter(has_run).collect();
    let lenders: Vec<_> = packs.iter().copied().chain(extra.iter().filter(|pack| !has_run(pack))).collect();
    let attachments = collect(run, &lenders, machine)?;

    // What came after the run's timeout is no part of its verdicts.
    let observations: BTreeMap<_, _> = machine.evidence().observations().into_iter().chain(unanswered).collect();
    let mask = mask(run, &observations);
    let masked = |value: serde_json::Result<serde_json::Value>| {
        let mut value = value.unwrap_or_default();
        mask.json(&mut value);
        value
    };
    let lines: String = observations
        .into_iter()
        .map(|(request, observation)| format!("{}\n", masked(serde_json::to_value(Line { request, observation }))))
        .collect();

    let mut contents = Contents::from([
        (HEADER.into(), format!("{:#}\n", masked(serde_json::to_value(header(run, &report, &packs, machine)))).into()),
        (OBSERVATIONS.into(), lines.into()),
        ("report.json".into(), format!("{:#}\n", masked(serde_json::to_value(&report))).into()),
        ("report.txt".into(), mask.text(&report.to_string()).into()),
        ("INDEX.txt".into(), mask.text(&index(&report, &lenders, &attachments)).into()),
    ]);
    contents.extend(
        attachments.iter().filter_map(|file| Some((file.path.clone(), mask.text(file.contents.as_ref()?).into()))),
    );
    for pack in &packs {
        let library = pack.library.iter().filter(|(path, _)| path.ends_with(".rhai"));
        contents.extend(pack.code().map(|(path, bytes)| (format!("packs/{}/{path}", pack.name()), bytes.into())));
        contents.extend(library.map(|(path, bytes)| (format!("library/{path}"), bytes.into())));
    }
    Ok((report, pack_up(contents, machine)?))
}

fn mask(run: &Run, observations: &BTreeMap<Request, Observation>) -> Mask {
    let mut mask = Mask::default();
    run.overrides.values().flatten().for_each(|(name, value)| mask.learn(name, &value.to_string()));
    for (request, observation) in observations {
        match (request, &observation.answer) {
            (_, Ok(Answer::Variables(variables) | Answer::Process(Some(Process { env: Some(variables), .. })))) => {
                variables.iter().for_each(|(name, value)| mask.learn(name, value));
            }
            (Request::TempDir { owner }, Ok(Answer::Path(folder))) => {
                mask.rename(path::file_name(folder), format!("gpucheck-{owner}"));
            }
            _ => {}
        }
    }
    mask
}

/// Also records the whole kernel log, so that a newer pack can look in it for other words.
fn collect(run: &Run, packs: &[&Pack], machine: &Machine) -> Result<Vec<Collected>> {
    let (timeout, deadline) = (run.timeout, Instant::now() + run.timeout);
    let may_read_log = packs.iter().any(|pack| run.rules.allowed(pack).capabilities.kernel_log);
    let whole_log = may_read_log.then(|| machine.evidence().start(Request::KernelLog(Vec::new())));

    let mut whole_history = run.clone();
    whole_history.settings.log_window = None;
    let programs = packs.iter().map(|pack| whole_history.program(pack, machine));
    let jobs: Vec<_> = programs
        .flat_map(|program| (0..program.pack.attachments.len()).map(move |place| (Arc::clone(&program), place)))
        .collect();
    let collected = side_by_side(jobs, deadline, move |(program, place)| {
        attachments::collect(program, &program.pack.attachments[*place], timeout)
    })?;
    // If it cannot be had, that is what is recorded.
    let _ = whole_log.map(|pending| pending.wait(timeout, deadline));
    Ok(collected.into_iter().flatten().collect())
}

fn header(run: &Run, report: &Report, packs: &[&Pack], machine: &Machine) -> Header {
    let ran: Vec<Pack> = packs.iter().copied().cloned().collect();
    // A pattern that matched only packs which did not apply would be refused on replay.
    let still_matching = |patterns: &[String]| -> Vec<String> {
        let matches = |pattern: &&String| Selection::skipping(pattern).validate(&ran).is_ok();
        patterns.iter().filter(matches).cloned().collect()
    };
    // A pack that did not apply may have lent just its log checks.
    let reported: HashSet<_> = report.checks.iter().map(|check| (&*check.pack, &*check.id)).collect();
    let taken = packs
        .iter()
        .flat_map(|pack| run.selection.take(pack).into_iter().map(|place| (pack.name(), &*pack.checks[place].id)));
    let left_out = taken.filter(|check| !reported.contains(check)).map(|(pack, id)| format!("{pack}/{id}"));
    Header {
        format: FORMAT,
        tool_version: env!("CARGO_PKG_VERSION").into(),
        origin: machine.evidence().origin().clone(),
        packs: packs.iter().map(|pack| pack.name().into()).collect(),
        digests: packs.iter().map(|pack| (pack.name().into(), pack.files.digest())).collect(),
        params: run.overrides.clone(),
        selection: Selection {
            only: still_matching(&run.selection.only),
            skip: still_matching(&run.selection.skip).into_iter().chain(left_out).collect(),
            ..run.selection
        },
        log_window_seconds: run.settings.log_window.map(|window| window.as_secs()),
        rules: run.rules.clone(),
    }
}

fn index(report: &Report, packs: &[&Pack], attachments: &[Collected]) -> String {
    let mut index = format!(
        "A gpucheck bundle of {}, taken {}\n\n{IDENTIFYING_DATA}\n\nTo run the checks again on any machine: gpucheck --replay THIS.tar.gz\n\n\
         report.txt, report.json: the report\n{OBSERVATIONS}: each request that was made, and its answer\n\
         packs/, library/: the checks that made the report\n",
        text::one_line(&report.hostname),
        report.timestamp_utc
    );
    let mut section = |title: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            let _ = write!(index, "\n{title}\n  {}\n", text::printable(&lines.join("\n  ")));
        }
    };
    let describe = |file: &Collected| format!("{}: {}", file.path, file.origin);
    section("Collected", attachments.iter().filter(|file| file.problem.is_none()).map(describe).collect());
    section(
        "Not collected, or only in part",
        attachments
            .iter()
            .filter_map(|file| Some(format!("{}\n    {}", describe(file), file.problem.as_ref()?)))
            .collect(),
    );
    section(
        "Checks that could not see their evidence",
        report
            .checks
            .iter()
            .filter(|check| check.is_unseen())
            .map(|check| format!("{}: {}", check.id, check.detail))
            .collect(),
    );
    section(
        "For a fuller collection, run the vendor's own as root",
        packs
            .iter()
            .filter_map(|pack| Some(format!("{}: {}", pack.name(), pack.manifest.pack.collector.as_ref()?)))
            .collect(),
    );
    index
}

/// Refuses to write a bundle that could not be opened.
fn pack_up(contents: Contents, machine: &Machine) -> Result<Vec<u8>> {
    if contents.values().map(Vec::len).sum::<usize>() > limits::BUNDLE_BYTES || contents.len() > limits::PACK_FILES {
        let most = format!("{} or {} files", limits::in_mib(limits::BUNDLE_BYTES), limits::PACK_FILES);
        return Err(Error::Usage(format!(
            "the bundle would hold more than {most}: choose fewer checks with --pack or --only"
        )));
    }
    let contents: Contents = contents.into_iter().map(|(path, bytes)| (format!("{TOP}/{path}"), bytes)).collect();
    let unix_time = machine.evidence().origin().now.as_second().try_into().unwrap_or_default();
    archive::write(contents.iter().map(|(path, bytes)| (&**path, &**bytes)), crate::atomic::PRIVATE, unix_time)
        .map_err(Error::io("the bundle"))
}
