//! Shell completions and man pages, made from the grammar so that they cannot drift from it.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use presence_system::error::Error;

use super::{Cli, print};

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics on a closed pipe, so it does not get stdout itself.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "presence", &mut script);
        print(&String::from_utf8(script)?)
    }
}

#[derive(Args)]
pub struct Man {
    /// Such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Man {
    pub fn run(self) -> Result<()> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|error| {
                let cause = format!("cannot write to {}: {error}", self.folder.display());
                Error::system(cause).hint("Name a folder of yours.").into()
            })
    }
}
