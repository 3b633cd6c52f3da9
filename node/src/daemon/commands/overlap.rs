//! `overlap`, and its `--mute` and `--unmute`.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::{Result, ensure};
use presence_proto::journal::Address;
use presence_proto::text::Line;
use presence_repo::paths::is_within;
use presence_system::error::Error;

use super::{COMPARE_TIMEOUT, Context, SCAN_TIMEOUT, compared_list};
use crate::api::request::{Mute, Overlap};
use crate::api::{Muted, OverlapRow, Overlaps, SCHEMA};
use crate::daemon::room::LiveRoom;
use crate::decisions::checkouts::Mutes;
use crate::decisions::documents::Viewpoint;
use crate::decisions::overlap::{Side, their_path};

/// How long to wait for a fetch of branches that is due anyway. What has not arrived by then is
/// named as a gap, or shows in the age.
const LOOK_TIMEOUT: Duration = Duration::from_secs(3);
/// The wait of a caller that has asked for fresh branches, of which the first download may be
/// large.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(120);

/// The most rows of `--all`. Fifty worktrees can share half a million pairs of files.
const MAX_ROWS: usize = 5000;

impl Context<'_> {
    pub(super) async fn overlap(
        &self,
        Overlap {
            paths,
            refresh,
            all,
        }: &Overlap,
    ) -> Overlaps {
        let mut warnings = self.compare_now(*refresh).await;
        if *all && !self.room.all_compared(COMPARE_TIMEOUT).await {
            warnings.push("some checkouts are still being compared. Ask again in a moment.".into());
        }
        let viewpoint = Viewpoint {
            intended: paths,
            ..Viewpoint::of(self.root)
        };
        warnings.extend(compared_list(&self.room, viewpoint).await.warnings);

        let room = self.room.read();
        let mut overlaps: Vec<_> = if *all {
            room.view().all_overlaps(self.root, paths, MAX_ROWS + 1)
        } else {
            let found = room.view().overlaps(self.root, paths);
            let wanted = found
                .all()
                .filter(|(_, overlap)| is_within(&overlap.path, paths));
            wanted
                .map(|(side, overlap)| found.row(side, overlap))
                .collect()
        };
        if *all && overlaps.len() > MAX_ROWS {
            overlaps.pop();
            warnings.push(format!(
                "only the {MAX_ROWS} worst overlaps are shown. Name a folder to see more of them."
            ));
        }
        overlaps.sort_by_cached_key(|row| {
            (
                !row.is_loud(),
                Reverse(row.overlap.level),
                row.overlap.path.clone(),
            )
        });
        let compared = room.view().coverage(
            self.root,
            room.pushed
                .inventory(self.root)
                .map(|inventory| &**inventory),
        );
        Overlaps {
            schema: SCHEMA,
            overlaps,
            compared,
            warnings,
        }
    }

    /// Brings our own side and all others up to date, as far as that is quick. Returns warnings.
    pub(super) async fn compare_now(&self, refresh: bool) -> Vec<String> {
        let own_then_branches = async {
            // A script asks right after its own edit, which the watcher may not have reached yet.
            self.room.rescan(self.root, SCAN_TIMEOUT).await;
            if refresh {
                return self.refresh_branches(REFRESH_TIMEOUT).await;
            }
            _ = tokio::time::timeout(LOOK_TIMEOUT, self.room.look_at_branches(self.root)).await;
            None
        };
        let (of_machines, of_branches) = tokio::join!(self.look(refresh), own_then_branches);
        of_machines.into_iter().chain(of_branches).collect()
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
        Some("the remote's branches are still being fetched. Ask again in a moment.".into())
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
