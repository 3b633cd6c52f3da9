//! Every kind of checkout gives the same answers, and none is written to.

use presence_proto::footprint::Change;

use super::*;

fn ranges(snapshot: &Snapshot, path: &str) -> Vec<(u32, u32)> {
    match &snapshot.footprint.file(path).unwrap().change {
        Change::Edited { hunks, .. } => hunks.iter().map(|hunk| (hunk.start, hunk.len)).collect(),
        other => panic!("{path} is {other:?}"),
    }
}

/// Commits, stages and edits in a clone, which `prepare` may turn into another layout.
fn check(hash: &str, flags: &str, prepare: &[&str]) {
    let lines = numbered_lines();
    let team = Team::with_format(
        hash,
        &[
            ("src/a.txt", &lines),
            ("src/b.txt", &lines),
            ("far/c.txt", "c\n"),
        ],
    );
    let ours = team.clone_as("ours", flags);
    prepare.iter().for_each(|command| _ = ours.git(command));
    let observer = Observer::of(&ours);
    ours.replace("src/a.txt", "line 3", "three");
    ours.commit();
    ours.write("src/staged.txt", "new\n");
    ours.git("add src/staged.txt");
    observer.snapshot(|now| now.unpushed && now.uncommitted.iter().eq(["src/staged.txt"]));

    let before = ours.git_dir_dates();
    ours.replace("src/b.txt", "line 5", "five");
    ours.write("src/untracked.txt", "new\n");
    // The same content with a new date is what makes git refresh its index.
    ours.replace("src/a.txt", "three", "three");
    let followed = observer.uncommitted(&["src/b.txt", "src/staged.txt", "src/untracked.txt"]);
    assert_eq!(
        paths(&followed),
        [
            "src/a.txt",
            "src/b.txt",
            "src/staged.txt",
            "src/untracked.txt"
        ]
    );
    let fresh = ours.scan();
    assert_eq!(paths(&fresh), paths(&followed));
    assert_eq!(
        (ranges(&fresh, "src/a.txt"), ranges(&fresh, "src/b.txt")),
        (vec![(3, 1)], vec![(5, 1)])
    );
    for path in [
        "src/a.txt",
        "src/b.txt",
        "src/staged.txt",
        "src/untracked.txt",
        "src/absent.txt",
        "far/c.txt",
    ] {
        assert_eq!(
            is_uncommitted(&ours.0, path).unwrap(),
            fresh.uncommitted.contains(path),
            "{path}"
        );
    }
    assert_eq!(ours.git_dir_dates(), before);
}

#[test]
fn plain() {
    check("sha1", "", &["config status.showUntrackedFiles no"]);
}

#[test]
fn shallow() {
    check("sha1", "--depth 1", &[]);
}

#[test]
fn partial() {
    check("sha1", "--filter=blob:none", &[]);
}

#[test]
fn sparse() {
    check("sha1", "", &["sparse-checkout set src"]);
}

#[test]
fn sparse_index() {
    check(
        "sha1",
        "--filter=blob:none --sparse",
        &["sparse-checkout set --sparse-index src"],
    );
}

#[test]
fn reftable() {
    check("sha1", "--ref-format=reftable", &[]);
}

#[test]
#[ignore = "needs git 2.54 on PATH"]
fn refs_outside_the_git_folder() {
    for format in ["files", "reftable"] {
        let team = Team::new(&[("a.txt", "a\n")]);
        fs::create_dir(team.scratch.0.join("refs")).unwrap();
        let mut init = command::read_only(&team.scratch.0);
        init.env("GIT_REFERENCE_BACKEND", format!("{format}://../../refs"));
        command::run(init.args(["init", "-b", "main", "ours"]), b"").unwrap();
        let ours = Checkout(team.scratch.0.join("ours"));
        ours.git("remote add origin ../remote");
        ours.git("pull origin main");
        let observer = Observer::of(&ours);
        assert_eq!(paths(&ours.scan()), [""; 0]);
        assert!(!is_uncommitted(&ours.0, "a.txt").unwrap());

        ours.git("worktree add ../linked");
        for checkout in [&ours, &Checkout(team.scratch.0.join("linked"))] {
            checkout.write("a.txt", "changed\n");
            observer.snapshot(|now| now.root == checkout.0 && paths(now) == ["a.txt"]);
            // This changes nothing but refs.
            let branch = format!("topic-{}", checkout.0.file_name().unwrap().display());
            checkout.git(&format!("branch --move {branch}"));
            observer.snapshot(|now| now.branch.as_ref() == Some(&branch));
            assert_eq!(folders::current_branch(&checkout.0), Some(branch));
        }
    }
}

#[test]
fn sha256() {
    check("sha256", "", &[]);
}

#[test]
fn detached() {
    check("sha1", "", &["switch --detach"]);
}

#[test]
fn split_index() {
    check("sha1", "--config core.splitIndex=true", &[]);
}

#[test]
fn autocrlf() {
    check("sha1", "--config core.autocrlf=true", &[]);
}

#[test]
fn unborn() {
    let team = Team::new(&[]);
    team.scratch.git("init -b start fresh");
    let fresh = Checkout(team.scratch.0.join("fresh"));
    let observer = Observer::of(&fresh);
    fresh.write("a.txt", "a\n");
    let snapshot = observer.uncommitted(&["a.txt"]);
    assert_eq!(paths(&snapshot), ["a.txt"]);
    assert_eq!(
        (snapshot.branch.as_deref(), snapshot.head),
        (Some("start"), None)
    );
    fresh.commit();
    assert!(observer.snapshot(|now| now.head.is_some()).unpushed);
}

#[test]
fn what_a_partial_clone_lacks_is_not_fetched() {
    let team = Team::new(&[("a.txt", &numbered_lines())]);
    let author = team.clone_as("author", "");
    author.replace("a.txt", "line 3", "three");
    author.commit();
    author.git("push origin HEAD:topic");

    for (name, filter) in [("blobless", "blob:none"), ("treeless", "tree:0")] {
        let ours = team.clone_as(name, &format!("--filter={filter} --branch topic"));
        ours.replace("a.txt", "line 9", "nine");
        let before = ours.git_dir_dates();
        assert_eq!(
            ours.level(&author),
            None,
            "the author's commit is in our history"
        );
        assert_eq!(paths(&ours.scan()), ["a.txt"]);
        assert_eq!(ours.git_dir_dates(), before);
    }
}

#[test]
fn filter_programs_are_not_run() {
    for format in ["files", "reftable"] {
        let team = Team::new(&[("a.big", "a\n"), (".gitattributes", "*.big filter=store\n")]);
        let ours = team.clone_as("ours", &format!("--ref-format={format}"));
        let config = fs::read_to_string(ours.0.join(".git/config")).unwrap();
        ours.write(
            ".git/config",
            config + "[filter \"store\"]\nclean = tee .git/stored\nrequired = true\n",
        );
        ours.write("a.big", "b\n");
        assert_eq!(paths(&ours.scan()), ["a.big"]);
        assert!(!ours.0.join(".git/stored").exists());
    }
}

#[test]
fn a_submodule_counts_by_its_pointer_and_is_a_checkout_of_its_own() {
    for format in ["files", "reftable"] {
        let (team, library) = (Team::new(&[]), Team::new(&[("lib.txt", "1\n")]));
        let ours = team.clone_as("ours", &format!("--ref-format={format}"));
        ours.git(&format!(
            "submodule add {}/remote vendor/lib",
            library.scratch.0.display()
        ));
        ours.commit();
        ours.git("push");
        let observer = Observer::of(&ours);

        let inner = Checkout(ours.0.join("vendor/lib"));
        inner.write("lib.txt", "2\n");
        assert_eq!(
            (paths(&ours.scan()), paths(&inner.scan())),
            (vec![], vec!["lib.txt"])
        );
        inner.commit();
        let bumped = observer.uncommitted(&["vendor/lib"]);
        assert!(matches!(
            bumped.footprint.file("vendor/lib").unwrap().change,
            Change::Replaced(_)
        ));
    }
}

#[test]
fn the_base_is_the_nearest_trunk_of_the_remote() {
    let team = Team::new(&[("a.txt", "a\n")]);
    let ours = team.clone_as("ours", "");
    ours.write("shared.txt", "on develop\n");
    ours.commit();
    ours.git("push origin HEAD:develop");
    ours.write("mine.txt", "mine\n");
    ours.commit();
    assert_eq!(paths(&ours.scan()), ["mine.txt"]);
}
