//! Replays real merges: the footprints of both parents, against what `git merge-tree` reports.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::compare::{Comparer, Level};

const MERGES: usize = 200;

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO"]
fn replay() {
    let team = Team::new(&[]);
    let clone = clone_of_studied_repository(&team);
    let mut comparer = Comparer::new(&clone.0);
    let (mut by_file, mut by_merge) = (Score::default(), Score::default());
    let (mut missed_altogether, mut symbol_warnings, mut sizes) = (0, 0, Vec::new());

    let merges = Merge::all(&clone).filter(|merge| merge.is_contested(&clone));
    for Merge {
        id: merge,
        base,
        parents,
    } in merges.take(MERGES)
    {
        clone.git(&format!("update-ref refs/remotes/origin/main {base}"));
        let [ours, theirs] = parents.each_ref().map(|parent| {
            clone.git(&format!("checkout --force --detach {parent}"));
            clone.scan().footprint
        });
        sizes.extend(
            [&ours, &theirs].map(|footprint| postcard::to_stdvec(footprint).unwrap().len()),
        );
        for overlap in comparer
            .overlaps(&ours, &theirs)
            .iter()
            .filter(|row| row.level == Level::Symbol)
        {
            symbol_warnings += 1;
            println!("{merge}: {overlap:?}");
        }

        // A row shows only its highest level, and here the lines are on trial.
        let rows = comparer.overlaps(&without_symbols(&ours), &without_symbols(&theirs));
        let levels: BTreeMap<_, _> = rows
            .iter()
            .map(|row| (row.path.as_str(), row.level))
            .collect();
        let conflicts = text_conflicts(&clone, &parents);
        let shared = ours
            .paths()
            .filter(|path| theirs.file(path).is_some())
            .map(|path| path.as_str());
        for path in shared
            .chain(conflicts.iter().map(String::as_str))
            .collect::<BTreeSet<_>>()
        {
            let (is_real, level) = (conflicts.contains(path), levels.get(path).copied());
            by_file.add(is_real, level == Some(Level::Lines));
            missed_altogether += u32::from(is_real && level.is_none());
            if is_real != (level == Some(Level::Lines)) {
                let in_both = ours.file(path).is_some() && theirs.file(path).is_some();
                println!(
                    "{merge}: {path}: conflict {is_real}, level {level:?}, in both footprints {in_both}"
                );
            }
        }
        by_merge.add(
            !conflicts.is_empty(),
            levels.values().any(|level| *level == Level::Lines),
        );
    }
    sizes.sort();
    println!(
        "files: {by_file}; {missed_altogether} conflicts had no row at all\nmerges: {by_merge}"
    );
    println!("symbol warnings: {symbol_warnings}");
    println!(
        "footprint bytes: median {}, largest {}",
        sizes[sizes.len() / 2],
        sizes[sizes.len() - 1]
    );
    assert_eq!(
        by_merge.cases as usize, MERGES,
        "the repository has too few merges"
    );
}

fn text_conflicts(clone: &Checkout, [ours, theirs]: &[String; 2]) -> BTreeSet<String> {
    let report = local::ask(
        &clone.0,
        &["merge-tree", "--write-tree", "-z", ours, theirs],
    )
    .unwrap()
    .unwrap();
    let fields: Vec<_> = report.split('\0').collect();
    fields
        .windows(2)
        .filter(|pair| pair[1] == "CONFLICT (contents)")
        .map(|pair| pair[0].to_owned())
        .collect()
}

fn without_symbols(footprint: &Footprint) -> Footprint {
    let files = footprint.files().iter().map(|file| ChangedFile {
        symbols: Symbols::default(),
        ..file.clone()
    });
    Footprint::new(footprint.tips(), files.collect(), footprint.files_total())
}
