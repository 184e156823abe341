//! Child processes that cannot outlast their timeout, flood memory or outlive the run.

use std::collections::HashSet;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, PidfdFlags, Signal, WaitId, WaitIdOptions};

use super::leftovers::{Leftovers, Note};
use crate::machine::{Fault, Output};
use crate::sync::{lock, wait_while};
use crate::{limits, text};

/// How long a killed child has to die. One that is stuck in a driver never does, and is left.
const GRACE: Duration = Duration::from_millis(200);
/// How often to look for an exit on a kernel with no pidfd.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub(super) struct Children {
    state: Mutex<State>,
    spawned: Condvar,
    leftovers: Option<Leftovers>,
}

#[derive(Default)]
struct State {
    closed: bool,
    spawning: usize,
    /// Only unreaped children, whose ids cannot have been given to another process.
    groups: HashSet<Pid>,
}

impl Children {
    pub(super) fn new(notes: Option<PathBuf>) -> Self {
        Self { state: Mutex::default(), spawned: Condvar::new(), leftovers: notes.map(Leftovers::new) }
    }

    pub(super) fn run(&self, command: &mut Command, timeout: Duration) -> Result<Output, Fault> {
        let deadline = Instant::now() + timeout;
        if let Some(earlier) = self.leftovers.as_ref().and_then(|leftovers| leftovers.stuck(command, deadline)) {
            let program = text::one_line(&command.get_program().to_string_lossy());
            tracing::warn!("{program} is not started again: process group {earlier}, of an earlier run, is stuck");
            return Ok(Output::timed_out());
        }
        let mut child = self.spawn(command)?;
        let pid = Pid::from_child(&child);
        let note = self.leftovers.as_ref().and_then(|leftovers| leftovers.note(command, pid));
        let mut streams =
            [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)].map(Stream::new);
        let exit = rustix::process::pidfd_open(pid, PidfdFlags::empty()).ok();

        let exited = pump(&mut streams, exit.as_ref(), deadline, |streams| {
            has_exited(pid) || streams.iter().any(Stream::is_full)
        });
        kill_group(pid);
        // A descendant that left the group may hold the pipes open for ever.
        pump(&mut streams, exit.as_ref().filter(|_| !has_exited(pid)), Instant::now() + GRACE, |streams| {
            has_exited(pid) && streams.iter().all(|stream| stream.pipe.is_none())
        });
        lock(&self.state).groups.remove(&pid);

        let truncated = streams.iter().any(Stream::is_full);
        let status = child.try_wait()?.filter(|_| exited && !truncated);
        note.into_iter().for_each(Note::retire);
        let [stdout, stderr] = streams.map(|stream| {
            String::from_utf8_lossy(&stream.bytes[..stream.bytes.len().min(limits::OUTPUT_BYTES)]).into_owned()
        });
        let (exit_code, signal) = (status.and_then(|status| status.code()), status.and_then(|status| status.signal()));
        Ok(Output { exit_code, signal, stdout, stderr, timed_out: !exited, truncated, missing: Vec::new() })
    }

    /// Kills every process group, and lets no other start.
    pub(super) fn end_all(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        state.groups.iter().copied().for_each(kill_group);
        drop(wait_while(&self.spawned, state, Instant::now() + GRACE, |state| state.spawning > 0));
    }

    fn spawn(&self, command: &mut Command) -> Result<Child, Fault> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut state = lock(&self.state);
        if state.closed {
            return Err(Fault::denied("the run is over"));
        }
        state.spawning += 1;
        drop(state);

        let child = command.spawn();
        let mut state = lock(&self.state);
        state.spawning -= 1;
        if let Ok(pid) = child.as_ref().map(Pid::from_child) {
            state.groups.insert(pid);
            if state.closed {
                kill_group(pid);
            }
        }
        self.spawned.notify_all();
        Ok(child?)
    }
}

struct Stream {
    pipe: Option<std::fs::File>,
    bytes: Vec<u8>,
}

impl Stream {
    fn new(pipe: Option<OwnedFd>) -> Self {
        Self {
            pipe: pipe.filter(|pipe| rustix::io::ioctl_fionbio(pipe, true).is_ok()).map(Into::into),
            bytes: Vec::new(),
        }
    }

    fn is_full(&self) -> bool {
        self.bytes.len() > limits::OUTPUT_BYTES
    }

    fn drain(&mut self) {
        let Some(pipe) = &self.pipe else { return };
        let room = (limits::OUTPUT_BYTES + 1 - self.bytes.len()) as u64;
        if !pipe.take(room).read_to_end(&mut self.bytes).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            self.pipe = None;
        }
    }
}

/// Collects output until `is_done`, and says whether that came before the deadline.
fn pump(
    streams: &mut [Stream; 2],
    exit: Option<&OwnedFd>,
    deadline: Instant,
    is_done: impl Fn(&[Stream; 2]) -> bool,
) -> bool {
    while !is_done(streams) {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
        let pipes =
            streams.iter().filter_map(|stream| stream.pipe.as_ref()).map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut watched: Vec<_> = pipes.chain(exit.map(|exit| PollFd::new(exit, PollFlags::IN))).collect();
        let wait = if exit.is_some() { left } else { left.min(POLL_INTERVAL) };
        // An interrupted wait is only a shorter one.
        let _ = rustix::event::poll(&mut watched, Timespec::try_from(wait).ok().as_ref());
        streams.iter_mut().for_each(Stream::drain);
    }
    true
}

/// Leaves the child unreaped, so that its group can still be signalled safely.
fn has_exited(pid: Pid) -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(rustix::process::waitid(WaitId::Pid(pid), options), Ok(None))
}

fn kill_group(pid: Pid) {
    // It fails only if the group is already gone.
    let _ = rustix::process::kill_process_group(pid, Signal::KILL);
}
