//! Finds the conflicts between different paths: a new file in a folder that the other side has
//! renamed, and a file where the other side has a folder.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::text::RepoPath;

use super::contents::{self, Version};
use super::{Doubt, Merge, Outcome, Party, WHOLE_FILE};
use crate::compare::history::History;
use crate::compare::objects::FolderRenames;
use crate::compare::work::{File, Work};

/// A side's new files, each under the path that the merge gives it.
type Placed<'a> = BTreeMap<RepoPath, &'a File>;

/// The folders that `work` has removed, and in which `other` adds a file. As in git, a new subfolder
/// does not count.
pub fn removed<'a>(
    work: &Work,
    other: &'a Work,
    history: &mut History,
) -> BTreeMap<&'a str, Result<(), Doubt>> {
    let added = other.files.values().filter(|file| file.is_added());
    let folders: BTreeSet<_> = added.map(|file| folder_of(&file.path)).collect();
    let mut removed = BTreeMap::new();
    for folder in folders {
        if !work.files_in(folder).all(File::is_deleted) {
            continue;
        }
        let deleted = work.files_in(folder).count();
        if deleted == 0 || history.objects.folder_renames() == FolderRenames::Ignored {
            continue;
        }
        let mut bases = [work.base, other.base].into_iter().flatten();
        match bases.find_map(|base| history.has_more_files(base, folder, deleted)) {
            Some(true) => {}
            Some(false) => _ = removed.insert(folder, Ok(())),
            None => _ = removed.insert(folder, Err(Doubt::Missing)),
        }
    }
    removed
}

/// Where a removed folder has gone.
#[derive(Clone)]
enum Destination {
    Folder(String),
    /// As many of its files went to one folder as to another.
    Split,
    Unknown(Doubt),
}

impl<'a> Party<'a> {
    /// Where most files of each removed folder have gone, with one of the files that show it.
    fn destinations(&self) -> BTreeMap<&'a str, (Destination, &RepoPath)> {
        let mut found = BTreeMap::new();
        for (folder, is_removed) in &self.removed_folders {
            let mut votes = BTreeMap::<_, Vec<&RepoPath>>::new();
            for file in self.work.files_in(folder) {
                if let Some(new) = self.renames.new_paths.get(&file.path)
                    && let Some(subfolders) = folder_of(&file.path).strip_prefix(folder)
                    && let Some(to) = format!("/{}", folder_of(new)).strip_suffix(subfolders)
                {
                    let to = to.trim_start_matches('/').to_owned();
                    votes.entry(to).or_default().push(new);
                }
            }
            let most = votes.values().map(Vec::len).max();
            votes.retain(|_, files| Some(files.len()) == most);
            let is_tied = votes.len() > 1;
            let deleted = self.work.files_in(folder).next();
            let destination = match (votes.pop_first(), is_removed, deleted) {
                (Some((_, files)), Err(doubt), _) => (Destination::Unknown(*doubt), files[0]),
                (Some((_, files)), ..) if is_tied => (Destination::Split, files[0]),
                (Some((to, files)), ..) => (Destination::Folder(to), files[0]),
                (None, _, Some(file)) if self.renames.is_incomplete => {
                    (Destination::Unknown(self.work.doubt()), &file.path)
                }
                (None, ..) => continue,
            };
            found.insert(*folder, destination);
        }
        found
    }
}

impl Merge<'_, '_> {
    /// `followed` has the paths at which the two sides' files have been merged already.
    pub(super) fn folders(&mut self, ours: &Party, theirs: &Party, followed: &BTreeSet<&RepoPath>) {
        let mut found = Vec::new();
        let our_files = self.place(ours, theirs, &mut found);
        let our_count = found.len();
        let their_files = self.place(theirs, ours, &mut found);
        for (index, (added, moved, outcome)) in found.into_iter().enumerate() {
            if index < our_count {
                self.note(&added, &moved, outcome);
            } else {
                self.note(&moved, &added, outcome);
            }
        }
        for (path, our_file) in &our_files {
            for their_file in folders_of(path).filter_map(|folder| their_files.get(folder)) {
                self.note(&our_file.path, &their_file.path, WHOLE_FILE);
            }
            let Some(their_file) = their_files.get(path) else {
                continue;
            };
            if our_file.path == their_file.path || followed.contains(path) {
                continue;
            }
            let [our_version, their_version] =
                [(ours, our_file), (theirs, their_file)].map(|(party, file)| Version {
                    work: party.work,
                    before: None,
                    file: self.history.exact(party.work, file),
                });
            if let Some(outcome) = contents::merge(&our_version, &their_version, self.history) {
                self.note(&our_file.path, &their_file.path, outcome);
            }
        }
        for (path, their_file) in &their_files {
            for our_file in folders_of(path).filter_map(|folder| our_files.get(folder)) {
                self.note(&our_file.path, &their_file.path, WHOLE_FILE);
            }
        }
    }

    /// Moves the new files of `adder` along with the folders that `mover` has renamed. `found` gains
    /// each new file at which git would stop, with a file of the renamed folder.
    fn place<'a>(
        &mut self,
        adder: &Party<'a>,
        mover: &Party,
        found: &mut Vec<(RepoPath, RepoPath, Outcome)>,
    ) -> Placed<'a> {
        let destinations = mover.destinations();
        let moved_by_adder = adder.destinations();
        let mut placed = Placed::new();
        for file in adder.work.files.values().filter(|file| file.is_added()) {
            let mut path = file.path.clone();
            let renamed =
                folders_of(&file.path).find_map(|folder| destinations.get_key_value(folder));
            if let Some((folder, (destination, evidence))) = renamed {
                let outcome = match destination {
                    Destination::Unknown(doubt) => Some(Outcome::Unknown(*doubt)),
                    Destination::Split => Some(WHOLE_FILE),
                    // Git does not move a file into a folder that its own side has renamed.
                    Destination::Folder(to) if moved_by_adder.contains_key(to.as_str()) => None,
                    Destination::Folder(to) => {
                        let moved = format!("{to}{}", &file.path[folder.len()..]);
                        path = moved.trim_start_matches('/').into();
                        let is_followed =
                            self.history.objects.folder_renames() == FolderRenames::Followed;
                        if is_followed && !self.is_taken(adder.work, &path) {
                            None
                        } else {
                            Some(WHOLE_FILE)
                        }
                    }
                };
                if let Some(outcome) = outcome {
                    found.push((file.path.clone(), RepoPath::clone(evidence), outcome));
                }
            }
            placed.insert(path, file);
        }
        placed
    }

    /// Whether the side has a file at `path`.
    fn is_taken(&mut self, work: &Work, path: &RepoPath) -> bool {
        match work.files.get(path) {
            Some(file) => file.after.is_some(),
            None => {
                let stored = work.base.and_then(|base| self.history.entry(base, path));
                stored.flatten().is_some()
            }
        }
    }
}

/// The folder that holds `path`, which is empty for the root.
fn folder_of(path: &str) -> &str {
    folders_of(path).next().unwrap_or_default()
}

/// The folders that contain `path`, from the innermost outwards.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}
