//! The rules by which two sides take the same number, parent or key.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::footprint::Taken;
use presence_proto::text::Name;

use super::queue::{Claim, Queue, Seniority};
use super::sides::{File, Sides, folder};
use crate::compare::clash::{Clash, ClashKind};
use crate::git::odb;
use crate::numbers::{self, Entry, Existing, Number, Series};

/// A clash between our file and another side's.
pub struct Found<'a> {
    pub ours: &'a File,
    pub theirs: &'a File,
    pub line: Option<u32>,
    pub clash: Clash,
}

/// A file's claim to a number.
struct Claimant<'a> {
    file: &'a File,
    claim: Claim,
    line: Option<u32>,
}

/// A migration and one of its parents.
struct Child<'a> {
    file: &'a File,
    name: &'a Name,
    parent: &'a Name,
    line: u32,
}

pub struct Rules<'a> {
    sides: &'a Sides<'a>,
    /// The files of all sides, with ours first.
    files: &'a [File],
    /// The parents that each side's migrations name, by folder.
    parents: BTreeSet<(Option<usize>, &'a str, &'a Name)>,
    found: Vec<Found<'a>>,
}

impl<'a> Rules<'a> {
    pub fn apply(sides: &'a Sides<'a>, files: &'a [File]) -> Vec<Found<'a>> {
        let children = files.iter().flat_map(children);
        let parents =
            children.map(|child| (child.file.side, folder(&child.file.path), child.parent));
        let mut rules = Self {
            sides,
            files,
            parents: parents.collect(),
            found: Vec::new(),
        };
        rules.numbered_files();
        rules.same_parents();
        rules.field_numbers();
        rules.same_keys();
        rules.found
    }

    fn numbered_files(&mut self) {
        let mut all = BTreeMap::<Series, Vec<_>>::new();
        for file in self.files {
            for entry in Entry::along(&file.path) {
                if file.side.is_none() || all.contains_key(&entry.series) {
                    all.entry(entry.series).or_default().push((file, entry));
                }
            }
        }
        for (series, mut entries) in all {
            if entries.iter().all(|(file, _)| file.side.is_none()) {
                continue;
            }
            let [in_base, on_trunk] = [self.sides.ours.commits.0, self.sides.trunk].map(|commit| {
                let names = self.sides.names_in(commit, series.folder);
                Existing::new(series, &names.unwrap_or_default())
            });
            let numbering = in_base.numbering();
            entries.retain(|(file, entry)| {
                let is_new = file.side.is_some() || !in_base.has_number(&entry.number);
                is_new && entry.must_be_unique(numbering, children(file).next().is_some())
            });
            let mut queue = Queue::default();
            let mut claimants = Vec::new();
            for (file, entry) in entries {
                let claim = (entry.number.clone(), entry.title.to_owned());
                let seniority = if on_trunk.has(&entry) {
                    Seniority::Landed
                } else {
                    self.sides.seniority(file)
                };
                queue.add(claim.clone(), seniority, self.sides.is_in_checkout(file));
                claimants.push(Claimant {
                    file,
                    claim,
                    line: None,
                });
            }
            let moves = queue.new_numbers(on_trunk.last(), |number| on_trunk.has_number(number));
            self.same_numbers(
                ClashKind::DuplicateNumber,
                series.folder,
                &claimants,
                &queue,
                &moves,
            );
        }
    }

    fn field_numbers(&mut self) {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for file in self.files {
            for taken in &*file.taken {
                if let Taken::FieldNumber {
                    scope,
                    number,
                    field,
                    line,
                } = taken
                {
                    all.entry((&file.path, scope)).or_default().push(Claimant {
                        file,
                        claim: (Number::from(*number), field.to_string()),
                        line: Some(*line),
                    });
                }
            }
        }
        for ((path, scope), claimants) in all {
            let is_ours = |claimant: &Claimant| claimant.file.side.is_none();
            if !claimants.iter().any(is_ours) || claimants.iter().all(is_ours) {
                continue;
            }
            let mut queue = Queue::default();
            for Claimant { file, claim, .. } in &claimants {
                let is_in_checkout = self.sides.is_in_checkout(file);
                queue.add(claim.clone(), self.sides.seniority(file), is_in_checkout);
            }
            let entry = self.sides.entry(self.sides.trunk, path);
            let source = entry.and_then(|entry| odb::blob(self.sides.repo, entry.id));
            let on_trunk = numbers::field_numbers(path, &source.unwrap_or_default(), scope);
            let moves = queue.new_numbers(None, |number| {
                let number = u32::try_from(number.first_part()).unwrap_or(u32::MAX);
                on_trunk.iter().any(|range| range.contains(&number))
            });
            self.same_numbers(
                ClashKind::DuplicateFieldNumber,
                scope,
                &claimants,
                &queue,
                &moves,
            );
        }
    }

    /// Finds the claims of others to our numbers. One of each side's files stands for a claim: the
    /// last, so that it is a migration's `up` and not its `down`.
    fn same_numbers(
        &mut self,
        kind: ClashKind,
        scope: &str,
        claimants: &[Claimant<'a>],
        queue: &Queue,
        moves: &BTreeMap<Claim, Number>,
    ) {
        let mut by_number = BTreeMap::<_, BTreeMap<_, _>>::new();
        for claimant in claimants {
            let rivals = by_number.entry(&claimant.claim.0).or_default();
            rivals.insert((claimant.file.side, &claimant.claim), claimant);
        }
        for (number, rivals) in by_number {
            let (our_claimants, others): (Vec<&Claimant>, Vec<_>) = rivals
                .values()
                .partition(|claimant| claimant.file.side.is_none());
            for ours in our_claimants {
                for theirs in &others {
                    // A side that has both has dealt with it, or will hear of it from its own build.
                    let has_both = rivals.contains_key(&(theirs.file.side, &ours.claim))
                        || rivals.contains_key(&(None, &theirs.claim));
                    let is_for_trunk =
                        queue.has_landed(&theirs.claim) && !self.sides.is_trunk(theirs.file);
                    if has_both || is_for_trunk || self.are_joined(ours.file, theirs.file) {
                        continue;
                    }
                    let we_stay = queue.is_earlier(&ours.claim, &theirs.claim);
                    let later = if we_stay { theirs } else { ours };
                    self.add(
                        ours.file,
                        theirs.file,
                        ours.line,
                        Clash {
                            name: number.to_string().into(),
                            owner: Some(scope.into()),
                            kind: Some(kind),
                            new_name: moves.get(&later.claim).map(|free| free.to_string().into()),
                            we_define: we_stay,
                            their_path: theirs.file.path.clone(),
                        },
                    );
                }
            }
        }
    }

    fn same_parents(&mut self) {
        let mut by_parent = BTreeMap::<_, Vec<_>>::new();
        // One migration may be in a checkout and on its branch, and the earlier date is its own.
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for child in self.files.iter().flat_map(children) {
            by_path
                .entry(&child.file.path)
                .or_default()
                .push(child.file);
            let siblings = by_parent.entry((folder(&child.file.path), child.parent));
            siblings.or_default().push(child);
        }
        let sides = self.sides;
        let rank = |file: &'a File| {
            let copies = by_path[&file.path].iter();
            (copies.map(|copy| sides.seniority(copy)).min(), &file.path)
        };
        for siblings in by_parent.values() {
            for ours in siblings.iter().filter(|child| child.file.side.is_none()) {
                for theirs in siblings.iter().filter(|child| child.file.side.is_some()) {
                    let is_for_trunk = rank(theirs.file).0 == Some(Seniority::Landed)
                        && !sides.is_trunk(theirs.file);
                    if ours.file.path == theirs.file.path
                        || is_for_trunk
                        || self.are_joined(ours.file, theirs.file)
                    {
                        continue;
                    }
                    self.add(
                        ours.file,
                        theirs.file,
                        Some(ours.line),
                        Clash {
                            name: ours.parent.clone(),
                            owner: None,
                            kind: Some(ClashKind::DuplicateParent),
                            new_name: None,
                            we_define: rank(ours.file) < rank(theirs.file),
                            their_path: theirs.file.path.clone(),
                        },
                    );
                }
            }
        }
    }

    fn same_keys(&mut self) {
        let mut our_keys = BTreeMap::new();
        for file in self.files {
            for taken in &*file.taken {
                let Taken::Key {
                    name,
                    id,
                    place,
                    line,
                } = taken
                else {
                    continue;
                };
                if file.side.is_none() {
                    our_keys.insert((&file.path, id), (file, place, *line));
                } else if let Some(&(ours, our_place, line)) = our_keys.get(&(&file.path, id))
                    && our_place != place
                {
                    self.add(
                        ours,
                        file,
                        Some(line),
                        Clash {
                            name: name.clone(),
                            owner: None,
                            kind: Some(ClashKind::DuplicateKey),
                            new_name: None,
                            we_define: true,
                            their_path: file.path.clone(),
                        },
                    );
                }
            }
        }
    }

    /// Whether one side builds on the other's migration: it has that file too, or names it as a
    /// parent, as a merge migration does.
    fn are_joined(&self, ours: &'a File, theirs: &'a File) -> bool {
        let name = |file| children(file).next().map(|child| child.name);
        let builds_on = |side, file: &'a File| {
            let is_parent = |name| self.parents.contains(&(side, folder(&file.path), name));
            // Two sides may choose one id for their migrations, and each then builds on its own.
            self.sides.has(side, &file.path)
                || (name(ours) != name(theirs) && name(file).is_some_and(is_parent))
        };
        ours.path != theirs.path && (builds_on(None, theirs) || builds_on(theirs.side, ours))
    }

    fn add(&mut self, ours: &'a File, theirs: &'a File, line: Option<u32>, clash: Clash) {
        self.found.push(Found {
            ours,
            theirs,
            line,
            clash,
        });
    }
}

fn children(file: &File) -> impl Iterator<Item = Child<'_>> {
    file.taken.iter().filter_map(move |taken| match taken {
        Taken::Parent { name, parent, line } => Some(Child {
            file,
            name,
            parent,
            line: *line,
        }),
        _ => None,
    })
}
