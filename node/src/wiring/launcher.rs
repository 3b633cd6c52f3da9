//! The command lines by which other programs start `presence`.
//!
//! Codex ties the user's approval to a hook's exact text, so these must not change between releases.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agents::Client;
use crate::error::Error;
use crate::platform::System;
use crate::render::quoting::shell_word;

/// Where installers put programs. An agent started from a desktop often has none of them on its `PATH`.
pub const USUAL_FOLDERS: [&str; 4] =
    ["$HOME/.cargo/bin", "$HOME/.local/bin", "/opt/homebrew/bin", "/usr/local/bin"];

/// Gemini blocks the agent on a missing binary's exit code, and shows its message.
const POSIX_TAIL: &str = "2>/dev/null || true";
const POWERSHELL_TAIL: &str = "2>$null } catch {}; exit 0";
/// For a client that pipes its payload in, or appends it as a here-document, which only the last command gets.
const SIMPLE_POSIX_TAIL: &str = "2>/dev/null";
const SIMPLE_POWERSHELL_TAIL: &str = "2>$null";

pub enum Launcher {
    /// For one user's own files.
    Absolute(String),
    /// For files that a team shares.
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

    pub fn hook_command(&self, client: Client) -> String {
        self.hook_command_on(System::NATIVE, client)
    }

    fn hook_command_on(&self, system: System, client: Client) -> String {
        let (name, format) = (client.name(), client.hook_format());
        if system == System::Windows && format.uses_powershell {
            let call = format!("& '{}' hook {name}", self.program().replace('\'', "''"));
            return match format.extends_command {
                true => format!("{call} {SIMPLE_POWERSHELL_TAIL}"),
                false => format!("try {{ {call} {POWERSHELL_TAIL}"),
            };
        }
        let tail = if format.extends_command { SIMPLE_POSIX_TAIL } else { POSIX_TAIL };
        match self {
            Self::Absolute(_) => format!("{} hook {name} {tail}", self.posix_program(system)),
            Self::ByName => format!("env {} presence hook {name} {tail}", extended_path()),
        }
    }

    /// Whether we wrote this command, wherever the binary was then. A user's own variation is theirs.
    pub fn wrote(&self, client: Client, command: &str) -> bool {
        let Some((start, tail)) = command.rsplit_once(&format!(" hook {}", client.name())) else {
            return false;
        };
        let program = start.trim_end_matches('\'').rsplit(['/', '\\', ' ', '\'']).next();
        let is_ours = matches!(program, Some("presence" | "presence.exe"));
        let is_simple = matches!(tail.trim(), SIMPLE_POSIX_TAIL | SIMPLE_POWERSHELL_TAIL)
            && client.hook_format().extends_command;
        (is_ours && (is_simple || matches!(tail.trim(), POSIX_TAIL | POWERSHELL_TAIL)))
            || command == self.hook_command(client)
    }

    /// The program and arguments of the MCP server, which clients start without a shell.
    pub fn mcp_command(&self) -> (&str, Vec<String>) {
        self.mcp_command_on(System::NATIVE)
    }

    fn mcp_command_on(&self, system: System) -> (&str, Vec<String>) {
        match self {
            Self::ByName if system != System::Windows => {
                ("sh", vec!["-c".into(), format!("{} exec presence mcp", extended_path())])
            }
            _ => (self.program(), vec!["mcp".into()]),
        }
    }

    /// Shell code that prints why a commit is refused, or nothing.
    pub fn git_check(&self) -> String {
        let program = self.posix_program(System::NATIVE);
        let check = format!("command -v {program} >/dev/null && {program} hook git </dev/null; true");
        match self {
            Self::Absolute(_) => check,
            Self::ByName => format!("{}; {check}", extended_path()),
        }
    }

    fn posix_program(&self, system: System) -> String {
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

fn extended_path() -> String {
    format!("PATH=\"$PATH:{}\"", USUAL_FOLDERS.join(":"))
}

/// Prefers a link on `PATH` to the file behind it, which a package manager moves at each upgrade.
pub fn this_program() -> Result<String> {
    let running = env::current_exe()
        .map_err(|error| Error::system("cannot find the running `presence` binary").because(error))?;
    let real = running.canonicalize().ok();
    let linked = on_path("presence").find(|candidate| candidate.canonicalize().ok() == real);
    let program = linked.unwrap_or(running);
    let text = program.to_str().filter(|text| !text.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| {
        let cause = format!("settings files cannot hold the path {program:?}");
        Error::system(cause).hint("Move `presence` to a folder with a plain name.").into()
    })
}

pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let extensions: &[&str] = if System::NATIVE == System::Windows { &["exe", "cmd"] } else { &[""] };
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let file = Path::new(name);
    folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .flat_map(move |folder| {
            extensions.iter().map(move |extension| folder.join(file.with_extension(extension)))
        })
        .filter(|candidate| candidate.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_each_client_gets_a_line_for_its_own_shell_that_we_recognise_again() {
        let launcher = Launcher::Absolute(r"C:\Users\Ada Byron\presence.exe".into());
        for client in Client::all() {
            let line = launcher.hook_command_on(System::Windows, client);
            let program = match client.hook_format().uses_powershell {
                true => r"& 'C:\Users\Ada Byron\presence.exe' hook",
                false => "'C:/Users/Ada Byron/presence.exe' hook",
            };
            assert!(line.contains(program) && Launcher::ByName.wrote(client, &line), "{line}");
        }
        assert_eq!(Launcher::ByName.mcp_command_on(System::Windows), ("presence", vec!["mcp".into()]));
        assert_eq!(Launcher::ByName.mcp_command_on(System::MacOs).0, "sh");
    }
}
