//! Two private repositories in a temporary folder, in which patches and trial merges are made.
//!
//! The first is bare, and is called the *view*. It borrows the objects of the user's repositories. Git must
//! only read there, because writing an object that it can borrow makes git touch the lender's file. The
//! second has a working tree and borrows nothing, so git may write in it. The view sees its objects too.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::objs::tree::{Editor, EntryKind};
use gix::{ObjectId, Repository};
use presence_system::error::Error;

use super::folder::TemporaryFolder;
use crate::git::command::{AUTHOR_EMAIL, AUTHOR_NAME, isolated, run};
use crate::git::odb;
use crate::git::private::{self, Layout};

/// A path, and what it now holds. `None` deletes it.
pub type Edit = (BString, Option<(EntryKind, ObjectId)>);

pub struct Scratch {
    pub view: Repository,
    /// The root of the repository that has a working tree.
    pub working_tree: PathBuf,
    /// A commit with no files, which stands for the history of a repository that has none. Every machine
    /// gives it the same id.
    pub origin: ObjectId,
    folder: TemporaryFolder,
}

impl Scratch {
    /// The view borrows from the checkout at `root`, and from the repositories at `others`.
    pub fn new<'a>(root: &'a Path, others: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let folder = TemporaryFolder::new()?;
        // Build tools take a project's name from its folder.
        let working_tree = folder
            .path()
            .join("trial")
            .join(root.file_name().unwrap_or("checkout".as_ref()));
        let view = folder.path().join("view.git");
        let hash = odb::open(root)?.object_hash();
        for (path, layout) in [
            (&view, Layout::Bare),
            (&working_tree, Layout::WithWorkingTree),
        ] {
            let git = isolated(folder.path(), folder.path());
            run(&mut private::init_command(git, path, hash, layout), b"")?;
        }
        let mut object_folders = vec![object_folder(root)?];
        for other in others {
            object_folders.push(object_folder(other)?);
        }
        object_folders.push(object_folder(&working_tree)?);
        private::set_alternates(&view, &object_folders)?;
        let view = gix::open_opts(view, gix::open::Options::isolated())?;
        let mut scratch = Self {
            origin: hash.null(),
            view,
            working_tree,
            folder,
        };
        let no_files = scratch
            .view
            .write_object(gix::objs::Tree::empty())?
            .detach();
        scratch.origin = scratch.commit(no_files, &[])?;
        Ok(scratch)
    }

    pub fn git_in_view(&self) -> Command {
        let mut git = isolated(self.folder.path(), self.folder.path());
        git.arg("--git-dir").arg(self.view.git_dir());
        git
    }

    pub fn git_in_working_tree(&self) -> Command {
        isolated(self.folder.path(), &self.working_tree)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Dropping the value does the same, but says nothing if that fails.
    pub fn remove(self) -> Result<()> {
        drop(self.view);
        self.folder.remove()
    }

    pub fn has_commit(&self, id: ObjectId) -> bool {
        self.view.find_commit(id).is_ok()
    }

    pub fn tree_of(&self, commit: ObjectId) -> Result<ObjectId> {
        Ok(self.view.find_commit(commit)?.tree_id()?.detach())
    }

    /// What `commit` has at `path`, unless that is a folder.
    pub fn entry(&self, commit: ObjectId, path: &BStr) -> Result<Option<(EntryKind, ObjectId)>> {
        let found = self
            .view
            .find_commit(commit)?
            .tree()?
            .lookup_entry(path.split_str("/"))?;
        Ok(found
            .filter(|entry| !entry.mode().is_tree())
            .map(|entry| (entry.mode().kind(), entry.object_id())))
    }

    /// The latest commit in the history of `tip` that one of `others` has too.
    pub fn merge_base(&self, tip: ObjectId, others: &[ObjectId]) -> Result<Option<ObjectId>> {
        let others: Vec<_> = others
            .iter()
            .copied()
            .filter(|id| self.has_commit(*id))
            .collect();
        if others.is_empty() {
            return Ok(None);
        }
        Ok(self
            .view
            .merge_bases_many(tip, &others)?
            .first()
            .map(|id| id.detach()))
    }

    /// Writes a child of `parent` with these edits.
    pub fn commit_edits(&self, parent: ObjectId, mut edits: Vec<Edit>) -> Result<ObjectId> {
        // Deletions go first, since a file may take the place of a folder, or the reverse.
        edits.sort_by_key(|(_, entry)| entry.is_some());
        let tree = self.view.find_tree(self.tree_of(parent)?)?.decode()?.into();
        let mut editor = Editor::new(tree, &self.view.objects, self.view.object_hash());
        for (path, entry) in &edits {
            let names = path.split_str("/").map(BStr::new);
            match entry {
                Some((kind, id)) => editor.upsert(names, *kind, *id)?,
                None => editor.remove(names)?,
            };
        }
        let tree = editor.write(|tree| self.view.write_object(tree).map(gix::Id::detach))?;
        self.commit(tree, &[parent])
    }

    pub fn commit(&self, tree: ObjectId, parents: &[ObjectId]) -> Result<ObjectId> {
        // The search for a merge base goes by dates, so a commit must be no older than its parents.
        let dates = parents
            .iter()
            .filter_map(|id| Some(self.view.find_commit(*id).ok()?.time().ok()?.seconds));
        let time =
            gix::date::Time::new(dates.max().map_or(0, |latest| latest.saturating_add(1)), 0);
        let author = gix::actor::Signature {
            name: AUTHOR_NAME.into(),
            email: AUTHOR_EMAIL.into(),
            time,
        };
        let commit = gix::objs::Commit {
            tree,
            parents: parents.into(),
            committer: author.clone(),
            author,
            encoding: None,
            message: "One side of a trial merge\n".into(),
            extra_headers: Vec::new(),
        };
        Ok(self.view.write_object(commit)?.detach())
    }

    /// The patch that leads from one commit to the other.
    pub fn difference(&self, from: ObjectId, to: ObjectId) -> Result<Vec<u8>> {
        let mut git = self.git_in_view();
        git.args([
            "diff-tree",
            "-r",
            "--patch",
            "--binary",
            "--full-index",
            "--find-renames",
        ]);
        run(git.args([from.to_string(), to.to_string()]), b"").map_err(lacks_objects)
    }
}

/// Explains a missing object. A partial clone downloads files only when git needs them, and we never start
/// such a download.
pub fn lacks_objects(error: anyhow::Error) -> anyhow::Error {
    Error::system("some of the files cannot be read")
        .because(error)
        .hint("In a shallow or partial clone, run `git fetch` and `presence fetch`.")
        .into()
}

fn object_folder(repository: &Path) -> Result<PathBuf> {
    let repo = odb::open(repository)?;
    Ok(std::path::absolute(repo.objects.store_ref().path())?)
}
