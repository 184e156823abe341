//! `gpucheck pack ...`.

mod author;
mod kit;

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
    /// Make a working pack to start from
    New(kit::New),
    /// Run a pack's cases on described machines
    Test(author::Test),
    /// Find mistakes in a pack before any node does
    Lint(author::Lint),
    /// Wrap the module that cargo built as a plugin component
    Wrap(kit::Wrap),
    /// Print the JSON Schema of the manifest or of the report
    Schema {
        #[arg(value_enum, default_value = "pack")]
        format: kit::Format,
    },
    /// Print a reference for pack authors, as Markdown
    Reference {
        #[arg(value_enum, default_value = "functions")]
        topic: kit::Topic,
    },
}

impl Command {
    pub(super) fn run(self) -> Result<u8> {
        match self {
            Self::List => describe::list_packs(),
            Self::Show { pack } => describe::show_pack(&pack),
            Self::Test(command) => command.run(),
            Self::Lint(command) => command.run(),
            Self::New(command) => command.run(),
            Self::Wrap(command) => command.run(),
            Self::Schema { format } => format.print_schema(),
            Self::Reference { topic } => topic.print(),
        }
    }
}
