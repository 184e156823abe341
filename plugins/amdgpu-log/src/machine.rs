//! What the machine's present state adds to its log. A file that cannot be read proves nothing.

use gpucheck_sdk::{Value, host};

use crate::kind::Kind;
use crate::ledger::Incident;

const DEVICES: &str = "/sys/bus/pci/devices";
const KFD_NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// The check that already fails for this fault, so that the log need only say when it happened.
pub fn reporting_check(incident: &Incident) -> Option<&'static str> {
    let on_device = |shows: fn(&str) -> bool| incident.device.as_deref().is_some_and(shows);
    match incident.kind {
        Kind::UnknownSymbol if host::exists("/sys/module/amdgpu") == Ok(false) => Some("driver.loaded"),
        kind if kind.stops_a_start() && on_device(is_unbound) => Some("driver.bound"),
        kind if kind.follows_a_loss() && on_device(reads_as_gone) => Some("pcie.link"),
        Kind::BadPageLimit if on_device(has_too_many_bad_pages) => Some("pages.retired"),
        Kind::ComputeRefused if lacks_compute_node() == Some(true) => Some("driver.compute"),
        Kind::PcieFatal if on_device(has_fatal_pcie_errors) => Some("pcie.aer"),
        Kind::Uncorrectable | Kind::PoisonConsumed => uncorrectable_check(incident.device.as_deref()?),
        Kind::Xgmi => uncorrectable_check(incident.device.as_deref()?).filter(|check| *check == "xgmi.errors"),
        Kind::FatalInterrupt | Kind::RasReset => bound_gpus()?.iter().find_map(|gpu| uncorrectable_check(gpu)),
        _ => None,
    }
}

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

fn is_unbound(gpu: &str) -> bool {
    host::exists(&format!("{DEVICES}/{gpu}")) == Ok(true)
        && host::link_target(&format!("{DEVICES}/{gpu}/driver")) == Ok(None)
}

/// Whether KFD has fewer GPU nodes than there are GPUs, which it can only if one is missing.
fn lacks_compute_node() -> Option<bool> {
    let mut gpu_nodes = 0;
    for node in host::list(KFD_NODES).ok()? {
        gpu_nodes += usize::from(counts(&host::read(&format!("{KFD_NODES}/{node}/properties")).ok()?, "simd_count "));
    }
    Some(gpu_nodes < bound_gpus()?.len())
}

/// A device that is gone reads as all ones.
fn reads_as_gone(gpu: &str) -> bool {
    attribute(gpu, "current_link_width").trim() == "63"
}

fn has_too_many_bad_pages(gpu: &str) -> bool {
    let Ok(Some(Value::Integer(limit))) = host::param("bad_page_threshold") else { return false };
    attribute(gpu, "ras/gpu_vram_bad_pages").lines().count() as i64 >= limit
}

fn has_fatal_pcie_errors(gpu: &str) -> bool {
    counts(&attribute(gpu, "aer_dev_fatal"), "TOTAL_ERR_FATAL ")
}

fn uncorrectable_check(gpu: &str) -> Option<&'static str> {
    let mut counters = host::list(&format!("{DEVICES}/{gpu}/ras")).ok()?;
    counters.retain(|name| name.ends_with("_err_count") || name.starts_with("aca_"));
    let block = counters.iter().find(|name| counts(&attribute(gpu, &format!("ras/{name}")), "ue: "))?;
    Some(if block.contains("xgmi") { "xgmi.errors" } else { "ecc.uncorrectable" })
}

/// The text of one of a GPU's files, or none of it.
fn attribute(gpu: &str, name: &str) -> String {
    host::read(&format!("{DEVICES}/{gpu}/{name}")).unwrap_or_default()
}

/// Whether the text has a number above zero after this label.
fn counts(text: &str, label: &str) -> bool {
    text.lines().any(|line| line.strip_prefix(label).and_then(|count| count.parse::<u64>().ok()) > Some(0))
}
