//! What one run leaves for the next: the lock, and the counts that stop a node from flapping.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Health;
use crate::site::state;
use crate::{Error, Result, limits};

/// How long a run that has just taken the lock may need to date it.
const DATING_TIME: Duration = Duration::from_millis(500);

/// Whether this run may check the node.
pub(crate) enum Turn {
    Ours {
        history: PathBuf,
        /// For the notes on running commands.
        commands: PathBuf,
    },
    Busy,
    /// The run that has the lock should have ended long ago.
    Stuck,
}

impl Turn {
    /// The lock is held until the last thread of this process has gone, so one that is stuck in a driver keeps it.
    pub(crate) fn take(node: &str) -> Result<Self> {
        let commands = state::folder(&format!("slurm/{node}/commands"))?;
        let path = commands.with_file_name("lock");
        let lock = state::lock_file(&path)?;
        let mut turn = Self::attempt(&lock, &commands).map_err(Error::io(&path))?;
        if matches!(turn, Self::Stuck) {
            std::thread::sleep(DATING_TIME);
            turn = Self::attempt(&lock, &commands).map_err(Error::io(&path))?;
        }
        std::mem::forget(lock);
        Ok(turn)
    }

    fn attempt(lock: &File, commands: &Path) -> std::io::Result<Self> {
        match lock.try_lock() {
            Ok(()) => lock.set_modified(SystemTime::now())?,
            Err(TryLockError::WouldBlock) => {
                let held_for = lock.metadata()?.modified()?.elapsed().unwrap_or_default();
                return Ok(if held_for > limits::SLURM_STUCK_AFTER { Self::Stuck } else { Self::Busy });
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
        Ok(Self::Ours { history: commands.with_file_name("history.json"), commands: commands.into() })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// Failing runs since the last that passed.
    pub failures: u32,
    /// Passing runs in a row.
    pub passes: u32,
    undrains: Vec<Timestamp>,
}

impl History {
    pub(crate) fn count(&mut self, health: &Health) {
        (self.failures, self.passes) = match health {
            Health::Failing(_) => (self.failures.saturating_add(1), 0),
            Health::Passing(_) => (0, self.passes.saturating_add(1)),
            Health::Unknown(_) => (self.failures, 0),
        };
        self.undrains.retain(|&time| Timestamp::now().duration_since(time) < SignedDuration::from_hours(24));
    }

    pub(crate) fn count_undrain(&mut self) {
        self.undrains.push(Timestamp::now());
    }

    pub(super) fn recent_undrains(&self) -> u32 {
        self.undrains.len().try_into().unwrap_or(u32::MAX)
    }
}
