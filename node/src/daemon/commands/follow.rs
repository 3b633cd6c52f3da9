//! What the views are sent: the stream behind `watch` and `web`, and the counts of `status`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use super::{COMPARE_TIMEOUT, Context, compared_list};
use crate::api::{Glance, List, Rooms, SCHEMA, Selection};
use crate::daemon::Daemon;
use crate::daemon::room::RoomHandle;
use crate::daemon::server::Responder;
use crate::decisions::documents::Viewpoint;

/// How often a view is rebuilt anyway, because ages grow and rooms come and go without a new
/// revision.
pub(super) const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// The least time between two updates. Nobody can read faster, and a busy room must not spend the
/// daemon's one thread on lists.
pub(super) const FRAME: Duration = Duration::from_millis(100);
/// How long `status` waits for overlaps that nobody has asked about lately. A shell prompt that
/// misses them shows them the next time.
const GLANCE_TIMEOUT: Duration = Duration::from_millis(15);

impl Context<'_> {
    pub(super) async fn follow(
        &self,
        selection: Selection,
        responder: Responder<'_, Rooms>,
    ) -> Result<()> {
        tokio::join!(self.look(false), self.await_selected_work(selection));
        follow(
            || vec![(self.room.clone(), self.root.into())],
            selection,
            responder,
        )
        .await
    }
}

impl Daemon {
    pub async fn follow_all(
        &self,
        here: Option<&Path>,
        selection: Selection,
        responder: Responder<'_, Rooms>,
    ) -> Result<()> {
        join_all(self.rooms_up(here).iter().map(|(room, _)| room.attend())).await;
        follow(|| self.rooms_up(here), selection, responder).await
    }

    pub async fn glance(&self, root: &Path) -> Option<Glance> {
        let room = self
            .rooms
            .all()
            .into_iter()
            .find(|room| room.read().holds(root))?;
        compare_for_glance(&room, root).await;
        let room = room.read();
        if !room.settings.up {
            return None;
        }
        Some(room.view().glance(root))
    }

    pub async fn glance_all(&self, here: Option<&Path>) -> Option<Glance> {
        let rooms = self.rooms_up(here);
        join_all(
            rooms
                .iter()
                .map(|(room, root)| compare_for_glance(room, root)),
        )
        .await;
        rooms
            .iter()
            .map(|(room, root)| room.read().view().glance(root))
            .reduce(Glance::plus)
    }

    /// Each room that is up, seen from the checkout `here` if it is in that room, or else from its first.
    fn rooms_up(&self, here: Option<&Path>) -> Vec<(RoomHandle, PathBuf)> {
        let with_root = |handle: RoomHandle| {
            let room = handle.read();
            if !room.settings.up {
                return None;
            }
            let root = match here {
                Some(root) if room.holds(root) => root.to_owned(),
                _ => room.checkouts.keys().next().cloned().unwrap_or_default(),
            };
            Some((handle.clone(), root))
        };
        self.rooms.all().into_iter().filter_map(with_root).collect()
    }
}

async fn compare_for_glance(room: &RoomHandle, root: &Path) {
    tokio::join!(
        room.compared(root, GLANCE_TIMEOUT),
        room.all_compared(GLANCE_TIMEOUT)
    );
}

/// One list of a series. Only the first waits for the other checkouts to be compared, since later
/// results raise the room's revision when they come.
pub(super) async fn followed_list(
    room: &RoomHandle,
    viewpoint: Viewpoint<'_>,
    is_first: bool,
) -> List {
    if !viewpoint.selection.pairs {
        return compared_list(room, viewpoint).await;
    }
    if !is_first {
        room.all_compared(Duration::ZERO).await;
        return compared_list(room, viewpoint).await;
    }
    // Asking for our own checkout lets it go first.
    let (is_own_compared, are_all_compared) = tokio::join!(
        room.compared(viewpoint.root, COMPARE_TIMEOUT),
        room.all_compared(COMPARE_TIMEOUT)
    );
    let mut list = room.read().view().list(viewpoint);
    if !(is_own_compared && are_all_compared) {
        list.warnings.push("this machine's checkouts are still being compared, so overlaps may be missing. Ask again in a moment.".into());
    }
    list
}

/// Answers again whenever what a view would show has changed.
async fn follow(
    choose: impl Fn() -> Vec<(RoomHandle, PathBuf)>,
    selection: Selection,
    responder: Responder<'_, Rooms>,
) -> Result<()> {
    let mut shown = None;
    loop {
        let chosen = choose();
        let _watching: Vec<_> = chosen.iter().map(|(room, _)| room.watch()).collect();
        while choose() == chosen {
            let mut rooms = Vec::new();
            let mut changes = FuturesUnordered::new();
            for (handle, root) in &chosen {
                let revision = handle.read().revision();
                let viewpoint = Viewpoint {
                    selection,
                    ..Viewpoint::of(root)
                };
                rooms.push(followed_list(handle, viewpoint, shown.is_none()).await);
                changes.push(handle.until(move |room| room.revision() != revision));
            }
            let rooms = Rooms {
                schema: SCHEMA,
                rooms,
            };
            let rounded = Some(rooms.to_the_minute());
            if rounded != shown {
                responder.answer(&rooms).await?;
                shown = rounded;
            }
            tokio::time::sleep(FRAME).await;
            tokio::select! {
                Some(()) = changes.next() => {}
                () = tokio::time::sleep(LOOK_AGAIN) => {}
                () = responder.gone() => return Ok(()),
            }
        }
    }
}
