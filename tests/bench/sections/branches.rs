//! What a lone user's node costs among many branches and parked checkouts, and how soon it warns of a push.

use std::fs::File;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant, SystemTime};

use presence_tests::{Machine, World, eventually};

use crate::figures::{Table, cpu_share, mebibytes, millis, seconds};
use crate::rig::probe::Probe;
use crate::rig::{agent, project};

const FILES: usize = 2000;
const TRUNK_COMMITS: usize = 100;
const COMMITS_PER_BRANCH: usize = 3;
const PARKED: usize = 20;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// Our agent edits these two files. Every tenth branch and parked checkout has changed the first, elsewhere.
const CONTESTED: usize = 0;
const OURS_ALONE: usize = 1;
/// A busy agent's pace.
const HOOK_EVERY: Duration = Duration::from_secs(1);
const GIVE_UP_AFTER: Duration = Duration::from_secs(180);
/// Takes in two listings of the branches.
const IDLE_WINDOW: Duration = Duration::from_secs(120);

type Figures = Vec<(&'static str, String)>;

struct Case {
    desk: Machine,
    colleague: Machine,
    figures: Figures,
}

/// The cases take turns where a time is measured, and then share the minutes of waiting.
pub fn run(sizes: &[usize]) {
    let mut cases = Vec::from_iter(sizes.iter().map(|&branches| Case::start(branches)));
    cases.iter_mut().for_each(Case::time_hooks);
    scope(|scope| {
        for case in &mut cases {
            scope.spawn(|| {
                case.time_pushes();
                case.idle();
            });
        }
    });
    let mut table = Table::new("Branches, and how many are recent");
    for (branches, case) in sizes.iter().zip(cases) {
        table.case(format!("{branches}, {}", branches / 4));
        case.figures
            .into_iter()
            .for_each(|(measure, figure)| table.put(measure, figure));
    }
    table.print();
}

impl Case {
    /// The clone is older than every branch, so the node has all of them to fetch.
    fn start(branches: usize) -> Self {
        let world = World::default();
        world.git(
            &world.remote,
            &["config", "--global", "maintenance.auto", "false"],
        );
        import(&world, trunk());
        let (desk, colleague) = (world.machine("desk"), world.machine("colleague"));
        import(&world, (0..branches).map(branch).collect());
        world.remote_git(&["pack-refs", "--all"], "");
        (0..PARKED).for_each(|number| park(&desk, number));
        desk.up(&[]);
        project::rest(&desk);

        let started = Instant::now();
        desk.ok(&["fetch"]);
        let figures = vec![("The first `fetch`", seconds(started.elapsed()))];
        let compared = || desk.json(&["overlap"])["compared"].take();
        eventually("all work is compared", compared, |it| {
            it["branches"] == branches / 4 && it["parked"] == PARKED && it["gaps"][0].is_null()
        });
        Self {
            desk,
            colleague,
            figures,
        }
    }

    fn time_hooks(&mut self) {
        for (file, measures) in [
            (OURS_ALONE, ["Hook before an edit", "Hook after an edit"]),
            (
                CONTESTED,
                [
                    "Hook before an edit of a contested file",
                    "Hook after an edit of a contested file",
                ],
            ),
        ] {
            project::rest(&self.desk);
            let stopwatches = agent::time_edits(&self.desk, &project::file(file));
            self.figures.extend(
                measures
                    .into_iter()
                    .zip(stopwatches.map(|it| it.figure(50))),
            );
        }
    }

    /// Each push follows closely on a listing, which is the worst moment for it.
    fn time_pushes(&mut self) {
        self.desk.ok(&["fetch"]);
        let [_, mut hook] = agent::edit(&self.desk, "editor", "");
        (hook["tool_name"], hook["tool_input"]) =
            ("Bash".into(), serde_json::json!({"command": "ls"}));
        for (branch, file, measures) in [
            (
                "main",
                CONTESTED,
                ["A push to `main`, to the warning", "CPU for that commit"],
            ),
            (
                "news",
                OURS_ALONE,
                [
                    "A push of a new branch, to the warning",
                    "CPU for that branch",
                ],
            ),
        ] {
            self.colleague.write(
                &project::file(file),
                format!("fn theirs() {{}} {}", project::source(file, "")),
            );
            self.colleague.git(&["commit", "-qam", "Work"]);
            let before = project::rest(&self.desk);
            self.colleague
                .git(&["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")]);
            let pushed = Instant::now();
            while !self
                .desk
                .hook("claude", &hook)
                .contains(&format!("origin/{branch}"))
            {
                assert!(
                    pushed.elapsed() < GIVE_UP_AFTER,
                    "the agent has not heard of {branch}"
                );
                sleep(HOOK_EVERY);
            }
            let figures = [
                seconds(pushed.elapsed()),
                millis(project::rest(&self.desk) - before),
            ];
            self.figures.extend(measures.into_iter().zip(figures));
        }
    }

    fn idle(&mut self) {
        self.desk
            .hook("claude", &agent::event(&self.desk, "editor", "Stop"));
        project::rest(&self.desk);
        let mut probe = Probe::of(self.desk.daemon_pid().unwrap());
        let (elapsed, cpu, git) = probe.cpu_during(IDLE_WINDOW);
        self.figures.extend([
            ("Idle memory", mebibytes(probe.resident())),
            ("Of that, heap and stacks", mebibytes(probe.private())),
            ("Idle CPU", cpu_share(cpu, elapsed)),
            (
                "Idle CPU of its `git`, with the remote's side",
                cpu_share(git, elapsed),
            ),
        ]);
    }
}

fn import(world: &World, stream: String) {
    world.remote_git(&["fast-import", "--quiet", "--force"], &stream);
}

/// One commit of a stream for `git fast-import`, which writes `mark` into each of `files`.
fn commit(
    branch: &str,
    days_ago: usize,
    from: &str,
    files: impl Iterator<Item = usize>,
    mark: &str,
) -> String {
    let at = SystemTime::UNIX_EPOCH.elapsed().unwrap() - DAY * days_ago as u32;
    let write = |file| {
        format!(
            "M 644 inline {}\ndata <<.\n{}.\n",
            project::file(file),
            project::source(file, mark)
        )
    };
    let committer = format!("committer A <a@example.invalid> {} +0000", at.as_secs());
    format!(
        "commit refs/heads/{branch}\n{committer}\ndata 0\n{from}{}\n",
        String::from_iter(files.map(write))
    )
}

/// All files, and then a commit a day until yesterday.
fn trunk() -> String {
    let later = (1..=TRUNK_COMMITS)
        .rev()
        .map(|days| commit("main", days, "", [FILES - days].into_iter(), "landed"));
    commit("main", TRUNK_COMMITS + 1, "", 0..FILES, "") + &String::from_iter(later)
}

/// Every fourth is recent. Each starts at another commit of the trunk.
fn branch(number: usize) -> String {
    let days_ago = if number.is_multiple_of(4) { 1 } else { 30 };
    let (name, turn) = (format!("topic/{number}"), number / 4);
    let step = |step| {
        let from = if step == 0 {
            format!("from refs/heads/main~{}\n", days_ago + turn % 50)
        } else {
            String::new()
        };
        let own = 100 + (turn * COMMITS_PER_BRANCH + step) % (FILES - 100 - TRUNK_COMMITS);
        let file = if step == 0 && turn.is_multiple_of(10) {
            CONTESTED
        } else {
            own
        };
        commit(&name, days_ago, &from, [file].into_iter(), &name)
    };
    (0..COMMITS_PER_BRANCH).map(step).collect()
}

/// A worktree in which three files were changed yesterday.
fn park(machine: &Machine, number: usize) {
    let root = machine.world.path(&format!("worktree-{number}"));
    machine.git(&["worktree", "add", "-q", root.to_str().unwrap()]);
    let own = 10 + 3 * number;
    for file in [
        if number.is_multiple_of(10) {
            CONTESTED
        } else {
            own
        },
        own + 1,
        own + 2,
    ] {
        project::write(&root, file..file + 1, &format!("worktree {number}"));
        let written = File::options()
            .write(true)
            .open(root.join(project::file(file)))
            .unwrap();
        written.set_modified(SystemTime::now() - DAY).unwrap();
    }
}
