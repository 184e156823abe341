//! Drains a Slurm node that fails, and undrains it when it is well again.
//!
//! Doubt changes nothing: only a failed check drains, and only a whole, passing run undrains.

mod history;
mod reason;
mod scontrol;

use std::time::Duration;

pub(crate) use history::{History, Turn};
use reason::Failure;
pub(crate) use scontrol::Scontrol;
use scontrol::State;

use crate::report::{Finding, SkipReason};
use crate::site::SlurmSettings;
use crate::{Report, Run, Status, limits, text};

/// `[slurm]`, with its defaults.
pub(crate) struct Settings {
    pub drain_after: u32,
    pub undrain_after: u32,
    pub max_undrains: u32,
    pub timeout: Duration,
    pub scontrol: String,
    pub conf: Option<String>,
}

impl From<&SlurmSettings> for Settings {
    fn from(written: &SlurmSettings) -> Self {
        Self {
            drain_after: written.drain_after.as_ref().map_or(1, |runs| runs.get_ref().get()),
            undrain_after: written.undrain_after.as_ref().map_or(1, |runs| runs.get_ref().get()),
            max_undrains: written.max_undrains.as_ref().map_or(3, |count| *count.get_ref()),
            timeout: written.timeout.as_ref().map_or(limits::SLURM_CHECKS_TIMEOUT, |time| time.get_ref().0),
            scontrol: written.scontrol.as_ref().map_or("scontrol", |path| path.get_ref()).into(),
            conf: written.conf.as_ref().map(|path| path.get_ref().clone()),
        }
    }
}

/// What a run says about the node.
pub(crate) enum Health {
    /// The most drastic failure comes first.
    Failing(Vec<Failure>),
    /// With the packs that did not apply.
    Passing(Vec<String>),
    /// With what was not seen.
    Unknown(String),
}

/// What to do to the node.
pub(crate) enum Step {
    Drain(String),
    Undrain,
    /// With the reason for doing nothing.
    Leave(String),
}

impl Health {
    pub(crate) fn of(run: &Run, report: &Report) -> Self {
        let failures = Failure::all_in(report);
        if !failures.is_empty() {
            return Self::Failing(failures);
        }
        // A check that could not read or understand some device only warns, and that may be the broken one.
        let is_unseen = |found: &Finding| found.is_inconclusive || found.skip_reason.is_some_and(SkipReason::is_unseen);
        if let Some(check) =
            report.checks.iter().find(|check| check.is_unseen() || check.findings.iter().any(is_unseen))
        {
            let verb = if check.status == Status::Error { "broke" } else { "could not see its evidence" };
            return Self::Unknown(format!("{}/{} {verb}", check.pack, check.id));
        } else if report.exit_code() != 0 {
            return Self::Unknown("nothing was judged".into());
        }
        let has_run = |name: &str| report.packs.iter().any(|pack| pack.name == name);
        let idle = run.packs.iter().filter(|pack| !has_run(pack.name()) && !run.selection.take(pack).is_empty());
        Self::Passing(idle.map(|pack| pack.name().into()).collect())
    }

    /// No check runs on top of an earlier run that cannot exit, which is a failure in itself.
    pub(crate) fn stuck() -> Self {
        Self::Failing(vec![Failure::new("stuck", "an earlier health check cannot exit, as when a driver hangs")])
    }
}

/// For a node whose failure has lasted long enough.
pub(crate) fn on_failure(state: &State, failures: &[Failure]) -> Step {
    if let Some(why) = state.not_ours() {
        return Step::Leave(why);
    }
    // A message may give an age or a count, so the check and the device say whether the cause is the same.
    let is_known = state.is_drained() && failures.iter().any(|failure| failure.is_named_in(&state.reason));
    match failures.first() {
        Some(worst) if !is_known => Step::Drain(worst.reason()),
        _ => Step::Leave(format!("it is already drained ({})", state.reason)),
    }
}

/// For a node that passed the whole policy, in which the `idle` packs did not apply.
pub(crate) fn on_pass(state: &State, idle: &[String], history: &History, settings: &Settings) -> Step {
    let Settings { undrain_after, max_undrains, .. } = *settings;
    let blamed = idle.iter().find(|pack| reason::blames(&state.reason, pack));
    Step::Leave(match (state.not_ours(), blamed) {
        (Some(why), _) => why,
        _ if !state.is_drained() => "it is in service".into(),
        (_, Some(pack)) => format!("the {pack} pack drained it and no longer applies, so its devices may be gone"),
        _ if max_undrains == 0 => "the policy leaves undraining to an admin".into(),
        _ if history.recent_undrains() >= max_undrains => {
            format!("it is flapping, with {} in the last day", text::plural(history.recent_undrains(), "undrain"))
        }
        _ if history.passes < undrain_after => format!("this is pass {} of {undrain_after} in a row", history.passes),
        _ => return Step::Undrain,
    })
}
