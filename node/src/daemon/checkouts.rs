//! What is known of each clone or worktree of a room on this machine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use presence_proto::text::Name;

use crate::checkout::Snapshot;
use crate::git::RemoteChoice;
use crate::settings::{BranchGlobs, Shared, Stamp};

/// By their roots.
pub type Checkouts = BTreeMap<PathBuf, Checkout>;

pub struct Checkout {
    /// Stands for the root in all that peers see.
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
}

/// How a checkout reaches its room.
#[derive(Clone, PartialEq)]
pub struct Route {
    pub choice: RemoteChoice,
    /// Where the choice led when the checkout joined.
    pub address: String,
}

impl Checkout {
    pub fn new(id: Name) -> Self {
        Self {
            id,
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
        self.settings().map(|settings| settings.trunks.clone()).unwrap_or_default()
    }

    pub fn asks_to_seal(&self) -> bool {
        self.settings().is_some_and(|settings| settings.sealed == Some(true))
    }
}
