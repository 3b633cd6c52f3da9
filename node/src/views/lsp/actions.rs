//! What a person can do about a mark from their editor.

use std::path::PathBuf;

use anyhow::Result;
use presence_proto::journal::EntryKind;
use presence_proto::text::RepoPath;
use presence_repo::git::Repository;
use presence_system::error::Error;
use presence_system::now;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::Document;
use super::words::unlinked;
use crate::api::client::Query;
use crate::api::client::compose::message_text;
use crate::api::{Mark, Posting, request};
use crate::sessions::Caller;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Action {
    #[serde(rename = "presence.ask")]
    Ask,
    #[serde(rename = "presence.mute")]
    Mute,
}

/// The parameters of `workspace/executeCommand`.
#[derive(Serialize, Deserialize)]
pub struct Order {
    command: Action,
    arguments: [Target; 1],
}

#[derive(Serialize, Deserialize)]
struct Target {
    root: PathBuf,
    path: RepoPath,
    with: String,
}

pub fn offered(mark: &Mark, document: &Document) -> impl Iterator<Item = Value> {
    let with = &mark.row.with;
    let offers = [
        mark.can_ask
            .then(|| (Action::Ask, format!("Ask {with} who goes first"))),
        mark.is_overlap.then(|| {
            (
                Action::Mute,
                format!("Mute this file's overlap with {with}"),
            )
        }),
    ];
    offers.into_iter().flatten().map(move |(action, title)| {
        let target = Target { root: document.root.clone(), path: document.path.clone(), with: with.clone() };
        let title = unlinked(&title);
        json!({"title": title, "kind": "quickfix", "command": {"title": title, "command": action, "arguments": [target]}})
    })
}

impl Order {
    /// Returns what to tell the person.
    pub fn carry_out(self) -> Result<String> {
        let [Target { root, path, with }] = self.arguments;
        let gone = || Error::not_found(format!("{} is no checkout any more", root.display()));
        let repository = Repository::containing(&root).ok_or_else(gone)?;
        match self.command {
            Action::Mute => {
                let done = format!("Muted {path} with {with}, until that side changes it again.");
                Query::about(
                    repository,
                    request::Mute {
                        with,
                        paths: vec![path],
                        is_on: true,
                    },
                )
                .ask()?;
                Ok(done)
            }
            Action::Ask => {
                let posting = Posting {
                    caller: Caller::current(None),
                    kind: EntryKind::Question,
                    text: message_text(
                        &format!("Your work meets mine in {path}. Who goes first?"),
                        &repository,
                    )?,
                    to: Some(with),
                    re: None,
                    files: vec![path],
                    deadline: None,
                    private: false,
                    asked_at: now(),
                };
                let entry = Query::about(repository, posting).ask()?.parse()?.entry;
                Ok(format!(
                    "Asked {}. `presence board` shows the answer when it comes.",
                    entry.to
                ))
            }
        }
    }
}
