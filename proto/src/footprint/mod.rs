//! A footprint is a checkout's difference from the base that its team shares, given as paths, line
//! ranges and symbol names, without any content.

mod change;
mod facts;
mod shapes;
mod symbols;
mod taken;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use change::{Change, Digest, Hunk, MAX_HUNKS, ObjectId};
pub use facts::{Fact, Facts, Part, Reach};
use serde::{Deserialize, Serialize};
pub use shapes::{Content, Mode, Shape, Shapes};
pub use symbols::{Broken, Definition, Language, Reference, Route, Symbols};
pub use taken::Taken;

use crate::record::encode;
use crate::text::{Name, RepoPath};
use crate::unmerged::Break;

/// This many files cover a long-lived branch, and with paths of usual length still fit one record.
pub const MAX_FILES: usize = 1000;

/// The changed files of one checkout. They are limited in number and sorted by path, whether the
/// footprint was built here or decoded from a peer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Unchecked")]
pub struct Footprint {
    tips: Tips,
    files: Vec<ChangedFile>,
    files_total: u32,
    /// Some of its facts did not fit in the record that brought it.
    #[serde(skip)]
    lacks_facts: bool,
}

/// The commits whose work a checkout already knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tips {
    pub head: Option<ObjectId>,
    /// The branch that this work will be merged into, as last fetched.
    pub trunk: Option<ObjectId>,
}

/// The change to one file. A rename is two of these: a deletion, and an addition or an edit of the
/// deleted blob.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: RepoPath,
    /// The whole change is in [`Tips::head`].
    pub committed: bool,
    pub change: Change,
    pub symbols: Symbols,
}

#[derive(Deserialize)]
struct Unchecked {
    tips: Tips,
    files: Vec<ChangedFile>,
    files_total: u32,
}

impl From<Unchecked> for Footprint {
    fn from(decoded: Unchecked) -> Self {
        Self::new(decoded.tips, decoded.files, decoded.files_total)
    }
}

impl Footprint {
    /// Keeps the first [`MAX_FILES`] of `files`. `files_total` also counts those left out.
    pub fn new(tips: Tips, mut files: Vec<ChangedFile>, files_total: u32) -> Self {
        let files_total = files_total.max(files.len().try_into().unwrap_or(u32::MAX));
        if files_total == 0 {
            return Self::default();
        }
        files.truncate(MAX_FILES);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        files.shrink_to_fit();
        for file in &mut files {
            file.change.enforce_limits();
            file.symbols.enforce_limits();
        }
        Self {
            tips,
            files,
            files_total,
            lacks_facts: false,
        }
    }

    pub fn tips(&self) -> Tips {
        self.tips
    }

    pub fn files(&self) -> &[ChangedFile] {
        &self.files
    }

    pub fn file(&self, path: &str) -> Option<&ChangedFile> {
        let index = self
            .files
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .ok()?;
        Some(&self.files[index])
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().map(|file| &file.path)
    }

    pub fn files_total(&self) -> u32 {
        self.files_total
    }

    /// What became of each broken definition, with its path and name.
    pub fn breaks(&self) -> impl Iterator<Item = (&RepoPath, &Name, &Break)> {
        self.files.iter().flat_map(|file| {
            file.symbols.facts().iter().filter_map(|fact| match fact {
                Fact::Breaks { name, how } => Some((&file.path, name, how)),
                _ => None,
            })
        })
    }

    /// Puts back what travelled beside a peer's footprint. Version 0.2.0 sends only `breaks`.
    pub fn with_facts(&self, facts: &Facts, breaks: &[(RepoPath, Name, Break)]) -> Self {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (path, fact) in facts.iter() {
            by_path.entry(path).or_default().push(fact);
        }
        for (path, name, how) in breaks {
            by_path.entry(path).or_default().push(Fact::Breaks {
                name: name.clone(),
                how: how.clone(),
            });
        }
        let mut whole = self.clone();
        for file in &mut whole.files {
            file.symbols
                .add_facts(by_path.remove(&file.path).unwrap_or_default());
        }
        whole.lacks_facts = facts.is_cut();
        whole
    }

    /// Whether names that did not fit this footprint could clash with those of `other`.
    pub fn lacks_names_for(&self, other: &Self) -> bool {
        let mut languages = Vec::new();
        for file in &other.files {
            let language = Language::of(&file.path);
            if file.symbols != Symbols::default() && !languages.contains(&language) {
                languages.push(language);
            }
        }
        self.files.iter().any(|file| {
            let language = Language::of(&file.path);
            if language.is_some() || self.lacks_facts {
                return (self.lacks_facts || file.symbols.is_cut())
                    && languages.contains(&language);
            }
            // The keys of a data file can clash only within it.
            let has_names = |twin: &ChangedFile| twin.symbols != Symbols::default();
            file.symbols.is_cut() && other.file(&file.path).is_some_and(has_names)
        })
    }

    /// Whether nothing differs from the base. A footprint that was shrunk to its total is not
    /// empty.
    pub fn is_empty(&self) -> bool {
        self.files_total == 0
    }

    /// The same paths and ranges, with nothing against which a guess at unpushed content could be tested.
    pub fn without_digests(&self, stand_in: Digest) -> Self {
        let mut public = self.clone();
        for file in &mut public.files {
            match &mut file.change {
                // Without a trunk the base may be an unpushed commit, and a blob's id is a digest too.
                Change::Edited { .. } if self.tips.trunk.is_none() => file.change = Change::Unknown,
                Change::Edited { hunks, .. } => {
                    for hunk in hunks {
                        hunk.digest = stand_in;
                    }
                }
                Change::Added(digest) | Change::Replaced(digest) => *digest = stand_in,
                Change::Unknown | Change::Deleted => {}
            }
        }
        public
    }

    /// Roughly halves the encoded size: symbols go first, then line ranges, then committed paths,
    /// then the other paths. Returns false when only the totals are left.
    pub fn shrink(&mut self) -> bool {
        if self.files.is_empty() {
            return false;
        }
        let wanted = encode(self).len() / 2;
        let mut saved = self.strip(wanted, |file| file.symbols.drop_names());
        saved += self.strip(wanted.saturating_sub(saved), |file| {
            file.change = Change::Unknown
        });
        if saved == 0 {
            self.files.sort_by_key(|file| file.committed);
            self.files.truncate(self.files.len() / 2);
            self.files.sort_by(|a, b| a.path.cmp(&b.path));
        }
        true
    }

    /// Applies `drop_detail` to the largest files until `wanted` bytes are saved, and returns the saving.
    fn strip(&mut self, wanted: usize, drop_detail: impl Fn(&mut ChangedFile)) -> usize {
        let mut by_size: Vec<_> = self
            .files
            .iter_mut()
            .map(|file| (encode(file).len(), file))
            .collect();
        by_size.sort_by_key(|(size, _)| Reverse(*size));
        let mut saved = 0;
        for (size, file) in by_size {
            if saved >= wanted {
                break;
            }
            drop_detail(file);
            saved += size - encode(file).len();
        }
        saved
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edited(index: usize, hunks: u32) -> ChangedFile {
        let hunks = (0..hunks)
            .map(|n| Hunk {
                start: n * 3,
                len: 1,
                digest: Digest(7),
            })
            .collect();
        let references = vec![Reference {
            name: "parse_header".into(),
            route: Route::Bare,
        }];
        ChangedFile {
            path: format!("src/file{index}.rs").into(),
            committed: index.is_multiple_of(2),
            change: Change::Edited {
                base: ObjectId::Sha1([1; 20]),
                hunks,
            },
            symbols: Symbols::new(Vec::new(), references, Vec::new()),
        }
    }

    fn footprint(files: usize) -> Footprint {
        Footprint::new(
            Tips::default(),
            (0..files).map(|index| edited(index, 5)).collect(),
            0,
        )
    }

    #[test]
    fn it_survives_postcard_and_json() {
        let sent = footprint(3);
        assert_eq!(
            postcard::from_bytes::<Footprint>(&encode(&sent)).unwrap(),
            sent
        );
        assert_eq!(
            serde_json::from_str::<Footprint>(&serde_json::to_string(&sent).unwrap()).unwrap(),
            sent
        );
    }

    #[test]
    fn decoding_sorts_cuts_and_counts() {
        let mut files: Vec<_> = (0..1500).map(|index| edited(index, 1)).collect();
        files[0] = edited(0, MAX_HUNKS as u32 + 1);
        let read: Footprint =
            postcard::from_bytes(&encode(&(Tips::default(), files, 2u32))).unwrap();
        assert_eq!(
            (read.paths().count(), read.files_total()),
            (MAX_FILES, 1500)
        );
        assert!(read.paths().is_sorted());
        assert_eq!(read.file("src/file0.rs").unwrap().change, Change::Unknown);
    }

    #[test]
    fn shrinking_drops_detail_then_committed_paths_and_keeps_the_total() {
        let mut footprint = footprint(100);
        let full = encode(&footprint).len();
        assert!(footprint.shrink());
        assert!(encode(&footprint).len() <= full * 6 / 10);
        assert_eq!(footprint.paths().count(), 100);

        let steps: Vec<_> = (0..20)
            .map_while(|_| footprint.shrink().then(|| footprint.files().to_vec()))
            .collect();
        let halved = steps.iter().find(|files| files.len() < 100).unwrap();
        assert!(
            halved
                .iter()
                .all(|file| !file.committed && file.change == Change::Unknown)
        );
        assert!(!footprint.shrink());
        assert_eq!(
            (footprint.paths().count(), footprint.files_total()),
            (0, 100)
        );
    }

    #[test]
    fn names_or_facts_that_do_not_fit_are_known_to_be_missing() {
        let mut files: Vec<_> = (0..50).map(|index| edited(index, 1)).collect();
        for file in &mut files {
            file.symbols.add_facts([Fact::UsesImport("routine".into())]);
        }
        let rare = Fact::DropsImport("rare".into());
        files[49].symbols.add_facts([rare.clone()]);
        let sent = Footprint::new(Tips::default(), files, 0);
        let received = |max_bytes| {
            let facts = Facts::of(&sent, max_bytes, |_| false).encode();
            assert!(facts.len() <= max_bytes);
            footprint(50).with_facts(&Facts::decode(&facts), &[])
        };
        let ours = footprint(1);
        assert!(!received(4096).lacks_names_for(&ours));

        let cut = received(100);
        assert_eq!(cut.file("src/file49.rs").unwrap().symbols.facts(), [rare]);
        assert!(cut.lacks_names_for(&ours));
        assert!(!cut.lacks_names_for(&Footprint::default()));

        let mut shrunk = sent.clone();
        shrunk.shrink();
        assert!(shrunk.lacks_names_for(&ours));
    }

    proptest! {
        #[test]
        fn damaged_bytes_decode_to_a_sorted_footprint_or_an_error(at: prop::sample::Index, byte: u8) {
            let mut bytes = encode(&footprint(4));
            *at.get_mut(&mut bytes) = byte;
            if let Ok(read) = postcard::from_bytes::<Footprint>(&bytes) {
                prop_assert!(read.paths().is_sorted());
                prop_assert!(read.files_total() as usize >= read.files().len());
            }
        }
    }
}
