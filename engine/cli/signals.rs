//! Ends the children when gpucheck is told to end. They have process groups of their own, so
//! Ctrl-C does not reach them.

use std::io;
use std::sync::{Arc, Mutex};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::machine::Evidence;
use crate::sync::lock;

/// Held from the moment that a signal starts to end the process.
static ENDING: Mutex<()> = Mutex::new(());

pub(super) fn close_on_signal(evidence: Arc<Evidence>) -> io::Result<()> {
    let hangup = (!super::process::ignores_hangups()).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTERM].into_iter().chain(hangup))?;
    let watch = move || {
        let Some(signal) = signals.forever().next() else { return };
        let _ending = lock(&ENDING);
        evidence.close();
        super::output::clear_progress();
        // Dying of the signal tells a calling shell to stop too.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal);
    };
    std::thread::Builder::new().name("gpucheck-signals".into()).stack_size(128 << 10).spawn(watch).map(drop)
}

/// Never returns if a signal is ending the process. The run has then seen its children killed, and
/// what it made of that must not be reported.
pub(super) fn yield_to_signal() {
    drop(lock(&ENDING));
}
