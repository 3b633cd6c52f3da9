//! `list`, `watch`, `peers` and `log`.

use std::time::Duration;

use anyhow::Result;
use presence_proto::harnery::Agent;
use presence_proto::room::{Input, Origin, Status};
use presence_system::now;

use super::Context;
use super::follow::followed_list;
use crate::api::{List, Log, LogLine, Peer, Peers, RelayDaemon, RelayState, SCHEMA, Selection};
use crate::daemon::room::RoomHandle;
use crate::daemon::server::Responder;
use crate::decisions::documents::Viewpoint;

/// A query waits this long for a fetch that it has made due. A hung remote must not hang it.
const POLL_TIMEOUT: Duration = Duration::from_secs(2);
const REFRESH_TIMEOUT: Duration = Duration::from_secs(10);

impl RoomHandle {
    /// Tells the room that someone is looking. Returns true if that sets off a fetch which is worth
    /// a short wait.
    pub(super) fn attend_briefly(&self) -> bool {
        self.update(|room| {
            room.end_overdue_sessions();
            let was_busy = room.protocol.is_fetching();
            if room.settings.up {
                room.input(Input::Attention);
            }
            let status = |wanted| {
                room.protocol
                    .machines(now())
                    .any(|machine| machine.status == wanted)
            };
            !was_busy
                && (status(Status::Recent) || !status(Status::Live))
                && room.view().git_problem().is_none()
        })
    }

    /// Like [`Self::attend_briefly`], but also waits for that fetch.
    pub(super) async fn attend(&self) {
        if self.attend_briefly() {
            self.until_or(POLL_TIMEOUT, |room| !room.protocol.is_fetching())
                .await;
        }
    }
}

impl Context<'_> {
    /// Brings the view up to date as far as that is quick. Returns a warning if a fetch is still out.
    pub(super) async fn look(&self, refresh: bool) -> Option<String> {
        if refresh || !self.room.read().settings.up {
            self.room.attend_briefly();
            // A failure shows in the view's own warnings.
            let late = tokio::time::timeout(REFRESH_TIMEOUT, self.sync(Input::Fetch))
                .await
                .is_err();
            if !late {
                return None;
            }
            return Some(format!(
                "the remote has not answered within {} s, so this may be out of date. Check `git fetch`.",
                REFRESH_TIMEOUT.as_secs()
            ));
        }
        self.room.attend().await;
        None
    }

    /// A checkout with no session to show is not worth a scan.
    pub(super) async fn await_own_work(&self) {
        if self.room.read().settings.up || self.room.read().sessions.live().next().is_some() {
            self.await_scan().await;
        }
    }

    /// `--mine` always needs a scan, which is what reads the user's name.
    pub(super) async fn await_selected_work(&self, selection: Selection) {
        if selection.mine {
            self.await_scan().await
        } else {
            self.await_own_work().await
        }
    }

    fn viewpoint(&self, selection: Selection) -> Viewpoint<'_> {
        Viewpoint {
            selection,
            ..Viewpoint::of(self.root)
        }
    }

    pub(super) async fn list(&self, selection: Selection, refresh: bool) -> List {
        let (late, ()) = tokio::join!(self.look(refresh), self.await_selected_work(selection));
        let mut list = followed_list(&self.room, self.viewpoint(selection), true).await;
        list.warnings.extend(late);
        list
    }

    /// A reader that is slow gets the latest list when it is ready, and none of those in between.
    pub(super) async fn watch(
        &self,
        selection: Selection,
        responder: Responder<'_, List>,
    ) -> Result<()> {
        tokio::join!(self.look(false), self.await_selected_work(selection));
        let _watching = self.room.watch();
        let mut last = None;
        loop {
            let revision = self.room.read().revision();
            let list = followed_list(&self.room, self.viewpoint(selection), last.is_none()).await;
            if last
                .as_ref()
                .is_none_or(|last| !list.is_same_but_for_ages(last))
            {
                responder.answer(&list).await?;
                last = Some(list);
            }
            tokio::select! {
                () = self.room.until(|room| room.revision() != revision) => {}
                () = responder.gone() => return Ok(()),
            }
        }
    }

    pub(super) async fn peers(&self, stale: bool) -> Peers {
        self.look(false).await;
        let room = self.room.read();
        let now = now();
        let machines = room
            .protocol
            .machines(now)
            .filter(|machine| stale || machine.status != Status::Offline);
        let peers = machines.map(|machine| Peer {
            machine: machine.name.to_string(),
            published_at: machine.heard_at.rfc3339(),
            age_secs: now.since(machine.heard_at).as_secs(),
            agents: match machine.origin {
                Origin::Harnery(agents) => agents.to_vec(),
                Origin::Signed { .. } => machine
                    .work
                    .iter()
                    .flat_map(|work| &work.sessions)
                    .map(|session| Agent::from_session(session, machine.heard_at))
                    .collect(),
            },
        });
        let running = room
            .view()
            .summary()
            .relays
            .iter()
            .any(|relay| relay.state == RelayState::Linked);
        let machines = peers.filter(|peer| !peer.agents.is_empty()).collect();
        Peers {
            machines,
            relay_daemon: RelayDaemon { running },
        }
    }

    pub(super) fn log(&self, limit: u32) -> Result<Log> {
        let room = self.room.read();
        let events = room.services.store.events(&room.id, limit)?.into_iter();
        let events = events.map(|logged| LogLine {
            at: logged.at.rfc3339(),
            session: logged.session,
            name: logged.name,
            event: logged.event.into(),
        });
        Ok(Log {
            schema: SCHEMA,
            events: events.collect(),
        })
    }
}
