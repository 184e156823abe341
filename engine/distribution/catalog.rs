//! The packs that can be run by name: for each name the newest of the installed and the embedded.

use std::collections::BTreeSet;

use super::index::Installed;
use super::{Index, Keyring, Release, Store};
use crate::{Error, Pack, Result};

/// The stores as they were at one moment.
pub(crate) struct Catalog {
    /// The store that this user changes.
    pub own: Shelf,
    system: Option<Shelf>,
}

pub(crate) struct Shelf {
    pub store: Store,
    pub index: Index,
}

impl Catalog {
    pub(crate) fn read() -> Result<Self> {
        let shelf = |store: Store| store.index().map(|index| Shelf { store, index });
        let (own, system) = Store::in_use();
        Ok(Self { own: shelf(own)?, system: system.map(shelf).transpose()? })
    }

    pub(crate) fn names(&self) -> BTreeSet<&str> {
        let installed = self.shelves().flat_map(|shelf| shelf.index.packs.keys().map(String::as_str));
        installed.chain(Pack::embedded_names().map(|name| -> &str { name })).collect()
    }

    /// An installed pack that is damaged is an error. An older one in its place could pass a sick machine.
    pub(crate) fn pack(&self, name: &str) -> Result<Pack> {
        let embedded = Pack::embedded_names().any(|known| known == name).then(|| Pack::embedded(name)).transpose()?;
        let is_in_use = |release: &Release| embedded.as_ref().is_none_or(|pack| release.version >= *pack.version());
        let Some((store, release)) = self.installed(name).filter(|(_, release)| is_in_use(release)) else {
            return embedded.ok_or_else(|| Error::unknown("pack", name, self.names()));
        };
        store.open(name, release).map(|(pack, _)| pack).or_else(|error| {
            // A writer may have cleared the archive away since the index was read.
            let now = Self::read()?;
            if now.installed(name).is_some_and(|(_, current)| current == release) { Err(error) } else { now.pack(name) }
        })
    }

    /// The newest installed release of a pack. Of equals, it is the user's own.
    pub(crate) fn installed(&self, name: &str) -> Option<(&Store, &Release)> {
        let releases = self.shelves().filter_map(|shelf| Some((&shelf.store, &shelf.index.packs.get(name)?.current)));
        releases.min_by(|(_, a), (_, b)| b.version.cmp(&a.version))
    }

    /// [`Self::installed`] for each name that has a release.
    pub(crate) fn all_installed(&self) -> impl Iterator<Item = (&str, &Store, &Release)> {
        self.names().into_iter().filter_map(|name| self.installed(name).map(|(store, release)| (name, store, release)))
    }

    /// A pack that this user can update, roll back or remove.
    pub(crate) fn changeable(&self, name: &str) -> Result<&Installed> {
        self.own.index.get(name).map_err(|unknown| match self.installed(name) {
            Some(_) => Error::Usage(format!("`{name}` is installed for the whole system, so only root can change it")),
            None if self.names().contains(name) => Error::Usage(format!("`{name}` is embedded, and not installed")),
            None => unknown,
        })
    }

    /// A user trusts what the system trusts, too.
    pub(crate) fn keyring(&self) -> Result<Keyring> {
        let mut keyring = self.own.store.keyring()?;
        if let Some(system) = &self.system {
            keyring.keys.extend(system.store.keyring()?.keys);
        }
        Ok(keyring)
    }

    pub(crate) fn shelves(&self) -> impl Iterator<Item = &Shelf> {
        std::iter::once(&self.own).chain(&self.system)
    }
}
