//! Groups lines into incidents, in one pass and in bounded space.

use gpucheck_sdk::LogRecord;
use incidents::Moment;

use crate::kind::Kind;
use crate::line;
use crate::patterns::{self, Meaning};

/// Lines this close belong together. The count of lines decides in a log that has no times.
const NEAR_SECONDS: f64 = 60.0;
const NEAR_LINES: usize = 200;
/// Past this many, further devices share one incident for each kind.
const MOST_INCIDENTS: usize = 200;
const MOST_PROCESSES: usize = 3;

/// Everything of one kind that happened on one device.
pub struct Incident {
    pub kind: Kind,
    /// Older kernels leave the address out of some messages.
    pub device: Option<String>,
    pub count: u32,
    /// The first line of the latest occurrence.
    pub evidence: String,
    /// The latest few processes that were named, oldest first.
    pub processes: Vec<String>,
    /// Whether the latest occurrence led to a reset.
    pub was_reset: bool,
    pub last: Place,
}

/// Where in the log a line stands.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub moment: Moment,
    line: usize,
}

/// The incidents so far.
#[derive(Default)]
pub struct Ledger {
    incidents: Vec<Incident>,
    here: Place,
    firmware_record: FirmwareRecord,
}

/// What an APEI record has said before it names the device's vendor.
#[derive(Default)]
struct FirmwareRecord {
    is_corrected: bool,
    device: Option<String>,
}

impl Ledger {
    /// Takes in the next line.
    pub fn read(&mut self, record: &LogRecord) {
        self.here = Place { moment: record.into(), line: self.here.line + 1 };
        let Some(meaning) = patterns::meaning(&record.message) else { return };
        let message = line::unprefixed(&record.message);
        if line::is_foreign(message) {
            return;
        }
        let device = line::address(message);
        match meaning {
            Meaning::Of(kind @ (Kind::Reset | Kind::RasReset)) => self.reset(kind, device, message),
            Meaning::Of(kind) => self.record(kind, device, message),
            Meaning::Culprit => self.blame(device, message),
            Meaning::ResetProgress if !self.is_resetting() => self.reset(Kind::Reset, device, message),
            Meaning::Started => self.incidents.retain(|past| !(past.kind.ends_at_start() && past.may_be_on(device))),
            Meaning::FirmwareRecord => self.read_firmware_record(device, message),
            Meaning::ResetProgress | Meaning::Ignored => {}
        }
    }

    /// The incidents, once those that only explain another are folded into it.
    pub fn close(mut self) -> Vec<Incident> {
        // Corrected errors dump their banks too, so the summary line decides how bad a dump is.
        for summary in [Kind::Corrected, Kind::Deferred, Kind::Uncorrectable] {
            self.fold(Kind::BankDump, summary, |_, _| {});
        }
        // Some firmware is optional, so a missing file matters only if the GPU then fails to start.
        for cause in [Kind::EngineFailed, Kind::FirmwareAbsent] {
            self.fold(cause, Kind::InitFailed, |cause, failure| {
                failure.evidence = format!("{}; {}", cause.evidence, failure.evidence);
                if cause.kind == Kind::FirmwareAbsent {
                    failure.kind = Kind::InitLackedFirmware;
                }
            });
        }
        self.incidents
    }

    fn record(&mut self, kind: Kind, device: Option<&str>, message: &str) {
        let here = self.here;
        let incident = self.incident(kind, device);
        if incident.count == 0 || kind.has_one_line() || !incident.last.is_near(here) {
            incident.count = incident.count.saturating_add(1);
            incident.evidence = line::gist(message);
            incident.was_reset = false;
        }
        incident.last = here;
        incident.blame(message);
    }

    fn incident(&mut self, kind: Kind, device: Option<&str>) -> &mut Incident {
        let position = |device: Option<&str>| {
            self.incidents.iter().position(|past| past.kind == kind && past.device.as_deref() == device)
        };
        // One event may print some of its lines with the address and some without.
        let continued = || {
            let continues =
                |past: &Incident| past.kind == kind && past.may_be_on(device) && past.last.is_near(self.here);
            self.incidents.iter().position(continues)
        };
        let (found, device) = match position(device) {
            None if self.is_full() => (position(None), None),
            found => (found.or_else(continued), device),
        };
        let index = found.unwrap_or_else(|| {
            self.incidents.push(Incident::new(kind));
            self.incidents.len() - 1
        });
        let incident = &mut self.incidents[index];
        if incident.device.is_none() {
            incident.device = device.map(str::to_owned);
        }
        incident
    }

    /// A reset is part of the incident that called for it, if there is one.
    fn reset(&mut self, kind: Kind, device: Option<&str>, message: &str) {
        let called_for_it = |past: &Incident| {
            let is_hang = matches!(past.kind, Kind::RingTimeout | Kind::QueueHang);
            !past.was_reset && (past.kind.resets_hive() || (kind == Kind::Reset && is_hang && past.may_be_on(device)))
        };
        let address = device.filter(|_| !self.is_full()).map(str::to_owned);
        match self.latest(called_for_it) {
            Some(cause) => {
                cause.was_reset = true;
                cause.device = cause.device.take().or(address);
            }
            None => self.record(kind, device, message),
        }
    }

    fn is_full(&self) -> bool {
        self.incidents.len() >= MOST_INCIDENTS
    }

    fn is_resetting(&mut self) -> bool {
        self.latest(|past| past.was_reset || matches!(past.kind, Kind::Reset | Kind::RasReset)).is_some()
    }

    fn blame(&mut self, device: Option<&str>, message: &str) {
        let names_process = |past: &Incident| matches!(past.kind, Kind::PageFault | Kind::RingTimeout);
        if let Some(incident) = self.latest(|past| names_process(past) && past.may_be_on(device)) {
            incident.blame(message);
        }
    }

    fn read_firmware_record(&mut self, device: Option<&str>, message: &str) {
        if let Some((_, severity)) = message.split_once("event severity: ") {
            let is_corrected = severity.starts_with("corrected") || severity.starts_with("info");
            self.firmware_record = FirmwareRecord { is_corrected, device: None };
        } else if message.contains("device_id: ") && device.is_some() {
            self.firmware_record.device = device.map(str::to_owned);
        } else if message.contains("vendor_id: 0x1002") && !self.firmware_record.is_corrected {
            let device = self.firmware_record.device.take();
            self.record(Kind::PortError, device.as_deref(), message);
        }
    }

    /// The latest such incident, if it is near the current line.
    fn latest(&mut self, wanted: impl Fn(&Incident) -> bool) -> Option<&mut Incident> {
        let near = self.incidents.iter_mut().filter(|past| past.last.is_near(self.here) && wanted(past));
        near.max_by_key(|past| past.last.line)
    }

    /// Merges each `minor` incident into a `major` one that is near it on the same device.
    fn fold(&mut self, minor: Kind, major: Kind, merge: fn(&Incident, &mut Incident)) {
        for index in (0..self.incidents.len()).rev() {
            let part = &self.incidents[index];
            let holds_it = |whole: &Incident| {
                whole.kind == major && whole.may_be_on(part.device.as_deref()) && whole.last.is_near(part.last)
            };
            if part.kind == minor
                && let Some(whole) = self.incidents.iter().position(holds_it)
                && let Ok([part, whole]) = self.incidents.get_disjoint_mut([index, whole])
            {
                merge(part, whole);
                self.incidents.remove(index);
            }
        }
    }
}

impl Incident {
    fn new(kind: Kind) -> Self {
        let (evidence, processes, last) = Default::default();
        Self { kind, device: None, count: 0, evidence, processes, was_reset: false, last }
    }

    fn may_be_on(&self, device: Option<&str>) -> bool {
        self.device.as_deref().zip(device).is_none_or(|(own, other)| own == other)
    }

    fn blame(&mut self, message: &str) {
        let Some(process) = line::process(message) else { return };
        self.processes.retain(|known| *known != process);
        if self.processes.len() == MOST_PROCESSES {
            self.processes.remove(0);
        }
        self.processes.push(process);
    }
}

impl Place {
    fn is_near(self, other: Self) -> bool {
        self.line.abs_diff(other.line) <= NEAR_LINES && self.moment.is_near(other.moment, NEAR_SECONDS)
    }
}
