//! A mirror: a folder of files named `NAME-VERSION.tar.gz`, each with its signature.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use semver::Version;

use super::{Wanted, newest, refuse_to_replace};
use crate::distribution::optional;
use crate::distribution::package::{ARCHIVE_SUFFIX, LATEST_SUFFIX, Package};
use crate::{Error, Pack, Result, atomic};

pub(super) fn names(mirror: &Path) -> Result<BTreeSet<String>> {
    let names: BTreeSet<_> = releases(mirror)?.into_iter().map(|(name, _)| name).collect();
    if !names.is_empty() {
        return Ok(names);
    }
    let is_source = mirror.join(crate::pack::MANIFEST).exists();
    let hint = if is_source { "; `gpucheck pack build` makes one from these sources" } else { "" };
    Err(Error::invalid(mirror.display(), format!("it has no file named NAME-VERSION{ARCHIVE_SUFFIX}{hint}")))
}

pub(super) fn fetch(mirror: &Path, Wanted { name, version }: &Wanted) -> Result<Package> {
    let Some(version) = version.clone().or(latest(mirror, name)?) else {
        let known = names(mirror)?;
        return Err(Error::unknown(
            &format!("pack in {} named", mirror.display()),
            name,
            known.iter().map(String::as_str),
        ));
    };
    Package::read(&mirror.join(Package::file_name(name, &version)))
}

pub(crate) fn publish(mirror: &Path, package: &Package, pack: &Pack) -> Result<PathBuf> {
    std::fs::create_dir_all(mirror).map_err(Error::io(mirror))?;
    let path = mirror.join(Package::file_name(pack.name(), pack.version()));
    optional(Package::read(&path))?.iter().try_for_each(|published| refuse_to_replace(published, pack))?;
    package.write(&path)?;
    let latest = format!("{}\n", latest(mirror, pack.name())?.as_ref().unwrap_or(pack.version()));
    atomic::write(&mirror.join(format!("{}{LATEST_SUFFIX}", pack.name())), latest.as_bytes(), atomic::SHARED)?;
    Ok(path)
}

fn latest(mirror: &Path, name: &str) -> Result<Option<Version>> {
    Ok(newest(releases(mirror)?.into_iter().filter(|(known, _)| known == name).map(|(_, version)| version)))
}

fn releases(mirror: &Path) -> Result<Vec<(String, Version)>> {
    let entries = std::fs::read_dir(mirror).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    Ok(entries.map_err(Error::io(mirror))?.iter().filter_map(|entry| release(entry.file_name().to_str()?)).collect())
}

/// Both a name and a version may have dashes, but only a version has dots.
fn release(file: &str) -> Option<(String, Version)> {
    let stem = file.strip_suffix(ARCHIVE_SUFFIX)?;
    let (name, _) = stem.split('.').next()?.rsplit_once('-').filter(|(name, _)| crate::pack::is_name(name))?;
    Some((name.into(), stem[name.len() + 1..].parse().ok()?))
}
