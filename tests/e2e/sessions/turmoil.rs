//! Four agents and a person work in one checkout, in a seeded order and at the default timeouts, while
//! the daemon is killed again and again. No work may be lost, and no plain commit may take a rival's file.
//!
//! Each write adds a line with a mark of its own, by which that work is recognised wherever it goes.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::{env, thread};

use presence_tests::Ran;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Event::*;
use super::*;

const STEPS: usize = 30;
const FILES: [&str; 6] = [
    "README.md",
    SOURCE,
    "a.txt",
    "b.txt",
    "new/c.txt",
    "new/deep/d.txt",
];
/// `FILE` and `MARK` are filled in.
const WRITES: [&str; 3] = [
    "echo MARK >>FILE",
    "sed -i '1i MARK' FILE",
    "echo MARK >FILE",
];
const UPHEAVALS: [&str; 11] = [
    "git reset -q --hard",
    "git checkout -q .",
    "git clean -qfd",
    "git stash -q",
    "git stash -qu",
    "git stash pop -q || git reset -q",
    "git stash -qu && git stash drop -q",
    "rm -f FILE",
    "rm -rf new",
    ": >FILE",
    "git add -A",
];
const COMMITS: [&str; 4] = [
    "git add -A && git commit -qm Work",
    "git commit -qam Work",
    "git commit -qm Work",
    "git add FILE && git commit -qm Work",
];
/// Each `restore` of a path goes back one more version.
const MAX_RESTORES: usize = 2 * STEPS;

#[test]
fn no_work_is_lost_or_swept_into_anothers_commit() {
    let seeds = env::var("KEEP_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds
        .split_once("..")
        .expect("KEEP_SEEDS is a range such as 0..1000");
    let mut totals = Counts::default();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let desk = World::default().machine("desk");
        desk.up(&[]);
        let mut story = Story::new(&desk, seed, &mut totals);
        (0..STEPS).for_each(|_| story.step());
        story.recover_all();
    }
    println!("{totals:?}");
    assert!(
        totals.restored > 0 && totals.refused > 0,
        "the seeds have put nothing to the test"
    );
}

#[derive(Debug, Default)]
struct Counts {
    kills: usize,
    refused: usize,
    commits: usize,
    restored: usize,
}

struct Story<'a> {
    desk: &'a Machine,
    agents: Vec<Agent<'a>>,
    rng: StdRng,
    told: Vec<String>,
    counts: &'a mut Counts,
    /// The marks that were in the tree when an agent's command began, with their files.
    owed: BTreeSet<(&'static str, String)>,
    /// The agent that wrote each mark, until it is committed.
    authors: BTreeMap<String, usize>,
    /// Which agents may count a file as their own.
    writers: BTreeSet<(&'static str, usize)>,
    /// An agent in the middle of a long command.
    busy: Option<usize>,
}

impl<'a> Story<'a> {
    fn new(desk: &'a Machine, seed: u64, counts: &'a mut Counts) -> Self {
        let clients = ["claude", "codex", "claude", "gemini"]
            .into_iter()
            .enumerate();
        let agents: Vec<_> = clients
            .map(|(number, client)| Agent::new(desk, client, &format!("agent{number}")))
            .collect();
        agents.iter().for_each(|agent| _ = agent.send(Start));
        eventually(
            "all have started",
            || sessions(desk).len(),
            |count| *count == agents.len(),
        );
        Self {
            desk,
            agents,
            rng: StdRng::seed_from_u64(seed),
            told: vec![format!("seed {seed}")],
            counts,
            owed: BTreeSet::new(),
            authors: BTreeMap::new(),
            writers: BTreeSet::new(),
            busy: None,
        }
    }

    fn step(&mut self) {
        let file = *FILES.choose(&mut self.rng).unwrap();
        let mark = format!("mark{}x", self.told.len());
        let idle = Vec::from_iter((0..self.agents.len()).filter(|agent| Some(*agent) != self.busy));
        let agent = *idle.choose(&mut self.rng).unwrap();
        let [write, upheaval, commit] = [&WRITES[..], &UPHEAVALS, &COMMITS].map(|lines| {
            lines
                .choose(&mut self.rng)
                .unwrap()
                .replace("FILE", file)
                .replace("MARK", &mark)
        });
        let write = format!("mkdir -p new/deep && {write}");
        match self.rng.random_range(0..20) {
            0..3 => self.edit(agent, file, &mark),
            3..6 => self.write(agent, &write, file, &mark, true),
            6..8 => self.write(
                agent,
                &self.as_script(&write),
                file,
                &mark,
                self.busy.is_none(),
            ),
            8..10 => _ = self.command(agent, &upheaval),
            10..13 => _ = self.command(agent, &self.as_script(&upheaval)),
            13..15 => self.commit(agent, &commit),
            15..17 => self.person(&write),
            17 => self.person(&upheaval),
            18 => self.person(&commit),
            _ => self.begin_or_end_long_command(agent),
        }
        if self.rng.random_ratio(1, 10) {
            self.recover_all();
        }
        let committed = self.shell("git grep -h mark HEAD").stdout;
        self.authors.retain(|mark, _| !committed.contains(mark));
    }

    /// No parser can tell what this line does.
    fn as_script(&self, line: &str) -> String {
        let script = self.desk.world.path(&format!("script{}", self.told.len()));
        fs::write(&script, line).unwrap();
        format!("sh {}", script.display())
    }

    fn edit(&mut self, agent: usize, file: &'static str, mark: &str) {
        let append = format!("mkdir -p new/deep && echo {mark} >>{file}");
        if self.act(agent, [BeforeEdit(file), AfterEdit(file)], &append) {
            self.writers.insert((file, agent));
            self.authors.insert(mark.into(), agent);
        }
    }

    fn write(
        &mut self,
        agent: usize,
        line: &str,
        file: &'static str,
        mark: &str,
        is_claimed: bool,
    ) {
        if self.command(agent, line) && is_claimed {
            self.authors.insert(mark.into(), agent);
        }
        self.writers.insert((file, agent));
    }

    fn command(&mut self, agent: usize, line: &str) -> bool {
        let before = FILES.map(|file| self.marks_in(file));
        let has_run = self.act(agent, [BeforeShell(line), AfterLine(line)], line);
        let changed = FILES
            .into_iter()
            .zip(before)
            .filter(|(file, before)| self.marks_in(file) != *before);
        self.writers
            .extend(Vec::from_iter(changed.map(|(file, _)| (file, agent))));
        has_run
    }

    fn commit(&mut self, agent: usize, line: &str) {
        let head = self.desk.git(&["rev-parse", "HEAD"]);
        self.command(agent, line);
        self.counts.commits += usize::from(self.desk.git(&["rev-parse", "HEAD"]) != head);
        for file in FILES
            .into_iter()
            .filter(|file| !self.writers.contains(&(file, agent)))
        {
            let patch = self.desk.git(&["diff", &head, "HEAD", "--", file]);
            let taken = self
                .authors
                .iter()
                .find(|(mark, author)| **author != agent && patch.contains(&format!("+{mark}")));
            assert!(
                taken.is_none(),
                "agent {agent} has committed {taken:?} in {file}:\n{}",
                self.told.join("\n")
            );
        }
    }

    fn person(&mut self, line: &str) {
        self.told.push(format!("person: {line}"));
        self.shell(line);
        // What changes during a command is that command's.
        self.writers.extend(
            self.busy
                .iter()
                .flat_map(|agent| FILES.map(|file| (file, *agent))),
        );
    }

    fn begin_or_end_long_command(&mut self, agent: usize) {
        self.told.push(format!(
            "a long command: {:?} ends, or else {agent} begins",
            self.busy
        ));
        match self.busy.take() {
            Some(busy) => _ = self.agents[busy].send(AfterLine("./build")),
            None => {
                self.agents[agent].send(BeforeShell("./build"));
                self.busy = Some(agent);
            }
        }
    }

    /// Runs `line` between two hooks, unless the first refuses.
    fn act(&mut self, agent: usize, [before, after]: [Event; 2], line: &str) -> bool {
        let present = FILES.into_iter().flat_map(|file| {
            self.marks_in(file)
                .into_iter()
                .map(move |mark| (file, mark))
        });
        self.owed.extend(Vec::from_iter(present));
        let kill_after = self
            .rng
            .random_ratio(1, 5)
            .then(|| Duration::from_micros(self.rng.random_range(0..30_000)));
        let script = line
            .strip_prefix("sh ")
            .and_then(|rest| fs::read_to_string(rest).ok());
        self.told.push(format!(
            "agent {agent}, kill after {kill_after:?}: {before:?} {script:?}"
        ));
        self.counts.kills += usize::from(kill_after.is_some());
        let process_file = self.desk.home.join("state/daemon.pid");
        let has_run = thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(kill_after?);
                let process: Value = serde_json::from_slice(&fs::read(&process_file).ok()?).ok()?;
                let pid = process["pid"].to_string();
                // The file may name a daemon that is dead already, whose id another process could have by now.
                let folder = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
                (Some(&*folder) == process_file.parent())
                    .then(|| Command::new("kill").args(["-KILL", &pid]).output())
            });
            let is_allowed = self.agents[agent].try_send(before).is_ok();
            if is_allowed {
                self.shell(line);
                self.agents[agent].send(after);
            }
            is_allowed
        });
        if !has_run {
            self.counts.refused += 1;
            self.told.push("  refused".into());
        }
        has_run
    }

    /// Each mark that is owed must be in the tree, be in git, or come back with `presence restore`.
    fn recover_all(&mut self) {
        let in_git = self
            .shell("git grep -h mark $(git rev-list --all --reflog)")
            .stdout;
        let mut missing = std::mem::take(&mut self.owed);
        missing
            .retain(|(file, mark)| !in_git.contains(mark) && !self.marks_in(file).contains(mark));
        for file in FILES {
            for _ in 0..MAX_RESTORES {
                if missing.iter().all(|(wanted, _)| *wanted != file) {
                    break;
                }
                let ran = self.desk.run(&["restore", file]);
                self.told.push(format!(
                    "restore: {}{}",
                    ran.stdout.trim(),
                    ran.stderr.trim()
                ));
                self.counts.restored += 1;
                let back = self.marks_in(file);
                missing.retain(|(_, mark)| !back.contains(mark));
                // Work that a person has dug up is held again only if all of it is back.
                self.authors.retain(|mark, _| !back.contains(mark));
                self.writers.extend(self.busy.map(|agent| (file, agent)));
            }
        }
        assert!(
            missing.is_empty(),
            "{missing:?} cannot be restored:\n{}",
            self.told.join("\n")
        );
    }

    fn marks_in(&self, file: &str) -> BTreeSet<String> {
        let text = fs::read_to_string(self.desk.repo.join(file)).unwrap_or_default();
        text.lines()
            .filter(|line| line.starts_with("mark"))
            .map(str::to_owned)
            .collect()
    }

    fn shell(&self, line: &str) -> Ran {
        Ran::of(self.desk.command("sh").args(["-c", line]))
    }
}
