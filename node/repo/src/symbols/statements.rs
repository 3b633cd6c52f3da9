//! Splits a source file into statements without parsing it, which is some fifty times faster.
//!
//! It knows only comments, strings, brackets and Python's indentation. Where it is unsure, it keeps
//! more text together, and it takes a block for a function's body only if that is plain.

use std::ops::Range;
use std::time::{Duration, Instant};

use gix::bstr::ByteSlice;
use presence_proto::footprint::Language;

use super::signature::hash;
use super::words;

/// A block whose head has one of these words holds definitions.
const CONTAINERS: &str =
    "class enum extern interface mod module namespace record struct trait union";
/// A brace after one of these words opens a list or a pattern, and no block.
const BEFORE_LISTS: &str = "const export import let type var";
/// A longer text in front of a brace is data, and no function's head.
const MAX_HEAD_BYTES: usize = 4096;
/// Only a contrived file takes this long. Giving up is safe, since it leads to a parse.
const MAX_TIME: Duration = Duration::from_secs(1);
const TOKENS_BETWEEN_LOOKS_AT_CLOCK: usize = 256;
/// Whether a byte may start a comment or a string, or open or end anything. Most bytes are skipped by this table.
const IS_SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    let mut bytes: &[u8] = b"\n\"#'()/;[]`{}";
    while let [byte, rest @ ..] = bytes {
        table[*byte as usize] = true;
        bytes = rest;
    }
    table
};

pub struct Statement {
    /// Its place in [`Statements::code`].
    pub text: Range<usize>,
    /// The statement that opens the block around it, or whose brackets it continues.
    pub head: Option<usize>,
    /// A hash of its text and of all its heads.
    pub digest: u64,
    pub is_in_function: bool,
    /// It defines one name, and what it has in parentheses or after an arrow only uses others.
    pub is_signature: bool,
}

pub struct Statements {
    pub language: Language,
    /// The source without its comments.
    pub code: Vec<u8>,
    pub all: Vec<Statement>,
}

#[derive(Clone, Copy, Default)]
struct Block {
    head: Option<usize>,
    is_in_function: bool,
    /// The brackets that are open in this block.
    brackets: usize,
    /// In Python, the indentation of the block's head.
    indent: usize,
}

struct Splitter {
    found: Statements,
    block: Block,
    outer: Vec<Block>,
    /// Where the unfinished statement starts, and its head.
    start: usize,
    head: Option<usize>,
}

impl Statements {
    /// Returns `None` if the brackets do not match, since the source was then misread.
    pub fn of(language: Language, source: &[u8]) -> Option<Self> {
        let mut splitter = Splitter {
            found: Self {
                language,
                code: Vec::with_capacity(source.len()),
                all: Vec::new(),
            },
            block: Block::default(),
            outer: Vec::new(),
            start: 0,
            head: None,
        };
        let started = Instant::now();
        let mut rest = source;
        let mut tokens = 0;
        while !rest.is_empty() {
            tokens += 1;
            if tokens % TOKENS_BETWEEN_LOOKS_AT_CLOCK == 0 && started.elapsed() > MAX_TIME {
                return None;
            }
            let len = splitter.step(rest)?;
            rest = &rest[len..];
        }
        splitter.end_statement();
        let has_open_block = language != Language::Python && !splitter.outer.is_empty();
        if has_open_block || splitter.block.brackets > 0 {
            return None;
        }
        Some(splitter.found)
    }

    pub fn text(&self, at: usize) -> &[u8] {
        self.code[self.all[at].text.clone()].trim_ascii()
    }

    pub fn words(&self, at: usize) -> impl Iterator<Item = &[u8]> {
        words(self.text(at))
    }
}

impl Splitter {
    /// Takes in the token at the start of `rest`, and returns its length.
    fn step(&mut self, rest: &[u8]) -> Option<usize> {
        let is_python = self.found.language == Language::Python;
        let until = |end: &str| rest.find(end).unwrap_or(rest.len());
        let mut len = 1;
        match rest {
            [b'#', ..] if is_python => return Some(until("\n")),
            [b'/', b'/', ..] if !is_python => return Some(until("\n")),
            [b'/', b'*', inside @ ..] if !is_python => return Some(inside.find("*/")? + 4),
            [b'/', ..] if self.may_start_regex() => len = regex_len(rest).unwrap_or(1),
            [b'"' | b'\'' | b'`', ..] => len = self.string_len(rest).unwrap_or(1),
            [b'{', ..] if !is_python && self.open_block() => return Some(1),
            [b'}', ..] if !is_python && self.block.brackets == 0 => {
                self.close_block()?;
                return Some(1);
            }
            [b'(' | b'[' | b'{', ..] => self.block.brackets += 1,
            [b')' | b']' | b'}', ..] => self.block.brackets = self.block.brackets.checked_sub(1)?,
            [b';', ..] if !is_python && self.block.brackets == 0 => {
                self.end_statement();
                return Some(1);
            }
            [b'\n', next @ ..] if self.block.brackets == 0 => self.end_line(next),
            _ => {
                let is_special = |byte: &u8| IS_SPECIAL[usize::from(*byte)];
                len += rest[1..]
                    .iter()
                    .take_while(|byte| !is_special(byte))
                    .count();
            }
        }
        self.found.code.extend_from_slice(&rest[..len]);
        Some(len)
    }

    fn text(&self) -> &[u8] {
        self.found.code[self.start..].trim_ascii()
    }

    /// Returns the statement's index, unless it is empty.
    fn end_statement(&mut self) -> Option<usize> {
        let head = std::mem::replace(&mut self.head, self.block.head);
        let is_docstring =
            self.found.language == Language::Python && self.text().starts_with(b"\"\"\"");
        let is_empty = self.text().is_empty() || is_docstring;
        let digest = hash((head.map(|head| self.found.all[head].digest), self.text()));
        let text = self.start..self.found.code.len();
        self.start = text.end;
        if is_empty {
            return None;
        }
        self.found.all.push(Statement {
            text,
            head,
            digest,
            is_in_function: self.block.is_in_function,
            is_signature: false,
        });
        Some(self.found.all.len() - 1)
    }

    fn enter(&mut self, is_function: bool, indent: usize) {
        let is_signature = self.block.brackets == 0
            && (is_function
                || self.found.language == Language::Python
                || self.text().starts_with(b"impl"));
        let head = self.end_statement();
        if let Some(head) = head {
            self.found.all[head].is_signature = is_signature;
        }
        let inner = Block {
            head: head.or(self.block.head),
            is_in_function: self.block.is_in_function || is_function,
            brackets: 0,
            indent,
        };
        self.head = inner.head;
        self.outer.push(std::mem::replace(&mut self.block, inner));
    }

    /// Enters the block that a brace opens. Returns false if the brace is a mere bracket.
    fn open_block(&mut self) -> bool {
        let text = self.text();
        let follows_keyword = words(text)
            .next_back()
            .is_some_and(|last| text.ends_with(last) && is_among(last, BEFORE_LISTS));
        let follows_sign = text.last().is_some_and(|last| b"&(:<=[|".contains(last));
        let is_list = follows_keyword || follows_sign;
        let is_function = self.block.is_in_function || (!is_list && is_function_head(text));
        if !is_function && (is_list || self.block.brackets > 0 || text.ends_with(b",")) {
            return false;
        }
        self.enter(is_function, 0);
        true
    }

    fn close_block(&mut self) -> Option<()> {
        self.end_statement();
        let inner = std::mem::replace(&mut self.block, self.outer.pop()?);
        self.head = if self.block.brackets > 0 {
            inner.head
        } else {
            self.block.head
        };
        Some(())
    }

    /// Ends the statement if the language lets a line's end do that. `next` is the rest of the file.
    fn end_line(&mut self, next: &[u8]) {
        let text = self.text();
        match self.found.language {
            Language::Python => self.end_python_line(next),
            Language::Go | Language::TypeScript => {
                let is_unfinished = text.starts_with(b"@")
                    || text
                        .last()
                        .is_none_or(|last| b"&*+,-.:<=>?|".contains(last));
                if !is_unfinished && starts_statement(next.trim_ascii_start()) {
                    self.end_statement();
                }
            }
            _ => {}
        }
    }

    fn end_python_line(&mut self, next: &[u8]) {
        let text = self.text();
        // A decorator belongs to the definition that follows it.
        let is_decorator =
            text.starts_with(b"@") && !words(text).any(|word| is_among(word, "class def"));
        if is_decorator || text.ends_with(b"\\") {
            return;
        }
        if text.ends_with(b":") {
            let is_function = words(text).any(|word| word == b"def");
            let lines = &self.found.code[self.start..];
            let first = lines.lines().find(|line| !line.trim_ascii().is_empty());
            self.enter(is_function, indent_of(first.unwrap_or_default()));
        } else {
            self.end_statement();
        }
        let indent = indent_of(next);
        let has_code = next
            .get(indent)
            .is_some_and(|first| !b"\r\n#".contains(first));
        while has_code && indent <= self.block.indent && self.close_block().is_some() {}
    }

    fn may_start_regex(&self) -> bool {
        let text = self.text();
        let follows_operator = text.last().is_none_or(|last| b"!&(,:=>?[|".contains(last));
        self.found.language == Language::TypeScript
            && (follows_operator || text.ends_with(b"return"))
    }

    /// The length of the string at the start of `rest`, or `None` if that quote starts none.
    fn string_len(&self, rest: &[u8]) -> Option<usize> {
        let is_rust = self.found.language == Language::Rust;
        let before = &self.found.code;
        let hashes = before
            .iter()
            .rev()
            .take_while(|byte| **byte == b'#')
            .count();
        if is_rust && rest[0] == b'"' && before[..before.len() - hashes].ends_with(b"r") {
            let end = format!("\"{}", "#".repeat(hashes));
            return Some(1 + rest[1..].find(&end)? + end.len());
        }
        // A lifetime has one quote, and more than one character before the next.
        if is_rust && rest[0] == b'\'' && !rest.starts_with(b"'\\") {
            let (_, width, _) = rest[1..].char_indices().next()?;
            if rest.get(1 + width) != Some(&b'\'') {
                return None;
            }
            return Some(width + 2);
        }
        let is_triple = !is_rust && rest.starts_with(&[rest[0]; 3]);
        let quote = &rest[..if is_triple { 3 } else { 1 }];
        let spans_lines = is_rust || is_triple || quote == b"`";
        let has_escapes = !(self.found.language == Language::Go && quote == b"`");
        let mut at = quote.len();
        while !rest.get(at..)?.starts_with(quote) {
            match rest.get(at)? {
                b'\n' if !spans_lines => return None,
                b'\\' if has_escapes => at += 2,
                _ => at += 1,
            }
        }
        Some(at + quote.len())
    }
}

fn regex_len(rest: &[u8]) -> Option<usize> {
    let mut is_in_class = false;
    let mut at = 1;
    loop {
        match rest.get(at)? {
            b'\n' => return None,
            b'/' if !is_in_class => return Some(at + 1),
            b'\\' => at += 1,
            b'[' => is_in_class = true,
            b']' => is_in_class = false,
            _ => {}
        }
        at += 1;
    }
}

/// Whether the brace after `text` opens a function's body.
fn is_function_head(text: &[u8]) -> bool {
    if text.len() > MAX_HEAD_BYTES {
        return false;
    }
    let mut is_rust_function = false;
    for word in words(text) {
        is_rust_function |= word == b"fn";
        if is_among(word, CONTAINERS) || (word == b"impl" && !is_rust_function) {
            return false;
        }
    }
    if text.ends_with(b"=>") {
        // An arrow in a type may be followed by the type of an object.
        return !words(text).any(|word| word == b"type");
    }
    let Some((_, result)) = text.rsplit_once_str(")") else {
        return false;
    };
    let is_other = result.contains(&b'=') || result.starts_with(b"]") || result.ends_with(b",");
    is_rust_function || !is_other
}

fn starts_statement(line: &[u8]) -> bool {
    let first = words(line).next().filter(|word| line.starts_with(word));
    first.is_some_and(|word| !is_among(word, "as extends from implements"))
}

pub fn is_among(word: &[u8], list: &str) -> bool {
    list.as_bytes()
        .split(|byte| *byte == b' ')
        .any(|listed| listed == word)
}

fn indent_of(line: &[u8]) -> usize {
    line.iter().take_while(|byte| b" \t".contains(byte)).count()
}
