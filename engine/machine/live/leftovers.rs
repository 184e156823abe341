//! Keeps a command that is stuck in a driver from being started again on top of itself.
//!
//! Each command has a note on disk while it runs, so the next run knows of it even if this one is killed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use sha2::{Digest, Sha256};

use crate::text;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The notes that earlier runs left in a folder, which only one run may use at a time.
pub(super) struct Leftovers {
    folder: PathBuf,
    earlier: Vec<(PathBuf, Group)>,
}

/// A process group. Its session and start time tell it from a later one with the same id.
#[derive(Clone, Copy, PartialEq)]
struct Group {
    id: i32,
    session: i64,
    started: i64,
}

/// A running command's note.
pub(super) struct Note(PathBuf, Group);

impl Leftovers {
    /// Kills what earlier runs left, since nobody is waiting for its output any more.
    pub(super) fn new(folder: PathBuf) -> Self {
        let files = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut earlier = Vec::new();
        for path in files {
            match Group::noted_in(&path).filter(Group::is_alive) {
                Some(group) => {
                    group.kill();
                    earlier.push((path, group));
                }
                None => drop(fs::remove_file(path)),
            }
        }
        Self { folder, earlier }
    }

    /// The id of an earlier run of this command that is still there at the deadline.
    pub(super) fn stuck(&self, command: &Command, deadline: Instant) -> Option<i32> {
        let name = name(command);
        let mut same = self.earlier.iter().filter(|(path, _)| path.file_stem().is_some_and(|stem| *stem == *name));
        let outlives = |group: &Group| {
            while group.is_alive() {
                if Instant::now() >= deadline {
                    return true;
                }
                std::thread::sleep(POLL_INTERVAL);
            }
            false
        };
        same.find(|(_, group)| outlives(group)).map(|(_, group)| group.id)
    }

    /// A command still runs if its note cannot be written.
    pub(super) fn note(&self, command: &Command, leader: Pid) -> Option<Note> {
        let group = Process::read(&format!("/proc/{}", leader.as_raw_pid()))?.group;
        let path = self.folder.join(format!("{}.{}", name(command), group.id));
        fs::write(&path, format!("{} {} {}\n", group.id, group.session, group.started)).ok()?;
        Some(Note(path, group))
    }
}

impl Note {
    /// The note stays if any of the group has survived being killed.
    pub(super) fn retire(self) {
        if !self.1.is_alive() {
            let _ = fs::remove_file(self.0);
        }
    }
}

impl Group {
    fn noted_in(path: &Path) -> Option<Self> {
        let note = fs::read_to_string(path).ok()?;
        let [id, session, started] = Vec::from_iter(note.split_whitespace())[..] else { return None };
        // To `kill`, group 1 means every process.
        let id = id.parse().ok().filter(|&id| id > 1)?;
        Some(Self { id, session: session.parse().ok()?, started: started.parse().ok()? })
    }

    /// The leader may be a wrapper that has died, while the real tool is stuck beneath it.
    fn is_alive(&self) -> bool {
        let is_gone = |id| rustix::process::test_kill_process_group(id) == Err(rustix::io::Errno::SRCH);
        let is_reused = || Process::read(&format!("/proc/{}", self.id)).is_some_and(|leader| leader.group != *self);
        if Pid::from_raw(self.id).is_none_or(is_gone) || is_reused() {
            return false;
        }
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        processes.filter_map(|entry| Process::read(entry.path().to_str()?)).any(|Process { group, has_exited }| {
            !has_exited && (group.id, group.session) == (self.id, self.session) && group.started >= self.started
        })
    }

    fn kill(self) {
        let _ = Pid::from_raw(self.id).map(|id| rustix::process::kill_process_group(id, Signal::KILL));
    }
}

struct Process {
    /// With this process's own start time.
    group: Group,
    has_exited: bool,
}

impl Process {
    fn read(folder: &str) -> Option<Self> {
        let stat = fs::read(format!("{folder}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // proc_pid_stat(5) numbers the fields from 1, and the second is a name that may hold anything.
        let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace());
        let number = |field: usize| fields.get(field - 3)?.parse::<i64>().ok();
        let group = Group { id: number(5)?.try_into().ok()?, session: number(6)?, started: number(22)? };
        // A process shows as a zombie once its first thread has gone, though another is stuck.
        Some(Self { group, has_exited: matches!(fields[0], "Z" | "X") && number(20)? <= 1 })
    }
}

/// The same for the same program, arguments and preloaded library, which is how one is tried.
fn name(command: &Command) -> String {
    let preloaded = command.get_envs().filter(|(name, _)| *name == "LD_PRELOAD").filter_map(|(_, value)| value);
    let mut hash = Sha256::new();
    for word in std::iter::once(command.get_program()).chain(command.get_args()).chain(preloaded) {
        hash.update(word.as_encoded_bytes());
        hash.update([0]);
    }
    text::hex(&hash.finalize()[..12])
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_process_that_only_has_the_same_id_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("sleep");
        let mut child = command.arg("30").process_group(0).spawn().unwrap();
        let Note(path, group) = Leftovers::new(folder.path().into()).note(&command, Pid::from_child(&child)).unwrap();
        fs::write(&path, format!("{} {} {}", group.id, group.session, group.started - 1)).unwrap();

        assert_eq!(Leftovers::new(folder.path().into()).stuck(&command, Instant::now()), None);
        assert!(group.is_alive() && !path.exists());
        child.kill().unwrap();
        child.wait().unwrap();
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn a_mangled_note_never_names_every_process(note in "(-?[0-2]{1,2}|x| |\n){0,7}") {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, note).unwrap();
            prop_assert!(Group::noted_in(file.path()).is_none_or(|group| group.id > 1));
        }
    }
}
