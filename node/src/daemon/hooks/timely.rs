//! The two moments at which a hook waits briefly for the worker: after an edit of a file that another
//! side changes, and after a read of one.

use std::path::Path;
use std::time::{Duration, SystemTime};

use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_system::now;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::Scene;
use crate::agents::AgentEvent;
use crate::daemon::room::LiveRoom;
use crate::decisions::briefing::read_note;

/// A file's date comes from a coarser clock than ours.
const DATE_SLACK: Duration = Duration::from_millis(50);

/// 100 ms at the usual timeout.
fn patience(event: &AgentEvent) -> Duration {
    event.deadline.since(now()) * 2 / 3
}

/// Whether a side changes the file that has not had its warning there, and could get one.
fn is_contested(room: &LiveRoom, session: &Name, root: &Path, path: &RepoPath) -> bool {
    let (overlaps, heard) = (room.view().overlaps(root, &[]), room.heard.get(session));
    let mut rivals = overlaps
        .others
        .iter()
        .filter(|side| side.has_changed(path) && !overlaps.has_muted(side, path));
    rivals.any(|side| !heard.is_some_and(|heard| heard.was_warned(&side.id, path)))
        && !overlaps.is_quiet(path)
}

/// So that a conflict comes with the result of the edit that causes it.
pub async fn compare_edit(
    event: &AgentEvent,
    session: &Name,
    Scene {
        room, root, edited, ..
    }: &Scene,
) {
    if !edited
        .iter()
        .any(|path| is_contested(&room.read(), session, root, path))
    {
        return;
    }
    let scanned_at = |room: &LiveRoom| room.snapshot(root).map(|snapshot| snapshot.scanned_at);
    let (asked_at, seen_until) = (now(), scanned_at(&room.read()));
    let is_unseen = |path: &RepoPath| {
        saved_at(&root.join(path.as_str())).is_none_or(|at| seen_until < Some(at + DATE_SLACK))
    };
    let compared = async {
        if edited.iter().any(is_unseen) {
            room.read()
                .services
                .watcher
                .look_at(root, edited.iter().map(RepoPath::to_string).collect());
            room.until(|room| scanned_at(room) >= Some(asked_at)).await;
        }
        room.compared(root, patience(event)).await;
    };
    _ = timeout(patience(event), compared).await;
}

fn saved_at(file: &Path) -> Option<Timestamp> {
    let age = file
        .symlink_metadata()
        .ok()?
        .modified()
        .ok()?
        .duration_since(SystemTime::UNIX_EPOCH)
        .ok()?;
    Some(Timestamp(0) + age)
}

/// Where others have changed the file that the agent has read, unless it knows or has heard enough.
pub async fn note_on_read(
    event: &AgentEvent,
    session: &Name,
    Scene {
        room, root, read, ..
    }: &Scene,
) -> Option<String> {
    let path = read.clone()?;
    let is_wanted = room
        .read()
        .heard
        .get(session)
        .is_none_or(|heard| heard.wants_read_note(&path));
    if !is_wanted || !is_contested(&room.read(), session, root, &path) {
        return None;
    }
    let (worker, file) = (room.read().comparisons.worker(root)?, path.clone());
    let look = spawn_blocking(move || Some(worker.lock().ok()?.changes_in(&file)));
    let mut changes = timeout(patience(event), look).await.ok()?.ok()??;
    let note = {
        let room = room.read();
        let overlaps = room.view().overlaps(root, &[]);
        changes.retain(|(side, _)| !overlaps.has_muted(side, &path));
        (!changes.is_empty()).then(|| read_note(&path, &changes, &overlaps))?
    };
    room.update(|room| room.heard_by(session, root).take_read_note(&path))
        .then_some(note)
}
