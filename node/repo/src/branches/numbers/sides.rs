//! Collects what each side takes in the files and folders in which we take something.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use gix::bstr::{BStr, BString};
use gix::{ObjectId, Repository};
use presence_proto::footprint::{Change, ChangedFile, Fact, Footprint, Taken};
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;

use super::queue::Seniority;
use crate::compare::quiet::is_lock_file;
use crate::git::odb;
use crate::numbers::{self, Entry, FirstChange, Takings};

/// The work of one side.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    Checkout(&'a Footprint),
    /// A pushed branch, with the paths that it changes.
    Branch(ObjectId, &'a BTreeSet<RepoPath>),
    Trunk(ObjectId, &'a BTreeSet<RepoPath>),
}

/// Our own work.
#[derive(Clone, Copy)]
pub struct Ours<'a> {
    pub footprint: &'a Footprint,
    /// Our merge base with the trunk, and our head.
    pub commits: (ObjectId, ObjectId),
    /// The footprint counts from that base. In a shallow clone it may lack our commits.
    pub is_whole: bool,
    /// Others see the footprint. Otherwise they see only our pushed commits, and their dates.
    pub is_published: bool,
}

/// A file that a side has added or changed.
#[derive(Clone)]
pub struct File {
    /// The position among the other sides, or `None` for ours.
    pub side: Option<usize>,
    pub path: RepoPath,
    pub taken: Arc<[Taken]>,
    /// It may take more, which could not be read.
    pub is_cut: bool,
}

impl File {
    fn new(side: Option<usize>, path: &RepoPath, takings: Takings) -> Self {
        Self {
            side,
            path: path.clone(),
            taken: takings.taken.into(),
            is_cut: takings.is_cut,
        }
    }

    pub fn scanned(side: Option<usize>, file: &ChangedFile) -> Self {
        let taken = file.symbols.facts().iter().filter_map(|fact| match fact {
            Fact::Taken(taken) => Some(taken.clone()),
            _ => None,
        });
        let takings = Takings {
            taken: taken.collect(),
            is_cut: file.symbols.is_cut() && numbers::can_parse(&file.path),
        };
        Self::new(side, &file.path, takings)
    }

    pub fn may_take_any(&self) -> bool {
        self.is_cut || !self.taken.is_empty()
    }

    /// Where what the file holds must be unique: in a migration's folder, or else in the file.
    pub fn scope(&self) -> &str {
        if numbers::may_be_migration(&self.path) {
            return folder(&self.path);
        }
        &self.path
    }
}

/// What has been read from the commits between a start and a tip.
#[derive(Default)]
pub struct Commits {
    start: OnceCell<Option<ObjectId>>,
    taken: RefCell<HashMap<RepoPath, Option<File>>>,
    dates: OnceCell<BTreeMap<BString, FirstChange>>,
}

/// It is keyed by a tip, and by the start where that is given.
pub type Memory = HashMap<(ObjectId, Option<ObjectId>), Commits>;

pub struct Sides<'a> {
    pub repo: &'a Repository,
    pub ours: Ours<'a>,
    pub others: &'a [Side<'a>],
    memory: &'a Memory,
    /// The trunk's tip, or our base if there is no trunk.
    pub trunk: ObjectId,
    /// The sides of which a file is not here.
    pub unread: RefCell<BTreeSet<usize>>,
}

impl Side<'_> {
    fn key(self, ours: Ours) -> Option<(ObjectId, Option<ObjectId>)> {
        match self {
            Self::Checkout(_) => None,
            Self::Branch(tip, _) => Some((tip, None)),
            Self::Trunk(tip, _) => Some((tip, Some(ours.commits.0))),
        }
    }
}

impl Ours<'_> {
    fn key(self) -> (ObjectId, Option<ObjectId>) {
        (self.commits.1, Some(self.commits.0))
    }
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl<'a> Sides<'a> {
    /// Forgets the commits that are no longer any side's.
    pub fn new(
        repo: &'a Repository,
        ours: Ours<'a>,
        others: &'a [Side<'a>],
        memory: &'a mut Memory,
    ) -> Self {
        let mut earlier = std::mem::take(memory);
        for key in others
            .iter()
            .filter_map(|side| side.key(ours))
            .chain([ours.key()])
        {
            let known = earlier.remove(&key);
            memory.entry(key).or_insert(known.unwrap_or_default());
        }
        let trunk = others.iter().find_map(|side| match side {
            Side::Trunk(tip, _) => Some(*tip),
            _ => None,
        });
        Self {
            repo,
            ours,
            others,
            memory,
            trunk: trunk.unwrap_or(ours.commits.0),
            unread: RefCell::default(),
        }
    }

    /// Our files that take anything.
    pub fn our_files(&self) -> Vec<File> {
        let Ours {
            footprint,
            commits: (base, head),
            ..
        } = self.ours;
        let scanned = footprint
            .files()
            .iter()
            .map(|file| File::scanned(None, file));
        let mut files: Vec<_> = scanned.filter(File::may_take_any).collect();
        if !self.ours.is_whole {
            let committed = odb::changes(self.repo, base, head).unwrap_or_default();
            let paths = committed
                .into_keys()
                .map(|path| RepoPath::from(path.to_string()));
            let unseen = paths.filter(|path| footprint.file(path).is_none());
            files.extend(unseen.filter_map(|path| self.committed(None, &path)));
        }
        files
    }

    /// The files of the other sides that may take the same as one of `ours`.
    pub fn their_files(&self, ours: &[File]) -> Vec<File> {
        let mut paths = BTreeSet::new();
        let mut series = BTreeSet::new();
        let mut migration_folders = BTreeSet::new();
        for file in ours {
            paths.insert(&file.path);
            series.extend(Entry::along(&file.path).map(|entry| entry.series));
            if numbers::may_be_migration(&file.path) {
                migration_folders.insert(folder(&file.path));
            }
        }
        let needs_content =
            |path: &RepoPath| paths.contains(path) || migration_folders.contains(folder(path));
        let matters = |path: &RepoPath| {
            needs_content(path) || Entry::along(path).any(|entry| series.contains(&entry.series))
        };

        let mut files = Vec::new();
        for (index, side) in self.others.iter().enumerate() {
            match side {
                Side::Checkout(footprint) => {
                    let present = footprint
                        .files()
                        .iter()
                        .filter(|file| file.change != Change::Deleted);
                    let wanted = present.filter(|file| matters(&file.path));
                    files.extend(wanted.map(|file| File::scanned(Some(index), file)));
                }
                Side::Branch(_, changed) | Side::Trunk(_, changed) => {
                    for path in changed.iter().filter(|path| matters(path)) {
                        if needs_content(path) {
                            files.extend(self.committed(Some(index), path));
                        } else if self.has(Some(index), path) {
                            files.push(File::new(Some(index), path, Takings::default()));
                        }
                    }
                }
            }
        }
        files
    }

    /// Whether the side has a file at this path. Of a peer's files we know only those that it changed.
    pub fn has(&self, side: Option<usize>, path: &str) -> bool {
        let changed = self
            .footprint(side)
            .and_then(|footprint| footprint.file(path));
        match (changed, self.key(side)) {
            (Some(file), _) => file.change != Change::Deleted,
            (None, Some((tip, _))) => self.entry(tip, path).is_some(),
            (None, None) => false,
        }
    }

    pub fn is_trunk(&self, file: &File) -> bool {
        file.side
            .is_some_and(|side| matches!(self.others[side], Side::Trunk(..)))
    }

    pub fn is_in_checkout(&self, file: &File) -> bool {
        self.footprint(file.side).is_some() && (file.side.is_some() || self.ours.is_published)
    }

    /// A side that gives no date cannot be told to move either, so it counts as the earlier.
    pub fn seniority(&self, file: &File) -> Seniority {
        if self.is_trunk(file) {
            return Seniority::Landed;
        }
        let published = file.taken.iter().find_map(|taken| match taken {
            Taken::Since(since) => Some(*since),
            _ => None,
        });
        let committed = || Some(self.first_change(file)?.at);
        let since = if self.is_in_checkout(file) {
            published.or_else(committed)
        } else {
            committed().or(published)
        };
        Seniority::Since(since.unwrap_or(Timestamp(0)))
    }

    pub fn first_change(&self, file: &File) -> Option<FirstChange> {
        let (commits, start, tip) = self.commits(file.side)?;
        let dates = commits
            .dates
            .get_or_init(|| numbers::first_changes(self.repo, start, tip));
        dates.get(BStr::new(file.path.as_str())).copied()
    }

    pub fn entry(&self, commit: ObjectId, path: &str) -> Option<odb::Entry> {
        odb::entry(self.repo, commit, path.into()).ok()?
    }

    /// The names in a folder of a commit.
    pub fn names_in(&self, commit: ObjectId, folder: &str) -> Option<Vec<String>> {
        let mut tree = self.repo.find_commit(commit).ok()?.tree().ok()?;
        if !folder.is_empty() {
            let entry = tree
                .lookup_entry(folder.split('/').map(str::as_bytes))
                .ok()??;
            tree = self.repo.find_tree(entry.object_id()).ok()?;
        }
        let entries = tree.decode().ok()?.entries;
        Some(
            entries
                .iter()
                .map(|entry| entry.filename.to_string())
                .collect(),
        )
    }

    /// Reads what a side's commits take in one file. Returns `None` if they delete it.
    fn committed(&self, side: Option<usize>, path: &RepoPath) -> Option<File> {
        let (commits, start, tip) = self.commits(side)?;
        if let Some(known) = commits.taken.borrow().get(path) {
            return known.clone().map(|file| File { side, ..file });
        }
        let mut file = None;
        if let Some(after) = self.entry(tip, path) {
            let mut texts = [Vec::new(), Vec::new()];
            if numbers::can_parse(path) && !is_lock_file(path) {
                for (text, entry) in texts.iter_mut().zip([self.entry(start, path), Some(after)]) {
                    let Some(entry) = entry else { continue };
                    if !self.repo.has_object(entry.id) {
                        self.unread.borrow_mut().extend(side);
                        return Some(File::new(side, path, Takings::default()));
                    }
                    *text = odb::blob(self.repo, entry.id).unwrap_or_default();
                }
            }
            file = Some(File::new(
                side,
                path,
                Takings::read(path, &texts[0], &texts[1]),
            ));
        }
        commits
            .taken
            .borrow_mut()
            .insert(path.clone(), file.clone());
        file
    }

    /// The commits of a side that has them here, with their start and their tip.
    fn commits(&self, side: Option<usize>) -> Option<(&Commits, ObjectId, ObjectId)> {
        let key @ (tip, start) = self.key(side)?;
        let commits = &self.memory[&key];
        let merge_base = || Some(self.repo.merge_base(tip, self.trunk).ok()??.detach());
        let start = (*commits.start.get_or_init(|| start.or_else(merge_base)))?;
        Some((commits, start, tip))
    }

    fn key(&self, side: Option<usize>) -> Option<(ObjectId, Option<ObjectId>)> {
        match side {
            Some(index) => self.others[index].key(self.ours),
            None => Some(self.ours.key()),
        }
    }

    pub fn footprint(&self, side: Option<usize>) -> Option<&'a Footprint> {
        match side.map(|index| self.others[index]) {
            None => Some(self.ours.footprint),
            Some(Side::Checkout(footprint)) => Some(footprint),
            Some(Side::Branch(..) | Side::Trunk(..)) => None,
        }
    }
}
