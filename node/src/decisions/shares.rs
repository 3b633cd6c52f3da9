//! What this machine has shared, and when that is out of date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use presence_proto::footprint::Change;
use presence_proto::label::RefName;
use presence_proto::share::Notice;
use presence_proto::text::{Name, RepoPath};
use presence_repo::checkout::Snapshot;
use presence_repo::compare::version_of;
use presence_repo::patch::Traces;
use presence_repo::paths::is_within;
use presence_system::short_hash;
use serde::{Deserialize, Serialize};

/// The patches that `presence share` has published. This is stored, so its fields keep their names.
#[derive(Default, Serialize, Deserialize)]
pub struct Shares {
    pub by_checkout: BTreeMap<Name, Share>,
    /// The machine's name when it last pushed its share ref.
    pub pushed_as: Option<RefName>,
    /// Whether that ref may hold a patch that is not in `by_checkout`.
    pub is_untidy: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Share {
    pub notice: Notice,
    pub root: PathBuf,
    /// The paths that were shared. An empty list means all files.
    pub scope: Vec<RepoPath>,
    #[serde(flatten)]
    pub traces: Traces,
    /// The [`fingerprint`] of the checkout when it was shared.
    pub fingerprint: String,
}

impl Shares {
    /// Drops the shares for which `should_drop` holds, and returns how many they were.
    pub fn withdraw(&mut self, should_drop: impl Fn(&Share) -> bool) -> usize {
        let dropped = self
            .by_checkout
            .extract_if(.., |_, share| should_drop(share))
            .count();
        self.is_untidy |= dropped > 0;
        dropped
    }

    pub fn besides(&self, root: &Path) -> impl Iterator<Item = &Notice> {
        self.by_checkout
            .values()
            .filter(move |share| share.root != root)
            .map(|share| &share.notice)
    }
}

/// A hash that changes with the content of the files in `scope`, and not when they are merely
/// committed.
pub fn fingerprint(snapshot: &Snapshot, scope: &[RepoPath]) -> String {
    let files = snapshot
        .footprint
        .files()
        .iter()
        .filter(|file| is_within(&file.path, scope));
    let files = files.filter(|file| !snapshot.is_secret(&file.path) || scope.contains(&file.path));
    let versions = files
        .filter(|file| !snapshot.filtered.contains(file.path.as_str()))
        .map(|file| {
            // A footprint says nothing of modes, or of a large file's content. The file's date
            // stands in for that content.
            let found = snapshot.root.join(&*file.path).symlink_metadata().ok();
            let date = match &found {
                Some(metadata) if file.change == Change::Unknown => metadata.modified().ok(),
                _ => None,
            };
            let is_executable = found.as_ref().map(presence_system::is_executable);
            format!(
                "{:?} {} {date:?} {is_executable:?}",
                file.path,
                version_of(&file.change)
            )
        });
    short_hash(versions.collect::<String>())
}
