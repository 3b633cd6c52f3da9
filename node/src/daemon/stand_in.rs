//! What a hook does by itself while the daemon is down or stalled. It reads the daemon's store.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use presence_proto::session::Kind;
use presence_repo::git::Repository;
use presence_repo::keep::{Keeper, Look, Stores};
use presence_system::now;

use crate::agents::{AgentEvent, EventKind};
use crate::daemon::store::Store;
use crate::sessions::LocalSession;
use crate::settings;
use crate::settings::home::Home;

/// The checkouts that an action concerns, as far as their rooms are up.
#[derive(Default)]
pub struct Surroundings {
    roots: BTreeSet<PathBuf>,
    /// The live agents of those rooms.
    agents: Vec<LocalSession>,
}

impl Surroundings {
    pub fn of(home: &Home, folders: BTreeSet<PathBuf>) -> Result<Self> {
        let store = Store::open_to_read(&home.database())?;
        let repositories = folders
            .iter()
            .filter_map(|folder| Repository::containing(folder));
        let mut surroundings = Self::default();
        let mut rooms = BTreeSet::new();
        for Repository { root, .. } in repositories.flat_map(Repository::with_superprojects) {
            if store.is_up_in(&root)? && !settings::repository_switched_off(&root) {
                rooms.extend(store.room_of(&root)?);
                surroundings.roots.insert(root);
            }
        }
        for room in rooms {
            let sessions = store.live_sessions(&room)?.into_iter();
            let is_live_agent = |it: &LocalSession| {
                matches!(it.kind, Kind::Agent | Kind::Subagent) && it.overdue(now()).is_none()
            };
            surroundings.agents.extend(sessions.filter(is_live_agent));
        }
        Ok(surroundings)
    }

    pub fn is_up(&self) -> bool {
        !self.roots.is_empty()
    }

    /// Whether an agent other than `caller` works in one of the checkouts.
    pub fn has_company(&self, caller: Option<&str>) -> bool {
        self.others(caller).any(|agent| {
            self.roots
                .iter()
                .any(|root| agent.checkout == *root || agent.claims.contains_key(root))
        })
    }

    /// A command such as `git stash pop` or `git worktree remove` can harm an agent in another checkout.
    pub fn has_rivals_for(&self, event: &AgentEvent) -> bool {
        let caller = event.session_id();
        let has_steps = event
            .kind
            .writing_line()
            .is_some_and(|line| !line.steps.is_empty());
        self.has_company(Some(&caller))
            || (has_steps && self.others(Some(&caller)).next().is_some())
    }

    fn others(&self, caller: Option<&str>) -> impl Iterator<Item = &LocalSession> {
        self.agents
            .iter()
            .filter(move |agent| Some(agent.id.as_str()) != caller)
    }

    /// Keeps every uncommitted version that the action could destroy, as the daemon would have.
    pub fn keep(self, home: &Home, action: &EventKind) {
        let stores = Arc::new(Stores::new(home.kept()));
        for root in self.roots {
            let mut keeper = Keeper::new(root, stores.clone());
            match action {
                EventKind::BeforeEdit(files) => keeper.look_before_edit(files),
                _ => _ = keeper.look(Look::default()),
            }
        }
    }
}
