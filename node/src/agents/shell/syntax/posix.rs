//! Parses the commands of a POSIX shell, with the additions of bash that agents use.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Body, Command, Joint, Part, Pipeline, Redirection, Script, Word, is_name_character};

/// Keeps the parser's recursion within the stack.
const MAX_DEPTH: usize = 24;
/// Every branch counts as taken, so these words only separate commands.
const SEPARATORS: [&str; 5] = ["then", "elif", "else", "do", "!"];
const CLOSERS: [&str; 4] = ["fi", "done", "esac", "}"];
/// An operator comes before those with which it starts.
const REDIRECTIONS: [&str; 12] = [
    "<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">",
];

/// Each method returns `None` if the text is not valid.
pub struct Parser<'a> {
    pub rest: &'a str,
    pub depth: usize,
    /// Those whose text starts on the next line.
    heredocs: Vec<Heredoc>,
}

struct Heredoc {
    delimiter: String,
    is_literal: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, depth: usize) -> Self {
        Self {
            rest: text,
            depth,
            heredocs: Vec::new(),
        }
    }

    pub fn whole(mut self) -> Option<Script> {
        let script = self.script()?;
        self.rest.is_empty().then_some(script)
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Reads commands up to `closer`, and passes over that.
    pub fn script_until(&mut self, closer: &str) -> Option<Script> {
        let script = self.script()?;
        self.eat(closer).then_some(script)
    }

    fn script(&mut self) -> Option<Script> {
        let mut script = Vec::new();
        let mut joint = Joint::Then;
        loop {
            self.skip_lines();
            let is_closed = [")", ";;", ";&"]
                .iter()
                .any(|closer| self.rest.starts_with(closer));
            if self.rest.is_empty() || is_closed || CLOSERS.contains(&self.keyword()) {
                return Some(script);
            }
            if self.eat("&&") {
                joint = Joint::And;
            } else if self.eat("||") {
                joint = Joint::Or;
            } else if SEPARATORS.contains(&self.keyword()) {
                self.eat(self.keyword());
            } else if !self.eat(";") && !self.eat("&") {
                script.push(Pipeline {
                    joint,
                    commands: self.pipeline()?,
                });
                joint = Joint::Then;
            }
        }
    }

    fn pipeline(&mut self) -> Option<Vec<Command>> {
        let mut commands = vec![self.nested(Self::command)?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines();
            commands.push(self.nested(Self::command)?);
        }
        Some(commands)
    }

    fn command(&mut self) -> Option<Command> {
        let body = if self.rest.starts_with("((") && self.skip_arithmetic() {
            Body::Group(Vec::new())
        } else if self.eat("(") {
            Body::Subshell(self.script_until(")")?)
        } else if self.eat_keyword("{") {
            Body::Group(self.script_until("}")?)
        } else if self.eat_keyword("if") {
            Body::Group(self.script_until("fi")?)
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            Body::Group(self.script_until("done")?)
        } else if self.eat_keyword("for") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.test()?
        } else if self.eat_keyword("time") {
            self.eat_keyword("-p");
            return self.nested(Self::command);
        } else if self.eat_keyword("function") {
            let name = self.keyword();
            self.eat(name);
            self.function(name)?
        } else {
            return self.simple_command();
        };
        let mut command = Command::of(body);
        while self.redirection(&mut command.redirections)? {}
        Some(command)
    }

    fn simple_command(&mut self) -> Option<Command> {
        let mut words = Vec::new();
        let mut redirections = Vec::new();
        loop {
            if self.redirection(&mut redirections)? {
                continue;
            }
            if self.rest.starts_with("()")
                && let [word] = &words[..]
            {
                return Some(Command::of(self.function(&literal(word))?));
            }
            let word = self.word()?;
            if word.is_empty() {
                break;
            }
            words.push(word);
        }
        if (words.is_empty() && redirections.is_empty()) || self.rest.starts_with('(') {
            return None;
        }
        Some(Command {
            body: Body::Simple(words),
            redirections,
        })
    }

    fn function(&mut self, name: &str) -> Option<Body> {
        self.skip_blanks();
        self.eat("()");
        self.skip_lines();
        Some(Body::Function {
            name: name.into(),
            body: Rc::new(self.nested(Self::command)?),
        })
    }

    fn for_loop(&mut self) -> Option<Body> {
        if self.rest.starts_with("((") && self.skip_arithmetic() {
            return Some(Body::Group(self.script_until("done")?));
        }
        let variable = self.take_while(is_name_character).to_owned();
        self.skip_lines();
        let mut values = Vec::new();
        if self.eat_keyword("in") {
            while let Some(word) = Some(self.word()?).filter(|word| !word.is_empty()) {
                values.push(word);
                self.skip_blanks();
            }
        } else {
            values.push(vec![Part::Variable {
                name: "@".into(),
                is_quoted: true,
            }]);
        }
        Some(Body::For {
            variable,
            values,
            body: self.script_until("done")?,
        })
    }

    fn case(&mut self) -> Option<Body> {
        let subject = Command::of(evaluation(vec![self.word()?]));
        let mut script = vec![Pipeline {
            joint: Joint::Then,
            commands: vec![subject],
        }];
        self.skip_lines();
        if !self.eat_keyword("in") {
            return None;
        }
        loop {
            self.skip_lines();
            if self.eat_keyword("esac") {
                return Some(Body::Group(script));
            }
            self.rest = self.rest.split_once(')')?.1;
            script.extend(self.script()?);
            _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    /// Between `[[` and `]]`, a `>` compares and does not redirect.
    fn test(&mut self) -> Option<Body> {
        let mut words = Vec::new();
        while !self.eat_keyword("]]") {
            match self.word()? {
                word if word.is_empty() => _ = self.next()?,
                word => words.push(word),
            }
        }
        Some(evaluation(words))
    }

    /// Whether one came next.
    fn redirection(&mut self, redirections: &mut Vec<Redirection>) -> Option<bool> {
        self.skip_blanks();
        let after_number = self.rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let is_output = matches!(&self.rest[..self.rest.len() - after_number.len()], "" | "1");
        let operator = REDIRECTIONS
            .into_iter()
            .find(|operator| after_number.starts_with(operator));
        let is_substitution = after_number.starts_with("<(") || after_number.starts_with(">(");
        let Some(operator) = operator.filter(|_| !is_substitution) else {
            return Some(false);
        };
        self.rest = &after_number[operator.len()..];
        self.skip_blanks();
        let word = Some(self.word()?).filter(|word| !word.is_empty())?;
        match operator {
            "<<<" => redirections.push(Redirection::Text(Rc::new(word.into()))),
            "<<" | "<<-" => {
                let text = Rc::new(OnceCell::new());
                redirections.push(Redirection::Text(text.clone()));
                self.heredocs.push(Heredoc {
                    delimiter: literal(&word),
                    is_literal: word.iter().any(|part| matches!(part, Part::Quoted(_))),
                    strips_tabs: operator == "<<-",
                    text,
                });
            }
            "<" | "<>" => redirections.push(Redirection::Read(word)),
            "<&" => {}
            ">&" if literal(&word)
                .chars()
                .all(|it| it.is_ascii_digit() || it == '-') => {}
            _ => redirections.push(Redirection::Write {
                file: word,
                is_output,
            }),
        }
        Some(true)
    }

    fn read_heredocs(&mut self) {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let mut text = String::new();
            while let Some(mut line) = self.rest.split_inclusive('\n').next() {
                self.eat(line);
                if heredoc.strips_tabs {
                    line = line.trim_start_matches('\t');
                }
                if line.trim_end_matches(['\n', '\r']) == heredoc.delimiter {
                    break;
                }
                text.push_str(line);
            }
            let mut expanded = Vec::new();
            let is_expanded = !heredoc.is_literal
                && Parser::new(&text, self.depth)
                    .quoted(&mut expanded, None)
                    .is_some();
            _ = heredoc.text.set(if is_expanded {
                expanded
            } else {
                vec![Part::Quoted(text)]
            });
        }
    }

    /// Passes over `((…))`. Two subshells may start alike, and then nothing is passed over.
    pub fn skip_arithmetic(&mut self) -> bool {
        let mut depth = 0;
        for (at, character) in self.rest.char_indices() {
            match character {
                '(' => depth += 1,
                ')' if depth == 2 => {
                    let Some(rest) = self.rest[at..].strip_prefix("))") else {
                        return false;
                    };
                    self.rest = rest;
                    return true;
                }
                ')' => depth -= 1,
                _ => {}
            }
        }
        false
    }

    /// The text up to the next blank or operator.
    fn keyword(&self) -> &'a str {
        self.rest.split(ends_word).next().unwrap_or_default()
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let is_next = self.keyword() == keyword;
        if is_next {
            self.eat(keyword);
            self.skip_blanks();
        }
        is_next
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ")
            || self.eat("\t")
            || self.eat("\r")
            || self.eat("\\\n")
            || self.eat("\\\r\n")
        {}
        if self.rest.starts_with('#') {
            self.take_while(|it| it != '\n');
        }
    }

    pub fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_heredocs();
            self.skip_blanks();
        }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest
            .strip_prefix(text)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    pub fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        let end = self
            .rest
            .find(|it| !is_taken(it))
            .unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }
}

pub fn ends_word(character: char) -> bool {
    matches!(
        character,
        ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')'
    )
}

/// A command that only expands its words.
fn evaluation(mut words: Vec<Word>) -> Body {
    words.insert(0, vec![Part::Bare(":".into())]);
    Body::Simple(words)
}

fn literal(word: &Word) -> String {
    let texts = word.iter().map(|part| match part {
        Part::Bare(text) | Part::Quoted(text) => text.as_str(),
        _ => "",
    });
    texts.collect()
}
