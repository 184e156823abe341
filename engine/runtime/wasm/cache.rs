//! Compiled plugins, kept between runs.
//!
//! The cache holds native code, so it is used only where nobody else can write. Everything works
//! without it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::machine::live::trust;
use crate::text;

pub(super) fn load_or_compile(
    engine: &Engine,
    digest: &[u8; 32],
    compile: impl FnOnce() -> Result<Component, String>,
) -> Result<Component, String> {
    let entry = entry(engine, digest);
    if let Some(component) = entry.as_deref().and_then(|entry| load(engine, entry)) {
        return Ok(component);
    }
    let component = compile()?;
    if let Some(Err(error)) = entry.map(|entry| store(&component, &entry)) {
        tracing::debug!("the compiled plugin was not cached: {error}");
    }
    Ok(component)
}

fn entry(engine: &Engine, digest: &[u8; 32]) -> Option<PathBuf> {
    // sudo may keep a user's HOME, and Slurm sets none.
    let folder = if trust::is_root() {
        "/var/cache/gpucheck".into()
    } else {
        directories::ProjectDirs::from("", "", "gpucheck")?.cache_dir().to_owned()
    };
    let mut compatibility = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compatibility);
    let entry = folder.join(format!("{}-{:016x}.cwasm", text::hex(&digest[..16]), compatibility.finish()));
    trust::writable_by_others(&entry).is_none().then_some(entry)
}

#[allow(unsafe_code)]
fn load(engine: &Engine, entry: &Path) -> Option<Component> {
    let bytes = entry.is_file().then(|| std::fs::read(entry).ok())??;
    let (checksum, code) = bytes.split_first_chunk::<32>()?;
    if Sha256::digest(code) != *checksum {
        return None;
    }
    // SAFETY: only `store` writes here, nobody but root and this user can change the file or the
    // folders above it, and the checksum shows that it is whole.
    unsafe { Component::deserialize(engine, code) }.ok()
}

fn store(component: &Component, entry: &Path) -> io::Result<()> {
    let code = component.serialize().map_err(io::Error::other)?;
    let folder = entry.parent().unwrap_or(entry);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&Sha256::digest(&code))?;
    file.write_all(&code)?;
    Ok(file.persist(entry).map(drop)?)
}
