//! Finds the packs that the user names, and those that are there to choose from.

use crate::distribution::Catalog;
use crate::{Error, Pack, Result};

/// A name with a `/` in it is a folder.
pub(super) fn find(name: &str) -> Result<Pack> {
    if name.contains('/') || matches!(name, "." | "..") {
        return Pack::from_folder(name);
    }
    let catalog = Catalog::read()?;
    if !catalog.names().contains(name) && std::path::Path::new(name).join(crate::pack::MANIFEST).exists() {
        return Err(Error::Usage(format!("there is no pack `{name}`; for the folder, write ./{name}")));
    }
    catalog.pack(name)
}

/// Every pack that can be run by its name, `host` first.
pub(super) fn available() -> Result<Vec<Pack>> {
    each_available()?.into_iter().collect()
}

/// As [`available`], where one that is damaged costs none of the others.
pub(super) fn each_available() -> Result<Vec<Result<Pack>>> {
    let catalog = Catalog::read()?;
    let mut names = Vec::from_iter(catalog.names());
    names.sort_by_key(|name| *name != HOST);
    Ok(names.into_iter().map(|name| catalog.pack(name)).collect())
}

/// The named packs, each once, or else all that are available.
pub(super) fn named_or_available(names: &[String]) -> Result<Vec<Pack>> {
    if names.is_empty() {
        return available();
    }
    names.iter().collect::<indexmap::IndexSet<_>>().into_iter().map(|name| find(name)).collect()
}

/// The pack that describes any machine, whose attachments are in every bundle.
pub(super) const HOST: &str = "host";
