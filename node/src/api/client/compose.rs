//! Checks what a person or an agent has written, before it goes into a request.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use presence_proto::footprint::Language;
use presence_proto::journal::{DefinitionRef, EntryKind, EntryText};
use presence_proto::session::TaskState;
use presence_proto::text::{Line, RepoPath};
use presence_repo::git::Repository;
use presence_system::error::Error;

use crate::settings;

/// A task that is too long is cut. With the state done or paused it becomes a handoff, which must
/// stay whole, so then it is refused.
pub fn task_line(task: &str, state: Option<TaskState>) -> Result<Line> {
    let limit = Line::MAX_CHARS;
    ensure!(
        fits_a_line(task) || !matches!(state, Some(TaskState::Done | TaskState::Paused)),
        Error::invalid(format!(
            "nothing was announced: a handoff has at most {limit} characters"
        ))
        .hint("Shorten it, and send the rest with `presence post handover TEXT --to branch:NAME`.")
        .tool_hint("Shorten it, and `post` the rest as a handover to branch:NAME.")
    );
    Ok(Line::new(task.trim()))
}

pub fn fits_a_line(task: &str) -> bool {
    task.trim().chars().count() <= Line::MAX_CHARS
}

/// A message is never cut, since its end may be what matters.
pub fn message_text(text: &str, repository: &Repository) -> Result<EntryText> {
    if let Some(reason) = settings::switched_off(&repository.root) {
        bail!(switched_off("nothing was posted", reason));
    }
    let length = text.trim().chars().count();
    let limit = EntryText::MAX_CHARS;
    ensure!(
        length <= limit,
        Error::invalid(format!(
            "nothing was posted: the text has {length} characters, and the limit is {limit}"
        ))
        .hint("Shorten it, or commit it as a file and name that.")
    );
    let text = EntryText::new(text.trim());
    ensure!(
        !text.is_empty(),
        Error::invalid("nothing was posted: the text is empty").hint("Say it in a few words.")
    );
    Ok(text)
}

/// Reads the files of a message. Each may name one definition, as `src/auth.rs:parse_token` does.
pub fn message_files(
    typed: &[PathBuf],
    kind: EntryKind,
    repository: &Repository,
) -> Result<(Vec<RepoPath>, Vec<DefinitionRef>)> {
    let mut whole = Vec::new();
    let mut definitions = Vec::new();
    for typed in typed {
        let Some((file, name)) = split_definition(typed) else {
            whole.push(typed.clone());
            continue;
        };
        let path = repository.all_relative(&[file])?.remove(0);
        if kind == EntryKind::Freeze {
            ensure_can_follow(&path, &name, repository)?;
        }
        definitions.push(DefinitionRef {
            path,
            name: name.into(),
        });
    }
    let mut files = repository.all_relative(&whole)?;
    definitions.retain(|definition| !files.contains(&definition.path));
    for DefinitionRef { path, .. } in &definitions {
        if !files.contains(path) {
            files.push(path.clone());
        }
    }
    Ok((files, definitions))
}

fn split_definition(typed: &Path) -> Option<(PathBuf, String)> {
    let (file, name) = typed.file_name()?.to_str()?.split_once(':')?;
    let name = name.trim_end_matches("()").replace("::", ".");
    let is_name = name
        .split('.')
        .all(|part| part.starts_with(|c: char| !c.is_numeric()) && part.chars().all(is_of_name));
    if !is_name || typed.exists() {
        return None;
    }
    Some((typed.with_file_name(file), name))
}

fn is_of_name(c: char) -> bool {
    c.is_alphanumeric() || "_$#".contains(c)
}

/// A freeze of a definition that cannot be followed would never be heard of again.
fn ensure_can_follow(path: &RepoPath, name: &str, repository: &Repository) -> Result<()> {
    let content = std::fs::read(repository.root.join(path.as_str())).unwrap_or_default();
    let content = String::from_utf8_lossy(&content);
    let is_there = |part| content.split(|c| !is_of_name(c)).any(|word| word == part);
    let cause = if Language::of(path).is_none() {
        format!("Presence does not read the definitions in {path}")
    } else if !name.split('.').all(is_there) {
        format!("{path} has nothing named {name}")
    } else {
        return Ok(());
    };
    bail!(
        Error::invalid(format!("nothing was posted: {cause}"))
            .hint("Check the name, or freeze the whole file.")
    )
}

/// Like a message, a task of the plan is never cut.
pub fn task_text(text: &str) -> Result<Line> {
    let length = text.trim().chars().count();
    let limit = Line::MAX_CHARS;
    ensure!(
        length <= limit,
        Error::invalid(format!(
            "the task has {length} characters, and the limit is {limit}"
        ))
        .hint("Shorten it, or commit the details as a file and name that.")
    );
    let text = Line::new(text.trim());
    ensure!(
        !text.trim().is_empty(),
        Error::invalid("the task has no text").hint("Say it in a few words.")
    );
    Ok(text)
}

/// Passes the repository through, unless Presence is switched off there.
pub fn for_plan(repository: Repository) -> Result<Repository> {
    match settings::switched_off(&repository.root) {
        Some(reason) => bail!(switched_off("the plan cannot be used", reason)),
        None => Ok(repository),
    }
}

/// Makes the path in a `path:` address relative to the repository's root, so that no local path
/// reaches other machines. As typed, it is relative to `folder`.
pub fn portable_address(
    typed: Option<String>,
    folder: &Path,
    repository: &Repository,
) -> Result<Option<String>> {
    let path = typed
        .as_deref()
        .and_then(|typed| typed.trim().strip_prefix("path:"));
    match path {
        Some(path) if !path.is_empty() => {
            let relative = repository.all_relative(&[folder.join(path)])?;
            Ok(Some(format!("path:{}", relative[0])))
        }
        _ => Ok(typed),
    }
}

pub fn switched_off(outcome: &str, reason: &str) -> Error {
    Error::refused(format!("{outcome}, because {reason}"))
        .hint("Remove that setting to use Presence here.")
        .tool_hint("Go on without Presence.")
}
