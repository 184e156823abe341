//! The commands on what is installed: `rollback`, `remove`, `lock` and `mirror`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use rustix::fs::Mode;

use super::review;
use crate::cli::output::{note, print, print_lines};
use crate::distribution::source::publish_in_folder;
use crate::distribution::{Candidate, Catalog, Lock, Overrides, Source, Store, Writer};
use crate::{Pack, atomic};

#[derive(Args)]
pub(in crate::cli) struct Rollback {
    /// The pack
    name: String,
    /// Go back even to a version whose key is no longer trusted
    #[arg(long)]
    allow_unverified: bool,
}

impl Rollback {
    pub(super) fn run(self) -> Result<u8> {
        let (writer, catalog, name) = (lock_store()?, Catalog::read()?, &self.name);
        let installed = catalog.changeable(name)?;
        let from = &installed.current.version;
        let earlier = match installed.earlier.last() {
            Some(release) => {
                // What was excused when it was installed stays excused.
                let unverified = self.allow_unverified || release.signer.is_none();
                let overrides = Overrides { unverified, incompatible: true, ..Overrides::default() };
                let (_, mut package) = catalog.own.store.open(name, release)?;
                package.place = format!("{name} {}", release.version);
                Candidate::examine(package, &catalog.keyring()?, overrides)?.pack
            }
            None if Pack::embedded_names().any(|known| known == name) => Pack::embedded(name)?,
            None => bail!("{name} has no version before {from}; `gpucheck pack remove {name}` removes it"),
        };
        if let Ok(current) = catalog.pack(name) {
            review::show_difference(Some(&current), &earlier)?;
        }
        writer.change_index(|index| index.roll_back(name))?;
        let how = if installed.earlier.is_empty() { "the embedded version" } else { "and pinned it there" };
        print_lines([format!("Rolled {name} back from {from} to {}, {how}", earlier.version())])?;
        note_if_outranked(name).map(|()| 0)
    }
}

#[derive(Args)]
pub(in crate::cli) struct Remove {
    /// The packs
    #[arg(value_name = "NAME", required = true)]
    packs: Vec<String>,
}

impl Remove {
    pub(super) fn run(self) -> Result<u8> {
        let (writer, catalog) = (lock_store()?, Catalog::read()?);
        let line = |name: &String| Ok(format!("Removed {name} {}", catalog.changeable(name)?.current.version));
        let removed = self.packs.iter().map(line).collect::<Result<Vec<_>>>()?;
        writer.change_index(|index| {
            index.packs.retain(|name, _| !self.packs.contains(name));
            Ok(())
        })?;
        print_lines(removed).map(|()| 0)
    }
}

#[derive(Args)]
pub(in crate::cli) struct WriteLock {
    /// Write this file in place of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl WriteLock {
    pub(super) fn run(self) -> Result<u8> {
        let text = Lock::of(&Catalog::read()?)?.to_toml()?;
        match self.output {
            Some(path) => atomic::write(&path, text.as_bytes(), atomic::SHARED)?,
            None => print(&text)?,
        }
        Ok(0)
    }
}

#[derive(Args)]
pub(in crate::cli) struct Mirror {
    /// The mirror folder, which keeps the versions that it has
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Mirror {
    pub(super) fn run(self) -> Result<u8> {
        let catalog = Catalog::read()?;
        let (mut lock, path) = (Lock::of(&catalog)?, self.folder.join(Lock::FILE_NAME));
        if lock.pins.is_empty() {
            bail!("no pack is installed, so there is nothing to copy");
        }
        for (name, store, release) in catalog.all_installed() {
            let (pack, package) = store.open(name, release)?;
            print_lines([format!("Wrote {}", publish_in_folder(&self.folder, &package, &pack)?.display())])?;
        }
        lock.pins.iter_mut().for_each(|pin| pin.source = Source::Local(".".into()));
        atomic::write(&path, lock.to_toml()?.as_bytes(), atomic::SHARED)?;
        print_lines([format!("Wrote {}, for `gpucheck pack install --lock`", path.display())]).map(|()| 0)
    }
}

/// The store that this user changes.
pub(super) fn lock_store() -> Result<Writer> {
    // Every user's runs read what root installs, whatever root's own umask is.
    if rustix::process::geteuid().is_root() {
        rustix::process::umask(Mode::WGRP | Mode::WOTH);
    }
    let (store, _) = Store::in_use();
    store.lock(|| note("Waiting for another gpucheck that is changing the packs")).context("cannot change the store")
}

pub(super) fn note_if_outranked(name: &str) -> Result<()> {
    let catalog = Catalog::read()?;
    if let (Ok(own), Ok(used)) = (catalog.own.index.get(name), catalog.pack(name))
        && *used.version() > own.current.version
    {
        note(&format!("warning: {name} {} ({}) is newer, so that is the one that runs", used.version(), used.source));
    }
    Ok(())
}
