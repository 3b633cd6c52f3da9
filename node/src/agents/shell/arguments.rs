//! A command's arguments, sorted into options and operands.

use super::selection::Selection;

/// An argument after the shell has expanded it, or all that a command prints.
#[derive(Clone, Debug)]
pub enum Value {
    Text(String),
    /// The paths that a search such as `find` prints.
    Files(Selection),
    /// The paths of the tracked files that have changed, as `git diff --name-only` prints them.
    Changed,
    /// The text has [`GAP`] in place of each piece that we do not know.
    Unknown(String),
}

pub const GAP: char = '\0';

impl Value {
    pub fn unknown() -> Self {
        Self::Unknown(GAP.into())
    }

    pub fn nothing() -> Self {
        Self::Text(String::new())
    }

    /// For a text that may have gaps.
    pub fn of(text: &str) -> Self {
        if text.contains(GAP) {
            Self::Unknown(text.into())
        } else {
            Self::Text(text.into())
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// As much of the text as is known, with gaps.
    pub fn outline(&self) -> &str {
        match self {
            Self::Text(text) | Self::Unknown(text) => text,
            Self::Files(_) | Self::Changed => "\0",
        }
    }
}

/// Lists of options are written as one text, such as `"-f --force"`.
#[derive(Default)]
pub struct Arguments {
    pub options: Vec<(String, Option<Value>)>,
    pub operands: Vec<Value>,
    /// How many operands come before `--`, if that is there.
    pub before_dashes: Option<usize>,
}

impl Arguments {
    /// `with_value` lists the options that take a value. A `?` after one, as in `-i?`, says that its value
    /// is optional, and so can only be attached. Any other option is a flag.
    pub fn sort(words: &[Value], with_value: &str) -> Self {
        let mut sorted = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if word.outline() == "--" {
                sorted.before_dashes = Some(sorted.operands.len());
                break;
            }
            if !sorted.take_option(word.outline(), &mut words, with_value) {
                sorted.operands.push(word.clone());
            }
        }
        sorted.operands.extend(words.cloned());
        sorted
    }

    /// For a command whose options end at its first operand, such as `sudo`.
    pub fn sort_leading(words: &[Value], with_value: &str) -> Self {
        let mut sorted = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next().filter(|word| word.outline() != "--") {
            if !sorted.take_option(word.outline(), &mut words, with_value) {
                sorted.operands.push(word.clone());
                break;
            }
        }
        sorted.operands.extend(words.cloned());
        sorted
    }

    /// Whether `word` is an option, or several.
    fn take_option(
        &mut self,
        word: &str,
        rest: &mut std::slice::Iter<Value>,
        with_value: &str,
    ) -> bool {
        if word.starts_with("--") {
            self.options.push(match word.split_once('=') {
                Some((option, value)) => (option.into(), Some(Value::of(value))),
                None if is_listed(word, with_value) => (word.into(), rest.next().cloned()),
                None => (word.into(), None),
            });
            return true;
        }
        let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) else {
            return false;
        };
        for (at, letter) in letters.char_indices() {
            let option = format!("-{letter}");
            let attached = &letters[at + letter.len_utf8()..];
            let needs_value = is_listed(&option, with_value);
            if !attached.is_empty() && (needs_value || is_listed(&format!("{option}?"), with_value))
            {
                self.options.push((option, Some(Value::of(attached))));
                break;
            }
            let value = if needs_value {
                rest.next().cloned()
            } else {
                None
            };
            self.options.push((option, value));
        }
        true
    }

    pub fn has(&self, spellings: &str) -> bool {
        self.count(spellings) > 0
    }

    pub fn count(&self, spellings: &str) -> usize {
        self.options
            .iter()
            .filter(|(option, _)| is_listed(option, spellings))
            .count()
    }

    pub fn value(&self, spellings: &str) -> Option<&Value> {
        self.values(spellings).pop()
    }

    pub fn values(&self, spellings: &str) -> Vec<&Value> {
        let options = self
            .options
            .iter()
            .filter(|(option, _)| is_listed(option, spellings));
        options.filter_map(|(_, value)| value.as_ref()).collect()
    }
}

/// Whether `word` is one of those in `list`, which white space separates.
pub fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}
