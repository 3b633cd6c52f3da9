//! Checks what a person or an agent has written, before it goes into a request.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use presence_proto::journal::EntryText;
use presence_proto::session::TaskState;
use presence_proto::text::Line;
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
