//! A run's work, as jobs for the scheduler: each check, and each pack's facts.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{Run, schedule, symptoms};
use crate::host::Trail;
use crate::machine::FaultKind;
use crate::pack::manifest::Check;
use crate::report::{CheckReport, SkipReason, Status, Verdict};
use crate::runtime::Program;
use crate::site::Rules;
use crate::{Result, limits, text};

pub(super) type Facts = Map<String, Value>;

#[derive(Clone)]
enum Job {
    Check { program: Arc<Program>, place: usize },
    Facts(Arc<Program>),
}

#[derive(Clone)]
enum Done {
    Check(Box<CheckReport>),
    Facts(Facts),
}

/// Whether each pack applies, or `None` where that could not be told.
pub(crate) fn applies(programs: &[Arc<Program>], deadline: Instant) -> Result<Vec<Option<bool>>> {
    let applies = |program: &Arc<Program>| {
        program
            .pack
            .manifest
            .pack
            .applies
            .as_ref()
            .map_or(Some(true), |script| hook(program, script, "applies")?.as_bool())
    };
    // Half of the time at most, so that the checks can say what it is that hangs.
    let deadline = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
    Ok(schedule::side_by_side(programs.to_vec(), deadline, applies)?.into_iter().map(Option::flatten).collect())
}

/// The report of every chosen check, and the facts of each pack.
pub(super) fn run(
    run: &Run,
    programs: &[Arc<Program>],
    now: Timestamp,
    deadline: Instant,
) -> Result<(Vec<CheckReport>, Vec<Facts>)> {
    // Facts come first, since they tend to start the slow tools.
    let mut jobs: Vec<_> = programs.iter().cloned().map(Job::Facts).collect();
    let mut prerequisites = vec![Vec::new(); jobs.len()];
    for program in programs {
        let (checks, places) = (&program.pack.checks, run.selection.take(&program.pack));
        let numbers: HashMap<&str, usize> = places.iter().map(|&place| &*checks[place].id).zip(jobs.len()..).collect();
        for place in places {
            prerequisites.push(checks[place].depends.iter().filter_map(|id| numbers.get(&**id).copied()).collect());
            jobs.push(Job::Check { program: program.clone(), place });
        }
    }

    let jobs = Arc::<[Job]>::from(jobs);
    let progress = |unfinished: &[usize]| {
        let waiting: Vec<_> = unfinished.iter().filter_map(|&job| jobs[job].check()).collect();
        let total = jobs.len() - programs.len();
        run.progress.inspect(|tell| tell(total - waiting.len(), total, waiting.first().map_or("", |check| &check.id)));
    };
    let (shared, rules) = (jobs.clone(), run.rules.clone());
    let work = move |job: usize, earlier: &[Arc<Done>]| shared[job].run(earlier, &rules, now);
    let results = schedule::run(prerequisites, deadline, work, progress)?;

    let (mut checks, mut facts) = (Vec::new(), Vec::new());
    for (job, result) in jobs.iter().zip(results) {
        match result.unwrap_or_else(|| job.unfinished(run.timeout)) {
            Done::Check(check) => checks.push(*check),
            Done::Facts(found) => facts.push(found),
        }
    }
    for reports in checks.chunk_by_mut(|a, b| a.pack == b.pack) {
        let program = programs.iter().find(|program| program.pack.name() == reports[0].pack);
        program.iter().flat_map(|program| program.pack.checks.iter()).for_each(|check| symptoms::fold(check, reports));
    }
    Ok((checks, facts))
}

impl Job {
    fn check(&self) -> Option<&Check> {
        let Self::Check { program, place } = self else { return None };
        Some(&program.pack.checks[*place])
    }

    fn run(&self, earlier: &[Arc<Done>], rules: &Rules, now: Timestamp) -> Done {
        match self {
            Self::Facts(program) => Done::Facts(facts(program)),
            Self::Check { program, place } => {
                let (check, started) = (&program.pack.checks[*place], Instant::now());
                let (verdict, trail) = match blocked(check, earlier) {
                    Some(verdict) => (verdict, Trail::default()),
                    None => catch_unwind(AssertUnwindSafe(|| program.check(check))).unwrap_or_else(|_| {
                        (Verdict::new(Status::Error, "gpucheck itself broke while it ran this check"), Trail::default())
                    }),
                };
                let verdict = with_denials(verdict, &trail, &rules.denied(&program.pack));
                let verdict = rules.forgive(program.pack.name(), &check.id, verdict, now);
                tracing::debug!(
                    "{}/{}: {} in {}",
                    program.pack.name(),
                    check.id,
                    verdict.status,
                    text::duration(started.elapsed())
                );
                let requests = trail.steps.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
                Done::Check(Box::new(CheckReport {
                    requests,
                    duration: started.elapsed(),
                    ..report(program, check, verdict)
                }))
            }
        }
    }

    fn unfinished(&self, timeout: Duration) -> Done {
        let Self::Check { program, place } = self else { return Done::Facts(Facts::new()) };
        let verdict = Verdict::skipped(
            SkipReason::Timeout,
            format!("the run's timeout of {} came first", text::duration(timeout)),
        );
        Done::Check(Box::new(report(program, &program.pack.checks[*place], verdict)))
    }
}

/// The skip for a check with a prerequisite that was left out, or neither passed nor warned.
fn blocked(check: &Check, earlier: &[Arc<Done>]) -> Option<Verdict> {
    let result_of = |id: &String| {
        earlier.iter().find_map(|done| match &**done {
            Done::Check(report) if report.id == *id => Some(report),
            _ => None,
        })
    };
    check.depends.iter().find_map(|id| {
        let outcome = match result_of(id).map(|report| (report.status, report.skip_reason)) {
            Some((Status::Pass | Status::Warn, _) | (_, Some(SkipReason::Waived))) => return None,
            Some((Status::Fail, _)) => "failed",
            Some((Status::Error, _)) => "broke",
            Some((Status::Skip, _)) => "was skipped",
            None => "was left out",
        };
        Some(
            Verdict::skipped(SkipReason::Prerequisite, format!("needs {id}, which {outcome}"))
                .with_data("skipped_because_of", id.as_str().into()),
        )
    })
}

/// A grant that the site took away must not send anyone looking for a mistake in the pack.
fn with_denials(verdict: Verdict, trail: &Trail, denied: &[String]) -> Verdict {
    if denied.is_empty() || trail.ended.as_ref().is_none_or(|fault| fault.kind != FaultKind::Denied) {
        return verdict;
    }
    Verdict::new(verdict.status, format!("{}; the site's policy denies it {}", verdict.detail, denied.join(", ")))
}

fn report(program: &Program, check: &Check, mut verdict: Verdict) -> CheckReport {
    if serde_json::to_vec(&verdict.data).is_ok_and(|json| json.len() > limits::DATA_BYTES) {
        verdict.data = Map::from_iter([(
            "omitted".into(),
            format!("the data is larger than {}", limits::in_mib(limits::DATA_BYTES)).into(),
        )]);
    }
    if verdict.fix.is_empty() && matches!(verdict.status, Status::Warn | Status::Fail) {
        verdict = verdict.with_fix(&check.fix);
    }
    CheckReport {
        pack: program.pack.name().into(),
        id: check.id.clone(),
        group: check.group().into(),
        title: check.title.clone(),
        severity: check.severity,
        probe: check.probe,
        depends: check.depends.clone(),
        status: verdict.status,
        skip_reason: verdict.skip_reason,
        detail: verdict.detail,
        remediation: verdict.fix,
        data: verdict.data,
        findings: verdict.findings,
        requests: Vec::new(),
        duration: Duration::ZERO,
    }
}

fn facts(program: &Program) -> Facts {
    match program.pack.manifest.pack.facts.as_ref().and_then(|script| hook(program, script, "facts")) {
        Some(Value::Object(facts)) => facts.into_iter().filter(|(_, value)| !value.is_null()).collect(),
        None | Some(Value::Null) => Facts::new(),
        Some(_) => {
            tracing::warn!("{}: facts() must give a map", program.pack.name());
            Facts::new()
        }
    }
}

/// Trouble with the machine is for the checks to report. A bug in the hook is logged.
fn hook(program: &Program, script: &str, function: &str) -> Option<Value> {
    let result = catch_unwind(AssertUnwindSafe(|| program.ask(script, function))).ok()?;
    let log = |verdict: &Verdict| match (text::one_line(&verdict.detail), program.pack.name()) {
        (detail, pack) if verdict.status == Status::Error => tracing::warn!("{pack}: {function}() broke: {detail}"),
        (detail, pack) => tracing::debug!("{pack}: {function}(): {detail}"),
    };
    result.inspect_err(|verdict| log(verdict)).ok()
}
