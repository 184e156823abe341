//! How packs get from a vendor to a node.
//!
//! A [`Package`] is an archive with its signature, the same from every [`Source`]. It becomes a
//! [`Candidate`] once a [`Keyring`] vouches for it, and only candidates enter a [`Store`]. Running
//! checks needs the [`Catalog`] alone, which reads stores and fetches nothing.

mod candidate;
mod catalog;
pub(crate) mod grants;
mod index;
mod keyring;
pub(crate) mod keys;
mod lock;
mod package;
pub(crate) mod source;
mod store;

use std::path::Path;

pub(crate) use candidate::{Candidate, Overrides};
pub(crate) use catalog::Catalog;
pub(crate) use index::{Index, Release};
pub(crate) use keyring::Keyring;
pub(crate) use lock::{Lock, Pin};
pub(crate) use package::Package;
use serde::{Deserialize, Serialize};
pub(crate) use source::Source;
pub(crate) use store::{Store, Writer};

use crate::machine::live::trust;
use crate::{Error, Result, limits, text};

/// The first key of each file that is kept, so that a newer file is refused for being newer.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
struct Format;

impl From<Format> for u32 {
    fn from(_: Format) -> Self {
        1
    }
}

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        let known = u32::from(Self);
        (found == known).then_some(Self).ok_or(format!("it has format {found}, and this gpucheck reads format {known}"))
    }
}

/// A key, a signature or a list, however an editor saved it.
fn read_text(path: &Path) -> Result<String> {
    Ok(text::decode_source(&crate::pack::read_limited(path, limits::PACK_RECORD_BYTES)?).into())
}

fn to_toml(heading: &str, value: &impl Serialize) -> Result<String> {
    let body = toml::to_string(value).map_err(|error| Error::Usage(error.to_string()))?;
    Ok(format!("# {heading}\n{body}"))
}

/// Makes a file that is not there `None`.
fn optional<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(Error::Io { cause, .. }) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Whoever can change what root loads can do what root does.
fn refuse_if_exposed(path: &Path) -> Result<()> {
    match trust::is_root().then(|| trust::writable_by_others(path)).flatten() {
        Some(open) => Err(Error::invalid(
            path.display(),
            format!("root does not use this, because another user can write {}", open.display()),
        )),
        None => Ok(()),
    }
}
