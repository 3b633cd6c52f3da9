//! Puts one side of a merge into a checkout and the other where the study asks, and runs
//! `presence overlap`.

use std::collections::BTreeSet;
use std::{env, fmt, fs};

use presence_tests::{Machine, Ran, World};
use serde_json::Value;

use super::history::{History, Merge};
use crate::sessions::text;

const USUAL_MERGES: usize = 100;

/// Where the other side is.
enum Source {
    Trunk,
    Branch,
    /// A session on this other machine has it, and we learn of it from that machine's record.
    Session(Machine),
}

pub struct Replay {
    world: World,
    desk: Machine,
    source: Source,
}

impl Replay {
    pub fn new(history: &History) -> Self {
        let world = World::default();
        let [desk, laptop] = world.team(["desk", "laptop"], &[]);
        for repository in [
            world.remote.clone(),
            desk.repo.join(".git"),
            laptop.repo.join(".git"),
        ] {
            let folder = repository.join("objects/info");
            fs::create_dir_all(&folder).unwrap();
            let objects = history.mirror.join("objects");
            fs::write(folder.join("alternates"), objects.to_str().unwrap()).unwrap();
        }
        // A daemon that is running has not seen those objects.
        desk.stop_daemon();
        laptop.stop_daemon();
        let source = match env::var("PRESENCE_STUDY_SOURCE").as_deref() {
            Ok("trunk") | Err(_) => Source::Trunk,
            Ok("branch") => Source::Branch,
            Ok("session") => Source::Session(laptop),
            Ok(other) => panic!("PRESENCE_STUDY_SOURCE is trunk, branch or session, not {other}"),
        };
        Self {
            world,
            desk,
            source,
        }
    }

    /// Replays as many merges as `PRESENCE_STUDY_MERGES` asks for, and returns their number.
    pub fn each(
        &self,
        merges: impl Iterator<Item = Merge>,
        mut judge: impl FnMut(&Merge, &Answer),
    ) -> usize {
        let wanted =
            env::var("PRESENCE_STUDY_MERGES").map_or(USUAL_MERGES, |count| count.parse().unwrap());
        let mut replayed = 0;
        let mut incomplete = 0;
        for merge in merges.take(wanted) {
            let answer = self.answer(&merge);
            if answer.0["compared"]["complete"] != true {
                incomplete += 1;
                println!("{merge}: incomplete: {}", answer.0["compared"]["gaps"]);
            }
            judge(&merge, &answer);
            replayed += 1;
        }
        println!("{incomplete} of {replayed} answers were incomplete");
        assert!(replayed > 0, "the repository has no such merges");
        replayed
    }

    fn answer(&self, merge: &Merge) -> Answer {
        let trunk = match self.source {
            Source::Trunk => &merge.theirs,
            Source::Branch | Source::Session(_) => &merge.base,
        };
        self.push("main", trunk);
        check_out(&self.desk, trunk, &merge.ours);
        let with = match &self.source {
            Source::Trunk => "trunk",
            Source::Branch => {
                // Old branches are not compared, so this one gets a new commit that changes nothing.
                let tree = format!("{}^{{tree}}", merge.theirs);
                let tip = self
                    .world
                    .remote_git(&["commit-tree", "-p", &merge.theirs, &tree], "Replay");
                self.push("topic", &tip);
                "branch"
            }
            Source::Session(laptop) => {
                check_out(laptop, trunk, &merge.theirs);
                laptop.announce("replay", "Replay a merge");
                laptop.run(&["overlap", "--check", "--with", "trunk"]);
                laptop.ok(&["publish"]);
                "session"
            }
        };
        let ran = self
            .desk
            .run(&["overlap", "--check", "--with", with, "--json"]);
        Answer(serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{merge}: {ran:?}")))
    }

    fn push(&self, branch: &str, commit: &str) {
        let name = format!("refs/heads/{branch}");
        self.world.remote_git(&["update-ref", &name, commit], "");
    }
}

fn check_out(machine: &Machine, trunk: &str, commit: &str) {
    let checkout = ["checkout", "--quiet", "--force", "--detach", commit];
    if Ran::of(machine.command("git").args(checkout)).code != Some(0) {
        // The repository may lack its largest files, and those must not count as deleted.
        assert_eq!(machine.git(&["rev-parse", "HEAD"]), commit);
        let missing = machine.git(&["ls-files", "--deleted", "-z"]);
        let skip = ["update-index", "--skip-worktree", "-z", "--stdin"];
        Ran::with_input(machine.command("git").args(skip), &missing).ok();
    }
    machine.git(&["update-ref", "refs/remotes/origin/main", trunk]);
    machine.git(&["update-ref", "refs/heads/main", trunk]);
}

/// What `overlap --json` printed.
pub struct Answer(Value);

impl Answer {
    fn rows(&self) -> impl Iterator<Item = &Value> {
        self.0["overlaps"].as_array().unwrap().iter()
    }

    /// The rows of which an agent would be warned.
    fn warnings(&self) -> impl Iterator<Item = &Value> {
        self.rows()
            .filter(|row| row["level"] != "file" && row["quiet"] != true)
    }

    pub fn has_warning(&self) -> bool {
        self.warnings().next().is_some()
    }

    pub fn conflicts(&self) -> BTreeSet<String> {
        let rows = self.rows().filter(|row| row["conflicts"] == true);
        rows.map(|row| text(&row["path"]).to_owned()).collect()
    }

    pub fn has_clash(&self, changes: &[&str]) -> bool {
        let mut clashes = self.warnings().flat_map(clashes);
        clashes.any(|clash| changes.iter().any(|change| clash["change"] == *change))
    }
}

fn clashes(row: &Value) -> impl Iterator<Item = &Value> {
    row["clashes"].as_array().into_iter().flatten()
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.has_warning() {
            return f.write_str("nothing");
        }
        for row in self.warnings() {
            write!(f, "\n  {} {} {}", row["level"], row["path"], row["lines"])?;
            for clash in clashes(row) {
                write!(f, "\n    {clash}")?;
            }
        }
        Ok(())
    }
}
