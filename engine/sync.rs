//! Locks that outlive a panic, which costs one check and must not cost the report.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits until `waiting` turns false or the deadline passes.
pub(crate) fn wait_while<'a, T>(
    changed: &Condvar,
    guard: MutexGuard<'a, T>,
    deadline: Instant,
    waiting: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    let patience = deadline.saturating_duration_since(Instant::now());
    changed.wait_timeout_while(guard, patience, waiting).unwrap_or_else(PoisonError::into_inner).0
}
