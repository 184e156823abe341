//! The report as one page, which loads nothing and runs nothing.

use std::fmt::Display;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::text::{plain, remedies, said_by, table};
use super::{Action, CheckReport, Health, PackReport, Report, Standing};
use crate::text::{one_line, printable};

pub(crate) fn report(report: &Report) -> String {
    let mut troubled = Vec::from_iter(report.checks.iter().filter(|check| check.standing() > Standing::Pass));
    troubled.sort_by_key(|check| std::cmp::Reverse(check.standing()));
    let (host, health) = (one_line(&report.hostname), report.health());
    let skipped = report.checks.iter().filter(|check| check.standing() == Standing::Skip).count();
    let body = html! {
        header class=(health) {
            p.origin { "gpucheck " (report.tool_version) " · " (report.timestamp_utc) }
            h1 { (host) " " (verdict(health)) }
            p { (report.tally()) @if skipped > 0 { ", " (Standing::Skip.counted(skipped)) } }
            @if !report.complete {
                p { strong { "This report is incomplete:" } " a check broke, or could not see its evidence." }
            }
            div.strip {
                @for check in &report.checks {
                    a class=(check.standing()) href={ "#" (anchor(check)) }
                        title={ (check.id) ": " (check.standing()) } {}
                }
            }
        }
        @if !troubled.is_empty() {
            h2 { "Needs attention" }
            @for check in troubled { (trouble(check)) }
        }
        (fixes(report))
        @for pack in &report.packs { (self::pack(report, pack)) }
    };
    page(&format!("{host} {}", verdict(health)), body)
}

/// The frame that this page and the fleet's share. Its policy stops a browser from loading or running anything.
pub(crate) fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) " · gpucheck" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string() + "\n"
}

/// A status as a word in its colour.
pub(crate) fn badge(status: impl Display) -> Markup {
    html! { span class={ "badge " (status) } { (status) } }
}

fn verdict(health: Health) -> &'static str {
    match health {
        Health::Healthy => "is healthy",
        Health::Warning => "has warnings",
        Health::Incomplete => "was not fully checked",
        Health::Failed => "has failed",
    }
}

fn anchor(check: &CheckReport) -> String {
    format!("{}/{}", check.pack, check.id)
}

fn trouble(check: &CheckReport) -> Markup {
    let action = check.findings.iter().map(|finding| finding.action).max().filter(|action| *action != Action::None);
    html! {
        section class={ "card " (check.standing()) } {
            h3 {
                (badge(check.standing()))
                a href={ "#" (anchor(check)) } { code { (check.id) } }
                span.title { (one_line(&check.title)) }
                @if let Some(action) = action { span.aside { "action: " (action) } }
            }
            @for line in said_by(check) { p.said { (printable(&line)) } }
        }
    }
}

fn fixes(report: &Report) -> Markup {
    let remedies = remedies(report);
    html! {
        @if !remedies.is_empty() { h2 { "How to fix" } }
        @for (remedy, checks) in remedies {
            section.card {
                h3 { @for check in checks { code { (check.id) } " " } }
                pre { (printable(remedy)) }
            }
        }
    }
}

fn pack(report: &Report, pack: &PackReport) -> Markup {
    html! {
        h2 { (pack.name) " " small { (pack.version) " · " (one_line(&pack.source)) } }
        @if !pack.facts.is_empty() {
            dl.facts {
                @for (name, value) in &pack.facts {
                    div { dt { (one_line(&name.replace('_', " "))) } dd { (one_line(&plain(value))) } }
                }
            }
        }
        div.checks {
            @for check in report.checks.iter().filter(|check| check.pack == pack.name) { (row(check)) }
        }
        @if !pack.digest.is_empty() { p.origin { "Pack digest " (pack.digest) } }
    }
}

/// One line, which opens to show every finding.
fn row(check: &CheckReport) -> Markup {
    let rows = table(check);
    html! {
        details id=(anchor(check)) open[check.standing() > Standing::Pass || !rows.is_empty()] {
            summary {
                (badge(check.standing()))
                code { (check.id) }
                span { (one_line(&check.title)) }
                span.detail { (one_line(&check.detail)) }
            }
            table {
                @for finding in &check.findings {
                    tr {
                        td { (badge(Standing::of(finding.status, finding.skip_reason))) }
                        td { code { (one_line(&finding.subject)) } }
                        td.said { (printable(&finding.message)) }
                        td.detail {
                            @if let Some(reason) = finding.skip_reason { (reason) " " }
                            @if let Some(time) = finding.occurred_utc { (format!("{time:.0}")) }
                        }
                    }
                }
            }
            @if !rows.is_empty() {
                table { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
            }
            @if !check.requests.is_empty() { pre { (printable(&check.requests.join("\n"))) } }
        }
    }
}
