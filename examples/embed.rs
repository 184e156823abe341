//! A node agent in miniature: it runs the checks in its own process, and acts on the findings.
//!
//! `cargo run --example embed` judges this machine, and `-- FILE.toml` a described one.

use std::process::ExitCode;
use std::time::Duration;

use gpucheck::{Machine, Pack, Run, Status};

fn main() -> gpucheck::Result<ExitCode> {
    let machine = match std::env::args_os().nth(1) {
        Some(description) => Machine::described(description)?,
        None => Machine::live(),
    };
    let packs = Pack::embedded_names().map(Pack::embedded).collect::<Result<Vec<_>, _>>()?;
    let run = Run::new(packs).where_applicable().set("host.min_gpus", "1")?.timeout(Duration::from_secs(30));
    let report = run.execute(&machine)?;

    for check in report.checks.iter().filter(|check| check.status == Status::Fail) {
        println!("{}/{}: {}", check.pack, check.id, check.detail);
        for finding in check.findings.iter().filter(|finding| !finding.subject.is_empty()) {
            println!("  {}: {}, action: {}", finding.subject, finding.status, finding.action);
        }
    }
    let decision = match report.exit_code() {
        0 => "keep in service",
        1 => "drain",
        _ => "look into",
    };
    println!("{decision} {}", report.hostname);
    Ok(report.exit_code().into())
}
