//! A machine that answers from a recording, and from nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use super::evidence::Observation;
use super::{Answer, Fault, Origin, Request, Source};

pub(crate) struct Recorded {
    pub origin: Origin,
    pub observations: BTreeMap<Request, Observation>,
}

impl Recorded {
    /// A newer pack may run the same command with another timeout, or from another folder.
    fn find(&self, request: &Request) -> Option<&Observation> {
        let is_alike = |known: &Request| match (known, request) {
            (Request::Run { argv: a, child: x, .. }, Request::Run { argv: b, child: y, .. }) => {
                a == b && x.env == y.env
            }
            (Request::Load { path: a, child: x }, Request::Load { path: b, child: y }) => a == b && x.env == y.env,
            _ => false,
        };
        self.observations
            .get(request)
            .or_else(|| self.observations.iter().find(|(known, _)| is_alike(known)).map(|(_, seen)| seen))
    }

    /// What follows for certain from other observations.
    fn derive(&self, request: &Request) -> Option<Result<Answer, Fault>> {
        let recorded = |request| self.observations.get(&request).map(|seen| &seen.answer);
        match request {
            Request::KernelLog(words) => {
                Some(recorded(Request::KernelLog(Vec::new()))?.clone().map(|whole| match whole {
                    Answer::Log(log) => Arc::new(log.containing(words)).into(),
                    other => other,
                }))
            }
            Request::Entry(path) => {
                let Ok(Answer::Names(names)) = recorded(Request::List(crate::path::parent(path).into()))? else {
                    return None;
                };
                (!names.iter().any(|name| name == crate::path::file_name(path)))
                    .then(|| Err(Fault::errno(libc::ENOENT)))
            }
            _ => None,
        }
    }
}

impl Source for Recorded {
    fn origin(&self) -> Origin {
        self.origin.clone()
    }

    fn answer(&self, request: &Request) -> Result<Answer, Fault> {
        self.find(request)
            .map(|seen| seen.answer.clone())
            .or_else(|| self.derive(request))
            .unwrap_or_else(|| Err(Fault::not_recorded()))
    }

    fn recorded_delay(&self, request: &Request) -> Option<Duration> {
        Some(Duration::from_millis(self.find(request).map_or(0, |seen| seen.delay_ms)))
    }
}
