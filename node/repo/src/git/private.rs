//! Makes private repositories, in which Presence writes so that the user's own are only ever read.
//!
//! The caches that are fetched into, and the temporary repositories of a patch, are all made here.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use gix::hash::Kind;
use tempfile::NamedTempFile;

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
    replace(&path.join("objects/info/alternates"), &lines.join(&b'\n'))
}

/// Gives a file new content in one step. A comparison may be reading the repository, and would take
/// an empty file for the truth.
pub fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    // Windows cannot replace a file that is open, and most calls change nothing.
    if fs::read(file).is_ok_and(|present| present == content) {
        return Ok(());
    }
    let mut new = NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(content)?;
    new.persist(file)?;
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_reader_of_the_alternates_keeps_the_whole_list() {
        let repository = tempfile::tempdir().unwrap();
        let path = repository.path();
        fs::create_dir_all(path.join("objects/info")).unwrap();
        let read = || fs::File::open(path.join("objects/info/alternates")).unwrap();
        set_alternates(path, &["/first".into()]).unwrap();
        let earlier = read();
        set_alternates(path, &["/second".into()]).unwrap();
        assert_eq!(io::read_to_string(earlier).unwrap(), "/first");
        assert_eq!(io::read_to_string(read()).unwrap(), "/second");
    }
}
