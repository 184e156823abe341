//! Text on its way in from files, and on its way out to people and shells.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use crate::limits;

/// Bytes as people save text: UTF-8 or UTF-16 with a byte order mark, stray bytes replaced.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// As [`decode`], with Windows line ends made plain.
pub(crate) fn decode_source(bytes: &[u8]) -> Cow<'_, str> {
    let text = decode(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text }
}

/// Output that was saved from a terminal, without its colour codes.
pub(crate) fn without_colour(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return text.into();
    }
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces
        .fold(first, |plain, piece| {
            plain + piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest)
        })
        .into()
}

/// Spells out whatever a terminal would obey, apart from newlines and tabs.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_obeyed = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || reorders(c);
    if !text.contains(is_obeyed) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_obeyed(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// As [`printable`], with each run of white space made one blank.
pub(crate) fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `bytes` long, ending in `...` if it was cut.
pub(crate) fn shortened(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}...", &text[..text.floor_char_boundary(bytes.saturating_sub(3))]).into()
}

/// One literal word for a shell. A newline would start a new line of a remedy, so it is spelt out.
pub(crate) fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "%+,-./:=@_".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", printable(word).replace('\n', "\\n").replace('\'', r"'\''"))
}

pub(crate) fn command_line(argv: &[String]) -> String {
    argv.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

pub(crate) fn plural<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let ending = match () {
        () if count == N::from(1) => "",
        () if ["s", "x", "ch", "sh"].iter().any(|end| noun.ends_with(end)) => "es",
        () => "s",
    };
    format!("{count} {noun}{ending}")
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `300 ms` or `2.5 s`.
pub(crate) fn duration(time: Duration) -> String {
    match time.as_millis() {
        millis @ ..1000 => format!("{millis} ms"),
        millis => format!("{} s", (millis / 100) as f64 / 10.0),
    }
}

/// Reads `500ms`, `2s`, `1h 30m`, `7d` or a bare number of seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let spelt = if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_owned() };
    let whole_days = jiff::SpanRelativeTo::days_are_24_hours();
    let time = spelt.parse::<jiff::Span>().and_then(|span| span.to_duration(whole_days)).ok();
    time.and_then(|time| time.try_into().ok())
        .ok_or_else(|| format!("`{text}` is not a duration such as 500ms, 2s, 1h or 7d"))
}

pub(crate) fn parse_timeout(text: &str) -> Result<Duration, String> {
    let time = parse_duration(text)?;
    if time.is_zero() || time > limits::LONGEST_TIMEOUT {
        return Err(format!("a timeout is above zero and at most a day, not `{text}`"));
    }
    Ok(time)
}

/// The candidate that `word` is probably a misspelling of.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = shortened(word, 200).to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&word, &shortened(name, 200).to_lowercase()), name));
    scored.filter(|(score, _)| *score >= 0.6).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, name)| name)
}

/// Says that there is no such name, and suggests the nearest, or all of a few.
pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known = Vec::from_iter(known);
    let hint = match closest(name, known.iter().copied()) {
        Some(near) => format!("; did you mean `{near}`?"),
        None if (1..=10).contains(&known.len()) => format!("; choose from {}", known.join(", ")),
        None => String::new(),
    };
    format!("there is no {what} `{name}`{hint}")
}

/// The line, from 1, that holds a byte offset.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_controls_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}\r\n\tb"), "a\\u{1b}[2J\\u{9b}\\u{202e}\n\tb");
    }

    #[test]
    fn a_quoted_word_stays_one_word_on_one_line() {
        assert_eq!(quote("/opt/rocm-7.0"), "/opt/rocm-7.0");
        assert_eq!(quote(""), "''");
        assert_eq!(quote("it's $(id)\nrm"), r"'it'\''s $(id)\nrm'");
    }

    #[test]
    fn durations_take_units_or_seconds() {
        assert_eq!(parse_duration("1.5"), Ok(Duration::from_millis(1500)));
        assert_eq!(parse_duration("7d"), Ok(Duration::from_secs(7 * 86_400)));
        assert!(parse_duration("-1s").is_err() && parse_timeout("0").is_err() && parse_timeout("2d").is_err());
    }
}
