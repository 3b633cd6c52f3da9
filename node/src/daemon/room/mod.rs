//! One room at run time. It owns the protocol, the sessions and the checkouts, and keeps them in step.
//!
//! - `handle` is the way in, and `tasks` starts what runs in the background.
//! - `checkouts`, `claims` and `commits` act on what the scanner finds, and `keeping` saves versions
//!   of changed files.
//! - `outgoing` hands our work and entries to the protocol, through the gate that `privacy` keeps
//!   in step with the settings.
//! - `storage`, `carrier` (git, with `credentials`) and `links` carry out what the protocol asks for.
//! - `branches` fetches what others have pushed, `shares` pushes and fetches shared patches, and
//!   `sweep` removes the refs of ephemeral machines.
//! - `plan` keeps sessions in step with the tasks that they hold, and `left_work` says whose work a
//!   checkout holds once they have gone.

mod branches;
mod carrier;
mod checkouts;
mod claims;
mod commits;
mod credentials;
mod handle;
mod keeping;
mod left_work;
mod links;
mod outgoing;
mod plan;
mod privacy;
mod shares;
mod storage;
mod sweep;
mod tasks;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use presence_proto::room::{Input, Room};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_repo::checkout::Snapshot;
use presence_repo::git::{Connections, Environment};
use presence_repo::keep::Stores;
use presence_repo::watch::Watcher;
use presence_system::now;
use rand::rand_core::UnwrapErr;
use rand::rngs::SysRng;

pub use self::branches::Pushed;
use self::carrier::GitCarrier;
pub use self::credentials::Activity;
use self::credentials::Credentials;
use self::handle::RepositoryJob;
pub use self::handle::RoomHandle;
use self::keeping::Keeping;
pub use self::keeping::{Answer, Looked};
use self::links::Linking;
use self::outgoing::Publisher;
use self::plan::AwaitedTakes;
use self::storage::Storage;
use crate::daemon::store::{RoomLedger, Store};
use crate::decisions::address::Directory;
use crate::decisions::briefing::Heard;
use crate::decisions::checkouts::Checkouts;
use crate::decisions::documents::View;
use crate::decisions::gate::{Gate, Protocol};
use crate::decisions::guard::Guard;
use crate::decisions::inbox::{Inbox, PERSON};
use crate::decisions::overlap::{Comparisons, Sides};
use crate::decisions::shares::Shares;
use crate::sessions::{Newcomer, Sessions};
use crate::settings::RoomSettings;
use crate::settings::home::Home;

/// What all rooms share.
pub struct Services {
    pub home: Home,
    pub store: Rc<Store>,
    pub watcher: Watcher,
    pub kept: Arc<Stores>,
    pub ssh: Arc<Connections>,
    /// This machine's secret for ids that stand for local paths.
    pub salt: String,
}

pub struct LiveRoom {
    pub id: String,
    pub settings: RoomSettings,
    pub protocol: Protocol,
    pub sessions: Sessions,
    pub checkouts: Checkouts,
    pub gate: Gate,
    /// The sides are derived again from the sessions, the checkouts and the protocol after each
    /// change.
    pub sides: Sides,
    pub comparisons: Comparisons,
    /// What each session has been told so far.
    pub heard: BTreeMap<Name, Heard>,
    pub awaited_takes: AwaitedTakes,
    pub pushed: Pushed,
    pub shares: Shares,
    pub git: GitCarrier,
    pub linking: Linking,
    pub storage: Storage,
    pub services: Rc<Services>,
    pub opened_at: Timestamp,
    publisher: Publisher,
    keeping: Keeping,
    /// The jobs that the current change has asked for. They start when it is complete.
    jobs: Vec<RepositoryJob>,
}

impl LiveRoom {
    fn load(
        id: &str,
        settings: RoomSettings,
        environment: Environment,
        services: Rc<Services>,
    ) -> Result<Self> {
        let store = &services.store;
        let protocol = Room::new(
            settings.for_protocol(),
            store.protocol_state(id)?,
            UnwrapErr(SysRng),
            now(),
        );
        let ledger = RoomLedger {
            store: store.clone(),
            room: id.into(),
        };
        Ok(Self {
            id: id.into(),
            protocol: Protocol::new(protocol),
            sessions: Sessions::new(store.live_sessions(id)?, Box::new(ledger)),
            checkouts: Checkouts::new(),
            gate: Gate::default(),
            sides: Sides::default(),
            comparisons: Comparisons::default(),
            heard: BTreeMap::new(),
            awaited_takes: AwaitedTakes::default(),
            pushed: Pushed::default(),
            shares: store.shares(id)?,
            git: GitCarrier::new(Credentials::load(id, environment, store)?),
            linking: Linking::default(),
            storage: Storage::new(id, store.clone()),
            opened_at: now(),
            publisher: Publisher::default(),
            keeping: Keeping::default(),
            jobs: Vec::new(),
            settings,
            services,
        })
    }

    pub fn view(&self) -> View<'_> {
        View {
            remote: self.settings.addresses.first().unwrap_or(&self.id),
            settings: &self.settings,
            protocol: &self.protocol,
            checkouts: &self.checkouts,
            sessions: &self.sessions,
            sides: &self.sides,
            comparisons: &self.comparisons,
            links: &self.linking.status,
            store: self.storage.status(),
            now: now(),
        }
    }

    pub fn guard<'a>(&'a self, root: &'a Path, caller: Option<&'a Name>) -> Guard<'a> {
        let mode = self
            .checkouts
            .get(root)
            .and_then(|checkout| checkout.settings()?.guard)
            .unwrap_or_default();
        Guard {
            sessions: &self.sessions,
            root,
            caller,
            mode,
        }
    }

    /// `reader` is `None` for a person outside any session.
    pub fn inbox<'a>(
        &'a self,
        reader: Option<&'a str>,
        root: &'a Path,
        touching: &'a [RepoPath],
    ) -> Inbox<'a> {
        Inbox {
            journal: self.protocol.journal(),
            us: self.protocol.as_machine(),
            sessions: &self.sessions,
            sides: &self.sides,
            reader: reader.unwrap_or(PERSON),
            root,
            snapshot: self.snapshot(root),
            touching,
            reading: None,
            marks: &self.storage,
            now: now(),
        }
    }

    pub fn directory(&self) -> Directory<'_> {
        Directory {
            protocol: &self.protocol,
            sides: &self.sides,
            sessions: &self.sessions,
            now: now(),
        }
    }

    /// Every address that is known to lead to this room's remote.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        let listed = &self.settings.addresses;
        let addresses = if listed.is_empty() {
            std::slice::from_ref(&self.id)
        } else {
            listed.as_slice()
        };
        addresses.iter().map(String::as_str)
    }

    pub fn holds(&self, root: &Path) -> bool {
        self.checkouts.contains_key(root)
    }

    pub fn snapshot(&self, root: &Path) -> Option<&Snapshot> {
        self.checkouts.get(root)?.snapshot.as_deref()
    }

    pub fn heard_by(&mut self, session: &Name, root: &Path) -> &mut Heard {
        self.heard
            .entry(session.clone())
            .or_default()
            .in_checkout(root)
    }

    pub fn input(&mut self, input: Input) {
        self.protocol.handle(input, now());
    }

    /// The settings take effect only if they could be stored.
    pub fn configure(&mut self, settings: RoomSettings) -> Result<()> {
        self.store_settings(settings)?;
        self.input(Input::Settings(self.settings.for_protocol()));
        Ok(())
    }

    /// Like [`Self::configure`], but leaves telling the protocol for later.
    pub fn store_settings(&mut self, settings: RoomSettings) -> Result<()> {
        self.services.store.save_settings(&self.id, &settings)?;
        self.settings = settings;
        self.apply_privacy();
        self.publish_additions();
        Ok(())
    }

    pub fn start_session(&mut self, newcomer: Newcomer) -> Result<()> {
        let peers = self
            .protocol
            .machines(now())
            .filter_map(|machine| machine.work);
        let names = peers
            .flat_map(|work| &work.sessions)
            .map(|session| session.name.as_str())
            .collect();
        self.sessions.start(newcomer, names, now())
    }

    /// A number that changes whenever the view may have changed.
    pub fn revision(&self) -> u64 {
        self.protocol.revision()
            + self.sides.local_revision()
            + self.sides.shared_revision()
            + self.comparisons.revision()
            + self.linking.revision
            + self.storage.revision()
    }

    pub fn is_dormant(&self) -> bool {
        !self.settings.up && !self.protocol.has_unpushed() && !self.git.is_awaited()
    }
}
