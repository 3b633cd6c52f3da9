//! `announce`, `end`, `run` and `release`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use presence_proto::session::{Kind, MAX_FILES};
use presence_proto::text::{Name, RepoPath};
use presence_repo::paths::is_within;
use presence_system::error::Error;
use presence_system::{Process, now};

use super::Context;
use crate::api::request::Run;
use crate::api::{Announced, Announcement, ListedSession, Released, SCHEMA};
use crate::daemon::room::LiveRoom;
use crate::decisions::briefing::release_notice;
use crate::sessions::{Caller, EndReason, Event, FileList, LocalSession, Newcomer};

impl Context<'_> {
    pub(super) fn own_checkout(&self, caller: &Caller) -> Option<PathBuf> {
        let room = self.room.read();
        let session = caller.session(&room.sessions, self.root)?;
        Some(session.checkout.clone())
    }

    pub(super) async fn announce(&self, announcement: Announcement) -> Result<Announced> {
        let Announcement {
            caller,
            task,
            state,
            files,
            force_ancestor,
        } = announcement;
        self.await_scan().await;
        self.room.update(|room| {
            let id = self.session_for(room, &caller, force_ancestor)?;
            if room.sessions.get(&id).is_some_and(|session| {
                session.kind == Kind::Manual && session.checkout != self.root
            }) {
                room.sessions.record(
                    &id,
                    Event::Moved {
                        checkout: self.root.into(),
                    },
                    now(),
                )?;
            }
            let files = files.map(|files| {
                let mut seen = BTreeSet::new();
                let mut paths = files
                    .into_iter()
                    .filter(|path| !room.gate.hides(path) && seen.insert(path.clone()));
                FileList {
                    paths: paths.by_ref().take(MAX_FILES).collect(),
                    omitted: paths.count() as u32,
                }
            });
            room.sessions
                .record(&id, Event::Announced { task, state, files }, now())?;
            let announced = announced(room, &id)?;
            if state.is_some() {
                room.hand_off(&id)?;
            }
            Ok(announced)
        })
    }

    /// The session that the caller speaks for, started if need be.
    pub(super) fn session_for(
        &self,
        room: &mut LiveRoom,
        caller: &Caller,
        force_ancestor: bool,
    ) -> Result<Name> {
        let (newcomer, process) = caller.newcomer(self.root);
        let live = caller
            .session(&room.sessions, self.root)
            .map(|session| session.id.clone());
        if !force_ancestor {
            caller.refuse_ancestor(&room.sessions, live.as_ref().unwrap_or(&newcomer.id))?;
        }
        if let Some(id) = live {
            return Ok(id);
        }
        let id = start(room, newcomer, process)?;
        room.sessions.set_pane(&id, caller.pane.as_ref())?;
        Ok(id)
    }

    pub(super) async fn run(
        &self,
        Run {
            process,
            task,
            pane,
        }: Run,
    ) -> Result<Announced> {
        self.await_scan().await;
        self.room.update(|room| {
            let id = format!("run-{}", hex::encode(rand::random::<[u8; 6]>())).into();
            let id = start(
                room,
                Newcomer {
                    id,
                    kind: Kind::Process,
                    platform: None,
                    parent: None,
                    checkout: self.root,
                },
                Some(process),
            )?;
            room.sessions.set_pane(&id, pane.as_ref())?;
            room.sessions.record(
                &id,
                Event::Announced {
                    task: Some(task),
                    state: None,
                    files: None,
                },
                now(),
            )?;
            announced(room, &id)
        })
    }

    pub(super) fn end(&self, caller: &Caller, force_ancestor: bool) -> Result<ListedSession> {
        self.room.update(|room| {
            let id = self.callers_session(room, caller)?;
            if !force_ancestor {
                caller.refuse_ancestor(&room.sessions, &id)?;
            }
            let listed = room
                .view()
                .listed(&id)
                .ok_or_else(|| Error::not_found("that session's checkout is gone"))?;
            room.sessions.end(&id, EndReason::Asked, now())?;
            Ok(listed)
        })
    }

    /// With `force`, whoever holds the paths lets go of them.
    pub(super) fn release(
        &self,
        caller: &Caller,
        scope: &[RepoPath],
        force: bool,
    ) -> Result<Released> {
        self.room.update(|room| {
            let family = caller.family(&room.sessions, self.root);
            let holdings = room.sessions.live().filter_map(|session| {
                let held = session.claims_in(self.root).map(|(path, _)| path);
                let paths: Vec<_> = held
                    .filter(|path| is_within(path, scope))
                    .cloned()
                    .collect();
                if paths.is_empty() {
                    return None;
                }
                Some((session, paths))
            });
            let (ours, others): (Vec<_>, Vec<_>) =
                holdings.partition(|(session, _)| force || family == Some(session.family()));
            let meant_theirs = ours.is_empty() && (family.is_none() || !scope.is_empty());
            if meant_theirs && let Some((holder, paths)) = others.first() {
                let path = &paths[0];
                let name = &holder.name;
                bail!(
                    Error::refused(format!("{path} is held by {name}, not by you"))
                        .hint(format!("If {name} is done with it, add --force."))
                        .tool_hint(format!("Ask {name} or the user to release it."))
                );
            }
            let releaser = caller
                .session(&room.sessions, self.root)
                .map(|session| session.name.clone());
            let release = |(holder, paths): (&LocalSession, Vec<_>)| {
                let is_forced = family != Some(holder.family());
                let notice = if is_forced {
                    Some(release_notice(&paths, releaser.as_ref()))
                } else {
                    None
                };
                (holder.id.clone(), paths, notice)
            };
            let ours: Vec<_> = ours.into_iter().map(release).collect();
            let released: BTreeSet<_> = ours
                .iter()
                .flat_map(|(_, paths, _)| paths.clone())
                .collect();
            for (id, paths, notice) in ours {
                room.sessions.record(
                    &id,
                    Event::Released {
                        checkout: self.root.into(),
                        paths,
                    },
                    now(),
                )?;
                if let Some(notice) = notice {
                    room.notify(&id, notice);
                }
            }
            Ok(Released {
                schema: SCHEMA,
                released: released.into_iter().collect(),
            })
        })
    }

    fn callers_session(&self, room: &LiveRoom, caller: &Caller) -> Result<Name> {
        if let Some(session) = caller.session(&room.sessions, self.root) {
            return Ok(session.id.clone());
        }
        let names: Vec<_> = room
            .sessions
            .live()
            .take(10)
            .map(|session| session.name.as_str())
            .collect();
        match &names[..] {
            [] => bail!(
                Error::not_found("there is no session on this machine")
                    .hint("Start one with `presence announce`.")
            ),
            names => bail!(
                Error::not_found("no such session is live here")
                    .hint(format!("Name one with --session: {}.", names.join(", ")))
            ),
        }
    }
}

fn start(room: &mut LiveRoom, newcomer: Newcomer, process: Option<Process>) -> Result<Name> {
    let id = newcomer.id.clone();
    room.start_session(newcomer)?;
    if let Some(process) = process {
        room.sessions.record(&id, Event::Tied { process }, now())?;
    }
    Ok(id)
}

fn announced(room: &mut LiveRoom, id: &str) -> Result<Announced> {
    room.refresh_sides();
    let gone = || {
        Error::not_found("that session's checkout is gone")
            .hint("End it with `presence end`, and announce again.")
    };
    let session = room.view().listed(id).ok_or_else(gone)?;
    Ok(Announced {
        schema: SCHEMA,
        shared: room.view().is_sharing(),
        session,
    })
}
