//! Parses one word of a POSIX shell, with its quotes and expansions.

use super::posix::{Parser, ends_word};
use super::{Part, Script, Word, is_name_character, push_character};

impl Parser<'_> {
    /// The word is empty if a blank, an operator or the end comes next.
    pub fn word(&mut self) -> Option<Word> {
        let mut word = Vec::new();
        loop {
            let is_assignment = matches!(&word[..], [Part::Bare(text)] if text.ends_with('='));
            if self.eat("<(") || self.eat(">(") {
                word.push(Part::Unknown(self.script_until(")")?));
            } else if is_assignment && self.eat("(") {
                word.push(Part::List(self.nested(Self::list)?));
            } else if self.rest.is_empty() || self.rest.starts_with(ends_word) {
                return Some(word);
            } else {
                self.unquoted_part(&mut word)?;
            }
        }
    }

    fn list(&mut self) -> Option<Vec<Word>> {
        let mut items = Vec::new();
        self.skip_lines();
        while !self.eat(")") {
            items.push(Some(self.word()?).filter(|word| !word.is_empty())?);
            self.skip_lines();
        }
        Some(items)
    }

    fn unquoted_part(&mut self, word: &mut Word) -> Option<()> {
        match self.next()? {
            '\\' if self.eat("\n") || self.eat("\r\n") => {}
            '\\' => push_character(word, self.next().unwrap_or('\\'), true),
            '\'' => {
                let (text, rest) = self.rest.split_once('\'')?;
                word.push(Part::Quoted(text.into()));
                self.rest = rest;
            }
            '"' => self.quoted(word, Some('"'))?,
            '$' if self.eat("'") => word.push(Part::Quoted(self.escaped_string()?)),
            '$' => self.expansion(word, false)?,
            '`' => word.push(Part::Substitution {
                script: self.backquoted()?,
                is_quoted: false,
            }),
            character => push_character(word, character, false),
        }
        Some(())
    }

    /// Reads text in double quotes up to `closer`, or the whole text of a here-document.
    pub fn quoted(&mut self, word: &mut Word, closer: Option<char>) -> Option<()> {
        word.push(Part::Quoted(String::new()));
        loop {
            let next = self.next();
            if next == closer {
                return Some(());
            }
            match next? {
                '\\' if self.eat("\n") => {}
                '\\' if self
                    .rest
                    .starts_with(|it| matches!(it, '$' | '`' | '\\') || Some(it) == closer) =>
                {
                    push_character(word, self.next()?, true);
                }
                '$' => self.expansion(word, true)?,
                '`' => word.push(Part::Substitution {
                    script: self.backquoted()?,
                    is_quoted: true,
                }),
                character => push_character(word, character, true),
            }
        }
    }

    /// Reads what follows a dollar sign.
    fn expansion(&mut self, word: &mut Word, is_quoted: bool) -> Option<()> {
        let part = if self.rest.starts_with("((") && self.skip_arithmetic() {
            Part::Unknown(Vec::new())
        } else if self.eat("(") {
            Part::Substitution {
                script: self.script_until(")")?,
                is_quoted,
            }
        } else if self.eat("{") {
            let name = self
                .take_while(|it| is_name_character(it) || it == '@')
                .into();
            if self.eat("}") || self.eat("[@]}") || self.eat(":?}") {
                Part::Variable { name, is_quoted }
            } else {
                self.nested(Self::skip_braces)?;
                Part::Unknown(Vec::new())
            }
        } else if self
            .rest
            .starts_with(|it: char| it.is_ascii_digit() || "@*#?$!-".contains(it))
        {
            Part::Variable {
                name: self.next()?.into(),
                is_quoted,
            }
        } else if self.rest.starts_with(is_name_character) {
            Part::Variable {
                name: self.take_while(is_name_character).into(),
                is_quoted,
            }
        } else {
            Part::Quoted("$".into())
        };
        word.push(part);
        Some(())
    }

    fn skip_braces(&mut self) -> Option<()> {
        while !self.eat("}") {
            self.unquoted_part(&mut Vec::new())?;
        }
        Some(())
    }

    fn backquoted(&mut self) -> Option<Script> {
        let mut text = String::new();
        loop {
            match self.next()? {
                '`' => return Parser::new(&text, self.depth).whole(),
                '\\' if self.rest.starts_with(['`', '\\', '$']) => text.push(self.next()?),
                character => text.push(character),
            }
        }
    }

    /// Reads the rest of `$'…'`.
    fn escaped_string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next()? {
                '\'' => return Some(text),
                '\\' if self.eat("n") => text.push('\n'),
                '\\' if self.eat("t") => text.push('\t'),
                '\\' if self.rest.starts_with(['\'', '"', '\\']) => text.push(self.next()?),
                character => text.push(character),
            }
        }
    }
}
