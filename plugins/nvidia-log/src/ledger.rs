//! Grouping events into incidents.
//!
//! Events close together on one device are a burst, named after its gravest cause. Bursts with the same
//! name on one device are one incident. A bug report holds the log several times over, so each copy is
//! tallied apart, and the tallies are laid over each other and not added.

use std::collections::BTreeMap;
use std::mem;

use gpucheck_sdk::Status;
use incidents::Moment;

use crate::address::Address;
use crate::catalog::{self, Class};
use crate::cause::Cause;
use crate::line::Event;
use crate::response::Response;

/// A longer silence ends a burst.
const BURST_GAP_SECONDS: f64 = 60.0;
/// Lines from different CPUs can be this far out of order.
const JITTER_SECONDS: f64 = 1.0;
const MOST_COMPANIONS: usize = 8;

/// All that one cause did to one device.
pub struct Incident {
    /// The latest report of the cause itself.
    pub root: Event,
    /// Its last report or failure, so that acknowledging the cause does not forgive a failure that comes after.
    pub latest: Moment,
    pub reports: u32,
    pub bursts: u32,
    /// The other causes in its bursts.
    pub companions: Vec<Cause>,
    pub response: Response,
    /// The driver has since said that the GPU needs no recovery.
    pub recovered: bool,
}

#[derive(Default)]
pub struct Ledger {
    earlier_copies: Incidents,
    copy: Tally,
}

type Incidents = BTreeMap<(Option<Address>, Cause), Incident>;

/// The incidents of one copy of the log.
#[derive(Default)]
struct Tally {
    first: Option<Event>,
    latest: Moment,
    /// Each device's running burst, and the time of its last line.
    open: BTreeMap<Option<Address>, (Incident, Moment)>,
    closed: Incidents,
}

impl Ledger {
    pub fn record(&mut self, event: Event) {
        if self.copy.ends_before(&event) {
            self.end_copy();
        }
        self.copy.record(event);
    }

    /// The incidents, in order of address.
    pub fn finish(mut self) -> Vec<Incident> {
        self.end_copy();
        self.earlier_copies.into_values().collect()
    }

    fn end_copy(&mut self) {
        for incident in mem::take(&mut self.copy).finish().into_values() {
            file(&mut self.earlier_copies, incident, Incident::overlay);
        }
    }
}

impl Tally {
    /// A new copy shows as another kind of clock, a step back in time, or the very first line again.
    fn ends_before(&self, event: &Event) -> bool {
        let (latest, next) = (self.latest, event.moment);
        if self.first.is_none() || next == Moment::default() {
            return false;
        }
        let times = latest.unix_time.zip(next.unix_time).or(latest.uptime.zip(next.uptime));
        times.is_none_or(|(latest, next)| next < latest - JITTER_SECONDS) || self.first.as_ref() == Some(event)
    }

    fn record(&mut self, event: Event) {
        let (device, moment) = (event.device, event.moment);
        self.first.get_or_insert_with(|| event.clone());
        self.latest = moment;
        if event.cause == Cause::RECOVERED {
            return self.recover(device);
        }
        match self.open.get_mut(&device) {
            Some((burst, last)) if device.is_some() && last.is_near(moment, BURST_GAP_SECONDS) => {
                burst.extend(event);
                *last = moment;
            }
            _ => {
                self.close(device);
                self.open.insert(device, (Incident::new(event), moment));
            }
        }
    }

    fn recover(&mut self, device: Option<Address>) {
        self.close(device);
        for incident in self.closed.values_mut().filter(|incident| incident.root.device == device) {
            incident.recovered =
                incident.response.ends_with_recovery() || matches!(incident.root.cause, Cause::Recovery(_));
        }
    }

    fn close(&mut self, device: Option<Address>) {
        if let Some((burst, _)) = self.open.remove(&device) {
            file(&mut self.closed, burst, Incident::repeat);
        }
    }

    fn finish(mut self) -> Incidents {
        for (burst, _) in self.open.into_values() {
            file(&mut self.closed, burst, Incident::repeat);
        }
        self.closed
    }
}

fn file(incidents: &mut Incidents, incident: Incident, merge: fn(&mut Incident, Incident)) {
    let key = (incident.root.device, incident.root.cause);
    match incidents.get_mut(&key) {
        Some(known) => merge(known, incident),
        None => drop(incidents.insert(key, incident)),
    }
}

impl Incident {
    fn new(root: Event) -> Self {
        let response = catalog::look_up(root.cause).response;
        Self { latest: root.moment, root, reports: 1, bursts: 1, companions: Vec::new(), response, recovered: false }
    }

    /// Adds a line to this burst.
    fn extend(&mut self, mut event: Event) {
        let response = catalog::look_up(event.cause).response;
        self.response = self.response.max(response);
        if response.status() == Status::Fail {
            self.latest = event.moment;
        }
        if event.cause == self.root.cause {
            self.reports += 1;
        } else if gravity(event.cause) > gravity(self.root.cause) {
            self.reports = 1;
        } else {
            self.root.process = self.root.process.take().or(event.process);
            return self.accompany(event.cause);
        }
        event.process = event.process.or(self.root.process.take());
        self.latest = event.moment;
        let former = mem::replace(&mut self.root, event);
        self.accompany(former.cause);
    }

    /// Adds a later burst.
    fn repeat(&mut self, later: Self) {
        self.reports += later.reports;
        self.bursts += later.bursts;
        self.take_over(later, true);
    }

    /// Takes in the same incident as another copy of the log has it. A date is worth more than an uptime.
    fn overlay(&mut self, other: Self) {
        self.reports = self.reports.max(other.reports);
        self.bursts = self.bursts.max(other.bursts);
        let is_later = other.root.moment.unix_time >= self.root.moment.unix_time;
        self.take_over(other, is_later);
    }

    fn take_over(&mut self, other: Self, is_later: bool) {
        self.response = self.response.max(other.response);
        other.companions.into_iter().for_each(|cause| self.accompany(cause));
        if is_later {
            (self.root, self.latest, self.recovered) = (other.root, other.latest, other.recovered);
        }
    }

    fn accompany(&mut self, cause: Cause) {
        let is_root =
            cause == self.root.cause || (cause, self.root.cause) == (Cause::OffTheBus, Cause::OFF_THE_BUS_XID);
        if !is_root && !self.companions.contains(&cause) && self.companions.len() < MOST_COMPANIONS {
            self.companions.push(cause);
        }
    }
}

/// Which cause names a burst: a failure, then a cause and not its consequence, then the greater response,
/// then one with a code.
fn gravity(cause: Cause) -> impl Ord {
    let entry = catalog::look_up(cause);
    (entry.response.status() == Status::Fail, entry.class != Class::FollowOn, entry.response, cause.code().is_some())
}
