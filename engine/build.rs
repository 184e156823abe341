//! Embeds `policies/` and `library/`, so that adding a check changes no Rust file and no list.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=policies\ncargo::rerun-if-changed=library");
    let mut packs = String::new();
    for pack in entries(Path::new("policies"))?.iter().filter(|pack| pack.join("pack.toml").exists()) {
        packs += &format!("({:?}, &[{}]),\n", pack.file_name().unwrap_or_default(), table(pack, pack)?);
    }
    let library = Path::new("library");
    let code = format!(
        "pub(super) static PACKS: &[(&str, super::Embedded)] = &[{packs}];\npub(super) static LIBRARY: super::Embedded = &[{}];\n",
        table(library, library)?
    );
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("embedded.rs"), code)
}

/// The paths are relative to the package, since another copy of it may share this target folder.
fn table(root: &Path, folder: &Path) -> io::Result<String> {
    let row = |path: &PathBuf| match path.strip_prefix(root) {
        Ok(relative) if path.is_file() => {
            Ok(format!("({relative:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n"))
        }
        _ => table(root, path),
    };
    entries(folder)?.iter().map(row).collect()
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}
