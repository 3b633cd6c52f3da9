//! The parts of a line of shell, as far as they decide which commands run and with which arguments.

mod posix;
mod powershell;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

use super::Shell;

/// `None` if the text is not valid, or nests too deeply.
pub fn parse(text: &str, shell: Shell) -> Option<Script> {
    match shell {
        Shell::Posix => posix::Parser::new(text, 0).whole(),
        Shell::PowerShell => powershell::parse(text),
    }
}

pub type Script = Vec<Pipeline>;

pub struct Pipeline {
    pub joint: Joint,
    pub commands: Vec<Command>,
}

/// What stands before a pipeline.
#[derive(Clone, Copy, PartialEq)]
pub enum Joint {
    /// A semicolon, a new line, or nothing.
    Then,
    And,
    Or,
}

pub struct Command {
    pub body: Body,
    pub redirections: Vec<Redirection>,
}

pub enum Body {
    Simple(Vec<Word>),
    /// Braces, or all the conditions and branches of an `if`, a `while` or a `case`.
    Group(Script),
    Subshell(Script),
    For {
        variable: String,
        values: Vec<Word>,
        body: Script,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
}

pub enum Redirection {
    Write {
        file: Word,
        is_output: bool,
    },
    Read(Word),
    /// A here-string, or a here-document, whose text comes only after the rest of its line.
    Text(Rc<OnceCell<Word>>),
}

pub type Word = Vec<Part>;

pub enum Part {
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        is_quoted: bool,
    },
    Substitution {
        script: Script,
        is_quoted: bool,
    },
    /// The items of an array that is being assigned.
    List(Vec<Word>),
    /// An expansion whose value we do not work out. It may run commands.
    Unknown(Script),
}

impl Command {
    fn of(body: Body) -> Self {
        Self {
            body,
            redirections: Vec::new(),
        }
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Adds to the last part if that is of the same kind.
fn push_character(word: &mut Word, character: char, is_quoted: bool) {
    match (word.last_mut(), is_quoted) {
        (Some(Part::Quoted(text)), true) | (Some(Part::Bare(text)), false) => text.push(character),
        (_, true) => word.push(Part::Quoted(character.into())),
        (_, false) => word.push(Part::Bare(character.into())),
    }
}
