//! Finds the rooms and checkouts that an event concerns.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use presence_proto::text::RepoPath;
use presence_repo::checkout;
use presence_repo::git::Repository;
use presence_system::real_path;
use tokio::task::spawn_blocking;

use crate::agents::AgentEvent;
use crate::daemon::Daemon;
use crate::daemon::room::{LiveRoom, RoomHandle};
use crate::settings;

/// The part of an event that concerns one checkout.
pub struct EventPart {
    pub room: RoomHandle,
    pub root: PathBuf,
    pub edited: Vec<RepoPath>,
    pub read: Option<RepoPath>,
    /// What a command line mentions here, and what it plainly changes.
    pub names: Vec<RepoPath>,
    pub targets: Vec<RepoPath>,
    /// Neither the agent nor a file that it edits is here. A command may merely write here.
    is_aside: bool,
}

/// Keeps the checkouts in which the agent has edited. Of each other room, it keeps the one that the agent is in.
pub(super) fn keep_main(parts: &mut Vec<EventPart>) {
    parts.retain(|part| !part.is_aside || !part.edited.is_empty());
    parts.sort_by_key(|part| part.edited.is_empty());
    let mut rooms = Vec::new();
    parts.retain(|part| {
        let is_needed = !part.edited.is_empty() || !rooms.contains(&part.room);
        rooms.push(part.room.clone());
        is_needed
    });
}

impl EventPart {
    /// Whether the agent gets a session in this room for an action that is about to run.
    pub(super) fn needs_session(&self) -> bool {
        !self.is_aside || !self.targets.is_empty()
    }
}

/// Returns the repositories around `folders` and their superprojects, except those that are switched off.
fn repositories(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Repository> {
    let found = folders
        .into_iter()
        .filter_map(|folder| Repository::containing(folder.as_ref()));
    let all = found.flat_map(Repository::with_superprojects);
    all.filter(|repository| !settings::repository_switched_off(&repository.root))
        .collect()
}

impl Daemon {
    /// The checkouts that the event concerns, as far as their rooms are up.
    pub(super) async fn parts(&self, event: &AgentEvent) -> Vec<EventPart> {
        // A write goes through a link, perhaps into another checkout.
        let paths = Vec::from_iter(event.kind.paths().iter().filter_map(|path| real_path(path)));
        let folders: BTreeSet<_> = paths
            .iter()
            .filter_map(|path| path.parent())
            .chain([&*event.cwd])
            .collect();
        let main = repositories(&folders);
        let line = event.kind.writing_line();
        let mut aside = BTreeSet::new();
        if line.is_some() {
            aside = event.places();
            // Some clients do not say where a command runs, and a `cd` moves the folder that others report.
            let id = event.session_id();
            aside.extend(
                self.rooms
                    .all()
                    .iter()
                    .filter_map(|room| Some(room.read().sessions.get(&id)?.checkout.clone())),
            );
        }
        aside.retain(|folder| !folders.contains(folder.as_path()));
        let mut all = [main.clone(), repositories(aside)].concat();
        // Innermost first, since a worktree may lie inside its own clone.
        all.sort_by(|a, b| b.root.cmp(&a.root));
        all.dedup();

        let mut parts: Vec<EventPart> = Vec::new();
        for repository in all {
            let Some(room) = self.rooms.enter_if_up(&repository).await else {
                continue;
            };
            let is_placed = |path: &RepoPath| {
                let path = repository.root.join(path.as_str());
                parts
                    .iter()
                    .any(|inner| inner.room == room && path.starts_with(&inner.root))
            };
            let here = |paths: &[PathBuf]| {
                let relative = paths
                    .iter()
                    .filter_map(|path| repository.relative(path).ok());
                Vec::from_iter(
                    relative.filter(|path| !path.starts_with(".git/") && !is_placed(path)),
                )
            };
            let names = line.map(|line| here(&line.names)).unwrap_or_default();
            let targets = line.map(|line| here(&line.targets)).unwrap_or_default();
            let edited = as_git_sees(&room, &repository.root, here(&paths)).await;
            let read = event
                .read
                .as_ref()
                .and_then(|path| repository.relative(path).ok());
            let is_aside = !main.contains(&repository);
            parts.push(EventPart {
                room,
                root: repository.root,
                edited,
                read,
                names,
                targets,
                is_aside,
            });
        }
        parts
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
    room.snapshot(root)
        .is_some_and(|snapshot| snapshot.uncommitted.contains(path.as_str()))
        || room
            .sessions
            .live()
            .any(|session| session.claims_under(root, path).next().is_some())
}
