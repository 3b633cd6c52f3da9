//! The watcher follows what people and git do to a checkout.

use globset::{Glob, GlobSet};
use presence_proto::footprint::MAX_FILES;

use super::*;

fn team() -> Team {
    Team::new(&[
        ("a.txt", "a\n"),
        ("src/b.txt", "b\n"),
        (".gitignore", "build/\n"),
    ])
}

#[test]
fn work_is_followed_from_the_save_to_the_push() {
    let team = team();
    let ours = team.clone_as("ours", "--config user.name=Ada");
    let observer = Observer::of(&ours);

    ours.write("src/b.txt", "changed\n");
    let saved = observer.uncommitted(&["src/b.txt"]);
    assert_eq!(
        (saved.user.as_deref(), saved.branch.as_deref()),
        (Some("Ada"), Some("main"))
    );
    assert_eq!(
        saved.last_activity,
        Some(
            ours.0
                .join("src/b.txt")
                .metadata()
                .unwrap()
                .modified()
                .unwrap()
                .into()
        )
    );
    assert!(!saved.unpushed);

    ours.git("switch -c topic/one");
    ours.commit();
    let committed = observer.snapshot(|now| now.uncommitted.is_empty() && now.unpushed);
    assert_eq!(
        (paths(&committed), committed.branch.as_deref()),
        (vec!["src/b.txt"], Some("topic/one"))
    );
    assert_eq!(committed.head, Some(ours.git("rev-parse HEAD")));

    ours.git("push origin topic/one");
    assert_eq!(
        paths(&observer.snapshot(|now| !now.unpushed)),
        ["src/b.txt"]
    );
    ours.git("push origin HEAD:main");
    assert_eq!(
        observer
            .snapshot(|now| now.footprint.is_empty())
            .last_activity,
        None
    );
}

#[test]
fn folders_that_come_move_and_go_are_followed() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);

    ours.write("new/deep/é [1].txt", "1");
    observer.uncommitted(&["new/deep/é [1].txt"]);
    fs::rename(ours.0.join("new"), ours.0.join("moved")).unwrap();
    observer.uncommitted(&["moved/deep/é [1].txt"]);
    ours.write("moved/deep/2.txt", "2");
    observer.uncommitted(&["moved/deep/2.txt", "moved/deep/é [1].txt"]);
    fs::remove_dir_all(ours.0.join("moved")).unwrap();
    fs::remove_dir_all(ours.0.join("src")).unwrap();
    observer.uncommitted(&["src/b.txt"]);
    ours.write("src/b.txt", "b\n");
    observer.uncommitted(&[]);
    ours.write("src/b.txt", "again\n");
    observer.uncommitted(&["src/b.txt"]);
}

#[test]
fn a_burst_ends_on_its_last_change_and_is_cut_with_its_total() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);
    for number in 0..MAX_FILES + 50 {
        ours.write(&format!("many/{}/{number}", number % 7), "x");
    }
    let last = observer.snapshot(|now| now.uncommitted.len() == MAX_FILES + 50);
    assert_eq!(
        (paths(&last).len(), last.footprint.files_total() as usize),
        (MAX_FILES, MAX_FILES + 50)
    );
}

#[test]
fn ignore_rules_are_followed_when_they_change() {
    let team = team();
    let ours = team.clone_as("ours", "");
    ours.write("build/out/1", "");
    let observer = Observer::of(&ours);

    ours.write(".gitignore", "");
    observer.uncommitted(&[".gitignore", "build/out/1"]);
    ours.write("build/out/2", "");
    observer.uncommitted(&[".gitignore", "build/out/1", "build/out/2"]);
    ours.write(".git/info/exclude", "out\n");
    observer.uncommitted(&[".gitignore"]);

    ours.write("out", "an ignored file");
    ours.write("a.txt", "changed");
    observer.uncommitted(&[".gitignore", "a.txt"]);
    ours.git("add --force out");
    ours.commit();
    observer.uncommitted(&[]);
    ours.write("out", "now tracked");
    observer.uncommitted(&["out"]);
}

#[test]
fn only_folders_that_can_hold_work_are_watched() {
    let team = team();
    let ours = team.clone_as("ours", "");
    for path in [
        "build/a/b/c",
        "build/kept/tracked",
        "untracked/file",
        "nested/src/file",
    ] {
        ours.write(path, "");
    }
    ours.git("add --force build/kept/tracked");
    ours.git("init nested");

    let mut visited = Vec::new();
    folders::walk_working_tree(
        &odb::open(&ours.0).unwrap(),
        &ours.0,
        vec![ours.0.clone()],
        &mut |found| {
            if let folders::Visited::Folder(folder) = found {
                visited.extend(folders::relative(&ours.0, folder));
            }
        },
    )
    .unwrap();
    visited.sort();
    assert_eq!(
        visited,
        ["", "build", "build/kept", "nested", "src", "untracked"]
    );
    assert_eq!(
        paths(&ours.scan()),
        ["build/kept/tracked", "untracked/file"]
    );
}

#[test]
fn excluded_paths_stay_out_of_the_footprint_and_its_total() {
    let team = team();
    let ours = team.clone_as("ours", "");
    for path in ["private/plan.txt", "a.key", "a.txt"] {
        ours.write(path, "x");
    }
    let observer = Observer::of(&ours);
    let exclude = GlobSet::new(["private", "*.key"].map(|glob| Glob::new(glob).unwrap())).unwrap();
    observer.watcher.watch(
        ours.0.clone(),
        Options {
            exclude,
            ..Options::default()
        },
    );

    let snapshot = observer.uncommitted(&["a.key", "a.txt", "private/plan.txt"]);
    assert_eq!(
        (paths(&snapshot), snapshot.footprint.files_total()),
        (vec!["a.txt"], 1)
    );
}

#[test]
fn a_change_that_changes_nothing_is_silent_but_a_refresh_is_answered() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);
    ours.write("build/out", "x");
    ours.git("tag v1");
    assert!(
        observer
            .events
            .recv_timeout(Duration::from_millis(500))
            .is_err()
    );
    observer.watcher.refresh(&ours.0);
    assert!(observer.uncommitted(&[]).footprint.is_empty());
}

#[test]
fn linked_worktrees_are_found_as_they_come_and_go() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);

    for (name, root) in [
        ("../beside", team.scratch.0.join("beside")),
        ("inside", ours.0.join("inside")),
    ] {
        ours.git(&format!("worktree add {name}"));
        let linked = Checkout(root);
        observer.snapshot(|now| now.root == linked.0);
        linked.write("a.txt", "changed\n");
        assert_eq!(observer.uncommitted(&["a.txt"]).root, linked.0);
        linked.commit();
        observer.snapshot(|now| now.root == linked.0 && now.unpushed && now.uncommitted.is_empty());
        ours.git(&format!("worktree remove {name}"));
        observer.gone(&linked.0);
    }
}

#[test]
fn a_deleted_or_moved_checkout_is_gone_and_others_go_on() {
    let team = team();
    let (deleted, moved) = team.pair();
    let kept = team.clone_as("kept", "");
    let observer = Observer::of(&kept);
    for checkout in [&deleted, &moved] {
        observer
            .watcher
            .watch(checkout.0.clone(), Options::default());
        observer.snapshot(|now| now.root == checkout.0);
    }
    fs::remove_dir_all(&deleted.0).unwrap();
    observer.gone(&deleted.0);
    fs::rename(&moved.0, team.scratch.0.join("elsewhere")).unwrap();
    observer.gone(&moved.0);
    kept.write("a.txt", "changed\n");
    assert_eq!(observer.uncommitted(&["a.txt"]).root, kept.0);
}

#[test]
fn an_unwatched_checkout_is_silent() {
    let team = team();
    let (dropped, kept) = team.pair();
    let observer = Observer::of(&dropped);
    observer.watcher.unwatch(&dropped.0);
    dropped.write("a.txt", "changed\n");
    observer.watcher.watch(kept.0.clone(), Options::default());
    assert!(
        matches!(observer.wait(|event| Some(event.clone())), Event::Scanned(now) if now.root == kept.0)
    );
    assert!(
        observer
            .events
            .recv_timeout(Duration::from_millis(300))
            .is_err()
    );
}

#[test]
#[ignore = "needs `sysctl user.max_inotify_watches=3`, in a user namespace of its own"]
fn without_watches_it_says_so_and_polls() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);
    let event = observer.wait(|event| Some(event.clone()));
    assert!(
        matches!(&event, Event::Failed { reason, .. } if reason.contains("max_user_watches")),
        "{event:?}"
    );
    ours.write("src/b.txt", "changed");
    observer.uncommitted(&["src/b.txt"]);
}

#[test]
fn an_unreadable_checkout_fails_with_a_reason_and_recovers() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);
    let index = fs::read(ours.0.join(".git/index")).unwrap();
    ours.write(".git/index", [b'x'; 100]);
    let reason = observer.wait(|event| match event {
        Event::Failed { reason, .. } => Some(reason.clone()),
        _ => None,
    });
    assert!(reason.ends_with("Run `git status` there."), "{reason}");
    ours.write(".git/index", index);
    observer.uncommitted(&[]);
}

#[test]
fn a_large_edit_is_reported_at_once_and_its_names_follow() {
    let filler = "// filler\n".repeat(2000);
    let team = Team::new(&[("a.rs", &format!("pub fn gone() {{}}\n{filler}"))]);
    let (ours, _) = team.pair();
    let observer = Observer::of(&ours);
    let broken = |snapshot: &Snapshot| snapshot.footprint.files()[0].symbols.broken().len();

    ours.write("a.rs", &filler);
    let first = observer.uncommitted(&["a.rs"]);
    assert!(first.is_parsing);
    assert_eq!(broken(&first), 0);
    assert!(first.footprint.files()[0].symbols.is_cut());
    let parsed = observer.snapshot(|it| !it.is_parsing);
    assert_eq!(broken(&parsed), 1);
    assert!(!parsed.footprint.files()[0].symbols.is_cut());
}
