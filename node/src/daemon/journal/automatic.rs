//! Entries that nobody has to post: a session's handoff, and a commit that meets others' work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use presence_proto::journal::{Address, Entry, EntryKind, MAX_ENTRY_FILES};
use presence_proto::session::{Kind, TaskState};

use super::session_ref;
use crate::checkout::{self, Commit};
use crate::daemon::room::{LiveRoom, RoomHandle};
use crate::daemon::view::Viewpoint;
use crate::settings;

impl LiveRoom {
    /// Leaves the task of a session that is done or paused for the next one on its branch.
    pub fn hand_off(&mut self, id: &str) -> Result<()> {
        let Some(session) = self.work.sessions.iter().find(|session| *session.id == *id) else {
            return Ok(());
        };
        let (TaskState::Done | TaskState::Paused, Some(task), Some(branch), true) =
            (session.state, &session.task, &session.branch, self.settings.up)
        else {
            return Ok(());
        };
        let entry = Entry {
            kind: EntryKind::Handover,
            session: self.sessions.get(id).map(session_ref),
            to: Address::Successor(branch.clone()),
            text: format!("[{}] {task}", session.state.as_str()).into(),
            files: session.files.iter().take(MAX_ENTRY_FILES).cloned().collect(),
            ..Entry::default()
        };
        let last = self
            .protocol
            .journal()
            .entries()
            .rfind(|held| (&held.entry.to, &held.entry.session) == (&entry.to, &entry.session));
        if last.is_some_and(|last| last.entry.text == entry.text) {
            return Ok(());
        }
        self.post(entry, false).map(drop).context("announced, but left no handoff")
    }

    fn report_commit(&mut self, root: &Path, Commit { id, mut files }: Commit) {
        files.retain(|path| !self.is_excluded(path));
        let list = self.list(Viewpoint { intended: &files, ..Viewpoint::of(root) });
        let meetings: Vec<_> = list.sessions.iter().flat_map(|peer| &peer.overlaps).collect();
        let is_met = |path: &_| meetings.iter().any(|meeting| meeting.path == *path);
        if !self.settings.up || !files.iter().any(is_met) || settings::repository_switched_off(root) {
            return;
        }
        let place =
            self.snapshot(root).and_then(|snapshot| snapshot.branch.as_deref()).unwrap_or("no branch");
        let text = format!("Committed {id} on {place}: {}", crate::render::count(files.len(), "file"));
        files.sort_by_key(|path| !is_met(path));
        files.truncate(MAX_ENTRY_FILES);
        // Git does not say who committed, so a session is named only if it is alone there.
        let workers = self.sessions.live().filter(|session| {
            session.checkout == root && !matches!(session.kind, Kind::Checkout | Kind::Subagent)
        });
        let session = match workers.collect::<Vec<_>>()[..] {
            [only] => Some(session_ref(only)),
            _ => None,
        };
        let entry = Entry { kind: EntryKind::Commit, session, text: text.into(), files, ..Entry::default() };
        if let Err(error) = self.post(entry, false) {
            tracing::warn!(room = self.id, "cannot report a commit: {error:#}");
        }
    }

    fn heads(&self) -> impl Iterator<Item = (&PathBuf, &String)> {
        self.checkouts
            .iter()
            .filter_map(|(root, checkout)| Some((root, checkout.snapshot.as_ref()?.head.as_ref()?)))
    }
}

impl RoomHandle {
    /// Needs no git hook: it follows each checkout's `HEAD` as the watcher reports it.
    pub async fn follow_commits(self) {
        let mut known = BTreeMap::new();
        loop {
            self.until(|room| room.heads().any(|(root, head)| known.get(root) != Some(head))).await;
            let heads = self.read().heads().map(|(root, head)| (root.clone(), head.clone())).collect();
            for (root, before) in std::mem::replace(&mut known, heads) {
                let Some(after) = known.get(&root).filter(|after| **after != before).cloned() else {
                    continue;
                };
                if self.read().protocol.machines(crate::now()).next().is_none()
                    && self.read().checkouts.len() == 1
                {
                    continue;
                }
                let folder = root.clone();
                let made =
                    tokio::task::spawn_blocking(move || checkout::commits_made(&folder, &before, &after));
                for commit in made.await.into_iter().flatten().flatten() {
                    self.update(|room| room.report_commit(&root, commit));
                }
            }
        }
    }
}
