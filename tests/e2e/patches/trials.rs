//! What `try` runs on, and what it leaves behind.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use presence_proto::addition::{Added, Tag};
use presence_proto::room::Content;
use presence_proto::share::{self, Notice, Seal};
use presence_tests::{Running, signal};

use super::*;
use crate::room::support::{files_under, join_beside, now, script};
use crate::surfaces::tmux::Tmux;

/// A machine whose temporary folders are in one of its own.
fn with_own_tmp(mut machine: Machine) -> (Machine, PathBuf) {
    let tmp = machine.world.path("tmp");
    fs::create_dir_all(&tmp).unwrap();
    machine.set("TMPDIR", tmp.display());
    (machine, tmp)
}

fn trials_in(tmp: &Path) -> usize {
    let names = fs::read_dir(tmp)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    names
        .filter(|folder| folder.join("view.git").exists() || folder.join("trial").exists())
        .count()
}

fn contents_and_dates(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let dated = |(path, content): (PathBuf, Vec<u8>)| {
        let date = folder.join(&path).metadata().unwrap().modified().unwrap();
        (path, (content, date))
    };
    files_under(folder).into_iter().map(dated).collect()
}

#[test]
fn it_merges_uncommitted_work_of_both_sides_and_changes_neither() {
    let [desk] = World::default().team(["desk"], &[]);
    let (desk, tmp) = with_own_tmp(desk);
    desk.git(&["worktree", "add", "-q", "../second"]);
    let second = desk.at(desk.repo.with_file_name("second"));
    let lines = read(&desk, "src/lib.rs");
    second.write("src/lib.rs", lines.replace("line 30\n", "theirs\n"));
    second.write("src/theirs.txt", "x\n");
    second.git(&["add", "--all"]);
    second.announce("wren", "Their work");
    desk.git(&[
        "push",
        "-q",
        "origin",
        &format!("{}:refs/heads/topic", second.git(&["stash", "create"])),
    ]);
    desk.git(&["gc", "-q"]);
    // Its result is a tree that the repository has already, and git would touch that pack.
    let before = contents_and_dates(&desk.repo);
    assert!(desk.ok(&["try", "origin/topic"]).contains("merge cleanly"));
    assert!(contents_and_dates(&desk.repo) == before);

    desk.write("src/lib.rs", lines.replace("line 3\n", "ours\n"));
    desk.write("src/ours.txt", "x\n");
    let before = [&desk.repo, &second.repo].map(|folder| contents_and_dates(folder));
    let check =
        "grep -c 'ours\\|theirs' lib.rs; ls; mkdir -p locked/in; chmod -R a-w locked; exit 7";
    let ran = Ran::of(
        desk.presence(&["try", "wren", "--", "sh", "-c", check])
            .current_dir(desk.repo.join("src")),
    );
    assert_eq!(
        (ran.code, ran.stdout.as_str()),
        (Some(7), "2\nlib.rs\nours.txt\ntheirs.txt\n"),
        "{ran:#?}"
    );
    assert!([&desk.repo, &second.repo].map(|folder| contents_and_dates(folder)) == before);
    assert_eq!(
        desk.run(&["try", "wren", "--", "no-such-program"]).code,
        Some(127)
    );

    desk.write("src/lib.rs", lines.replace("line 30\n", "ours\n"));
    let ran = desk.run(&["try", "wren", "--", "echo", "ran"]);
    assert!(
        ran.stdout
            .contains("CONFLICT (content): Merge conflict in src/lib.rs"),
        "{ran:#?}"
    );
    assert!(
        ran.code == Some(1) && !ran.stdout.contains("ran\n"),
        "{ran:#?}"
    );
    assert_eq!(trials_in(&tmp), 0);
}

#[test]
fn the_folder_goes_after_ctrl_c_and_after_a_signal() {
    let [desk] = World::default().team(["desk"], &[]);
    let (desk, tmp) = with_own_tmp(desk);
    let waiting = "trap \"\" INT; echo started $$; sleep 600";
    let tmux = Tmux::start(
        &desk,
        &format!(
            "trap : INT; presence try origin/main -- sh -c '{waiting}'; echo code $?; sleep 600"
        ),
    );
    tmux.shows(&["started"], &[]);
    assert_eq!(trials_in(&tmp), 1);
    tmux.press(&["C-c"]);
    tmux.shows(&["code 130"], &[]);
    assert_eq!(trials_in(&tmp), 0);

    for name in ["INT", "TERM", "HUP"] {
        let mut running =
            Running::start(&mut desk.presence(&["try", "origin/main", "--", "sh", "-c", waiting]));
        let command = running.line().replace("started ", "");
        signal(running.child.id(), name);
        assert_eq!(running.child.wait().unwrap().code(), Some(130));
        assert_eq!(trials_in(&tmp), 0);
        assert_ne!(shell(&desk, &format!("kill -0 {command}")).code, Some(0));
    }
}

#[test]
fn the_command_and_the_folder_go_after_kill_9() {
    let [desk] = World::default().team(["desk"], &[]);
    let (desk, tmp) = with_own_tmp(desk);
    let pids = desk.world.path("pids");
    let waiting = script(
        desk.world.path("waiting"),
        &format!(
            "mkdir -p locked/in; chmod -R a-w locked; sleep 600 & echo $PPID $$ $! > {pids:?}; wait"
        ),
    );
    let kill_the_trial = || {
        let read = || fs::read_to_string(&pids).unwrap_or_default();
        let line = eventually("the command has started", read, |line| line.ends_with('\n'));
        let [trial, command, grandchild] = Vec::from_iter(line.split_whitespace())[..] else {
            panic!("{line}")
        };
        fs::remove_file(&pids).unwrap();
        // A second trial must leave the folder of a running one alone.
        desk.ok(&["try", "origin/main"]);
        assert_eq!(trials_in(&tmp), 1);
        signal(trial.parse().unwrap(), "KILL");
        let states = || shell(&desk, &format!("ps -o stat= -p {command},{grandchild}")).stdout;
        eventually("the command ends", states, |states| {
            states.lines().all(|it| it.trim().starts_with('Z'))
        });
        eventually("the folder goes", || trials_in(&tmp), |left| *left == 0);
    };
    let _without_terminal =
        Running::start(&mut desk.presence(&["try", "origin/main", "--", &waiting]));
    kill_the_trial();
    let _in_terminal = Tmux::start(
        &desk,
        &format!("presence try origin/main -- {waiting}; sleep 600"),
    );
    kill_the_trial();

    // This is what a trial leaves that was killed with all its helpers.
    fs::create_dir_all(tmp.join("presence-left/trial")).unwrap();
    fs::write(tmp.join("presence-left/scratch.lock"), "").unwrap();
    desk.ok(&["try", "origin/main"]);
    assert_eq!(trials_in(&tmp), 0);
}

#[test]
fn it_cannot_tell_for_a_share_that_is_behind_or_partial() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    let codes = || {
        [&[][..], &["--", "true"], &["--", "false"]]
            .map(|it| laptop.run(&[&["try", "@desk"], it].concat()).code.unwrap())
    };
    desk.write("work.txt", "first\n");
    desk.ok(&["share"]);
    assert_eq!(codes(), [0, 0, 1]);

    desk.write("work.txt", "second\n");
    eventually(
        "the share is behind",
        || desk.list()["shares"][0]["behind"].take(),
        |it| *it == true,
    );
    desk.sync();
    assert_eq!(codes(), [3, 3, 1]);
    assert!(
        laptop
            .run(&["try", "@desk"])
            .stdout
            .starts_with("Could not tell")
    );

    desk.write("more.txt", "x\n");
    desk.ok(&["share", "work.txt"]);
    assert_eq!(codes(), [3, 3, 1]);
    desk.ok(&["share"]);
    assert_eq!(codes(), [0, 0, 1]);
}

#[test]
fn the_command_finds_submodules_and_filtered_files_and_no_setting_runs_a_peers_file() {
    let world = World::default();
    land(
        &world,
        &[
            (".gitattributes", b"vault/* filter=crypt\n"),
            ("vault/key", b"frperg\n"),
        ],
    );
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    let cipher = script(world.path("cipher"), "tr a-z n-za-m");
    ["clean", "smudge"]
        .iter()
        .for_each(|way| _ = laptop.git(&["config", &format!("filter.crypt.{way}"), &cipher]));
    shell(&laptop, "rm vault/key && git checkout -q vault/key").ok();
    laptop.git(&[
        "submodule",
        "add",
        "-q",
        world.remote.to_str().unwrap(),
        "vendor",
    ]);
    let mark = world.path("ran");
    fs::create_dir(desk.repo.join("hooks")).unwrap();
    script(
        desk.repo.join("hooks/post-merge"),
        &format!("touch {}", mark.display()),
    );
    desk.ok(&["share"]);
    laptop.git(&["config", "--global", "core.hooksPath", "hooks"]);

    assert_eq!(
        laptop.ok(&["try", "@desk", "--", "cat", "vault/key", "vendor/README.md"]),
        "secret\n# Sample\n"
    );
    assert!(!mark.exists());
}

#[test]
fn no_path_in_a_peers_patch_writes_outside_the_folder() {
    let world = World::default();
    let (laptop, tmp) = with_own_tmp(world.machine("laptop"));
    laptop.up(&[]);
    let outside = world.path("outside");
    fs::create_dir(&outside).unwrap();
    let added = |path: &str, mode: &str, line: &str| {
        format!(
            "diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n\\ No newline at end of file\n"
        )
    };
    let patches = [
        added("sound.txt", "100644", "x"),
        added("../../../../outside/escaped", "100644", "x"),
        added(&format!("{}/escaped", outside.display()), "100644", "x"),
        added(
            ".git/hooks/post-merge",
            "100755",
            &format!("touch {}/escaped", outside.display()),
        ),
        added("link", "120000", outside.to_str().unwrap()) + &added("link/escaped", "100644", "x"),
    ];
    for (number, patch) in patches.iter().enumerate() {
        let name = format!("peer{number}");
        let (seal, ciphertext) = Seal::close(patch.as_bytes(), &mut rand::rng());
        fs::write(world.path("ciphertext"), ciphertext).unwrap();
        let blob = world.remote_git(&["hash-object", "-w", "../ciphertext"], "");
        let tree = world.remote_git(
            &["mktree"],
            &format!("100644 blob {blob}\t{}\n", seal.file_name()),
        );
        let commit = world.remote_git(&["commit-tree", &tree], "a share");
        world.remote_git(
            &[
                "update-ref",
                &format!("{}{name}", share::REF_PREFIX),
                &commit,
            ],
            "",
        );
        let mut notice = Notice::default();
        (notice.parent, notice.taken_at, notice.seal) =
            (laptop.git(&["rev-parse", "HEAD"]).into(), now(), seal);
        let mut additions = Added::default();
        additions
            .records
            .insert(Tag::SHARES, share::write([&notice]));
        join_beside(&world, &["laptop"], &name, now(), |room| {
            room.handle(Content::Work(Default::default(), additions), now())
        });

        let ran = laptop.run(&["try", &format!("@{name}"), "--", "cat", "sound.txt"]);
        if number == 0 {
            assert_eq!(ran.ok(), "x")
        } else {
            ran.fails_with(&["is not sound"])
        }
        assert_eq!(
            (fs::read_dir(&outside).unwrap().count(), trials_in(&tmp)),
            (0, 0),
            "{patch}"
        );
    }
}

#[test]
fn it_works_in_shallow_partial_and_sha256_clones() {
    for (init, clone) in [
        (&[][..], &["--depth=1"][..]),
        (&[], &["--filter=blob:none", "--sparse"]),
        (&["--object-format=sha256"], &[]),
    ] {
        let world = World::with_remote(init);
        world.remote_git(&["config", "uploadpack.allowFilter", "true"], "");
        land(&world, &[("second.txt", b"x\n")]);
        let url = format!("file://{}", world.remote.display());
        let (desk, laptop) = (
            world.machine("desk"),
            world.machine_cloning("laptop", &[clone, &[&url]].concat()),
        );
        [&desk, &laptop, &desk]
            .iter()
            .for_each(|machine| _ = machine.up(&[]));
        land(&world, &[("third.txt", b"landed\n")]);
        desk.git(&["pull", "-q"]);
        desk.write("README.md", "theirs\n");
        desk.ok(&["share"]);
        laptop.write("second.txt", "ours\n");
        let diff = laptop.json(&["diff", "@desk"]);
        assert_eq!(paths(&diff, "files"), ["README.md"], "{clone:?}");
        assert!(
            diff["warnings"].to_string().contains("pull those first"),
            "{diff}"
        );
        let merged = laptop.ok(&[
            "try",
            "@desk",
            "--",
            "cat",
            "README.md",
            "second.txt",
            "third.txt",
        ]);
        assert_eq!(merged, "theirs\nours\nlanded\n", "{clone:?}");
    }
}

#[test]
fn several_branches_of_any_age_are_merged_in_turn() {
    let world = World::default();
    let desk = world.machine("desk");
    let mut colleague = world.machine("colleague");
    colleague.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    let commit = |machine: &Machine, branch: &str, from: &str, old: &str| {
        machine.git(&["switch", "-qc", branch, from]);
        let source = read(machine, "src/lib.rs").replace(old, &format!("{branch}\n"));
        machine.write("src/lib.rs", source);
        machine.git(&["commit", "-qam", branch]);
    };
    commit(&colleague, "one", "main", "line 3\n");
    commit(&colleague, "on-one", "one", "one\n");
    commit(&colleague, "rival", "main", "line 3\n");
    colleague.git(&["push", "-q", "origin", "--all"]);
    commit(&desk, "unpushed", "main", "line 20\n");
    desk.git(&["switch", "-q", "main"]);

    let wave = ["try", "origin/one", "unpushed", "on-one", "origin/main"];
    let merged = desk.ok(&[&wave[..], &["--", "grep", "-v", "line", "src/lib.rs"]].concat());
    assert_eq!(merged, "// on-one\n// unpushed\n");
    let ran = desk.run(&["try", "origin/one", "origin/rival", "unpushed"]);
    assert_eq!(ran.code, Some(1));
    assert!(
        ran.stdout
            .contains("origin/rival gives 1 conflict, after origin/one"),
        "{ran:#?}"
    );
    assert!(desk.ok(&["diff", "origin/rival"]).contains("+// rival"));
    assert_eq!(desk.json(&["overlap"])["compared"]["branches"], 0);
}
