//! Studies that replay the merges of any repository through the real program.
//!
//! ```sh
//! PRESENCE_STUDY_REPO=../flask cargo test --workspace --test e2e merges::conflicts -- --ignored --nocapture
//! ```
//!
//! `PRESENCE_STUDY_MERGES` asks for another number than 100, and `PRESENCE_STUDY_SOURCE` puts the first parent
//! on a `branch` or in a `session`. The figures in `docs/performance.md` are from these repositories:
//!
//! - `conflicts`: pallets/flask `2ac89889`.
//! - `numbered`, with a glob of the migrations in `PRESENCE_STUDY_FILES`: navikt/familie-ba-sak `5978c920ff`
//!   (50 merges), alphagov/notifications-api `8ea236603` (25) and python/pythondotorg `0a7e8d1f` (12).
//! - `clean`: kubernetes-sigs/kind `fed26882` (200), openstack/openstacksdk `94758e92b` (150),
//!   rust-lang/rust-analyzer `d2e55da491` (100) and kubernetes-client/javascript `072811b3` (50). These merge
//!   through a queue that tests the result first. The study does not build them again.
//! - `listed`, which reads the file `PRESENCE_STUDY_LIST`. Each of its lines has the trunk's commit and then
//!   the pull request's. The merges below broke a main branch. They are model-labelled, from the later fixes,
//!   and Presence warns of those with a star.
//!
//! | Repository | Merges |
//! |---|---|
//! | apache/arrow-rs | `05e0d15a37* edd96c0a33* 1805b30e62 d4b293d33c 07cb7f0588 cfba3ccc0c` |
//! | apache/datafusion-sqlparser-rs | `e9c5567b* 0ff863b2 17f604f7 fa6bd01b b8ba1881` |
//! | python/mypy | `b060c2d11b 319d2a5d08 007d6dea73 743815861c 6c3c4a7d0b` |
//! | prometheus/prometheus | `9071913fd9* 8855c2e626* fa184a5fc3` |
//! | jellyfin/jellyfin | `35e86416af* 48120d01dc` |
//! | cockroachdb/pebble, apache/polaris, tokio-rs/tokio | `199919a2f* 047f3eaf8e ee0e811a3` |

#![cfg(unix)]

mod history;
mod replay;

use std::collections::BTreeSet;
use std::{env, fmt, fs};

use self::history::{History, Merge};
use self::replay::Replay;

/// Presence reads definitions from the files that end in these.
const SOURCE_ENDINGS: [&str; 8] = [".rs", ".ts", ".tsx", ".js", ".py", ".go", ".java", ".cs"];
/// These values of `change` say that both sides have taken one place in a series of files.
const NUMBER_CLASHES: [&str; 2] = ["duplicate_number", "duplicate_parent"];

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO"]
fn conflicts() {
    let history = History::of_setting();
    let merges = history.merges(&["HEAD"]).filter(|merge| {
        let [theirs, ours] = history.changed(merge, &[]);
        !theirs.is_disjoint(&ours)
    });
    let mut by_merge = Score::default();
    let mut by_file = Score::default();
    Replay::new(&history).each(merges, |merge, answer| {
        let real = history.merged(merge).conflicts;
        let warned = answer.conflicts();
        by_merge.add(!real.is_empty(), !warned.is_empty());
        for path in real.union(&warned) {
            by_file.add(real.contains(path), warned.contains(path));
        }
        if real != warned {
            let missed = real.difference(&warned);
            let wrong = warned.difference(&real);
            println!(
                "{merge}: missed {missed:?}, wrong {wrong:?}",
                missed = Vec::from_iter(missed),
                wrong = Vec::from_iter(wrong)
            );
        }
    });
    println!("merges: {by_merge}\nfiles: {by_file}");
    assert!(by_merge.real > 0, "none of the merges has a conflict");
}

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO"]
fn clean() {
    let history = History::of_setting();
    let has_source = |paths: &BTreeSet<String>| {
        let is_source = |path: &String| SOURCE_ENDINGS.iter().any(|ending| path.ends_with(ending));
        paths.iter().any(is_source)
    };
    let merges = history.merges(&["--first-parent", "HEAD"]).filter(|merge| {
        history.changed(merge, &[]).iter().all(has_source) && history.is_gits_own(merge)
    });
    let mut warned = 0;
    let replayed = Replay::new(&history).each(merges, |merge, answer| {
        if answer.has_warning() {
            warned += 1;
            println!("{merge}: {answer}");
        }
    });
    println!("{warned} of {replayed} clean merges drew a warning");
}

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO, PRESENCE_STUDY_FILES and python3"]
fn numbered() {
    let history = History::of_setting();
    let files = setting("PRESENCE_STUDY_FILES");
    // A branch often merges the trunk several times, and its files count once for each rival.
    let mut seen = BTreeSet::new();
    let merges = history.merges(&["--all", "--", &files]).filter(|merge| {
        let [theirs, ours] = history.changed(merge, &["--diff-filter=A", "--", &files]);
        !theirs.is_empty() && !ours.is_empty() && seen.insert([theirs, ours])
    });
    let mut score = Score::default();
    let mut stopped = 0;
    Replay::new(&history).each(merges, |merge, answer| {
        let merged = history.merged(merge);
        let faults = history.new_faults(merge, &merged.tree, &files);
        let is_warned = answer.has_clash(&NUMBER_CLASHES);
        score.add(!faults.is_empty(), is_warned);
        if faults.is_empty() == is_warned {
            println!("{merge}: faults {faults:?}, warned of {answer}");
        }
        if !faults.is_empty() && !merged.conflicts.is_empty() {
            stopped += 1;
        }
    });
    println!("{score}; git stopped at {stopped} of the collisions, for any reason");
    assert!(score.real > 0, "none of the merges has a collision");
}

#[test]
#[ignore = "a study: needs PRESENCE_STUDY_REPO and PRESENCE_STUDY_LIST"]
fn listed() {
    let history = History::of_setting();
    let list = fs::read_to_string(setting("PRESENCE_STUDY_LIST")).unwrap();
    let merges = list.lines().map(|line| {
        let revisions: Vec<_> = line.split_whitespace().collect();
        let merge = history.merge_of(line, revisions[0], revisions[1]);
        merge.unwrap_or_else(|| panic!("{line} does not name two sides with one base"))
    });
    Replay::new(&history).each(merges, |merge: &Merge, answer| {
        println!("{merge}: {answer}")
    });
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("set {name}, as this module's comment describes"))
}

#[derive(Default)]
struct Score {
    cases: u32,
    real: u32,
    found: u32,
    false_warnings: u32,
}

impl Score {
    fn add(&mut self, is_real: bool, is_warned: bool) {
        self.cases += 1;
        self.real += u32::from(is_real);
        self.found += u32::from(is_real && is_warned);
        self.false_warnings += u32::from(!is_real && is_warned);
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            cases,
            real,
            found,
            false_warnings,
        } = self;
        let warnings = found + false_warnings;
        write!(
            f,
            "{cases} cases, {found} of {real} found, {false_warnings} of {warnings} warnings false"
        )
    }
}
