//! Expands a word as the shell would: braces, `~`, variables, substitutions and patterns.

use gix::glob::wildmatch::Mode;

use super::arguments::{GAP, Value};
use super::reader::Reader;
use super::selection::matches_glob;
use super::syntax::{Part, Word};

/// A word with more alternatives in braces than this is unknown.
const MAX_ALTERNATIVES: usize = 64;

/// A part of a word, once its variables and substitutions are replaced.
#[derive(Clone)]
enum Piece {
    Bare(String),
    Quoted(String),
    /// Ends one argument and starts the next.
    Break,
}

/// One argument, before its pattern is matched.
#[derive(Default)]
struct Field {
    text: String,
    /// The text with its quoted wildcards escaped.
    glob: String,
    has_wildcard: bool,
}

impl Reader {
    pub fn expand_all(&mut self, words: &[Word]) -> Vec<Value> {
        words.iter().flat_map(|word| self.expand(word)).collect()
    }

    pub fn expand(&mut self, word: &[Part]) -> Vec<Value> {
        let pieces = match self.pieces(word, true) {
            Ok(pieces) => pieces,
            Err(list) => return list,
        };
        let mut alternatives = Vec::new();
        if self.expand_braces(pieces, &mut alternatives, 0).is_none() {
            return vec![Value::unknown()];
        }
        alternatives
            .into_iter()
            .flat_map(fields)
            .flat_map(|field| self.expand_pattern(field))
            .collect()
    }

    /// For an assignment or a here-document, which stays one text.
    pub fn expand_whole(&mut self, word: &[Part]) -> Value {
        let pieces = match self.pieces(word, false) {
            Ok(pieces) => pieces,
            Err(list) => return list.into_iter().next().unwrap_or_else(Value::unknown),
        };
        let texts = pieces.iter().map(|piece| match piece {
            Piece::Bare(text) | Piece::Quoted(text) => text.as_str(),
            Piece::Break => " ",
        });
        Value::of(&String::from_iter(texts))
    }

    /// The error is the value of a word that is nothing but a list of files whose names we do not know.
    fn pieces(&mut self, word: &[Part], splits: bool) -> Result<Vec<Piece>, Vec<Value>> {
        let is_filled = |part: &&Part| !matches!(part, Part::Quoted(text) if text.is_empty());
        let is_one_part = word.iter().filter(is_filled).count() == 1;
        let mut pieces = Vec::new();
        for (index, part) in word.iter().enumerate() {
            let (values, is_quoted) = match part {
                Part::Bare(text) if index == 0 && (text == "~" || text.starts_with("~/")) => {
                    pieces.extend(
                        self.variable("HOME")
                            .iter()
                            .map(|it| Piece::Quoted(it.outline().into())),
                    );
                    pieces.push(Piece::Bare(text[1..].into()));
                    continue;
                }
                Part::Bare(text) => {
                    pieces.push(Piece::Bare(text.clone()));
                    continue;
                }
                Part::Quoted(text) => (vec![Value::Text(text.clone())], true),
                Part::Variable { name, is_quoted } => (self.variable(name), *is_quoted),
                Part::Substitution { script, is_quoted } => {
                    (vec![self.capture(script)], *is_quoted)
                }
                Part::List(items) => (self.expand_all(items), true),
                Part::Unknown(script) => {
                    self.capture(script);
                    (vec![Value::unknown()], true)
                }
            };
            if is_one_part && matches!(values[..], [Value::Files(_) | Value::Changed]) {
                return Err(values);
            }
            for (index, value) in values.iter().enumerate() {
                if index > 0 {
                    pieces.push(Piece::Break);
                }
                if !self.spend(value.outline().len() + 1) {
                    return Err(vec![Value::unknown()]);
                }
                if is_quoted || !splits {
                    pieces.push(Piece::Quoted(value.outline().into()));
                } else {
                    let words = value.outline().split_ascii_whitespace();
                    let mut split: Vec<_> = words
                        .flat_map(|word| [Piece::Bare(word.into()), Piece::Break])
                        .collect();
                    split.pop();
                    pieces.append(&mut split);
                }
            }
        }
        Ok(pieces)
    }

    /// `None` if there are too many alternatives.
    fn expand_braces(
        &mut self,
        pieces: Vec<Piece>,
        found: &mut Vec<Vec<Piece>>,
        depth: usize,
    ) -> Option<()> {
        if depth.max(found.len()) >= MAX_ALTERNATIVES {
            return None;
        }
        let braces = pieces
            .iter()
            .enumerate()
            .find_map(|(index, piece)| match piece {
                Piece::Bare(text) => Some((index, innermost_braces(text)?)),
                _ => None,
            });
        let Some((index, [before, items, after])) = braces else {
            found.push(pieces);
            return Some(());
        };
        for item in items.split(',') {
            let mut alternative = pieces.clone();
            alternative[index] = Piece::Bare([before, item, after].concat());
            if !self.spend(before.len() + after.len() + pieces.len()) {
                return None;
            }
            self.expand_braces(alternative, found, depth + 1)?;
        }
        Some(())
    }

    /// A pattern that matches nothing stands for itself.
    fn expand_pattern(&mut self, field: Field) -> Vec<Value> {
        if !field.has_wildcard || field.text.contains(GAP) {
            return vec![Value::of(&field.text)];
        }
        // Each path ends with a slash until the last step.
        let mut paths = vec![String::new()];
        for (name, glob) in field.text.split('/').zip(field.glob.split('/')) {
            if !name.contains(['*', '?', '[']) {
                paths
                    .iter_mut()
                    .for_each(|path| *path += &format!("{name}/"));
                continue;
            }
            let mut matches = Vec::new();
            for path in paths {
                let Some(names) = self.list(&path) else {
                    return vec![Value::unknown()];
                };
                let is_match = |name: &String| {
                    (glob.starts_with('.') || !name.starts_with('.'))
                        && matches_glob(glob, name, Mode::empty())
                };
                matches.extend(
                    names
                        .into_iter()
                        .filter(is_match)
                        .map(|name| format!("{path}{name}/")),
                );
            }
            paths = matches;
        }
        let folder = &self.scope.folder.path;
        let paths = paths.iter().map(|path| &path[..path.len() - 1]);
        let existing = paths.filter(|path| folder.join(path).symlink_metadata().is_ok());
        let values: Vec<_> = existing.map(Value::of).collect();
        if values.is_empty() {
            vec![Value::Text(field.text)]
        } else {
            values
        }
    }

    /// `None` if the folder is too large to list.
    fn list(&mut self, folder: &str) -> Option<Vec<String>> {
        let mut names = Vec::new();
        for entry in self
            .scope
            .folder
            .path
            .join(folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
        {
            self.entries_left = self.entries_left.checked_sub(1)?;
            names.extend(entry.file_name().into_string());
        }
        names.sort();
        Some(names)
    }
}

/// The text before, inside and after the first braces that hold a comma and no other braces.
fn innermost_braces(text: &str) -> Option<[&str; 3]> {
    let mut open = None;
    for (at, character) in text.char_indices() {
        match (character, open) {
            ('{', _) => open = Some(at),
            ('}', Some(start)) if text[start..at].contains(',') => {
                return Some([&text[..start], &text[start + 1..at], &text[at + 1..]]);
            }
            ('}', _) => open = None,
            _ => {}
        }
    }
    None
}

fn fields(pieces: Vec<Piece>) -> Vec<Field> {
    let groups = pieces
        .split(|piece| matches!(piece, Piece::Break))
        .filter(|group| !group.is_empty());
    groups.map(field).collect()
}

fn field(pieces: &[Piece]) -> Field {
    let mut field = Field::default();
    for piece in pieces {
        match piece {
            Piece::Bare(text) => {
                field.text += text;
                field.glob += text;
                field.has_wildcard |=
                    text.contains(['*', '?']) || (text.contains('[') && text.contains(']'));
            }
            Piece::Quoted(text) => {
                field.text += text;
                for character in text.chars() {
                    if matches!(character, '*' | '?' | '[' | '\\') {
                        field.glob.push('\\');
                    }
                    field.glob.push(character);
                }
            }
            Piece::Break => {}
        }
    }
    field
}
