//! Merges other sides into ours, one after another, in a temporary folder, with git.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use gix::objs::tree::EntryKind;
use presence_proto::text::Line;

use super::Side;
use super::scratch::{Scratch, lacks_objects};
use super::sides::unrelated;
use crate::checkout::contents::Contents;
use crate::git::command::{output, read_only, run};
use crate::git::failure::complaint;
use crate::git::{local, odb};
use crate::patch::{LeftOut, Omission};
use crate::paths::with_folders;

/// The user's settings that decide which files a working tree has, and in which form.
const CHECKOUT_SETTINGS: [&str; 4] = [
    "core.autocrlf",
    "core.eol",
    "core.sparseCheckout",
    "core.sparseCheckoutCone",
];

pub struct Trial {
    scratch: Scratch,
    /// How many sides merged cleanly. If that is not all, the next one gave `conflicts`.
    pub merged: usize,
    /// Git's own line for each conflict.
    pub conflicts: Vec<Line>,
    /// Changes of the other sides that the folder lacks.
    pub left_out: Vec<LeftOut>,
    /// The first side that builds on commits of the trunk that we lack. Those are merged too.
    pub brings_trunk: Option<String>,
}

/// One side's work, as two commits that have no further history.
struct Change {
    base: ObjectId,
    tip: ObjectId,
}

impl Trial {
    /// `root` is our checkout.
    pub fn merge(root: &Path, sides: &[Side]) -> Result<Self> {
        let mut trial = Self {
            scratch: Scratch::for_sides(root, sides)?,
            merged: 0,
            conflicts: Vec::new(),
            left_out: Vec::new(),
            brings_trunk: None,
        };
        let scratch = &trial.scratch;
        let ours = scratch.capture(root)?;
        let mut earlier = vec![ours.commit];
        let mut changes = Vec::new();
        let mut changed = BTreeSet::new();
        for side in sides {
            let theirs = scratch.theirs(side)?;
            trial.left_out.extend(theirs.left_out);
            let base = scratch
                .merge_base(theirs.commit, &earlier)?
                .ok_or_else(|| unrelated(side))?;
            let (start, _) = scratch.start(root, side, theirs.commit)?;
            if trial.brings_trunk.is_none() && scratch.merge_base(start, &earlier)? != Some(start) {
                trial.brings_trunk = Some(side.with.clone());
            }
            for path in odb::changes(&scratch.view, base, theirs.commit)?.into_keys() {
                let entry = scratch.entry(theirs.commit, path.as_bstr());
                if matches!(entry, Ok(Some((EntryKind::Commit, _)))) {
                    trial.left_out.push(LeftOut::new(path, Omission::Submodule));
                } else {
                    changed.insert(path);
                }
            }
            let base = scratch.commit(scratch.tree_of(base)?, &[])?;
            let tip = scratch.commit(scratch.tree_of(theirs.commit)?, &[base])?;
            changes.push(Change { base, tip });
            earlier.push(theirs.commit);
        }
        trial.check_out(root, ours.commit, &changes)?;
        trial.copy_the_rest(root, &ours.left_out, &changed)?;
        for change in &changes {
            trial.conflicts = trial.merge_one(change)?;
            if !trial.conflicts.is_empty() {
                break;
            }
            trial.merged += 1;
        }
        Ok(trial)
    }

    /// Returns the conflicts. What has been merged so far first becomes a child of the change's
    /// base, so that git takes that as the merge base.
    fn merge_one(&self, change: &Change) -> Result<Vec<Line>> {
        let base = change.base.to_string();
        let commit = ["commit-tree", "-m", "Ours", "-p", &base, "HEAD^{tree}"];
        let ours = run(self.git().args(commit), b"")?;
        let ours = ours.trim().to_str_lossy();
        run(self.git().args(["update-ref", "HEAD", &ours]), b"")?;
        let tip = change.tip.to_string();
        run(self.git().args(["branch", "--force", "theirs", &tip]), b"")?;

        let merge = ["merge", "--quiet", "--no-edit", "--no-stat", "theirs"];
        let merged = output(self.git().args(merge), b"")?;
        let conflicts: Vec<_> = merged
            .stdout
            .lines()
            .filter(|line| line.starts_with(b"CONFLICT"))
            .map(|line| Line::new(&line.to_str_lossy()))
            .collect();
        if !merged.status.success() && conflicts.is_empty() {
            bail!("git could not merge the two: {}", complaint(&merged.stderr));
        }
        Ok(conflicts)
    }

    /// The root of the merged working tree.
    pub fn root(&self) -> &Path {
        &self.scratch.working_tree
    }

    /// Dropping the trial does the same, but says nothing if that fails.
    pub fn remove(self) -> Result<()> {
        self.scratch.remove()
    }

    /// The temporary folder, in which the merged working tree lies.
    pub(super) fn folder(&self) -> &Path {
        self.scratch.folder()
    }

    fn git(&self) -> Command {
        self.scratch.git_in_working_tree()
    }

    /// Checks out our files as the branch `ours`, in a repository that has only those and `changes`.
    fn check_out(&self, root: &Path, ours: ObjectId, changes: &[Change]) -> Result<()> {
        let scratch = &self.scratch;
        let ours = scratch.commit(scratch.tree_of(ours)?, &[])?.to_string();
        let mut pack = scratch.git_in_view();
        pack.args([
            "pack-objects",
            "--quiet",
            "--revs",
            "--window=0",
            "--compression=0",
            "--missing=allow-any",
        ]);
        let mut wanted = format!("{ours}\n");
        for change in changes {
            wanted += &format!("{}\n", change.tip);
        }
        run(
            pack.arg(self.root().join(".git/objects/pack/pack")),
            wanted.as_bytes(),
        )
        .map_err(lacks_objects)?;

        for key in CHECKOUT_SETTINGS {
            if let Some(value) = local::ask(root, &["config", key])? {
                run(self.git().args(["config", key, &value]), b"")?;
            }
        }
        if let Ok(patterns) = fs::read(odb::open(root)?.git_dir().join("info/sparse-checkout")) {
            fs::create_dir_all(self.root().join(".git/info"))?;
            fs::write(self.root().join(".git/info/sparse-checkout"), patterns)?;
            // A sparse clone may lack the files that it does not check out, and git accepts that only
            // in a repository with a promisor remote.
            run(
                self.git()
                    .args(["config", "remote.absent.promisor", "true"]),
                b"",
            )?;
        }
        run(
            self.git()
                .args(["checkout", "--quiet", "-b", "ours", &ours]),
            b"",
        )
        .map_err(lacks_objects)?;
        Ok(())
    }

    /// Copies from our checkout what a commit cannot give: the files of submodules, and filtered files in the
    /// form that a build needs. This comes before the merge, in which a peer's link could lead a copy elsewhere.
    fn copy_the_rest(
        &mut self,
        root: &Path,
        unread: &[LeftOut],
        changed: &BTreeSet<BString>,
    ) -> Result<()> {
        let listed =
            local::output(read_only(root).args(["ls-files", "--recurse-submodules", "-z"]))?;
        let unread: BTreeSet<_> = unread
            .iter()
            .map(|file| BString::from(file.path.as_str()))
            .collect();
        let listed = listed
            .split_str("\0")
            .filter(|path| !path.is_empty())
            .map(BString::from);
        let paths: BTreeSet<_> = listed.chain(unread.iter().cloned()).collect();
        let filtered = Contents::of(root)?.filtered(&(&paths | changed), None)?;
        self.left_out.extend(
            filtered
                .intersection(changed)
                .map(|path| LeftOut::new(path, Omission::Filtered)),
        );
        for path in &paths {
            let from = root.join(path.to_path_lossy());
            let to = self.root().join(path.to_path_lossy());
            let is_wanted =
                filtered.contains(path) || unread.contains(path) || to.symlink_metadata().is_err();
            let is_theirs = || with_folders(path.as_bstr()).any(|prefix| changed.contains(prefix));
            let is_behind_link = || {
                to.ancestors()
                    .take_while(|folder| *folder != self.root())
                    .any(Path::is_symlink)
            };
            if is_wanted && !is_theirs() && !is_behind_link() {
                _ = fs::remove_file(&to);
                if from.is_file() {
                    fs::create_dir_all(to.parent().unwrap_or(&to))?;
                    fs::copy(from, to)?;
                }
            }
        }
        Ok(())
    }
}
