//! What stands between a check and a machine: grants, deadlines, size caps and the audit trail.
//!
//! Both runtimes call the same methods here, so every rule is enforced once.

mod budget;
mod commands;
mod files;
mod glob;
mod grants;
mod needs;
mod pattern;
mod system;
mod walk;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use budget::Budget;
pub(crate) use commands::{Finished, RunOptions};
use grants::Grants;
pub(crate) use grants::{Right, covers};
pub(crate) use needs::{Need, Needs};
pub(crate) use pattern::{ArgvPattern, PathPattern, placeholders};
use serde::Serialize;
pub(crate) use system::{PerfRequest, PerfScope};

use crate::kernel_log::Log;
use crate::machine::{Answer, Evidence, Fault, FaultKind, Pending, Request, Tools, Variables};
use crate::pack::manifest::Manifest;
use crate::pack::params::Value;
use crate::sync::lock;
use crate::{limits, text};

/// What the checks of one pack share in one run.
pub(crate) struct Scope {
    evidence: Arc<Evidence>,
    grants: Grants,
    tools: Tools,
    params: BTreeMap<String, Option<Value>>,
    settings: Settings,
    folders: Mutex<HashMap<String, walk::Walk>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// Kernel log lines that are older than this are not shown to checks.
    pub log_window: Option<Duration>,
    /// Whether to note each request for `--verbose`.
    pub audit: bool,
    /// Where to note the grants that requests need.
    pub needs: Option<Arc<Needs>>,
}

impl Scope {
    pub(crate) fn new(
        evidence: Arc<Evidence>,
        manifest: &Manifest,
        params: BTreeMap<String, Option<Value>>,
        settings: Settings,
    ) -> Self {
        let variable = |name: &str| {
            let pending = evidence.start(Request::Variables(name.into()));
            Variables::try_from(pending.wait(limits::FILE_TIMEOUT, Instant::now() + limits::FILE_TIMEOUT).ok()?)
                .ok()?
                .remove(name)
        };
        let lookup = |placeholder: &str| match placeholder.split_once('.')? {
            ("param", name) => Some(params.get(name)?.as_ref()?.to_string()),
            ("env", name) => variable(name),
            _ => None,
        };
        let grants = Grants::new(&manifest.capabilities, &lookup);
        let folders = manifest.tools.folders.iter().filter_map(|folder| pattern::fill(folder, &lookup));
        let tools = Tools { folders: folders.filter(|folder| folder.starts_with('/')).collect() };
        Self { evidence, grants, tools, params, settings, folders: Mutex::default() }
    }
}

/// One check's view of the machine.
pub(crate) struct Host {
    scope: Arc<Scope>,
    /// The check, as `pack-id`.
    owner: String,
    timeout: Duration,
    deadline: Instant,
    trail: Mutex<Trail>,
    budget: Mutex<Budget>,
    /// The last log asked for, which a plugin reads a page at a time.
    last_log: Mutex<Option<(Vec<String>, Arc<Log>)>>,
}

/// What happened on the way to a verdict, whatever the check made of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trail {
    /// The fault that ended the check.
    pub ended: Option<Fault>,
    /// The first request that timed out in the second half of the check's time.
    pub timed_out: Option<Fault>,
    /// The first evidence that was cut short.
    pub cut_short: Option<String>,
    pub steps: Vec<String>,
}

/// The answer to "would this work?", where a refusal is no fault.
#[derive(Serialize)]
pub(crate) struct Attempt {
    ok: bool,
    errno: Option<String>,
    message: String,
    #[serde(skip)]
    pub refusal: Option<Fault>,
}

impl Attempt {
    fn of(result: Result<(), Fault>) -> Result<Self, Fault> {
        match result {
            Ok(()) => Ok(Self { ok: true, errno: None, message: "succeeded".into(), refusal: None }),
            Err(fault) if fault.errno.is_some() => {
                Ok(Self { ok: false, errno: fault.errno.clone(), message: fault.message.clone(), refusal: Some(fault) })
            }
            Err(fault) => Err(fault),
        }
    }
}

impl Host {
    pub(crate) fn new(scope: Arc<Scope>, owner: String, timeout: Duration) -> Self {
        Self {
            scope,
            owner,
            timeout,
            deadline: Instant::now() + timeout,
            trail: Mutex::default(),
            budget: Mutex::default(),
            last_log: Mutex::default(),
        }
    }

    pub(crate) fn deadline(&self) -> Instant {
        self.deadline
    }

    pub(crate) fn trail(&self) -> Trail {
        lock(&self.trail).clone()
    }

    /// Whether the check must stop: it is late, or has made a request that ends it.
    pub(crate) fn is_over(&self) -> bool {
        Instant::now() >= self.deadline || lock(&self.trail).ended.is_some()
    }

    /// Ends the check, whatever it does next.
    pub(crate) fn end(&self, fault: Fault) -> Fault {
        lock(&self.trail).ended.get_or_insert(fault).clone()
    }

    /// Takes on what happened while another check computed a value that this one uses.
    pub(crate) fn inherit(&self, other: &Trail) {
        let mut trail = lock(&self.trail);
        trail.ended = trail.ended.take().or_else(|| other.ended.clone());
        trail.timed_out = trail.timed_out.take().or_else(|| other.timed_out.clone());
        trail.cut_short = trail.cut_short.take().or_else(|| other.cut_short.clone());
        trail.steps.extend_from_slice(&other.steps);
    }

    /// Runs `work`, and gives the part of the trail that is its own.
    pub(crate) fn tracing<T>(&self, work: impl FnOnce() -> T) -> (T, Trail) {
        let before = std::mem::take(&mut *lock(&self.trail));
        let result = work();
        let own = std::mem::replace(&mut *lock(&self.trail), before);
        self.inherit(&own);
        (result, own)
    }

    pub(crate) fn param(&self, name: &str) -> Result<&Option<Value>, Fault> {
        let known = self.scope.params.keys().map(String::as_str);
        self.scope.params.get(name).ok_or_else(|| self.end(Fault::denied(text::unknown("parameter", name, known))))
    }

    pub(crate) fn now(&self) -> jiff::Timestamp {
        self.scope.evidence.origin().now
    }

    pub(crate) fn has_files(&self) -> bool {
        self.scope.evidence.origin().has_files
    }

    /// Carries out one request of a check, which `verb` and `subject` describe to people.
    fn serve<T>(&self, verb: &str, subject: &str, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        if let Some(fault) = &lock(&self.trail).ended {
            return Err(fault.clone());
        }
        let result = work();
        let is_late = |fault: &Fault| fault.kind == FaultKind::Timeout && self.is_past_halfway();
        let mut trail = lock(&self.trail);
        if self.scope.settings.audit && trail.steps.len() < limits::FINDINGS {
            let outcome = result.as_ref().err().map(|fault| format!(": {fault}")).unwrap_or_default();
            trail.steps.push(format!("{verb} {subject}{outcome}"));
        }
        result.map_err(|fault| {
            let fault = if fault.kind == FaultKind::Denied { fault } else { fault.about(subject) };
            if fault.is_final() {
                trail.ended.get_or_insert_with(|| fault.clone());
            } else if is_late(&fault) {
                trail.timed_out.get_or_insert_with(|| fault.clone());
            }
            fault
        })
    }

    fn ask<T: TryFrom<Answer, Error = Fault>>(&self, request: Request) -> Result<T, Fault> {
        self.finish(self.start(request)?, limits::FILE_TIMEOUT)
    }

    fn start(&self, request: Request) -> Result<Pending, Fault> {
        lock(&self.budget).admit(&request)?;
        Ok(self.scope.evidence.start(request))
    }

    fn finish<T: TryFrom<Answer, Error = Fault>>(&self, pending: Pending, patience: Duration) -> Result<T, Fault> {
        let answer = pending.wait(self.within_share(patience), self.deadline)?;
        lock(&self.budget).charge(&pending, answer.size());
        answer.try_into()
    }

    fn within_share(&self, patience: Duration) -> Duration {
        patience.min(self.timeout.mul_f64(limits::REQUEST_SHARE))
    }

    fn is_past_halfway(&self) -> bool {
        Instant::now() + self.timeout / 2 >= self.deadline
    }

    fn note_cut_short(&self, what: String) {
        lock(&self.trail).cut_short.get_or_insert(what);
    }
}
