//! Posts an entry for a commit that meets others' work. It needs no git hook, since the scanner
//! reports each checkout's `HEAD`.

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
        if self.read().protocol.machines(now()).next().is_none() && self.read().checkouts.len() == 1
        {
            return;
        }
        let folder = root.clone();
        let made = spawn_blocking(move || checkout::commits_made(&folder, &before, &after));
        for commit in made.await.into_iter().flatten().flatten() {
            self.compared(&root, COMPARE_TIMEOUT).await;
            self.update(|room| {
                if let Some(Err(error)) =
                    commit_entry(room, &root, commit).map(|entry| room.post(entry, None, false))
                {
                    tracing::warn!(room = room.id, "cannot report a commit: {error:#}");
                }
            });
        }
    }
}

fn commit_entry(room: &LiveRoom, root: &Path, Commit { id, mut files }: Commit) -> Option<Entry> {
    // The gate would take them off the list, but not out of the count.
    files.retain(|path| !room.gate.hides(path));
    let overlaps = room.view().overlaps(root, &files);
    let live = overlaps
        .all()
        .filter(|(side, finding)| side.source == Some(Source::Session) && !finding.is_quiet);
    let shared: BTreeSet<_> = live.map(|(_, finding)| finding.path).collect();
    let (met, others): (Vec<_>, Vec<_>) = files.iter().partition(|path| shared.contains(*path));
    if !room.settings.up || met.is_empty() || settings::repository_switched_off(root) {
        return None;
    }
    let place = room
        .snapshot(root)
        .and_then(|snapshot| snapshot.branch.as_deref())
        .unwrap_or("no branch");
    // Git does not say who committed, so a session is named only if it is alone there.
    let workers = room
        .sessions
        .live()
        .filter(|it| it.checkout == root && !matches!(it.kind, Kind::Checkout | Kind::Subagent));
    let session = match workers.collect::<Vec<_>>()[..] {
        [only] => Some(only.reference()),
        _ => None,
    };
    Some(Entry {
        kind: EntryKind::Commit,
        session,
        text: format!("Committed {id} on {place}: {}", count(files.len(), "file")).into(),
        files: met
            .into_iter()
            .chain(others)
            .take(MAX_ENTRY_FILES)
            .cloned()
            .collect(),
        ..Entry::default()
    })
}
