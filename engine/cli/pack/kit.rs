//! The commands that give an author something to start from: a pack, a component, a reference.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::authoring::reference;
use crate::authoring::scaffold::{self, Language};
use crate::cli::output::{print, print_lines};
use crate::pack::read_limited;
use crate::runtime::wasm;
use crate::{Error, atomic, limits, text};

#[derive(Args)]
pub(in crate::cli) struct New {
    /// The pack's name, and the folder to make; a path works too, and `.` in an empty folder
    name: PathBuf,
    /// Write the check in Rust, as a WebAssembly plugin, instead of Rhai
    #[arg(long)]
    wasm: bool,
}

impl New {
    pub(super) fn run(self) -> Result<u8> {
        scaffold::create(&self.name, if self.wasm { Language::Rust } else { Language::Rhai })?;
        let folder = text::quote(&self.name.to_string_lossy());
        let build = [
            "cargo test",
            "cargo build --release --target wasm32-unknown-unknown",
            "gpucheck pack wrap target/wasm32-unknown-unknown/release/plugin.wasm --output plugin.wasm",
        ];
        let (code, build) = if self.wasm { ("src/lib.rs", &build[..]) } else { ("checks/memory.rhai", &[][..]) };
        let steps = build.iter().chain(&["gpucheck pack test", "gpucheck pack lint", "gpucheck --pack ./"]);
        let enter = (self.name != Path::new(".")).then(|| format!("  cd {folder}"));
        let opening = [format!("Made a pack with one check, in {code}. Next:")].into_iter().chain(enter);
        print_lines(opening.chain(steps.map(|step| format!("  {step}")))).map(|()| 0)
    }
}

#[derive(Args)]
pub(in crate::cli) struct Wrap {
    /// What cargo built for wasm32-unknown-unknown
    module: PathBuf,
    /// The component to write, which a check's `plugin` names
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Wrap {
    pub(super) fn run(self) -> Result<u8> {
        let module = read_limited(&self.module, limits::PACK_BYTES)?;
        let component = wasm::wrap(&module).map_err(|problem| Error::invalid(self.module.display(), problem))?;
        atomic::write(&self.output, &component, atomic::SHARED)?;
        Ok(0)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(in crate::cli) enum Format {
    /// pack.toml
    Pack,
    /// The output of --format json
    Report,
}

impl Format {
    pub(super) fn print_schema(self) -> Result<u8> {
        print(&match self {
            Self::Pack => reference::manifest_schema(),
            Self::Report => reference::report_schema(),
        })
        .map(|()| 0)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(in crate::cli) enum Topic {
    /// What a script can call
    Functions,
    /// The shared modules, and the rules that need no code
    Library,
    /// The shipped checks, parameters and signatures
    Checks,
}

impl Topic {
    pub(super) fn print(self) -> Result<u8> {
        print(&match self {
            Self::Functions => reference::functions(),
            Self::Library => reference::library(),
            Self::Checks => reference::checks()?,
        })
        .map(|()| 0)
    }
}
