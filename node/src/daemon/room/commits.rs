//! Posts a journal entry for a commit that overlaps others' work. It needs no git hook, since the
//! scanner reports each checkout's `HEAD`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use presence_proto::journal::{Entry, EntryKind, MAX_ENTRY_FILES};
use presence_proto::session::Kind;
use presence_repo::checkout;
use presence_repo::checkout::Commit;
use presence_system::now;
use tokio::task::spawn_blocking;

use super::{LiveRoom, RoomHandle};
use crate::api::Source;
use crate::settings;
use crate::views::render::count;

const COMPARE_TIMEOUT: Duration = Duration::from_secs(10);

impl RoomHandle {
    pub(super) async fn report_commits(&self, root: PathBuf, before: String, after: String) {
        let has_peers = self.read().protocol.machines(now()).next().is_some();
        if !has_peers && self.read().checkouts.len() == 1 {
            return;
        }
        let folder = root.clone();
        let made = spawn_blocking(move || checkout::commits_made(&folder, &before, &after));
        let Ok(Ok(commits)) = made.await else {
            return;
        };
        for commit in commits {
            self.compared(&root, COMPARE_TIMEOUT).await;
            self.update(|room| {
                if let Some(entry) = commit_entry(room, &root, commit)
                    && let Err(error) = room.post(entry, Default::default(), false)
                {
                    tracing::warn!(room = room.id, "cannot report a commit: {error:#}");
                }
            });
        }
    }
}

fn commit_entry(room: &LiveRoom, root: &Path, Commit { id, mut files }: Commit) -> Option<Entry> {
    // Private paths are removed here, because the gate would take them off the list but not out of
    // the count.
    files.retain(|path| !room.gate.hides(path));
    let overlaps = room.view().overlaps(root, &files);
    let live = overlaps
        .all()
        .filter(|(side, overlap)| side.source == Some(Source::Session) && !overlap.is_quiet);
    let shared: BTreeSet<_> = live.map(|(_, overlap)| overlap.path).collect();
    let (overlapping, others): (Vec<_>, Vec<_>) =
        files.iter().partition(|path| shared.contains(*path));
    if !room.settings.up || overlapping.is_empty() || settings::repository_switched_off(root) {
        return None;
    }
    let place = room
        .snapshot(root)
        .and_then(|snapshot| snapshot.branch.as_deref())
        .unwrap_or("no branch");
    // Git does not say who committed, so a session is named only if it is alone there.
    let workers = room.sessions.live().filter(|session| {
        session.checkout == root && !matches!(session.kind, Kind::Checkout | Kind::Subagent)
    });
    let session = match workers.collect::<Vec<_>>()[..] {
        [only] => Some(only.reference()),
        _ => None,
    };
    Some(Entry {
        kind: EntryKind::Commit,
        session,
        text: format!("Committed {id} on {place}: {}", count(files.len(), "file")).into(),
        files: overlapping
            .into_iter()
            .chain(others)
            .take(MAX_ENTRY_FILES)
            .cloned()
            .collect(),
        ..Entry::default()
    })
}
