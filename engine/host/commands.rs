//! Commands and library loads.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::grants::{self, Right};
use super::pattern::is_plain;
use super::{Host, Need};
use crate::machine::{Child, Fault, FaultKind, OrAbsent, Output, Pending, Request};
use crate::sync::lock;
use crate::{limits, path, text};

/// How long past its timeout a child may take to be killed and reported.
const KILLING_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RunOptions {
    pub timeout_ms: Option<u32>,
    pub env: BTreeMap<String, Option<String>>,
}

/// An [`Output`] as scripts see it.
#[derive(Serialize)]
pub(crate) struct Finished {
    #[serde(flatten)]
    pub output: Output,
    ok: bool,
    pub outcome: String,
}

impl Host {
    pub(crate) fn run(&self, argv: &[String], options: &RunOptions) -> Result<Finished, Fault> {
        Ok(self.run_all(&[argv.to_vec()], options)?.remove(0))
    }

    pub(crate) fn run_all(&self, commands: &[Vec<String>], options: &RunOptions) -> Result<Vec<Finished>, Fault> {
        let requests = commands.iter().map(|argv| {
            self.note_need(|| Need::Run(argv.clone()));
            let is_granted = self.scope.grants.run.iter().any(|grant| grant.matches(argv));
            let request = self.child(options).map(|child| Request::Run {
                argv: argv.clone(),
                tools: self.scope.tools.clone(),
                child,
            });
            (text::command_line(argv), if is_granted { request } else { Err(grants::missing("run", &[argv])) })
        });
        self.side_by_side("run", requests, options)
    }

    pub(crate) fn load_libraries(&self, paths: &[String], options: &RunOptions) -> Result<Vec<Finished>, Fault> {
        let requests = paths.iter().map(|path| {
            self.note_need(|| Need::Path(Right::Load, path.clone()));
            let is_granted = is_plain(path)
                && self.scope.grants.paths(Right::Load).iter().any(|grant| grant.matches(&path::normal_names(path)));
            let request = self.child(options).map(|child| Request::Load { path: path.clone(), child });
            (path.clone(), if is_granted { request } else { Err(grants::missing("load", &[path])) })
        });
        self.side_by_side("load", requests, options)
    }

    pub(crate) fn which(&self, name: &str) -> Result<Option<String>, Fault> {
        self.note_need(|| Need::Program(name.into()));
        self.serve("find", name, || {
            if !self.scope.grants.run.iter().any(|grant| grant.names_program(name)) {
                return Err(grants::missing("run", &[[name, "..."]]));
            }
            self.ask(Request::Which { name: name.into(), tools: self.scope.tools.clone() }).or_absent()
        })
    }

    fn child(&self, options: &RunOptions) -> Result<Child, Fault> {
        let mut child = Child::within(timeout(options));
        for (name, value) in &options.env {
            self.note_need(|| Need::ChildEnv(name.clone()));
            if !grants::covers(&self.scope.grants.declared.child_env, name) || name.contains(['=', '*']) {
                return Err(grants::missing("child_env", &[name]));
            }
            child.env.extend(value.clone().map(|value| (name.clone(), value)));
        }
        Ok(child)
    }

    /// Starts nothing unless all of it is granted.
    fn side_by_side(
        &self,
        verb: &str,
        requests: impl Iterator<Item = (String, Result<Request, Fault>)>,
        options: &RunOptions,
    ) -> Result<Vec<Finished>, Fault> {
        let granted = requests
            .map(|(subject, request)| Ok((subject, request?)))
            .collect::<Result<Vec<_>, Fault>>()
            .map_err(|fault| self.end(fault))?;
        if let Some(fault) = &lock(&self.trail).ended {
            return Err(fault.clone());
        }
        let started: Vec<_> = granted.into_iter().map(|(subject, request)| (subject, self.start(request))).collect();
        started
            .into_iter()
            .map(|(subject, pending)| {
                self.serve(verb, &subject, || self.finished(&subject, pending?, timeout(options)))
            })
            .collect()
    }

    fn finished(&self, subject: &str, pending: Pending, timeout: Duration) -> Result<Finished, Fault> {
        let output = match self.finish(pending, timeout + KILLING_TIME) {
            Err(fault) if fault.kind == FaultKind::Timeout => Output::timed_out(),
            output => output?,
        };
        let mut outcome = output.outcome();
        if output.timed_out {
            let fault = Fault::timeout(self.within_share(timeout));
            outcome.clone_from(&fault.message);
            if self.is_past_halfway() {
                lock(&self.trail).timed_out.get_or_insert(fault.about(subject));
            }
        } else if output.truncated {
            self.note_cut_short(format!("`{subject}` {outcome}"));
        }
        Ok(Finished { ok: output.is_ok(), outcome, output })
    }
}

fn timeout(options: &RunOptions) -> Duration {
    options.timeout_ms.map_or(limits::COMMAND_TIMEOUT, |millis| Duration::from_millis(millis.into()))
}
