//! A change costs only the checkouts that it concerns, and a stuck clone holds up no other.

use std::process::Command;

use super::*;

/// A watched clone with the worktrees `busy` and `idle`, each on a branch of that name.
fn with_worktrees(team: &Team, ref_format: &str) -> (Observer, [Checkout; 3]) {
    let main = team.clone_as("main", &format!("--ref-format={ref_format}"));
    let observer = Observer::of(&main);
    let [busy, idle] = ["busy", "idle"].map(|name| {
        main.git(&format!("worktree add -b topic/{name} ../{name}"));
        let linked = Checkout(team.scratch.0.join(name));
        linked.write("a.txt", "changed\n");
        observer.snapshot(|now| now.root == linked.0 && !now.uncommitted.is_empty());
        linked
    });
    (observer, [main, busy, idle])
}

fn team() -> Team {
    Team::new(&[("a.txt", "a\n")])
}

#[test]
fn a_commit_in_one_worktree_scans_no_other() {
    for format in ["files", "reftable"] {
        let team = team();
        let (observer, [_, busy, idle]) = with_worktrees(&team, format);
        // No watch sees a write through this link, but any scan would report it.
        let link = team.scratch.0.join("link");
        fs::hard_link(idle.0.join("a.txt"), &link).unwrap();
        let is_left_alone = |round: usize| {
            fs::write(&link, "x".repeat(round)).unwrap();
            busy.commit();
            busy.git(&format!("config branch.topic/busy.description {round}"));
            busy.git("pack-refs --all");
            let head = Some(busy.git("rev-parse HEAD"));
            let mut is_scanned = observer
                .snapshot(|now| now.root == idle.0 || now.head == head)
                .head
                != head;
            while let Ok(event) = observer.events.recv_timeout(Duration::from_millis(500)) {
                is_scanned |= matches!(event, Event::Scanned(now) if now.root == idle.0);
            }
            !is_scanned
        };
        // The set-up may still have a scan to come.
        assert!((1..=3).any(is_left_alone), "{format}");
        observer.watcher.refresh(&idle.0);
        let modified = link.metadata().unwrap().modified().unwrap();
        assert_eq!(
            observer.snapshot(|now| now.root == idle.0).last_activity,
            Some(modified.into())
        );
    }
}

#[test]
fn what_worktrees_share_reaches_those_that_it_concerns() {
    for format in ["files", "reftable"] {
        let team = team();
        let (observer, [main, busy, idle]) = with_worktrees(&team, format);
        busy.commit();
        main.git("update-ref refs/heads/topic/idle topic/busy");
        observer.snapshot(|now| now.root == idle.0 && now.unpushed);
        busy.git("push origin topic/busy");
        observer.snapshot(|now| now.root == idle.0 && !now.unpushed);
        main.git("config user.name Ada");
        observer.snapshot(|now| now.root == idle.0 && now.user.as_deref() == Some("Ada"));
        idle.git("switch --detach");
        observer.snapshot(|now| now.root == idle.0 && now.branch.is_none());
    }
}

#[test]
fn a_clone_whose_scan_hangs_holds_up_no_other() {
    let team = team();
    let (stuck, other) = team.pair();
    let observer = Observer::of(&other);
    let pipe = team.scratch.0.join("pipe");
    stuck.git(&format!("config include.path {}", pipe.display()));
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    observer.watcher.watch(stuck.0.clone(), Options::default());
    // Returns once the scan is reading, which it then does until this end is closed.
    let writer = fs::File::create(&pipe).unwrap();
    fs::remove_file(&pipe).unwrap();

    stuck.write("new.txt", "");
    other.write("a.txt", "changed\n");
    assert_eq!(observer.uncommitted(&["a.txt"]).root, other.0);
    drop(writer);
    assert_eq!(observer.uncommitted(&["new.txt"]).root, stuck.0);
}
