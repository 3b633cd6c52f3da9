//! What ten times the work costs, and the memory of many worktrees among many branches.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use presence_tests::{Editor, Machine, World};

use crate::figures::{Table, mebibytes, millis};
use crate::rig::probe::Probe;
use crate::rig::project;

const FILES: usize = 200;
const FILES_PER_BRANCH: usize = 8;
const WORKTREES: usize = 40;

/// Gives the CPU time that one case takes at some size.
type Case = fn(usize) -> Duration;

pub fn run() {
    let cases: [(&str, usize, Case); 5] = [
        ("unmerged branches", 200, |count| {
            first_answer(&with_branches(count))
        }),
        ("merged branches", 200, merged_branches),
        ("commits", 6000, commits),
        ("renames", 100, renames),
        ("open files", 20, open_files),
    ];
    let mut table = Table::new("CPU");
    for (name, size, case) in cases {
        table.case(format!("{size} {name}"));
        let small = case(size);
        let large = case(10 * size);
        table.put("At that size", millis(small));
        table.put("At ten times the size", millis(large));
        table.put("Growth", format!("{:.1} ×", large.div_duration_f64(small)));
    }
    table.print();
    memory();
}

/// A stream for `git fast-import`. Its commits are a second apart, and recent.
struct History {
    stream: String,
    commits: usize,
    began: u64,
}

impl History {
    /// Its first commit puts `files` on `main`.
    fn of(files: usize) -> Self {
        let mut history = Self {
            stream: String::new(),
            commits: 0,
            began: SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - 24 * 3600,
        };
        history.commit("main", None);
        for file in 0..files {
            history.write(&project::file(file), &project::source(file, ""));
        }
        history
    }

    /// Commits are numbered from 1.
    fn commit(&mut self, branch: &str, parent: Option<usize>) {
        self.commits += 1;
        let number = self.commits;
        let date = self.began + number as u64;
        _ = writeln!(self.stream, "commit refs/heads/{branch}\nmark :{number}");
        _ = writeln!(
            self.stream,
            "committer A <a@example.invalid> {date} +0000\ndata 0"
        );
        if let Some(parent) = parent {
            _ = writeln!(self.stream, "from :{parent}");
        }
    }

    fn write(&mut self, path: &str, text: &str) {
        _ = writeln!(self.stream, "M 644 inline {path}\ndata <<.\n{text}.");
    }

    /// Clones the history, checks out its first commit, and adds a function to the first file.
    fn clone_first_commit(self) -> Machine {
        let world = World::default();
        world.remote_git(&["fast-import", "--quiet", "--force"], &self.stream);
        world.remote_git(&["pack-refs", "--all"], "");
        let desk = world.machine("desk");
        let first = desk.git(&["rev-list", "--max-parents=0", "HEAD"]);
        desk.git(&["checkout", "-qb", "ours", &first]);
        desk.write(&project::file(0), edited(0));
        desk
    }
}

fn edited(file: usize) -> String {
    format!("fn ours() {{ help() }}\n{}", project::source(file, ""))
}

fn first_answer(desk: &Machine) -> Duration {
    desk.up(&[]);
    let checked = desk.run(&["overlap", "--check"]);
    assert_eq!(checked.code, Some(0), "{checked:?}");
    project::rest(desk)
}

fn with_branches(count: usize) -> Machine {
    let mut history = History::of(FILES);
    for number in 0..count {
        let name = format!("topic-{number}");
        history.commit(&name, Some(1));
        for step in 0..FILES_PER_BRANCH {
            let file = (number * 7 + step * 25) % FILES;
            history.write(&project::file(file), &project::source(file, &name));
        }
    }
    history.clone_first_commit()
}

fn merged_branches(count: usize) -> Duration {
    let mut history = History::of(1);
    for number in 0..count {
        for _ in 0..5 {
            history.commit("main", None);
        }
        let tip = history.commits;
        _ = writeln!(
            history.stream,
            "reset refs/heads/merged-{number}\nfrom :{tip}"
        );
    }
    first_answer(&history.clone_first_commit())
}

fn commits(count: usize) -> Duration {
    let mut history = History::of(1);
    for _ in 0..count {
        history.commit("main", None);
    }
    first_answer(&history.clone_first_commit())
}

/// `main` renames and edits every file that the checkout has edited.
fn renames(count: usize) -> Duration {
    let text = |file| format!("{}.txt", project::file(file));
    let mut history = History::of(1);
    for file in 1..count {
        history.write(&text(file), &project::source(file, ""));
    }
    history.commit("main", None);
    for file in 1..count {
        _ = writeln!(history.stream, "D {}", text(file));
        history.write(
            &format!("{}.md", text(file)),
            &project::source(file, "moved"),
        );
    }
    let desk = history.clone_first_commit();
    for file in 1..count {
        desk.write(&text(file), edited(file));
    }
    first_answer(&desk)
}

fn open_files(count: usize) -> Duration {
    let desk = with_branches(25);
    let before = first_answer(&desk);
    let mut editor = Editor::open(&desk, &project::file(0));
    for file in 1..count {
        editor.also_open(&desk, &project::file(file));
    }
    let last = project::file(count - 1);
    editor.until("textDocument/publishDiagnostics", |_| true);
    let used = project::rest(&desk) - before;
    editor.ask("shutdown", serde_json::Value::Null);
    let mut marked = editor
        .notifications
        .iter()
        .filter_map(|(_, params)| params["uri"].as_str());
    assert!(marked.any(|uri| uri.ends_with(&last)), "{last} has no mark");
    used
}

fn memory() {
    let desk = with_branches(2000);
    let mut table = Table::new("2,000 branches");
    let mut worktrees = 1;
    desk.up(&[]);
    for count in [1, WORKTREES] {
        table.case(format!("{count} worktrees"));
        while worktrees < count {
            let root = desk.world.path(&format!("worktree-{worktrees}"));
            desk.git(&["worktree", "add", "-q", root.to_str().unwrap()]);
            std::fs::write(root.join(project::file(worktrees)), edited(worktrees)).unwrap();
            worktrees += 1;
        }
        project::rest(&desk);
        let checked = desk.run(&["overlap", "--all", "--check"]);
        assert_eq!(checked.code, Some(0), "{checked:?}");
        project::rest(&desk);
        let heap = Probe::of(desk.daemon_pid().unwrap()).private();
        table.put("Heap and stacks after `overlap --all`", mebibytes(heap));
    }
    table.print();
}
