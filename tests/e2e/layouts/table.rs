//! Each row arranges one layout.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use presence_tests::{Machine, World};

use super::{Layout, works};

const COMPOSED: &str = "caf\u{e9}/r\u{e9}sum\u{e9}.txt";
const DECOMPOSED: &str = "cafe\u{301}/re\u{301}sume\u{301}.txt";

/// `flags` and the lines below are split at spaces.
fn clone(world: &World, flags: &str) -> Machine {
    let url = format!("file://{}", world.remote.display());
    world.machine_cloning(
        "desk",
        &Vec::from_iter(flags.split_whitespace().chain([&*url])),
    )
}

fn git(machine: &Machine, lines: &[&str]) {
    lines
        .iter()
        .for_each(|line| _ = machine.git(&Vec::from_iter(line.split(' '))));
}

/// Lands a commit on the remote's `main`.
fn land(world: &World, change: impl FnOnce(&Machine)) {
    let colleague = world.machine("colleague");
    change(&colleague);
    git(
        &colleague,
        &["add --all", "commit --message Arrange", "push"],
    );
}

fn copy_source(machine: &Machine, name: &str) {
    machine.write(name, fs::read(machine.repo.join("src/lib.rs")).unwrap());
}

/// A bare clone in `folder`, inside a project folder that is otherwise empty.
fn bare_in(world: &World, folder: &str) -> Machine {
    let desk = clone(world, "--bare");
    let aside = desk.repo.with_file_name("aside");
    fs::rename(&desk.repo, &aside).unwrap();
    fs::create_dir(&desk.repo).unwrap();
    fs::rename(aside, desk.repo.join(folder)).unwrap();
    desk
}

#[test]
fn a_bare_clone_with_worktrees_beside_it() {
    works(|world| {
        let desk = clone(world, "--bare");
        git(
            &desk,
            &[
                "worktree add ../main main",
                "worktree add -b topic ../topic",
            ],
        );
        Layout::at(desk, "../topic")
    });
}

#[test]
fn a_bare_clone_with_its_default_branch_checked_out_inside_it() {
    works(|world| {
        let desk = clone(world, "--bare");
        git(&desk, &["worktree add main"]);
        Layout::at(desk, "main")
    });
}

#[test]
fn a_bare_clone_in_dot_bare_with_tracking_refs() {
    works(|world| {
        let desk = bare_in(world, ".bare");
        desk.write(".git", "gitdir: ./.bare\n");
        let track = "config remote.origin.fetch +refs/heads/*:refs/remotes/origin/*";
        git(
            &desk,
            &[track, "fetch", "worktree add -b topic topic origin/main"],
        );
        Layout::at(desk, "topic")
    });
}

#[test]
fn a_bare_clone_in_dot_git() {
    works(|world| {
        let desk = bare_in(world, ".git");
        git(&desk, &["worktree add topic"]);
        Layout::at(desk, "topic")
    });
}

#[test]
fn a_worktree_inside_its_clone() {
    works(|world| {
        let desk = clone(world, "");
        git(&desk, &["worktree add .claude/worktrees/topic"]);
        Layout::at(desk, ".claude/worktrees/topic")
    });
}

#[test]
fn a_separate_git_folder() {
    works(|world| Layout::of(clone(world, "--separate-git-dir=elsewhere")));
}

#[test]
fn a_fork_whose_main_lags_upstream() {
    works(|world| {
        let fork = world.path("fork.git");
        world.remote_git(&["clone", "--bare", ".", fork.to_str().unwrap()], "");
        land(world, |colleague| {
            colleague.write("NEWS.md", "Since the fork\n")
        });
        let desk = world.machine_cloning("desk", &[fork.to_str().unwrap()]);
        desk.git(&["remote", "add", "upstream", world.remote.to_str().unwrap()]);
        git(
            &desk,
            &["fetch upstream", "switch --create topic upstream/main"],
        );
        Layout {
            up_flags: &["--remote", "upstream"],
            ..Layout::of(desk)
        }
    });
}

#[test]
fn a_shallow_and_sparse_clone() {
    works(|world| {
        land(world, |colleague| {
            colleague.write("docs/guide.md", "Not checked out\n")
        });
        let desk = clone(world, "--depth=1");
        git(&desk, &["sparse-checkout set --sparse-index src"]);
        Layout::of(desk)
    });
}

#[test]
fn autocrlf() {
    works(|world| {
        let desk = clone(world, "--config core.autocrlf=true");
        assert!(
            fs::read_to_string(desk.repo.join("src/lib.rs"))
                .unwrap()
                .contains("\r\n")
        );
        Layout::of(desk)
    });
}

#[test]
fn a_filtered_file_that_was_written_with_the_index() {
    works(|world| {
        land(world, |colleague| {
            colleague.write(".gitattributes", "*.dat filter=turn\n");
            colleague.write("secret.dat", "stored\n");
        });
        let desk = clone(
            world,
            "--config filter.turn.clean=rev --config filter.turn.smudge=rev",
        );
        let written = fs::metadata(desk.repo.join("secret.dat"))
            .unwrap()
            .modified()
            .unwrap();
        File::open(desk.repo.join(".git/index"))
            .unwrap()
            .set_modified(written)
            .unwrap();
        Layout::of(desk)
    });
}

#[test]
fn a_link_to_the_file() {
    works(|world| {
        land(world, |colleague| {
            copy_source(colleague, "AGENTS.md");
            symlink("AGENTS.md", colleague.repo.join("CLAUDE.md")).unwrap();
        });
        Layout {
            file: "AGENTS.md",
            alias: "CLAUDE.md",
            ..Layout::of(clone(world, ""))
        }
    });
}

#[test]
fn links_to_the_clone_and_to_a_folder_in_it() {
    works(|world| {
        land(world, |colleague| {
            symlink("src", colleague.repo.join("source")).unwrap()
        });
        let desk = clone(world, "");
        symlink(&desk.repo, desk.repo.with_file_name("shortcut")).unwrap();
        Layout {
            alias: "source/lib.rs",
            ..Layout::at(desk, "../shortcut")
        }
    });
}

#[test]
fn another_letter_case() {
    works(|world| Layout {
        alias: "SRC/Lib.rs",
        ..Layout::of(clone(world, "--config core.ignoreCase=true"))
    });
}

#[test]
fn a_name_that_was_committed_decomposed() {
    works(|world| {
        land(world, |colleague| copy_source(colleague, DECOMPOSED));
        Layout {
            file: DECOMPOSED,
            alias: DECOMPOSED,
            ..Layout::of(clone(world, ""))
        }
    });
}

#[test]
fn a_decomposed_name_for_a_composed_one() {
    works(|world| {
        land(world, |colleague| copy_source(colleague, COMPOSED));
        let desk = clone(world, "--config core.precomposeUnicode=true");
        Layout {
            file: COMPOSED,
            alias: DECOMPOSED,
            ..Layout::of(desk)
        }
    });
}

#[test]
fn a_rebase_in_progress() {
    works(|world| {
        let desk = clone(world, "");
        land(world, |colleague| {
            colleague.write("NEWS.md", "Since the branch\n")
        });
        git(
            &desk,
            &[
                "switch --create topic",
                "commit --allow-empty --message Begin",
                "fetch",
            ],
        );
        assert_eq!(
            desk.command("git")
                .args(["rebase", "--exec=false", "origin/main"])
                .output()
                .unwrap()
                .status
                .code(),
            Some(1)
        );
        assert!(desk.repo.join(".git/rebase-merge").exists());
        Layout::of(desk)
    });
}

#[test]
fn a_default_branch_that_was_renamed_after_the_clone() {
    works(|world| {
        let desk = clone(world, "");
        world.remote_git(&["branch", "--move", "main", "stable"], "");
        // It leaves `origin/HEAD` pointing at nothing.
        git(&desk, &["fetch --prune"]);
        Layout::of(desk)
    });
}
