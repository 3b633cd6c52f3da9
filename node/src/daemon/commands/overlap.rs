//! Brings the sides up to date for a command, and carries out `overlap --mute` and `--unmute`.

use std::time::Duration;

use anyhow::{Result, ensure};
use presence_proto::journal::Address;
use presence_proto::text::Line;
use presence_repo::paths::is_within;
use presence_system::error::Error;

use super::{Context, SCAN_TIMEOUT, compared_list};
use crate::api::request::Mute;
use crate::api::{Muted, OverlapRow, SCHEMA};
use crate::daemon::room::LiveRoom;
use crate::decisions::checkouts::Mutes;
use crate::decisions::documents::Viewpoint;
use crate::decisions::overlap::{Side, their_path};

/// How long to wait for a fetch of branches that is due anyway.
const LOOK_TIMEOUT: Duration = Duration::from_secs(3);
/// The wait of a caller that has asked for fresh branches, of which the first download may be
/// large.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) const BRANCHES_ARE_LATE: &str =
    "the remote's branches are still being fetched. Ask again in a moment.";

/// What had not arrived when a wait ended, each as a sentence.
pub(super) struct Late {
    pub machines: Option<String>,
    pub branches: Option<String>,
}

impl Context<'_> {
    /// Brings our own side and all others up to date, as far as that is quick.
    pub(super) async fn catch_up(&self, refresh: bool) -> Late {
        let own_then_branches = async {
            // A script asks right after its own edit, which the watcher may not have reached yet.
            self.room.rescan(self.root, SCAN_TIMEOUT).await;
            if refresh {
                return self.refresh_branches(REFRESH_TIMEOUT).await;
            }
            match tokio::time::timeout(LOOK_TIMEOUT, self.room.look_at_branches(self.root)).await {
                Ok(()) => None,
                Err(_) => Some(BRANCHES_ARE_LATE.into()),
            }
        };
        let (machines, branches) = tokio::join!(self.look(refresh), own_then_branches);
        Late { machines, branches }
    }

    /// Like [`Self::catch_up`], but returns warnings about the fetches that the caller asked for.
    pub(super) async fn compare_now(&self, refresh: bool) -> Vec<String> {
        let late = self.catch_up(refresh).await;
        let mut warnings: Vec<_> = late.machines.into_iter().collect();
        if refresh {
            warnings.extend(late.branches);
        }
        warnings
    }

    /// Returns a warning if the branches are still on their way.
    pub(super) async fn refresh_branches(&self, timeout: Duration) -> Option<String> {
        self.room
            .update(|room| room.use_credentials_of(self.environment));
        let is_late = tokio::time::timeout(timeout, self.room.refresh_branches())
            .await
            .is_err();
        if !is_late {
            return None;
        }
        Some(BRANCHES_ARE_LATE.into())
    }

    /// `fetch` calls this, so that it returns only once what it has brought is compared.
    pub(super) async fn compare_with_fresh_branches(&self) {
        self.await_own_work().await;
        if self.room.read().snapshot(self.root).is_some() {
            self.refresh_branches(REFRESH_TIMEOUT).await;
            self.room.compared(self.root, REFRESH_TIMEOUT).await;
        }
    }

    pub(super) async fn mute(&self, mute: &Mute) -> Result<Muted> {
        self.compare_now(false).await;
        compared_list(&self.room, Viewpoint::of(self.root)).await;
        let (overlaps, mutes) = changed_by(mute, &self.room.read(), self)?;
        self.room.update(|room| room.set_mutes(self.root, mutes))?;
        Ok(Muted {
            schema: SCHEMA,
            overlaps,
        })
    }
}

/// The rows that `mute` mutes or unmutes, and all that is muted afterwards. A mute whose overlap has gone is dropped.
fn changed_by(mute: &Mute, room: &LiveRoom, context: &Context) -> Result<(Vec<OverlapRow>, Mutes)> {
    let Mute { with, paths, is_on } = mute;
    let session = match room
        .directory()
        .resolve(with)
        .map(|addressee| addressee.address)
    {
        Ok(Address::Machine(machine, Some(session))) => Some((machine.name, session.id)),
        _ => None,
    };
    let found = room.view().overlaps(context.root, &[]);
    let has_session = |side: &Side| {
        session.as_ref().is_some_and(|(machine, id)| {
            side.id.machine().unwrap_or(&found.machine) == machine
                && side.sessions.iter().any(|session| session.id == *id)
        })
    };
    let mut rows = Vec::new();
    let mut mutes = Mutes::new();
    let mut is_known = false;
    for (side, overlap) in found.all() {
        let is_named = (found.with(side, their_path(&overlap)) == with.trim() || has_session(side))
            && is_within(&overlap.path, paths);
        let was_muted = found.is_muted(side, &overlap);
        let is_muted = if is_named { *is_on } else { was_muted };
        is_known |= is_named;
        if is_muted {
            mutes.insert(found.mute_of(side, &overlap));
        }
        if is_named && (is_muted || was_muted) {
            rows.push(OverlapRow {
                muted: is_muted,
                ..found.row(side, overlap)
            });
        }
    }
    let place = if paths.is_empty() {
        ""
    } else {
        " in those paths"
    };
    ensure!(
        is_known,
        Error::invalid(format!("this checkout has no overlap with {:?}{place}", Line::new(with).as_str()))
            .hint("Give a name that `presence overlap` shows, such as Wren@laptop, @laptop or origin/main.")
    );
    Ok((rows, mutes))
}
