//! What a store holds.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::Format;
use crate::{Error, Result, limits};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Index {
    format: Format,
    pub packs: BTreeMap<String, Installed>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Installed {
    pub current: Release,
    /// Someone chose this very version, so an update of all packs passes it by.
    pub pinned: bool,
    /// What it replaced, the latest last.
    pub earlier: Vec<Release>,
}

/// One version of a pack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Release {
    pub version: Version,
    /// Of its files, as in a report.
    pub digest: String,
    /// Kept as text, because every run reads the index and none fetches.
    pub source: String,
    /// The id of the key that vouched for it.
    pub signer: Option<String>,
    /// It was installed in spite of its `api`.
    pub(super) incompatible: bool,
    /// Its name among the store's archives.
    pub(super) archive: String,
}

impl Index {
    pub(crate) fn get(&self, name: &str) -> Result<&Installed> {
        self.packs
            .get(name)
            .ok_or_else(|| Error::unknown("installed pack", name, self.packs.keys().map(String::as_str)))
    }

    pub(crate) fn put(&mut self, name: &str, current: Release, pinned: bool) {
        let before = self.packs.remove(name).into_iter();
        let mut earlier: Vec<_> = before.flat_map(|old| old.earlier.into_iter().chain([old.current])).collect();
        earlier.retain(|release| release.digest != current.digest);
        earlier.drain(..earlier.len().saturating_sub(limits::EARLIER_VERSIONS));
        self.packs.insert(name.into(), Installed { current, pinned, earlier });
    }

    /// Drops the current version, and the pack with it if that was the first.
    pub(crate) fn roll_back(&mut self, name: &str) -> Result<()> {
        let mut earlier = self.get(name)?.earlier.clone();
        match earlier.pop() {
            Some(current) => self.packs.insert(name.into(), Installed { current, pinned: true, earlier }),
            None => self.packs.remove(name),
        };
        Ok(())
    }

    pub(crate) fn releases(&self) -> impl Iterator<Item = &Release> {
        self.packs.values().flat_map(|installed| installed.earlier.iter().chain([&installed.current]))
    }
}
