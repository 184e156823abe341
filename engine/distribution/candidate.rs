//! The checks that a package must pass before it may be installed.

use super::keyring::Trusted;
use super::{Catalog, Keyring, Package};
use crate::{Error, Pack, Result};

/// The refusals that the operator has lifted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Overrides {
    pub unsigned: bool,
    /// Any fault of the signature, its absence included.
    pub unverified: bool,
    pub incompatible: bool,
    pub downgrade: bool,
}

/// A package that passed, or was excused.
pub(crate) struct Candidate {
    pub pack: Pack,
    pub package: Package,
    pub signer: Option<Trusted>,
    /// Why it would have been refused.
    pub excused: Vec<String>,
}

impl Candidate {
    pub(crate) fn examine(package: Package, keyring: &Keyring, overrides: Overrides) -> Result<Self> {
        let mut excuses = Excuses { place: &package.place, given: Vec::new() };
        let unverified = (overrides.unverified, "--allow-unverified");
        let unsigned = (overrides.unsigned || overrides.unverified, "--allow-unsigned");

        // The signature comes first, so that a stranger's bytes reach no parser.
        let way_out = if package.signature.is_some() { unverified } else { unsigned };
        let authentic = excuses.demand(keyring.authenticate(&package), way_out)?;
        let pack = package.open().or_else(|error| {
            let Ok(pack) = Pack::from_files_of_any_api(package.files()?, &package.place) else { return Err(error) };
            let verdict = crate::pack::supports_api(pack.manifest.pack.api);
            excuses.demand(verdict, (overrides.incompatible, "--allow-incompatible")).map(|_| pack)
        })?;
        let signer = match authentic {
            Some(authentic) => excuses.demand(authentic.signer_of(&pack), unverified)?,
            None => None,
        };
        Ok(Self { excused: excuses.given, pack, package, signer })
    }

    /// The pack and who signed it, with no excuses.
    pub(crate) fn verify(package: &Package, keyring: &Keyring) -> Result<(Pack, Trusted)> {
        let invalid = |reason| Error::invalid(&package.place, reason);
        let authentic = keyring.authenticate(package).map_err(invalid)?;
        let pack = package.open()?;
        authentic.signer_of(&pack).map(|signer| (pack, signer)).map_err(invalid)
    }

    /// Refuses to go back from a version that is here, or to put other contents under an installed one's number.
    pub(crate) fn follow(&mut self, catalog: &Catalog, overrides: Overrides) -> Result<()> {
        let (name, version) = (self.pack.name(), self.pack.version());
        let verdict = match (catalog.installed(name), Pack::embedded(name)) {
            (Some((_, here)), _) if *version < here.version => {
                Err(format!("{name} {version} is older than the installed {}", here.version))
            }
            (Some((_, here)), _) if *version == here.version && self.pack.files.digest() != here.digest => {
                Err(format!("{name} {version} is installed already, with other contents"))
            }
            (_, Ok(embedded)) if version < embedded.version() => {
                Err(format!("{name} {version} is older than the embedded {}", embedded.version()))
            }
            _ => Ok(()),
        };
        let mut excuses = Excuses { place: &self.package.place, given: Vec::new() };
        excuses.demand(verdict, (overrides.downgrade, "--allow-downgrade"))?;
        self.excused.extend(excuses.given);
        Ok(())
    }
}

struct Excuses<'a> {
    place: &'a str,
    given: Vec<String>,
}

impl Excuses<'_> {
    fn demand<T>(&mut self, verdict: Result<T, String>, (is_excused, flag): (bool, &str)) -> Result<Option<T>> {
        match verdict {
            Ok(passed) => Ok(Some(passed)),
            Err(reason) if is_excused => {
                self.given.push(reason);
                Ok(None)
            }
            Err(reason) => Err(Error::invalid(self.place, format!("refused: {reason}; {flag} overrides this"))),
        }
    }
}
