//! The commands that describe packs and checks, and run none.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::output::{print, print_lines};
use super::{options, packs};
use crate::pack::manifest::Check;
use crate::report::text::aligned;
use crate::run::{CheckPattern, Choice};
use crate::{Error, Pack, Run, text};

#[derive(Args)]
pub(super) struct Explain {
    /// A check's id, group or PACK/ID; globs work too
    id: String,
    /// Look in just this pack; with a `/` it is a folder [repeatable]
    #[arg(long = "pack", value_name = "NAME|DIR")]
    packs: Vec<String>,
}

impl Explain {
    pub(super) fn run(self) -> Result<u8> {
        let (packs, wanted) = (options::known_packs(&self.packs)?, CheckPattern::new(&self.id));
        let checks = || packs.iter().flat_map(|pack| pack.checks.iter().map(move |check| (pack, check)));
        let found: Vec<_> = checks()
            .filter(|(pack, check)| wanted.matches(pack.name(), &check.id))
            .map(|(pack, check)| explanation(pack, check))
            .collect();
        if found.is_empty() {
            return Err(Error::unknown(
                "check",
                self.id.rsplit('/').next().unwrap_or_default(),
                checks().map(|(_, check)| &*check.id),
            )
            .into());
        }
        print_lines([found.join("\n\n")]).map(|()| 0)
    }
}

fn explanation(pack: &Pack, check: &Check) -> String {
    let mut facts = vec![format!(
        "severity {}, probe {}{}",
        check.severity,
        check.probe,
        if check.opt_in { ", opt-in" } else { "" }
    )];
    facts.extend((!check.depends.is_empty()).then(|| format!("needs {}", check.depends.join(", "))));
    let paragraphs = [
        format!("{}/{}: {}\n{}", pack.name(), check.id, check.title, facts.join("; ")),
        check.explanation.trim().into(),
        if check.fix.is_empty() { String::new() } else { format!("How to fix:\n{}", check.fix.trim()) },
        format!(
            "To run it alone: gpucheck --pack {} --only {}",
            if pack.source.contains('/') && Path::new(&pack.source).is_dir() {
                text::quote(&pack.source)
            } else {
                pack.name().into()
            },
            check.id
        ),
    ];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub(super) fn list_checks(mut run: Run, as_json: bool) -> Result<u8> {
    (run.choice, run.selection.opt_in) = (Choice::Every, true);
    run.validate()?;
    let taken = run
        .packs
        .iter()
        .flat_map(|pack| run.selection.take(pack).into_iter().map(move |place| (pack.name(), &pack.checks[place])));
    if as_json {
        let checks = taken.map(|(pack, check)| {
            json!({ "pack": pack, "id": check.id, "group": check.group(), "title": check.title, "severity": check.severity,
                    "probe": check.probe, "depends": check.depends, "opt_in": check.opt_in })
        });
        return print(&format!("{:#}\n", json!({ "checks": checks.collect::<Vec<_>>() }))).map(|()| 0);
    }
    let rows: Vec<_> = taken.map(|(pack, check)| vec![pack.into(), check.id.clone(), title(check)]).collect();
    print_lines(aligned(&rows)).map(|()| 0)
}

pub(super) fn list_packs() -> Result<u8> {
    let row = |pack: Pack| {
        let header = &pack.manifest.pack;
        vec![
            header.name.clone(),
            header.version.to_string(),
            header.kind.to_string(),
            pack.source.clone(),
            text::one_line(&header.description),
        ]
    };
    let header = ["NAME", "VERSION", "KIND", "SOURCE", "DESCRIPTION"].map(String::from).to_vec();
    print_lines(aligned(&std::iter::once(header).chain(packs::available()?.into_iter().map(row)).collect::<Vec<_>>()))
        .map(|()| 0)
}

pub(super) fn show_pack(name: &str) -> Result<u8> {
    let pack = packs::find(name)?;
    let header = &pack.manifest.pack;
    let mut lines = vec![
        format!("{} {}: {}", header.name, header.version, header.description),
        format!("{} pack, api {}, {}, {}", header.kind, header.api, pack.source, pack.files.digest()),
    ];
    let mut section = |title: &str, rows: Vec<Vec<String>>| {
        lines.extend((!rows.is_empty()).then(|| format!("\n{title}")));
        lines.extend(aligned(&rows).into_iter().map(|row| format!("  {row}")));
    };
    section("It may", pack.manifest.capabilities.in_words().into_iter().map(|words| vec![words]).collect());
    let params = pack.manifest.params.iter().map(|(name, param)| {
        let default = param.default.as_ref().map(ToString::to_string).filter(|value| !value.is_empty());
        vec![
            name.clone(),
            default.map_or_else(|| format!("({})", param.kind), |value| format!("= {value}")),
            text::one_line(&param.description),
        ]
    });
    section(&format!("Parameters (--set {}.NAME=VALUE)", header.name), params.collect());
    section("Checks", pack.checks.iter().map(|check| vec![check.id.clone(), title(check)]).collect());
    section(
        "Signatures (gpucheck diagnose)",
        pack.signatures
            .iter()
            .map(|signature| vec![signature.id.clone(), text::shortened(&text::one_line(&signature.cause), 90).into()])
            .collect(),
    );
    print_lines(lines).map(|()| 0)
}

fn title(check: &Check) -> String {
    format!("{}{}", text::one_line(&check.title), if check.opt_in { " (opt-in)" } else { "" })
}
