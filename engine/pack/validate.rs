//! What makes a manifest whole. None of the pack's code runs here.

use std::collections::{HashMap, HashSet};

use super::manifest::{Attachment, Check, Manifest, Signature};
use super::params::PID;
use super::{Files, LIBRARY_PREFIX, MANIFEST, Placed};
use crate::host::placeholders;
use crate::{Error, Result, path, text};

pub(crate) fn is_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.len() <= 100 && name.chars().all(is_allowed)
}

/// `source` is the text of the manifest, in which an error's line is found.
pub(super) fn manifest(manifest: &Manifest, source: &str, files: &Files) -> Result<()> {
    let refuse = |culprit: &str, problem: String| Err(Error::invalid(place_of(culprit, source, files), problem));
    let header = &manifest.pack;
    if let Some(wrong) = std::iter::once(&header.name).chain(manifest.params.keys()).find(|name| !is_name(name)) {
        return refuse(wrong, format!("`{wrong}` is not a name of lower case letters, digits, `-` and `_`"));
    }
    if manifest.params.get(PID).is_some_and(|pid| pid.default.is_some()) {
        return refuse(PID, "the parameter `pid` cannot have a default: only the user may name a process".into());
    }
    for file in header.applies.iter().chain(&header.facts) {
        script(file, files).or_else(|problem| refuse(file, problem))?;
    }

    let granted = &manifest.capabilities;
    let is_anchored = |pattern: &str| ["/", "**/", "${"].iter().any(|start| pattern.starts_with(start));
    for (key, patterns) in granted.paths() {
        let is_wrong = |pattern: &&String| !is_anchored(pattern) || path::names(pattern).any(|name| name == "..");
        if let Some(wrong) = patterns.iter().find(is_wrong) {
            return refuse(
                wrong,
                format!("{key}: `{wrong}` must start with `/`, `**/` or a placeholder, and have no `..`"),
            );
        }
    }
    let is_wide = |pattern: &&String| pattern.contains("**") || path::file_name(pattern).starts_with(['*', '?']);
    if let Some(wide) = granted.devices.iter().find(is_wide) {
        return refuse(
            wide,
            format!("devices: `{wide}` must name its nodes, because opening some devices has effects"),
        );
    }
    for argv in &granted.run {
        match argv.first() {
            None => return refuse("run", "run: an argument list is empty".into()),
            Some(program) if program.contains('/') && !is_anchored(program) => {
                return refuse(program, format!("run: `{program}` must be a bare name or an absolute path"));
            }
            Some(_) => {}
        }
    }
    let mut templates = granted
        .paths()
        .into_iter()
        .flat_map(|(_, patterns)| patterns)
        .chain(granted.run.iter().flatten())
        .chain(&manifest.tools.folders);
    templates.try_for_each(|text| template(text, manifest).or_else(|problem| refuse(text, problem)))
}

/// The manifest's first line that has the text as a key or a value.
pub(super) fn place_of(culprit: &str, source: &str, files: &Files) -> String {
    let has_it = |line: &str| {
        line.split(['"', '\'', '=']).any(|piece| piece.trim() == culprit.trim()) && !line.trim_start().starts_with('#')
    };
    let file = files.place(MANIFEST);
    source.lines().position(has_it).map_or(file.clone(), |index| format!("{file}:{}", index + 1))
}

fn template(template: &str, manifest: &Manifest) -> Result<(), String> {
    if template.split("${").skip(1).any(|rest| !rest.contains('}')) {
        return Err(format!("`{template}` has a `${{` with no `}}`"));
    }
    placeholders(template).try_for_each(|placeholder| match placeholder.split_once('.') {
        Some(("env", name)) if !name.is_empty() && !name.contains(['*', '?']) => Ok(()),
        Some(("param", name)) if manifest.params.contains_key(name) => Ok(()),
        Some(("param", name)) => Err(text::unknown("parameter", name, manifest.params.keys().map(String::as_str))),
        _ => Err(format!("`${{{placeholder}}}` is neither `${{param.NAME}}` nor `${{env.NAME}}`")),
    })
}

pub(super) fn items(
    checks: &[Placed<Check>],
    signatures: &[Placed<Signature>],
    attachments: &[Placed<Attachment>],
    files: &Files,
) -> Result<()> {
    let ids: HashSet<&str> = checks.iter().map(|check| &*check.id).collect();
    let known = |id: &String| {
        if ids.contains(&**id) {
            Ok(())
        } else {
            Err(text::unknown("check", id, checks.iter().map(|check| &*check.id)))
        }
    };
    each(
        checks,
        |check| &check.id,
        |check| {
            id(&check.id)?;
            check.depends.iter().chain(&check.symptom_of).try_for_each(known)?;
            if check.symptom_of.contains(&check.id) {
                return Err("a check cannot be a symptom of itself".into());
            }
            match (&check.script, &check.plugin) {
                (Some(file), None) => script(file, files),
                (None, Some(file)) => files.get(file).map(drop).map_err(|error| error.to_string()),
                _ => Err("a check has either `script` or `plugin`".into()),
            }
        },
    )?;
    each(
        signatures,
        |signature| &signature.id,
        |signature| {
            id(&signature.id)?;
            signature.related_checks.iter().try_for_each(known)?;
            signature.script.iter().try_for_each(|file| script(file, files))
        },
    )?;
    each(
        attachments,
        |attachment| &attachment.file,
        |attachment| {
            if attachment.file.starts_with('.')
                || attachment.file.is_empty()
                || !attachment.file.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            {
                return Err("an attachment's `file` has only letters, digits, `-`, `_` and `.`".into());
            }
            let sources = [attachment.run.is_some(), attachment.read.is_some(), attachment.kernel_log];
            if sources.into_iter().filter(|&given| given).count() == 1 {
                Ok(())
            } else {
                Err("an attachment has one of `run`, `read` and `kernel_log`".into())
            }
        },
    )?;
    acyclic(checks)
}

fn each<T>(
    items: &[Placed<T>],
    name: impl Fn(&T) -> &String,
    validate: impl Fn(&T) -> Result<(), String>,
) -> Result<()> {
    let mut seen = HashMap::new();
    for item in items {
        let repeated =
            seen.insert(name(item), &item.place).map(|first| Err(format!("it is already declared at {first}")));
        repeated
            .unwrap_or_else(|| validate(item))
            .map_err(|message| Error::invalid(&item.place, format!("`{}`: {message}", name(item))))?;
    }
    Ok(())
}

fn id(id: &str) -> Result<(), String> {
    if id.contains('.') && id.split('.').all(is_name) {
        Ok(())
    } else {
        Err("an id is `group.name`, in lower case letters, digits, `-` and `_`".into())
    }
}

fn script(file: &str, files: &Files) -> Result<(), String> {
    if file.starts_with(LIBRARY_PREFIX) { Ok(()) } else { files.get(file).map(drop).map_err(|error| error.to_string()) }
}

fn acyclic(checks: &[Placed<Check>]) -> Result<()> {
    let by_id: HashMap<&str, &Placed<Check>> = checks.iter().map(|check| (&*check.id, check)).collect();
    let mut cleared = HashSet::new();
    for start in checks {
        let mut trail = vec![start];
        while let Some(check) = trail.last() {
            let Some(next) = check.depends.iter().find(|id| !cleared.contains(id)) else {
                cleared.insert(&check.id);
                trail.pop();
                continue;
            };
            if let Some(first) = trail.iter().position(|earlier| earlier.id == *next) {
                let cycle: Vec<_> = trail[first..].iter().map(|check| &*check.id).collect();
                return Err(Error::invalid(
                    &check.place,
                    format!("`depends` has a cycle: {} -> {next}", cycle.join(" -> ")),
                ));
            }
            trail.push(by_id[&**next]);
        }
    }
    Ok(())
}
