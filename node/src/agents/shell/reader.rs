//! Walks through a parsed line as a shell would, and keeps track of its folder and its variables.
//!
//! Nothing is run, so every branch of a condition counts as taken.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use presence_system::real_path;

use super::arguments::Value;
use super::selection::{Reach, Selection};
use super::step::{Effect, Step};
use super::syntax::{
    self, Body, Command, Joint, Part, Redirection, Script, Word, is_name_character,
};
use super::{CommandLine, Shell};
use crate::agents::payload::resolve;

/// The work that one line may cause, counted in bytes of text. The rest of the line is then not read.
const BUDGET: usize = 4 << 20;
/// These allow about 2,000 commands or paths.
const COMMAND_COST: usize = 2 << 10;
const PATH_COST: usize = 2 << 10;
/// How many entries of folders all of a line's patterns may look at. Further patterns are unknown.
const MAX_ENTRIES: usize = 5000;
/// Of functions, wrappers and shells that call each other.
const MAX_DEPTH: usize = 48;
const MAX_FOLDERS: usize = 16;
const MAX_FILE_BYTES: u64 = 256 << 10;
/// No other variable is taken from our environment, since it may be a secret, or differ in the agent's shell.
const INHERITED: [&str; 2] = ["HOME", "TMPDIR"];

pub struct Reader {
    pub line: CommandLine,
    pub scope: Scope,
    pub entries_left: usize,
    /// The folders in which the line has run `git init`.
    pub new_repositories: Vec<PathBuf>,
    /// Whether output now goes to a file or a variable, and so not to the agent.
    pub is_captured: bool,
    /// Where the shell stays, because the last `cd` names no folder.
    pub failed_cd: Option<Folder>,
    /// What the line has written into files, such as a patch that it goes on to apply.
    written: BTreeMap<PathBuf, Value>,
    budget: usize,
    depth: usize,
}

/// All that a subshell inherits, and cannot change for its parent.
#[derive(Clone)]
pub struct Scope {
    pub shell: Shell,
    pub folder: Folder,
    pub earlier_folders: Vec<Folder>,
    pub exits_on_error: bool,
    pub variables: BTreeMap<String, Rc<[Value]>>,
    pub functions: BTreeMap<String, Rc<Command>>,
}

#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    /// Whether it follows from the folder in which the line starts.
    pub is_relative: bool,
    /// The line has changed to a folder that we cannot tell, and `path` is the last one that we knew.
    pub is_guess: bool,
}

/// A file or folder that an argument names.
pub struct Place {
    pub path: PathBuf,
    pub is_relative: bool,
}

impl Reader {
    pub fn new(folder: &Path, shell: Shell) -> Self {
        Self {
            line: CommandLine {
                shell,
                only_reads: true,
                ..CommandLine::unknown(folder)
            },
            scope: Scope {
                shell,
                folder: Folder {
                    path: folder.into(),
                    is_relative: true,
                    is_guess: false,
                },
                earlier_folders: Vec::new(),
                exits_on_error: false,
                variables: BTreeMap::new(),
                functions: BTreeMap::new(),
            },
            entries_left: MAX_ENTRIES,
            new_repositories: Vec::new(),
            is_captured: false,
            failed_cd: None,
            written: BTreeMap::new(),
            budget: BUDGET,
            depth: 0,
        }
    }

    /// Like all the methods that read commands, it returns what they print.
    pub fn read_text(&mut self, text: &str, shell: Shell) -> Value {
        if !self.spend(text.len()) {
            return Value::unknown();
        }
        let Some(script) = syntax::parse(text, shell) else {
            return self.may_change_files();
        };
        self.scope.shell = shell;
        self.script(&script, &Value::unknown())
    }

    fn script(&mut self, script: &Script, input: &Value) -> Value {
        let mut output = Value::nothing();
        let mut failed_cd = None;
        for pipeline in script {
            match (pipeline.joint, failed_cd.take()) {
                (Joint::Then, Some(folder)) => self.scope.folder = folder,
                (Joint::And, folder) => failed_cd = folder,
                // What follows `cd x ||` most likely ends the line.
                _ => {}
            }
            let printed = match &pipeline.commands[..] {
                [command] => self.command(command, input),
                commands => commands.iter().fold(input.clone(), |input, command| {
                    self.in_subshell(|reader| reader.command(command, &input))
                }),
            };
            failed_cd = failed_cd.or(self.failed_cd.take());
            if pipeline.joint != Joint::Or {
                output = joined(output, printed);
            }
        }
        output
    }

    pub fn command(&mut self, command: &Command, input: &Value) -> Value {
        let mut redirected_input = None;
        let mut output_file = None;
        let was_captured = self.is_captured;
        for redirection in &command.redirections {
            match redirection {
                Redirection::Text(text) => {
                    redirected_input = text.get().map(|text| self.expand_whole(text))
                }
                Redirection::Read(file) => {
                    let file = self.expand_whole(file);
                    redirected_input = Some(self.content(&file));
                }
                Redirection::Write { file, is_output } => {
                    let files = self.expand(file);
                    self.write(&files);
                    if *is_output {
                        self.is_captured = true;
                        output_file = files.first().and_then(|file| self.place(file));
                    }
                }
            }
        }
        let input = redirected_input.as_ref().unwrap_or(input);
        let output = self.deeper(|reader| reader.body(&command.body, input));
        self.is_captured = was_captured;
        let Some(file) = output_file else {
            return output;
        };
        self.written.insert(file.path, output);
        Value::nothing()
    }

    fn body(&mut self, body: &Body, input: &Value) -> Value {
        match body {
            Body::Simple(words) => self.simple_command(words, input),
            Body::Group(script) => self.script(script, input),
            Body::Subshell(script) => self.in_subshell(|reader| reader.script(script, input)),
            Body::For {
                variable,
                values,
                body,
            } => {
                for value in self.expand_all(values) {
                    self.assign(variable, vec![value]);
                    self.deeper(|reader| reader.script(body, input));
                }
                Value::unknown()
            }
            Body::Function { name, body } => {
                self.scope.functions.insert(name.clone(), body.clone());
                Value::nothing()
            }
        }
    }

    fn simple_command(&mut self, words: &[Word], input: &Value) -> Value {
        let is_declaration = matches!(words.first().map(Vec::as_slice), Some([Part::Bare(name)])
            if ["export", "local", "declare", "readonly", "typeset"].contains(&name.as_str()));
        let count = words
            .iter()
            .take_while(|word| is_declaration || assignment(word).is_some())
            .count();
        let (assignments, words) = words.split_at(count);
        let arguments = self.expand_all(words);
        if words.is_empty() {
            assignments.iter().for_each(|word| self.assign_word(word));
            return Value::nothing();
        }
        if assignments.is_empty() {
            return self.run(&arguments, input);
        }
        self.in_subshell(|reader| {
            assignments.iter().for_each(|word| reader.assign_word(word));
            reader.run(&arguments, input)
        })
    }

    fn assign_word(&mut self, word: &Word) {
        let Some((name, start)) = assignment(word) else {
            return;
        };
        let values = match (start, &word[1..]) {
            ("", [Part::List(items)]) => self.expand_all(items),
            ("", rest) => vec![self.expand_whole(rest)],
            (start, rest) => {
                let start = self.expand_whole(&[Part::Bare(start.into())]);
                vec![joined(start, self.expand_whole(rest))]
            }
        };
        match name.strip_suffix('+') {
            Some(name) => self.assign(name, vec![Value::unknown()]),
            None => self.assign(name, values),
        }
    }

    pub fn assign(&mut self, name: &str, values: Vec<Value>) {
        self.scope.variables.insert(name.into(), values.into());
    }

    pub fn variable(&self, name: &str) -> Vec<Value> {
        if let Some(values) = self.scope.variables.get(name) {
            return values.to_vec();
        }
        let text = match name {
            "PWD" if !self.scope.folder.is_guess => {
                self.scope.folder.path.to_str().map(str::to_owned)
            }
            _ if INHERITED.contains(&name) => std::env::var(name).ok(),
            _ => None,
        };
        vec![text.map_or_else(Value::unknown, Value::Text)]
    }

    /// Reads a command substitution.
    pub fn capture(&mut self, script: &Script) -> Value {
        let was_captured = std::mem::replace(&mut self.is_captured, true);
        let output = self.in_subshell(|reader| reader.script(script, &Value::unknown()));
        self.is_captured = was_captured;
        match output {
            Value::Text(text) | Value::Unknown(text) => Value::of(text.trim_end_matches('\n')),
            files => files,
        }
    }

    pub fn in_subshell(&mut self, read: impl FnOnce(&mut Self) -> Value) -> Value {
        let scope = self.scope.clone();
        let output = read(self);
        self.scope = scope;
        self.failed_cd = None;
        output
    }

    pub fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.depth >= MAX_DEPTH || !self.spend(COMMAND_COST) {
            return self.may_change_files();
        }
        self.depth += 1;
        let output = read(self);
        self.depth -= 1;
        output
    }

    /// Whether the budget allows it.
    pub fn spend(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        self.line.only_reads &= self.budget > 0;
        self.budget > 0
    }

    /// For a command that is not known to only read. It returns that command's unknown output.
    pub fn may_change_files(&mut self) -> Value {
        self.line.only_reads = false;
        Value::unknown()
    }

    pub fn enter(&mut self, folder: &Value) {
        let Some(Place { path, is_relative }) = self.place(folder) else {
            self.scope.folder.is_guess = true;
            return;
        };
        if !self.line.folders.contains(&path) && self.line.folders.len() < MAX_FOLDERS {
            self.line.folders.push(path.clone());
        }
        self.scope.folder = Folder {
            path,
            is_relative,
            is_guess: false,
        };
    }

    /// `None` if we cannot tell which path `name` is.
    pub fn place(&mut self, name: &Value) -> Option<Place> {
        let mut name = name.text().filter(|name| !name.is_empty())?.to_owned();
        if self.scope.shell == Shell::PowerShell {
            name = name.replace('\\', "/");
        }
        // Git's bash spells `C:\work` as `/c/work`.
        if cfg!(windows) && matches!(name.as_bytes(), [b'/', _, b'/', ..]) {
            name = format!("{}:{}", &name[1..2], &name[2..]);
        }
        let is_rooted = Path::new(&name).has_root();
        if !self.spend(PATH_COST) || (self.scope.folder.is_guess && !is_rooted) {
            return None;
        }
        let folder = &self.scope.folder;
        Some(Place {
            path: resolve(&folder.path, &name),
            is_relative: folder.is_relative && !is_rooted,
        })
    }

    /// The text of a small file, such as a patch.
    pub fn content(&mut self, file: &Value) -> Value {
        let Some(Place { path, .. }) = self.place(file) else {
            return Value::unknown();
        };
        let content = match self.written.get(&path) {
            Some(content) => content.clone(),
            None => small_text(&path).map_or_else(Value::unknown, |text| Value::of(&text)),
        };
        if self.spend(content.outline().len()) {
            content
        } else {
            Value::unknown()
        }
    }

    pub fn push(&mut self, effect: Effect, is_relative: bool) {
        self.line.only_reads = false;
        self.line.steps.push(Step {
            effect,
            is_relative,
        });
    }

    /// Writes to each file, through a symbolic link if it is one.
    pub fn write(&mut self, files: &[Value]) {
        for file in files.iter().filter(|file| !is_device(file.outline())) {
            self.change(file, Effect::Write, real_path, Reach::Itself);
        }
    }

    /// Puts a new file in the place of each, which leaves the target of a symbolic link alone.
    pub fn replace(&mut self, files: &[Value]) {
        for file in files {
            self.change(file, Effect::Write, real_entry, Reach::Itself);
        }
    }

    pub fn remove(&mut self, files: &[Value], is_recursive: bool) {
        for file in files {
            let reach = if is_recursive {
                Reach::Tree
            } else {
                Reach::Itself
            };
            self.change(file, Effect::Remove, real_entry, reach);
        }
    }

    fn change(
        &mut self,
        file: &Value,
        effect: fn(Selection) -> Effect,
        real: fn(&Path) -> Option<PathBuf>,
        reach: Reach,
    ) {
        self.line.only_reads = false;
        if let Value::Files(found) = file {
            let found = if reach == Reach::Tree {
                with_contents(found)
            } else {
                found.clone()
            };
            self.push(effect(found), self.scope.folder.is_relative);
        } else if let Some(place) = self.place(file)
            && let Some(path) = real(&place.path)
        {
            self.push(effect(Selection::of(path, reach)), place.is_relative);
        }
    }
}

/// Makes each folder that a search finds stand for all that is in it.
pub fn with_contents(found: &Selection) -> Selection {
    let mut found = found.clone();
    for pattern in &mut found.include {
        if let Reach::Search(search) = &mut pattern.reach {
            search.takes_contents = true;
        }
    }
    found
}

/// Like [`real_path`], but a symbolic link at the end stays as it is.
pub fn real_entry(path: &Path) -> Option<PathBuf> {
    if path.is_symlink() {
        Some(real_path(path.parent()?)?.join(path.file_name()?))
    } else {
        real_path(path)
    }
}

/// `None` for a larger file, and for a pipe, which could block.
pub fn small_text(path: &Path) -> Option<String> {
    path.metadata()
        .ok()
        .filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    let mut bytes = Vec::new();
    File::open(path)
        .ok()?
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn is_device(name: &str) -> bool {
    matches!(
        name,
        "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/tty"
    ) || name.starts_with("/dev/fd/")
}

/// The name of the variable, and the unquoted start of its value.
fn assignment(word: &Word) -> Option<(&str, &str)> {
    let Part::Bare(text) = word.first()? else {
        return None;
    };
    let (name, start) = text.split_once('=')?;
    let is_name = !name.is_empty() && name.trim_end_matches('+').chars().all(is_name_character);
    is_name.then_some((name, start))
}

fn joined(first: Value, second: Value) -> Value {
    match first {
        _ if second.outline().is_empty() => first,
        Value::Text(text) if text.is_empty() => second,
        Value::Text(text) if second.text().is_some() => Value::Text(text + second.outline()),
        Value::Text(text) | Value::Unknown(text) => Value::Unknown(text + second.outline()),
        Value::Files(_) | Value::Changed => Value::unknown(),
    }
}
