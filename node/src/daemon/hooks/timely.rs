//! The two moments at which a hook waits briefly for the worker: after an edit of a file that another
//! side changes, and after a read of one.

use std::path::Path;
use std::time::{Duration, SystemTime};

use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_system::now;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::EventPart;
use crate::agents::AgentEvent;
use crate::daemon::room::LiveRoom;
use crate::decisions::briefing::read_note;

/// A file's date comes from a coarser clock than ours.
const DATE_SLACK: Duration = Duration::from_millis(50);

/// This is 100 ms at the usual timeout.
fn patience(event: &AgentEvent) -> Duration {
    event.deadline.since(now()) * 2 / 3
}

/// Whether another side changes this file or may take its number, and the session could still be warned of that.
fn is_contested(room: &LiveRoom, session: &Name, root: &Path, path: &RepoPath) -> bool {
    let overlaps = room.view().overlaps(root, &[]);
    let heard = room.heard.get(session);
    let mut rivals = overlaps
        .others
        .iter()
        .filter(|side| side.has_changed(path) || side.may_take_number_of(path))
        .filter(|side| !overlaps.has_muted(side, path));
    rivals.any(|side| !heard.is_some_and(|heard| heard.was_warned(&side.id, path)))
        && !overlaps.is_quiet(path)
}

/// Waits for the comparison, so that a warning comes with the result of the edit that causes it.
pub async fn compare_edit(
    event: &AgentEvent,
    session: &Name,
    EventPart {
        room, root, edited, ..
    }: &EventPart,
) {
    let is_frozen = room
        .read()
        .inbox(Some(session), root, edited)
        .touches_frozen_definition();
    if !is_frozen
        && !edited
            .iter()
            .any(|path| is_contested(&room.read(), session, root, path))
    {
        return;
    }
    let scanned_at = |room: &LiveRoom| room.snapshot(root).map(|snapshot| snapshot.scanned_at);
    let asked_at = now();
    let seen_until = scanned_at(&room.read());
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

/// Says where others have changed the file that the agent has read, unless it has been told enough.
pub async fn note_on_read(
    event: &AgentEvent,
    session: &Name,
    EventPart {
        room, root, read, ..
    }: &EventPart,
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
    let worker = room.read().comparisons.worker(root)?;
    let file = path.clone();
    let look = spawn_blocking(move || Some(worker.lock().ok()?.changes_in(&file)));
    let mut changes = timeout(patience(event), look).await.ok()?.ok()??;
    let note = {
        let room = room.read();
        let overlaps = room.view().overlaps(root, &[]);
        changes.retain(|(side, _)| !overlaps.has_muted(side, &path));
        if changes.is_empty() {
            return None;
        }
        read_note(&path, &changes, &overlaps)
    };
    room.update(|room| room.heard_by(session, root).take_read_note(&path))
        .then_some(note)
}
