//! Reads a Markdown list as tasks, for `plan import`. `import.txt`, which is its help, gives the rules.

mod clauses;
mod items;
mod marks;
mod order;
mod outline;
mod phases;
#[cfg(test)]
mod tests;

use std::path::{Component, Path};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use presence_proto::text::{Line, RepoPath};
use presence_repo::git::Repository;
use presence_system::error::Error;
use regex::Regex;

use self::clauses::opens_with_clause;
use self::items::{Kind, items};
use self::marks::State;
use self::order::Order;
use self::outline::{Entry, Role, entries, has_ids};
use self::phases::implied_order;
use crate::api::client::compose;
use crate::api::{ImportTasks, NewTask};

/// This leaves room for ticked items and details beside the 200 tasks that a machine may add.
const MAX_ITEMS: usize = 2_000;
/// This limits an item together with its details. A task's text has a far lower limit.
const MAX_ITEM_BYTES: usize = 16 * 1024;

/// A task that is too long is cut to this, which leaves room to say where the rest is.
const CUT_TO_CHARS: usize = 400;

type Pattern = LazyLock<Regex>;

macro_rules! pattern {
    ($text:literal) => {
        std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"))
    };
}
use pattern;

/// What is left of a dependency whose words name no item.
static UNREAD_DEPENDENCY: Pattern = pattern!(
    r"(?i)\((?:after|depends on|blocked by) |\b(?:after|depends on|blocked by|deps|dependencies):"
);

/// `file` is where `markdown` was read from, as it was typed.
pub fn tasks(markdown: &str, file: &Path, repository: &Repository) -> Result<ImportTasks> {
    let spell = |path: &Path| Ok(repository.all_relative(&[path.into()])?.remove(0));
    let source = spell(file).ok().filter(|_| file.is_file());
    let root = &repository.root;
    read(markdown, source, root, |path| spell(&root.join(path)))
}

fn read(
    markdown: &str,
    source: Option<RepoPath>,
    root: &Path,
    spell: impl Fn(&str) -> Result<RepoPath>,
) -> Result<ImportTasks> {
    let items = items(markdown);
    let listed = items.iter().filter(|item| item.kind != Kind::Prose);
    ensure!(
        listed.count() <= MAX_ITEMS
            && items.len() <= 10 * MAX_ITEMS
            && items.iter().all(|item| item.text.len() <= MAX_ITEM_BYTES),
        Error::invalid("nothing was added: the file has too many list items, or a very long one")
            .hint("Import a file with only the tasks.")
    );
    let entries = entries(&items);
    let has_ids = has_ids(&items);
    let open: Vec<_> = (0..entries.len())
        .filter(|&place| entries[place].is_open_task())
        .collect();
    let order = Order {
        entries: &entries,
        open: &open,
        implied: if has_ids {
            implied_order(&entries)
        } else {
            Vec::new()
        },
    };
    let mut warnings = skipped(&entries);
    if open.is_empty() {
        let error = if warnings.is_empty() {
            Error::invalid("nothing was added: the file has no list")
        } else {
            Error::invalid(format!("nothing was added: {}", warnings.join(" Also, ")))
        };
        return Err(error
            .hint("Begin each open task with `- `, `- [ ] ` or `1. `.")
            .into());
    }
    let is_unclear =
        |entry: &Entry| entry.is_open_task() && UNREAD_DEPENDENCY.is_match(&entry.clauses.text);
    if let Some(lines) = lines(&entries, is_unclear) {
        warnings.push(format!("the tasks of {lines} speak of something to wait for that is no item of this file. They do not wait for it."));
    }
    let is_long =
        |entry: &Entry| entry.is_open_task() && !compose::fits_a_line(&entry.clauses.text);
    if let Some(lines) = lines(&entries, is_long) {
        let limit = Line::MAX_CHARS;
        warnings.push(format!("cut the tasks of {lines}, which have over {limit} characters. The rest is only in the file."));
    }
    let mut tasks = Vec::new();
    for &place in &open {
        let entry = &entries[place];
        let text = &entry.clauses.text;
        let named = entry.clauses.files.iter().map(|path| spell(path));
        let mentioned = mentioned_paths(text, has_ids, root).filter_map(|path| spell(path).ok());
        let files: Result<_> = named.chain(mentioned.map(Ok)).collect();
        let text = if is_long(entry) { &cut(text) } else { text };
        let at_line = || because_of(entry.item.line);
        tasks.push(NewTask {
            text: compose::task_text(text).with_context(at_line)?,
            after: order.after(place)?,
            files: distinct(files.with_context(at_line)?),
            line: Some(entry.item.line),
            rest_in: source.clone().filter(|_| is_long(entry)),
        });
    }
    Ok(ImportTasks { tasks, warnings })
}

/// Yields the paths in backticks. In a file with ids, each task names its files also without them.
fn mentioned_paths<'a>(
    text: &'a str,
    has_ids: bool,
    root: &'a Path,
) -> impl Iterator<Item = &'a str> {
    let quoted = text.split('`').skip(1).step_by(2);
    let words = text
        .split(' ')
        .map(|word| word.trim_end_matches(['.', ',', ':', ';']));
    let is_bare =
        move |word: &&str| has_ids && word.contains('/') && !word.contains(['`', '(', ')', '"']);
    quoted
        .chain(words.filter(is_bare))
        .filter(|word| is_path(word, root))
}

fn cut(text: &str) -> String {
    let start: String = text.chars().take(CUT_TO_CHARS).collect();
    let words = start.rsplit_once(' ').map_or(&*start, |(words, _)| words);
    format!("{words} …")
}

fn distinct<T: PartialEq>(all: Vec<T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for one in all {
        if !distinct.contains(&one) {
            distinct.push(one);
        }
    }
    distinct
}

fn because_of(line: usize) -> String {
    format!("nothing was added, because of line {line}")
}

fn skipped(entries: &[Entry]) -> Vec<String> {
    let is_closed = |entry: &Entry| {
        entry.state != State::Open && (entry.item.kind == Kind::Bullet || entry.role == Role::Task)
    };
    let is_passed_over = |entry: &Entry| {
        let is_listed = entry.item.kind == Kind::Bullet || opens_with_clause(&entry.item.text);
        is_listed && entry.state == State::Open && entry.role == Role::Other
    };
    let closed =
        lines(entries, is_closed).map(|lines| format!("skipped {lines} as ticked or struck out."));
    let others = lines(entries, is_passed_over).map(|lines| {
        format!("skipped {lines} as notes or titles. If a task is among them, put it under the heading `## Tasks`.")
    });
    others.into_iter().chain(closed).collect()
}

/// Names the lines of the chosen entries, as in `lines 3, 7-9`.
fn lines(entries: &[Entry], is_meant: impl Fn(&Entry) -> bool) -> Option<String> {
    let lines: Vec<_> = entries
        .iter()
        .filter(|entry| is_meant(entry))
        .map(|entry| entry.item.line)
        .collect();
    if lines.is_empty() {
        return None;
    }
    let runs = lines
        .chunk_by(|line, next| line + 1 >= *next)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    Some(format!("{noun} {}", runs.collect::<Vec<_>>().join(", ")))
}

/// Whether a word is a path, and not a command, a name or a route. A file that does not
/// exist yet counts only if it has a folder and an extension.
fn is_path(span: &str, root: &Path) -> bool {
    let path = Path::new(span);
    let is_inside = path
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let looks_so = span.contains('/')
        && !span.contains([' ', ':', '*'])
        && (path.extension().is_some() || span.ends_with('/'));
    is_inside && path.file_name().is_some() && (looks_so || root.join(path).exists())
}
