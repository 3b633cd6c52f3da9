use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use presence_tests::{Machine, Ran, World};

use super::{BINARY, Desk, succeeded};

const HOOK: &str = "repo/.git/hooks/pre-commit";
const MESSAGE_HOOK: &str = "repo/.git/hooks/commit-msg";
const RENAMED_HOOK: &str = "repo/.git/hooks/pre-commit.before-presence";
const OWN_WORK: &str = "echo >>\"$HOME/own-hook-ran\"\n";
const REFUSING: &str = "#!/bin/sh\necho \"refused by $*\"\n";

fn commit(desk: &Desk) -> Command {
    let mut command = desk.command("git");
    command.args(["commit", "--allow-empty", "--message", "change"]);
    command
}

/// Installs, commits with a refusing and with an advising binary, and uninstalls. Returns what install said.
fn exercise(desk: &Desk, own_hook: &str) -> String {
    let original = desk.read(own_hook);
    let report = desk.run("hooks install git");
    assert_eq!(desk.run("hooks install git"), "git: already installed\n");
    let stand_in = |text| [BINARY, "bin/presence"].map(|binary| desk.script(binary, text));

    stand_in(REFUSING);
    Ran::of(&mut commit(desk)).fails_with(&["refused by hook git"]);
    stand_in("#!/bin/sh\necho advice >&2\n");
    let advised = commit(desk).output().unwrap();
    assert!(
        advised.status.success() && advised.stderr == b"advice\n",
        "{advised:?}"
    );
    assert_eq!(desk.read("own-hook-ran"), "\n");

    desk.restore_binary();
    desk.run("hooks uninstall git");
    assert_eq!(desk.read(own_hook), original);
    report
}

#[test]
fn it_runs_before_a_shell_hook_that_exits() {
    let desk = Desk::new();
    desk.script(
        HOOK,
        &format!("#!/usr/bin/env sh\nset -eu\n{OWN_WORK}exit 0\n"),
    );
    assert!(!exercise(&desk, HOOK).contains("working tree"));
}

/// A hook that checks nothing under any other name, or in any other folder.
fn hook_in_another_language(desk: &Desk, file: &str) -> String {
    _ = symlink("sh", desk.path("bin/other-language"));
    let text = format!(
        "#!/usr/bin/env other-language\ncase $0 in *.git/hooks/pre-commit) {OWN_WORK}esac\n"
    );
    desk.script(file, &text);
    text
}

#[test]
fn a_hook_in_another_language_keeps_its_name_and_folder() {
    let desk = Desk::new();
    let own = hook_in_another_language(&desk, HOOK);
    assert!(desk.run("hooks install git").contains("commit-msg"));
    assert_eq!(desk.run("hooks install git"), "git: already installed\n");
    succeeded(&mut commit(&desk));
    assert_eq!(desk.read("own-hook-ran"), "\n");

    desk.script(BINARY, REFUSING);
    Ran::of(&mut commit(&desk)).fails_with(&["refused by hook git"]);
    succeeded(commit(&desk).arg("--no-verify"));

    desk.restore_binary();
    desk.run("hooks uninstall git");
    assert_eq!(desk.read(HOOK), own);
    assert!(!desk.path(MESSAGE_HOOK).exists());
}

#[test]
fn a_script_that_is_shell_only_at_its_top_or_is_regenerated_is_left_alone() {
    for own in [
        "#!/bin/sh\n'''exec' python \"$0\" \"$@\"\n' '''\n",
        "#!/bin/sh\ncall_lefthook run pre-commit\n",
    ] {
        let desk = Desk::new();
        desk.script(HOOK, own);
        desk.run("hooks install git");
        assert_eq!(desk.read(HOOK), own);
        assert!(desk.read(MESSAGE_HOOK).contains("hook git"));
    }
}

/// As versions up to 0.2.0 left a hook in another language. Returns the text of that hook.
fn renamed_hook(desk: &Desk) -> String {
    desk.run("hooks install git");
    let wrapper =
        desk.read(HOOK) + "exec \"$(dirname \"$0\")/pre-commit.before-presence\" \"$@\"\n";
    desk.script(HOOK, &wrapper);
    hook_in_another_language(desk, RENAMED_HOOK)
}

#[test]
fn a_hook_that_an_earlier_version_renamed_gets_its_name_back() {
    for (command, is_guarded) in [("hooks install git", true), ("hooks uninstall git", false)] {
        let desk = Desk::new();
        let own = renamed_hook(&desk);
        desk.run(command);
        assert_eq!(desk.read(HOOK), own);
        assert!(!desk.path(RENAMED_HOOK).exists());
        assert_eq!(desk.path(MESSAGE_HOOK).exists(), is_guarded);
        succeeded(&mut commit(&desk));
        assert_eq!(desk.read("own-hook-ran"), "\n");
    }
}

#[test]
fn where_no_hook_is_a_shell_script_the_user_is_given_the_line_and_keeps_both_hooks() {
    let desk = Desk::new();
    let own = renamed_hook(&desk);
    hook_in_another_language(&desk, MESSAGE_HOOK);
    Ran::of(&mut desk.presence("hooks install git"))
        .fails_with(&["is a shell script", "presence hook git"]);
    assert_eq!(
        [desk.read(HOOK), desk.read(MESSAGE_HOOK)],
        [own.as_str(); 2]
    );
}

#[test]
fn doctor_says_when_a_new_worktree_has_no_guard() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    desk.git(&["config", "core.hooksPath", ".husky/_"]);
    let set_up_husky = |checkout: &Machine| checkout.write(".husky/_/pre-commit", "generated\n");
    let diagnosis = |checkout: &Machine| checkout.run(&["doctor"]).stdout;
    set_up_husky(&desk);
    desk.ok(&["hooks", "install", "git"]);
    assert!(diagnosis(&desk).contains("git: installed"));

    desk.git(&["worktree", "add", "-q", "../side"]);
    let side = desk.at(desk.repo.with_file_name("side"));
    assert!(diagnosis(&side).contains("The commit guard does not run here"));
    assert!(
        side.ok(&["hooks", "install", "git"])
            .contains("`npx husky`")
    );
    assert!(!side.repo.join(".husky/_").exists());
    assert!(diagnosis(&side).contains("`npx husky`"));
    set_up_husky(&side);
    assert!(diagnosis(&side).contains("git: installed"));
}

#[test]
fn it_leaves_the_pre_commit_frameworks_script_alone() {
    let desk = Desk::new();
    desk.script(
        HOOK,
        &format!("#!/bin/sh\n# File generated by pre-commit\n\"$0.legacy\" || exit\n{OWN_WORK}"),
    );
    assert!(exercise(&desk, HOOK).contains("pre-commit.legacy"));
}

#[test]
fn it_says_when_it_changes_a_hook_in_the_working_tree() {
    let desk = Desk::new();
    succeeded(
        desk.command("git")
            .args(["config", "core.hooksPath", ".githooks"]),
    );
    desk.script(
        "repo/.githooks/pre-commit",
        &format!("#!/bin/sh\n{OWN_WORK}"),
    );
    assert!(exercise(&desk, "repo/.githooks/pre-commit").contains("is in the working tree"));
    assert!(!desk.run("hooks install git --dry-run").contains(BINARY));
}

#[test]
fn it_goes_into_the_script_that_husky_runs() {
    let desk = Desk::new();
    succeeded(
        desk.command("git")
            .args(["config", "core.hooksPath", ".husky/_"]),
    );
    desk.write("repo/.husky/_/h", "");
    desk.script(
        "repo/.husky/_/pre-commit",
        "#!/bin/sh\nexec sh -e .husky/pre-commit\n",
    );
    desk.write("repo/.husky/pre-commit", OWN_WORK);
    assert!(
        exercise(&desk, "repo/.husky/pre-commit")
            .contains(".husky/pre-commit is in the working tree")
    );
}

#[test]
fn linked_worktrees_share_it_and_a_missing_binary_passes_quietly() {
    let desk = Desk::new();
    succeeded(&mut commit(&desk));
    succeeded(desk.command("git").args(["worktree", "add", "../linked"]));
    succeeded(
        desk.presence("hooks install git")
            .current_dir(desk.path("linked")),
    );
    desk.script(BINARY, REFUSING);
    Ran::of(&mut commit(&desk)).fails_with(&["refused"]);

    fs::remove_file(desk.path(BINARY)).unwrap();
    let passed = commit(&desk).output().unwrap();
    assert!(
        passed.status.success() && passed.stderr.is_empty(),
        "{passed:?}"
    );

    desk.restore_binary();
    desk.run("hooks uninstall git");
    assert!(!desk.path(HOOK).exists());
}

#[test]
fn it_does_not_change_which_hooks_run() {
    let desk = Desk::new();
    desk.write(HOOK, OWN_WORK);
    Ran::of(&mut desk.presence("hooks install git")).fails_with(&["is not executable"]);

    fs::remove_file(desk.path(HOOK)).unwrap();
    desk.script("every-hook", OWN_WORK);
    symlink(desk.path("every-hook"), desk.path(HOOK)).unwrap();
    Ran::of(&mut desk.presence("hooks install git")).fails_with(&["may serve other hooks"]);
    assert_eq!(desk.read(HOOK), OWN_WORK);
}
