//! Parses as much of PowerShell as plain commands need.
//!
//! Braces and parentheses only separate commands, so the commands inside a block or a condition are read
//! too. An argument in parentheses is unknown.

use super::posix::Parser;
use super::{
    Body, Command, Joint, Part, Pipeline, Redirection, Script, Word, is_name_character,
    push_character,
};

pub fn parse(text: &str) -> Option<Script> {
    let mut cursor = Parser::new(text, 0);
    let mut script = Vec::new();
    let mut pipeline = Pipeline {
        joint: Joint::Then,
        commands: Vec::new(),
    };
    while !cursor.rest.is_empty() {
        pipeline.commands.extend(command(&mut cursor)?);
        let joint = if cursor.eat("&&") {
            Joint::And
        } else if cursor.eat("||") {
            Joint::Or
        } else if cursor.next() == Some('|') {
            continue;
        } else {
            Joint::Then
        };
        script.push(std::mem::replace(
            &mut pipeline,
            Pipeline {
                joint,
                commands: Vec::new(),
            },
        ));
    }
    script.push(pipeline);
    script.retain(|pipeline| !pipeline.commands.is_empty());
    Some(script)
}

/// Reads up to the next separator. The inner option is empty if no command stands before that.
fn command(cursor: &mut Parser) -> Option<Option<Command>> {
    let mut words = Vec::new();
    let mut redirections = Vec::new();
    loop {
        skip_blanks(cursor)?;
        let after_stream = cursor
            .rest
            .trim_start_matches(|it: char| it.is_ascii_digit() || it == '*');
        if let Some(rest) = after_stream.strip_prefix('>') {
            let is_output = cursor.rest.starts_with(['>', '1', '*']);
            cursor.rest = rest.trim_start_matches('>').trim_start();
            if !cursor.eat("&1") {
                redirections.push(Redirection::Write {
                    file: word(cursor)?,
                    is_output,
                });
            }
            continue;
        }
        let word = word(cursor)?;
        if word.is_empty() {
            break;
        }
        words.push(word);
    }
    if words.is_empty() && redirections.is_empty() {
        return Some(None);
    }
    if cursor.rest.starts_with('(') {
        words.push(vec![Part::Unknown(Vec::new())]);
    }
    Some(Some(Command {
        body: Body::Simple(with_assignment(words)),
        redirections,
    }))
}

/// Spells `$name = 'text'` as a POSIX shell does. In `$name = command`, the command still runs.
fn with_assignment(mut words: Vec<Word>) -> Vec<Word> {
    let [target, operator, _, ..] = &words[..] else {
        return words;
    };
    let ([Part::Variable { name, .. }], [Part::Bare(operator)]) = (&target[..], &operator[..])
    else {
        return words;
    };
    if operator != "=" {
        return words;
    }
    let mut assignment = vec![Part::Bare(format!("{name}="))];
    let mut value = words.split_off(2);
    if value.len() == 1 && !matches!(value[0][0], Part::Bare(_)) {
        assignment.append(&mut value[0]);
    } else {
        let commands = vec![Command::of(Body::Simple(value))];
        assignment.push(Part::Unknown(vec![Pipeline {
            joint: Joint::Then,
            commands,
        }]));
    }
    vec![assignment]
}

fn word(cursor: &mut Parser) -> Option<Word> {
    let mut word = Vec::new();
    while cursor
        .rest
        .starts_with(|it: char| !it.is_whitespace() && !";&|>(){},".contains(it))
    {
        match cursor.next()? {
            '`' => push_character(&mut word, cursor.next()?, true),
            '@' if cursor.eat("'") => word.push(Part::Quoted(here_string(cursor, "\n'@")?)),
            '@' if cursor.eat("\"") => word.push(Part::Quoted(here_string(cursor, "\n\"@")?)),
            quote @ ('\'' | '"') => quoted(cursor, &mut word, quote)?,
            '$' => word.push(variable(cursor)),
            '\\' => push_character(&mut word, '/', false),
            character => push_character(&mut word, character, false),
        }
    }
    Some(word)
}

fn quoted(cursor: &mut Parser, word: &mut Word, quote: char) -> Option<()> {
    word.push(Part::Quoted(String::new()));
    loop {
        match cursor.next()? {
            // A quote is doubled to stand for itself.
            character if character == quote && !cursor.eat(&quote.to_string()) => return Some(()),
            '`' if quote == '"' && cursor.eat("n") => push_character(word, '\n', true),
            '`' if quote == '"' => push_character(word, cursor.next()?, true),
            '$' if quote == '"' => word.push(variable(cursor)),
            character => push_character(word, character, true),
        }
    }
}

fn here_string(cursor: &mut Parser, closer: &str) -> Option<String> {
    let (text, rest) = cursor.rest.split_once(closer)?;
    cursor.rest = rest;
    Some(text.trim_matches(['\r', '\n']).into())
}

fn variable(cursor: &mut Parser) -> Part {
    cursor.eat("env:");
    match cursor.take_while(is_name_character).to_uppercase().as_str() {
        "NULL" => Part::Quoted("/dev/null".into()),
        name => Part::Variable {
            name: name.into(),
            is_quoted: true,
        },
    }
}

/// A comma separates the items of a list, which count as separate arguments.
fn skip_blanks(cursor: &mut Parser) -> Option<()> {
    loop {
        cursor.take_while(|it| it == ',' || (it.is_whitespace() && it != '\n'));
        if cursor.eat("<#") {
            cursor.rest = cursor.rest.split_once("#>")?.1;
        } else if cursor.eat("#") {
            cursor.take_while(|it| it != '\n');
        } else if !cursor.eat("`\n") && !cursor.eat("`\r\n") {
            return Some(());
        }
    }
}
