//! What gpucheck remembers on a node.
//!
//! It is all about the present boot, so it lives in /run, which still works when a disk is full or has failed.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Acknowledgement;
use crate::{Error, Result, atomic, limits};

const FORMAT: u64 = 1;
const ACKNOWLEDGED: &str = "acknowledged.json";

#[derive(Default, Serialize, Deserialize)]
struct Acknowledged {
    acknowledgements: Vec<Acknowledgement>,
}

/// The acknowledgements that were made on this node with `gpucheck acknowledge`.
pub(crate) fn acknowledgements() -> Result<Vec<Acknowledgement>> {
    match load::<Acknowledged>(&top().join(ACKNOWLEDGED)) {
        // Root's umask must not stop other users' runs. Without these, nothing passes that should fail.
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::PermissionDenied => Ok(Vec::new()),
        loaded => Ok(loaded?.acknowledgements),
    }
}

/// Replaces an earlier acknowledgement of the same device.
pub(crate) fn acknowledge(new: Acknowledgement) -> Result<()> {
    let path = folder("")?.join(ACKNOWLEDGED);
    let lock = lock_file(&path.with_extension("lock"))?;
    lock.lock().map_err(Error::io(&path))?;
    let Acknowledged { mut acknowledgements } = load(&path)?;
    acknowledgements.retain(|old| old.device != new.device);
    acknowledgements.push(new);
    store(&path, &Acknowledged { acknowledgements })
}

/// A folder for state, which is made if need be.
pub(crate) fn folder(name: &str) -> Result<PathBuf> {
    let folder = top().join(name);
    fs::DirBuilder::new().recursive(true).mode(0o755).create(&folder).map_err(Error::io(&folder))?;
    super::ensure_trusted(&folder.join("."))?;
    Ok(folder)
}

/// Whoever can open a file can lock it, so only its owner may.
pub(crate) fn lock_file(path: &Path) -> Result<File> {
    File::options().create(true).append(true).mode(atomic::PRIVATE).open(path).map_err(Error::io(path))
}

/// The default if there is no such file.
pub(crate) fn load<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let bytes = match crate::pack::read_limited(path, limits::POLICY_BYTES) {
        Err(Error::Io { cause, .. }) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(T::default());
        }
        bytes => bytes?,
    };
    super::ensure_trusted(path)?;
    let damaged = |error| Error::invalid(path.display(), format!("it is damaged, so remove it: {error}"));
    let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
    match value["format"].as_u64() {
        Some(format) if format != FORMAT => Err(Error::invalid(
            path.display(),
            format!("it has format {format}, and this gpucheck reads format {FORMAT}"),
        )),
        _ => serde_json::from_value(value).map_err(damaged),
    }
}

pub(crate) fn store(path: &Path, state: &impl Serialize) -> Result<()> {
    let mut value = serde_json::json!(state);
    value["format"] = FORMAT.into();
    atomic::write(path, format!("{value:#}\n").as_bytes(), atomic::SHARED)
}

fn top() -> PathBuf {
    super::folder_from("GPUCHECK_STATE_DIR", "/run/gpucheck")
}
