//! Reading log lines as events.

use gpucheck_sdk::LogRecord;
use incidents::Moment;

use crate::address::Address;
use crate::catalog;
use crate::cause::Cause;

/// What opens the message of a GPU's line.
pub const DRIVER: &str = "NVRM: ";
/// What opens the message of an NVSwitch's line.
pub const SWITCH: &str = "SXid (";

/// The longest of the driver's messages says what it is about within this many lines.
const MESSAGE_LINES: usize = 4;
/// The kernel keeps this much of a process's name.
const NAME_CHARS: usize = 15;

/// One report by the driver.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub device: Option<Address>,
    pub cause: Cause,
    pub moment: Moment,
    /// The process that met the fault. It need not have caused it.
    pub process: Option<String>,
    /// Anything else from the line that the reader of a finding needs.
    pub note: Option<String>,
}

/// Reads lines in order, since some messages take several.
#[derive(Default)]
pub struct Reader {
    /// The lines so far of a message that has not yet said what it is about, and the first one's time.
    unfinished: Option<(Vec<String>, Moment)>,
    last: Option<(Option<Address>, Cause)>,
}

impl Reader {
    pub fn read(&mut self, record: &LogRecord) -> Option<Event> {
        let moment = Moment::from(record);
        let event = match after(&record.message, DRIVER) {
            Some(text) => match text.strip_prefix("Xid (") {
                Some(rest) => xid(rest, moment),
                None => self.prose(text, moment),
            },
            None => self.sxid(after(&record.message, SWITCH)?, moment),
        }?;
        self.last = Some((event.device, event.cause));
        Some(event)
    }

    fn sxid(&self, text: &str, moment: Moment) -> Option<Event> {
        let (device, code, detail) = numbered(text)?;
        let is_sequel = matches!(self.last, Some((on, Cause::Sxid { code: last, .. })) if (on, last) == (device, code));
        let fatal = match detail.split(',').next() {
            Some("Fatal") => true,
            Some("Non-fatal") => false,
            _ if is_sequel => return None,
            _ => catalog::is_always_fatal(code),
        };
        Some(Event { note: link(detail), ..Event::new(device, Cause::Sxid { code, fatal }, moment) })
    }

    fn prose(&mut self, text: &str, moment: Moment) -> Option<Event> {
        if let Some(cause) = one_line_fault(text) {
            // The driver sums up its failed probes after it has explained each.
            let explained = matches!(
                self.last,
                Some((_, Cause::OffTheBus | Cause::BadRegion | Cause::Unsupported | Cause::UnsupportedByOpen))
            );
            let is_summary = cause == Cause::ProbeFailed && explained;
            return (!is_summary).then(|| Event::new(first_address(text), cause, moment));
        }
        if ["The NVIDIA GPU ", "API mismatch", "This PCI I/O region"].iter().any(|opening| text.starts_with(opening)) {
            self.unfinished = Some((Vec::new(), moment));
        }
        let (mut lines, opened) = self.unfinished.take()?;
        lines.push(text.trim().to_owned());
        let event = wrapped_fault(&lines.join(" "), opened);
        if event.is_none() && lines.len() < MESSAGE_LINES {
            self.unfinished = Some((lines, opened));
        }
        event
    }
}

impl Event {
    fn new(device: Option<Address>, cause: Cause, moment: Moment) -> Self {
        Self { device, cause, moment, process: None, note: None }
    }
}

fn xid(text: &str, moment: Moment) -> Option<Event> {
    let (device, code, rest) = numbered(text)?;
    let (process, detail) = process(rest);
    let earlier = after(detail, "caused by previous Xid ").and_then(leading_number);
    let cause = match code {
        Cause::CLEANUP_CODE => earlier.map_or(Cause::Xid(code), Cause::CleanupAfter),
        Cause::RECOVERY_CODE => recovery_action(detail).map_or(Cause::Xid(code), Cause::Recovery),
        144..=150 if detail.split(' ').any(|word| word == "Fatal") => Cause::FatalLink(code),
        _ => Cause::Xid(code),
    };
    let note = earlier.map(|code| format!("caused by an earlier Xid {code}")).or_else(|| link(detail));
    Some(Event { device, cause, moment, process, note })
}

/// Splits `PCI:0000:19:00 GPU-I:05): 48, rest`. A garbled address does not hide the fault.
fn numbered(text: &str) -> Option<(Option<Address>, u32, &str)> {
    let tail = after(text, "):")?.trim_start();
    let rest = tail.split_once(',').map_or("", |(_, rest)| rest.trim_start());
    Some((Address::parse(text), leading_number(tail)?, rest))
}

/// Takes `pid=945, name=python3, ` off the front. The name may be missing, and either may be `<unknown>`.
fn process(text: &str) -> (Option<String>, &str) {
    let (pid, rest) = field(text, "pid=");
    let (name, rest) = field(rest, "name=");
    let process = pid.and_then(leading_number).map(|pid| match name.filter(|&name| name != "<unknown>") {
        Some(name) => format!("{} (pid {pid})", String::from_iter(name.chars().take(NAME_CHARS))),
        None => format!("pid {pid}"),
    });
    (process, rest)
}

fn field<'a>(text: &'a str, key: &str) -> (Option<&'a str>, &'a str) {
    let Some(text) = text.strip_prefix(key) else { return (None, text) };
    text.split_once(", ").map_or((Some(text), ""), |(value, rest)| (Some(value), rest))
}

/// Only the number is dependable: the label after it varies.
fn recovery_action(detail: &str) -> Option<u32> {
    let digits = after(detail, " to 0x")?.split(' ').next()?;
    u32::from_str_radix(digits, 16).ok()
}

fn link(detail: &str) -> Option<String> {
    after(detail, "Link ").and_then(leading_number).map(|link| format!("link {link}"))
}

fn one_line_fault(text: &str) -> Option<Cause> {
    const PHRASES: [(&str, Cause); 5] = [
        ("has fallen off the bus", Cause::OffTheBus),
        ("RmInitAdapter failed", Cause::InitFailed),
        ("probe routine was not called", Cause::NotProbed),
        ("probe routine failed", Cause::ProbeFailed),
        ("No NVIDIA GPU found", Cause::NoGpu),
    ];
    PHRASES.iter().find(|(phrase, _)| text.contains(phrase)).map(|&(_, cause)| cause)
}

/// Judges the joined lines of one message, since releases break them at different words.
fn wrapped_fault(text: &str, moment: Moment) -> Option<Event> {
    const PHRASES: [(&str, Cause); 4] = [
        ("fallen off the bus", Cause::OffTheBus),
        ("not supported by open", Cause::UnsupportedByOpen),
        ("not supported by the", Cause::Unsupported),
        ("is invalid: BAR", Cause::BadRegion),
    ];
    if text.starts_with("API mismatch") {
        let mut versions = text.split("the version ").skip(1).filter_map(|rest| rest.split([',', ' ']).next());
        let (client, module) = (versions.next()?, versions.next()?.trim_end_matches('.'));
        let note = Some(format!("the client has {client} and the module {module}"));
        return Some(Event { note, ..Event::new(None, Cause::Mismatch, moment) });
    }
    let &(_, cause) = PHRASES.iter().find(|(phrase, _)| text.contains(phrase))?;
    Some(Event::new(first_address(text), cause, moment))
}

fn first_address(text: &str) -> Option<Address> {
    text.split([' ', '(']).find_map(Address::parse)
}

fn leading_number(text: &str) -> Option<u32> {
    text.get(..text.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()
}

fn after<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    text.strip_prefix(marker).or_else(|| Some(text.split_once(marker)?.1))
}
