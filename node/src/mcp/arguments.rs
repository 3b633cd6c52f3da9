//! The tools' arguments. Their comments are what the model reads.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use presence_proto::journal::RULES;
use presence_proto::text::RepoPath;
use presence_repo::git::Repository;
use presence_system::error::Error;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use crate::api::client::Query;
use crate::api::socket::Command;
use crate::api::{Request, request};
use crate::sessions::Caller;
use crate::settings;

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Place {
    /// The absolute path of your checkout, if that is not the folder that you were started in.
    directory: Option<PathBuf>,
    /// Your own session's name. Needed only if a tool has taken you for another.
    session: Option<String>,
    #[serde(skip)]
    found: OnceLock<Repository>,
}

impl Place {
    /// The checkout that the call is about: the one that it names, or else the session's own.
    pub fn repository(&self) -> Result<Repository> {
        if let Some(found) = self.found.get() {
            return Ok(found.clone());
        }
        let mut repository = self.repository_at_directory()?;
        // The server stays in its folder when the agent moves into a worktree.
        if self.directory.is_none() && settings::switched_off(&repository.root).is_none() {
            let request = request::OwnCheckout {
                caller: self.caller(),
            };
            let root = Query::about(repository.clone(), request).ask()?.parse()?;
            if let Some(root) = root
                && let Some(own) = Repository::containing(&root)
            {
                repository = own;
            }
        }
        Ok(self.found.get_or_init(|| repository).clone())
    }

    fn repository_at_directory(&self) -> Result<Repository> {
        let folder = std::path::absolute(self.directory.as_deref().unwrap_or(".".as_ref()))?;
        Repository::containing(&folder).ok_or_else(|| {
            let cause = format!("{} is not in a git repository", folder.display());
            Error::not_found(cause)
                .hint("Give your checkout as `directory`.")
                .into()
        })
    }

    pub fn caller(&self) -> Caller {
        Caller::of_server(
            self.session
                .as_deref()
                .filter(|session| !session.is_empty()),
        )
    }

    pub fn paths(&self, paths: &[PathBuf]) -> Result<Vec<RepoPath>> {
        let repository = self.repository()?;
        let absolute: Vec<_> = paths
            .iter()
            .map(|path| repository.root.join(path))
            .collect();
        repository.all_relative(&absolute)
    }

    pub fn ask<R: Request + Into<Command>>(&self, request: R) -> Result<R::Answer> {
        Query::about(self.repository()?, request).ask()?.parse()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Announce {
    /// One line, of at most 500 characters.
    pub task: Option<String>,
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = ["active", "blocked", "paused", "done"]), skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// Paths from the root of the repository. They replace those announced before.
    pub files: Option<Vec<PathBuf>>,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Deserialize, JsonSchema)]
pub struct Paths {
    /// Files or folders, from the root of the repository. Default: all of yours.
    #[serde(default)]
    pub paths: Vec<PathBuf>,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Deserialize, JsonSchema)]
pub struct Overlap {
    /// Only this side, such as origin/topic, or source: trunk, branch, session or parked.
    pub with: Option<String>,
    #[serde(flatten)]
    pub within: Paths,
}

#[derive(Deserialize, JsonSchema)]
pub struct Diff {
    /// The `with` of an overlap: Name@machine, @machine or origin/topic.
    pub with: String,
    /// Files or folders, from the root of the repository. Default: all.
    #[serde(default)]
    pub paths: Vec<PathBuf>,
    #[serde(flatten)]
    pub place: Place,
}

pub fn kinds() -> Vec<&'static str> {
    RULES.iter().map(|rules| rules.name).collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct Post {
    /// A question or block awaits an answer, a handover an ack, and a freeze an ack and later a lift.
    #[schemars(extend("enum" = kinds()))]
    pub kind: String,
    /// At most 2,000 characters.
    pub text: String,
    /// Name@machine, @machine, @machine:branch, branch:NAME, path:PATH or person:NAME. Default: the room, or whom a reply concerns.
    pub to: Option<String>,
    /// The id of the entry that this replies to. An answer, ack or lift needs it.
    pub re: Option<String>,
    /// What it is about: files, folders or file:definition. A decision reaches whoever works there later.
    #[serde(default)]
    pub files: Vec<PathBuf>,
    /// For a question or block: silence this long puts a timeout in your inbox.
    pub deadline_secs: Option<u64>,
    /// Only the recipient's machine can read it.
    #[serde(default)]
    pub private: bool,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Deserialize, JsonSchema)]
pub struct Inbox {
    /// If there is nothing yet, wait up to this long, at most 50.
    #[serde(default)]
    pub wait_secs: u64,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Deserialize, JsonSchema)]
pub struct Board {
    /// An entry's id.
    pub id: Option<String>,
    #[serde(flatten)]
    pub place: Place,
}
