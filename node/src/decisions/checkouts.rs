//! What is known of each clone or worktree of a room on this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use presence_proto::text::{Name, RepoPath};
use presence_repo::checkout::Snapshot;
use presence_repo::git::{BranchGlobs, RemoteChoice};
use serde::{Deserialize, Serialize};

use crate::settings::{Shared, Stamp};

/// A room's checkouts on this machine, by their root folders.
pub type Checkouts = BTreeMap<PathBuf, Checkout>;

pub struct Checkout {
    /// The id stands for the root folder in all that peers see.
    pub id: Name,
    pub route: Option<Route>,
    /// Git has confirmed, since the daemon started, that the checkout belongs in this room.
    pub is_placed: bool,
    /// Its settings, or why they cannot be read.
    pub policy: Result<Shared, String>,
    pub policy_stamp: Stamp,
    pub is_watched: bool,
    pub snapshot: Option<Arc<Snapshot>>,
    pub scan_error: Option<String>,
    pub mutes: Mutes,
}

pub type Mutes = BTreeSet<Mute>;

/// An overlap that the user has silenced, until the other side changes its file again. It is stored.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mute {
    pub side: String,
    pub path: RepoPath,
    pub their_version: u64,
}

/// How a checkout reaches its room.
#[derive(Clone, PartialEq)]
pub struct Route {
    pub choice: RemoteChoice,
    /// Where the choice led when the checkout joined.
    pub address: String,
    /// That address, as `--remote` takes it.
    pub url: String,
    /// That address, with the host that an ssh alias stands for. It names the room.
    pub name: String,
    pub is_ssh: bool,
    /// The address of the clone's `upstream`, if the choice is `origin` and leads elsewhere.
    pub upstream: Option<String>,
}

impl Checkout {
    /// The id of the session that stands for the checkout itself.
    pub fn session_id(&self) -> String {
        format!("checkout-{}", self.id)
    }

    pub fn new(id: Name, mutes: Mutes) -> Self {
        Self {
            id,
            mutes,
            route: None,
            is_placed: false,
            policy: Ok(Shared::default()),
            policy_stamp: Stamp::default(),
            is_watched: false,
            snapshot: None,
            scan_error: None,
        }
    }

    pub fn settings(&self) -> Option<&Shared> {
        self.policy.as_ref().ok()
    }

    pub fn trunks(&self) -> BranchGlobs {
        self.settings()
            .map(|settings| settings.trunks.clone())
            .unwrap_or_default()
    }

    pub fn asks_to_seal(&self) -> bool {
        self.settings()
            .is_some_and(|settings| settings.sealed == Some(true))
    }
}
