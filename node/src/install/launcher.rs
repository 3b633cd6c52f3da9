//! How other programs find and start `presence`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_system::error::Error;
use presence_system::{System, shell_word};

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
}

impl Launcher {
    pub fn absolute() -> Result<Self> {
        this_program().map(Self::Absolute)
    }

    pub fn program(&self) -> &str {
        match self {
            Self::Absolute(path) => path,
            Self::ByName => "presence",
        }
    }

    /// The program and arguments of the MCP server, which clients start without a shell.
    pub fn mcp_command(&self) -> (&str, Vec<String>) {
        self.mcp_command_on(System::NATIVE)
    }

    fn mcp_command_on(&self, system: System) -> (&str, Vec<String>) {
        match self {
            Self::ByName if system != System::Windows => (
                "sh",
                vec![
                    "-c".into(),
                    format!("{} exec presence mcp", extended_path()),
                ],
            ),
            _ => (self.program(), vec!["mcp".into()]),
        }
    }

    /// Shell code that prints why a commit is refused, or nothing.
    pub fn git_check(&self) -> String {
        let program = self.posix_program(System::NATIVE);
        let check =
            format!("command -v {program} >/dev/null && {program} hook git </dev/null; true");
        match self {
            Self::Absolute(_) => check,
            Self::ByName => format!("{}; {check}", extended_path()),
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

pub fn extended_path() -> String {
    format!("PATH=\"$PATH:{}\"", USUAL_FOLDERS.join(":"))
}

/// Prefers a link on `PATH` to the file behind it, which a package manager moves at each upgrade.
pub fn this_program() -> Result<String> {
    let running = env::current_exe().map_err(|error| {
        Error::system("cannot find the running `presence` binary").because(error)
    })?;
    let real = running.canonicalize().ok();
    let linked = on_path("presence").find(|candidate| candidate.canonicalize().ok() == real);
    let program = linked.unwrap_or(running);
    let text = program
        .to_str()
        .filter(|text| !text.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| {
        let cause = format!("settings files cannot hold the path {program:?}");
        Error::system(cause)
            .hint("Move `presence` to a folder with a plain name.")
            .into()
    })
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
