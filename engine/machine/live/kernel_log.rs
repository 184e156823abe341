//! This boot's kernel log, from /dev/kmsg or else the journal.

use std::fs::File;
use std::io::{self, Read};

use rustix::fs::OFlags;
use rustix::time::{ClockId, clock_gettime};

use super::Live;
use crate::kernel_log::{Clock, Log, scan};
use crate::limits;
use crate::machine::{Fault, FaultKind, Tools, Variables};

pub(super) fn read(live: &Live, words: &[String]) -> Result<Log, Fault> {
    let now = jiff::Timestamp::now();
    let uptime = clock_gettime(ClockId::Monotonic);
    let boot = now.as_duration().as_secs_f64() - uptime.tv_sec as f64 - uptime.tv_nsec as f64 / 1e9;
    let clock = Clock { now, boot: Some(boot) };

    let refusal = match live.files.open("/dev/kmsg", OFlags::RDONLY) {
        Ok(device) => {
            let mut records = Records { device, count: 0 };
            let log = scan(&mut records, words, &clock)?;
            if records.count > 0 {
                return Ok(log);
            }
            // Some container runtimes put /dev/null there.
            Fault::failed("it is empty")
        }
        Err(errno) => errno.into(),
    };
    journal(live, words, &clock).ok_or_else(|| Fault {
        kind: FaultKind::NoAccess,
        message: format!(
            "cannot read /dev/kmsg ({refusal}) or the journal: run as root, or pass a saved log with --kernel-log"
        ),
        ..refusal
    })
}

/// A user who may not see the kernel's lines gets none, and exit code 0.
fn journal(live: &Live, words: &[String], clock: &Clock) -> Option<Log> {
    let argv = ["journalctl", "--dmesg", "--reverse", "--quiet", "--no-pager", "--output=short-unix"].map(String::from);
    let mut command = live.programs.command(&argv, &Tools::default(), &Variables::new()).ok()?;
    let output = live.children.run(&mut command, limits::COMMAND_TIMEOUT).ok()?;
    if !output.stdout.contains(" kernel: ") {
        return None;
    }
    // Asked for newest first, so that a limit or a timeout costs the oldest lines.
    let mut log = scan(output.stdout.as_bytes(), words, clock).ok()?;
    log.records.sort_by(|a, b| a.unix_time.unwrap_or_default().total_cmp(&b.unix_time.unwrap_or_default()));
    if !output.is_ok() {
        (log.truncated, log.truncated_by) = (true, Some(format!("journalctl {}", output.outcome())));
    }
    Some(log)
}

/// /dev/kmsg as a stream that ends.
struct Records {
    device: File,
    count: usize,
}

impl Read for Records {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.device.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
            // The ring overtook this reader, and the next read resumes at its oldest record.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(io::ErrorKind::Interrupted.into()),
            read => read.inspect(|bytes| self.count += bytes),
        }
    }
}
