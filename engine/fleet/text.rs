//! The fleet for people. Host ranges are never cut, so that they can be pasted into `scontrol`.

use std::fmt::{self, Display, Formatter};

use super::View;
use super::view::{Cause, Outlier, Share};
use crate::Action;
use crate::report::text::{Detail, Style};
use crate::text::plural;

const INDENT: &str = "           ";
const MOST_LINES: usize = 5;
const MOST_DAMAGED: usize = 50;

pub(crate) struct Text<'a> {
    pub view: &'a View<'a>,
    pub style: Style,
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (view, style) = (self.view, self.style);
        let period = view.period().map(|period| format!(", {period}")).unwrap_or_default();
        writeln!(f, "gpucheck {} on {}{period}", view.tool_version, plural(view.summary.nodes, "node"))?;
        if !view.causes.is_empty() {
            writeln!(f, "\n{}", style.bold("Causes"))?;
            view.causes.iter().try_for_each(|cause| self.cause(f, cause))?;
        }
        if !view.outliers.is_empty() {
            writeln!(f, "\n{}", style.bold("Odd ones out"))?;
            view.outliers.iter().try_for_each(|outlier| self.outlier(f, outlier))?;
        }
        self.damaged(f)?;
        self.summary(f)
    }
}

impl Text<'_> {
    fn cause(&self, f: &mut Formatter, cause: &Cause) -> fmt::Result {
        let label = self.style.standing(cause.status);
        writeln!(f, "  {label} {}/{}  {}", cause.pack, cause.id, cause.title)?;
        writeln!(f, "{INDENT}{}: {}", cause.hosts.counted(), self.style.bold(&cause.hosts))?;
        match &cause.details[..] {
            [only] => writeln!(f, "{INDENT}{}", only.value)?,
            details => self.shares(f, INDENT, details, |share| format!("{}: {}", share.hosts, share.value))?,
        }
        if cause.action != Action::None {
            writeln!(f, "{INDENT}{}", self.style.dim(format_args!("action: {}", cause.action)))?;
        }
        if self.style.detail == Detail::Verbose && !cause.remediation.is_empty() {
            writeln!(f, "{INDENT}# How to fix {}:", cause.hosts.0[0])?;
            cause.remediation.lines().try_for_each(|line| writeln!(f, "{INDENT}{line}"))?;
        }
        Ok(())
    }

    fn outlier(&self, f: &mut Formatter, outlier: &Outlier) -> fmt::Result {
        let usual = match &outlier.usual {
            Some(usual) => format!("is {} on {}, but", usual.value, usual.hosts.counted()),
            None => "has no usual value".into(),
        };
        writeln!(f, "  {}/{} {usual}", outlier.pack, outlier.fact)?;
        self.shares(f, "    ", &outlier.odd, |odd| format!("{} on {}", odd.value, self.style.bold(&odd.hosts)))
    }

    fn shares(
        &self,
        f: &mut Formatter,
        indent: &str,
        shares: &[Share],
        line: impl Fn(&Share) -> String,
    ) -> fmt::Result {
        let (shown, rest) = self.at_most(MOST_LINES, shares);
        shown.iter().try_for_each(|share| writeln!(f, "{indent}{}", line(share)))?;
        if rest.is_empty() { Ok(()) } else { writeln!(f, "{indent}and {} more: see --verbose", rest.len()) }
    }

    fn damaged(&self, f: &mut Formatter) -> fmt::Result {
        let (shown, _) = self.at_most(MOST_DAMAGED, self.view.damaged);
        if !shown.is_empty() {
            writeln!(f, "\n{}", self.style.bold("Damaged, and not used"))?;
        }
        for damage in shown {
            let host = damage.hostname.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
            writeln!(f, "  {}{host}: {}", damage.source, damage.problem)?;
        }
        match self.view.summary.damaged - shown.len() {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more: see --verbose"),
        }
    }

    fn summary(&self, f: &mut Formatter) -> fmt::Result {
        let view = self.view;
        writeln!(f, "\n{}", self.style.bold(format_args!("Summary: {}", view.tally())))?;
        let lists = [
            ("failed", &view.failed, ""),
            ("incomplete", &view.incomplete, ""),
            ("warning", &view.warning, ""),
            ("healthy", &view.healthy, ""),
            ("missing", &view.missing, "  (expected, but sent no usable report)"),
            ("unexpected", &view.unexpected, ""),
            ("repeated", &view.repeated, "  (only the newest report of each counts)"),
        ];
        let mut lists = lists.iter().filter(|(_, hosts, _)| !hosts.0.is_empty());
        lists.try_for_each(|(name, hosts, note)| writeln!(f, "  {name:10}  {hosts}{}", self.style.dim(note)))
    }

    fn at_most<'a, T>(&self, most: usize, items: &'a [T]) -> (&'a [T], &'a [T]) {
        items.split_at(if self.style.detail == Detail::Verbose { items.len() } else { most.min(items.len()) })
    }
}
