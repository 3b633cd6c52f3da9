//! Adds a room's checkouts, has them watched, and takes in what the scanner finds in them.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use presence_proto::session::Kind;
use presence_repo::checkout::{Options, Snapshot, is_bare};
use presence_repo::git::{RemoteChoice, Repository};
use presence_repo::watch;
use presence_system::{now, short_hash};

use super::{LiveRoom, RepositoryJob, RoomHandle};
use crate::decisions::checkouts::{Checkout, Mutes, Route};
use crate::decisions::describe::{CHECKOUT_ACTIVE_FOR, has_aged};
use crate::sessions::{EndReason, Newcomer};
use crate::settings::{self, Files};

impl LiveRoom {
    pub fn is_current(&self, repository: &Repository, route: &Option<Route>) -> bool {
        let checkout = self.checkouts.get(&repository.root);
        checkout.is_some_and(|checkout| checkout.is_placed && checkout.route == *route)
            && !self.has_new_policy(&repository.root)
    }

    /// Takes back the checkouts that were in this room when the daemon last ran. Their claims count
    /// at once. All their settings are read before any is applied, since each checkout's `exclude`
    /// covers the others' sessions too.
    pub fn resume_checkouts(&mut self, repositories: &[Repository]) {
        for repository in repositories {
            self.load_policy(&repository.root);
        }
        self.apply_privacy();
        self.git.has_routes = repositories.is_empty();
    }

    pub fn add_checkout(&mut self, repository: &Repository, route: Option<Route>) {
        let root = &repository.root;
        self.load_policy(root);
        if let Some(checkout) = self.checkouts.get_mut(root) {
            checkout.route = route;
            checkout.is_placed = true;
        }
        self.storage
            .note(self.services.store.save_checkout(&self.id, repository));
        self.apply_privacy();
        if self.settings.up {
            self.watch_checkout(root);
        }
    }

    pub fn remove_checkout(&mut self, root: &Path) {
        self.set_checkout_aside(root);
        // An agent outlives a worktree that it was using, and comes back with its next event.
        let ended = self.sessions.end_where(
            |session| (session.checkout == root).then_some(EndReason::CheckoutGone),
            now(),
        );
        self.storage
            .note(ended.and(self.services.store.remove_checkout(root)));
    }

    /// Stops following a checkout. Its sessions stay in the store, and are shown again if it comes
    /// back.
    pub fn set_checkout_aside(&mut self, root: &Path) {
        self.checkouts.remove(root);
        self.comparisons.forget(root);
        self.keeping.forget(root);
        self.publisher.outdate(root);
        self.services.watcher.unwatch(root);
        self.apply_privacy();
    }

    pub fn watch_checkout(&mut self, root: &Path) {
        let Some(checkout) = self.checkouts.get_mut(root) else {
            return;
        };
        if !checkout.is_placed || checkout.is_watched {
            return;
        }
        checkout.is_watched = true;
        let remote = match &checkout.route {
            Some(Route {
                choice: RemoteChoice::Name(name),
                ..
            }) if self.settings.adopted.is_empty() => Some(name.clone()),
            _ => None,
        };
        let trunks = checkout.trunks();
        self.services.watcher.watch(
            root.into(),
            Options {
                exclude: self.gate.exclude().set().clone(),
                remote,
                trunks,
            },
        );
        self.services.watcher.refresh(root);
    }

    pub fn unwatch_checkouts(&mut self) {
        for (root, checkout) in &mut self.checkouts {
            checkout.is_watched = false;
            checkout.snapshot = None;
            checkout.scan_error = None;
            self.publisher.outdate(root);
            self.services.watcher.unwatch(root);
        }
    }

    pub(super) fn scan_all_again(&mut self) {
        let watched = self
            .checkouts
            .iter()
            .filter(|(_, checkout)| checkout.is_watched);
        let watched: Vec<_> = watched.map(|(root, _)| root.clone()).collect();
        self.unwatch_checkouts();
        for root in &watched {
            self.watch_checkout(root);
        }
    }

    /// Reads every checkout's settings again, so that `up` does not act on those of a branch that a
    /// checkout has left.
    pub fn reload_policies(&mut self) {
        let roots: Vec<_> = self.checkouts.keys().cloned().collect();
        for root in &roots {
            self.load_policy(root);
        }
    }

    fn has_new_policy(&self, root: &Path) -> bool {
        self.checkouts.get(root).is_some_and(|checkout| {
            checkout.policy_stamp != Files::stamp(&self.services.home, root)
        })
    }

    /// Reads the settings files of a checkout, and adds the checkout if it is new.
    fn load_policy(&mut self, root: &Path) {
        // The checkout's id is salted with a secret, so that nobody can confirm a guess at its
        // path.
        let salted = [
            self.services.salt.as_bytes(),
            self.id.as_bytes(),
            root.as_os_str().as_encoded_bytes(),
        ];
        let checkout = self.checkouts.entry(root.into()).or_insert_with(|| {
            Checkout::new(
                short_hash(salted.concat()).into(),
                self.services.store.mutes(root).unwrap_or_default(),
            )
        });
        let earlier_trunks = checkout.trunks();
        checkout.policy_stamp = Files::stamp(&self.services.home, root);
        checkout.policy = Files::load(&self.services.home, root)
            .map(|files| files.shared)
            .map_err(|error| format!("{error:#}"));
        if checkout.is_watched && checkout.trunks() != earlier_trunks {
            checkout.is_watched = false;
            self.watch_checkout(root);
        }
        self.publisher.outdate(root);
    }

    /// The mutes take effect only if they could be stored.
    pub fn set_mutes(&mut self, root: &Path, mutes: Mutes) -> Result<()> {
        self.services.store.save_mutes(root, &mutes)?;
        if let Some(checkout) = self.checkouts.get_mut(root) {
            checkout.mutes = mutes;
        }
        for heard in self.heard.values_mut() {
            heard.look_again();
        }
        self.publisher.outdate(root);
        Ok(())
    }

    pub fn checkout_event(&mut self, event: watch::Event) {
        match event {
            watch::Event::Scanned(snapshot) => self.scanned(*snapshot),
            watch::Event::Failed { root, reason } => {
                self.publisher.outdate(&root);
                if let Some(checkout) = self.checkouts.get_mut(&root) {
                    checkout.scan_error = Some(reason);
                }
            }
            watch::Event::Gone(root) => match self.checkouts.get_mut(&root) {
                // A bare repository has no files to watch, but still leads to the remote.
                Some(checkout)
                    if root.join("HEAD").exists()
                        || (root.join(".git").exists() && is_bare(&root)) =>
                {
                    checkout.is_watched = false;
                    self.publisher.outdate(&root);
                }
                _ => self.remove_checkout(&root),
            },
        }
    }

    fn scanned(&mut self, snapshot: Snapshot) {
        let root = snapshot.root.clone();
        if self.has_new_policy(&root) {
            let earlier = self.gate.exclude().clone();
            self.load_policy(&root);
            self.apply_privacy();
            if *self.gate.exclude() != earlier {
                return;
            }
        }
        // A scan that began before `exclude` changed is dropped, since another one follows.
        if snapshot.footprint.paths().any(|path| self.gate.hides(path)) {
            return;
        }
        self.release_settled_claims(&snapshot);
        self.keeping.note_scan(&root);
        if let Some(checkout) = self.checkouts.get_mut(&root)
            && checkout.is_watched
        {
            let before = checkout
                .snapshot
                .take()
                .and_then(|earlier| earlier.head.clone());
            if let Some(before) = before
                && let Some(after) = snapshot.head.clone()
                && before != after
            {
                self.jobs.push(RepositoryJob::ReportCommits {
                    root: root.clone(),
                    before,
                    after,
                });
            }
            checkout.snapshot = Some(snapshot.into());
            checkout.scan_error = None;
        }
        self.update_checkout_session(&root);
    }

    pub(super) fn age_checkout_sessions(&mut self) {
        self.sides.expire(now());
        let aged = self.sides.here().filter(|(_, side)| {
            side.has_expired(now()) || side.sessions.iter().any(|session| has_aged(session, now()))
        });
        let roots: Vec<_> = aged.map(|(root, _)| root.clone()).collect();
        for root in &roots {
            self.update_checkout_session(root);
        }
    }

    /// A checkout with recent unshared work is a session, whoever does that work with whatever editor.
    fn update_checkout_session(&mut self, root: &Path) {
        self.publisher.outdate(root);
        if settings::repository_switched_off(root) {
            // No hook would end this checkout's sessions any more, and each would keep its changes
            // on show.
            let stored = self.sessions.end_where(
                |session| (session.checkout == root).then_some(EndReason::Down),
                now(),
            );
            return self.storage.note(stored);
        }
        self.review_left_work(root);
        let Some(
            checkout @ Checkout {
                snapshot: Some(snapshot),
                ..
            },
        ) = self.checkouts.get(root)
        else {
            return;
        };
        let has_work = !snapshot.footprint.is_empty()
            && (snapshot.unpushed || !snapshot.uncommitted.is_empty());
        let is_recent = snapshot
            .last_activity
            .is_some_and(|at| now() < at + CHECKOUT_ACTIVE_FOR);
        let is_shown = self.settings.up && has_work && is_recent;
        let id = checkout.session_id();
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
        self.storage.note(stored);
    }
}

impl RoomHandle {
    /// Waits for a scan of the checkout that begins after this call.
    pub async fn rescan(&self, root: &Path, timeout: Duration) {
        let asked_at = now();
        self.update(|room| {
            room.watch_checkout(root);
            room.services.watcher.refresh(root);
        });
        let is_fresh = |checkout: &Checkout| {
            !checkout.is_watched
                || checkout.scan_error.is_some()
                || checkout
                    .snapshot
                    .as_ref()
                    .is_some_and(|snapshot| snapshot.scanned_at >= asked_at)
        };
        self.until_or(timeout, |room| {
            room.checkouts.get(root).is_none_or(is_fresh)
        })
        .await;
    }
}
