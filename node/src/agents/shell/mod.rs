//! Reads the line that an agent gives its shell, and tells what its commands plainly do to files and to git.
//!
//! [`syntax`] parses the text, and [`reader`] walks through it as a shell would, without running anything.
//! [`programs`] and [`git`] know what each command does. Whatever they do not know yields no step, and so
//! passes the guard. This runs in the hook, so the work is bounded and no process is started.
//!
//! False refusals were measured on 3,075 distinct real lines. Each was sent to the hook, in a small checkout
//! where a rival held five files that no line names. Twelve were refused, all for switching the branch or for
//! committing or stashing every change. Those verdicts are model-labelled. The lines are from the transcripts
//! in `specstoryai/getspecstory`, `handgemacht-ai/claude-code-log`, `daaain/claude-code-log`, `rektide/rekon`
//! and `SWE-agent/SWE-agent`, and the instructions in `obra/superpowers` and `dherman/claude-plugins`, on
//! GitHub. About 420 of them write, stage or commit. This says nothing of harmful lines that pass.

mod arguments;
mod expand;
mod git;
mod names;
mod programs;
mod reader;
mod selection;
pub mod step;
mod syntax;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::reader::Reader;
use self::step::Step;

/// A line may hold a whole file in a here-document. A longer one than this is not parsed.
const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shell {
    #[default]
    Posix,
    PowerShell,
}

/// What is known of a line that an agent gives its shell. The text itself stays in the hook.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandLine {
    /// A short hash of the text, which pairs the events before and after it. Empty if the text is unknown.
    pub id: String,
    pub shell: Shell,
    /// What its commands plainly do, in order.
    pub steps: Vec<Step>,
    /// The files that the text mentions anywhere.
    pub names: Vec<PathBuf>,
    /// The files and folders that it plainly writes, moves, removes, stashes or discards.
    pub targets: Vec<PathBuf>,
    /// Every folder in which one of its commands runs. The first is the one in which it starts.
    pub folders: Vec<PathBuf>,
    /// Whether every command is known to change no file in a checkout.
    pub only_reads: bool,
    /// The file that it shows, as with `cat`.
    pub read: Option<PathBuf>,
}

impl CommandLine {
    pub fn read(text: &str, folder: &Path, shell: Shell) -> Self {
        let mut reader = Reader::new(folder, shell);
        if text.len() <= MAX_LINE_BYTES {
            reader.read_text(text, shell);
        } else {
            reader.line.only_reads = false;
        }
        let mut line = reader.line;
        line.id = hex::encode(&Sha256::digest(text)[..8]);
        line.names = names::mentioned(text, &line.folders);
        line.targets = line.steps.iter().flat_map(Step::targets).collect();
        line.targets.sort();
        line.targets.dedup();
        line
    }

    /// For a payload that lacks the text.
    pub fn unknown(folder: &Path) -> Self {
        Self {
            folders: vec![folder.to_owned()],
            ..Self::default()
        }
    }
}
