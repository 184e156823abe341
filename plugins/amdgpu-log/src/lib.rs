//! Judges the amdgpu driver's lines in the kernel log, for the `amd-instinct` pack.
//!
//! `patterns` says what a line means, `ledger` groups lines into incidents, `kind` says how bad each
//! is, and `finding` words it. Only [`hardware`] can fail, so one fault never fails two checks.

mod finding;
mod kind;
mod ledger;
mod line;
mod machine;
mod patterns;
#[cfg(test)]
mod tests;

use gpucheck_sdk::{Action, Finding, Result, Status, Verdict, host};

use crate::kind::Topic;
use crate::ledger::Ledger;

/// Several of the driver's lines, and those about its PCIe ports, do not contain its name.
const WORDS: [&str; 5] = ["amdgpu", "[drm", "kfd", "PCIe Bus Error", "[Hardware Error]"];

gpucheck_sdk::export!(hardware, hangs, jobs);

fn hardware() -> Result<Verdict> {
    judge(Topic::Hardware, "no hardware or driver fault is logged")
}

fn hangs() -> Result<Verdict> {
    judge(Topic::Hangs, "no hang or reset is logged")
}

fn jobs() -> Result<Verdict> {
    judge(Topic::Jobs, "no fault of a job is logged")
}

fn judge(topic: Topic, healthy: &str) -> Result<Verdict> {
    let mut ledger = Ledger::default();
    for record in host::kernel_log(&WORDS) {
        ledger.read(&record?);
    }
    let incidents = ledger.close().into_iter().filter(|incident| incident.kind.profile().topic == topic);
    // A saved log may be another machine's.
    let is_local = !host::kernel_log_is_saved(&WORDS.map(String::from))?;
    let relevant = incidents.filter(|incident| !(is_local && machine::is_unrelated(incident)));
    let mut verdict = Verdict::of(relevant.map(|incident| finding::describe(&incident)), healthy);
    // Advice to wait and see would contradict that of a failure.
    if verdict.status() == Status::Fail {
        let is_early_sign = |found: &&mut Finding| found.action == Action::None;
        verdict.findings.iter_mut().filter(is_early_sign).for_each(|found| found.fix.clear());
    }
    Ok(verdict)
}
