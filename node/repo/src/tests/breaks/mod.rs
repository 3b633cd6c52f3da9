//! Clean merges that break: each row of the table in `symbols::pairs`, with its sound twins.
//!
//! The changes are compared by name alone. Each case is tried as a peer would send it, and as a branch
//! would be skimmed, so that neither the encoding nor the filter can hide it.

mod csharp;
mod go;
mod java;
mod python;
mod rust;
mod typescript;

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::footprint::{Change, ChangedFile, Facts, Footprint, Tips};

use crate::symbols::{Analysis, ChangedWords, OurNames, analyse, pairs, settle};

#[derive(Clone, Copy, Debug)]
enum Edit<'a> {
    /// Replaces the first occurrence of a text in a file.
    Swap(&'a str, &'a str, &'a str),
    /// Appends to a file, which need not exist.
    Add(&'a str, &'a str),
    Move(&'a str, &'a str),
}

type Files<'a> = &'a [(&'a str, &'a str)];

/// One side's change, and the other side's additions, each with the clashes that it draws.
fn check(base: Files, defining: &[Edit], cases: &[(Edit, &str)]) {
    let definer = Side::of(base, defining);
    let defining_side = definer.footprint();
    let mut wrong = Vec::new();
    for &(edit, expected) in cases {
        let user = Side::of(base, &[edit]);
        let using_side = user.footprint();
        let ways = [
            (
                "a peer's use",
                clashes(&defining_side, &as_received(&using_side)),
            ),
            (
                "a branch's use",
                clashes(&defining_side, &user.skimmed(&defining_side)),
            ),
            (
                "a branch's change",
                clashes(&definer.skimmed(&using_side), &using_side),
            ),
        ];
        for (way, found) in ways {
            if found != expected {
                wrong.push(format!(
                    "{edit:?}\n  gave {found:?} for {way}, and not {expected:?}"
                ));
            }
        }
    }
    assert!(
        wrong.is_empty(),
        "{defining:?} against\n{}",
        wrong.join("\n")
    );
}

fn clashes(defining: &Footprint, using: &Footprint) -> String {
    let mut found = BTreeSet::new();
    for pair in pairs(defining, using) {
        if pair.suspect.is_none_or(|suspect| suspect.is_likely_by_name) {
            found.insert(format!("{:?} {}", pair.kind.unwrap(), pair.definition.name));
        }
    }
    Vec::from_iter(found).join(", ")
}

/// The changed files of one side.
struct Side<'a>(Vec<Changed<'a>>);

struct Changed<'a> {
    path: &'a str,
    words: ChangedWords,
    analysis: Analysis,
}

impl<'a> Side<'a> {
    fn of(base: Files, edits: &[Edit<'a>]) -> Self {
        let before: BTreeMap<_, _> = base.iter().copied().collect();
        let old = |path| before.get(path).copied().unwrap_or_default();
        let mut changed = BTreeMap::new();
        for &edit in edits {
            let (Edit::Swap(path, ..) | Edit::Add(path, _) | Edit::Move(path, _)) = edit;
            let text = changed.entry(path).or_insert_with(|| old(path).to_owned());
            match edit {
                Edit::Swap(_, from, to) => {
                    assert!(text.contains(from), "{edit:?}");
                    *text = text.replacen(from, to, 1);
                }
                Edit::Add(_, more) => text.push_str(more),
                Edit::Move(_, to) => {
                    let text = std::mem::take(text);
                    changed.insert(to, text);
                }
            }
        }
        let read = |(path, text): (&'a str, String)| Changed {
            path,
            words: ChangedWords::of(path, old(path).as_bytes(), text.as_bytes()),
            analysis: analyse(path, old(path).as_bytes(), text.as_bytes()).unwrap(),
        };
        Self(changed.into_iter().map(read).collect())
    }

    fn footprint(&self) -> Footprint {
        settled(self.0.iter().collect())
    }

    /// The footprint of only those files that are parsed of a branch, for a comparison with `ours`.
    fn skimmed(&self, ours: &Footprint) -> Footprint {
        let names = OurNames::of(ours);
        let is_wanted = |file: &&Changed| names.may_clash_with(file.path, &file.words);
        let explains = |file: &&Changed| {
            let mut wanted = self.0.iter().filter(is_wanted);
            wanted.any(|wanted| file.words.may_explain(&wanted.analysis, Some(&names)))
        };
        settled(
            self.0
                .iter()
                .filter(|file| is_wanted(file) || explains(file))
                .collect(),
        )
    }
}

fn settled(changed: Vec<&Changed>) -> Footprint {
    let symbols = settle(changed.iter().map(|file| &file.analysis));
    let files = changed.iter().map(|file| &file.path).zip(symbols);
    let files = files.map(|(path, symbols)| ChangedFile {
        path: (*path).into(),
        committed: false,
        change: Change::Unknown,
        symbols,
    });
    Footprint::new(Tips::default(), files.collect(), 0)
}

fn as_received(sent: &Footprint) -> Footprint {
    let bare: Footprint = postcard::from_bytes(&postcard::to_stdvec(sent).unwrap()).unwrap();
    let facts = Facts::decode(&Facts::of(sent, usize::MAX, |_| false).encode());
    let received = bare.with_facts(&facts, &[]);
    assert_eq!(received, *sent);
    received
}
