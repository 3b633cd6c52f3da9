//! A checkout is compared with the branch that it will be merged into, and is not blamed for that branch.

use super::*;

/// The files that the checkout publishes as its own.
fn own_files(machine: &Machine) -> Value {
    machine.sees_session("the checkout is listed", |session| {
        session["kind"] == "checkout"
    })["files"]
        .take()
}

#[test]
fn a_fix_for_a_release_meets_that_release_and_its_backports() {
    let (desk, colleague) = two_people();
    desk.write_config("trunks = [\"release/*\"]\n");
    git(&colleague, "switch --quiet --detach");
    colleague.write("VERSION", "1");
    push_as(&colleague, "release/1");
    git(&desk, "fetch --quiet");
    git(&desk, "switch --quiet --create fix origin/release/1");

    push_edit(&colleague, "release/1", "backport", 10);
    push_edit(&colleague, "release/1", "release/1", 20);
    push_edit(&colleague, "main", "main", 30);
    push_edit(&colleague, "main", "feature", 35);
    edit(&desk, &[10, 20, 30, 35], "ours");
    assert_eq!(
        rows(&desk),
        [
            "branch origin/backport [[10,10]]",
            "trunk origin/release/1 [[20,20]]"
        ]
    );
    assert_eq!(own_files(&desk), Value::from([SOURCE]));
}

#[test]
fn a_stacked_branch_meets_only_what_its_parent_has_gained_and_follows_it_to_the_trunk() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "lower", 5);
    git(&desk, "fetch --quiet");
    git(&desk, "switch --quiet --create upper origin/lower");
    edit(&desk, &[5, 15, 25], "ours");
    assert_eq!(rows(&desk), NO_ROWS);

    push_edit(&colleague, "lower", "lower", 15);
    assert_eq!(rows(&desk), ["trunk origin/lower [[15,15]]"]);

    push_edit(&colleague, "main", "main", 25);
    git(&colleague, "merge --quiet --no-edit origin/lower");
    for merged_and_then_deleted in ["HEAD:main", ":lower"] {
        git(
            &colleague,
            &format!("push --quiet origin {merged_and_then_deleted}"),
        );
        assert_eq!(rows(&desk), ["trunk origin/main [[15,15],[25,25]]"]);
    }
}

#[test]
fn a_fork_that_lags_is_compared_with_its_upstream() {
    for room in ["upstream", "origin"] {
        let world = World::default();
        world.git(
            &world.path(""),
            &["clone", "--quiet", "--bare", "remote.git", "fork.git"],
        );
        let desk = world.machine_cloning("desk", &[world.path("fork.git").to_str().unwrap()]);
        let colleague = world.machine("colleague");
        colleague.write("merged.txt", "merged");
        push_as(&colleague, "main");
        desk.git(&[
            "remote",
            "add",
            "--fetch",
            "upstream",
            world.remote.to_str().unwrap(),
        ]);
        git(
            &desk,
            "switch --quiet --no-track --create topic upstream/main",
        );
        desk.up(&["--remote", room]);

        push_edit(&colleague, "main", "main", 5);
        if room == "origin" {
            git(&desk, "fetch --quiet upstream");
        }
        edit(&desk, &[5], "ours");
        assert_eq!(rows(&desk), ["trunk upstream/main [[5,5]]"], "{room}");
        assert_has(
            &desk.ok(&["overlap"]),
            &["git pull --rebase --autostash upstream main"],
        );
        assert_eq!(own_files(&desk), Value::from([SOURCE]), "{room}");
    }
}

#[test]
fn committed_work_in_a_worktree_of_a_bare_clone_is_compared() {
    let world = World::default();
    let bare = world.machine_cloning("desk", &["--bare", world.remote.to_str().unwrap()]);
    git(&bare, "worktree add --quiet ../work -b work");
    let (desk, colleague) = (
        up(bare.at(bare.repo.with_file_name("work"))),
        world.machine("colleague"),
    );
    edit(&desk, &[5, 15], "ours");
    commit_all(&desk);
    push_edit(&colleague, "main", "main", 5);
    push_edit(&colleague, "main", "topic", 15);
    assert_eq!(
        rows(&desk),
        ["branch origin/topic [[15,15]]", "trunk origin/main [[5,5]]"]
    );
}
