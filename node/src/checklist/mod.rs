//! Reads a Markdown list as tasks, for `plan import`. `docs/plans.md` gives the rules.

mod clauses;
mod items;
#[cfg(test)]
mod tests;

use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use presence_proto::text::RepoPath;

use self::clauses::{Clauses, code_spans, is_id};
use self::items::{Item, items};
use crate::api::{After, NewTask};
use crate::client::compose;
use crate::error::Error;
use crate::git::Repository;

/// Ten times what a machine may add, to leave room for ticked items and details.
const MAX_ITEMS: usize = 2_000;
/// An item with its details. Its text alone has a far lower limit.
const MAX_ITEM_BYTES: usize = 16 * 1024;

/// An item that is a task, with the details under it.
struct Entry<'a> {
    item: &'a Item,
    /// The entry that it is nested under.
    parent: Option<usize>,
    clauses: Clauses,
    /// Among the tasks to add. `None` if it is ticked or struck out.
    index: Option<usize>,
}

pub fn tasks(markdown: &str, repository: &Repository) -> Result<Vec<NewTask>> {
    read(markdown, &repository.root, |path| {
        Ok(repository.all_relative(&[repository.root.join(path)])?.remove(0))
    })
}

fn read(markdown: &str, root: &Path, spell: impl Fn(&str) -> Result<RepoPath>) -> Result<Vec<NewTask>> {
    let items = items(markdown);
    ensure!(
        items.len() <= MAX_ITEMS && items.iter().all(|item| item.text.len() <= MAX_ITEM_BYTES),
        Error::invalid("nothing was added: the file has too many list items, or a very long one")
            .hint("Import a file with only the tasks.")
    );
    ensure!(
        !items.is_empty(),
        Error::invalid("nothing was added: the file has no list")
            .hint("Begin each task with `- `, `- [ ] ` or `1. `.")
    );
    let entries = entries(&items);
    let task = |(place, entry): (usize, &Entry)| {
        let Clauses { text, after, files } = &entry.clauses;
        let nested =
            entries.iter().filter(|other| other.parent == Some(place)).filter_map(|other| other.index);
        let mut after =
            after.iter().map(|typed| resolve(typed, entry, &entries)).collect::<Result<Vec<_>>>()?;
        after.extend(nested.map(|index| Some(After::New(index))));
        let mut paths = Vec::new();
        let quoted = code_spans(text).filter(|span| is_path(span, root)).filter_map(|span| spell(span).ok());
        for path in files.iter().map(|path| spell(path)).chain(quoted.map(Ok)) {
            let path = path?;
            paths.extend((!paths.contains(&path)).then_some(path));
        }
        let (text, after) = (compose::task_text(text)?, after.into_iter().flatten().collect());
        anyhow::Ok(NewTask { text, after, files: paths, line: Some(entry.item.line) })
    };
    let open = entries.iter().enumerate().filter(|(_, entry)| entry.index.is_some());
    let tasks = open
        .map(|it| task(it).with_context(|| format!("nothing was added, because of line {}", it.1.item.line)));
    let tasks = tasks.collect::<Result<Vec<_>>>()?;
    ensure!(
        !tasks.is_empty(),
        Error::invalid("nothing was added: every item is ticked or empty")
            .hint("Import a list with open items.")
    );
    Ok(tasks)
}

fn entries(items: &[Item]) -> Vec<Entry<'_>> {
    let boxed_lists =
        Vec::from_iter(items.iter().filter(|item| item.is_ticked.is_some()).map(|item| item.list));
    let mut entries: Vec<Entry> = Vec::new();
    // For each item, the entry that it is, or is a detail of.
    let mut owners: Vec<Option<usize>> = Vec::new();
    for item in items {
        let (parent, clauses) = (item.parent.and_then(|parent| owners[parent]), Clauses::of(&item.text));
        let is_only_clauses =
            clauses.text.is_empty() && !item.text.trim().is_empty() && item.is_ticked.is_none();
        // A forgotten box beside others must not lose a task. But what groups boxes under it is a heading.
        let is_heading = || items.iter().any(|it| it.parent == Some(owners.len()) && it.is_ticked.is_some());
        let is_task = boxed_lists.is_empty()
            || item.is_ticked.is_some()
            || boxed_lists.contains(&item.list) && !is_heading();
        if is_task && !is_only_clauses {
            owners.push(Some(entries.len()));
            entries.push(Entry { item, parent, clauses, index: None });
            continue;
        }
        owners.push(parent);
        if let Some(owner) = parent.map(|parent| &mut entries[parent].clauses) {
            owner.after.extend(clauses.after);
            owner.files.extend(clauses.files);
            if !clauses.text.is_empty() {
                let separator = if owner.text.ends_with([':', '.']) { " " } else { "; " };
                owner.text += &format!("{separator}{}", clauses.text);
            }
        }
    }
    let open = entries.iter_mut().filter(|it| it.item.is_ticked != Some(true) && !it.clauses.text.is_empty());
    open.enumerate().for_each(|(index, entry)| entry.index = Some(index));
    entries
}

/// `None` for an item that is ticked, which nothing has to wait for.
fn resolve(typed: &str, from: &Entry, entries: &[Entry]) -> Result<Option<After>> {
    let is_numbered = entries.iter().any(|entry| entry.item.number.is_some());
    let is_meant = |(place, entry): &(usize, &Entry)| match typed.parse::<u64>() {
        Ok(number) if is_numbered => entry.item.number == Some(number),
        Ok(number) => *place as u64 + 1 == number,
        Err(_) => entry.clauses.text.to_lowercase().starts_with(&typed.to_lowercase()),
    };
    let mut found: Vec<_> = entries.iter().enumerate().filter(is_meant).map(|(_, entry)| entry).collect();
    let is_beside = |entry: &&Entry| entry.item.list == from.item.list;
    if typed.parse::<u64>().is_ok() && found.iter().any(is_beside) {
        found.retain(is_beside);
    }
    match found[..] {
        [entry] => Ok(entry.index.map(After::New)),
        [] if is_id(typed) => Ok(Some(After::Id(typed.into()))),
        [] => bail!(
            Error::not_found(format!("it waits for \"{typed}\", which is no item of this file"))
                .hint("Give an item's number or first words, or the id of a task in the plan. If no task is meant, reword it.")
        ),
        [first, second, ..] => bail!(
            Error::invalid(format!("it waits for \"{typed}\", which may be line {} or line {}", first.item.line, second.item.line))
                .hint("Write `after:` and enough of that item's first words.")
        ),
    }
}

/// Backticks also hold commands, names and routes. A file that is yet to be made has a folder and an ending.
fn is_path(span: &str, root: &Path) -> bool {
    let path = Path::new(span);
    let is_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let looks_so = span.contains('/')
        && !span.contains([' ', ':', '*'])
        && (path.extension().is_some() || span.ends_with('/'));
    is_inside && path.file_name().is_some() && (looks_so || root.join(path).exists())
}
