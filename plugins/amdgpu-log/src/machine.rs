//! What the machine's present state adds to its log. A file that cannot be read proves nothing.

use gpucheck_sdk::host;

use crate::kind::Kind;
use crate::ledger::Incident;

const DEVICES: &str = "/sys/bus/pci/devices";

/// Whether it is an error on a PCIe port that is known to lead to no GPU.
pub fn is_unrelated(incident: &Incident) -> bool {
    let leads_elsewhere = |port: &str| {
        let below = format!("{}/", host::real_path(&format!("{DEVICES}/{port}")).ok()?);
        let is_below = |gpu: &String| {
            host::real_path(&format!("{DEVICES}/{gpu}")).map_or(true, |path| (path + "/").starts_with(&below))
        };
        Some(!bound_gpus()?.iter().any(is_below))
    };
    incident.kind == Kind::PortError && incident.device.as_deref().and_then(leads_elsewhere) == Some(true)
}

fn bound_gpus() -> Option<Vec<String>> {
    let mut names = host::list("/sys/bus/pci/drivers/amdgpu").ok()?;
    names.retain(|name| name.contains(':'));
    Some(names)
}
