//! A limit is named when it applies, and costs only what is past it.

use super::*;

const OLD: &str = "1577836800 +0000";

/// Adds a commit that changes nothing to each of `branches` in turn. A new branch starts at `main`.
fn add_commits(world: &World, branches: impl Iterator<Item = String>, date: &str) {
    let (main, mut last) = (world.remote_git(&["rev-parse", "main"], ""), String::new());
    let commit = |branch: String| {
        let from = if last == branch {
            String::new()
        } else {
            format!("from {main}\n")
        };
        last = branch;
        format!(
            "commit refs/heads/{last}\ncommitter A <a@example.invalid> {date}\ndata <<.\n{last}\n.\n{from}\n"
        )
    };
    let format = if date == "now" {
        "--date-format=now"
    } else {
        "--date-format=raw"
    };
    world.remote_git(
        &["fast-import", "--quiet", format],
        &String::from_iter(branches.map(commit)),
    );
}

/// Pushes `topic`, which must be found whatever else is left out. Returns what is said of that.
#[track_caller]
fn left_out(desk: &Machine, colleague: &Machine) -> String {
    push_edit(colleague, "main", "topic", 5);
    edit(desk, &[5], "ours");
    assert_eq!(rows_of(&refreshed(desk)), ["branch origin/topic [[5,5]]"]);
    String::from_iter(
        desk.ok(&["overlap"])
            .lines()
            .filter(|line| line.starts_with("Not compared: ")),
    )
}

#[test]
fn five_thousand_branches_meet_no_limit() {
    let (desk, colleague) = two_people();
    add_commits(
        &desk.world,
        (0..5000).map(|number| format!("old/{number}")),
        OLD,
    );
    desk.world.remote_git(&["pack-refs", "--all"], "");
    assert_eq!(left_out(&desk, &colleague), "");
}

#[test]
fn a_branch_with_a_huge_file_is_left_out_until_the_user_fetches_it() {
    let (desk, colleague) = two_people();
    edit(&colleague, &[5], "theirs");
    colleague.write("huge.bin", vec![0; 65 << 20]);
    push_as(&colleague, "huge");
    assert_has(
        &left_out(&desk, &colleague),
        &["origin/huge: not fetched", "64 MiB a file", "with git"],
    );
    git(&desk, "fetch --quiet");
    assert_eq!(
        rows(&desk),
        ["branch origin/huge [[5,5]]", "branch origin/topic [[5,5]]"]
    );
}

#[test]
fn a_shallow_clone_leaves_out_a_branch_that_is_too_long() {
    let world = World::default();
    let colleague = world.machine("colleague");
    push_edit(&colleague, "main", "main", 40);
    let desk = up(world.machine_cloning(
        "desk",
        &["--depth=1", &format!("file://{}", world.remote.display())],
    ));
    add_commits(&world, std::iter::repeat_n("long".into(), 300), "now");
    push_edit(&colleague, "long", "long", 5);
    let said = left_out(&desk, &colleague);
    assert_has(&said, &["origin/long: not compared", "too shallow"]);

    git(
        &desk,
        said.split('`')
            .nth(1)
            .unwrap()
            .strip_prefix("git ")
            .unwrap(),
    );
    assert_eq!(
        rows(&desk),
        ["branch origin/long [[5,5]]", "branch origin/topic [[5,5]]"]
    );
}

#[test]
fn symbols_are_read_from_the_first_files_of_a_sweeping_branch() {
    let (desk, colleague) = two_people();
    // Only the files that share a name with our work count.
    for number in 0..301 {
        colleague.write(&format!("many/{number}.py"), "gone_function()\n");
    }
    desk.write("app.py", "def gone_function():\n    pass\n");
    desk.git(&["add", "app.py"]);
    desk.git(&["commit", "-qm", "Add a function"]);
    desk.git(&["push", "-q", "origin", "HEAD:main"]);
    push_as(&colleague, "sweeping");
    desk.write("app.py", "pass\n");
    let found = refreshed(&desk);
    assert_eq!(rows_of(&found), ["branch origin/sweeping [[1,1]]"]);
    assert_has(
        &found["compared"]["gaps"].to_string(),
        &["origin/sweeping", "over 300 may matter"],
    );
}

#[test]
fn tracking_refs_serve_where_the_list_of_branches_is_too_long() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "main", 5);
    git(&desk, "fetch --quiet");
    let (tip, padding) = (git(&colleague, "rev-parse HEAD"), "x".repeat(200));
    let refs = (0..17_000).map(|number| format!("{tip} refs/heads/{padding}{number:05}\n"));
    fs::write(
        desk.world.remote.join("packed-refs"),
        String::from_iter(refs),
    )
    .unwrap();
    edit(&desk, &[5], "ours");
    assert_has(
        &desk.ok(&["overlap", "--refresh"]),
        &["origin/main", "line 5", "over the limit of 4 MiB"],
    );
}
