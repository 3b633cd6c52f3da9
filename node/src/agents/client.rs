//! The supported clients, and how to recognise one from inside a process that it started.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    Claude,
    Codex,
    Cursor,
    Gemini,
    Opencode,
}

impl Client {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Cursor, Self::Gemini, Self::Opencode];

    /// Its name on our command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    /// Its name in a published session.
    pub fn platform(self) -> &'static str {
        match self {
            Self::Claude => "claude-code",
            other => other.name(),
        }
    }

    /// Whether a process is the client itself, rather than a shell between it and our hook.
    pub fn is_process(self, name: &str, cmdline: &[OsString]) -> bool {
        let words: Vec<String> = cmdline.iter().map(|word| normalise(&word.to_string_lossy())).collect();
        let Some((program, arguments)) = words.split_first() else {
            return self.is_program(&normalise(name));
        };
        if matches!(file_stem(program), "node" | "nodejs" | "bun" | "deno") {
            let script = arguments.iter().find(|word| !word.starts_with('-'));
            if script.is_some_and(|script| self.is_program(script)) {
                return true;
            }
        }
        self.is_program(&normalise(name)) || self.is_program(program)
    }

    fn is_program(self, path: &str) -> bool {
        let stem = file_stem(path);
        stem == self.name()
            || match self {
                // The native installer names each binary after its version.
                Self::Claude => path.contains("/claude/versions/") || path.ends_with("/claude-code/cli.js"),
                Self::Codex => stem.starts_with("codex-x86_64") || stem.starts_with("codex-aarch64"),
                Self::Cursor => stem.starts_with("cursor helper") || path.contains("/cursor-agent"),
                Self::Gemini => path.contains("/gemini-cli/"),
                Self::Opencode => matches!(stem, ".opencode" | "opencode2" | "opencode-cli"),
            }
    }

    /// The variable that holds the session's id in a shell tool. Our plugin sets OpenCode's.
    fn session_variable(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE_CODE_SESSION_ID",
            Self::Codex => "CODEX_THREAD_ID",
            Self::Cursor => "CURSOR_CONVERSATION_ID",
            Self::Gemini => "GEMINI_SESSION_ID",
            Self::Opencode => "OPENCODE_SESSION_ID",
        }
    }
}

/// The agent whose shell tool runs this process.
///
/// An agent started by another inherits its variables. Claude Code is most often the outer one, so it
/// comes last.
pub fn calling_session() -> Option<(Client, String)> {
    Client::ALL.into_iter().rev().find_map(|client| {
        let id = std::env::var(client.session_variable()).ok().filter(|id| !id.is_empty())?;
        Some((client, id))
    })
}

fn normalise(path: &str) -> String {
    path.to_lowercase().replace('\\', "/")
}

fn file_stem(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.strip_suffix(".exe").or_else(|| file.strip_suffix(".js")).unwrap_or(file)
}
