//! The options that say what to run, and the run that they make.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;

use super::target::{Target, TargetOptions};
use super::{packs, signals};
use crate::pack::params::PID;
use crate::run::Choice;
use crate::{Machine, Run, text};

#[derive(Args)]
#[command(next_help_heading = "What to check")]
pub(super) struct RunOptions {
    /// Run just this pack, whether or not it applies; with a `/` it is a folder [repeatable]
    #[arg(long = "pack", value_name = "NAME|DIR")]
    packs: Vec<String>,
    /// Run the readiness packs that apply, as well as the health packs
    #[arg(long, conflicts_with = "packs")]
    all: bool,
    /// Take only the checks whose id, group or PACK/ID matches, with their prerequisites [repeatable]
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the checks that match, even if --only names them [repeatable]
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// Also run the opt-in checks, which may start the GPU runtime
    #[arg(long)]
    run_smoke_test: bool,
    /// Set a pack's parameter; `gpucheck pack show NAME` lists them [repeatable]
    #[arg(long, value_name = "PACK.PARAM=VALUE")]
    set: Vec<String>,
    /// Set `rocm_root` in every chosen pack that has it
    #[arg(long, value_name = "DIR")]
    rocm_root: Option<String>,
    /// Set `pid` in every chosen pack that has it: the process to judge
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pid: Option<u32>,
    /// Bound the whole run, such as 30s or 2m [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = text::parse_timeout)]
    timeout: Option<Duration>,
    /// Ignore kernel log lines older than this, such as 24h
    #[arg(long, value_name = "TIME", value_parser = text::parse_duration)]
    log_window: Option<Duration>,
    #[command(flatten)]
    target: TargetOptions,
}

impl RunOptions {
    /// The run, and the machine for it. From here on a signal ends that machine's children.
    pub(super) fn prepare(&self) -> Result<(Run, Machine)> {
        crate::runtime::rhai::warm_up();
        let target = self.target.open()?;
        let mut run = self.plan(&target)?;
        let machine = self.target.connect(target, &mut run)?;
        signals::close_on_signal(machine.evidence().clone()).context("cannot watch for signals")?;
        Ok((run, machine))
    }

    /// The run alone, without reaching for a machine.
    pub(super) fn plan_only(&self) -> Result<Run> {
        self.plan(&self.target.open()?)
    }

    fn plan(&self, target: &Target) -> Result<Run> {
        let mut run = match target {
            Target::Bundle(bundle) if self.packs.is_empty() && !self.all => bundle.run(),
            _ => Run { choice: self.choice(), ..Run::new(packs::named_or_available(&self.packs)?) },
        };
        if let Target::Bundle(bundle) = target {
            bundle.lend_params(&mut run);
        }
        if !self.only.is_empty() {
            run.selection.only.clone_from(&self.only);
        }
        run.selection.skip.extend_from_slice(&self.skip);
        run.selection.opt_in |= self.run_smoke_test;
        run.timeout = self.timeout.unwrap_or(run.timeout);
        run.settings.log_window = self.log_window.or(run.settings.log_window);
        self.set_params(run)
    }

    fn choice(&self) -> Choice {
        match (self.packs.is_empty(), self.all) {
            (false, _) => Choice::Every,
            (true, true) => Choice::Applicable,
            (true, false) => Choice::ApplicableHealth,
        }
    }

    fn set_params(&self, mut run: Run) -> Result<Run> {
        for (name, value) in [("rocm_root", self.rocm_root.clone()), (PID, self.pid.map(|pid| pid.to_string()))] {
            let Some(value) = value else { continue };
            let takers: Vec<_> = run
                .packs
                .iter()
                .filter(|pack| pack.manifest.params.contains_key(name))
                .map(|pack| format!("{}.{name}", pack.name()))
                .collect();
            if takers.is_empty() {
                bail!("no chosen pack takes --{}", name.replace('_', "-"));
            }
            run = takers.iter().try_fold(run, |run, taker| run.set(taker, &value))?;
        }
        for setting in &self.set {
            let (name, value) =
                setting.split_once('=').with_context(|| format!("--set takes PACK.PARAM=VALUE, not `{setting}`"))?;
            run = run.set(name, value)?;
        }
        Ok(run)
    }
}
