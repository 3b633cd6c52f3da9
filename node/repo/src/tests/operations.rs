//! What counts as a checkout's work while git is in the middle of a switch, a rebase or a merge.

use super::*;
use crate::branches::{InventoryUpdater, Merger, Source, Standing, Wants};
use crate::compare::quiet::{Attributes, Merging};
use crate::watch::settling::{Settling, is_writing_files};

/// Our pushed branch `topic` has two commits, of which the first conflicts with `main`. Another
/// branch, `rival`, conflicts with the second commit and with our uncommitted edit.
fn conflicting_work() -> (Team, Checkout) {
    let lines = numbered_lines();
    let files = ["first", "second", "edited", "theirs", "spare"];
    let team = Team::new(&files.map(|name| (name, lines.as_str())));
    let (ours, theirs) = team.pair();
    ours.git("switch -c topic");
    for path in ["first", "second"] {
        ours.replace(path, "line 5", "ours");
        ours.commit();
    }
    ours.git("push -u origin topic");
    ours.replace("edited", "line 5", "ours");
    for (branch, paths) in [
        ("rival", ["second", "edited"]),
        ("main", ["first", "theirs"]),
    ] {
        theirs.git("switch --detach origin/main");
        for path in paths {
            theirs.replace(path, "line 5", "theirs");
        }
        theirs.commit();
        theirs.git(&format!("push origin HEAD:refs/heads/{branch}"));
    }
    ours.git("fetch");
    (team, ours)
}

impl Checkout {
    /// Runs a git command that must stop at a conflict.
    fn git_until_conflict(&self, args: &str) {
        let mut git = command::read_only(&self.0);
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let output = git.args(args.split(' ')).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "git {args}: {output:?}");
    }

    /// The conflicts with the clone's tracking refs, as in `origin/main first`.
    fn conflicts(&self) -> Vec<String> {
        let snapshot = self.scan();
        let wants = Wants {
            checkouts: vec![Standing {
                root: self.0.clone(),
                head: snapshot.head.clone(),
                target: snapshot.target.clone(),
            }],
            ..Wants::default()
        };
        let mut updater =
            InventoryUpdater::new(self.0.join(".git"), self.0.with_extension("cache"));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let inventory = runtime.block_on(updater.update(&wants, Source::default()));
        let mut rows = Vec::new();
        for verdict in Merger::default().verdicts(&snapshot, &inventory) {
            for overlap in verdict.overlaps {
                rows.push(format!("{} {}", verdict.name, overlap.path));
            }
        }
        rows
    }

    fn is_settled(&self) -> bool {
        Settling::default().accepts(&odb::open(&self.0).unwrap(), &self.scan())
    }

    /// Makes a file in the git folder older than any limit.
    fn backdate(&self, name: &str) {
        let path = self.0.join(".git").join(name);
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(600))
            .unwrap();
    }
}

#[test]
fn a_stopped_rebase_or_merge_leaves_the_work_as_it_was() {
    let (_team, ours) = conflicting_work();
    let before = ours.scan();
    let conflicts = [
        "origin/main first",
        "origin/rival edited",
        "origin/rival second",
    ];
    assert_eq!(ours.conflicts(), conflicts);
    for (command, options) in [
        ("rebase", "--merge"),
        ("rebase", "--apply"),
        ("merge", "--no-edit"),
    ] {
        ours.git_until_conflict(&format!("{command} {options} --autostash origin/main"));
        let during = ours.scan();
        assert_eq!(during.footprint, before.footprint, "{command} {options}");
        assert_eq!(during.branch.as_deref(), Some("topic"));
        assert_eq!(during.head, before.head);
        assert!(during.uncommitted.contains("edited"));
        assert!(during.unresolved.contains("first"));
        assert_eq!(ours.conflicts(), conflicts, "{command} {options}");

        ours.replace("spare", "line 5", "meanwhile");
        assert_eq!(paths(&ours.scan()), ["edited", "first", "second", "spare"]);
        ours.git("checkout -- spare");
        ours.git(&format!("{command} --abort"));
    }
}

#[test]
fn a_commit_that_is_made_during_a_rebase_counts() {
    let (_team, ours) = conflicting_work();
    ours.git_until_conflict("rebase --autostash origin/main");
    ours.git("checkout --theirs first");
    ours.write("new", "new");
    ours.commit();
    assert_eq!(paths(&ours.scan()), ["edited", "first", "new", "second"]);
}

#[test]
fn the_end_of_a_rebase_is_noticed() {
    let (_team, ours) = conflicting_work();
    let observer = Observer::of(&ours);
    ours.git_until_conflict("rebase --autostash origin/main");
    observer.snapshot(|snapshot| snapshot.unresolved.contains("first"));
    ours.git("rebase --skip");
    let after = observer.snapshot(|snapshot| !snapshot.is_interrupted);
    assert_eq!(paths(&after), ["edited", "second"]);
    assert_eq!(after.base, Some(ours.git("rev-parse origin/main")));
}

#[test]
fn an_abandoned_rebase_does_not_count() {
    let (_team, ours) = conflicting_work();
    ours.git_until_conflict("rebase --autostash origin/main");
    ours.git("checkout --force main");
    let snapshot = ours.scan();
    assert_eq!(snapshot.branch.as_deref(), Some("main"));
    assert!(snapshot.footprint.is_empty());
}

#[test]
fn a_switch_is_unsettled_until_head_has_moved() {
    let (_team, ours) = conflicting_work();
    ours.git("checkout -- edited");
    assert!(ours.is_settled());

    ours.write(".git/index.lock", "");
    assert!(is_writing_files(&ours.0));
    ours.backdate("index.lock");
    assert!(!is_writing_files(&ours.0), "git was killed long ago");
    ours.write(".git/index.lock", "the index of a commit");
    assert!(!is_writing_files(&ours.0));
    fs::remove_file(ours.0.join(".git/index.lock")).unwrap();

    // This is all of a switch but its last step. The index gets its date after the scan, which may be slow.
    ours.git("read-tree -m -u HEAD main");
    let snapshot = ours.scan();
    let index = ours.0.join(".git/index");
    fs::write(&index, fs::read(&index).unwrap()).unwrap();
    assert!(!Settling::default().accepts(&odb::open(&ours.0).unwrap(), &snapshot));
    ours.git("symbolic-ref HEAD refs/heads/main");
    assert!(ours.is_settled());
    ours.git("symbolic-ref HEAD refs/heads/topic");
    ours.backdate("index");
    assert!(ours.is_settled());
}

#[test]
fn work_that_is_about_to_be_committed_is_settled() {
    let (_team, ours) = conflicting_work();
    ours.git("add edited");
    ours.git("write-tree");
    assert!(ours.is_settled());
}

#[test]
fn a_folder_that_holds_a_bare_clone_is_no_checkout() {
    let team = Team::new(&[("a.txt", "a")]);
    team.clone_as("project/.bare", "--bare");
    let project = Checkout(team.scratch.0.join("project"));
    project.write(".git", "gitdir: ./.bare\n");
    project.git("worktree add main main");
    let worktree = project.0.join("main");
    assert!(!crate::checkout::worktrees::exists(&project.0));
    assert!(crate::checkout::worktrees::exists(&worktree));
}

#[test]
fn a_path_keeps_its_own_merge_attribute() {
    let team = Team::new(&[(".gitattributes", "opaque -merge\n")]);
    let repo = odb::open(&team.clone_as("ours", "").0).unwrap();
    let mut attributes = Attributes::read(&repo).unwrap();
    for path in ["opaque", "plain", "opaque", "plain"] {
        let is_opaque = attributes.of(&repo, path).merging == Merging::Never;
        assert_eq!(is_opaque, path == "opaque", "{path}");
    }
}
