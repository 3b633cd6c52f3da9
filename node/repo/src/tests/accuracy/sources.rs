//! Replays real merges with the other side landed, pushed and parked in turn.

use std::collections::BTreeSet;

use super::*;
use crate::branches::{Branch, Inventory, Merger};
use crate::checkout::scan::Scanner;
use crate::checkout::{Options, Snapshot};
use crate::compare::overlap::Overlap;
use crate::compare::{Comparer, Level, Liveness};

const SOURCES: [&str; 3] = ["trunk", "branch", "parked"];
const CONFLICTING: usize = 30;
const CLEAN: usize = 60;

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO"]
fn replay() {
    let team = Team::new(&[]);
    let clone = clone_of_studied_repository(&team);
    let (mut conflicting, mut clean) = (0..CONFLICTING, 0..CLEAN);
    let mut scores = SOURCES.map(|_| Score::default());
    for merge in Merge::all(&clone) {
        let conflicts = conflicts(&clone, &merge);
        let is_wanted = match conflicts.is_empty() {
            true => !clean.is_empty() && merge.is_contested(&clone) && clean.next().is_some(),
            false => conflicting.next().is_some(),
        };
        if !is_wanted {
            continue;
        }
        for ((source, score), warned) in SOURCES
            .iter()
            .zip(&mut scores)
            .zip(warnings(&clone, &merge))
        {
            score.add(!conflicts.is_empty(), !warned.is_empty());
            if conflicts.is_empty() != warned.is_empty() {
                println!(
                    "{} as {source}: git reports {conflicts:?}, and we {warned:?}",
                    merge.id
                );
            }
        }
        if conflicting.is_empty() && clean.is_empty() {
            break;
        }
    }
    for (
        source,
        Score {
            cases,
            real,
            found,
            false_warnings,
        },
    ) in SOURCES.iter().zip(&scores)
    {
        println!(
            "{source}: {found} of {real} conflicting, {false_warnings} of {} clean",
            cases - real
        );
    }
    assert!(
        scores[0].real > 0,
        "the repository has no merge that conflicts"
    );
}

/// Each kind of conflict that git reports, with its first path.
fn conflicts(
    clone: &Checkout,
    Merge {
        parents: [theirs, ours],
        ..
    }: &Merge,
) -> BTreeSet<String> {
    let attributes = format!("--attr-source={ours}");
    let merge = [
        &*attributes,
        "merge-tree",
        "--write-tree",
        "-z",
        ours,
        theirs,
    ];
    let report = local::ask(&clone.0, &merge).unwrap().unwrap();
    let fields: Vec<_> = report.split('\0').collect();
    let is_kind = |field: &str| field.starts_with("CONFLICT") && !field.contains(':');
    fields
        .windows(2)
        .filter(|pair| is_kind(pair[1]))
        .map(|pair| pair.join(" "))
        .collect()
}

/// The paths at the level `lines` for each of [`SOURCES`]. We are on the branch that was merged in.
fn warnings(
    clone: &Checkout,
    Merge {
        base,
        parents: [theirs, ours],
        ..
    }: &Merge,
) -> [Vec<String>; 3] {
    clone.git(&format!("update-ref refs/remotes/origin/main {base}"));
    // Uncommitted, so that its footprint names no commit which a peer would lack.
    clone.git(&format!("checkout --force --detach {theirs}"));
    clone.git(&format!("reset --soft {base}"));
    let parked = scan_without_symbols(clone).footprint;
    clone.git(&format!("checkout --force --detach {ours}"));
    let snapshot = scan_without_symbols(clone);
    assert_eq!(snapshot.base.as_ref(), Some(base));

    let merged_with = |branches: &[(&str, &String)]| {
        let mut inventory = Inventory::default();
        inventory.objects = clone.0.clone();
        inventory.branches = branches
            .iter()
            .map(|(name, tip)| branch(name, tip))
            .collect();
        let mut merger = Merger::new(&clone.0);
        let verdicts = merger.compare(&snapshot, &inventory);
        assert_eq!(merger.gaps(), []);
        verdicts
            .into_iter()
            .flat_map(|verdict| verdict.overlaps)
            .collect()
    };
    let mut comparer = Comparer::new(&clone.0);
    let mut lookup = comparer.open();
    let overlaps: [Vec<Overlap>; 3] = [
        merged_with(&[("main", theirs)]),
        merged_with(&[("main", base), ("topic", theirs)]),
        lookup
            .compare(&snapshot.footprint, &parked, Liveness::Parked)
            .overlaps,
    ];
    overlaps.map(|mut overlaps| {
        lookup.annotate(&mut overlaps);
        overlaps
            .iter()
            .filter(|it| it.level == Level::Lines)
            .map(|it| it.path.to_string())
            .collect()
    })
}

/// A row shows only its highest level, so `symbol` would hide `lines`.
fn scan_without_symbols(clone: &Checkout) -> Snapshot {
    let mut scanner = Scanner::new(clone.0.clone(), clone.0.clone(), Options::default());
    scanner.max_parsed_files = 0;
    clone.scan_by(&mut scanner)
}

fn branch(name: &str, tip: &str) -> Branch {
    Branch {
        name: format!("origin/{name}"),
        short_name: name.into(),
        is_trunk: name == "main",
        tip: tip.parse().unwrap(),
        author: Default::default(),
        at: presence_system::now(),
    }
}
