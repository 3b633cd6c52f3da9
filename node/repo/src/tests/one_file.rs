//! A look at one file agrees with a scan, and neither loses a file that git is moving along.

use super::*;
use crate::checkout::status::Scope;

#[test]
fn a_look_at_one_file_agrees_with_a_scan() {
    let tracked = [
        "clean",
        "edited",
        "staged",
        "deleted",
        "removed",
        "undone",
        "mode",
        "src/[a].txt",
        "src/a.txt",
    ];
    let mut files = tracked.map(|path| (path, "old\n")).to_vec();
    files.push((".gitignore", "build/\n*.log\n"));
    let team = Team::new(&files);
    let ours = team.clone_as("ours", "");
    let new = ["new/deep/file", "added", "intended", "build/out", "a.log"];
    new.iter()
        .chain(&["edited", "staged", "undone", "src/a.txt"])
        .for_each(|path| ours.write(path, "new\n"));
    ours.git("add staged undone added");
    ours.git("add --intent-to-add intended");
    ours.git("update-index --chmod=+x mode");
    ours.git("rm removed");
    ours.write("undone", "old\n");
    fs::remove_file(ours.0.join("deleted")).unwrap();

    let scanned = ours.scan().uncommitted;
    assert_eq!(scanned.len(), 10, "{scanned:?}");
    for path in
        tracked
            .iter()
            .chain(&new)
            .chain(&["absent", "no/such/folder", "clean/below", "src"])
    {
        assert_eq!(
            is_uncommitted(&ours.0, path).unwrap(),
            scanned.contains(*path),
            "{path}"
        );
    }
}

#[test]
fn a_commit_of_which_the_scanner_has_not_heard_does_not_hide_its_files() {
    let team = Team::new(&[("a.txt", "old\n")]);
    let ours = team.clone_as("ours", "");
    ours.write("a.txt", "new\n");
    let mut scanner = Scanner::new(ours.0.clone(), ours.0.clone(), Options::default());
    ours.scan_by(&mut scanner);
    ours.commit();
    let stale = Stale {
        refs: false,
        files: Scope::Everything,
    };
    let snapshot = scanner
        .scan(&mut odb::open(&ours.0).unwrap(), stale)
        .unwrap();
    assert!(
        snapshot
            .footprint
            .file("a.txt")
            .is_some_and(|file| file.committed)
    );
}

#[test]
fn a_file_in_a_submodule_is_uncommitted_until_the_pointer_is_committed() {
    let (team, library) = (Team::new(&[]), Team::new(&[("lib.txt", "1\n")]));
    let ours = team.clone_as("ours", "");
    ours.git(&format!(
        "submodule add {}/remote vendor/lib",
        library.scratch.0.display()
    ));
    ours.commit();
    let inner = Checkout(ours.0.join("vendor/lib"));
    let look = || is_uncommitted(&ours.0, "vendor/lib/lib.txt").unwrap();

    assert!(!look());
    inner.write("lib.txt", "2\n");
    assert!(look());
    inner.commit();
    assert!(look());
    ours.git("add vendor/lib");
    assert!(look());
    ours.commit();
    assert!(!look());
}

#[test]
fn a_file_that_is_staged_and_unstaged_over_and_over_is_never_clean() {
    let team = Team::new(&[("a.txt", "old\n")]);
    let ours = team.clone_as("ours", "");
    ours.write("a.txt", "changed\n");
    ours.write("new.txt", "new\n");
    std::thread::scope(|scope| {
        let git = scope.spawn(|| {
            for _ in 0..20 {
                ours.git("add --all");
                ours.git("reset");
                ours.git("commit --allow-empty -m other");
            }
        });
        while !git.is_finished() {
            assert!(
                is_uncommitted(&ours.0, "a.txt").unwrap()
                    && is_uncommitted(&ours.0, "new.txt").unwrap()
            );
        }
    });
}

#[test]
fn a_scan_of_a_saved_file_keeps_it_when_git_add_came_first() {
    for format in ["files", "reftable"] {
        for saved in ["src/new.txt", "src"] {
            let team = Team::new(&[]);
            let ours = team.clone_as("ours", &format!("--ref-format={format}"));
            let mut scanner = Scanner::new(ours.0.clone(), ours.0.clone(), Options::default());
            let mut scan = |stale| {
                scanner
                    .scan(&mut odb::open(&ours.0).unwrap(), stale)
                    .unwrap()
            };
            scan(Stale::EVERYTHING);
            ours.write("src/new.txt", "new\n");
            ours.git("add --all");
            let snapshot = scan(Stale {
                refs: false,
                files: Scope::Paths([saved.into()].into()),
            });
            assert!(
                snapshot.uncommitted.iter().eq(["src/new.txt"]),
                "{format}, {saved}"
            );
        }
    }
}
