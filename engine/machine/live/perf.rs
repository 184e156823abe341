//! Asks the kernel whether it would allow a perf event.

use std::os::fd::{FromRawFd, OwnedFd};

use perf_event_open_sys::bindings::{
    PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_SW_CPU_CLOCK, PERF_FLAG_FD_CLOEXEC, PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE,
    perf_event_attr,
};

use super::files::Files;
use crate::machine::{Fault, PerfTarget};
use crate::parse;

/// Opens a disabled event, and closes it.
#[allow(unsafe_code)]
pub(super) fn open(files: &Files, target: PerfTarget, kernel: bool, event: &str) -> Result<(), Fault> {
    let mut attributes = perf_event_attr { size: size_of::<perf_event_attr>() as u32, ..Default::default() };
    (attributes.type_, attributes.config) = match event {
        "clock" => (PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK.into()),
        "cycles" => (PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES.into()),
        pmu => (
            parse::integer(&std::fs::read_to_string(
                files.local(&format!("/sys/bus/event_source/devices/{pmu}/type")),
            )?)? as u32,
            0,
        ),
    };
    attributes.set_disabled(1);
    attributes.set_exclude_kernel((!kernel).into());
    attributes.set_exclude_hv((!kernel).into());
    let (pid, cpu) = match target {
        PerfTarget::Own => (0, -1),
        PerfTarget::Process(pid) => (pid.try_into().map_err(|_| Fault::errno(libc::ESRCH))?, -1),
        // Processor 0 may be offline. The one that runs this is not.
        PerfTarget::System => (-1, rustix::thread::sched_getcpu() as i32),
    };

    // SAFETY: `attributes` is initialised, outlives the call, and states its own size.
    let descriptor =
        unsafe { perf_event_open_sys::perf_event_open(&raw mut attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC.into()) };
    if descriptor < 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
    drop(unsafe { OwnedFd::from_raw_fd(descriptor) });
    Ok(())
}
