//! Between the engine's types and the WIT world's, which are frozen.

use super::bindings::gpucheck::check::types as wit;
use crate::host::{Finished, PerfScope, RunOptions};
use crate::kernel_log::Record;
use crate::machine::{Enclosure, Fault, FaultKind, Metadata, Output, Process, ProcessEntry, User};
use crate::pack::params::Value;
use crate::report::{Action, Status, Verdict};

impl From<Fault> for wit::Fault {
    fn from(Fault { kind, message, errno }: Fault) -> Self {
        let kind = match kind {
            FaultKind::Absent => wit::FaultKind::Absent,
            FaultKind::NoAccess => wit::FaultKind::NoAccess,
            FaultKind::Timeout => wit::FaultKind::Timeout,
            FaultKind::Garbled => wit::FaultKind::Garbled,
            FaultKind::Failed => wit::FaultKind::Failed,
            FaultKind::NotRecorded | FaultKind::Denied => wit::FaultKind::Other,
        };
        Self { kind, message, errno }
    }
}

impl From<wit::Fault> for Fault {
    fn from(wit::Fault { kind, message, errno }: wit::Fault) -> Self {
        let kind = match kind {
            wit::FaultKind::Absent => FaultKind::Absent,
            wit::FaultKind::NoAccess => FaultKind::NoAccess,
            wit::FaultKind::Timeout => FaultKind::Timeout,
            wit::FaultKind::Garbled => FaultKind::Garbled,
            wit::FaultKind::Failed => FaultKind::Failed,
            wit::FaultKind::Other => FaultKind::Denied,
        };
        Self { kind, message, errno }
    }
}

impl From<wit::Verdict> for Verdict {
    fn from(verdict: wit::Verdict) -> Self {
        Self::combine(verdict.findings.into_iter().map(Into::into).collect(), &verdict.healthy)
    }
}

impl From<wit::Finding> for Verdict {
    fn from(finding: wit::Finding) -> Self {
        let verdict = match finding.status {
            wit::Status::Skip => Self::new(Status::Skip, finding.message),
            wit::Status::Pass => Self::new(Status::Pass, finding.message),
            wit::Status::Unknown => Self::unseen(finding.message),
            wit::Status::Warn => Self::new(Status::Warn, finding.message),
            wit::Status::Fail => Self::new(Status::Fail, finding.message),
        };
        let action = match finding.action {
            wit::Action::None => Action::None,
            wit::Action::Configure => Action::Configure,
            wit::Action::RestartJob => Action::RestartJob,
            wit::Action::ResetGpu => Action::ResetGpu,
            wit::Action::Reboot => Action::Reboot,
            wit::Action::ContactVendor => Action::ContactVendor,
        };
        let verdict = verdict.on(&finding.subject).with_fix(&finding.fix).with_action(action).at(finding.unix_time);
        finding.data.into_iter().fold(verdict, |verdict, (key, value)| verdict.with_data(&key, value.into()))
    }
}

impl From<Value> for wit::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Integer(value) => Self::Integer(value),
            Value::Float(value) => Self::Float(value),
            Value::Boolean(value) => Self::Boolean(value),
            Value::Text(value) => Self::Text(value),
            Value::Integers(items) => Self::Integers(items),
            Value::Texts(items) => Self::Texts(items),
        }
    }
}

impl From<Metadata> for wit::Metadata {
    fn from(Metadata { kind, size, mode, uid, gid }: Metadata) -> Self {
        Self { kind: kind.name().into(), size, mode, uid, gid }
    }
}

impl From<wit::RunOptions> for RunOptions {
    fn from(options: wit::RunOptions) -> Self {
        Self {
            timeout_ms: options.timeout_ms,
            env: options.env.into_iter().map(|(name, value)| (name, Some(value))).collect(),
        }
    }
}

impl From<Finished> for wit::Output {
    fn from(finished: Finished) -> Self {
        let Output { exit_code, signal, stdout, stderr, timed_out, truncated, missing } = finished.output;
        Self { exit_code, signal, stdout, stderr, timed_out, truncated, missing }
    }
}

impl From<User> for wit::User {
    fn from(User { uids, gids, name, groups, capabilities, limits, cwd, .. }: User) -> Self {
        Self {
            uids: uids.into(),
            gids: gids.into(),
            name,
            groups,
            capabilities,
            limits: limits.into_iter().collect(),
            cwd,
        }
    }
}

impl From<ProcessEntry> for wit::ProcessEntry {
    fn from(ProcessEntry { pid, uid, name, args }: ProcessEntry) -> Self {
        Self { pid, uid, name, args }
    }
}

impl From<Process> for wit::Process {
    fn from(Process { pid, name, args, user, env, libraries }: Process) -> Self {
        Self {
            entry: wit::ProcessEntry { pid, uid: user.uid, name, args },
            user: user.into(),
            env: env.map(Vec::from_iter),
            libraries,
        }
    }
}

impl From<Enclosure> for wit::Enclosure {
    fn from(Enclosure { runtime, evidence }: Enclosure) -> Self {
        Self { runtime, evidence }
    }
}

impl From<wit::PerfScope> for PerfScope {
    fn from(scope: wit::PerfScope) -> Self {
        match scope {
            wit::PerfScope::ThisProcess => Self::Own,
            wit::PerfScope::Target => Self::Target,
            wit::PerfScope::System => Self::System,
        }
    }
}

impl From<Record> for wit::LogRecord {
    fn from(Record { message, unix_time, uptime }: Record) -> Self {
        Self { message, unix_time, uptime }
    }
}
