//! What a person can do about a mark from their editor.

use std::path::PathBuf;

use anyhow::Result;
use gen_lsp_types::{CodeAction, CodeActionKind, Command};
use presence_proto::journal::EntryKind;
use presence_proto::text::RepoPath;
use presence_repo::git::Repository;
use presence_system::error::Error;
use presence_system::now;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::document::Document;
use super::words::unlinked;
use crate::api::client::Query;
use crate::api::client::compose::message_text;
use crate::api::{Mark, Posting, request};
use crate::sessions::Caller;

#[derive(Clone, Copy, Deserialize)]
pub enum Action {
    #[serde(rename = "presence.ask")]
    Ask,
    #[serde(rename = "presence.mute")]
    Mute,
}

impl Action {
    /// The name by which the editor asks for this action.
    pub fn command(self) -> String {
        match self {
            Self::Ask => "presence.ask".into(),
            Self::Mute => "presence.mute".into(),
        }
    }
}

/// The parameters of `workspace/executeCommand`, which repeat a command that was offered.
#[derive(Deserialize)]
pub struct ChosenAction {
    command: Action,
    arguments: [Target; 1],
}

/// The file and the other side that an action is about.
#[derive(Serialize, Deserialize)]
struct Target {
    root: PathBuf,
    path: RepoPath,
    with: String,
}

pub fn offered(mark: &Mark, document: &Document) -> Vec<CodeAction> {
    let with = &mark.row.with;
    let target = Target {
        root: document.root.clone(),
        path: document.path.clone(),
        with: with.clone(),
    };
    let mut offers = Vec::new();
    if mark.can_ask {
        let title = format!("Ask {with} about this change");
        offers.push(code_action(Action::Ask, &title, &target));
    }
    if mark.is_overlap {
        let title = format!("Mute this file's overlap with {with}");
        offers.push(code_action(Action::Mute, &title, &target));
    }
    offers
}

fn code_action(action: Action, title: &str, target: &Target) -> CodeAction {
    let title = unlinked(title);
    let command = Command {
        title: title.clone(),
        tooltip: None,
        command: action.command(),
        arguments: Some(vec![json!(target)]),
    };
    CodeAction {
        title,
        kind: Some(CodeActionKind::QuickFix),
        command: Some(command),
        ..Default::default()
    }
}

impl ChosenAction {
    /// Returns what to tell the person.
    pub fn carry_out(self) -> Result<String> {
        let [Target { root, path, with }] = self.arguments;
        let gone = || Error::not_found(format!("{} is no checkout any more", root.display()));
        let repository = Repository::containing(&root).ok_or_else(gone)?;
        match self.command {
            Action::Mute => mute(repository, path, with),
            Action::Ask => ask(repository, path, with),
        }
    }
}

fn mute(repository: Repository, path: RepoPath, with: String) -> Result<String> {
    let done = format!("Muted {path} with {with}, until that side changes it again.");
    let request = request::Mute {
        with,
        paths: vec![path],
        is_on: true,
    };
    Query::about(repository, request).ask()?;
    Ok(done)
}

fn ask(repository: Repository, path: RepoPath, with: String) -> Result<String> {
    let question = format!("Your work overlaps mine in {path}. What do you plan there?");
    let posting = Posting {
        caller: Caller::current(None),
        kind: EntryKind::Question,
        text: message_text(&question, &repository)?,
        to: Some(with),
        re: None,
        files: vec![path],
        definitions: Vec::new(),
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
