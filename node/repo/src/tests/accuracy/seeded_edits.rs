//! Level `lines` against `git merge-file`, on random edits to real source files.

use std::fs;
use std::path::{Path, PathBuf};

use presence_proto::footprint::Language;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::compare::merge::lines::{self, Between};
use crate::git::{command, diff};

/// Edits fall this close to one line, since those spread over a file would hardly ever meet.
const SPREAD: usize = 20;

type Lines = Vec<String>;

#[test]
fn on_our_own_sources() {
    study(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), 400);
}

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO"]
fn on_another_repository() {
    let team = Team::new(&[]);
    study(&clone_of_studied_repository(&team).0, 5000);
}

fn study(folder: &Path, pairs: u64) {
    let sources = sources_in(folder);
    let team = Team::new(&[]);
    let conflicts = |ours: &Lines, base: &Lines, theirs: &Lines| {
        for (name, lines) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            team.scratch.write(name, lines.concat());
        }
        let mut merge = command::read_only(&team.scratch.0);
        !merge
            .args(["merge-file", "--quiet", "ours", "base", "theirs"])
            .status()
            .unwrap()
            .success()
    };

    let (mut one_base, mut two_bases) = (Score::default(), Score::default());
    for seed in 0..pairs {
        let rng = &mut StdRng::seed_from_u64(seed);
        let base = sources.choose(rng).unwrap();
        let focus = rng.random_range(0..base.len());
        // One pair in ten shares some edits, as after a cherry-pick.
        let start = if rng.random_ratio(1, 10) {
            edited(base, focus, rng)
        } else {
            base.clone()
        };
        let (ours, theirs) = (edited(&start, focus, rng), edited(&start, focus, rng));
        one_base.add(
            conflicts(&ours, base, &theirs),
            warns([base, &ours], [base, &theirs]),
        );

        // A conflict with the newer base itself is not one with our work.
        let newer_base = edited(&edited(base, focus, rng), focus / 2, rng);
        if !conflicts(&newer_base, base, &theirs) {
            let ours = edited(&newer_base, focus, rng);
            two_bases.add(
                conflicts(&ours, base, &theirs),
                warns([&newer_base, &ours], [base, &theirs]),
            );
        }
    }
    for (name, score) in [("one base", one_base), ("two bases", two_bases)] {
        println!("{name}: {score}");
        // In a small sample one miss is several percent, and the samples change with our sources.
        let allowance = if pairs < 1000 {
            100.0 * 3.0 / f64::from(score.real)
        } else {
            0.0
        };
        assert!(
            score.percent_found() + allowance >= 98.0 && score.percent_false() <= 10.0,
            "{name}: {score}"
        );
    }
}

fn sources_in(folder: &Path) -> Vec<Lines> {
    let (mut pending, mut files) = (vec![folder.to_owned()], Vec::<PathBuf>::new());
    while let Some(path) = pending.pop() {
        pending.extend(
            fs::read_dir(&path)
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path()),
        );
        files.extend(Language::of(&path.to_string_lossy()).map(|_| path));
    }
    files.sort();
    let texts = files
        .iter()
        .filter_map(|path| fs::read_to_string(path).ok());
    let sources = texts.map(|text| {
        text.split_inclusive('\n')
            .map(String::from)
            .collect::<Lines>()
    });
    sources.filter(|lines| lines.len() >= 4 * SPREAD).collect()
}

/// One to three edits. Copies and moves repeat lines, which is what makes a diff ambiguous.
fn edited(lines: &Lines, focus: usize, rng: &mut StdRng) -> Lines {
    let mut lines = lines.clone();
    for _ in 0..rng.random_range(1..=3) {
        let near = |rng: &mut StdRng, len: usize| {
            (focus + rng.random_range(0..2 * SPREAD))
                .saturating_sub(SPREAD)
                .min(len - 1)
        };
        let start = near(rng, lines.len());
        let block = start..lines.len().min(start + rng.random_range(1..=5));
        let fresh = format!("    let value = {};\n", rng.random::<u32>());
        match rng.random_range(0..7) {
            0 => lines[start] = fresh,
            1 => lines.insert(start, fresh),
            2 => lines.insert(start, "\n".into()),
            3 => lines[block]
                .iter_mut()
                .for_each(|line| line.insert_str(0, "    ")),
            4 => drop(lines.drain(block)),
            copy_or_move => {
                let taken = if copy_or_move == 5 {
                    lines[block].to_vec()
                } else {
                    lines.drain(block).collect()
                };
                let to = near(rng, lines.len());
                lines.splice(to..to, taken);
            }
        }
    }
    lines
}

/// Each side is its base and its new version.
fn warns(ours: [&Lines; 2], theirs: [&Lines; 2]) -> bool {
    let edits =
        |from: &Lines, to: &Lines| diff::edits(from.concat().as_bytes(), to.concat().as_bytes());
    let [our_hunks, their_hunks] = [ours, theirs]
        .map(|[base, new]| Vec::from_iter(edits(base, new).iter().map(|edit| edit.hunk)));
    let between = Between {
        to_ours: &edits(theirs[0], ours[0]),
        to_theirs: &edits(ours[0], theirs[0]),
    };
    lines::conflicts(&our_hunks, &their_hunks, &between).is_some_and(|hunks| !hunks.is_empty())
}
