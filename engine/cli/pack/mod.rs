//! `gpucheck pack ...`.

mod author;

use anyhow::Result;
use clap::Subcommand;

use super::describe;

#[derive(Subcommand)]
pub(super) enum Command {
    /// List the packs that can be run by name
    List,
    /// Show a pack's capabilities, parameters and checks
    Show {
        #[arg(value_name = "NAME|DIR")]
        pack: String,
    },
    /// Run a pack's cases on described machines
    Test(author::Test),
    /// Find mistakes in a pack before any node does
    Lint(author::Lint),
}

impl Command {
    pub(super) fn run(self) -> Result<u8> {
        match self {
            Self::List => describe::list_packs(),
            Self::Show { pack } => describe::show_pack(&pack),
            Self::Test(command) => command.run(),
            Self::Lint(command) => command.run(),
        }
    }
}
