//! What one git command does to uncommitted work, judged by its words. An unknown option is doubtful.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agents::payload::resolve;

/// These leave the index and the files alone, so a command after them is judged as if it came first.
const HARMLESS: [&str; 9] =
    ["blame", "branch", "diff", "fetch", "log", "ls-files", "rev-parse", "show", "status"];

/// A command that takes uncommitted work out of a checkout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Discard {
    pub verb: Verb,
    /// Where git runs.
    pub folder: PathBuf,
    /// The files and folders that it is limited to, as absolute paths. With none it takes the whole checkout.
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    /// Puts files back as the index has them.
    Restore,
    /// Puts files back as a commit has them.
    Reset,
    Clean {
        enters_untracked_folders: bool,
    },
    Stash {
        takes_untracked: bool,
    },
}

pub enum Effect {
    Discards(Discard),
    Harmless,
}

/// `arguments` follow the word `git`. `None` is doubtful.
pub fn effect(arguments: &[String], folder: &Path) -> Option<Effect> {
    let (command, rest) = arguments.split_first()?;
    let (verb, paths) = match (command.as_str(), rest) {
        ("-C", [there, rest @ ..]) => {
            return effect(rest, Some(&resolve(folder, there)).filter(|it| it.is_dir())?);
        }
        ("--no-pager", _) => return effect(rest, folder),
        (command, _) if HARMLESS.contains(&command) => return Some(Effect::Harmless),
        ("reset", _) => reset(rest)?,
        ("checkout", _) => checkout(rest, folder)?,
        ("switch", _) => switch(rest)?,
        ("restore", _) => restore(rest)?,
        ("clean", _) => clean(rest)?,
        ("stash", _) => stash(rest)?,
        _ => return None,
    };
    // Git would read these as patterns.
    if paths.iter().any(|path| path.starts_with(':') || path.contains(['*', '?', '[', '\\'])) {
        return None;
    }
    let paths = paths.into_iter().map(|path| resolve(folder, path)).collect();
    Some(Effect::Discards(Discard { verb, folder: folder.into(), paths }))
}

type Found<'a> = Option<(Verb, Vec<&'a str>)>;

fn reset(words: &[String]) -> Found<'_> {
    let words = Words::sort(words, &["--hard", "-q", "--quiet"], &[])?;
    (words.has(&["--hard"]) && words.after_dashes.is_empty()).then_some((Verb::Reset, Vec::new()))
}

fn checkout<'a>(words: &'a [String], folder: &Path) -> Found<'a> {
    let words = Words::sort(words, &["-f", "--force", "-q", "--quiet"], &[])?;
    // Git takes a name that is both a branch and a folder, such as `docs`, for the branch.
    let is_path = |word: &str| word.starts_with('.') || word.ends_with('/') || folder.join(word).is_file();
    let (commit, paths) = match (&words.plain[..], &words.after_dashes[..]) {
        ([] | [_], [])
            if words.has(&["-f", "--force"]) && !words.plain.iter().any(|it| folder.join(it).exists()) =>
        {
            return Some((Verb::Reset, Vec::new()));
        }
        (paths @ [first, ..], []) if is_path(first) => (None, paths),
        ([commit, paths @ ..], []) => (Some(commit), paths),
        ([] | [_], paths) => (words.plain.first(), paths),
        _ => return None,
    };
    let is_from_commit = commit.is_some_and(|commit| !folder.join(commit).exists());
    (!paths.is_empty()).then(|| (if is_from_commit { Verb::Reset } else { Verb::Restore }, paths.to_vec()))
}

fn switch(words: &[String]) -> Found<'_> {
    let words = Words::sort(words, &["-f", "--force", "--discard-changes", "-q", "--quiet"], &[])?;
    words.has(&["-f", "--force", "--discard-changes"]).then_some((Verb::Reset, Vec::new()))
}

fn restore(words: &[String]) -> Found<'_> {
    let flags = ["-S", "--staged", "-W", "--worktree", "-q", "--quiet"];
    let words = Words::sort(words, &flags, &["-s", "--source"])?;
    let is_staged = words.has(&["-S", "--staged"]);
    let verb = if is_staged || words.has(&["-s", "--source"]) { Verb::Reset } else { Verb::Restore };
    let writes_files = !is_staged || words.has(&["-W", "--worktree"]);
    Some((verb, words.paths())).filter(|(_, paths)| writes_files && !paths.is_empty())
}

fn clean(words: &[String]) -> Found<'_> {
    let words = Words::sort(words, &["-f", "--force", "-d", "-x", "-q", "--quiet"], &[])?;
    let paths = words.paths();
    let verb = Verb::Clean { enters_untracked_folders: words.has(&["-d"]) || !paths.is_empty() };
    words.has(&["-f", "--force"]).then(|| (verb, if paths.is_empty() { vec!["."] } else { paths }))
}

fn stash(words: &[String]) -> Found<'_> {
    let untracked = ["-u", "--include-untracked", "-a", "--all"];
    let words = Words::sort(words, &[&untracked[..], &["-q", "--quiet"]].concat(), &["-m", "--message"])?;
    let paths = match words.plain.first() {
        None => words.paths(),
        Some(&"push") => words.paths().split_off(1),
        Some(&"save") => Vec::new(),
        Some(_) => return None,
    };
    Some((Verb::Stash { takes_untracked: words.has(&untracked) }, paths))
}

/// A command's arguments, sorted.
#[derive(Default)]
struct Words<'a> {
    options: Vec<String>,
    plain: Vec<&'a str>,
    after_dashes: Vec<&'a str>,
}

impl<'a> Words<'a> {
    /// `None` if there is an option that is among neither `flags` nor those that take a value.
    fn sort(words: &'a [String], flags: &[&str], with_value: &[&str]) -> Option<Self> {
        let (mut sorted, mut words) = (Self::default(), words.iter().map(String::as_str));
        while let Some(word) = words.next() {
            match word.split_once('=').filter(|(option, _)| with_value.contains(option)) {
                Some((option, _)) => sorted.options.push(option.into()),
                None if word == "--" => sorted.after_dashes.extend(&mut words),
                None if with_value.contains(&word) => sorted.options.push(words.next().map(|_| word.into())?),
                None if word.starts_with("--") => {
                    sorted.options.push(flags.contains(&word).then(|| word.into())?)
                }
                None if word.starts_with('-') => {
                    for flag in word.chars().skip(1).map(|letter| format!("-{letter}")) {
                        sorted.options.push(Some(flag).filter(|flag| flags.contains(&flag.as_str()))?);
                    }
                }
                None => sorted.plain.push(word),
            }
        }
        Some(sorted)
    }

    fn has(&self, spellings: &[&str]) -> bool {
        self.options.iter().any(|option| spellings.contains(&option.as_str()))
    }

    fn paths(&self) -> Vec<&'a str> {
        [&self.plain[..], &self.after_dashes].concat()
    }
}
