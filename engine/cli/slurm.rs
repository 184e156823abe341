//! `gpucheck slurm`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;

use super::output::{self, note};
use super::{TROUBLE, packs, signals};
use crate::machine::live::{self, Live};
use crate::report::text::{Detail, Style, Text};
use crate::runtime::rhai::Scripts;
use crate::site::{Node, Policy, state};
use crate::slurm::{self, Health, History, Scontrol, Settings, Step, Turn};
use crate::{Error, Machine, Report, Run, Status, limits};

#[derive(Args)]
#[command(
    after_help = "Exit status: 1 if a check failed; otherwise 2 if the node could not be judged or Slurm could not \
be reached; otherwise 0.\nAs a Prolog it exits 1 when a failure takes the node out of service, and otherwise 0."
)]
pub(super) struct Slurm {
    /// The site's policy [default: /etc/gpucheck/config.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Say what would be done to the node, and do nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    HealthCheck,
    Prolog,
    Epilog,
}

/// One call from Slurm.
struct Visit {
    role: Role,
    dry_run: bool,
    node: String,
    settings: Settings,
    scontrol: Scontrol,
    deadline: Instant,
}

impl Role {
    fn of_this_process() -> Self {
        match std::env::var("SLURM_SCRIPT_CONTEXT").unwrap_or_default() {
            context if context.starts_with("prolog") => Self::Prolog,
            context if context.starts_with("epilog") => Self::Epilog,
            _ => Self::HealthCheck,
        }
    }
}

/// Whether this is `gpucheck slurm` as a Prolog or Epilog, where a mistyped option must not drain every node.
pub(super) fn is_job_script() -> bool {
    std::env::args_os().nth(1).is_some_and(|command| command == "slurm") && Role::of_this_process() != Role::HealthCheck
}

impl Slurm {
    pub(super) fn run(self) -> Result<u8> {
        let role = Role::of_this_process();
        if role == Role::HealthCheck {
            return self.visit(role);
        }
        // Slurm drains a node whose Prolog or Epilog exits with anything but 0, and nothing would undrain it.
        let code = self.visit(role).unwrap_or_else(|error| {
            note(&format!("gpucheck: {error:#}"));
            TROUBLE
        });
        Ok(u8::from(code == 1 && role == Role::Prolog && !self.dry_run))
    }

    fn visit(&self, role: Role) -> Result<u8> {
        let started = Instant::now();
        let policy = self.config.as_deref().map_or_else(Policy::find, |path| Policy::open(path).map(Some))?;
        let policy = policy.unwrap_or_default();
        let (node, settings) = (node_name(), Settings::from(policy.slurm()));
        let (for_checks, for_scontrol) = match role {
            Role::HealthCheck => (settings.timeout, limits::SCONTROL_TIMEOUT),
            _ => (settings.timeout.min(limits::PROLOG_CHECKS_TIMEOUT), limits::PROLOG_SCONTROL_TIMEOUT),
        };
        let scontrol = Scontrol::new(&node, &settings, for_scontrol)?;
        Visit { role, dry_run: self.dry_run, node, settings, scontrol, deadline: started + for_checks }.run(&policy)
    }
}

impl Visit {
    fn run(&self, policy: &Policy) -> Result<u8> {
        let (history, commands) = match Turn::take(&self.node).inspect_err(complain) {
            Ok(Turn::Ours { history, commands }) => (Some(history), Some(commands)),
            Ok(Turn::Busy) => return self.say("is being checked by another run").map(|()| 0),
            Ok(Turn::Stuck) => return self.act(&Health::stuck(), None),
            Err(_) => (None, None),
        };
        self.act(&self.check(policy, commands)?, history)
    }

    /// Runs the whole policy. A part of it that is broken is left out, so that the rest can still drain the node.
    fn check(&self, policy: &Policy, notes: Option<PathBuf>) -> Result<Health> {
        let options = live::Options { hostname: Some(self.node.clone()), notes, ..live::Options::default() };
        let machine = Machine::new(Live::new(options));
        signals::close_on_signal(machine.evidence().clone()).context("cannot watch for signals")?;
        let site = policy.resolve(&Node::of(&machine), packs::each_available()?)?;
        let mut run = Run::new(site.packs.clone()).where_applicable();
        site.apply(&mut run)?;
        let mut broken = site.broken;
        // Without them, an old incident would drain a repaired node. That is better than missing a new one.
        run.rules
            .acknowledgements
            .extend(state::acknowledgements().map_err(|error| broken.push(error)).unwrap_or_default());

        let report = self.execute(&mut run, &machine).or_else(|_| {
            run.packs.retain(|pack| Scripts::new(pack).verify().map_err(|error| broken.push(error)).is_ok());
            let runnable = run.runnable();
            run.selection.narrow_skips(&runnable);
            self.execute(&mut run, &machine)
        });
        drop(machine);
        signals::yield_to_signal();
        broken.iter().for_each(complain);
        let report = report?;
        show(&report);
        Ok(match Health::of(&run, &report) {
            Health::Passing(_) if !broken.is_empty() => Health::Unknown("a part of the policy is broken".into()),
            health => health,
        })
    }

    fn execute(&self, run: &mut Run, machine: &Machine) -> Result<Report, Error> {
        run.timeout = self.deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        run.execute(machine)
    }

    /// With no history to go by, a failure drains at once and nothing undrains.
    fn act(&self, health: &Health, file: Option<PathBuf>) -> Result<u8> {
        let mut history = file.as_ref().and_then(|file| {
            let mut history: History = state::load(file).inspect_err(complain).ok()?;
            history.count(health);
            (self.dry_run || state::store(file, &history).inspect_err(complain).is_ok()).then_some(history)
        });
        let drain_after = self.settings.drain_after;
        match (health, history.as_mut().zip(file)) {
            (Health::Unknown(why), _) => {
                self.say(&format!("could not be judged, and is left as it is: {why}")).map(|()| TROUBLE)
            }
            (Health::Failing(_), Some((&mut History { failures, .. }, _))) if failures < drain_after => {
                self.say(&format!(
                    "fails, and is left as it is: this is failure {failures} of {drain_after} in a row"
                ))?;
                Ok(u8::from(self.role == Role::HealthCheck))
            }
            (Health::Failing(failures), _) => {
                let step = self.scontrol.state().map(|state| slurm::on_failure(&state, failures));
                // A failed check outranks any trouble in acting on it.
                if let Err(error) = step.map_err(Into::into).and_then(|step| self.take(&step, "fails")) {
                    note(&format!("gpucheck: {} fails, and could not be drained: {error:#}", self.node));
                }
                Ok(1)
            }
            // Slurm asks that a job's scripts do not call it, and a job has no reason to undrain a node.
            (Health::Passing(_), _) if self.role != Role::HealthCheck => self.say("passes").map(|()| 0),
            (Health::Passing(_), None) => {
                self.say("passes, and is left as it is: it is not undrained without its history").map(|()| TROUBLE)
            }
            (Health::Passing(idle), Some((history, file))) => {
                let step = slurm::on_pass(&self.scontrol.state()?, idle, history, &self.settings);
                self.take(&step, "passes")?;
                if matches!(step, Step::Undrain) && !self.dry_run {
                    history.count_undrain();
                    state::store(&file, history)?;
                }
                Ok(0)
            }
        }
    }

    /// Nothing may come between reading the state and this, since Slurm's update cannot be made conditional.
    fn take(&self, step: &Step, verdict: &str) -> Result<()> {
        let outcome = match step {
            Step::Leave(why) => format!("is left as it is: {why}"),
            Step::Drain(reason) if self.dry_run => format!("would be drained: {reason}"),
            Step::Undrain if self.dry_run => "would be undrained".into(),
            Step::Drain(reason) => self.scontrol.drain(reason).map(|()| format!("is drained: {reason}"))?,
            Step::Undrain => self.scontrol.undrain().map(|()| "is undrained".into())?,
        };
        self.say(&format!("{verdict}, and {outcome}"))
    }

    fn say(&self, what: &str) -> Result<()> {
        output::print_lines([format!("{} {what}", self.node)])
    }
}

/// Slurm's name for a node need not be its host name. Run by hand, the short host name is the best guess.
fn node_name() -> String {
    std::env::var("SLURMD_NODENAME").ok().filter(|name| !name.is_empty()).unwrap_or_else(|| {
        rustix::system::uname().nodename().to_string_lossy().split('.').next().unwrap_or_default().into()
    })
}

/// slurmd logs the output of a health check that exits with an error. Losing it must not stop a drain.
fn show(report: &Report) {
    if !report.complete || report.checks.iter().any(|check| check.status > Status::Pass || check.is_waived()) {
        let _ = output::print(&format!("{}\n", Text { report, style: Style { color: false, detail: Detail::Quiet } }));
    }
}

fn complain(error: &Error) {
    note(&format!("gpucheck: {error}"));
}
