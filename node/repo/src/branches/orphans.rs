//! Removes the branch caches of clones that have been deleted.

use std::fs;
use std::path::{Path, PathBuf};

/// Of the folder in which a room keeps a cache for each of its clones.
pub const CACHES_EXTENSION: &str = "branches";

/// `repositories` has the private repositories of all rooms, also of those that are not open.
pub fn remove_orphaned_caches(repositories: &Path) {
    let rooms = entries(repositories)
        .filter(|path| path.extension().is_some_and(|it| it == CACHES_EXTENSION));
    for cache in rooms.flat_map(|room| entries(&room)) {
        // A cache borrows its clone's objects, so it names their folder.
        let Ok(objects) = fs::read_to_string(cache.join("objects/info/alternates")) else {
            continue;
        };
        if !objects.is_empty() && matches!(fs::exists(objects), Ok(false)) {
            _ = fs::remove_dir_all(&cache);
            _ = fs::remove_file(cache.with_extension("old"));
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
