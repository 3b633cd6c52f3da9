//! Finds the rooms and checkouts that an event concerns.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use presence_proto::text::RepoPath;
use tokio::task::spawn_blocking;

use crate::agents::AgentEvent;
use crate::daemon::Daemon;
use crate::daemon::room::{LiveRoom, RoomHandle};
use crate::git::Repository;
use crate::platform::real_path;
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
        // A write goes through a link, perhaps into another checkout.
        let paths = Vec::from_iter(event.kind.paths().iter().filter_map(|path| real_path(path)));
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
            let edited = as_git_sees(&room, &repository.root, edited).await;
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

/// Spells `paths` as git does, and drops those that it ignores, which are neither published nor held.
/// Most edits are of a file that is known to need neither.
async fn as_git_sees(handle: &RoomHandle, root: &Path, paths: Vec<RepoPath>) -> Vec<RepoPath> {
    let is_known = |path: &RepoPath| is_known_work(&handle.read(), root, path);
    if paths.iter().all(is_known) {
        return paths;
    }
    let _turn = handle.turn_to_look().await;
    if paths.iter().all(is_known) {
        return paths;
    }
    let (given, root) = (paths.clone(), root.to_owned());
    let look = spawn_blocking(move || checkout::work_among(&root, &given));
    look.await.ok().and_then(Result::ok).unwrap_or(paths)
}

fn is_known_work(room: &LiveRoom, root: &Path, path: &RepoPath) -> bool {
    room.snapshot(root).is_some_and(|snapshot| snapshot.uncommitted.contains(path.as_str()))
        || room.sessions.live().any(|session| session.claims_under(root, path).next().is_some())
}
