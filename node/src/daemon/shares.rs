//! What this machine has shared, and when that is out of date or no longer needed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_proto::footprint::Change;
use presence_proto::label::RefName;
use presence_proto::share::Notice;
use presence_proto::text::{Name, RepoPath};
use serde::{Deserialize, Serialize};

use crate::checkout::{Snapshot, repo, version_of};
use crate::home::short_hash;
use crate::patch::SharedFile;
use crate::sessions::is_within;

/// It is stored.
#[derive(Default, Serialize, Deserialize)]
pub struct Shares {
    pub by_checkout: BTreeMap<Name, Share>,
    /// The machine's name when it last pushed its share ref.
    pub pushed_as: Option<RefName>,
    /// That ref may hold a patch that is not in `by_checkout`.
    pub is_untidy: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Share {
    pub notice: Notice,
    pub root: PathBuf,
    /// Empty for all files.
    pub scope: Vec<RepoPath>,
    pub files: Vec<SharedFile>,
    /// The [`fingerprint`] of the checkout when it was shared.
    pub fingerprint: String,
}

impl Shares {
    /// Returns how many it has dropped.
    pub fn withdraw(&mut self, is_doomed: impl Fn(&Share) -> bool) -> usize {
        let dropped = self.by_checkout.extract_if(.., |_, share| is_doomed(share)).count();
        self.is_untidy |= dropped > 0;
        dropped
    }

    pub fn besides(&self, root: &Path) -> impl Iterator<Item = &Notice> {
        self.by_checkout.values().filter(move |share| share.root != root).map(|share| &share.notice)
    }
}

/// Changes with the content of the files in `scope`, and not when they are merely committed.
pub fn fingerprint(snapshot: &Snapshot, scope: &[RepoPath]) -> String {
    let files = snapshot.footprint.files().iter().filter(|file| is_within(&file.path, scope));
    let versions = files.filter(|file| !snapshot.filtered.contains(file.path.as_str())).map(|file| {
        // A footprint says nothing of a large file's content, so its date stands for that.
        let date = (file.change == Change::Unknown).then(|| snapshot.root.join(&*file.path).metadata());
        let date = date.and_then(|found| found.and_then(|it| it.modified()).ok());
        format!("{:?} {} {date:?}", file.path, version_of(&file.change))
    });
    short_hash(String::from_iter(versions))
}

impl Share {
    /// Whether the trunk has every change, as it was shared or as the checkout went on to finish it. Work
    /// that was only stashed or reverted has not landed, and the share may then be its last copy.
    ///
    /// `trunk` is the trunk's tip in the repository `objects`, where that is newer than the checkout knows.
    pub fn has_landed(&self, snapshot: &Snapshot, trunk: Option<(&Path, gix::ObjectId)>) -> Result<bool> {
        let Some(base) = &snapshot.base else { return Ok(false) };
        let (base, objects) = (base.parse()?, repo::open(trunk.map_or(&self.root, |(objects, _)| objects))?);
        for SharedFile { path, before, after } in &self.files {
            let blob = |commit| {
                anyhow::Ok(repo::entry(&objects, commit, path.as_str().into())?.map(|it| it.id.to_string()))
            };
            let is_finished = snapshot.footprint.file(path).is_none() && blob(base)? != *before;
            if !is_finished && (before == after || blob(trunk.map_or(base, |(_, tip)| tip))? != *after) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
