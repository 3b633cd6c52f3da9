//! Merges both sides in a temporary folder, with git.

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
use super::sides::{Start, unrelated};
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
    /// Git's own line for each conflict.
    pub conflicts: Vec<Line>,
    /// Changes of the other side that the folder lacks.
    pub left_out: Vec<LeftOut>,
    /// The other side builds on commits of the trunk that we lack, so those are merged too.
    pub brings_trunk: bool,
}

impl Trial {
    /// `root` is our checkout.
    pub fn merge(root: &Path, side: &Side) -> Result<Self> {
        let scratch = Scratch::for_side(root, side)?;
        let ours = scratch.capture(root)?;
        let theirs = scratch.theirs(side)?;
        let base = scratch
            .merge_base(ours.commit, &[theirs.commit])?
            .ok_or_else(|| unrelated(side))?;
        let changed = odb::changes(&scratch.view, base, theirs.commit)?
            .into_keys()
            .collect();
        let (_, start) = scratch.start(root, side, theirs.commit)?;
        let mut trial = Self {
            scratch,
            conflicts: Vec::new(),
            left_out: theirs.left_out,
            brings_trunk: start == Start::OnTheTrunk,
        };
        trial.check_out(root, base, ours.commit, theirs.commit)?;
        trial.copy_the_rest(root, &ours.left_out, changed, theirs.commit)?;

        let merge = ["merge", "--quiet", "--no-edit", "--no-stat", "theirs"];
        let merged = output(trial.git().args(merge), b"")?;
        let conflicts = merged
            .stdout
            .lines()
            .filter(|line| line.starts_with(b"CONFLICT"));
        trial.conflicts = conflicts
            .map(|line| Line::new(&line.to_str_lossy()))
            .collect();
        if !merged.status.success() && trial.conflicts.is_empty() {
            bail!("git could not merge the two: {}", complaint(&merged.stderr));
        }
        Ok(trial)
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

    /// Gives the working tree three commits and no other history: the branches `ours` and `theirs`, and their
    /// common parent.
    fn check_out(
        &self,
        root: &Path,
        base: ObjectId,
        ours: ObjectId,
        theirs: ObjectId,
    ) -> Result<()> {
        let scratch = &self.scratch;
        let base = scratch.commit(scratch.tree_of(base)?, &[])?;
        let ours = scratch.commit(scratch.tree_of(ours)?, &[base])?.to_string();
        let theirs = scratch
            .commit(scratch.tree_of(theirs)?, &[base])?
            .to_string();
        let mut pack = scratch.git_in_view();
        pack.args([
            "pack-objects",
            "--quiet",
            "--revs",
            "--window=0",
            "--compression=0",
            "--missing=allow-any",
        ]);
        let wanted = format!("{ours}\n{theirs}\n");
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
        run(self.git().args(["branch", "theirs", &theirs]), b"")?;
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
        mut changed: BTreeSet<BString>,
        theirs: ObjectId,
    ) -> Result<()> {
        let is_submodule = |path: &BString| {
            self.scratch
                .entry(theirs, path.as_bstr())
                .is_ok_and(|entry| matches!(entry, Some((EntryKind::Commit, _))))
        };
        for path in changed.extract_if(.., is_submodule).collect::<Vec<_>>() {
            self.left_out.push(LeftOut::new(path, Omission::Submodule));
        }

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
        let filtered = Contents::of(root)?.filtered(&(&paths | &changed), None)?;
        self.left_out.extend(
            filtered
                .intersection(&changed)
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
