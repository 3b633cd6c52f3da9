//! Clean merges that break: each row of the table in `symbols::pairs`, with its sound twins.
//!
//! The changes are compared by name alone, and one side's facts go through their encoding first, as
//! a peer's do.

mod csharp;
mod go;
mod java;
mod python;
mod rust;
mod typescript;

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::footprint::{Change, ChangedFile, Facts, Footprint, Tips};

use crate::symbols::{analyse, pairs, settle};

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
    let defining_side = footprint(base, defining);
    let mut wrong = Vec::new();
    for &(edit, expected) in cases {
        let found = clashes(&defining_side, &as_received(&footprint(base, &[edit])));
        if found != expected {
            wrong.push(format!("{edit:?}\n  gave {found:?}, and not {expected:?}"));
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

fn footprint(base: Files, edits: &[Edit]) -> Footprint {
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
    let analyses = changed.iter();
    let analyses: Vec<_> = analyses
        .map(|(path, text)| analyse(path, old(path).as_bytes(), text.as_bytes()).unwrap())
        .collect();
    let files = changed.keys().zip(settle(analyses.iter()));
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
