//! The manual pages and shell completions, for whoever packages gpucheck.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Cli;

#[derive(Args)]
pub(super) struct Generate {
    /// Where to write them, laid out as under /usr/share
    folder: PathBuf,
}

impl Generate {
    pub(super) fn run(self) -> Result<u8> {
        self.write().with_context(|| self.folder.display().to_string()).map(|()| 0)
    }

    fn write(&self) -> std::io::Result<()> {
        let made = |name: &str| std::fs::create_dir_all(self.folder.join(name)).map(|()| self.folder.join(name));
        clap_mangen::generate_to(Cli::command(), made("man/man1")?)?;
        let shells = [
            (Shell::Bash, "bash-completion/completions"),
            (Shell::Fish, "fish/vendor_completions.d"),
            (Shell::Zsh, "zsh/vendor-completions"),
        ];
        for (shell, folder) in shells {
            clap_complete::generate_to(shell, &mut Cli::command(), "gpucheck", made(folder)?)?;
        }
        Ok(())
    }
}
