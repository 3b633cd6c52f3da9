//! The clones and worktrees of a room on this machine, with what their files and settings say.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use presence_proto::session::Kind;

use super::work::{CHECKOUT_ACTIVE_FOR, checkout_id};
use super::{LiveRoom, RoomHandle};
use crate::checkout::{self, Comparer, Options, Snapshot};
use crate::git::{RemoteChoice, Repository};
use crate::now;
use crate::sessions::{EndReason, Event, Newcomer};
use crate::settings::{self, Files, Globs, Shared, Stamp};

/// How a checkout reaches its room.
#[derive(Clone, PartialEq)]
pub struct Route {
    pub choice: RemoteChoice,
    /// Where the choice led when the checkout joined.
    pub address: String,
}

pub struct Checkout {
    pub route: Option<Route>,
    /// Its settings, or why they cannot be read.
    pub policy: Result<Shared, String>,
    policy_stamp: Stamp,
    watched: bool,
    pub snapshot: Option<Snapshot>,
    pub scan_error: Option<String>,
    pub comparer: RefCell<Comparer>,
}

impl Checkout {
    pub fn asks_to_seal(&self) -> bool {
        self.policy.as_ref().is_ok_and(|policy| policy.sealed == Some(true))
    }
}

impl LiveRoom {
    pub fn holds(&self, root: &Path) -> bool {
        self.checkouts.contains_key(root)
    }

    pub fn snapshot(&self, root: &Path) -> Option<&Snapshot> {
        self.checkouts.get(root)?.snapshot.as_ref()
    }

    pub fn is_current(&self, repository: &Repository, route: &Option<Route>) -> bool {
        self.checkouts.get(&repository.root).is_some_and(|checkout| {
            checkout.route == *route
                && checkout.policy_stamp == Files::stamp(&self.services.home, &repository.root)
        })
    }

    pub fn add_checkout(&mut self, repository: &Repository, route: Option<Route>) {
        let root = &repository.root;
        let checkout = self.checkouts.entry(root.clone()).or_insert_with(|| Checkout {
            route: None,
            policy: Ok(Shared::default()),
            policy_stamp: Stamp::default(),
            watched: false,
            snapshot: None,
            scan_error: None,
            comparer: RefCell::new(Comparer::new(root)),
        });
        checkout.route = route;
        self.note_stored(self.services.store.save_checkout(&self.id, repository));
        self.reload_policy(root);
        if self.settings.up {
            self.watch_checkout(root);
        }
    }

    pub fn remove_checkout(&mut self, root: &Path) {
        self.checkouts.remove(root);
        self.checkouts_changed = true;
        self.services.watcher.unwatch(root);
        self.gather_excludes();
        // An agent outlives a worktree that it was using, and comes back with its next event.
        let ended = self
            .sessions
            .end_where(|session| (session.checkout == root).then_some(EndReason::CheckoutGone), now());
        self.note_stored(ended.and(self.services.store.remove_checkout(root)));
    }

    pub fn watch_checkout(&mut self, root: &Path) {
        let Some(checkout) = self.checkouts.get_mut(root).filter(|checkout| !checkout.watched) else {
            return;
        };
        checkout.watched = true;
        let remote = match &checkout.route {
            Some(Route { choice: RemoteChoice::Name(name), .. }) if self.settings.adopted.is_empty() => {
                Some(name.clone())
            }
            _ => None,
        };
        self.services.watcher.watch(root.into(), Options { exclude: self.exclude.set().clone(), remote });
        self.services.watcher.refresh(root);
    }

    pub fn unwatch_checkouts(&mut self) {
        for (root, checkout) in &mut self.checkouts {
            (checkout.watched, checkout.snapshot, checkout.scan_error) = (false, None, None);
            self.services.watcher.unwatch(root);
        }
    }

    pub fn is_excluded(&self, path: &str) -> bool {
        self.exclude.matches(path)
    }

    /// Reads a checkout's settings files again. True if that changed what is private.
    fn reload_policy(&mut self, root: &Path) -> bool {
        let Some(checkout) = self.checkouts.get_mut(root) else { return false };
        checkout.policy_stamp = Files::stamp(&self.services.home, root);
        checkout.policy = Files::load(&self.services.home, root)
            .map(|files| files.shared)
            .map_err(|error| format!("{error:#}"));
        self.checkouts_changed = true;

        if let Some(sealed) = self.settings.sealed_by_file().filter(|_| checkout.asks_to_seal()) {
            let stored = self.configure(sealed);
            self.note_stored(stored);
        }
        self.gather_excludes()
    }

    /// What is private in one checkout is so in all. True if that has changed.
    fn gather_excludes(&mut self) -> bool {
        // A file that cannot be read may be the one that keeps a path private.
        let patterns = self
            .checkouts
            .values()
            .map(|checkout| checkout.policy.as_ref().ok().map(|policy| &policy.exclude));
        let exclude = patterns.collect::<Option<Vec<_>>>().map_or_else(Globs::everything, Globs::union);
        if exclude == self.exclude {
            return false;
        }
        self.exclude = exclude;
        let watched: Vec<_> = self
            .checkouts
            .iter()
            .filter(|(_, checkout)| checkout.watched)
            .map(|(root, _)| root.clone())
            .collect();
        self.unwatch_checkouts();
        watched.iter().for_each(|root| self.watch_checkout(root));
        true
    }

    pub fn checkout_event(&mut self, event: checkout::Event) {
        self.checkouts_changed = true;
        match event {
            checkout::Event::Scanned(snapshot) => self.scanned(snapshot),
            checkout::Event::Failed { root, reason } => {
                self.checkouts.entry(root).and_modify(|checkout| checkout.scan_error = Some(reason));
            }
            checkout::Event::Gone(root) => match self.checkouts.get_mut(&root) {
                // A bare repository has no files to watch, but still leads to the remote.
                Some(checkout) if root.join("HEAD").exists() => checkout.watched = false,
                _ => self.remove_checkout(&root),
            },
        }
    }

    fn scanned(&mut self, snapshot: Snapshot) {
        let root = snapshot.root.clone();
        let is_stale =
            |checkout: &Checkout| checkout.policy_stamp != Files::stamp(&self.services.home, &root);
        let rescanning = self.checkouts.get(&root).is_some_and(is_stale) && self.reload_policy(&root);
        // A scan that began under earlier patterns is followed by another.
        if rescanning || snapshot.footprint.paths().any(|path| self.is_excluded(path)) {
            return;
        }
        self.release_settled_claims(&snapshot);
        if let Some(checkout) = self.checkouts.get_mut(&root).filter(|checkout| checkout.watched) {
            (checkout.snapshot, checkout.scan_error) = (Some(snapshot), None);
        }
        self.update_checkout_session(&root);
    }

    /// A claim ends when its file is committed or reverted.
    fn release_settled_claims(&mut self, snapshot: &Snapshot) {
        let is_clean = |path: &str| match checkout::submodule_of(&snapshot.root, path) {
            None => !snapshot.uncommitted.contains(path),
            // The work is not over until the submodule's new pointer is committed too.
            Some((submodule, _)) if snapshot.uncommitted.contains(submodule) => false,
            Some(_) => snapshot.followed.get(path).map_or_else(
                || {
                    self.services.watcher.follow(&snapshot.root, path);
                    false
                },
                |is_uncommitted| !is_uncommitted,
            ),
        };
        let releases: Vec<_> = self
            .sessions
            .live()
            .filter_map(|session| {
                let settled = session
                    .claims_in(&snapshot.root)
                    .filter(|(_, claim)| claim.settled_at.is_some_and(|at| at <= snapshot.scanned_at));
                let paths: Vec<_> =
                    settled.map(|(path, _)| path).filter(|path| is_clean(path)).cloned().collect();
                (!paths.is_empty())
                    .then(|| (session.id.clone(), Event::Released { checkout: snapshot.root.clone(), paths }))
            })
            .collect();
        for (id, event) in releases {
            let stored = self.sessions.record(&id, event, now());
            self.note_stored(stored);
        }
    }

    /// A checkout with recent unshared work is a session, whoever does that work with whatever editor.
    pub(super) fn update_checkout_session(&mut self, root: &Path) {
        let Some(snapshot) = self.snapshot(root) else { return };
        let has_work =
            !snapshot.footprint.is_empty() && (snapshot.unpushed || !snapshot.uncommitted.is_empty());
        let is_recent = snapshot.last_activity.is_some_and(|at| now() < at + CHECKOUT_ACTIVE_FOR);
        let id = format!("checkout-{}", checkout_id(self, root));
        let is_shown = self.settings.up && has_work && is_recent && !settings::repository_switched_off(root);
        let stored = match (self.sessions.get(&id), is_shown) {
            (None, true) => self.start_session(Newcomer {
                id: id.into(),
                kind: Kind::Checkout,
                platform: None,
                parent: None,
                checkout: root,
            }),
            (Some(_), false) => self.sessions.end(&id, EndReason::Settled, now()),
            _ => return,
        };
        self.note_stored(stored);
    }
}

impl RoomHandle {
    /// Waits for a look at the checkout that begins after this call.
    pub async fn rescan(&self, root: &Path, timeout: Duration) {
        let asked_at = now();
        self.update(|room| {
            room.watch_checkout(root);
            room.services.watcher.refresh(root);
        });
        let is_fresh = |checkout: &Checkout| {
            !checkout.watched
                || checkout.scan_error.is_some()
                || checkout.snapshot.as_ref().is_some_and(|snapshot| snapshot.scanned_at >= asked_at)
        };
        self.until_or(timeout, |room| room.checkouts.get(root).is_none_or(is_fresh)).await;
    }
}
