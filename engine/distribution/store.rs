//! A folder of installed packs.
//!
//! Archives are named by their contents and written first. One rename of the index then makes any
//! number of changes at once, so a crash leaves the old state or the new, and readers take no lock.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::package::ARCHIVE_SUFFIX;
use super::{Candidate, Index, Keyring, Package, Release, Source, optional, read_text, refuse_if_exposed, source};
use crate::machine::live::trust;
use crate::{Error, Pack, Result, atomic, parse, text};

const SYSTEM: &str = "/var/lib/gpucheck/packs";
/// JSON, because a TOML file that is cut short can still be read.
const INDEX: &str = "installed.json";
const KEYRING: &str = "trust.toml";
const ARCHIVES: &str = "archives";
const LOCK: &str = "writer.lock";

#[derive(Clone)]
pub(crate) struct Store {
    pub folder: PathBuf,
}

impl Store {
    /// The store that this user changes, and the system's if that is another.
    pub(crate) fn in_use() -> (Self, Option<Self>) {
        if let Some(folder) = std::env::var_os("GPUCHECK_STORE").filter(|folder| !folder.is_empty()) {
            return (Self { folder: folder.into() }, None);
        }
        let system = Self { folder: SYSTEM.into() };
        // sudo may keep a user's HOME.
        match (!trust::is_root()).then(|| directories::ProjectDirs::from("", "", "gpucheck")).flatten() {
            Some(user) => (Self { folder: user.data_dir().join("packs") }, Some(system)),
            None => (system, None),
        }
    }

    pub(crate) fn index(&self) -> Result<Index> {
        let Some((place, text)) = self.read(INDEX)? else { return Ok(Index::default()) };
        serde_json::from_str(&text).map_err(|error| {
            Error::invalid(place, format!("{error}; restore this file, or delete it and install the packs again"))
        })
    }

    pub(crate) fn keyring(&self) -> Result<Keyring> {
        self.read(KEYRING)?.map_or_else(|| Ok(Keyring::default()), |(place, text)| parse::toml(&place, &text))
    }

    /// A release's pack, once its files are seen to be those that were installed.
    pub(crate) fn open(&self, name: &str, release: &Release) -> Result<(Pack, Package)> {
        let (path, version) = (self.archive(release), &release.version);
        refuse_if_exposed(&path)?;
        let damaged = |cause: Error| {
            let remedy = "install it again, roll it back or remove it with `gpucheck pack`";
            Error::Usage(format!("the installed pack {name} {version} is damaged: {cause}; {remedy}"))
        };
        let package = Package::read(&path).map_err(damaged)?;
        let files = package.files().map_err(damaged)?;
        if files.digest() != release.digest {
            return Err(damaged(Error::invalid(path.display(), "its files are not those that were installed")));
        }
        let (files, source) = (files.rooted_at(name), format!("installed from {}", source::label(&release.source)));
        let load = if release.incompatible { Pack::from_files_of_any_api } else { Pack::from_files };
        Ok((load(files, source)?, package))
    }

    /// Makes the store if need be, and waits until nobody else is changing it.
    pub(crate) fn lock(&self, on_wait: impl FnOnce()) -> Result<Writer> {
        let (archives, path) = (self.folder.join(ARCHIVES), self.folder.join(LOCK));
        fs::DirBuilder::new().recursive(true).mode(0o755).create(&archives).map_err(Error::io(&self.folder))?;
        refuse_if_exposed(&archives)?;
        // Whoever can open the file can hold the lock.
        let lock =
            File::options().create(true).append(true).mode(atomic::PRIVATE).open(&path).map_err(Error::io(&path))?;
        let locked = lock.try_lock().or_else(|error| match error {
            TryLockError::WouldBlock => {
                on_wait();
                lock.lock()
            }
            TryLockError::Error(error) => Err(error),
        });
        locked.map_err(Error::io(&path))?;
        Ok(Writer { store: self.clone(), _lock: lock })
    }

    /// A file's name and text. Where there is no store, this costs one `stat`.
    fn read(&self, file: &str) -> Result<Option<(String, String)>> {
        match fs::metadata(&self.folder).map_err(|error| error.kind()) {
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            // A service often keeps the HOME of whoever started it.
            Err(ErrorKind::PermissionDenied) if self.folder != Path::new(SYSTEM) => return Ok(None),
            Err(ErrorKind::PermissionDenied) => {
                tracing::warn!("this user cannot reach {SYSTEM}, so no pack installed there is used");
                return Ok(None);
            }
            _ => {}
        }
        let path = self.folder.join(file);
        if optional(path.symlink_metadata().map_err(Error::io(&path)))?.is_none() {
            return Ok(None);
        }
        refuse_if_exposed(&path)?;
        Ok(Some((path.display().to_string(), read_text(&path)?)))
    }

    fn archive(&self, release: &Release) -> PathBuf {
        self.folder.join(ARCHIVES).join(&release.archive)
    }
}

/// The right to change a store. The kernel takes it back from a process that dies.
pub(crate) struct Writer {
    store: Store,
    _lock: File,
}

impl Writer {
    /// Saves a candidate's bytes. They count for nothing until an index that lists them is saved.
    pub(crate) fn stage(
        &self,
        Candidate { pack, package, signer, .. }: &Candidate,
        source: &Source,
    ) -> Result<Release> {
        let hash =
            Sha256::new_with_prefix(&package.archive).chain_update(package.signature.as_deref().unwrap_or_default());
        let release = Release {
            version: pack.version().clone(),
            digest: pack.files.digest(),
            source: source.to_string(),
            signer: signer.as_ref().map(|trusted| trusted.key.id()),
            incompatible: crate::pack::supports_api(pack.manifest.pack.api).is_err(),
            archive: text::hex(&hash.finalize()) + ARCHIVE_SUFFIX,
        };
        package.write(&self.store.archive(&release)).map(|()| release)
    }

    /// Saves all that `change` does or, if it fails, nothing.
    pub(crate) fn change_index<T>(&self, change: impl FnOnce(&mut Index) -> Result<T>) -> Result<T> {
        let (mut index, path) = (self.store.index()?, self.store.folder.join(INDEX));
        let outcome = change(&mut index)?;
        let json = serde_json::to_string_pretty(&index).map_err(|error| Error::invalid(path.display(), error))?;
        atomic::write(&path, (json + "\n").as_bytes(), atomic::SHARED).map(|()| outcome)
    }

    pub(crate) fn change_keyring<T>(&self, change: impl FnOnce(&mut Keyring) -> Result<T>) -> Result<T> {
        let mut keyring = self.store.keyring()?;
        let outcome = change(&mut keyring)?;
        let text = super::to_toml("The keys that may sign packs: see `gpucheck pack trust`.", &keyring)?;
        atomic::write(&self.store.folder.join(KEYRING), text.as_bytes(), atomic::SHARED).map(|()| outcome)
    }
}

/// Clears away what the index does not list, whether this writer left it or one that was killed.
impl Drop for Writer {
    fn drop(&mut self) {
        let Ok(index) = self.store.index() else { return };
        let is_litter = |name: &str| match name.split_once(ARCHIVE_SUFFIX) {
            Some((hash, _)) if hash.len() == 64 => !index.releases().any(|release| release.archive.starts_with(hash)),
            _ => atomic::is_unfinished(name),
        };
        let folders = [self.store.folder.clone(), self.store.folder.join(ARCHIVES)];
        for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
            if entry.file_name().to_str().is_some_and(is_litter) {
                // The next writer tries again.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
