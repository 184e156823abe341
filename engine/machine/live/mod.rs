//! The real machine. Only this module makes system calls on a check's behalf.

mod children;
mod files;
mod kernel_log;
mod leftovers;
mod loader;
mod perf;
mod processes;
mod programs;
pub(crate) mod trust;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use children::Children;
use files::Files;
use programs::Programs;
use tempfile::TempDir;
use wildmatch::WildMatch;

use super::{Answer, Fault, Origin, Output, Platform, Request, Source, Variables, platform};
use crate::sync::lock;

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// Where the host's files are mounted, when gpucheck itself is in a container.
    pub root: Option<PathBuf>,
    /// Lets root run programs and load libraries that another user can write.
    pub allow_untrusted: bool,
    /// The name that the cluster knows this machine by.
    pub hostname: Option<String>,
    /// A folder, locked for this run, in which to keep track of commands from one run to the next.
    pub notes: Option<PathBuf>,
}

pub(crate) struct Live {
    options: Options,
    files: Files,
    programs: Programs,
    children: Children,
    temp_dirs: Mutex<HashMap<String, TempDir>>,
}

impl Live {
    pub(crate) fn new(options: Options) -> Self {
        Self {
            files: Files::new(options.root.clone()),
            programs: Programs::new(&options),
            children: Children::new(options.notes.clone()),
            temp_dirs: Mutex::default(),
            options,
        }
    }

    /// Runs one of the operator's own tools, such as kubectl, with this process's environment.
    pub(crate) fn run_for_operator(&self, program: &str, args: &[String], timeout: Duration) -> Result<Output, Fault> {
        self.children.run(Command::new(self.programs.own(program)?).args(args), timeout)
    }

    fn observe(&self, request: &Request) -> Result<Answer, Fault> {
        Ok(match request {
            Request::Entry(path) => self.files.entry(path)?.into(),
            Request::List(path) => self.files.list(path)?.into(),
            Request::Read(path) => Answer::Bytes(self.files.read(path)?.into()),
            Request::Access { path, bits } => self.files.access(path, *bits)?.into(),
            Request::FreeSpace(path) => self.files.free_space(path)?.into(),
            Request::TempFile(folder) => self.files.temp_file(folder)?.into(),
            Request::TempDir { owner } => self.temp_dir(owner)?.into(),
            Request::KeepTempDir { owner } => self.keep_temp_dir(owner)?.into(),
            Request::Open(path) => self.files.open_device(path)?.into(),
            Request::ReadDevice { path, offset, length } => {
                Answer::Bytes(self.files.read_device(path, *offset, *length)?.into())
            }
            Request::Which { name, tools } => self.programs.find(name, tools)?.path.into(),
            Request::Run { argv, tools, child } => {
                self.children.run(&mut self.programs.command(argv, tools, &child.env)?, child.timeout())?.into()
            }
            Request::Load { path, child } => loader::load(self, path, child)?.into(),
            Request::Variables(pattern) => variables(pattern).into(),
            Request::User => processes::user(&self.files)?.into(),
            Request::Process { pid, variables } => processes::process(&self.files, *pid, variables)?.into(),
            Request::Processes(pattern) => processes::running(&self.files, pattern)?.into(),
            Request::Platform => self.platform().into(),
            Request::PerfEvent { target, kernel, event } => perf::open(&self.files, *target, *kernel, event)?.into(),
            Request::KernelLog(words) => Answer::Log(kernel_log::read(self, words)?.into()),
        })
    }

    fn temp_dir(&self, owner: &str) -> Result<String, Fault> {
        let folder = tempfile::Builder::new().prefix("gpucheck-").tempdir()?;
        let path = folder.path().display().to_string();
        lock(&self.temp_dirs).insert(owner.into(), folder);
        Ok(path)
    }

    fn keep_temp_dir(&self, owner: &str) -> Result<(), Fault> {
        let kept = lock(&self.temp_dirs).remove(owner).map(TempDir::keep);
        kept.map(drop).ok_or_else(|| Fault::denied("there is no temporary folder to keep: call temp_dir() first"))
    }

    fn platform(&self) -> Platform {
        let platform = platform::detect(self);
        // With a host's files mounted, it is the host that is judged, not the container around us.
        Platform { container: platform.container.filter(|_| self.options.root.is_none()), ..platform }
    }
}

impl Source for Live {
    fn origin(&self) -> Origin {
        // /proc gives the reader's own host name, wherever it is mounted.
        let file = if self.options.root.is_some() { "/etc/hostname" } else { "/proc/sys/kernel/hostname" };
        let is_name = |line: &&str| !line.is_empty() && !line.starts_with('#');
        let written = || Some(self.files.read_text(file).ok()?.lines().map(str::trim).find(is_name)?.to_owned());
        let hostname = self.options.hostname.clone().or_else(written);
        let hostname = hostname.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
        Origin { hostname, now: jiff::Timestamp::now(), has_files: true }
    }

    fn answer(&self, request: &Request) -> Result<Answer, Fault> {
        let starts_child = request.starts_child();
        // What gpucheck itself lacks says nothing about the machine, so no check may judge it.
        let lacking = |fault: Fault, advice: &str| Fault::denied(format!("gpucheck cannot go on: {fault}; {advice}"));
        self.observe(request).map_err(|fault| match fault.errno.as_deref() {
            Some("EMFILE" | "ENFILE") => lacking(fault, "raise `ulimit -n`"),
            Some("EAGAIN" | "ENOMEM") if starts_child => lacking(fault, "raise `ulimit -u` or `ulimit -v`"),
            Some("ECHILD") if starts_child => lacking(fault, "SIGCHLD must not be ignored"),
            _ => fault,
        })
    }

    fn may_block(&self) -> bool {
        true
    }

    fn close(&self) {
        self.children.end_all();
        lock(&self.temp_dirs).clear();
    }
}

fn variables(pattern: &str) -> Variables {
    let wanted = WildMatch::new(pattern);
    let all = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
    all.filter(|(name, _)| wanted.matches(name)).collect()
}
