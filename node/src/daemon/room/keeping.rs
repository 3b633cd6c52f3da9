//! Runs each checkout's keeper, and turns what it finds into claims and notices.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use presence_proto::session::Kind;
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_repo::checkout;
use presence_repo::checkout::submodule_of;
use presence_repo::keep::{Author, Fate, Keeper, Look, News};
use presence_system::now;
use tokio::sync::{Mutex, oneshot};
use tokio::task::{spawn_blocking, spawn_local};

use super::{LiveRoom, RoomHandle};
use crate::decisions::briefing::fate_notice;
use crate::sessions::{Event, LocalSession};
use crate::settings::{self, GuardMode};
use crate::views::quoting::address;

/// At most this many notices wait for a session's next hook. The oldest make way.
const MAX_NOTICES: usize = 5;
/// A session's claims are stored again at each of its events, so a command that writes more holds no more.
const MAX_CLAIMS: usize = 2000;
/// After a look that no hook has asked for, the keeper rests this many times as long.
const REST_FACTOR: u32 = 5;
const MAX_REST: Duration = Duration::from_secs(10);
const TRIM_CHECK: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Keeping {
    /// The lock is fair, so the looks at one checkout run in the order in which they were asked for.
    keepers: BTreeMap<PathBuf, Arc<Mutex<Keeper>>>,
    /// The checkouts with a scan that their keeper has not seen.
    scanned: BTreeSet<PathBuf>,
}

impl Keeping {
    pub(super) fn note_scan(&mut self, root: &Path) {
        self.scanned.insert(root.into());
    }

    pub(super) fn forget(&mut self, root: &Path) {
        self.keepers.remove(root);
    }
}

/// What a hook learns from a look. The claims and notices are with the sessions by then.
#[derive(Clone, Default)]
pub struct Looked {
    pub command_began_at: Option<Timestamp>,
    pub branch: Option<String>,
}

/// When the caller of a look may go on.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    /// As soon as the changed files are in memory, which takes a fraction of the time.
    OnceRead,
    AtTheEnd,
}

impl LiveRoom {
    /// Leaves a line for the next hook of that session.
    pub fn notify(&mut self, id: &str, notice: String) {
        let stored = self.sessions.annotate(id, |session| {
            session.notices.retain(|earlier| *earlier != notice);
            session.notices.push(notice);
            session
                .notices
                .drain(..session.notices.len().saturating_sub(MAX_NOTICES));
        });
        self.storage.note(stored);
    }

    pub fn as_author(&self, session: &LocalSession) -> Author {
        Author {
            session: session.id.clone(),
            address: address(&session.name, &self.protocol.name().0),
        }
    }

    fn agents_in(&self, root: &Path) -> usize {
        let is_agent =
            |session: &&LocalSession| matches!(session.kind, Kind::Agent | Kind::Subagent);
        self.sessions
            .live()
            .filter(is_agent)
            .filter(|agent| agent.checkout == root)
            .count()
    }

    fn holders(&self, root: &Path) -> BTreeMap<RepoPath, Author> {
        let mut holders = BTreeMap::new();
        for session in self.sessions.live() {
            holders.extend(
                session
                    .claims_in(root)
                    .map(|(path, _)| (path.clone(), self.as_author(session))),
            );
        }
        holders
    }

    fn take_news(&mut self, news: &[News]) {
        // Only the latest word on a file counts.
        let latest: BTreeMap<_, _> = news
            .iter()
            .map(|news| {
                (
                    (
                        &news.session,
                        &news.root,
                        news.fate.is_about_claim(),
                        &news.path,
                    ),
                    news.fate,
                )
            })
            .collect();
        let mut grouped = BTreeMap::<_, Vec<RepoPath>>::new();
        for ((session, root, _, path), fate) in latest {
            grouped
                .entry((session, root, fate))
                .or_default()
                .push(path.clone());
        }
        for ((session, root, fate), paths) in grouped {
            match fate {
                Fate::Written => self.claim(session, root, paths),
                Fate::Removed => self.release_settled(session, root, paths),
                _ if self.guard(root, None).mode == GuardMode::Off => {}
                Fate::Gone | Fate::Stashed | Fate::Back => {
                    self.notify(session, fate_notice(fate, root, &paths));
                }
            }
        }
    }

    fn claim(&mut self, id: &Name, root: &Path, mut paths: Vec<RepoPath>) {
        let Some(session) = self.sessions.get(id) else {
            return;
        };
        let mut places = session.claims_in(root).count()..MAX_CLAIMS;
        paths.retain(|path| {
            session.claims_under(root, path).next().is_some() || places.next().is_some()
        });
        for path in paths
            .iter()
            .filter(|path| submodule_of(root, path).is_some())
        {
            self.services.watcher.follow(root, path);
        }
        if !paths.is_empty() {
            let stored = self.sessions.record(
                id,
                Event::Edited {
                    checkout: root.into(),
                    paths,
                },
                now(),
            );
            self.storage.note(stored);
        }
    }

    /// Spares the files of an edit that is still to come.
    fn release_settled(&mut self, id: &Name, root: &Path, mut paths: Vec<RepoPath>) {
        let claims = self
            .sessions
            .get(id)
            .and_then(|session| session.claims.get(root));
        paths.retain(|path| {
            claims
                .and_then(|claims| claims.get(path)?.settled_at)
                .is_some()
        });
        if !paths.is_empty() {
            let stored = self.sessions.record(
                id,
                Event::Released {
                    checkout: root.into(),
                    paths,
                },
                now(),
            );
            self.storage.note(stored);
        }
    }
}

impl RoomHandle {
    pub fn keeper(&self, root: &Path) -> Arc<Mutex<Keeper>> {
        self.update_without_effects(|room| {
            let new = || {
                Arc::new(Mutex::new(Keeper::new(
                    root.into(),
                    room.services.kept.clone(),
                )))
            };
            room.keeping
                .keepers
                .entry(root.into())
                .or_insert_with(new)
                .clone()
        })
    }

    /// Starts a look at a checkout, which goes on whether or not anyone waits for it.
    pub fn look(&self, root: &Path, look: Look) -> oneshot::Receiver<Looked> {
        self.start_look(root, look, Answer::AtTheEnd)
    }

    pub fn start_look(
        &self,
        root: &Path,
        mut look: Look,
        when: Answer,
    ) -> oneshot::Receiver<Looked> {
        let (handle, root) = (self.clone(), root.to_owned());
        let (answer, looked) = oneshot::channel();
        spawn_local(async move {
            let mut keeper = handle.keeper(&root).lock_owned().await;
            look.live = Some(
                handle
                    .read()
                    .sessions
                    .live()
                    .map(|session| session.id.clone())
                    .collect(),
            );
            look.has_company = handle.read().agents_in(&root) > 1;
            if !keeper.has_looked() {
                look.holders = handle.read().holders(&root);
            }
            let touches = handle
                .read()
                .services
                .watcher
                .touches(handle.read().services.home.cookies());
            let task = spawn_blocking(move || {
                look.touched = touches.take(&root);
                let mut answer = Some(answer);
                if when == Answer::OnceRead && look.read_touched_files(&root) {
                    answer.take().map(|answer| answer.send(Looked::default()));
                }
                let report = keeper.look(look);
                (keeper, report, checkout::current_branch(&root), answer)
            });
            let Ok((mut keeper, report, branch, answer)) = task.await else {
                return;
            };
            if !report.news.is_empty() {
                handle.update(|room| room.take_news(&report.news));
            }
            if let Some(answer) = answer {
                _ = answer.send(Looked {
                    command_began_at: report.command_began_at,
                    branch,
                });
            }
            if !report.news.is_empty() {
                _ = spawn_blocking(move || keeper.acknowledge(&report.news)).await;
            }
        });
        looked
    }

    /// Keeps what is written between hooks, as by a person's editor.
    pub(super) async fn keep_versions(self) {
        loop {
            self.until_or(TRIM_CHECK, |room| !room.keeping.scanned.is_empty())
                .await;
            let roots =
                self.update_without_effects(|room| std::mem::take(&mut room.keeping.scanned));
            let started = Instant::now();
            for root in roots
                .iter()
                .filter(|root| !settings::repository_switched_off(root))
            {
                let snapshot = self
                    .read()
                    .checkouts
                    .get(root)
                    .and_then(|checkout| checkout.snapshot.clone());
                if snapshot.is_some() {
                    _ = self
                        .look(
                            root,
                            Look {
                                snapshot,
                                ..Look::default()
                            },
                        )
                        .await;
                }
            }
            let rest = (started.elapsed() * REST_FACTOR).min(MAX_REST);
            let kept = self.read().services.kept.clone();
            if kept.take_turn_to_trim() {
                _ = spawn_blocking(move || kept.with(|store| store.trim(now()))).await;
            }
            tokio::time::sleep(rest).await;
        }
    }
}
