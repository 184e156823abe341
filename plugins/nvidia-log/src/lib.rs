//! Judges what the NVIDIA driver wrote to the kernel log: Xids, SXids and the faults that have neither.
//!
//! [`line`] reads lines as events, [`ledger`] groups events into incidents, [`catalog`] says what each
//! cause means, and [`finding`] words the result.

mod address;
mod catalog;
mod cause;
mod finding;
mod ledger;
mod line;
mod response;
#[cfg(test)]
mod tests;

use gpucheck_sdk::{Result, Value, Verdict, host};

use crate::cause::Ignored;
use crate::ledger::Ledger;
use crate::line::Reader;

const WORDS: [&str; 2] = [line::DRIVER, line::SWITCH];

fn incidents() -> Result<Verdict> {
    let ignored = Ignored { xids: codes("ignore_xids")?, sxids: codes("ignore_sxids")? };
    let (mut reader, mut ledger) = (Reader::default(), Ledger::default());
    for record in host::kernel_log(&WORDS) {
        if let Some(event) = reader.read(&record?).filter(|event| !ignored.covers(event.cause)) {
            ledger.record(event);
        }
    }
    Ok(finding::verdict(ledger.finish(), host::now()))
}

fn codes(param: &str) -> Result<Vec<i64>> {
    Ok(match host::param(param)? {
        Some(Value::Integers(codes)) => codes,
        _ => Vec::new(),
    })
}

gpucheck_sdk::export!(incidents);
