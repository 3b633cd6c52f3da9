//! The studied repository's merges, and what git and the judge of migrations say of them.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use presence_tests::{Ran, World};

use super::setting;

/// Two sides with one base. Theirs is a merge's first parent.
pub struct Merge {
    name: String,
    pub base: String,
    pub theirs: String,
    pub ours: String,
}

impl fmt::Display for Merge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub struct Merged {
    pub tree: String,
    pub conflicts: BTreeSet<String>,
}

/// A mirror of the studied repository, so that the repository itself is only read.
pub struct History {
    world: World,
    pub mirror: PathBuf,
}

impl History {
    pub fn of_setting() -> Self {
        let world = World::default();
        let source = Path::new(&setting("PRESENCE_STUDY_REPO"))
            .canonicalize()
            .unwrap();
        let clone = [
            "clone",
            "-q",
            "--mirror",
            "--shared",
            source.to_str().unwrap(),
            "mirror.git",
        ];
        world.git(&world.path(""), &clone);
        let history = Self {
            mirror: world.path("mirror.git"),
            world,
        };
        println!(
            "{} at {}",
            source.display(),
            history.git(&["rev-parse", "--short", "HEAD"])
        );
        history
    }

    /// The merges that `git log` finds with these arguments, the latest first.
    pub fn merges(&self, selection: &[&str]) -> impl Iterator<Item = Merge> + use<'_> {
        let log = [
            "log",
            "--format=%H %P",
            "--min-parents=2",
            "--max-parents=2",
        ];
        let arguments = [&log, selection].concat();
        let lines: Vec<_> = self.git(&arguments).lines().map(str::to_owned).collect();
        lines.into_iter().filter_map(|line| {
            let ids: Vec<_> = line.split(' ').collect();
            self.merge_of(&ids[0][..12], ids[1], ids[2])
        })
    }

    /// Returns `None` unless the two have one base, and have both moved on from it.
    pub fn merge_of(&self, name: &str, theirs: &str, ours: &str) -> Option<Merge> {
        let bases = self.run(&["merge-base", "--all", theirs, ours]).stdout;
        let [base] = Vec::from_iter(bases.lines())[..] else {
            return None;
        };
        if base == theirs || base == ours {
            return None;
        }
        Some(Merge {
            name: name.into(),
            base: base.into(),
            theirs: theirs.into(),
            ours: ours.into(),
        })
    }

    /// The paths that theirs and ours have changed, of those that `filter` gives to `git diff`.
    pub fn changed(&self, merge: &Merge, filter: &[&str]) -> [BTreeSet<String>; 2] {
        [&merge.theirs, &merge.ours].map(|tip| {
            let diff = [
                "diff",
                "--name-only",
                "-z",
                "--no-renames",
                &merge.base,
                tip,
            ];
            let paths = self.git(&[&diff, filter].concat());
            paths.split_terminator('\0').map(str::to_owned).collect()
        })
    }

    pub fn merged(&self, merge: &Merge) -> Merged {
        let arguments = [
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
        ];
        let ran = self.run(&[&arguments[..], &[&merge.ours, &merge.theirs]].concat());
        let mut fields = ran.stdout.split_terminator('\0').map(str::to_owned);
        Merged {
            tree: fields.next().unwrap_or_else(|| panic!("{ran:?}")),
            conflicts: fields.collect(),
        }
    }

    /// Whether the commit has just what git makes of its parents, so that nobody had to mend anything.
    pub fn is_gits_own(&self, merge: &Merge) -> bool {
        self.merged(merge).tree == self.git(&["rev-parse", &format!("{merge}^{{tree}}")])
    }

    /// What a migration tool would refuse in the merged tree, and in neither parent.
    pub fn new_faults(&self, merge: &Merge, tree: &str, files: &str) -> Vec<String> {
        let mut judge = self.world.command("python3");
        judge.current_dir(&self.mirror).arg("-");
        judge.args([files, tree, &merge.theirs, &merge.ours]);
        let faults = Ran::with_input(&mut judge, include_str!("judge.py")).ok();
        faults.lines().map(str::to_owned).collect()
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.world.git(&self.mirror, arguments)
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(
            self.world
                .command("git")
                .current_dir(&self.mirror)
                .args(arguments),
        )
    }
}
