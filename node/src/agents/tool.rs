//! What a call of one of a client's tools does to files.

use std::path::{Path, PathBuf};

use presence_system::System;

use super::{CommandLine, EventKind, Shell};

/// The shell of a client that uses the system's own.
pub const SYSTEM_SHELL: Shell = match System::NATIVE {
    System::Windows => Shell::PowerShell,
    System::Linux | System::MacOs => Shell::Posix,
};

pub enum ToolCall {
    /// The tool writes the files that it names.
    Edit(Vec<PathBuf>),
    /// The tool runs a program, which may write any file.
    Shell(CommandLine),
    Other,
}

impl ToolCall {
    /// An edit whose files are unknown, as when its input is past our limit, counts as a command
    /// that may write any file.
    pub fn edit(cwd: &Path, files: Vec<PathBuf>) -> Self {
        if files.is_empty() {
            Self::Shell(CommandLine::unknown(cwd))
        } else {
            Self::Edit(files)
        }
    }

    /// The event before the call, or `None` if the daemon need not hear of it beforehand.
    pub fn before(self) -> Option<EventKind> {
        match self {
            Self::Edit(files) if !files.is_empty() => Some(EventKind::BeforeEdit(files)),
            Self::Shell(line) => Some(EventKind::BeforeShell(line)),
            Self::Edit(_) | Self::Other => None,
        }
    }

    pub fn succeeded(self) -> EventKind {
        match self {
            Self::Edit(files) if !files.is_empty() => EventKind::AfterEdit(files),
            call => call.failed(),
        }
    }

    /// An edit that failed has written nothing, but a command may have.
    pub fn failed(self) -> EventKind {
        match self {
            Self::Shell(line) => EventKind::AfterShell(line),
            Self::Edit(_) | Self::Other => EventKind::AfterTool,
        }
    }
}
