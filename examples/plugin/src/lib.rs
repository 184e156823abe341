//! Finds a missing DIMM by comparing the memory of the NUMA nodes.

use gpucheck_sdk::{Action, Fault, FaultKind, Result, Value, Verdict, fail, host, skip};

const NODES: &str = "/sys/devices/system/node";
const FIX: &str = "sudo dmidecode --type memory\n# Reseat or replace the DIMM that shows no size.";

gpucheck_sdk::export!(balance);

fn balance() -> Result<Verdict> {
    let Some(Value::Integer(tolerance)) = host::param("tolerance_percent")? else {
        return Err(Fault::new(FaultKind::Other, "the pack needs an integer `tolerance_percent`"));
    };
    let nodes = nodes_with_cpus()?;
    if nodes.len() < 2 {
        return Ok(skip("there are no two NUMA nodes to compare").into());
    }
    let largest = nodes.iter().map(|node| node.mib).max().unwrap_or_default();
    let least = largest * (100 - tolerance.clamp(0, 100)) / 100;
    let findings = nodes.iter().filter(|node| node.mib < least).map(|node| {
        fail(format!("{} GiB, where the largest node has {} GiB", node.mib / 1024, largest / 1024))
            .on(&node.name)
            .fix(FIX)
            .action(Action::ContactVendor)
    });
    Ok(Verdict::of(findings, format!("{} nodes of about {} GiB", nodes.len(), largest / 1024)))
}

struct Node {
    name: String,
    mib: i64,
}

fn nodes_with_cpus() -> Result<Vec<Node>> {
    // A kernel built without NUMA has no such folder.
    let names = if host::exists(NODES)? { host::list(NODES)? } else { Vec::new() };
    let mut nodes = Vec::new();
    for name in names.into_iter().filter(|name| name.starts_with("node")) {
        if !host::read(&format!("{NODES}/{name}/cpulist"))?.trim().is_empty() {
            nodes.push(Node { mib: total_mib(&format!("{NODES}/{name}/meminfo"))?, name });
        }
    }
    Ok(nodes)
}

/// Reads the line `Node 0 MemTotal:   792580096 kB`.
fn total_mib(path: &str) -> Result<i64> {
    let text = host::read(path)?;
    let kib = text.split_whitespace().skip_while(|&word| word != "MemTotal:").nth(1);
    match kib.map(str::parse::<i64>) {
        Some(Ok(kib)) => Ok(kib / 1024),
        _ => Err(Fault::new(FaultKind::Garbled, format!("{path} has no MemTotal"))),
    }
}

#[cfg(test)]
mod tests {
    use gpucheck_sdk::{Status, fake::Machine};

    use super::*;

    /// A machine with one NUMA node for each list of CPUs and size in GiB.
    fn machine(nodes: &[(&str, i64)]) -> Machine {
        let mut machine = Machine::new().param("tolerance_percent", Value::Integer(5));
        for (index, &(cpus, gib)) in nodes.iter().enumerate() {
            machine = machine
                .file(&format!("{NODES}/node{index}/cpulist"), cpus)
                .file(&format!("{NODES}/node{index}/meminfo"), format!("Node {index} MemTotal: {} kB\n", gib << 20));
        }
        machine
    }

    #[test]
    fn the_kernels_reservations_are_tolerated() -> Result<()> {
        assert_eq!(machine(&[("0-95", 751), ("96-191", 756)]).run(balance)?.status(), Status::Pass);
        Ok(())
    }

    #[test]
    fn only_the_small_node_is_named() -> Result<()> {
        let verdict = machine(&[("0-95", 756), ("96-191", 693)]).run(balance)?;
        assert_eq!(verdict.status(), Status::Fail);
        assert_eq!(Vec::from_iter(verdict.findings.iter().map(|finding| &finding.subject)), ["node1"]);
        Ok(())
    }

    #[test]
    fn gpu_memory_is_not_compared() -> Result<()> {
        assert_eq!(machine(&[("0-71", 480), ("\n", 96)]).run(balance)?.status(), Status::Skip);
        Ok(())
    }

    #[test]
    fn a_garbled_file_is_no_pass() {
        let machine = machine(&[("0-95", 756), ("96-191", 756)]).file(&format!("{NODES}/node1/meminfo"), "");
        assert_eq!(machine.run(balance).map_err(|fault| fault.kind), Err(FaultKind::Garbled));
    }
}
