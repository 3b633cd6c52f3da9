//! Makes private repositories, in which Presence writes so that the user's own are only ever read.
//!
//! The caches that are fetched into, and the temporary repositories of a patch, are all made here.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use gix::hash::Kind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Bare,
    WithWorkingTree,
}

/// Turns `git` into the command that makes an empty repository at `path`.
///
/// The repository gets no hooks or other template files, and stores its refs as files, which gix can read.
pub fn init_command(mut git: Command, path: &Path, hash: Kind, layout: Layout) -> Command {
    git.env("GIT_DEFAULT_HASH", hash.to_string())
        .env("GIT_DEFAULT_REF_FORMAT", "files")
        .args(["init", "--quiet", "--template="]);
    if layout == Layout::Bare {
        git.arg("--bare");
    }
    git.arg(path);
    git
}

/// Lets the bare repository at `path` read the objects in other repositories' `objects` folders. Git calls
/// these folders its alternates.
pub fn set_alternates(path: &Path, object_folders: &[PathBuf]) -> io::Result<()> {
    let lines: Vec<_> = object_folders
        .iter()
        .map(|folder| folder.as_os_str().as_encoded_bytes())
        .collect();
    fs::write(path.join("objects/info/alternates"), lines.join(&b'\n'))
}
