//! Git's listing of its settings, and whether the files behind it have changed since.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use gix::bstr::ByteSlice;

use super::{RefStore, Repository};

pub const ARGUMENTS: [&str; 4] = ["config", "--list", "-z", "--show-origin"];

/// A change to a file that we know of shows at once. Any other, such as a new system file, shows within this time.
const REMEMBERED_FOR: Duration = Duration::from_secs(30);
/// A file's date comes from a coarse clock, which lags by up to this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// The modification time and size of a file, or `None` if there is no such file.
pub type Stamp = Option<(SystemTime, u64)>;

pub struct Listing {
    /// Each key with its value, in git's order. A key that stands alone has none.
    pub entries: Vec<(String, Option<Vec<u8>>)>,
    pub sources: Sources,
}

/// The files that decide a listing, as they were when it was made.
pub struct Sources {
    stamps: Vec<(PathBuf, Stamp)>,
    /// This is `None` if the stamps cannot vouch for the listing.
    read_at: Option<Instant>,
}

impl Listing {
    /// Reads what git printed in `root`. It was started at `started`, with the environment that `variable` tells.
    pub fn parse(
        output: &[u8],
        root: &Path,
        started: SystemTime,
        variable: impl Fn(&str) -> Option<PathBuf>,
    ) -> Self {
        // A linked worktree's `.git` is a file, which says whose settings apply.
        let mut files = BTreeSet::from([root.join(".git")]);
        // Files of settings are followed also while they are missing or empty, and so in no listing.
        let home = variable("HOME");
        let git_dir = Repository::containing(root).map(|repository| repository.git_dir);
        files.extend(git_dir.iter().map(|folder| folder.join("config.worktree")));
        files.extend(variable("GIT_CONFIG_GLOBAL"));
        files.extend(home.iter().map(|home| home.join(".gitconfig")));
        files.extend(xdg_folder(variable).map(|folder| folder.join("config")));
        let mut entries = Vec::new();
        let mut fields = output.split_str("\0");
        while let (Some(origin), Some(entry)) = (fields.next(), fields.next()) {
            let file = origin.strip_prefix(b"file:");
            let file = file.map(|path| root.join(path.to_path_lossy()));
            let (key, value) = match entry.split_once_str("\n") {
                Some((key, value)) => (key, Some(value.to_vec())),
                None => (entry, None),
            };
            if key.starts_with(b"include") && key.ends_with(b".path") {
                let path = value.as_deref().unwrap_or_default().to_path_lossy();
                let (folder, path) = match path.strip_prefix("~") {
                    Ok(rest) => (home.as_deref(), rest),
                    Err(_) => (file.as_deref().map_or(Some(root), Path::parent), &*path),
                };
                files.extend(folder.map(|folder| folder.join(path)));
            }
            if key.starts_with(b"includeif.onbranch:") {
                files.extend(git_dir.iter().map(|it| RefStore::of(it).head_file()));
            }
            files.extend(file);
            entries.push((key.to_str_lossy().into_owned(), value));
        }
        let stamps = Vec::from_iter(files.into_iter().map(|file| (file.clone(), stamp(&file))));

        // A file that was written while git ran may be newer than the listing.
        let meanwhile = started - CLOCK_TICK..=SystemTime::now();
        let mut dates = stamps.iter().filter_map(|(_, stamp)| *stamp);
        let may_be_behind = dates.any(|(date, _)| meanwhile.contains(&date));
        let read_at = Some(Instant::now()).filter(|_| !may_be_behind);
        let sources = Sources { stamps, read_at };
        Self { entries, sources }
    }
}

impl Sources {
    pub fn has_expired(&self) -> bool {
        self.read_at.is_none_or(|at| at.elapsed() > REMEMBERED_FOR)
    }

    pub fn are_unchanged(&self) -> bool {
        !self.has_expired() && self.stamps.iter().all(|(path, then)| stamp(path) == *then)
    }
}

/// The folder in which git looks for the user's `config`, `ignore` and `attributes`.
pub fn xdg_folder(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let usual = || Some(variable("HOME")?.join(".config"));
    Some(variable("XDG_CONFIG_HOME").or_else(usual)?.join("git"))
}

pub fn stamp(path: &Path) -> Stamp {
    let found = path.metadata().ok().filter(|found| found.is_file())?;
    Some((found.modified().ok()?, found.len()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_listing_stands_until_a_file_changes_unless_one_was_written_while_git_ran() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config");
        fs::write(&file, "old").unwrap();
        let (written, _) = stamp(&file).unwrap();
        let sources = |started| {
            let output = b"file:config\0user.name\nAda\0";
            Listing::parse(output, folder.path(), started, |_| None).sources
        };
        assert!(!sources(written).are_unchanged());
        let later = sources(written + Duration::from_secs(1));
        assert!(later.are_unchanged());
        fs::write(&file, "newer").unwrap();
        assert!(!later.are_unchanged());
    }

    #[test]
    fn a_listing_falls_when_a_file_appears_that_git_would_read() {
        let output = b"file:.git/config\0include.path\nmore\0\
            file:.git/config\0includeif.onbranch:main.path\n~/main\0";
        for name in [".git/config.worktree", ".git/more", "main", ".git/HEAD"] {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path();
            gix::init(root).unwrap();
            let started = SystemTime::now() + Duration::from_secs(1);
            let home = |name: &str| (name == "HOME").then(|| root.to_owned());
            let sources = Listing::parse(output, root, started, home).sources;
            assert!(sources.are_unchanged());
            fs::write(root.join(name), "ref: refs/heads/another").unwrap();
            assert!(!sources.are_unchanged(), "{name}");
        }
    }

    #[test]
    fn a_listing_falls_when_a_clone_takes_the_place_of_a_worktree() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        fs::write(root.join(".git"), "gitdir: /elsewhere").unwrap();
        let started = SystemTime::now() + Duration::from_secs(1);
        let sources = Listing::parse(b"", root, started, |_| None).sources;
        assert!(sources.are_unchanged());
        fs::remove_file(root.join(".git")).unwrap();
        gix::init(root).unwrap();
        assert!(!sources.are_unchanged());
    }
}
