//! From a failing program's output to its cause.
//!
//! A message is evidence, not proof: a cause is `high` only when facts on the machine support it.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::pack::manifest::Signature;
use crate::report::{CheckReport, Status};
use crate::run::{Choice, Selection};
use crate::runtime::Stop;
use crate::runtime::rhai::Scripts;
use crate::{Error, Machine, Pack, Report, Result, Run, limits, parse, text};

const OBSERVATION_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Confidence {
    High,
    Possible,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Diagnosis {
    pub id: String,
    pub observation: String,
    pub cause: String,
    pub confidence: Confidence,
    pub evidence: Vec<String>,
    pub related_checks: Vec<String>,
    pub remediation: String,
}

/// A signature, with its pack and the first line that it matches.
type Match<'a> = (&'a Pack, &'a Signature, &'a str);

/// What a signature's script says.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Weighed {
    confidence: Option<Confidence>,
    cause: Option<String>,
    fix: Option<String>,
    evidence: Vec<String>,
}

/// What `gpucheck diagnose` finds.
pub(crate) struct Diagnosed {
    /// Each with its pack, the most confident first.
    pub diagnoses: Vec<(String, Diagnosis)>,
    /// The related checks.
    pub report: Report,
}

/// Matches the output against the signatures of the run's packs, and runs the related checks.
pub(crate) fn diagnose(run: &Run, machine: &Machine, output: &str) -> Result<Diagnosed> {
    let matched = likely(run, machine, matching(&run.packs, output)?)?;
    let only: Vec<_> = matched
        .iter()
        .flat_map(|(pack, signature, _)| signature.related_checks.iter().map(|id| format!("{}/{id}", pack.name())))
        .collect();
    let packs = if only.is_empty() { Vec::new() } else { run.packs.clone() };
    let report =
        Run { packs, choice: Choice::Every, selection: Selection { only, ..Selection::default() }, ..run.clone() }
            .execute(machine)?;

    let mut diagnoses = Vec::new();
    for (pack, signature, line) in matched {
        let program = run.program(pack, machine);
        let weighed = weigh(&program.scripts, &program.host(&signature.id, limits::CHECK_TIMEOUT), signature, line)
            .map_err(Error::Usage)?;
        let is_related =
            |check: &&CheckReport| check.pack == pack.name() && signature.related_checks.contains(&check.id);
        let mut related: Vec<_> =
            report.checks.iter().filter(is_related).flat_map(|check| root_cause(check, &report)).collect();
        related.sort_by_key(|check| (std::cmp::Reverse(check.status), &check.id));
        related.dedup_by_key(|check| &check.id);
        diagnoses.push((pack.name().to_owned(), conclude(signature, line, weighed, &related)));
    }
    diagnoses.sort_by_key(|(_, diagnosis)| diagnosis.confidence);
    Ok(Diagnosed { diagnoses, report })
}

/// For a script that has just run a tool: its own pack's signatures, weighed by their scripts alone.
pub(crate) fn within_check(scripts: &Arc<Scripts>, host: &Arc<Host>, output: &str) -> Result<Vec<Diagnosis>, String> {
    let matched = matching(std::slice::from_ref(&scripts.pack), output).map_err(|error| error.to_string())?;
    let matched = preferring(matched, |(_, signature, _)| !signature.fallback);
    matched
        .into_iter()
        .map(|(_, signature, line)| Ok(conclude(signature, line, weigh(scripts, host, signature, line)?, &[])))
        .collect()
}

fn matching<'a>(packs: &'a [Pack], output: &'a str) -> Result<Vec<Match<'a>>> {
    let mut matched = Vec::new();
    for pack in packs {
        for signature in pack.signatures.iter() {
            let regex =
                parse::regex(&signature.pattern).map_err(|problem| Error::invalid(&signature.place, problem))?;
            matched
                .extend(output.lines().find(|line| regex.is_match(line)).map(|line| (pack, &**signature, line.trim())));
        }
    }
    Ok(matched)
}

/// Many programs print the same message, so the packs that apply to this machine speak first, and
/// no other may offer a mere fallback.
fn likely<'a>(run: &Run, machine: &Machine, mut matched: Vec<Match<'a>>) -> Result<Vec<Match<'a>>> {
    let mut packs: Vec<_> = matched.iter().map(|(pack, _, _)| *pack).filter(|pack| !run.requires(pack)).collect();
    packs.dedup_by_key(|pack| pack.name());
    let programs: Vec<_> = packs.iter().map(|pack| run.program(pack, machine)).collect();
    let verdicts = crate::run::applies(&programs, Instant::now() + run.timeout)?;
    let applies = |(pack, _, _): &Match| {
        !packs.iter().zip(&verdicts).any(|(asked, verdict)| asked.name() == pack.name() && *verdict == Some(false))
    };
    matched.retain(|found| applies(found) || !found.1.fallback);
    Ok(preferring(preferring(matched, |(_, signature, _)| !signature.fallback), applies))
}

/// The items that are preferred, or all of them if none is.
fn preferring<T>(mut items: Vec<T>, is_preferred: impl Fn(&T) -> bool) -> Vec<T> {
    if items.iter().any(&is_preferred) {
        items.retain(is_preferred);
    }
    items
}

fn weigh(scripts: &Arc<Scripts>, host: &Arc<Host>, signature: &Signature, line: &str) -> Result<Weighed, String> {
    let Some(script) = &signature.script else { return Ok(Weighed::default()) };
    let unconfirmed = |why: String| {
        Ok(Weighed {
            confidence: Some(Confidence::Possible),
            evidence: vec![format!("not confirmed: {why}")],
            ..Weighed::default()
        })
    };
    match scripts.call_for_value(host, script, &signature.function, Some(line.into())) {
        Ok(value) => serde_json::from_value::<Option<Weighed>>(value)
            .map(Option::unwrap_or_default)
            .map_err(|error| format!("{script}: {}(): {error}", signature.function)),
        Err(Stop::Broke(problem)) => Err(problem),
        Err(Stop::Fault(fault)) => unconfirmed(fault.message),
        Err(Stop::Interrupted) => {
            unconfirmed(host.trail().ended.map_or_else(|| "the time ran out".into(), |fault| fault.message))
        }
    }
}

/// The check itself if it found trouble, or else the prerequisite whose failure kept it from running.
fn root_cause<'a>(check: &'a CheckReport, report: &'a Report) -> Option<&'a CheckReport> {
    if matches!(check.status, Status::Warn | Status::Fail) {
        return Some(check);
    }
    let blocker = check.data.get("skipped_because_of")?.as_str()?;
    root_cause(
        report
            .checks
            .iter()
            .find(|other| other.pack == check.pack && other.id == blocker && check.depends.contains(&other.id))?,
        report,
    )
}

/// `troubled` has the related checks that warn or fail, the worst first.
fn conclude(signature: &Signature, line: &str, weighed: Weighed, troubled: &[&CheckReport]) -> Diagnosis {
    // A failed prerequisite is worth knowing, but it is no support for this cause.
    let confirming =
        troubled.iter().find(|check| check.status == Status::Fail && signature.related_checks.contains(&check.id));
    let confidence =
        weighed.confidence.unwrap_or(if confirming.is_some() { Confidence::High } else { Confidence::Possible });
    let measured_fix = confirming.map(|check| check.remediation.clone()).filter(|fix| !fix.is_empty());
    let findings = troubled.iter().map(|check| format!("{} ({}): {}", check.id, check.status, check.detail));
    Diagnosis {
        id: signature.id.clone(),
        observation: text::shortened(line, OBSERVATION_BYTES).into_owned(),
        cause: weighed.cause.unwrap_or_else(|| signature.cause.trim().into()),
        confidence,
        evidence: weighed.evidence.into_iter().chain(findings).collect(),
        related_checks: signature.related_checks.clone(),
        remediation: weighed.fix.or(measured_fix).unwrap_or_else(|| signature.fix.trim().into()),
    }
}
