//! Packs: where all knowledge of hardware and tools lives.

mod files;
pub(crate) mod manifest;
pub(crate) mod params;
mod validate;
mod words;

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

pub(crate) use files::{Files, read_limited};
use manifest::{API_VERSIONS, Attachment, Check, Manifest, Part, Signature};
use serde::Deserialize;
use toml::Spanned;
pub(crate) use validate::is_name;

use crate::{Error, Result, parse, path};

pub(crate) const MANIFEST: &str = "pack.toml";
pub(crate) const CASES_SUFFIX: &str = ".cases.toml";
/// What the names of the shared library's modules and machines start with.
pub(crate) const LIBRARY_PREFIX: &str = "gpucheck/";

/// A set of checks, with the capabilities and parameters that they need.
#[derive(Clone, Debug)]
pub struct Pack {
    pub(crate) manifest: Manifest,
    /// In report order.
    pub(crate) checks: Arc<[Placed<Check>]>,
    pub(crate) signatures: Arc<[Placed<Signature>]>,
    pub(crate) attachments: Arc<[Placed<Attachment>]>,
    pub(crate) files: Arc<Files>,
    /// This engine's shared library, or the one that a bundle carries.
    pub(crate) library: Arc<Files>,
    /// Where it came from, for the report.
    pub(crate) source: String,
}

/// A table of a manifest, with its file and line.
#[derive(Clone, Debug)]
pub(crate) struct Placed<T> {
    item: T,
    pub place: String,
}

impl<T> Deref for Placed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

impl Pack {
    /// One of the packs that ship with gpucheck.
    pub fn embedded(name: &str) -> Result<Self> {
        let files = Files::embedded(name).ok_or_else(|| Error::unknown("pack", name, Self::embedded_names()))?;
        Self::from_files(files, "embedded")
    }

    /// The names of the packs that ship with gpucheck.
    pub fn embedded_names() -> impl Iterator<Item = &'static str> {
        Files::embedded_names()
    }

    /// The pack in a folder. Loading runs none of its code.
    pub fn from_folder(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        Self::from_files(Files::from_folder(folder)?, folder.display().to_string())
    }

    /// The pack's name.
    pub fn name(&self) -> &str {
        &self.manifest.pack.name
    }

    pub(crate) fn version(&self) -> &semver::Version {
        &self.manifest.pack.version
    }

    /// The files that a run needs, without the cases and whatever else lies in the folder.
    pub(crate) fn code(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let plugins: HashSet<_> =
            self.checks.iter().filter_map(|check| path::inside("", check.plugin.as_ref()?)).collect();
        let is_code =
            move |file: &str| file == MANIFEST || is_part(file) || file.ends_with(".rhai") || plugins.contains(file);
        self.files.iter().filter(move |(file, _)| is_code(file))
    }

    /// The pack with no facts and just the checks of a group that need no other, if there are any.
    pub(crate) fn narrowed_to(&self, group: &str) -> Option<Self> {
        let checks: Arc<[_]> =
            self.checks.iter().filter(|check| check.group() == group && check.depends.is_empty()).cloned().collect();
        let mut narrowed = Self { checks, ..self.clone() };
        narrowed.manifest.pack.facts = None;
        (!narrowed.checks.is_empty()).then_some(narrowed)
    }

    pub(crate) fn from_files(files: Files, source: impl Into<String>) -> Result<Self> {
        Self::load(files, source.into(), supports_api)
    }

    /// For an operator who insists on trying a pack that was written for another gpucheck.
    pub(crate) fn from_files_of_any_api(files: Files, source: impl Into<String>) -> Result<Self> {
        Self::load(files, source.into(), |_| Ok(()))
    }

    fn load(files: Files, source: String, judge_api: fn(i64) -> Result<(), String>) -> Result<Self> {
        let (place, text) = (files.place(MANIFEST), files.text(MANIFEST)?);
        let check_api =
            |api| judge_api(api).map_err(|problem| Error::invalid(validate::place_of("api", &text, &files), problem));
        // A newer manifest has keys that this engine does not know, and its version is the cause.
        let mut manifest: Manifest = parse::toml(&place, &text).or_else(|error| {
            check_api(parse::toml::<Versioned>(&place, &text).map_or(*API_VERSIONS.end(), |only| only.pack.api))?;
            Err(error)
        })?;
        check_api(manifest.pack.api)?;
        validate::manifest(&manifest, &text, &files)?;

        let mut tables = Tables::default();
        let own = Part {
            check: manifest.checks.split_off(0),
            signature: manifest.signatures.split_off(0),
            attachment: manifest.attachments.split_off(0),
        };
        tables.add(&place, &text, own);
        for file in files.paths().filter(|file| is_part(file)) {
            let (place, text) = (files.place(file), files.text(file)?);
            if text.lines().any(|line| line.starts_with("[[case]]")) {
                return Err(Error::invalid(place, format!("cases belong in a file named NAME{CASES_SUFFIX}")));
            }
            tables.add(&place, &text, parse::toml(&place, &text)?);
        }
        let Tables { mut checks, signatures, attachments } = tables;
        if checks.is_empty() {
            return Err(Error::invalid(place, "the pack has no [[check]]"));
        }
        validate::items(&checks, &signatures, &attachments, &files)?;
        sort_by_group(&mut checks, &manifest.pack.order);

        Ok(Self {
            manifest,
            checks: checks.into(),
            signatures: signatures.into(),
            attachments: attachments.into(),
            files: files.into(),
            library: Files::library().clone(),
            source,
        })
    }
}

/// Whether the file holds more of the manifest's tables.
fn is_part(file: &str) -> bool {
    path::parent(file) == "checks" && file.ends_with(".toml") && !file.ends_with(CASES_SUFFIX)
}

#[derive(Deserialize)]
struct Versioned {
    pack: Api,
}

#[derive(Deserialize)]
struct Api {
    api: i64,
}

pub(crate) fn supports_api(api: i64) -> Result<(), String> {
    if API_VERSIONS.contains(&api) {
        return Ok(());
    }
    let (first, last) = API_VERSIONS.into_inner();
    Err(format!("the pack needs api {api}, and this gpucheck runs api {first} to {last}"))
}

#[derive(Default)]
struct Tables {
    checks: Vec<Placed<Check>>,
    signatures: Vec<Placed<Signature>>,
    attachments: Vec<Placed<Attachment>>,
}

impl Tables {
    fn add(&mut self, file: &str, text: &str, part: Part) {
        let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        fn placed<T>(items: Vec<Spanned<T>>, file: &str, line_ends: &[usize]) -> impl Iterator<Item = Placed<T>> {
            items.into_iter().map(move |item| {
                let line = 1 + line_ends.partition_point(|&end| end < item.span().start);
                Placed { item: item.into_inner(), place: format!("{file}:{line}") }
            })
        }
        self.checks.extend(placed(part.check, file, &line_ends));
        self.signatures.extend(placed(part.signature, file, &line_ends));
        self.attachments.extend(placed(part.attachment, file, &line_ends));
    }
}

/// The groups in `order` come first, and the others as they first appear.
fn sort_by_group(checks: &mut [Placed<Check>], order: &[String]) {
    let mut ranks = HashMap::new();
    for group in order.iter().map(String::as_str).chain(checks.iter().map(|check| check.group())) {
        let next = ranks.len();
        ranks.entry(group.to_owned()).or_insert(next);
    }
    checks.sort_by_cached_key(|check| ranks[check.group()]);
}
