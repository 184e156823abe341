//! The check that this thread is running, which Rhai's callbacks have no other way to find.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Scripts;
use super::api::Thrown;
use crate::host::Host;
use crate::limits;

/// How many operations pass between two looks at the clock.
const LOOK_EVERY: u32 = 64;
/// A look at the memory is a system call, which most checks finish without.
const WEIGH_EVERY: Duration = Duration::from_micros(500);
/// A check may call a signature's script, and that is all.
const DEEPEST_CALL: usize = 2;

thread_local! {
    static CALLS: RefCell<Vec<Rc<Call>>> = const { RefCell::new(Vec::new()) };
    static OPERATIONS: Cell<u32> = const { Cell::new(0) };
}

pub(super) struct Call {
    pub scripts: Arc<Scripts>,
    pub host: Arc<Host>,
    /// The modules whose top level is being evaluated.
    importing: RefCell<Vec<String>>,
    memory_at_start: Cell<Option<usize>>,
    last_weighed: Cell<Instant>,
}

impl Call {
    fn has_outgrown_its_memory(&self) -> bool {
        if self.last_weighed.get().elapsed() < WEIGH_EVERY {
            return false;
        }
        let (touched, process_peak) = memory_use();
        let at_start = self.memory_at_start.get().unwrap_or(touched);
        self.memory_at_start.set(Some(at_start));
        self.last_weighed.set(Instant::now());
        (touched - at_start).min(process_peak) > limits::CHECK_MEMORY_BYTES
    }
}

pub(super) fn enter<T>(scripts: &Arc<Scripts>, host: &Arc<Host>, work: impl FnOnce() -> Thrown<T>) -> Thrown<T> {
    struct Leave;

    impl Drop for Leave {
        fn drop(&mut self) {
            CALLS.with_borrow_mut(Vec::pop);
        }
    }

    if CALLS.with_borrow(Vec::len) >= DEEPEST_CALL {
        return Err("a signature's script cannot call diagnose()".into());
    }
    let call = Call {
        scripts: scripts.clone(),
        host: host.clone(),
        importing: RefCell::default(),
        memory_at_start: Cell::new(None),
        last_weighed: Instant::now().into(),
    };
    CALLS.with_borrow_mut(|calls| calls.push(Rc::new(call)));
    let _leave = Leave;
    work()
}

/// A module is evaluated once and shared, so its top level may not look at the machine.
pub(super) fn call() -> Thrown<Rc<Call>> {
    let call = innermost()?;
    if !call.importing.borrow().is_empty() {
        return Err("the top level of an imported module cannot make requests: move this into a function".into());
    }
    Ok(call)
}

pub(super) fn scripts() -> Thrown<Arc<Scripts>> {
    Ok(innermost()?.scripts.clone())
}

pub(super) fn importing<T>(name: &str, evaluate: impl FnOnce() -> Thrown<T>) -> Thrown<T> {
    let call = innermost()?;
    if call.importing.borrow().iter().any(|open| open == name)
        || call.importing.borrow().len() >= limits::SCRIPT_CALL_DEPTH
    {
        return Err(
            format!("the imports go round in a circle: {} -> {name}", call.importing.borrow().join(" -> ")).into()
        );
    }
    call.importing.borrow_mut().push(name.into());
    let result = evaluate();
    call.importing.borrow_mut().pop();
    result
}

/// Called for each operation. Once it says yes it goes on saying so, whatever is caught.
pub(super) fn must_stop() -> bool {
    if OPERATIONS.replace(OPERATIONS.get().saturating_add(1)) < LOOK_EVERY {
        return false;
    }
    let Ok(call) = innermost() else { return false };
    if call.has_outgrown_its_memory() {
        call.host.end(crate::runtime::out_of_memory());
    }
    let is_over = call.host.is_over();
    if !is_over {
        OPERATIONS.set(0);
    }
    is_over
}

fn innermost() -> Thrown<Rc<Call>> {
    CALLS.with_borrow(|calls| calls.last().cloned()).ok_or_else(|| "no check is running".into())
}

/// Rhai limits each value but not their sum. The kernel counts the fresh pages that each thread
/// touches, which bounds the sum without taking over the embedding program's allocator. Pages
/// that are freed and taken again count twice, so this also gives the most that the process has held.
#[allow(unsafe_code)]
fn memory_use() -> (usize, usize) {
    // SAFETY: `rusage` holds only integers, so zeros are valid, and the call writes nothing beyond it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage
    };
    (usage.ru_minflt as usize * rustix::param::page_size(), (usage.ru_maxrss as usize) << 10)
}
