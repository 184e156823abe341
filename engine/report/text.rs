//! The report for people.

use std::fmt::{self, Display, Formatter};

use indexmap::IndexMap;
use serde_json::Value;

use super::{CheckReport, PackReport, Report, SkipReason, Standing, Status, Summary, verdict};
use crate::text::{self, one_line, printable};

const INDENT: &str = "           ";
const MOST_LINES: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    pub color: bool,
    pub detail: Detail,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Detail {
    /// Only the checks that need attention.
    Quiet,
    #[default]
    Normal,
    /// Every finding, and what each check read and ran.
    Verbose,
}

impl Style {
    pub(crate) fn bold(self, text: impl Display) -> String {
        self.paint("1", text)
    }

    pub(crate) fn dim(self, text: impl Display) -> String {
        self.paint("2", text)
    }

    pub(crate) fn label(self, status: Status) -> String {
        match status {
            Status::Pass => self.paint("32", "[ PASS ]"),
            Status::Warn => self.paint("1;33", "[ WARN ]"),
            Status::Fail => self.paint("1;31", "[ FAIL ]"),
            Status::Skip => self.paint("2", "[ SKIP ]"),
            Status::Error => self.paint("1;35", "[ ERR  ]"),
        }
    }

    pub(crate) fn standing(self, standing: Standing) -> String {
        match standing {
            Standing::Skip => self.label(Status::Skip),
            Standing::Pass => self.label(Status::Pass),
            Standing::Waived => self.paint("34", "[WAIVED]"),
            Standing::Warn => self.label(Status::Warn),
            Standing::Unseen => self.paint("35", "[UNSEEN]"),
            Standing::Error => self.label(Status::Error),
            Standing::Fail => self.label(Status::Fail),
        }
    }

    fn paint(self, code: &str, text: impl Display) -> String {
        if self.color { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_string() }
    }
}

pub(crate) struct Text<'a> {
    pub report: &'a Report,
    pub style: Style,
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let report = self.report;
        writeln!(f, "gpucheck {} on {}, {}", report.tool_version, one_line(&report.hostname), report.timestamp_utc)?;
        for pack in &report.packs {
            self.pack(f, pack)?;
        }
        self.summary(f)?;
        self.remedies(f)?;
        if !report.suggested_packs.is_empty() && self.style.detail != Detail::Quiet {
            writeln!(f, "\nTo check a profiler or debugger on this machine:")?;
            report.suggested_packs.iter().try_for_each(|pack| writeln!(f, "gpucheck --pack {pack}"))?;
        }
        Ok(())
    }
}

impl Text<'_> {
    fn pack(&self, f: &mut Formatter, pack: &PackReport) -> fmt::Result {
        let style = self.style;
        let digest = pack.digest.get(.."sha256:".len() + 12).unwrap_or(&pack.digest);
        let comma = if digest.is_empty() { "" } else { ", " };
        let origin = style.dim(format_args!("({}{comma}{digest})", one_line(&pack.source)));
        writeln!(f, "\n{} {origin}", style.bold(format_args!("{} {}", pack.name, pack.version)))?;
        let width = pack.facts.keys().map(String::len).max().unwrap_or_default();
        for (name, value) in pack.facts.iter().filter(|_| style.detail != Detail::Quiet) {
            writeln!(f, "  {:width$}  {}", one_line(&name.replace('_', " ")), one_line(&plain(value)))?;
        }

        let is_shown = |check: &&CheckReport| {
            check.pack == pack.name
                && (style.detail != Detail::Quiet
                    || check.status > Status::Pass
                    || check.is_unseen()
                    || check.is_waived())
        };
        let checks: Vec<_> = self.report.checks.iter().filter(is_shown).collect();
        for group in checks.chunk_by(|a, b| a.group == b.group) {
            writeln!(f, "\n{}", style.bold(&group[0].group))?;
            let width = group.iter().map(|check| check.id.len()).max().unwrap_or_default();
            for check in group {
                write!(f, "  {} {:width$}  {}", style.label(check.status), check.id, one_line(&check.title))?;
                // One failure can skip dozens of checks, which must not push it off the screen.
                if check.skip_reason == Some(SkipReason::Prerequisite) {
                    writeln!(f, " {}", style.dim(format_args!("({})", one_line(&check.detail))))?;
                } else {
                    writeln!(f)?;
                    self.details(f, check)?;
                }
            }
        }
        Ok(())
    }

    fn details(&self, f: &mut Formatter, check: &CheckReport) -> fmt::Result {
        let is_verbose = self.style.detail == Detail::Verbose;
        let mut lines = said_by(check);
        if is_verbose {
            let passed = check.findings.iter().filter(|finding| !finding.is_notable() && !finding.subject.is_empty());
            lines.extend(passed.map(|finding| format!("{}: {}", finding.subject, finding.message)));
        }
        let shown = printable(&lines.join("\n")).into_owned();
        let all: Vec<_> = shown.lines().filter(|line| !line.trim().is_empty()).collect();
        let most = if is_verbose { all.len() } else { MOST_LINES.min(all.len()) };
        for line in &all[..most] {
            writeln!(
                f,
                "{INDENT}{}",
                if check.status <= Status::Pass { self.style.dim(line) } else { (*line).into() }
            )?;
        }
        if all.len() > most {
            writeln!(f, "{INDENT}and {} more lines: see --verbose", all.len() - most)?;
        }
        aligned(&table(check)).iter().try_for_each(|row| writeln!(f, "{INDENT}{row}"))?;
        if is_verbose {
            check.requests.iter().try_for_each(|request| {
                writeln!(f, "{INDENT}{}", self.style.dim(format_args!("> {}", one_line(request))))
            })?;
            writeln!(f, "{INDENT}{}", self.style.dim(format_args!("> took {}", text::duration(check.duration))))?;
        }
        Ok(())
    }

    fn summary(&self, f: &mut Formatter) -> fmt::Result {
        const MOST_NAMED: usize = 8;
        let Summary { pass, warn, fail, skip, error, total } = self.report.summary;
        let (warnings, errors, checks) =
            (text::plural(warn, "warning"), text::plural(error, "error"), text::plural(total, "check"));
        writeln!(
            f,
            "\n{}",
            self.style.bold(format_args!(
                "Summary: {pass} passed, {warnings}, {fail} failed, {skip} skipped, {errors} ({checks})"
            ))
        )?;

        let mut unseen = IndexMap::<_, Vec<&str>>::new();
        for check in self.report.checks.iter().filter(|check| check.is_unseen()) {
            let why = match check.skip_reason {
                Some(SkipReason::NoAccess) => "no access",
                Some(SkipReason::NotRecorded) => "not recorded",
                Some(_) => "out of time",
                None => "the check broke",
            };
            unseen.entry(why).or_default().push(&check.id);
        }
        for (why, ids) in unseen {
            let more =
                if ids.len() > MOST_NAMED { format!(" and {} more", ids.len() - MOST_NAMED) } else { String::new() };
            writeln!(f, "Incomplete, not seen ({why}): {}{more}", ids[..ids.len().min(MOST_NAMED)].join(", "))?;
        }
        if total == 0 {
            writeln!(
                f,
                "Nothing was judged: the chosen checks are opt-in, left out, or of packs that do not apply here."
            )?;
            writeln!(f, "--pack runs a pack wherever it is, and --only an opt-in check.")?;
        } else if self.report.judged_nothing() {
            writeln!(f, "Nothing was judged.")?;
        }
        Ok(())
    }

    /// Not indented, and with its headings as comments, so that it can be pasted whole.
    fn remedies(&self, f: &mut Formatter) -> fmt::Result {
        let remedies = remedies(self.report);
        if !remedies.is_empty() {
            writeln!(f, "\n{}", self.style.bold("How to Fix"))?;
        }
        for (number, (remedy, checks)) in (1..).zip(remedies) {
            let names: Vec<_> = checks.iter().map(|check| format!("{} ({})", check.id, check.status)).collect();
            writeln!(
                f,
                "\n{}\n{}",
                self.style.bold(format_args!("# {number}. {}", names.join(", "))),
                printable(remedy)
            )?;
        }
        Ok(())
    }
}

/// Each distinct remedy with the checks that it is for, those of failures first.
pub(crate) fn remedies(report: &Report) -> IndexMap<&str, Vec<&CheckReport>> {
    let mut checks: Vec<_> = report.checks.iter().filter(|check| !check.remediation.is_empty()).collect();
    checks.sort_by_key(|check| std::cmp::Reverse(check.status));
    checks.into_iter().fold(IndexMap::new(), |mut remedies, check| {
        remedies.entry(&check.remediation).or_default().push(check);
        remedies
    })
}

/// A check's detail and its findings that matter, without saying anything twice.
pub(crate) fn said_by(check: &CheckReport) -> Vec<String> {
    if !check.findings.iter().any(super::Finding::is_notable) {
        return vec![check.detail.clone()];
    }
    let mut lines = verdict::lines(&check.findings);
    if check.detail != verdict::describe(&check.findings) && !lines.iter().any(|line| line.ends_with(&check.detail)) {
        lines.insert(0, check.detail.clone());
    }
    lines
}

/// The rows of a check's `data.table`.
pub(crate) fn table(check: &CheckReport) -> Vec<Vec<String>> {
    let rows = check.data.get("table").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_array);
    rows.map(|row| row.iter().map(|cell| one_line(&plain(cell))).collect()).collect()
}

/// Rows as lines whose columns line up.
pub(crate) fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let widths: Vec<_> = (0..columns)
        .map(|column| {
            rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or_default().min(200)
        })
        .collect();
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}

/// A fact as people read it.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Object(map) => {
            map.iter().map(|(key, item)| format!("{key} {}", plain(item))).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}
