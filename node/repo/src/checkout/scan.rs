//! Keeps one checkout's snapshot current, reading again only what changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use gix::Repository;
use gix::bstr::{BStr, BString, ByteSlice};
use presence_proto::footprint::{Change, ChangedFile, Fact, Footprint, MAX_FILES, Mode, Tips};
use presence_proto::time::Timestamp;

use super::describe::{self, Version, WorkingTree};
use super::disk::head_of;
use super::moves::Moves;
use super::names::Names;
use super::operation::{Disturbed, Operation};
use super::position::{Commits, Position};
use super::shared::Refs;
use super::status::{Scope, Status, is_uncommitted, submodule_of};
use super::taken::{Dates, Taking};
use super::{Options, Snapshot, filters};
use crate::checkout::has_secret_name;
use crate::compare::work::{Edits, File, Work};
use crate::git::odb;
use crate::git::odb::{Entry, wire_id};
use crate::numbers;
use crate::paths::with_folders;
use crate::symbols;

/// Parsing takes milliseconds for each file, so a sweeping change gets symbols for its newest files.
const MAX_PARSED_FILES: usize = 300;
/// A scan starts again when `HEAD` moves under it, this many times at most.
const MAX_TRIES: usize = 5;

/// A larger untracked file is usually generated, so a scan reads it only if it may be a renamed one.
const MAX_UNTRACKED_BYTES: u64 = 2 << 20;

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
    /// The changed files that the footprint leaves out, and that no scan reads.
    unlisted: BTreeMap<BString, (ContentSource, File)>,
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
        is_executable: bool,
    },
}

impl ContentSource {
    fn in_working_tree(root: &Path, path: &BStr) -> Self {
        let full = root.join(path.to_path_lossy());
        match full.symlink_metadata() {
            Ok(file) => Self::WorkingTree {
                modified: file.modified().ok(),
                len: Some(file.len()),
                is_executable: presence_system::is_executable(&file),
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
                    is_executable: false,
                }
            }
        }
    }

    fn read(
        self,
        repo: &Repository,
        working_tree: &mut WorkingTree,
        path: &BStr,
        max_bytes: u64,
    ) -> Version {
        match self {
            Self::Committed(entry) | Self::Stashed(entry) => Version::stored(repo, entry),
            Self::WorkingTree { .. } => working_tree.read(path, max_bytes),
        }
    }

    fn look(self, working_tree: &WorkingTree, path: &BStr) -> Version {
        match self {
            Self::Committed(entry) | Self::Stashed(entry) => Version::unread(entry),
            Self::WorkingTree { .. } => working_tree.look(path),
        }
    }

    fn file(self, path: &BStr, before: &Version, after: &Version, edits: Edits) -> File {
        File {
            edits,
            is_committed: matches!(self, Self::Committed(_)),
            ..File::new(path.to_string().into(), before.item(), after.item())
        }
    }

    fn is_deletion(&self) -> bool {
        matches!(
            self,
            Self::Committed(None) | Self::Stashed(None) | Self::WorkingTree { len: None, .. }
        )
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
    file: File,
    taking: Taking,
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
            unlisted: BTreeMap::new(),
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
        for tries in 1.. {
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
            // A commit between those two looks would leave its files neither committed nor uncommitted.
            if self.operation.is_some() || head_of(repo, &self.root)? == self.checked_out() {
                break;
            }
            ensure!(
                tries < MAX_TRIES,
                "`HEAD` moves at every look. Ask again once git has finished"
            );
            stale = Stale::EVERYTHING;
        }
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
        self.see_through_operation(&mut sources);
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
        let mut selected = sources.clone();
        let left_out = self.select(&mut selected);
        let root = self.root.clone();
        let mut working_tree = WorkingTree::new(repo, &root)?;
        self.describe(repo, &mut working_tree, &selected)?;
        let work = self.work(repo, &mut working_tree, sources);
        let footprint = self.footprint(repo, &work, left_out);
        let changed = work.files.keys().map(|path| Path::new(path.as_str()));
        let attributes = odb::attribute_stamps(repo, &root, changed);
        let filtered = self
            .described
            .iter()
            .filter(|(_, described)| described.is_filtered);
        Ok(Snapshot {
            false_secrets: self.false_secrets(&footprint),
            work: Arc::new(work),
            footprint: Arc::new(footprint),
            left_out,
            is_parsing: self.is_parsing,
            unparsed: self.names.unparsed(),
            attributes,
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
            is_interrupted: self.operation.is_some(),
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
    fn see_through_operation(&self, sources: &mut Vec<(BString, ContentSource)>) {
        if self.operation.is_none() {
            return;
        }
        sources.retain(|(path, _)| !self.disturbed.contains(path.as_bstr(), &self.status));
        for (path, entry) in &self.disturbed.stashed {
            sources.push((path.clone(), ContentSource::Stashed(*entry)));
        }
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

    /// The version has no content yet. If the base cannot be read, it is taken to have a file there.
    fn version_at_base(&self, repo: &Repository, path: &BStr) -> Version {
        let entry = self
            .base()
            .map_or(Ok(None), |base| odb::entry(repo, base, path));
        entry.map(Version::unread).unwrap_or(Version {
            mode: Some(Mode::File),
            ..Version::default()
        })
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
            self.unlisted.clear();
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

    /// Brings `described` up to date for `sources`. Only the first `max_parsed_files` of the source
    /// files are parsed for symbols.
    fn describe(
        &mut self,
        repo: &Repository,
        working_tree: &mut WorkingTree,
        sources: &[(BString, ContentSource)],
    ) -> Result<()> {
        let commits = self.base().into_iter().chain(self.head()).collect();
        let paths = sources.iter().map(|(path, _)| path.as_bstr()).collect();
        let filtered = filters::filtered(repo, &commits, &paths)?;

        let has_deletion = sources.iter().any(|(_, source)| source.is_deletion());
        let mut known = std::mem::take(&mut self.described);
        let mut parsed = 0;
        let mut data_files = 0;
        for &(ref path, source) in sources {
            let path = path.as_bstr();
            let is_filtered = filtered.contains(path);
            if !is_filtered && symbols::can_parse(&path.to_str_lossy()) {
                parsed += 1;
            }
            if numbers::is_data(&path.to_str_lossy()) {
                data_files += 1;
            }
            let may_parse = parsed <= self.max_parsed_files;
            let reads_keys = data_files <= self.max_parsed_files;
            let current = known
                .remove(path)
                .filter(|_| !self.names.wants(path, may_parse))
                .filter(|known| known.source == source && known.is_filtered == is_filtered)
                .filter(|known| !known.taking.is_put_off || !reads_keys)
                .filter(|known| known.file.edits != Edits::Unread || !has_deletion);
            if let Some(current) = current {
                self.described.insert(path.into(), current);
                continue;
            }
            let before = self.version_at_base(repo, path);
            let (file, taking) = if is_filtered {
                // Nothing may be read from a filtered file.
                let after = source.look(working_tree, path);
                let file = source.file(path, &before, &after, Edits::Untold);
                (file, Taking::default())
            } else {
                let max_bytes = if self.status.is_untracked(path) && !has_deletion {
                    MAX_UNTRACKED_BYTES
                } else {
                    odb::MAX_FILE_BYTES
                };
                let before = before.with_content(repo);
                let after = source.read(repo, working_tree, path, max_bytes);
                self.names.update(path, &before, &after, may_parse);
                let file = source.file(path, &before, &after, describe::edits(&before, &after));
                (file, Taking::read(repo, path, &before, &after, reads_keys))
            };
            let described = Described {
                source,
                is_filtered,
                file,
                taking,
            };
            self.described.insert(path.into(), described);
        }
        Ok(())
    }

    /// Puts the described files, with their renames, together with the rest of `sources`.
    fn work(
        &mut self,
        repo: &Repository,
        working_tree: &mut WorkingTree,
        sources: Vec<(BString, ContentSource)>,
    ) -> Work {
        let (filtered, readable): (Vec<_>, Vec<_>) = self
            .described
            .iter()
            .partition(|(_, file)| file.is_filtered);
        let named = |file: &File| (file.path.clone(), file.clone());
        let mut files: BTreeMap<_, _> = readable.iter().map(|(_, it)| named(&it.file)).collect();
        let has_followed_all = self.moves.follow(&mut files, |file| {
            let version = Version::unread(file.after.or(file.before).and_then(Entry::of));
            let version = version.with_content(repo);
            if version.content.is_some() || file.is_deleted() {
                return version;
            }
            working_tree.read(file.path.as_str().into(), odb::MAX_FILE_BYTES)
        });
        let may_hide_rename = filtered.iter().any(|(_, it)| it.file.is_deleted())
            && filtered.iter().any(|(_, it)| it.file.is_added());
        files.extend(filtered.iter().map(|(_, it)| named(&it.file)));

        let mut known = std::mem::take(&mut self.unlisted);
        for (path, source) in sources {
            if self.described.contains_key(&path) {
                continue;
            }
            let file = match known.remove(&path) {
                Some((known, file)) if known == source => file,
                _ => {
                    let before = self.version_at_base(repo, path.as_bstr());
                    let after = source.look(working_tree, path.as_bstr());
                    source.file(path.as_bstr(), &before, &after, Edits::Unread)
                }
            };
            files.insert(file.path.clone(), file.clone());
            self.unlisted.insert(path, (source, file));
        }
        files.retain(|_, file| file.before.is_some() || file.after.is_some());
        let trunk = self.position.target.as_ref().map(|target| target.tip);
        let pushed = self.position.commits.and_then(|commits| commits.pushed);
        Work {
            base: self.base().map(wire_id),
            tips: Tips {
                head: self.head().map(wire_id),
                trunk: trunk.map(wire_id),
            },
            pushed: pushed.map(wire_id),
            root: Some(self.root.clone()),
            files,
            has_all_renames: has_followed_all && !may_hide_rename,
        }
    }

    /// The described files of `work`, as a record tells them.
    fn footprint(&mut self, repo: &Repository, work: &Work, left_out: u32) -> Footprint {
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
        let awaited = self.names.awaited();
        self.is_parsing = !awaited.is_empty();
        let analyses: Vec<_> = self
            .described
            .keys()
            .map(|path| self.names.of(path))
            .collect();
        let symbols = symbols::settle(analyses.into_iter());
        let mut files = Vec::new();
        for ((path, described), mut symbols) in self.described.iter().zip(symbols) {
            let takings = &described.taking.takings;
            if takings.is_cut || awaited.contains(path) || self.names.is_unparsed(path) {
                symbols.mark_cut();
            }
            let taken = takings.taken.iter().cloned();
            symbols.add_facts(
                taken
                    .chain(self.dates.since(path.as_bstr()))
                    .map(Fact::Taken),
            );
            let Some(file) = work.files.get(&described.file.path) else {
                continue;
            };
            let mut told = ChangedFile {
                symbols,
                ..file.told()
            };
            if described.is_filtered {
                told.change = Change::Unknown;
            }
            files.push(told);
        }
        let total = left_out.saturating_add(files.len() as u32);
        Footprint::new(work.tips, files, total)
    }
}
