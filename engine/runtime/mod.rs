//! Runs a pack's code. Rhai and WebAssembly are thin adapters over the same [`Host`].

pub(crate) mod rhai;
pub(crate) mod wasm;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use self::rhai::Scripts;
use self::wasm::Plugin;
use crate::host::{Host, Scope, Trail};
use crate::machine::watch::Watch;
use crate::machine::{Fault, FaultKind};
use crate::pack::manifest::Check;
use crate::report::{Status, Verdict};
use crate::{Pack, limits, text};

/// Why a function gave no value.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    /// It left a request's fault uncaught.
    Fault(Fault),
    /// The code itself is wrong.
    Broke(String),
    /// Its deadline passed, or the host ended it.
    Interrupted,
}

/// One pack, ready to run once on one machine.
pub(crate) struct Program {
    pub pack: Pack,
    pub scripts: Arc<Scripts>,
    scope: Arc<Scope>,
    /// Compiled by the first check that needs one, so that no tool waits for the compiler.
    plugins: HashMap<String, OnceLock<Result<Plugin, String>>>,
}

impl Program {
    pub(crate) fn new(pack: &Pack, scope: Scope) -> Self {
        let plugins = pack.checks.iter().filter_map(|check| Some((check.plugin.clone()?, OnceLock::new()))).collect();
        Self { pack: pack.clone(), scripts: Arc::new(Scripts::new(pack)), scope: Arc::new(scope), plugins }
    }

    pub(crate) fn host(&self, owner: &str, timeout: Duration) -> Arc<Host> {
        Arc::new(Host::new(self.scope.clone(), format!("{}-{owner}", self.pack.name()), timeout))
    }

    pub(crate) fn check(&self, check: &Check) -> (Verdict, Trail) {
        let load = |file: &String| self.plugins[file].get_or_init(|| Plugin::load(&self.pack.files, file));
        let plugin = check.plugin.as_ref().map(|file| Watch::waiting(|| load(file)));
        let host = self.host(&check.id, check.timeout());
        let result = match plugin {
            Some(Ok(plugin)) => plugin.check(&host, check),
            Some(Err(problem)) => Err(Stop::Broke(problem.clone())),
            None => self.scripts.check(&host, check),
        };
        let trail = host.trail();
        (conclude(result, &trail, check.timeout()), trail)
    }

    /// Calls `applies()` or `facts()`.
    pub(crate) fn ask(&self, script: &str, function: &str) -> Result<serde_json::Value, Box<Verdict>> {
        let host = self.host(function, limits::CHECK_TIMEOUT);
        let result = self.scripts.call_for_value(&host, script, function, None);
        result.map_err(|stop| conclude(Err(stop), &host.trail(), limits::CHECK_TIMEOUT).into())
    }
}

/// What the host saw outranks what the check says.
fn conclude(result: Result<Verdict, Stop>, trail: &Trail, timeout: Duration) -> Verdict {
    match (trail.ended.clone().map_or(result, |fault| Err(Stop::Fault(fault))), &trail.cut_short) {
        (Ok(verdict), Some(cut)) if verdict.status == Status::Pass => {
            Verdict::inconclusive(format!("nothing wrong in what was seen, but {cut}"))
        }
        (Ok(verdict), _) => verdict,
        (Err(Stop::Fault(fault)), _) if fault.kind == FaultKind::Absent => Verdict::new(Status::Error, fault.message),
        (Err(Stop::Fault(fault)), _) => Verdict::unreadable(&fault),
        (Err(Stop::Broke(problem)), _) => Verdict::new(Status::Error, problem),
        // Wedged devices can use up a check's time between them. That is the machine's doing.
        (Err(Stop::Interrupted), _) => match &trail.timed_out {
            Some(fault) => Verdict::unreadable(fault),
            None => Verdict::new(Status::Error, format!("the check did not finish in {}", text::duration(timeout))),
        },
    }
}

fn out_of_memory() -> Fault {
    Fault::denied(format!("the check used more than {} of memory", limits::in_mib(limits::CHECK_MEMORY_BYTES)))
}
