//! The pack's checks. After a change, build them into `plugin.wasm`:
//!
//! ```text
//! cargo build --release --target wasm32-unknown-unknown
//! gpucheck pack wrap target/wasm32-unknown-unknown/release/plugin.wasm --output plugin.wasm
//! ```

use gpucheck_sdk::{Action, Fault, FaultKind, Result, Value, Verdict, fail, host, pass};

gpucheck_sdk::export!(memory_size);

fn memory_size() -> Result<Verdict> {
    let Some(Value::Integer(least)) = host::param("min_gib")? else {
        return Err(Fault::new(FaultKind::Other, "the pack needs an integer `min_gib`"));
    };
    let gib = meminfo_kib("MemTotal")? / (1024 * 1024);
    if gib < least {
        return Ok(fail(format!("{gib} GiB, expected at least {least} GiB"))
            .fix("sudo dmidecode --type memory\n# Reseat or replace the DIMM that shows no size.")
            .action(Action::ContactVendor)
            .into());
    }
    Ok(pass(format!("{gib} GiB")).into())
}

/// Reads a line such as `MemTotal:   536870912 kB`.
fn meminfo_kib(key: &str) -> Result<i64> {
    let text = host::read("/proc/meminfo")?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    value
        .and_then(|value| value.split_whitespace().next()?.parse().ok())
        .ok_or_else(|| Fault::new(FaultKind::Garbled, format!("/proc/meminfo has no {key}")))
}

#[cfg(test)]
mod tests {
    use gpucheck_sdk::{Status, fake::Machine};

    use super::*;

    #[test]
    fn a_missing_dimm_fails() -> Result<()> {
        let machine = Machine::new().file("/proc/meminfo", "MemTotal: 469762048 kB\n");
        let needing = |gib| machine.clone().param("min_gib", Value::Integer(gib));
        assert_eq!(needing(448).run(memory_size)?.status(), Status::Pass);
        assert_eq!(needing(500).run(memory_size)?.status(), Status::Fail);
        Ok(())
    }
}
