//! Where a checkout's refs are on disk, and in which format.
//!
//! They are usually files in the git folder. `extensions.refStorage` can choose a *reftable*, which is a
//! binary format, and since git 2.54 also another folder. gix understands neither.

use std::fs;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use gix::config::{File, Source};
use presence_system::real_path;

use super::local::ask;
use super::repository::common_dir_of;

pub struct RefStore {
    /// The folder that stands for the clone's git folder, with `refs`, `logs` or `reftable` in it.
    pub common: PathBuf,
    /// The same for this worktree's own refs, such as `HEAD`.
    pub own: PathBuf,
    pub is_reftable: bool,
    is_moved: bool,
}

impl RefStore {
    pub fn of(git_dir: &Path) -> Self {
        let common_dir = common_dir_of(git_dir);
        let config = File::from_path_no_includes(common_dir.join("config"), Source::Local);
        let setting = config
            .ok()
            .and_then(|config| Some(config.string("extensions.refStorage")?.to_vec()))
            .unwrap_or_default();
        let is_reftable = setting.starts_with(b"reftable");
        let Some((_, folder)) = setting.split_once_str("://") else {
            return Self {
                common: common_dir,
                own: git_dir.into(),
                is_reftable,
                is_moved: false,
            };
        };
        let common = common_dir.join(folder.to_path_lossy());
        let common = real_path(&common).unwrap_or(common);
        let own = match git_dir.file_name() {
            Some(name) if git_dir.join("commondir").exists() => common.join("worktrees").join(name),
            _ => common.clone(),
        };
        Self {
            common,
            own,
            is_reftable,
            is_moved: true,
        }
    }

    /// If this is false, gix takes the checkout for one without commits, or reads refs that were left behind.
    pub fn suits_gix(&self) -> bool {
        !self.is_reftable && !self.is_moved
    }

    /// The file that is rewritten when the checkout changes branch.
    pub fn head_file(&self) -> PathBuf {
        self.own.join(if self.is_reftable {
            "reftable/tables.list"
        } else {
            "HEAD"
        })
    }

    /// The branch that is checked out at `root`. Git is started only for a reftable.
    pub fn branch(&self, root: &Path) -> Option<String> {
        if self.is_reftable {
            return ask(root, &["branch", "--show-current"]).ok()?;
        }
        let head = fs::read_to_string(self.head_file()).ok()?;
        Some(head.trim_end().strip_prefix("ref: refs/heads/")?.into())
    }
}
