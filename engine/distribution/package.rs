//! A pack as it travels: one archive, and a signature beside it.

use std::path::{Path, PathBuf};

use semver::Version;

use super::{keys, optional, read_text};
use crate::pack::{Files, MANIFEST, read_limited};
use crate::{Error, Pack, Result, archive, atomic, limits};

pub(super) const ARCHIVE_SUFFIX: &str = ".tar.gz";
pub(super) const SIGNATURE_SUFFIX: &str = ".minisig";
/// The file in a mirror that holds a pack's newest version, since a web server may list nothing.
pub(super) const LATEST_SUFFIX: &str = ".latest";

/// The bytes as they were received. Packing them again could break the signature.
pub(crate) struct Package {
    /// Where they came from, for messages.
    pub place: String,
    pub archive: Vec<u8>,
    pub signature: Option<String>,
}

impl Package {
    /// The pack in an author's folder, less the releases that earlier builds left there.
    pub(crate) fn sources(folder: &Path) -> Result<Pack> {
        let whole = Pack::from_folder(folder)?;
        if let Some((path, _)) = whole.files.iter().find(|(_, bytes)| keys::is_secret(bytes)) {
            return Err(Error::invalid(whole.files.place(path), "this is a secret key: move it out of the pack"));
        }
        let is_release = |path: &str, bytes: &[u8]| {
            path.ends_with(SIGNATURE_SUFFIX)
                || crate::path::file_name(path).strip_suffix(LATEST_SUFFIX) == Some(whole.name())
                || archive::read(bytes, limits::PACK_BYTES).is_ok_and(|files| files.contains_key(MANIFEST))
        };
        let kept = whole.files.iter().filter(|(path, bytes)| !is_release(path, bytes));
        let root = whole.source.trim_end_matches('/');
        Pack::from_files(Files::new(root, kept.map(|(path, bytes)| (path.into(), bytes.into()))), root)
    }

    /// The same files give the same bytes, whatever their times, owners and modes.
    pub(crate) fn archive_of(pack: &Pack) -> Result<Vec<u8>> {
        archive::write(pack.files.iter(), atomic::SHARED, 0).map_err(Error::io(&pack.source))
    }

    pub(crate) fn file_name(name: &str, version: &Version) -> String {
        format!("{name}-{version}{ARCHIVE_SUFFIX}")
    }

    pub(crate) fn signature_path(archive: &Path) -> PathBuf {
        let mut path = archive.as_os_str().to_owned();
        path.push(SIGNATURE_SUFFIX);
        path.into()
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            place: path.display().to_string(),
            archive: read_limited(path, limits::PACK_ARCHIVE_BYTES)?,
            signature: optional(read_text(&Self::signature_path(path)))?,
        })
    }

    /// The signature goes first, so that whoever finds the archive finds both.
    pub(super) fn write(&self, path: &Path) -> Result<()> {
        if let Some(signature) = &self.signature {
            atomic::write(&Self::signature_path(path), signature.as_bytes(), atomic::SHARED)?;
        }
        atomic::write(path, &self.archive, atomic::SHARED)
    }

    /// The pack inside. This runs none of it, and says nothing of who made it.
    pub(crate) fn open(&self) -> Result<Pack> {
        Pack::from_files(self.files()?, &self.place)
    }

    pub(super) fn files(&self) -> Result<Files> {
        let invalid = |problem| Error::invalid(&self.place, problem);
        let contents = archive::read(&self.archive, limits::PACK_BYTES).map_err(invalid)?;
        if !contents.contains_key(MANIFEST) {
            return Err(invalid(format!("this is not a pack: it has no {MANIFEST} at its top")));
        }
        Ok(Files::new(&self.place, contents))
    }
}
