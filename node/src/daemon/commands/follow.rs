//! The stream behind the full-screen view, the web page and `watch --all-rooms`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::{Context, compared_list};
use crate::api::{Rooms, SCHEMA};
use crate::daemon::Daemon;
use crate::daemon::room::RoomHandle;
use crate::daemon::server::Responder;
use crate::daemon::view::Viewpoint;

/// Ages grow, and rooms come and go, without a revision.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// No eye follows more, and a busy room must not spend the daemon's one thread on lists.
const FRAME: Duration = Duration::from_millis(100);

impl Context<'_> {
    pub(super) async fn follow(&self, include_offline: bool, responder: Responder<'_, Rooms>) -> Result<()> {
        self.look(false).await;
        follow(|| vec![(self.room.clone(), self.root.into())], include_offline, responder).await
    }
}

impl Daemon {
    /// Each room that is up, seen from the checkout `here` if it is in that room, or else from its first.
    pub async fn follow_all(
        &self,
        here: Option<PathBuf>,
        include_offline: bool,
        responder: Responder<'_, Rooms>,
    ) -> Result<()> {
        let with_root = |handle: RoomHandle| {
            let room = handle.read();
            let root =
                here.clone().filter(|root| room.holds(root)).or_else(|| room.view().summary().checkout);
            room.settings.up.then(|| (handle.clone(), root.unwrap_or_default()))
        };
        follow(|| self.rooms.all().into_iter().filter_map(&with_root).collect(), include_offline, responder)
            .await
    }
}

/// Answers again whenever what a view would show has changed.
async fn follow(
    choose: impl Fn() -> Vec<(RoomHandle, PathBuf)>,
    include_offline: bool,
    responder: Responder<'_, Rooms>,
) -> Result<()> {
    let mut shown = None;
    loop {
        let chosen = choose();
        let _watching: Vec<_> = chosen.iter().map(|(room, _)| room.watch()).collect();
        while choose() == chosen {
            let (mut rooms, mut changes) = (Vec::new(), FuturesUnordered::new());
            for (handle, root) in &chosen {
                let revision = handle.read().revision();
                rooms.push(compared_list(handle, Viewpoint { include_offline, ..Viewpoint::of(root) }).await);
                changes.push(handle.until(move |room| room.revision() != revision));
            }
            let rooms = Rooms { schema: SCHEMA, rooms };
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
