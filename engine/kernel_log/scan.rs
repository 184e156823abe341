//! Streams a log of any size, and parses only the lines that a check asked for.

use std::collections::VecDeque;
use std::io::{self, Read};

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::{memchr2, memrchr2};

use super::line::{self, Clock};
use super::{Log, Record, has_any, pasted, recognise};
use crate::limits;

const BUFFER_BYTES: usize = 256 << 10;
/// /dev/kmsg refuses a read that has no room for a whole record.
const LEAST_READ_BYTES: usize = 16 << 10;

/// The lines of `source` that contain one of the words. No words means every line.
pub(crate) fn scan(mut source: impl Read, words: &[String], clock: &Clock) -> io::Result<Log> {
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words).map_err(io::Error::other)?;
    let mut kept =
        Kept { words, clock, records: VecDeque::new(), bytes: 0, truncated: false, shortened: false, runs_on: false };
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut filled = 0;
    loop {
        let count = match source.read(&mut buffer[filled..]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result?,
        };
        filled += count;
        let whole = memrchr2(b'\n', b'\r', &buffer[..filled]).map_or(0, |end| end + 1);
        let is_overlong = filled - whole > BUFFER_BYTES - LEAST_READ_BYTES;
        let whole = if count == 0 || is_overlong { filled } else { whole };

        let mut rest = &buffer[..whole];
        while !rest.is_empty() {
            let Some(at) = (if words.is_empty() { Some(0) } else { finder.find(rest).map(|found| found.start()) })
            else {
                break;
            };
            let start = memrchr2(b'\n', b'\r', &rest[..at]).map_or(0, |end| end + 1);
            let end = memchr2(b'\n', b'\r', &rest[at..]).map_or(rest.len(), |length| at + length + 1);
            kept.add(&rest[start..end]);
            rest = &rest[end..];
        }

        if count == 0 {
            return Ok(kept.into_log());
        }
        // The pieces of an overlong line overlap, so that no word is lost between them.
        let done = if is_overlong { whole - limits::LOG_LINE_BYTES } else { whole };
        buffer.copy_within(done..filled, 0);
        filled -= done;
    }
}

struct Kept<'a> {
    words: &'a [String],
    clock: &'a Clock,
    records: VecDeque<Record>,
    bytes: usize,
    truncated: bool,
    shortened: bool,
    runs_on: bool,
}

impl Kept<'_> {
    fn add(&mut self, raw: &[u8]) {
        let text = String::from_utf8_lossy(raw);
        let text = crate::text::without_colour(&text);
        let text = text.trim_end();
        if text.starts_with(" SUBSYSTEM=") || text.starts_with(" DEVICE=") {
            return;
        }
        let Some(mut line) = pasted::output(text).and_then(|output| line::parse(output, self.clock)) else {
            // A log that has lost its newlines may start with a prompt, or with another program's line.
            self.shortened |= raw.len() > limits::LOG_LINE_BYTES && recognise::has_sign(raw);
            return;
        };
        // dmesg and the journal indent the further lines of a message, and give them no prefix.
        let is_sequel = text.starts_with(' ') && line.message == text.trim_start();
        if let Some(previous) = self.records.back().filter(|_| is_sequel) {
            (line.unix_time, line.uptime) = (previous.unix_time, previous.uptime);
        }
        for message in
            line.message.lines().map(str::trim).filter(|message| !message.is_empty() && has_any(message, self.words))
        {
            self.shortened |= message.len() > limits::LOG_LINE_BYTES;
            // An unknown prefix may hold a time too, but that stands before the words.
            let first_word = self.words.iter().filter_map(|word| message.find(word)).min();
            self.runs_on |= first_word.is_some_and(|at| recognise::runs_on(&message[at..]));
            let message = crate::text::shortened(message, limits::LOG_LINE_BYTES).into_owned();
            self.push(Record { message, unix_time: line.unix_time, uptime: line.uptime });
        }
    }

    fn push(&mut self, record: Record) {
        let size = |record: &Record| record.message.len() + size_of::<Record>();
        self.bytes += size(&record);
        self.records.push_back(record);
        while self.bytes > limits::LOG_BYTES
            && let Some(oldest) = self.records.pop_front()
        {
            self.bytes -= size(&oldest);
            self.truncated = true;
        }
    }

    fn into_log(self) -> Log {
        let too_much = || format!("the matching lines exceed {}", limits::in_mib(limits::LOG_BYTES));
        let too_long = || format!("a kernel log line of over {} KiB was not read whole", limits::LOG_LINE_BYTES >> 10);
        let joined = || "lines of the kernel log have run together".into();
        Log {
            records: self.records.into(),
            truncated: self.truncated,
            truncated_by: self.truncated.then(too_much),
            doubt: self.shortened.then(too_long).or_else(|| self.runs_on.then(joined)),
            saved: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scanned(text: &str, word: &str) -> Log {
        scan(text.as_bytes(), &[word.into()], &Clock { now: jiff::Timestamp::UNIX_EPOCH, boot: Some(100.0) }).unwrap()
    }

    #[test]
    fn a_message_of_several_lines_gives_a_record_for_each() {
        for text in [
            "6,1,2000000,-;NVRM: a\\x0aNVRM: b\n",
            "[ 2.000000] NVRM: a\r\n        NVRM: b",
            "[ 2.0] NVRM: a#012NVRM: b\n",
        ] {
            let lines: Vec<_> =
                scanned(text, "NVRM").records.into_iter().map(|record| (record.message, record.unix_time)).collect();
            assert_eq!(lines, [("NVRM: a".into(), Some(102.0)), ("NVRM: b".into(), Some(102.0))], "{text}");
        }
    }

    #[test]
    fn lines_survive_the_edge_of_the_buffer() {
        let log = scanned(&"[ 1.0] other\n[ 1.0] NVRM: a\n".repeat(50_000), "NVRM");
        assert!(log.records.len() == 50_000 && log.records.iter().all(|record| record.message == "NVRM: a"));
    }

    #[test]
    fn a_word_at_the_edge_of_the_buffer_is_noticed_in_an_overlong_line() {
        for before in BUFFER_BYTES - 5..=BUFFER_BYTES {
            assert!(scanned(&("x".repeat(before) + "NVRM: a\n"), "NVRM").gap().is_some(), "{before}");
        }
    }

    #[test]
    fn an_indented_line_keeps_a_time_of_its_own() {
        let log = scanned("  [ 1.0] NVRM: a\n  [ 2.0] NVRM: b\n 2月 03 16:24:18 n1 kernel: NVRM: c\n", "NVRM");
        assert_eq!(Vec::from_iter(log.records.iter().map(|record| record.uptime)), [Some(1.0), Some(2.0), None]);
    }

    #[test]
    fn past_the_limit_the_newest_lines_are_kept() {
        let line = format!("[ 1.0] NVRM {}\n", "x".repeat(2 * limits::LOG_LINE_BYTES));
        let log = scanned(&(line.repeat(limits::LOG_BYTES / limits::LOG_LINE_BYTES) + "[ 2.0] NVRM last"), "NVRM");
        assert!(log.truncated && log.records[0].message.len() == limits::LOG_LINE_BYTES);
        assert_eq!(log.records.last().unwrap().message, "NVRM last");
    }
}
