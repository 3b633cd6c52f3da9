//! Keeps one checkout's snapshot current, reading again only what changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use gix::Repository;
use gix::bstr::{BStr, BString, ByteSlice};
use presence_proto::footprint::{Change, ChangedFile, Fact, Footprint, MAX_FILES, Tips};
use presence_proto::time::Timestamp;

use super::describe::{self, Version, WorkingTree};
use super::moves::{Blobs, Moves};
use super::names::Names;
use super::operation::{Disturbed, Interrupted, Operation};
use super::position::{Commits, Position};
use super::shared::Refs;
use super::status::{Scope, Status, is_uncommitted, submodule_of};
use super::taken::{Dates, Taking};
use super::{Options, Snapshot, filters};
use crate::checkout::has_secret_name;
use crate::git::odb;
use crate::git::odb::{Entry, wire_id};
use crate::paths::with_folders;
use crate::symbols;

/// Parsing takes milliseconds for each file, so a sweeping change gets symbols for its newest files.
const MAX_PARSED_FILES: usize = 300;

/// What may have changed since the last scan.
#[derive(Clone, Debug, PartialEq)]
pub struct Stale {
    pub refs: bool,
    pub files: Scope,
}

impl Stale {
    pub const NOTHING: Self = Self {
        refs: false,
        files: Scope::NOTHING,
    };
    pub const EVERYTHING: Self = Self {
        refs: true,
        files: Scope::Everything,
    };
}

pub struct Scanner {
    pub root: PathBuf,
    /// The watched root that led here, which differs from `root` for another worktree of its clone.
    pub found_from: PathBuf,
    pub options: Options,
    /// The files in submodules that scans report on, each until it is found clean.
    pub followed: BTreeSet<String>,
    pub max_parsed_files: usize,
    /// The rebase or merge that was under way at the last scan.
    operation: Option<Operation>,
    disturbed: Disturbed,
    position: Position,
    status: Status,
    /// The paths that changed between the base and `HEAD`.
    committed: BTreeMap<BString, Option<Entry>>,
    described: BTreeMap<BString, Described>,
    names: Names,
    /// Whether the last footprint lacks a parse that has been put off.
    is_parsing: bool,
    moves: Moves,
    dates: Dates,
    /// The files in the index that have a secret's name, as of the last full scan.
    indexed_secret_names: BTreeSet<String>,
}

/// Where a changed file's new content is, exactly enough to notice another change.
#[derive(Clone, Copy, PartialEq)]
enum ContentSource {
    Committed(Option<Entry>),
    Stashed(Option<Entry>),
    WorkingTree {
        modified: Option<SystemTime>,
        len: Option<u64>,
    },
}

impl ContentSource {
    fn in_working_tree(root: &Path, path: &BStr) -> Self {
        let full = root.join(path.to_path_lossy());
        match full.symlink_metadata() {
            Ok(file) => Self::WorkingTree {
                modified: file.modified().ok(),
                len: Some(file.len()),
            },
            Err(_) => {
                // A deletion leaves its date on the folder.
                let folder = full
                    .ancestors()
                    .skip(1)
                    .find_map(|folder| folder.metadata().ok());
                Self::WorkingTree {
                    modified: folder.and_then(|folder| folder.modified().ok()),
                    len: None,
                }
            }
        }
    }

    fn read(self, repo: &Repository, working_tree: &mut WorkingTree, path: &BStr) -> Version {
        match self {
            Self::Committed(entry) | Self::Stashed(entry) => Version::stored(repo, entry),
            Self::WorkingTree { .. } => working_tree.read(path),
        }
    }

    fn modified(&self) -> Option<SystemTime> {
        match self {
            Self::Committed(_) | Self::Stashed(_) => None,
            Self::WorkingTree { modified, .. } => *modified,
        }
    }
}

/// What a scan found out about one changed file. It holds until the file or the base changes.
struct Described {
    source: ContentSource,
    is_filtered: bool,
    change: Option<Change>,
    /// The id of a text file that is added or deleted.
    blob: Option<gix::ObjectId>,
    taking: Taking,
}

impl Described {
    fn new(
        repo: &Repository,
        path: &BStr,
        source: ContentSource,
        before: &Version,
        after: &Version,
    ) -> Self {
        let blob = match (before, after) {
            (Version::Text { id, .. }, Version::Absent)
            | (Version::Absent, Version::Text { id, .. }) => Some(*id),
            _ => None,
        };
        Self {
            source,
            is_filtered: false,
            change: describe::change(before, after),
            blob,
            taking: Taking::read(repo, &path.to_str_lossy(), before, after),
        }
    }

    /// Nothing may be read from a filtered file, so we know only that it has changed.
    fn filtered(source: ContentSource) -> Self {
        Self {
            source,
            is_filtered: true,
            change: Some(Change::Unknown),
            blob: None,
            taking: Taking::default(),
        }
    }
}

impl Scanner {
    pub fn new(root: PathBuf, found_from: PathBuf, options: Options) -> Self {
        Self {
            root,
            found_from,
            options,
            followed: BTreeSet::new(),
            max_parsed_files: MAX_PARSED_FILES,
            operation: None,
            disturbed: Disturbed::default(),
            position: Position::default(),
            status: Status::default(),
            committed: BTreeMap::new(),
            described: BTreeMap::new(),
            names: Names::default(),
            is_parsing: false,
            moves: Moves::default(),
            dates: Dates::default(),
            indexed_secret_names: BTreeSet::new(),
        }
    }

    /// The first scan, and the one after a failure, must be of [`Stale::EVERYTHING`].
    pub fn scan(&mut self, repo: &mut Repository, mut stale: Stale) -> Result<Snapshot> {
        let scanned_at = SystemTime::now().into();
        let filters = odb::disable_filters(repo)?;
        let followed = self.look_into_submodules(&mut stale.files);
        if let Scope::Paths(_) = stale.files {
            // Size and date can stay the same over two quick writes.
            self.described
                .retain(|path, _| !stale.files.covers(path.as_bstr()));
        }
        let operation = Operation::read(&self.root);
        if operation != self.operation {
            self.operation = operation;
            stale = Stale::EVERYTHING;
        }
        if stale.refs {
            let checked_out = self.checked_out();
            let position = Position::read(&self.root, &self.options, self.operation.as_ref())?;
            self.move_to(repo, position);
            if self.checked_out() != checked_out {
                stale.files = Scope::Everything;
            }
        }
        self.status
            .update(repo, &self.root, &filters, &stale.files)?;
        if stale.files == Scope::Everything {
            let index = repo.index_or_empty()?;
            let paths = index
                .entries()
                .iter()
                .map(|entry| entry.path(&index).to_str_lossy());
            self.indexed_secret_names = paths
                .filter(|path| has_secret_name(path))
                .map(String::from)
                .collect();
        }

        let in_working_tree = |path: &BString| {
            (
                path.clone(),
                ContentSource::in_working_tree(&self.root, path.as_bstr()),
            )
        };
        let uncommitted: BTreeSet<_> = self
            .status
            .paths()
            .chain(self.disturbed.stashed.keys())
            .collect();
        let mut sources: Vec<_> = uncommitted.iter().copied().map(in_working_tree).collect();
        let uncommitted = uncommitted.into_iter().map(BString::to_string).collect();
        sources.sort_by_key(|(_, source)| Reverse(source.modified()));
        let last_edit = sources
            .first()
            .and_then(|(_, source)| source.modified())
            .map(Timestamp::from);
        let interrupted = self.see_through_operation(&mut sources);
        let listed: BTreeSet<_> = sources.iter().map(|(path, _)| path.clone()).collect();
        let only_committed = self
            .committed
            .iter()
            .filter(|(path, _)| !listed.contains(*path));
        sources.extend(
            only_committed.map(|(path, entry)| (path.clone(), ContentSource::Committed(*entry))),
        );

        let unpushed_at = self
            .position
            .commits
            .and_then(|commits| commits.unpushed_at);
        let left_out = self.select(&mut sources);
        let footprint = self.footprint(repo, &sources, left_out)?;
        let filtered = self
            .described
            .iter()
            .filter(|(_, described)| described.is_filtered);
        Ok(Snapshot {
            false_secrets: self.false_secrets(&footprint),
            footprint: Arc::new(footprint),
            left_out,
            is_parsing: self.is_parsing,
            unparsed: self.names.unparsed(),
            filtered: filtered.map(|(path, _)| path.to_string()).collect(),
            root: self.root.clone(),
            followed,
            branch: self.position.branch.clone(),
            head: self.head().map(|id| id.to_string()),
            base: self.base().map(|id| id.to_string()),
            target: self
                .position
                .target
                .as_ref()
                .map(|target| target.name.clone()),
            user: self.position.user.clone(),
            uncommitted,
            interrupted,
            unresolved: self
                .status
                .unresolved
                .iter()
                .map(|path| path.to_string().into())
                .collect(),
            unpushed: unpushed_at.is_some(),
            last_activity: last_edit.max(unpushed_at),
            scanned_at,
        })
    }

    /// Whether a rebase or a merge has begun or ended since the last scan began.
    pub fn has_operation_changed(&self) -> bool {
        Operation::read(&self.root) != self.operation
    }

    /// During a rebase or a merge, takes the files that git has rewritten out of the uncommitted
    /// `sources`, and puts in what it has stashed.
    fn see_through_operation(
        &self,
        sources: &mut Vec<(BString, ContentSource)>,
    ) -> Option<Interrupted> {
        self.operation.as_ref()?;
        sources.retain(|(path, _)| !self.disturbed.contains(path.as_bstr(), &self.status));
        let edited = sources.iter().map(|(path, _)| path);
        let in_working_tree = edited
            .chain(self.disturbed.committed_since.keys())
            .map(BString::to_string)
            .collect();
        let mut stashed = BTreeMap::new();
        for (path, entry) in &self.disturbed.stashed {
            sources.push((path.clone(), ContentSource::Stashed(*entry)));
            stashed.insert(path.to_string(), *entry);
        }
        Some(Interrupted {
            stashed,
            in_working_tree,
        })
    }

    /// Whether `refs` has another commit than the last scan found for the checked-out branch. In a bare clone,
    /// the local branch that stands for the target counts too.
    pub fn has_branch_moved(&self, refs: &Refs) -> bool {
        let has_moved = |branch: &str, at| refs.branches.get(branch).copied() != at;
        if let Some(branch) = &self.position.branch
            && has_moved(branch, self.head())
        {
            return true;
        }
        if let Some(target) = &self.position.target
            && let Some(branch) = target.reference.strip_prefix("refs/heads/")
        {
            return has_moved(branch, Some(target.at));
        }
        false
    }

    /// Finds whether each followed file is uncommitted. This must come before the look at the submodules'
    /// pointers, so that a commit in a submodule cannot hide from both.
    fn look_into_submodules(&mut self, stale: &mut Scope) -> BTreeMap<String, bool> {
        let mut found = BTreeMap::new();
        self.followed.retain(|path| {
            let is_uncommitted =
                submodule_of(&self.root, path).is_some_and(|(submodule, inner)| {
                    stale.add(submodule.into());
                    is_uncommitted(&self.root.join(submodule), inner).unwrap_or(false)
                });
            found.insert(path.clone(), is_uncommitted);
            is_uncommitted
        });
        found
    }

    fn head(&self) -> Option<gix::ObjectId> {
        self.position.commits.map(|commits| commits.head)
    }

    fn checked_out(&self) -> Option<gix::ObjectId> {
        self.position.commits.map(|commits| commits.checked_out)
    }

    fn base(&self) -> Option<gix::ObjectId> {
        self.position.commits.map(|commits| commits.base)
    }

    fn version_at_base(&self, repo: &Repository, path: &BStr) -> Version {
        let Some(base) = self.base() else {
            return Version::Absent;
        };
        match odb::entry(repo, base, path) {
            Ok(entry) => Version::stored(repo, entry),
            Err(_) => Version::Unreadable,
        }
    }

    fn move_to(&mut self, repo: &Repository, mut position: Position) {
        self.committed.clear();
        if let Some(Commits { head, base, .. }) = &mut position.commits {
            match odb::changes(repo, *base, *head) {
                Ok(changes) => self.committed = changes,
                // A treeless clone may lack the base's trees, and they are not ours to fetch.
                Err(_) => *base = *head,
            }
        }
        self.disturbed = match (&self.operation, position.commits) {
            (Some(operation), Some(commits)) => Disturbed::by(operation, repo, commits),
            _ => Disturbed::default(),
        };
        self.committed
            .extend(self.disturbed.committed_since.clone());
        let old_base = self.base();
        self.position = position;
        if self.base() != old_base {
            self.described.clear();
        }
    }

    /// Keeps what belongs in the footprint, in its order, and counts what had no room there.
    fn select(&self, sources: &mut Vec<(BString, ContentSource)>) -> u32 {
        let exclude = &self.options.exclude;
        sources.retain(|(path, _)| {
            !with_folders(path.as_bstr()).any(|prefix| exclude.is_match(prefix.to_path_lossy()))
        });
        let left_out = sources.len().saturating_sub(MAX_FILES);
        let is_untracked = |path: &BString| self.status.is_untracked(path.as_bstr());
        let tracked = sources
            .iter()
            .filter(|(path, _)| !is_untracked(path))
            .count();
        let room_for_untracked = MAX_FILES.saturating_sub(tracked);
        let mut untracked = 0;
        sources.retain(|(path, _)| {
            if !is_untracked(path) {
                return true;
            }
            untracked += 1;
            untracked <= room_for_untracked
        });
        sources.truncate(MAX_FILES);
        left_out.try_into().unwrap_or(u32::MAX)
    }

    /// The tracked files that have a secret's name. We look in the footprint too, because the index lacks a file
    /// that is deleted or that lies outside a sparse checkout.
    fn false_secrets(&self, footprint: &Footprint) -> BTreeSet<String> {
        let tracked = footprint
            .files()
            .iter()
            .filter(|file| file.committed || file.change == Change::Deleted);
        let tracked = tracked
            .map(|file| file.path.as_str())
            .filter(|path| has_secret_name(path));
        let all = tracked.chain(self.indexed_secret_names.iter().map(String::as_str));
        all.filter(|path| !self.status.is_outside_index((*path).into()))
            .map(String::from)
            .collect()
    }

    /// Brings `described` up to date for `sources`, and makes the footprint from it. Only the first
    /// `max_parsed_files` of the source files are parsed for symbols.
    fn footprint(
        &mut self,
        repo: &Repository,
        sources: &[(BString, ContentSource)],
        left_out: u32,
    ) -> Result<Footprint> {
        let commits = self.base().into_iter().chain(self.head()).collect();
        let paths = sources.iter().map(|(path, _)| path.as_bstr()).collect();
        let filtered = filters::filtered(repo, &commits, &paths)?;

        let mut known = std::mem::take(&mut self.described);
        let mut working_tree = WorkingTree::new(repo, &self.root)?;
        let mut parsed = 0;
        for &(ref path, source) in sources {
            if filtered.contains(path.as_bstr()) {
                self.described
                    .insert(path.clone(), Described::filtered(source));
                continue;
            }
            if symbols::can_parse(&path.to_str_lossy()) {
                parsed += 1;
            }
            let may_parse = parsed <= self.max_parsed_files;
            let current = known
                .remove(path)
                .filter(|_| !self.names.wants(path.as_bstr(), may_parse))
                .filter(|known| known.source == source && !known.is_filtered);
            let described = match current {
                Some(described) => described,
                None => {
                    let before = self.version_at_base(repo, path.as_bstr());
                    let after = source.read(repo, &mut working_tree, path.as_bstr());
                    self.names
                        .update(path.as_bstr(), &before, &after, may_parse);
                    Described::new(repo, path.as_bstr(), source, &before, &after)
                }
            };
            self.described.insert(path.clone(), described);
        }

        let mut deleted = Blobs::new();
        let mut added = Blobs::new();
        for (path, Described { change, blob, .. }) in &self.described {
            let blobs = if *change == Some(Change::Deleted) {
                &mut deleted
            } else {
                &mut added
            };
            if let Some(blob) = blob
                && let Ok(path) = path.to_str()
            {
                blobs.insert(path.to_owned(), *blob);
            }
        }
        let mut moved = self.moves.find(repo, &deleted, &added, |path| {
            self.described[BStr::new(path)]
                .source
                .read(repo, &mut working_tree, path.into())
        });

        let dated = self
            .described
            .iter()
            .filter(|(_, file)| file.taking.needs_date);
        let commits = self.base().zip(self.head());
        self.dates
            .update(repo, &self.root, commits, dated.map(|(path, _)| path));
        let is_read = |path: &BString| {
            self.described
                .get(path)
                .is_some_and(|file| !file.is_filtered)
        };
        self.names.retain(is_read);
        self.is_parsing = self.names.is_parsing();
        let analyses: Vec<_> = self
            .described
            .keys()
            .map(|path| self.names.of(path))
            .collect();
        let symbols = symbols::settle(analyses.into_iter());
        let mut files = Vec::new();
        for ((path, described), mut symbols) in self.described.iter().zip(symbols) {
            let taken = described.taking.taken.iter().cloned();
            symbols.add_facts(
                taken
                    .chain(self.dates.since(path.as_bstr()))
                    .map(Fact::Taken),
            );
            let path = path.to_string();
            let Some(change) = moved.remove(&path).or_else(|| described.change.clone()) else {
                continue;
            };
            files.push(ChangedFile {
                path: path.into(),
                committed: matches!(described.source, ContentSource::Committed(_)),
                change,
                symbols,
            });
        }
        let total = left_out.saturating_add(files.len() as u32);
        let trunk = self.position.target.as_ref().map(|target| target.tip);
        Ok(Footprint::new(
            Tips {
                head: self.head().map(wire_id),
                trunk: trunk.map(wire_id),
            },
            files,
            total,
        ))
    }
}
