//! Finds the git commands in a line of shell that plainly throw uncommitted work away.
//!
//! A false refusal is worse than a miss. So only literal words in the line's own sequence of commands
//! count, and reading stops at anything that could change what a later command does.

mod git;
mod names;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tree_sitter::{Node, Parser};

use self::git::Effect;
pub use self::git::{Discard, Verb};
use super::payload::resolve;

/// Parsing must stay well within a hook's time.
const MAX_LINE_BYTES: usize = 16 << 10;
/// After one of these, we cannot tell where a command runs, whether it does, or who holds its files.
const UNSETTLING: [&str; 12] =
    [".", "alias", "eval", "exec", "exit", "popd", "presence", "pushd", "return", "source", "sh", "bash"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    PowerShell,
}

/// What is known of a line that an agent gives its shell. The text itself stays in the hook.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandLine {
    /// A short hash of the text, which pairs the events before and after it. Empty if the text is unknown.
    pub id: String,
    /// What its commands plainly do, in order.
    pub steps: Vec<Discard>,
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
        let steps = match shell {
            Shell::Posix | Shell::PowerShell => discards(text, folder),
        };
        let mut folders = vec![folder.to_owned()];
        folders.extend(steps.iter().map(|step| step.folder.clone()).filter(|it| it != folder));
        Self {
            id: hex::encode(&Sha256::digest(text)[..8]),
            names: names::mentioned(text, &folders),
            targets: steps.iter().flat_map(|step| step.paths.clone()).collect(),
            steps,
            folders,
            ..Self::default()
        }
    }

    /// For a payload that lacks the text.
    pub fn unknown(folder: &Path) -> Self {
        Self { folders: vec![folder.to_owned()], ..Self::default() }
    }
}

fn discards(line: &str, folder: &Path) -> Vec<Discard> {
    let mut reader = Reader { line, folder: folder.into(), found: Vec::new() };
    if line.len() <= MAX_LINE_BYTES && line.contains("git") {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits this tree-sitter");
        let tree = parser.parse(line, None).filter(|tree| !tree.root_node().has_error());
        tree.and_then(|tree| reader.statement(tree.root_node()));
    }
    reader.found
}

struct Reader<'a> {
    line: &'a str,
    folder: PathBuf,
    found: Vec<Discard>,
}

/// Each method returns `None` where the rest of the line is doubtful.
impl Reader<'_> {
    fn statement(&mut self, node: Node) -> Option<()> {
        match node.kind() {
            "program" | "list" => node.children(&mut node.walk()).try_for_each(|part| self.statement(part)),
            // The grammar takes the words after a redirection for further files of it.
            "redirected_statement" if !has_words_after_redirection(node) => {
                self.statement(node.child_by_field_name("body")?)
            }
            "pipeline" => {
                let folder = self.folder.clone();
                self.statement(node.named_child(0)?).filter(|()| self.folder == folder)
            }
            "command" => self.command(node),
            "comment" | ";" | "&&" => Some(()),
            _ => None,
        }
    }

    fn command(&mut self, node: Node) -> Option<()> {
        let name = node.child(0).filter(|first| first.kind() == "command_name")?;
        let name = self.literal(name.child(0)?)?;
        let mut cursor = node.walk();
        let arguments = node.children_by_field_name("argument", &mut cursor);
        let arguments: Option<Vec<_>> = arguments.map(|word| self.literal(word)).collect();
        match name.as_str() {
            "cd" => {
                let [folder] = &arguments?[..] else { return None };
                self.folder = Some(resolve(&self.folder, folder)).filter(|folder| folder.is_dir())?;
            }
            "git" => match git::effect(&arguments?, &self.folder)? {
                Effect::Discards(discard) => self.found.push(discard),
                Effect::Harmless => {}
            },
            _ if UNSETTLING.contains(&name.as_str()) => return None,
            _ => {}
        }
        Some(())
    }

    /// The word that the shell passes on, unless it would expand anything in it.
    fn literal(&self, node: Node) -> Option<String> {
        let text = &self.line[node.byte_range()];
        let unquoted = || text.get(1..text.len() - 1).map(str::to_owned);
        match node.kind() {
            "word" | "number" if !text.starts_with('~') && !text.contains(['\\', '*', '?', '[', '{']) => {
                Some(text.into())
            }
            "raw_string" => unquoted(),
            "string" if !text.contains(['\\', '$', '`']) => unquoted(),
            "concatenation" => node.children(&mut node.walk()).map(|part| self.literal(part)).collect(),
            _ => None,
        }
    }
}

fn has_words_after_redirection(node: Node) -> bool {
    node.children_by_field_name("redirect", &mut node.walk())
        .any(|redirect| redirect.children_by_field_name("destination", &mut redirect.walk()).count() > 1)
}
