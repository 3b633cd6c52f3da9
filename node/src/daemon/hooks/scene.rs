//! Finds the rooms and checkouts that an event concerns.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use presence_proto::text::RepoPath;
use tokio::task::spawn_blocking;

use crate::agents::AgentEvent;
use crate::daemon::Daemon;
use crate::daemon::room::{LiveRoom, RoomHandle};
use crate::git::Repository;
use crate::{checkout, settings};

/// The part of an event that concerns one checkout.
pub struct Scene {
    pub room: RoomHandle,
    pub root: PathBuf,
    pub edited: Vec<RepoPath>,
    pub read: Option<RepoPath>,
}

impl Daemon {
    /// For each room that is up, the checkouts that the event edits, or else the one that it is in.
    pub(super) async fn scenes(&self, event: &AgentEvent) -> Vec<Scene> {
        let paths = event.kind.paths();
        let folders: BTreeSet<_> =
            paths.iter().filter_map(|path| path.parent()).chain([&*event.cwd]).collect();
        let mut repositories: Vec<_> = folders
            .into_iter()
            .filter_map(Repository::containing)
            .flat_map(Repository::with_superprojects)
            .collect();
        // Innermost first, since a worktree may lie inside its own clone.
        repositories.sort_by(|a, b| b.root.cmp(&a.root));
        repositories.dedup();
        repositories.retain(|repository| !settings::repository_switched_off(&repository.root));

        let mut scenes: Vec<Scene> = Vec::new();
        for repository in repositories {
            let Some(room) = self.rooms.enter_if_up(&repository).await else { continue };
            let is_placed = |path: &PathBuf| {
                scenes.iter().any(|inner| inner.room == room && path.starts_with(&inner.root))
            };
            let edited = paths
                .iter()
                .filter_map(|path| repository.relative(path).ok())
                .filter(|path| !path.starts_with(".git/") && !is_placed(&repository.root.join(path.as_str())))
                .collect();
            let edited = without_ignored(&room, &repository.root, edited).await;
            let read = event.read.as_ref().and_then(|path| repository.relative(path).ok());
            scenes.push(Scene { room, root: repository.root, edited, read });
        }
        scenes.sort_by_key(|scene| scene.edited.is_empty());
        let mut rooms = Vec::new();
        scenes.retain(|scene| {
            let is_needed = !scene.edited.is_empty() || !rooms.contains(&scene.room);
            rooms.push(scene.room.clone());
            is_needed
        });
        scenes
    }
}

/// Files that git ignores are neither published nor held. Most edits are of a file that is known not to be.
async fn without_ignored(handle: &RoomHandle, root: &Path, mut paths: Vec<RepoPath>) -> Vec<RepoPath> {
    let unknown =
        || Vec::from_iter(paths.iter().filter(|path| !is_known_work(&handle.read(), root, path)).cloned());
    if unknown().is_empty() {
        return paths;
    }
    let _turn = handle.turn_to_look().await;
    let (mut ignored, root) = (unknown(), root.to_owned());
    if !ignored.is_empty() {
        let look = spawn_blocking(move || {
            ignored.retain(|path| checkout::is_ignored(&root, path).unwrap_or(false));
            ignored
        });
        let ignored = look.await.unwrap_or_default();
        paths.retain(|path| !ignored.contains(path));
    }
    paths
}

fn is_known_work(room: &LiveRoom, root: &Path, path: &RepoPath) -> bool {
    room.snapshot(root).is_some_and(|snapshot| snapshot.uncommitted.contains(path.as_str()))
        || room.sessions.live().any(|session| session.claims_under(root, path).next().is_some())
}
