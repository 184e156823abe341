//! The site's policy: one file that says what each node should have, and what is forgiven.
//!
//! A [`Policy`] is the same on every node. Resolving it for one gives what is [`Effective`] there.

mod effective;
mod file;
mod node;
mod rules;
pub(crate) mod state;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub(crate) use effective::{Effective, Sourced};
pub(crate) use file::SlurmSettings;
pub(crate) use node::Node;
pub(crate) use rules::{Acknowledgement, Device, Rules};
use toml::Spanned;

use crate::machine::live::trust;
use crate::{Error, Result, limits, text};

const FILE_NAME: &str = "config.toml";
const SYSTEM_FOLDER: &str = "/etc/gpucheck";

/// The default is the policy of a site that has none.
#[derive(Default)]
pub(crate) struct Policy {
    path: PathBuf,
    /// Root came upon it unasked, so nobody else may be able to write it or the packs that it names.
    demands_trust: bool,
    source: String,
    file: file::File,
}

impl Policy {
    /// A file that the user names.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let source = text::decode_source(&crate::pack::read_limited(path, limits::POLICY_BYTES)?).into_owned();
        let file = file::File::parse(&path.display().to_string(), &source)?;
        Ok(Self { path: path.into(), demands_trust: false, source, file })
    }

    /// The user's own file, or else the system's.
    pub(crate) fn find() -> Result<Option<Self>> {
        if let Some(path) = user_file().filter(|path| path.symlink_metadata().is_ok()) {
            // sudo may have kept another user's HOME.
            match ensure_trusted(&path) {
                Ok(()) => return Self::found(&path),
                Err(refusal) => tracing::warn!("{}", text::one_line(&refusal.to_string())),
            }
        }
        let path = folder_from("GPUCHECK_CONFIG_DIR", SYSTEM_FOLDER).join(FILE_NAME);
        match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            // There may be no file at all in a folder that is closed to this user.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                tracing::warn!("{}: {error}; going on without a policy", path.display());
                Ok(None)
            }
            _ => ensure_trusted(&path).and_then(|()| Self::found(&path)),
        }
    }

    pub(crate) fn slurm(&self) -> &SlurmSettings {
        &self.file.slurm
    }

    /// The file and line of a value.
    pub(crate) fn origin<T>(&self, value: &Spanned<T>) -> String {
        format!("{}:{}", self.path.display(), text::line_at(&self.source, value.span().start))
    }

    fn found(path: &Path) -> Result<Option<Self>> {
        Ok(Some(Self { demands_trust: true, ..Self::open(path)? }))
    }
}

/// With no HOME, as under Slurm, there is none: asking the user database for one could hang.
fn user_file() -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = absolute("XDG_CONFIG_HOME").or_else(|| Some(absolute("HOME")?.join(".config")))?;
    Some(folder.join("gpucheck").join(FILE_NAME))
}

fn folder_from(variable: &str, default: &str) -> PathBuf {
    std::env::var_os(variable).filter(|folder| !folder.is_empty()).unwrap_or_else(|| default.into()).into()
}

fn ensure_trusted(path: &Path) -> Result<()> {
    match trust::writable_by_others(path).filter(|_| trust::is_root()) {
        Some(place) => Err(Error::invalid(
            path.display(),
            format!("not used as root, because another user can write {}", place.display()),
        )),
        None => Ok(()),
    }
}
