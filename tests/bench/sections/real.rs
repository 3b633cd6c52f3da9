//! What an answer costs on the code of a real repository, beside git's own loop of merges.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::{Machine, Ran, World};

use crate::figures::{Samples, Table, millis};
use crate::rig::probe::Probe;
use crate::rig::{agent, project};

const BRANCHES: usize = 30;
/// The checkout is this many commits behind `main`.
const BEHIND: usize = 20;
/// Some later commits do not apply to an earlier one, so this many are read for each branch.
const COMMITS_PER_BRANCH: usize = 3;
const WORKTREES: usize = 40;
const RUNS: usize = 3;
/// Git's loop may take only a dozen ticks of the clock, so the ratio to it needs more runs.
const RUNS_AGAINST_GIT: usize = 9;
const LARGE_FILE_BYTES: usize = 200 * 1024;
/// An agent takes longer than this between two edits.
const BETWEEN_EDITS: Duration = Duration::from_millis(400);
const SOURCES: [&str; 6] = ["*.rs", "*.py", "*.ts", "*.go", "*.java", "*.cs"];

pub fn run(repositories: &[PathBuf], edits: usize) {
    assert!(!repositories.is_empty(), "`real` needs --repositories");
    let mut table = Table::new("On real code");
    for repository in repositories {
        let name = repository.file_stem().unwrap_or_default();
        table.case(name.to_string_lossy().into());
        let project = Project::from_history(repository, BRANCHES);
        project.first_answer(&mut table);
        project.first_row(&mut table);
        project.pushes(&mut table);
        project.large_edits(&mut table, edits);
    }
    table.print();
}

/// A remote on which each branch holds the change of one real commit that came after `main`.
pub(super) struct Project {
    world: World,
    base: String,
    pub main: String,
    /// The checkout's commit, which holds a real change too.
    ours: String,
    /// The commits that came after `main`, oldest first.
    later: Vec<String>,
    pub tips: Vec<String>,
}

impl Project {
    pub fn from_history(repository: &Path, branches: usize) -> Self {
        let history = COMMITS_PER_BRANCH * branches.max(BRANCHES);
        let world = World::default();
        let objects = [
            "rev-parse",
            "--path-format=absolute",
            "--git-path",
            "objects",
        ];
        let objects = world.git(repository, &objects);
        fs::create_dir_all(world.remote.join("objects/info")).unwrap();
        fs::write(world.remote.join("objects/info/alternates"), objects + "\n").unwrap();
        // A host borrows no objects, so its answer to a push does not list another repository's refs.
        world.remote_git(&["config", "core.alternateRefsCommand", "true"], "");
        let count = format!("-{history}");
        let line = world.git(repository, &["rev-list", "--first-parent", &count, "HEAD"]);
        let line: Vec<_> = line.lines().rev().map(String::from).collect();
        assert_eq!(line.len(), history, "the history is too short");
        let mut project = Self {
            world,
            base: line[0].clone(),
            main: line[BEHIND].clone(),
            ours: String::new(),
            later: line[BEHIND + 1..].to_vec(),
            tips: Vec::new(),
        };
        let has_code =
            |commit: &&String| !project.changed(&format!("{commit}^"), commit).is_empty();
        let mut with_code = project.later.iter().filter(has_code);
        let ours = with_code.find_map(|commit| project.apply(commit, &project.base));
        project.ours = ours.expect("a later commit changes source code");
        let tips = project.later[1..].iter();
        let tips = tips.filter_map(|commit| project.apply(commit, &project.main));
        project.tips = tips.take(branches).collect();
        project.push("main", &project.main);
        for (number, tip) in project.tips.iter().enumerate() {
            project.push(&format!("topic-{number}"), tip);
        }
        project
    }

    fn git(&self, arguments: &[&str]) -> String {
        self.world.remote_git(arguments, "")
    }

    fn push(&self, branch: &str, commit: &str) {
        self.git(&["update-ref", &format!("refs/heads/{branch}"), commit]);
    }

    /// The source files that both commits have, and that differ.
    fn changed(&self, from: &str, to: &str) -> Vec<String> {
        let diff = ["diff", "--name-only", "--diff-filter=M", from, to, "--"];
        let listing = self.git(&[&diff[..], &SOURCES].concat());
        listing.lines().map(String::from).collect()
    }

    /// Makes a commit on `onto` with the change of `commit`, unless the two conflict.
    fn apply(&self, commit: &str, onto: &str) -> Option<String> {
        let base = format!("--merge-base={commit}^");
        let mut git = self.world.command("git");
        git.current_dir(&self.world.remote);
        let merged = Ran::of(git.args(["merge-tree", "--write-tree", &base, onto, commit]));
        if merged.code != Some(0) {
            return None;
        }
        Some(self.git(&[
            "commit-tree",
            merged.stdout.trim(),
            "-p",
            onto,
            "-m",
            "Work",
        ]))
    }

    pub fn clone_at(&self, commit: &str) -> Machine {
        let remote = self.world.remote.to_str().unwrap();
        let desk = self
            .world
            .machine_cloning("desk", &["--shared", "--no-checkout", remote]);
        desk.git(&["checkout", "-qb", "ours", commit]);
        // Git reads a file again while it is as new as the index.
        sleep(Duration::from_secs(1));
        desk.git(&["status"]);
        desk
    }

    /// The next machine is alone in the room again.
    fn leave(&self, desk: Machine) {
        drop(desk);
        for name in self
            .git(&["for-each-ref", "--format=%(refname)", "refs/harnery"])
            .lines()
        {
            self.git(&["update-ref", "-d", name]);
        }
    }

    fn first_answer(&self, table: &mut Table) {
        let mut ours = Samples::default();
        let mut gits = Samples::default();
        for _ in 0..RUNS_AGAINST_GIT {
            let desk = self.clone_at(&self.ours);
            let bench = Probe::of(std::process::id());
            let before = bench.children_cpu();
            desk.git(&["status", "--porcelain"]);
            for tip in self.tips.iter().chain([&self.main]) {
                Ran::of(
                    desk.command("git")
                        .args(["merge-tree", "--write-tree", "HEAD", tip]),
                );
            }
            gits.0.push(bench.children_cpu() - before);
            desk.up(&[]);
            desk.ok(&["fetch"]);
            // `fetch` returns once everything is compared, and each question after it scans again.
            ours.0.push(project::rest(&desk));
            let answer = desk.json(&["overlap"]);
            assert_eq!(answer["compared"]["complete"], true, "{answer}");
            self.leave(desk);
        }
        let ratio = ours.median().div_duration_f64(gits.median());
        table.put("CPU for the first complete answer", millis(ours.median()));
        table.put("CPU for git's loop", millis(gits.median()));
        table.put("The one against the other", format!("{ratio:.1} ×"));
    }

    fn first_row(&self, table: &mut Table) {
        let changed = self.changed(&self.base, &self.main);
        let path = changed.first().expect("main changes source code");
        let diff = self.git(&["diff", "-U0", &self.base, &self.main, "--", path]);
        let (_, hunk) = diff.split_once("\n@@ -").unwrap();
        let line: usize = hunk.split([',', ' ']).next().unwrap().parse().unwrap();
        let mut samples = Samples::default();
        for _ in 0..RUNS {
            let desk = self.clone_at(&self.ours);
            let text = fs::read_to_string(desk.repo.join(path)).unwrap();
            desk.write(path, with_space_after(&text, line.max(1), " "));
            let started = Instant::now();
            desk.up(&[]);
            while desk.json(&["overlap", path])["overlaps"][0].is_null() {
                assert!(started.elapsed().as_secs() < 60, "{path} has no row");
            }
            samples.0.push(started.elapsed());
            self.leave(desk);
        }
        table.put(
            "From `up` to the first `lines` row",
            millis(samples.median()),
        );
    }

    /// Each worktree has a session and a real change of its own.
    fn pushes(&self, table: &mut Table) {
        let desk = self.clone_at(&self.ours);
        desk.up(&[]);
        let mut changes = self
            .later
            .iter()
            .cycle()
            .filter_map(|commit| self.apply(commit, &self.base));
        let mut to_land = self.later.iter().cycle();
        let mut main = self.main.clone();
        let mut roots = vec![desk.repo.clone()];
        let [one, many] = [1, WORKTREES].map(|count| {
            while roots.len() < count {
                let name = format!("worktree-{}", roots.len());
                let root = self.world.path(&name);
                let commit = changes.next().unwrap();
                desk.git(&[
                    "worktree",
                    "add",
                    "-qb",
                    &name,
                    root.to_str().unwrap(),
                    &commit,
                ]);
                roots.push(root);
            }
            for (number, root) in roots.iter().enumerate() {
                let mut announce = desk.presence(&["announce", "work", "--session"]);
                Ran::of(announce.arg(number.to_string()).current_dir(root)).ok();
            }
            let answer_all = || {
                desk.ok(&["fetch"]);
                desk.ok(&["overlap", "--all"]);
                project::rest(&desk)
            };
            answer_all();
            let mut before = answer_all();
            let mut samples = Samples::default();
            for _ in 0..RUNS {
                main = to_land
                    .find_map(|commit| self.apply(commit, &main))
                    .unwrap();
                self.push("main", &main);
                let after = answer_all();
                samples.0.push(after - before);
                before = after;
            }
            samples.median()
        });
        let ratio = many.div_duration_f64(one);
        table.put("CPU for a push to `main`", millis(one));
        table.put(
            "The same with 40 worktrees",
            format!("{}, {ratio:.1} ×", millis(many)),
        );
        self.leave(desk);
    }

    /// An agent edits one large file after another, each in a line that `main` has changed.
    fn large_edits(&self, table: &mut Table, edits: usize) {
        let (extension, source) = self.large_source();
        let paths: Vec<_> = (0..edits)
            .map(|number| format!("large/f{number}.{extension}"))
            .collect();
        // No two files are the same, so that each must be parsed.
        let text = |number: usize| format!("{source}{}", "\n".repeat(number));
        let desk = self.clone_at(&self.main);
        for space in ["", " "] {
            for (number, path) in paths.iter().enumerate() {
                fs::create_dir_all(desk.repo.join("large")).unwrap();
                desk.write(path, with_space_after(&text(number), 2, space));
            }
            desk.git(&["add", "--force", "large"]);
            desk.git(&["commit", "-qm", "Work"]);
        }
        desk.git(&["push", "-qf", "origin", "HEAD:main"]);
        desk.git(&["reset", "-q", "--hard", "HEAD^"]);
        desk.up(&[]);
        desk.hook("claude", &agent::event(&desk, "editor", "SessionStart"));
        desk.ok(&["overlap", "--refresh"]);
        project::rest(&desk);
        let mut told = 0;
        for (number, path) in paths.iter().enumerate() {
            let [before, after] = agent::edit(&desk, "editor", path);
            desk.hook("claude", &before);
            desk.write(path, with_space_after(&text(number), 2, "  "));
            told += usize::from(desk.hook("claude", &after).contains(path));
            sleep(BETWEEN_EDITS);
        }
        let measure = "Edits of 200 KiB whose warning comes with their result";
        table.put(measure, format!("{told} of {edits}"));
    }

    /// Joins source files of the commonest kind until they are large enough.
    fn large_source(&self) -> (&'static str, String) {
        let listing = self.git(&["ls-tree", "-r", "--name-only", &self.main]);
        let of_kind = |pattern: &str| -> Vec<_> {
            let paths = listing.lines();
            paths.filter(|path| path.ends_with(&pattern[1..])).collect()
        };
        let pattern = SOURCES
            .into_iter()
            .max_by_key(|pattern| of_kind(pattern).len())
            .unwrap();
        let mut source = String::new();
        for path in of_kind(pattern) {
            if source.len() < LARGE_FILE_BYTES {
                source += &self.git(&["show", &format!("{}:{path}", self.main)]);
                source += "\n";
            }
        }
        (&pattern[2..], source)
    }
}

/// Changes one line, counted from 1, in a way that every language allows.
fn with_space_after(text: &str, line: usize, space: &str) -> String {
    let mut lines: Vec<_> = text.split('\n').map(String::from).collect();
    lines[line - 1] += space;
    lines.join("\n")
}
