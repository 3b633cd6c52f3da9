//! Random work is put in each of the four sources in turn, and our verdict is compared with that of
//! `git merge-tree`. Each seed has a folder of its own, so that one repository serves many.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use presence_tests::{Machine, Ran, World, eventually};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::tree::{ATTRIBUTES, Tree};
use super::{document, seeds};
use crate::sessions::text;

const SEEDS_PER_REPOSITORY: u64 = 50;
const SOURCES: [&str; 4] = ["session", "parked", "branch", "trunk"];
/// Two verdicts in a thousand may differ, since a peer's record has ranges and no content.
const VERDICTS_PER_DIFFERENCE: usize = 500;

#[test]
fn the_verdict_is_gits_from_every_source() {
    let seeds = seeds(0..300);
    let mut tally = Tally::default();
    for first in seeds.clone().step_by(SEEDS_PER_REPOSITORY as usize) {
        let end = seeds.end.min(first + SEEDS_PER_REPOSITORY);
        judge(first..end, &mut tally);
    }
    println!("{tally:?}");
    assert!(0 < tally.conflicts && tally.conflicts < tally.verdicts);
    let differences: usize = tally.missed.values().chain(tally.invented.values()).sum();
    assert!(differences <= tally.verdicts / VERDICTS_PER_DIFFERENCE);
}

#[derive(Debug, Default)]
struct Tally {
    verdicts: usize,
    /// The verdicts for which git stops.
    conflicts: usize,
    missed: BTreeMap<&'static str, usize>,
    invented: BTreeMap<&'static str, usize>,
}

/// What all the seeds of one repository have in common.
#[derive(Debug)]
struct Layout {
    /// Which of main's two commits each side starts from, ours first.
    starts: [usize; 2],
    directory_renames: &'static str,
    /// The other side is a worktree of our clone, and not another machine's checkout.
    is_worktree: bool,
}

impl Layout {
    fn of(seed: u64) -> Self {
        let number = (seed / SEEDS_PER_REPOSITORY) as usize;
        Self {
            starts: [[1, 1], [0, 1], [1, 0]][number % 3],
            directory_renames: ["conflict", "conflict", "true", "conflict", "false"][number % 5],
            is_worktree: number % 4 == 3,
        }
    }
}

/// One seed's history.
struct Case {
    /// The two commits of main.
    main: [Tree; 2],
    /// What each side has committed and what it has in its working tree, ours first.
    sides: [[Tree; 2]; 2],
}

impl Case {
    fn new(seed: u64, layout: &Layout) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let first = Tree::new(seed, rng);
        let mut second = first.clone();
        if rng.random() {
            second.change(rng);
        }
        let main = [first, second];
        let sides = layout.starts.map(|start| {
            let mut tree = main[start].clone();
            tree.log.clear();
            for _ in 0..rng.random_range(0..2) {
                tree.change(rng);
            }
            let committed = tree.clone();
            for _ in 0..rng.random_range(1..3) {
                tree.change(rng);
            }
            [committed, tree]
        });
        Self { main, sides }
    }
}

fn judge(seeds: Range<u64>, tally: &mut Tally) {
    let layout = Layout::of(seeds.start);
    let cases: BTreeMap<_, _> = seeds.map(|seed| (seed, Case::new(seed, &layout))).collect();
    let world = World::default();
    let [desk, theirs] = check_out(&world, &layout, &cases);
    let answers = answers(&desk, &theirs);

    desk.stop_daemon();
    commit(&desk);
    desk.git(&["fetch", "--quiet", "origin", "main"]);
    let conflicts = conflicts_between(&desk, "HEAD", "FETCH_HEAD");
    // A side that conflicts with main has no merge with the other that is theirs alone.
    let mut void = conflicts_between(&desk, "HEAD", "main");
    void.extend(conflicts_between(&desk, "FETCH_HEAD", "main"));

    for (source, answer) in SOURCES.into_iter().zip(answers) {
        let rows = answer["overlaps"].as_array().unwrap();
        for (seed, case) in cases.iter().filter(|(seed, _)| !void.contains(seed)) {
            let is_warning = |row: &Value| {
                row["level"] != "file" && Tree::seed_in(text(&row["path"])) == Some(*seed)
            };
            let git_stops = conflicts.contains(seed);
            tally.verdicts += 1;
            tally.conflicts += usize::from(git_stops);
            let (kind, counts) = match (git_stops, rows.iter().any(is_warning)) {
                (true, false) => ("missed", &mut tally.missed),
                (false, true) => ("invented", &mut tally.invented),
                _ => continue,
            };
            *counts.entry(source).or_default() += 1;
            println!(
                "seed {seed}, {source}: {kind}. {layout:?}\n  main: {:?}\n  ours: {:?}\n  theirs: {:?}\n  gaps: {}",
                case.main[1].log,
                case.sides[0][1].log,
                case.sides[1][1].log,
                answer["compared"]["gaps"]
            );
        }
    }
}

/// Returns our checkout and the other side's, each with its commit and its uncommitted work.
fn check_out(world: &World, layout: &Layout, cases: &BTreeMap<u64, Case>) -> [Machine; 2] {
    let author = world.machine("author");
    let setting = ["merge.directoryRenames", layout.directory_renames];
    author.git(&[&["config", "--global"], &setting[..]].concat());
    author.write(".gitattributes", ATTRIBUTES);
    for number in 0..2 {
        for case in cases.values() {
            case.main[number].write(&author.repo);
        }
        commit(&author);
    }
    author.git(&["push", "--quiet"]);

    let desk = world.machine("desk");
    let theirs = if layout.is_worktree {
        desk.git(&["worktree", "add", "--quiet", "--detach", "../linked"]);
        desk.at(desk.repo.with_file_name("linked"))
    } else {
        world.machine("laptop")
    };
    for (side, machine) in [&desk, &theirs].into_iter().enumerate() {
        let start = ["origin/main~", "origin/main"][layout.starts[side]];
        let branch = ["ours", "theirs"][side];
        machine.git(&["switch", "--quiet", "--no-track", "--create", branch, start]);
        for case in cases.values() {
            case.sides[side][0].write(&machine.repo);
        }
        commit(machine);
        for case in cases.values() {
            case.sides[side][1].write(&machine.repo);
        }
    }
    [desk, theirs]
}

/// Moves the other side's work through the sources, and returns our answer for each.
fn answers(desk: &Machine, theirs: &Machine) -> [Value; 4] {
    let check = |with| document(&desk.run(&["overlap", "--check", "--with", with, "--json"]));
    let once_published = |source, count: &str| {
        let look = || {
            theirs.run(&["overlap", "--check", "--with", "session"]);
            theirs.ok(&["publish"]);
            check(source)
        };
        eventually(source, look, |answer| answer["compared"][count] == 1)
    };
    desk.up(&["--no-direct"]);
    theirs.up(&["--no-direct"]);
    theirs.announce("rival", "Random work");
    let session = once_published("session", "sessions");

    commit(theirs);
    theirs.ok(&["end", "--session", "rival"]);
    let parked = once_published("parked", "parked");

    theirs.git(&["push", "--quiet", "origin", "theirs"]);
    let branch = check("branch");

    theirs.git(&["push", "--quiet", "--force", "origin", "theirs:main"]);
    [session, parked, branch, check("trunk")]
}

/// The commit is three hours old, so that it gives its checkout no session.
fn commit(machine: &Machine) {
    let line = "git add --all && git commit --quiet --allow-empty --message Work";
    let date = format!(
        "@{} +0000",
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - 3 * 3600
    );
    Ran::of(
        machine
            .command("sh")
            .args(["-c", line])
            .env("GIT_COMMITTER_DATE", date),
    )
    .ok();
}

/// The seeds in whose folders git would stop.
fn conflicts_between(machine: &Machine, one: &str, other: &str) -> BTreeSet<u64> {
    let merged = Ran::of(
        machine
            .command("git")
            .args(["merge-tree", "--write-tree", one, other]),
    );
    assert!(matches!(merged.code, Some(0 | 1)), "{merged:?}");
    // Git also says that a folder is in the way of a file that it then deletes cleanly. Where that
    // stops the merge, the file is among the unmerged ones, whose lines have a tab.
    let is_stop = |line: &&str| {
        line.contains('\t') || (line.starts_with("CONFLICT") && !line.contains("(file/directory)"))
    };
    let lines = merged.stdout.lines();
    lines.filter(is_stop).filter_map(Tree::seed_in).collect()
}
