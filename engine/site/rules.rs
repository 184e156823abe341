//! The parts of a policy that change verdicts. Bundles store these, so they only grow.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use crate::pack::manifest::{Capabilities, Manifest};
use crate::report::{Action, CheckReport, Finding, PackReport, Probe, Severity, SkipReason, Status, Verdict};
use crate::run::CheckPattern;
use crate::{Pack, text};

/// The name under which a report speaks of the policy itself.
const POLICY_PACK: &str = "site-policy";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rules {
    pub waivers: Vec<Waiver>,
    pub acknowledgements: Vec<Acknowledgement>,
    pub denials: Vec<Denial>,
}

/// Forgives what some checks find, until it expires.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Waiver {
    pub check: String,
    pub device: Option<Device>,
    pub reason: String,
    pub expires: Timestamp,
    pub origin: String,
}

/// Forgives what a device logged up to a moment, for good.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Acknowledgement {
    pub device: Device,
    pub reason: String,
    pub until: Timestamp,
    pub origin: String,
}

/// Takes capabilities from the packs whose names match.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Denial {
    pub packs: String,
    pub capabilities: Vec<Capability>,
    pub origin: String,
}

/// A key of a manifest's `[capabilities]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Capability(pub String);

/// A glob on a finding's subject. A PCI address matches however a tool spells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Device(String);

impl Rules {
    /// Turns each forgiven finding into a skip that still says what was found.
    pub(crate) fn forgive(&self, pack: &str, id: &str, mut verdict: Verdict, now: Timestamp) -> Verdict {
        let mut has_changed = false;
        for finding in verdict.findings.iter_mut().filter(|found| matches!(found.status, Status::Warn | Status::Fail)) {
            let Some(excuse) = self.excuse(pack, id, finding, now) else { continue };
            *finding = Finding {
                status: Status::Skip,
                skip_reason: Some(SkipReason::Waived),
                message: format!("{excuse}; was {}: {}", finding.status, finding.message),
                action: Action::None,
                fix: String::new(),
                is_inconclusive: false,
                ..finding.clone()
            };
            has_changed = true;
        }
        if has_changed { recombined(verdict) } else { verdict }
    }

    /// A warning about the rules that are not in force, if any bears on these checks.
    pub(crate) fn lapses(&self, checks: &[CheckReport], now: Timestamp) -> Option<(PackReport, CheckReport)> {
        let bears = |waiver: &&Waiver| checks.iter().any(|check| waiver.covers(&check.pack, &check.id));
        let expired = self.waivers.iter().filter(|waiver| waiver.expires <= now).filter(bears).map(|waiver| {
            let Waiver { expires, reason, origin, .. } = waiver;
            format!("the waiver of {waiver} expired at {expires:.0} ({reason}); see {origin}")
        });
        let early = self.acknowledgements.iter().filter(|entry| entry.until > now).map(|entry| {
            let Acknowledgement { device, until, origin, .. } = entry;
            format!("the acknowledgement of {device} is ignored, since {until:.0} has not come yet; see {origin}")
        });
        let warnings: Vec<_> = expired.chain(early).map(|message| Verdict::new(Status::Warn, message)).collect();
        (!warnings.is_empty()).then(|| policy_report(Verdict::combine(warnings, "").with_action(Action::Configure)))
    }

    /// The capabilities that a pack declares and may not have.
    pub(crate) fn denied(&self, pack: &Pack) -> Vec<String> {
        let denials = self.denials.iter().filter(|denial| WildMatch::new(&denial.packs).matches(pack.name()));
        let named: Vec<_> = denials.flat_map(|denial| &denial.capabilities).map(|Capability(key)| &**key).collect();
        if named.is_empty() {
            return Vec::new();
        }
        // Reading a file or a device would show what `stat` does.
        let is_denied =
            |key: &str| named.contains(&key) || (named.contains(&"stat") && matches!(key, "read" | "devices"));
        let none = by_key(&Capabilities::default());
        let declared = by_key(&pack.manifest.capabilities).into_iter().filter(|(key, grant)| none[key] != *grant);
        declared.map(|(key, _)| key).filter(|key| is_denied(key)).collect()
    }

    /// A pack's manifest, less what it is denied.
    pub(crate) fn allowed<'a>(&self, pack: &'a Pack) -> Cow<'a, Manifest> {
        let denied = self.denied(pack);
        if denied.is_empty() {
            return Cow::Borrowed(&pack.manifest);
        }
        let mut kept = by_key(&pack.manifest.capabilities);
        kept.retain(|key, _| !denied.contains(key));
        let mut manifest = pack.manifest.clone();
        manifest.capabilities = serde_json::from_value(kept.into()).unwrap_or_default();
        Cow::Owned(manifest)
    }

    fn excuse(&self, pack: &str, id: &str, finding: &Finding, now: Timestamp) -> Option<String> {
        let acknowledged = self.acknowledgements.iter().find(|Acknowledgement { device, until, .. }| {
            *until <= now && finding.occurred_utc.is_some_and(|time| time <= *until) && device.matches(&finding.subject)
        });
        let waived = self.waivers.iter().find(|waiver| {
            let is_for_device = waiver.device.as_ref().is_none_or(|device| device.matches(&finding.subject));
            now < waiver.expires && is_for_device && waiver.covers(pack, id)
        });
        let acknowledged =
            acknowledged.map(|entry| format!("acknowledged up to {:.0} ({})", entry.until, entry.reason));
        acknowledged.or_else(|| waived.map(|waiver| format!("waived until {:.0} ({})", waiver.expires, waiver.reason)))
    }
}

/// A check with nothing worse than a forgiven finding is waived, and not passed: its title does not hold.
fn recombined(Verdict { findings, data, .. }: Verdict) -> Verdict {
    let verdict = Verdict { data, ..Verdict::of_findings(findings, "") };
    if verdict.status > Status::Pass || verdict.skip_reason.is_some_and(SkipReason::is_unseen) {
        return verdict;
    }
    let detail = crate::report::describe(&verdict.findings);
    Verdict { status: Status::Skip, skip_reason: Some(SkipReason::Waived), detail, ..verdict }
}

fn policy_report(verdict: Verdict) -> (PackReport, CheckReport) {
    let pack = PackReport {
        name: POLICY_PACK.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        source: "built in".into(),
        digest: String::new(),
        facts: Map::new(),
    };
    let check = CheckReport {
        pack: POLICY_PACK.into(),
        id: "policy.current".into(),
        group: "policy".into(),
        title: "Every waiver and acknowledgement is in force".into(),
        severity: Severity::Warning,
        probe: Probe::Passive,
        depends: Vec::new(),
        status: verdict.status,
        skip_reason: None,
        detail: verdict.detail,
        remediation: "# Renew or remove the entry in the site's policy.\ngpucheck config show".into(),
        data: Map::new(),
        findings: verdict.findings,
        requests: Vec::new(),
        duration: std::time::Duration::ZERO,
    };
    (pack, check)
}

fn by_key(capabilities: &Capabilities) -> Map<String, Value> {
    serde_json::to_value(capabilities).and_then(serde_json::from_value).unwrap_or_default()
}

impl Waiver {
    fn covers(&self, pack: &str, id: &str) -> bool {
        CheckPattern::new(&self.check).matches(pack, id)
    }
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.check)?;
        self.device.iter().try_for_each(|device| write!(f, " on {device}"))
    }
}

impl TryFrom<String> for Capability {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        let known = by_key(&Capabilities::default());
        if known.contains_key(&key) {
            return Ok(Self(key));
        }
        Err(text::unknown("capability", &key, known.keys().map(String::as_str)))
    }
}

impl Device {
    pub(crate) fn is_address_or_glob(&self) -> bool {
        pci_address(&self.0).is_some() || self.0.contains('*')
    }

    pub(crate) fn matches(&self, subject: &str) -> bool {
        WildMatch::new(&self.0).matches(pci_address(subject).as_deref().unwrap_or(subject))
    }
}

impl TryFrom<String> for Device {
    type Error = &'static str;

    fn try_from(glob: String) -> Result<Self, Self::Error> {
        match glob.trim() {
            "" => Err("the device must not be empty"),
            glob => Ok(Self(pci_address(glob).unwrap_or_else(|| glob.into()))),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `00000000:4E:00.0`, `0000:4e:00` and `4e:00.0` all give `0000:4e:00.0`.
fn pci_address(text: &str) -> Option<String> {
    let (slot, function) = text.split_once('.').unwrap_or((text, "0"));
    let number = |digits| u32::from_str_radix(digits, 16).ok();
    let (domain, bus, device) = match slot.split(':').map(number).collect::<Option<Vec<_>>>()?[..] {
        [bus, device] => (0, bus, device),
        [domain, bus, device] => (domain, bus, device),
        _ => return None,
    };
    Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{:x}", number(function)?))
}
