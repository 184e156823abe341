//! The packs that `gpucheck pack new` writes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::pack::{MANIFEST, is_name};
use crate::{Error, Result};

/// Each file's path in the new pack, and its contents.
type Template = &'static [(&'static str, &'static [u8])];

const SCRIPT: Template = &[
    ("checks/memory.rhai", include_bytes!("templates/memory.rhai")),
    ("checks/memory.cases.toml", include_bytes!("templates/cases.toml")),
];

/// The SDK is not on a registry, so each plugin gets a copy.
const PLUGIN: Template = &[
    (".gitignore", b"/target/\n"),
    ("Cargo.toml", include_bytes!("templates/plugin.cargo.toml")),
    ("src/lib.rs", include_bytes!("templates/plugin.rs")),
    ("plugin.wasm", include_bytes!("templates/plugin.wasm")),
    ("checks/memory.cases.toml", include_bytes!("templates/cases.toml")),
    ("sdk/src/fake/host.rs", include_bytes!("sdk/src/fake/host.rs")),
    ("sdk/src/fake/mod.rs", include_bytes!("sdk/src/fake/mod.rs")),
    ("sdk/src/host.rs", include_bytes!("sdk/src/host.rs")),
    ("sdk/src/lib.rs", include_bytes!("sdk/src/lib.rs")),
    ("sdk/src/verdict.rs", include_bytes!("sdk/src/verdict.rs")),
    ("sdk/wit/gpucheck.wit", include_bytes!("sdk/wit/gpucheck.wit")),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Rhai,
    Rust,
}

/// Writes a pack that is named after `folder`, which must be new or empty.
pub(crate) fn create(folder: &Path, language: Language) -> Result<()> {
    let named =
        if folder.file_name().is_some() { folder } else { &folder.canonicalize().map_err(Error::io(folder))? };
    let name = &*named.file_name().unwrap_or(named.as_os_str()).to_string_lossy();
    if !is_name(name) {
        return Err(Error::Usage(format!("`{name}` is not a name of lower case letters, digits, `-` and `_`")));
    }
    if folder.is_file() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Usage(format!("{} exists already: choose another name", folder.display())));
    }
    let write = |path: &str, contents: &[u8]| {
        let path = folder.join(path);
        write_new(&path, contents).map_err(Error::io(&path))
    };
    let (code, files) = match language {
        Language::Rhai => (r#"script = "checks/memory.rhai""#, SCRIPT),
        Language::Rust => (r#"plugin = "plugin.wasm""#, PLUGIN),
    };
    write(
        MANIFEST,
        include_str!("templates/manifest.toml").replace("{name}", name).replace("{code}", code).as_bytes(),
    )?;
    if language == Language::Rust {
        let manifest = include_str!("templates/sdk.cargo.toml").replace("{version}", env!("CARGO_PKG_VERSION"));
        write("sdk/Cargo.toml", manifest.as_bytes())?;
    }
    files.iter().try_for_each(|(path, contents)| write(path, contents))
}

fn write_new(path: &Path, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create_new(path)?.write_all(contents)
}
