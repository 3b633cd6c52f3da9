//! Removes the branch caches of clones that have been deleted.

use std::fs;
use std::path::{Path, PathBuf};

/// The extension of the folder in which a room keeps a cache for each of its clones.
pub const CACHES_EXTENSION: &str = "branches";

/// `repositories` is the folder with the private repositories of all rooms, open or not.
pub fn remove_orphaned_caches(repositories: &Path) {
    let rooms =
        entries(repositories).filter(|path| path.extension() == Some(CACHES_EXTENSION.as_ref()));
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
