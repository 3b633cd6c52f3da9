//! How other programs find and start `presence`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_system::{System, shell_word};

use super::program::{self, COPY_FOLDER};

/// Where installers put programs. An agent started from a desktop often has none of them on its `PATH`.
pub const USUAL_FOLDERS: [&str; 4] = [
    "$HOME/.cargo/bin",
    "$HOME/.local/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
];

pub enum Launcher {
    /// The program's full path, which suits one user's own files.
    Absolute(String),
    /// The name `presence` alone, which suits files that a team shares.
    ByName,
    /// Like `ByName`, but our own copy of the program comes first. Only the test that writes the plugins uses it.
    #[cfg_attr(not(test), expect(dead_code))]
    Plugin,
}

impl Launcher {
    pub fn absolute() -> Result<Self> {
        program::lasting_path().map(Self::Absolute)
    }

    pub fn program(&self) -> &str {
        match self {
            Self::Absolute(path) => path,
            Self::ByName | Self::Plugin => "presence",
        }
    }

    /// The program and arguments of the MCP server, which clients start without a shell.
    pub fn mcp_command(&self) -> (&str, Vec<String>) {
        self.mcp_command_on(System::NATIVE)
    }

    fn mcp_command_on(&self, system: System) -> (&str, Vec<String>) {
        match self.search_path() {
            Some(path) if system != System::Windows => {
                ("sh", vec!["-c".into(), format!("{path} exec presence mcp")])
            }
            _ => (self.program(), vec!["mcp".into()]),
        }
    }

    /// The assignment to `PATH` by which `sh` finds a program that is started by its name.
    pub fn search_path(&self) -> Option<String> {
        let usual = USUAL_FOLDERS.join(":");
        match self {
            Self::Absolute(_) => None,
            Self::ByName => Some(format!("PATH=\"$PATH:{usual}\"")),
            Self::Plugin => Some(format!("PATH=\"{COPY_FOLDER}:$PATH:{usual}\"")),
        }
    }

    /// Shell code that prints why a commit is refused, or nothing.
    pub fn git_check(&self) -> String {
        let program = self.posix_program(System::NATIVE);
        let check =
            format!("command -v {program} >/dev/null && {program} hook git </dev/null; true");
        match self.search_path() {
            Some(path) => format!("{path}; {check}"),
            None => check,
        }
    }

    pub fn posix_program(&self, system: System) -> String {
        if system == System::Windows {
            shell_word(&self.program().replace('\\', "/"))
        } else {
            shell_word(self.program())
        }
    }
}

/// Whether an MCP entry that has our name also starts our server.
pub fn starts_our_server(last_argument: Option<&str>) -> bool {
    last_argument.is_some_and(|argument| argument == "mcp" || argument.ends_with(" presence mcp"))
}

pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let extensions: &[&str] = if System::NATIVE == System::Windows {
        &["exe", "cmd"]
    } else {
        &[""]
    };
    let folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let file = Path::new(name);
    folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .flat_map(move |folder| {
            extensions
                .iter()
                .map(move |extension| folder.join(file.with_extension(extension)))
        })
        .filter(|candidate| candidate.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_on_windows_a_shared_mcp_server_starts_without_a_shell() {
        assert_eq!(
            Launcher::ByName.mcp_command_on(System::Windows),
            ("presence", vec!["mcp".into()])
        );
        assert_eq!(Launcher::ByName.mcp_command_on(System::MacOs).0, "sh");
    }
}
