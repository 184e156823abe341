//! `install` and `update`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;

use super::installed::{lock_store, note_if_outranked};
use super::review;
use super::transfer::{NetworkOptions, SOURCES_HELP};
use crate::cli::TROUBLE;
use crate::cli::output::{note, print_lines};
use crate::distribution::source::{Network, Wanted};
use crate::distribution::{Candidate, Catalog, Keyring, Lock, Overrides, Pin, Source, Writer};

#[derive(Args)]
#[command(after_help = SOURCES_HELP)]
pub(in crate::cli) struct Install {
    /// Where the pack is; with --lock, a mirror to use in place of the file's sources
    #[arg(required_unless_present = "lock")]
    source: Option<String>,
    /// The packs to take; a version pins its pack [default: all of a mirror folder's]
    #[arg(value_name = "NAME[@VERSION]", conflicts_with = "lock")]
    packs: Vec<Wanted>,
    /// Install exactly the versions in this lock file, pin them, and remove any other pack
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    #[command(flatten)]
    options: InstallOptions,
}

#[derive(Args)]
#[command(after_help = SOURCES_HELP)]
pub(in crate::cli) struct Update {
    /// The packs, which lose their pins [default: all that are not pinned]
    #[arg(value_name = "NAME")]
    packs: Vec<String>,
    /// Look here, now and from now on, in place of where the packs came from
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    #[command(flatten)]
    options: InstallOptions,
}

#[derive(Args)]
struct InstallOptions {
    /// Fetch, verify and show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Accept wider capabilities without asking
    #[arg(long, visible_alias = "yes")]
    approve: bool,
    #[command(flatten)]
    network: NetworkOptions,
    /// Accept a pack that has no signature
    #[arg(long, help_heading = "Overriding a refusal")]
    allow_unsigned: bool,
    /// Accept a pack that was altered, or whose key is not trusted for it
    #[arg(long, help_heading = "Overriding a refusal")]
    allow_unverified: bool,
    /// Accept an older version, or other contents under the same version
    #[arg(long, help_heading = "Overriding a refusal")]
    allow_downgrade: bool,
    /// Accept a pack written for another api, if this gpucheck can load it at all
    #[arg(long, help_heading = "Overriding a refusal")]
    allow_incompatible: bool,
}

impl Install {
    pub(super) fn run(self) -> Result<u8> {
        let source = self.source.as_deref().map(Source::from_argument).transpose()?;
        match (&self.lock, source) {
            (Some(lock), mirror) => install_locked(lock, mirror.as_ref(), &self.options)?,
            (None, Some(source)) => install(&source, self.packs, &self.options)?,
            (None, None) => bail!("name a source, or a lock file"),
        }
        Ok(0)
    }
}

fn install(source: &Source, packs: Vec<Wanted>, options: &InstallOptions) -> Result<()> {
    let (chosen, installer) = (source.choose(packs)?, Installer::start(options)?);
    let accept = |wanted: &Option<Wanted>| installer.accept(installer.fetch(source, wanted.as_ref())?);
    installer.commit(&chosen.iter().map(accept).collect::<Result<Vec<_>>>()?, &[])
}

fn install_locked(path: &Path, mirror: Option<&Source>, options: &InstallOptions) -> Result<()> {
    let (lock, mut installer) = (Lock::read(path)?, Installer::start(options)?);
    // To name the lock file is to ask for its versions.
    installer.overrides.downgrade = true;
    let accept = |pin: &Pin| installer.accept(installer.fetch_pinned(pin, mirror.unwrap_or(&pin.source))?);
    let offers = lock.pins.iter().map(accept).collect::<Result<Vec<_>>>()?;
    let others: Vec<_> = installer.catalog.own.index.packs.keys().filter(|name| lock.get(name).is_none()).collect();
    installer.commit(&offers, &others)
}

impl Update {
    /// Each pack stands alone, so that one vendor's outage holds back no other's fix.
    pub(super) fn run(self) -> Result<u8> {
        let from = self.from.as_deref().map(Source::from_argument).transpose()?;
        let installer = Installer::start(&self.options)?;
        let index = &installer.catalog.own.index;
        self.packs.iter().try_for_each(|name| installer.catalog.changeable(name).map(drop))?;
        if index.packs.is_empty() {
            print_lines([format!("No pack is installed in {}.", installer.catalog.own.store.folder.display())])?;
        }
        let mut code = 0;
        for (name, installed) in
            index.packs.iter().filter(|(name, _)| self.packs.is_empty() || self.packs.contains(name))
        {
            let current = &installed.current;
            if installed.pinned && self.packs.is_empty() {
                print_lines([format!(
                    "{name} is pinned at {}; `gpucheck pack update {name}` moves it on",
                    current.version
                )])?;
                continue;
            }
            let update = || {
                let source = from.clone().map_or_else(|| current.source.parse().map(|was: Source| was.moving()), Ok)?;
                let offer = installer.fetch(&source, Some(&Wanted { name: name.clone(), version: None }))?;
                installer.commit(&[installer.accept(offer)?], &[])
            };
            if let Err(error) = update() {
                note(&format!("gpucheck: {name} stays at {}: {error:#}", current.version));
                code = TROUBLE;
            }
        }
        Ok(code)
    }
}

/// Holds the store's lock from before it looks until after it writes, so that what it compares
/// with, and what is approved, cannot go stale.
struct Installer {
    /// None in a dry run.
    writer: Option<Writer>,
    catalog: Catalog,
    keyring: Keyring,
    network: Network,
    overrides: Overrides,
    approve: bool,
}

struct Offer {
    candidate: Candidate,
    source: Source,
    pinned: bool,
}

impl Installer {
    fn start(options: &InstallOptions) -> Result<Self> {
        let writer = (!options.dry_run).then(lock_store).transpose()?;
        let catalog = Catalog::read()?;
        let overrides = Overrides {
            unsigned: options.allow_unsigned,
            unverified: options.allow_unverified,
            incompatible: options.allow_incompatible,
            downgrade: options.allow_downgrade,
        };
        let (keyring, network) = (catalog.keyring()?, options.network.network());
        Ok(Self { writer, catalog, keyring, network, overrides, approve: options.approve })
    }

    fn fetch(&self, source: &Source, wanted: Option<&Wanted>) -> Result<Offer> {
        let (package, exact) = source.fetch(wanted, &self.network)?;
        let candidate = Candidate::examine(package, &self.keyring, self.overrides)?;
        wanted.iter().try_for_each(|wanted| wanted.confirm(&candidate.pack))?;
        let pinned = source.is_by_digest() || wanted.is_some_and(|wanted| wanted.version.is_some());
        Ok(Offer { candidate, source: exact, pinned })
    }

    /// What is here already is not fetched again, so a lock file can be applied often, and offline.
    fn fetch_pinned(&self, pin: &Pin, source: &Source) -> Result<Offer> {
        let own = &self.catalog.own;
        let kept = own.index.releases().filter(|release| release.digest == pin.digest).find_map(|release| {
            let (_, package) = own.store.open(&pin.name, release).ok()?;
            Candidate::examine(package, &self.keyring, self.overrides).ok()
        });
        let wanted = Wanted { name: pin.name.clone(), version: Some(pin.version.clone()) };
        let offer = match kept {
            Some(candidate) => Offer { candidate, source: source.seen_from(Path::new(""))?, pinned: true },
            None => self.fetch(source, Some(&wanted))?,
        };
        let (pack, digest) = (&offer.candidate.pack, offer.candidate.pack.files.digest());
        wanted.confirm(pack)?;
        if digest != pin.digest {
            bail!("{}: refused: its digest is {digest}, and the lock file pins {}", pack.source, pin.digest);
        }
        Ok(offer)
    }

    /// Weighs an offer against the version in use.
    fn accept(&self, mut offer: Offer) -> Result<Offer> {
        if self.has(&offer) {
            // Its signature replaces the stored one, so an excuse still matters.
            review::warn_of_excuses(&offer.candidate);
            return Ok(offer);
        }
        offer.candidate.follow(&self.catalog, self.overrides)?;
        let pack = &offer.candidate.pack;
        review::introduce(&offer.candidate)?;
        if !self.catalog.own.index.packs.contains_key(pack.name()) {
            review::show_grants(pack)?;
        }
        let widens = self.catalog.names().contains(pack.name())
            && review::show_difference(self.catalog.pack(pack.name()).ok().as_ref(), pack)?;
        match (widens && !self.approve, &self.writer) {
            (true, Some(_)) => review::ask_approval(pack)?,
            (true, None) => print_lines(["That needs approval."])?,
            (false, _) => {}
        }
        Ok(offer)
    }

    /// Makes all the changes, or none.
    fn commit(&self, offers: &[Offer], removals: &[&String]) -> Result<()> {
        let outcomes: Vec<_> = offers.iter().map(|offer| self.outcome(offer)).collect();
        let Some(writer) = &self.writer else {
            return print_lines(outcomes.into_iter().chain(removals.iter().map(|name| format!("Would remove {name}"))));
        };
        writer.change_index(|index| {
            index.packs.retain(|name, _| !removals.contains(&name));
            offers.iter().try_for_each(|Offer { candidate, source, pinned }| {
                writer.stage(candidate, source).map(|release| index.put(candidate.pack.name(), release, *pinned))
            })
        })?;
        print_lines(outcomes.into_iter().chain(removals.iter().map(|name| format!("Removed {name}"))))?;
        offers.iter().try_for_each(|offer| note_if_outranked(offer.candidate.pack.name()))
    }

    fn has(&self, offer: &Offer) -> bool {
        let pack = &offer.candidate.pack;
        self.catalog.own.index.get(pack.name()).is_ok_and(|installed| installed.current.digest == pack.files.digest())
    }

    fn outcome(&self, offer: &Offer) -> String {
        let (own, pack) = (&self.catalog.own, &offer.candidate.pack);
        let (name, version) = (pack.name(), pack.version());
        let (done, planned, what) = match own.index.get(name).map(|installed| &installed.current) {
            Err(_) => ("Installed", "install", format!("{name} {version}")),
            Ok(old) if !self.has(offer) => ("Updated", "update", format!("{name} from {} to {version}", old.version)),
            Ok(old) if own.store.open(name, old).is_err() => ("Repaired", "repair", format!("{name} {version}")),
            Ok(_) => return format!("{name} {version} is up to date"),
        };
        if self.writer.is_some() { format!("{done} {what}") } else { format!("Would {planned} {what}") }
    }
}
