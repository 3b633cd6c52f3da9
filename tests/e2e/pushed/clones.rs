//! Every kind of clone is compared, without a second download of its history or a write to its `.git`.

use super::*;

const BULK_BYTES: u64 = 500_000;

fn is_compared_at_little_cost(flags: &[&str]) {
    let world = World::default();
    world.remote_git(&["config", "uploadpack.allowFilter", "true"], "");
    let colleague = world.machine("colleague");
    // Files that do not compress: one only in the history, and one in every later commit.
    for _ in 0..2 {
        colleague.write(
            "bulk",
            Vec::from_iter((0..BULK_BYTES).map(|_| rand::random::<u8>())),
        );
        push_as(&colleague, "main");
    }
    push_edit(&colleague, "main", "early", 10);
    push_edit(&colleague, "main", "main", 40);

    let url = format!("file://{}", world.remote.display());
    let desk = world.machine_cloning("desk", &[flags, &[&url]].concat());
    let sent = world.path("sent");
    let counting = format!("count() {{ git upload-pack \"$@\" | tee -a {sent:?}; }}; count");
    desk.git(&["config", "remote.origin.uploadpack", &counting]);
    push_edit(&colleague, "main", "main", 20);
    push_edit(&colleague, "main", "topic", 30);
    edit(&desk, &[10, 20, 30], "ours");

    // A folder's date also betrays a lock that came and went.
    let git_folder = desk.repo.join(".git");
    let dates = || {
        Vec::from_iter(
            entries(&git_folder)
                .into_iter()
                .map(|(it, of)| (it, of.modified().ok())),
        )
    };
    let before = dates();
    let desk = up(desk);
    let expected = [
        "branch origin/early [[10,10]]",
        "branch origin/topic [[30,30]]",
        "trunk origin/main [[20,20]]",
    ];
    assert_eq!(rows(&desk), expected);
    push_edit(&colleague, "main", "main", 30);
    desk.stop_daemon();
    assert_eq!(rows(&desk)[2], "trunk origin/main [[20,20],[30,30]]");

    assert_eq!(dates(), before);
    let sent = sent.metadata().unwrap().len();
    assert!(sent < BULK_BYTES / 5, "the remote sent {sent} bytes");
}

#[test]
fn a_full_clone() {
    is_compared_at_little_cost(&[]);
}

#[test]
fn a_single_branch_clone() {
    is_compared_at_little_cost(&["--single-branch"]);
}

#[test]
fn a_shallow_clone() {
    is_compared_at_little_cost(&["--depth=1"]);
}

#[test]
fn a_clone_without_old_files() {
    is_compared_at_little_cost(&["--filter=blob:none"]);
}

#[test]
fn a_clone_without_old_folders() {
    is_compared_at_little_cost(&["--filter=tree:0"]);
}

#[test]
fn the_cache_of_a_clone_that_was_deleted_while_no_daemon_ran_goes() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "topic", 30);
    let second = desk.at(desk.world.path("second"));
    desk.git(&[
        "clone",
        "--quiet",
        desk.world.remote.to_str().unwrap(),
        second.repo.to_str().unwrap(),
    ]);
    let caches = || {
        entries(&desk.home)
            .keys()
            .filter(|it| it.ends_with("objects/info/alternates"))
            .count()
    };
    refreshed(&desk);
    refreshed(&second);
    assert_eq!(caches(), 2);

    desk.stop_daemon();
    fs::remove_dir_all(&second.repo).unwrap();
    desk.list();
    eventually("one cache goes", caches, |left| *left == 1);
}
