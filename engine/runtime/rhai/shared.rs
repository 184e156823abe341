//! Values that the checks of a pack compute once and share.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, ThreadId};
use std::time::Instant;

use rhai::{Dynamic, EvalAltResult, Position};

use super::api::Thrown;
use super::faults;
use crate::host::{Host, Trail};
use crate::machine::Fault;
use crate::machine::watch::{STALL, Watch};
use crate::sync::{lock, wait_while};

#[derive(Default)]
pub(super) struct Shared {
    values: Mutex<HashMap<String, State>>,
    settled: Condvar,
}

enum State {
    Computing(ThreadId, Option<Arc<Watch>>),
    Known(Arc<(Result<Dynamic, Fault>, Trail)>),
}

impl Shared {
    pub(super) fn once(&self, host: &Host, key: &str, compute: impl FnOnce() -> Thrown<Dynamic>) -> Thrown<Dynamic> {
        let mut values = Watch::waiting(|| self.wait_for_another(host, key));
        if let Some(State::Known(known)) = values.get(key) {
            let known = known.clone();
            drop(values);
            host.inherit(&known.1);
            return known.0.clone().map_err(faults::throw);
        }
        values.insert(key.into(), State::Computing(thread::current().id(), Watch::current()));
        drop(values);

        let (result, trail) = host.tracing(|| compute().map(Dynamic::flatten));
        // A bug or an interruption is this check's own, so the next one tries for itself.
        let keepable = match &result {
            _ if host.is_over() => None,
            Ok(value) => Some(Ok(value.clone())),
            Err(error) => faults::thrown(error).map(Err),
        };
        let mut values = lock(&self.values);
        match keepable {
            Some(outcome) => values.insert(key.into(), State::Known(Arc::new((outcome, trail)))),
            None => values.remove(key),
        };
        self.settled.notify_all();
        if host.is_over() { Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, Position::NONE).into()) } else { result }
    }

    /// If the other check stalls or takes too long, this one does the work itself. Its requests
    /// are shared anyway, and it then meets a wedged device under its own deadlines.
    fn wait_for_another(&self, host: &Host, key: &str) -> MutexGuard<'_, HashMap<String, State>> {
        let is_coming = |values: &mut HashMap<String, State>| match values.get(key) {
            Some(State::Computing(who, watch)) => {
                *who != thread::current().id() && !watch.as_ref().is_some_and(|watch| watch.is_stalled())
            }
            _ => false,
        };
        let patience = Instant::now() + host.deadline().saturating_duration_since(Instant::now()) / 2;
        let mut values = lock(&self.values);
        while is_coming(&mut values) && Instant::now() < patience {
            values = wait_while(&self.settled, values, patience.min(Instant::now() + STALL), is_coming);
        }
        values
    }
}
