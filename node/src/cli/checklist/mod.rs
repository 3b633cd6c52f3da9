//! Reads a Markdown list as tasks, for `plan import`. `docs/plans.md` gives the rules.

mod clauses;
mod items;
mod marks;
mod order;
mod outline;
#[cfg(test)]
mod tests;

use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use presence_proto::text::RepoPath;
use presence_repo::git::Repository;
use presence_system::error::Error;

use self::clauses::{Clauses, code_spans};
use self::items::{Kind, items};
use self::marks::State;
use self::order::Order;
use self::outline::{Entry, Role, entries};
use crate::api::client::compose;
use crate::api::{ImportTasks, NewTask};

/// This is ten times what a machine may add, to leave room for ticked items and details.
const MAX_ITEMS: usize = 2_000;
/// This limits an item together with its details. A task's text has a far lower limit.
const MAX_ITEM_BYTES: usize = 16 * 1024;

pub fn tasks(markdown: &str, repository: &Repository) -> Result<ImportTasks> {
    read(markdown, &repository.root, |path| {
        Ok(repository
            .all_relative(&[repository.root.join(path)])?
            .remove(0))
    })
}

fn read(
    markdown: &str,
    root: &Path,
    spell: impl Fn(&str) -> Result<RepoPath>,
) -> Result<ImportTasks> {
    let items = items(markdown);
    ensure!(
        items.len() <= MAX_ITEMS && items.iter().all(|item| item.text.len() <= MAX_ITEM_BYTES),
        Error::invalid("nothing was added: the file has too many list items, or a very long one")
            .hint("Import a file with only the tasks.")
    );
    let entries = entries(&items);
    let open: Vec<_> = (0..entries.len())
        .filter(|&place| entries[place].is_open_task())
        .collect();
    let order = Order {
        entries: &entries,
        open: &open,
    };
    let warnings = skipped(&entries);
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
    let task = |entry: &Entry, after| {
        let Clauses { text, files, .. } = &entry.clauses;
        let mut paths = Vec::new();
        let quoted = code_spans(text)
            .filter(|span| is_path(span, root))
            .filter_map(|span| spell(span).ok());
        for path in files.iter().map(|path| spell(path)).chain(quoted.map(Ok)) {
            let path = path?;
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        anyhow::Ok(NewTask {
            text: compose::task_text(text)?,
            after,
            files: paths,
            line: Some(entry.item.line),
        })
    };
    let tasks = open.iter().map(|&place| {
        task(&entries[place], order.after(place)?)
            .with_context(|| because_of(entries[place].item.line))
    });
    Ok(ImportTasks {
        tasks: tasks.collect::<Result<_>>()?,
        warnings,
    })
}

fn because_of(line: usize) -> String {
    format!("nothing was added, because of line {line}")
}

fn skipped(entries: &[Entry]) -> Vec<String> {
    let is_closed = |entry: &Entry| {
        entry.state != State::Open && (entry.item.kind == Kind::Bullet || entry.role == Role::Task)
    };
    let closed =
        lines(entries, is_closed).map(|lines| format!("skipped {lines} as ticked or struck out."));
    let others = lines(entries, |entry| entry.is_passed_over()).map(|lines| {
        format!("skipped {lines} as notes or titles. If a task is among them, put it under the heading `## Tasks`.")
    });
    others.into_iter().chain(closed).collect()
}

/// Names the lines of the chosen entries, as in `lines 3, 7-9`.
fn lines(entries: &[Entry], is_meant: impl Fn(&Entry) -> bool) -> Option<String> {
    let mut lines: Vec<_> = entries
        .iter()
        .filter(|entry| is_meant(entry))
        .map(|entry| entry.item.line)
        .collect();
    if lines.is_empty() {
        return None;
    }
    // A label has the line of the item that it continues.
    lines.sort_unstable();
    lines.dedup();
    let runs = lines
        .chunk_by(|line, next| line + 1 >= *next)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    Some(format!("{noun} {}", runs.collect::<Vec<_>>().join(", ")))
}

/// Whether text in backticks is a path, and not a command, a name or a route. A file that does not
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
