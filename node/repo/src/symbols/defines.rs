//! Tells which words of a statement may be names that it defines, without parsing it.
//!
//! A word too many costs only a parse, and one too few hides a break. So every word counts unless the
//! statement has one of a few plain forms.

use gix::bstr::ByteSlice;
use presence_proto::footprint::Language;

use super::statements::{Statements, is_among};
use super::words;

/// At the top of a TypeScript file, a statement without one of these words defines nothing.
const DECLARING: &str =
    "class const enum exports function import interface let module namespace type var";

impl Statements {
    /// Only these are surely imports, since inside a type `import` may be the name of a member.
    pub fn is_top_level_import(&self, at: usize) -> bool {
        self.all[at].head.is_none() && self.is_import(at)
    }

    /// Whether a statement only brings in names.
    fn is_import(&self, at: usize) -> bool {
        let first = self.words(at).next();
        let keywords = match self.language {
            Language::Python => "from import",
            Language::Rust => "use",
            Language::CSharp => "using",
            _ => "import",
        };
        first.is_some_and(|word| is_among(word, keywords))
    }

    /// Whether a statement is all or part of a value that has no name, as `describe("a", () => {})` is.
    pub fn is_expression(&self, at: usize) -> bool {
        let declares = |at: usize| {
            let outer = outside_brackets(self.text(at));
            let is_export =
                outer.first() == Some(&&b"export"[..]) && outer.get(1) != Some(&&b"default"[..]);
            is_export || outer.iter().any(|word| is_among(word, DECLARING))
        };
        let mut heads = std::iter::successors(Some(at), |at| self.all[*at].head);
        self.language == Language::TypeScript && !heads.any(declares)
    }

    pub fn defined_words(&self, at: usize) -> Vec<&[u8]> {
        let text = self.text(at);
        if self.all[at].is_signature {
            return names_in_signature(text);
        }
        match self.language {
            Language::Python if !self.is_import(at) => match annotated_name(text) {
                Some(name) => vec![name],
                None => assigned_names(text),
            },
            Language::TypeScript if is_variable(text) => assigned_names(text),
            _ => words(text).collect(),
        }
    }
}

/// What a signature has in parentheses or after an arrow only uses other names.
fn names_in_signature(text: &[u8]) -> Vec<&[u8]> {
    if words(text).next() == Some(b"impl") {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut depth = 0;
    for part in text.split_inclusive(|byte| b"()".contains(byte)) {
        if depth == 0 {
            if part.trim_ascii_start().starts_with(b"->") {
                break;
            }
            found.extend(words(part));
        }
        depth += i32::from(part.ends_with(b"(")) - i32::from(part.ends_with(b")"));
    }
    // A parenthesis in a string has spoiled the count.
    if depth != 0 {
        return words(text).collect();
    }
    // Decorators and attributes come before the keyword, and only use names too.
    let is_named = |pair: &&[&[u8]]| {
        is_among(pair[0], "def fn") && text.contains_str([pair[0], b" ", pair[1]].concat())
    };
    match Vec::from_iter(found.windows(2).filter(is_named))[..] {
        [pair] => vec![pair[1]],
        _ => found,
    }
}

/// The `size` of Python's `size: int = 1`.
fn annotated_name(text: &[u8]) -> Option<&[u8]> {
    let name = words(text).next()?;
    let is_annotated = text.strip_prefix(name)?.starts_with(b":");
    let has_more = is_among(name, "else except finally try") || text.contains(&b';');
    Some(name).filter(|_| is_annotated && !has_more)
}

fn is_variable(text: &[u8]) -> bool {
    let first = words(text).find(|word| *word != b"export");
    first.is_some_and(|word| is_among(word, "const let var"))
}

/// The words in front of the equals sign, and those that may start a further assignment.
fn assigned_names(text: &[u8]) -> Vec<&[u8]> {
    let target = text.split_str("=").next().unwrap_or(text);
    words(target).chain(outside_brackets(text)).collect()
}

/// A statement may begin inside brackets that its head has opened. All that it has there counts.
fn outside_brackets(text: &[u8]) -> Vec<&[u8]> {
    let mut found = Vec::new();
    let mut depth = 0_usize;
    for part in text.split_inclusive(|byte| b"()[]{}".contains(byte)) {
        if depth == 0 {
            found.extend(words(part));
        }
        match part.last() {
            Some(b'(' | b'[' | b'{') => depth += 1,
            _ => depth = depth.saturating_sub(1),
        }
    }
    found
}
