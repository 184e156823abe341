//! The options that say what to run, and the run that they make.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;

use super::patience::Patience;
use super::target::{Target, TargetOptions};
use super::{packs, process, signals};
use crate::pack::params::PID;
use crate::run::Choice;
use crate::site::{Effective, Node, Policy, state};
use crate::{Machine, Pack, Run, limits, text};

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
    /// The site's policy [default: gpucheck/config.toml in ~/.config, or else in /etc]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
}

impl RunOptions {
    /// The run, and the machine for it. From here on a signal ends that machine's children.
    pub(super) fn prepare(&self) -> Result<(Run, Machine)> {
        process::ensure_room()?;
        crate::runtime::rhai::warm_up();
        let patience = Patience::new(self.timeout.unwrap_or(limits::RUN_TIMEOUT));
        let (target, mut run) = patience.reading("the packs, the policy or --replay", || {
            let target = self.target.open()?;
            self.plan(&target).map(|run| (target, run))
        })?;
        let machine = self.target.connect(target, &mut run, patience)?;
        signals::close_on_signal(machine.evidence().clone()).context("cannot watch for signals")?;
        Ok((run, machine))
    }

    pub(super) fn replayed(&self) -> Option<&Path> {
        self.target.replay.as_deref()
    }

    /// The run alone, without reaching for a machine.
    pub(super) fn plan_only(&self) -> Result<Run> {
        self.plan(&self.target.open()?)
    }

    /// The policy, what it comes to on the machine or on another node, and the run that this makes.
    pub(super) fn explain(&self, other_node: Option<&str>) -> Result<(Policy, Effective, Run)> {
        let target = self.target.open()?;
        let policy = self.policy(&target)?.unwrap_or_default();
        let site = match other_node {
            Some(name) => resolve(&policy, &Node::named(name))?,
            None => self.target.with_node(&target, |node| resolve(&policy, node))??,
        };
        let is_bare_replay = self.config.is_none() && !matches!(target, Target::Live);
        let run = self.plan_under(&target, Some(&site).filter(|_| !is_bare_replay), other_node.is_none())?;
        Ok((policy, site, run))
    }

    /// This machine's policy says nothing about a recording, unless it is asked for.
    fn policy(&self, target: &Target) -> Result<Option<Policy>> {
        Ok(match (&self.config, target) {
            (Some(path), _) => Some(Policy::open(path)?),
            (None, Target::Live) => Policy::find()?,
            (None, _) => None,
        })
    }

    fn plan(&self, target: &Target) -> Result<Run> {
        let site = match self.policy(target)? {
            Some(policy) => Some(self.target.with_node(target, |node| resolve(&policy, node))??),
            None => None,
        };
        self.plan_under(target, site.as_ref(), true)
    }

    /// The command line outranks the policy, which outranks a bundle.
    fn plan_under(&self, target: &Target, site: Option<&Effective>, is_for_target: bool) -> Result<Run> {
        let mut run = match target {
            Target::Bundle(bundle) if self.packs.is_empty() && !self.all => bundle.run(),
            _ => Run { choice: self.choice(), ..Run::new(chosen_packs(&self.packs, site)?) },
        };
        if let Target::Bundle(bundle) = target {
            bundle.lend_params(&mut run);
        }
        site.into_iter().try_for_each(|site| site.apply(&mut run))?;
        if self.target.has_saved_log() {
            run.settings.log_window = None;
            run.rules.acknowledgements.clear();
        } else if is_for_target && self.target.is_this_machine() {
            run.rules.acknowledgements.extend(state::acknowledgements()?);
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

/// A pack that cannot be loaded is bad input.
fn resolve(policy: &Policy, node: &Node) -> Result<Effective> {
    let mut site = policy.resolve(node, packs::each_available()?)?;
    if site.broken.is_empty() { Ok(site) } else { Err(site.broken.remove(0).into()) }
}

/// The policy's folders can be named like any other pack.
fn chosen_packs(names: &[String], site: Option<&Effective>) -> crate::Result<Vec<Pack>> {
    let Some(site) = site else { return packs::named_or_available(names) };
    if names.is_empty() {
        return Ok(site.packs.clone());
    }
    let find = |name: &String| match site.packs.iter().find(|pack| pack.name() == name) {
        Some(pack) => Ok(pack.clone()),
        None => packs::find(name),
    };
    names.iter().collect::<indexmap::IndexSet<_>>().into_iter().map(find).collect()
}

/// The packs that `gpucheck explain` knows: those that a plain run could take.
pub(super) fn known_packs(names: &[String]) -> Result<Vec<Pack>> {
    let site = Policy::find()?.map(|policy| resolve(&policy, &Node::of(&Machine::live()))).transpose()?;
    Ok(chosen_packs(names, site.as_ref())?)
}
