//! Asks a machine each question once, and waits for the answer only so long.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::watch::Watch;
use super::{Answer, Fault, Origin, Request, Source, pool};
use crate::kernel_log::SavedLog;
use crate::sync::{lock, wait_while};

/// Everything that has been asked of one machine.
pub(crate) struct Evidence {
    source: Box<dyn Source>,
    origin: Origin,
    saved_log: Mutex<Option<Arc<SavedLog>>>,
    asked: Mutex<HashMap<Request, Pending>>,
}

/// An answer, and how long it took. A check with less patience than that saw a timeout, and sees
/// one again on replay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Observation {
    pub answer: Result<Answer, Fault>,
    pub delay_ms: u64,
}

/// A request that has been made.
#[derive(Clone)]
pub(crate) struct Pending(Arc<Slot>);

struct Slot {
    started: Instant,
    observation: Mutex<Option<Observation>>,
    answered: Condvar,
}

impl Evidence {
    pub(super) fn new(source: Box<dyn Source>) -> Self {
        Self { origin: source.origin(), source, saved_log: Mutex::default(), asked: Mutex::default() }
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }

    pub(super) fn replace_kernel_log(&self, log: SavedLog) {
        *lock(&self.saved_log) = Some(Arc::new(log));
        lock(&self.asked).retain(|request, _| !matches!(request, Request::KernelLog(_)));
    }

    pub(crate) fn has_saved_log(&self) -> bool {
        lock(&self.saved_log).is_some()
    }

    /// Makes the request unless it has been made.
    pub(crate) fn start(self: &Arc<Self>, request: Request) -> Pending {
        let mut asked = lock(&self.asked);
        if let Some(pending) = asked.get(&request) {
            return pending.clone();
        }
        let pending = Pending(Arc::new(Slot {
            started: Instant::now(),
            observation: Mutex::default(),
            answered: Condvar::new(),
        }));
        asked.insert(request.clone(), pending.clone());
        drop(asked);

        tracing::trace!(?request);
        if !self.source.may_block() && !matches!(request, Request::KernelLog(_)) {
            self.observe(&request, &pending);
        } else if let Some(watch) = Watch::current().filter(|_| request.is_quick()) {
            watch.during(|| self.observe(&request, &pending));
        } else {
            let (evidence, slot) = (self.clone(), pending.clone());
            if let Err(error) = pool::start(move || evidence.observe(&request, &slot)) {
                pending.settle(Err(Fault::denied(format!("gpucheck cannot start a thread: {error}"))), Duration::ZERO);
            }
        }
        pending
    }

    fn observe(&self, request: &Request, pending: &Pending) {
        let saved =
            if let Request::KernelLog(words) = request { lock(&self.saved_log).clone().zip(Some(words)) } else { None };
        let (answer, recorded_delay) = match saved {
            Some((log, words)) => {
                (log.scan(words, self.origin.now).map(|log| Arc::new(log).into()).map_err(Fault::from), None)
            }
            None => (self.source.answer(request), self.source.recorded_delay(request)),
        };
        pending.settle(answer, recorded_delay.unwrap_or_else(|| pending.0.started.elapsed()));
    }

    /// Every request so far. One that is still unanswered has timed out.
    pub(crate) fn observations(&self) -> Vec<(Request, Observation)> {
        let seen = |pending: &Pending| pending.observation().unwrap_or_else(|| pending.given_up(Fault::timeout));
        lock(&self.asked).iter().map(|(request, pending)| (request.clone(), seen(pending))).collect()
    }

    /// The requests that are still unanswered, as what a check with more patience cannot know.
    pub(crate) fn unanswered(&self) -> Vec<(Request, Observation)> {
        let asked = lock(&self.asked);
        let waiting = asked.iter().filter(|(_, pending)| pending.observation().is_none());
        waiting.map(|(request, pending)| (request.clone(), pending.given_up(|_| Fault::not_recorded()))).collect()
    }

    pub(crate) fn close(&self) {
        self.source.close();
    }
}

impl Pending {
    /// The same for the same request of one machine.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The answer, if it came within `patience` of the request and before the deadline.
    pub(crate) fn wait(&self, patience: Duration, deadline: Instant) -> Result<Answer, Fault> {
        let slot = &self.0;
        let deadline = deadline.min(slot.started + patience);
        let wait =
            || wait_while(&slot.answered, lock(&slot.observation), deadline, |observation| observation.is_none());
        match &*Watch::waiting(wait) {
            Some(observation) if Duration::from_millis(observation.delay_ms) <= patience => observation.answer.clone(),
            _ => Err(Fault::timeout(patience)),
        }
    }

    fn observation(&self) -> Option<Observation> {
        lock(&self.0.observation).clone()
    }

    fn given_up(&self, fault: impl FnOnce(Duration) -> Fault) -> Observation {
        let waited = self.0.started.elapsed();
        Observation { answer: Err(fault(waited)), delay_ms: waited.as_millis() as u64 + 1 }
    }

    fn settle(&self, answer: Result<Answer, Fault>, delay: Duration) {
        *lock(&self.0.observation) = Some(Observation { answer, delay_ms: delay.as_millis() as u64 });
        // Waking is a system call. Only the map and the asker hold a slot that nobody waits on.
        if Arc::strong_count(&self.0) > 2 {
            self.0.answered.notify_all();
        }
    }
}
