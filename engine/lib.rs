//! Tells whether a Linux GPU machine is healthy, and whether a profiler or debugger will work on it.
//!
//! A [`Run`] of some [`Pack`]s on a [`Machine`] gives a [`Report`]:
//!
//! ```
//! use gpucheck::{Machine, Pack, Run, Status};
//!
//! let run = Run::new([Pack::embedded("amd-instinct")?]).set("amd-instinct.expected_gpus", "8")?;
//! let report = run.execute(&Machine::live())?;
//! for check in report.checks.iter().filter(|check| check.status == Status::Fail) {
//!     println!("{}: {}", check.id, check.detail);
//! }
//! # Ok::<(), gpucheck::Error>(())
//! ```
//!
//! The library never prints or exits, installs no signal handler and needs no async runtime.

mod archive;
mod atomic;
mod authoring;
mod bundle;
#[doc(hidden)]
pub mod cli;
mod diagnose;
mod distribution;
mod error;
mod fleet;
mod host;
mod hostlist;
mod kernel_log;
mod limits;
mod machine;
mod pack;
mod packed;
mod parse;
mod path;
mod report;
mod run;
mod runtime;
mod site;
mod slurm;
mod sync;
#[cfg(test)]
mod testing;
mod text;

pub use error::{Error, Result};
pub use machine::Machine;
pub use pack::Pack;
pub use report::{Action, CheckReport, Finding, PackReport, Probe, Report, Severity, SkipReason, Status, Summary};
pub use run::Run;
