//! Makes the patch that `share` sends: all that a checkout has beyond its latest pushed commit.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use presence_proto::footprint::MAX_FILES;
use presence_proto::share::MAX_BYTES;
use presence_proto::text::RepoPath;
use presence_system::error::Error;
use presence_system::size;

use super::capture::Capture;
use super::scratch::Scratch;
use super::text::Patch;
use super::traces::Traces;
use crate::checkout::Snapshot;
use crate::checkout::contents::{Contents, MAX_FILE_BYTES};
use crate::git::odb;
use crate::patch::{LeftOut, Omission};
use crate::paths::is_within;

/// If the changed files together are larger than this, we refuse without reading them.
const MAX_READ_BYTES: u64 = MAX_FILE_BYTES;
/// How many of the largest files a refusal names.
const MAX_NAMED: usize = 5;

pub struct Offer {
    pub snapshot: Arc<Snapshot>,
    /// The files and folders to share. An empty scope means all files.
    pub scope: Vec<RepoPath>,
    /// The remote's branches, and a repository that has their commits.
    pub pushed: Vec<ObjectId>,
    pub branches: Option<PathBuf>,
    /// How much of the limit the machine's other shares already use.
    pub bytes_in_use: usize,
}

pub struct Offered {
    pub parent: ObjectId,
    pub patch: Patch,
    pub traces: Traces,
    pub left_out: Vec<LeftOut>,
}

impl Offer {
    pub fn make(&self, is_private: impl Fn(&str) -> bool) -> Result<Offered> {
        let Snapshot {
            root,
            base,
            head,
            unpushed,
            ..
        } = &*self.snapshot;
        let scratch = Scratch::new(root, self.branches.as_deref())?;
        let contents = Contents::of(root)?;
        let mut on_remote = self.pushed.clone();
        // A history that shares nothing with a trunk is its own base, which then proves no push.
        let base_is_pushed = base != head || !unpushed;
        if base_is_pushed && let Some(base) = base {
            on_remote.extend(base.parse::<ObjectId>().ok());
        }
        let head = contents.head.unwrap_or(scratch.origin);
        let pushed = scratch.merge_base(head, &on_remote)?;
        let parent = pushed.unwrap_or(scratch.origin);

        let mut paths = contents.uncommitted();
        paths.extend(odb::changes(&scratch.view, parent, head)?.into_keys());
        let is_wanted = |path: &BString| is_within(&RepoPath::from(path.to_string()), &self.scope);
        paths.retain(is_wanted);
        let excluded: BTreeSet<_> = paths
            .extract_if(.., |path| is_private(&path.to_str_lossy()))
            .collect();
        // A secret is shared only if the user names the file itself, and not just its folder.
        let is_named = |path: &BString| self.scope.contains(&RepoPath::from(path.to_string()));
        let secrets: BTreeSet<_> = paths
            .extract_if(.., |path| {
                contents.is_secret(path.as_bstr()) && !is_named(path)
            })
            .collect();
        let filtered = contents.filtered(&paths, pushed)?;
        let paths = &paths - &filtered;
        ensure!(paths.len() <= MAX_FILES, too_many(&paths));
        let sizes: Vec<_> = paths
            .iter()
            .map(|path| (path, contents.size(path.as_bstr())))
            .collect();
        ensure!(
            sizes.iter().map(|(_, size)| size).sum::<u64>() <= MAX_READ_BYTES,
            self.too_large(sizes)
        );

        let Capture {
            commit,
            mut left_out,
        } = scratch.capture_paths(&contents, parent, &paths)?;
        let patch = Patch::parse(&scratch.difference(parent, commit)?);
        let sizes: Vec<_> = patch
            .files
            .iter()
            .map(|file| (&file.path, file.text.len() as u64))
            .collect();
        let total: u64 = sizes.iter().map(|(_, size)| size).sum();
        ensure!(
            total + self.bytes_in_use as u64 <= MAX_BYTES as u64,
            self.too_large(sizes)
        );

        let submodules = contents
            .changed_submodules()?
            .into_iter()
            .filter(is_wanted)
            .collect();
        for (paths, reason) in [
            (excluded, Omission::Excluded),
            (secrets, Omission::Secret),
            (filtered, Omission::Filtered),
            (submodules, Omission::Submodule),
        ] {
            left_out.extend(paths.iter().map(|path| LeftOut::new(path, reason)));
        }
        Ok(Offered {
            parent,
            traces: Traces::of(&patch, &scratch.view, commit, &self.snapshot)?,
            patch,
            left_out,
        })
    }

    fn too_large(&self, mut sizes: Vec<(&BString, u64)>) -> Error {
        sizes.sort_by_key(|(_, size)| Reverse(*size));
        let largest: Vec<_> = sizes
            .iter()
            .take(MAX_NAMED)
            .map(|(path, bytes)| format!("{} ({})", RepoPath::from(path.to_string()), size(*bytes)))
            .collect();
        let in_use = match self.bytes_in_use {
            0 => String::new(),
            bytes => format!(
                ", and other checkouts here have shared {}",
                size(bytes as u64)
            ),
        };
        Error::invalid(format!(
            "nothing was shared, since the limit is {} of patch from {} of files{in_use}. The largest are {}",
            size(MAX_BYTES as u64),
            size(MAX_READ_BYTES),
            largest.join(", ")
        ))
        .hint("Name the files or folders to share, or add the large ones to .gitignore.")
    }
}

fn too_many(paths: &BTreeSet<BString>) -> Error {
    let tops: Vec<_> = paths
        .iter()
        .filter_map(|path| path.split_str("/").next())
        .collect();
    let fullest = tops
        .chunk_by(|a, b| a == b)
        .max_by_key(|same| same.len())
        .unwrap_or_default();
    let most = match fullest {
        [folder, _, ..] => {
            format!(
                ", {} of them in {}",
                fullest.len(),
                RepoPath::new(&folder.to_str_lossy())
            )
        }
        _ => String::new(),
    };
    Error::invalid(format!(
        "nothing was shared, since the limit is {MAX_FILES} files, and {} have changed{most}",
        paths.len()
    ))
    .hint("Name the files or folders to share, or add generated ones to .gitignore.")
}
