//! `gpucheck pack verify`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::transfer::{NetworkOptions, SOURCES_HELP};
use crate::cli::output::print_lines;
use crate::distribution::{Candidate, Catalog, Keyring, Lock, Package, Source};

#[derive(Args)]
#[command(after_help = format!("{SOURCES_HELP}\n\nExit status: 1 if a pack is not verified, or differs from the lock file."))]
pub(in crate::cli) struct Verify {
    /// Installed packs, or sources [default: every installed pack]
    #[arg(value_name = "NAME|SOURCE")]
    packs: Vec<String>,
    /// Also say how the installed packs differ from this lock file
    #[arg(long, value_name = "FILE", conflicts_with = "packs")]
    lock: Option<PathBuf>,
    #[command(flatten)]
    network: NetworkOptions,
}

/// What was verified, or what is wrong.
type Verdict = Result<String, String>;

impl Verify {
    pub(super) fn run(self) -> Result<u8> {
        let catalog = Catalog::read()?;
        let keyring = catalog.keyring()?;
        let (sources, names): (Vec<_>, Vec<_>) = self.packs.iter().partition(|given| given.contains(['/', '.']));
        for name in names.iter().filter(|name| catalog.installed(name).is_none()) {
            catalog.changeable(name)?;
        }

        let mut verdicts = Vec::new();
        for shelf in catalog.shelves() {
            let chosen = shelf.index.packs.iter().filter(|(name, _)| self.packs.is_empty() || names.contains(name));
            verdicts.extend(chosen.map(|(name, installed)| {
                let (_, package) = shelf.store.open(name, &installed.current).map_err(|error| error.to_string())?;
                verify(Package { place: format!("{name} {}", installed.current.version), ..package }, &keyring)
            }));
        }
        for source in sources {
            let source = Source::from_argument(source)?;
            for wanted in source.choose(Vec::new())? {
                verdicts.push(verify(source.fetch(wanted.as_ref(), &self.network.network())?.0, &keyring));
            }
        }
        if let Some(path) = &self.lock {
            verdicts.extend(compare(&catalog, path)?);
        }

        let lines = verdicts.iter().map(|verdict| match verdict {
            Ok(text) => format!("ok    {text}"),
            Err(text) => format!("FAIL  {text}"),
        });
        print_lines(lines.chain(verdicts.is_empty().then(|| "No pack is installed.".into())))?;
        Ok(verdicts.iter().any(Result::is_err).into())
    }
}

fn verify(package: Package, keyring: &Keyring) -> Verdict {
    let (pack, signer) = Candidate::verify(&package, keyring).map_err(|error| error.to_string())?;
    Ok(format!("{} {}, signed by {signer}, {}", pack.name(), pack.version(), pack.files.digest()))
}

fn compare(catalog: &Catalog, path: &Path) -> Result<Vec<Verdict>> {
    let (lock, path) = (Lock::read(path)?, path.display());
    let pinned = lock.pins.iter().map(|pin| {
        let wanted = format!("{path} pins {} {}", pin.name, pin.version);
        match catalog.installed(&pin.name).map(|(_, release)| release) {
            Some(found) if found.digest == pin.digest && found.version == pin.version => Ok(wanted),
            Some(found) => {
                Err(format!("{wanted} ({}), and {} is installed ({})", pin.digest, found.version, found.digest))
            }
            None => Err(format!("{wanted}, which is not installed")),
        }
    });
    let others = catalog.all_installed().map(|(name, ..)| name).filter(|name| lock.get(name).is_none());
    Ok(pinned.chain(others.map(|name| Err(format!("{name} is installed, and is not in {path}")))).collect())
}
