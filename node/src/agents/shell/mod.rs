//! Finds the git commands in a line of shell that plainly throw uncommitted work away.
//!
//! A false refusal is worse than a miss. So only literal words in the line's own sequence of commands
//! count, and reading stops at anything that could change what a later command does.

mod git;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use self::git::Effect;
pub use self::git::{Discard, Verb};
use super::payload::resolve;

/// Parsing must stay well within a hook's time.
const MAX_LINE_BYTES: usize = 16 << 10;
/// After one of these, we cannot tell where a command runs, whether it does, or who holds its files.
const UNSETTLING: [&str; 12] =
    [".", "alias", "eval", "exec", "exit", "popd", "presence", "pushd", "return", "source", "sh", "bash"];

pub fn discards(line: &str, folder: &Path) -> Vec<Discard> {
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
