//! Keeps the run's timeout while its inputs are opened, which a pipe or a dead mount can stall.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::output;
use crate::text;

#[derive(Clone, Copy)]
pub(super) struct Patience {
    started: Instant,
    timeout: Duration,
}

impl Patience {
    pub(super) fn new(timeout: Duration) -> Self {
        Self { started: Instant::now(), timeout }
    }

    /// A read cannot be interrupted, so one that outlasts the timeout ends the process.
    pub(super) fn reading<T>(self, what: &'static str, read: impl FnOnce() -> T) -> T {
        let (_reading, ended) = mpsc::channel::<()>();
        let watch = move || {
            if ended.recv_timeout(self.timeout.saturating_sub(self.started.elapsed())) == Err(RecvTimeoutError::Timeout)
            {
                let timeout = text::duration(self.timeout);
                std::process::exit(
                    output::give_up(&format!("the timeout of {timeout} came while reading {what}")).into(),
                );
            }
        };
        let _ = std::thread::Builder::new().stack_size(256 << 10).spawn(watch);
        read()
    }
}
