//! `gpucheck pack ...`.

mod author;
mod install;
mod installed;
mod kit;
mod publish;
mod review;
mod transfer;
mod trust;
mod verify;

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
    /// Make a key for signing packs
    Keygen(publish::Keygen),
    /// Lint and test a pack, then write its archive
    Build(publish::Build),
    /// Sign a pack's archive
    Sign(publish::Sign),
    /// Publish a signed archive in a registry or a mirror folder
    Push(publish::Push),
    /// Say which keys may sign which packs
    #[command(subcommand)]
    Trust(trust::Trust),
    /// Verify and install a pack, or the packs of a lock file
    Install(install::Install),
    /// Install newer versions of the installed packs
    Update(install::Update),
    /// Go back to the version that a pack had before
    Rollback(installed::Rollback),
    /// Remove installed packs
    Remove(installed::Remove),
    /// Check the digests and signatures of installed packs, or of a source
    Verify(verify::Verify),
    /// Print a lock file that pins the installed packs
    Lock(installed::WriteLock),
    /// Copy the installed packs, with a lock file, to a folder for offline nodes
    Mirror(installed::Mirror),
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
            Self::Keygen(command) => command.run(),
            Self::Build(command) => command.run(),
            Self::Sign(command) => command.run(),
            Self::Push(command) => command.run(),
            Self::Trust(command) => command.run(),
            Self::Install(command) => command.run(),
            Self::Update(command) => command.run(),
            Self::Rollback(command) => command.run(),
            Self::Remove(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Lock(command) => command.run(),
            Self::Mirror(command) => command.run(),
        }
    }
}
