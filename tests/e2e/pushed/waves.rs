//! `presence branches`: all unmerged work, and the order in which it can land.

use serde_json::json;

use super::*;
use crate::journal::mcp;
use crate::surfaces::tmux::Tmux;

/// The entry of each piece of work, by its name without `origin/`.
#[track_caller]
fn pieces(found: &Value) -> BTreeMap<&str, &Value> {
    let all = found["branches"].as_array().unwrap().iter();
    all.map(|piece| (text(&piece["with"]).trim_start_matches("origin/"), piece))
        .collect()
}

/// As in `topic clean 1`, in order of name.
#[track_caller]
fn standings(found: &Value) -> Vec<String> {
    let line = |(name, piece): (&str, &Value)| {
        format!("{name} {} {}", text(&piece["standing"]), piece["wave"])
    };
    pieces(found).into_iter().map(line).collect()
}

fn push_file(colleague: &Machine, from: &str, branch: &str, path: &str, content: &str) {
    git(colleague, &format!("fetch --quiet origin {from}"));
    git(colleague, "checkout --quiet --detach FETCH_HEAD");
    colleague.write(path, content);
    push_as(colleague, branch);
}

#[test]
fn branches_are_put_in_waves_in_any_kind_of_clone_that_is_not_up() {
    let world = World::default();
    let colleague = world.machine("colleague");
    push_edit(&colleague, "main", "stale", 25);
    push_edit(&colleague, "main", "squashed", 28);
    git(&colleague, "commit --quiet --amend --message=Squashed");
    git(&colleague, "push --quiet origin HEAD:main");
    push_edit(&colleague, "main", "main", 25);
    push_edit(&colleague, "main", "one", 5);
    push_edit(&colleague, "one", "on-one", 5);
    push_edit(&colleague, "main", "apart", 10);
    push_edit(&colleague, "main", "wide", 11);
    push_edit(&colleague, "wide", "wide", 6);

    let remote = world.remote.to_str().unwrap();
    for how in ["--single-branch", "--bare", "--no-checkout"] {
        let desk = world.machine_cloning(&how[2..], &[how, remote]);
        let found = desk.json(&["branches"]);
        let expected = [
            "apart clean 1",
            "on-one clean 2",
            "one clean 1",
            "squashed landed null",
            "stale conflicts null",
            "wide clean 3",
        ];
        assert_eq!(standings(&found), expected, "{how}: {found}");
        assert_eq!(found["compared"]["complete"], true, "{how}: {found}");
        let pieces = pieces(&found);
        assert_eq!(pieces["on-one"]["stacked_on"], "origin/one");
        assert_eq!(pieces["one"]["conflicts_with"], json!(["origin/wide"]));
        assert_eq!(pieces["stale"]["paths"], json!([SOURCE]));
    }
    assert!(world.presence_refs().is_empty());
}

#[test]
fn a_break_keeps_two_branches_apart_and_is_the_targets_once_one_has_landed() {
    let (desk, colleague) = two_people();
    push_file(
        &colleague,
        "main",
        "main",
        "auth.py",
        "def check(token):\n    return token\n",
    );
    push_file(
        &colleague,
        "main",
        "rename",
        "auth.py",
        "def verify(token):\n    return token\n",
    );
    push_file(
        &colleague,
        "main",
        "caller",
        "app.py",
        "from auth import check\n\ncheck(1)\n",
    );
    let found = desk.json(&["branches"]);
    assert_eq!(
        pieces(&found)["rename"]["breaks_with"],
        json!(["origin/caller"])
    );
    assert_eq!(found["branches"][1]["wave"], 2, "{found}");

    git(
        &colleague,
        "push --quiet origin origin/rename:refs/heads/main",
    );
    assert_eq!(standings(&desk.json(&["branches"])), ["caller breaks null"]);
}

#[test]
fn a_checkout_and_its_branch_are_one_piece_and_unpushed_work_is_its_own() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    git(&desk, "switch --quiet --create topic");
    edit(&desk, &[20], "pushed");
    push_as(&desk, "topic");
    edit(&desk, &[5], "uncommitted");
    let theirs = laptop.announce("agent", "Their task")["address"].clone();
    edit(&laptop, &[5], "theirs");
    laptop.ok(&["overlap"]);
    laptop.sync();

    let found = desk.json(&["branches"]);
    let [first, second] = &found["branches"].as_array().unwrap()[..] else {
        panic!("{found}")
    };
    assert_eq!(first["with"], "origin/topic");
    assert_eq!(first["conflicts_with"], json!([theirs]));
    assert_eq!(first["unpushed"], true);
    assert_eq!(second["task"], "Their task");
    assert_eq!(second["wave"], 2);
}

#[test]
fn each_branch_is_judged_against_its_own_target() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "develop", 20);
    push_edit(&colleague, "main", "main", 25);
    push_edit(&colleague, "develop", "feature", 5);
    push_edit(&colleague, "main", "hotfix", 5);
    let found = desk.json(&["branches"]);
    assert_eq!(standings(&found), ["feature clean 1", "hotfix clean 1"]);
    assert_eq!(pieces(&found)["feature"]["target"], "origin/develop");
}

#[test]
fn what_is_left_out_is_said_and_never_reads_as_clean() {
    let (desk, mut colleague) = two_people();
    push_edit(&colleague, "main", "recent", 5);
    colleague.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    push_edit(&colleague, "main", "old", 10);
    let shown = desk.ok(&["branches"]);
    assert_has(&shown, &["can land now", "origin/recent", "branches --all"]);
    let all = desk.json(&["branches", "--all"]);
    assert_eq!(standings(&all), ["old clean 1", "recent clean 1"]);
    assert_eq!(all["compared"]["older_branches"], 0);

    desk.world.take_remote_away();
    let shown = desk.ok(&["branches"]);
    assert_has(&shown, &["Not compared: Branches could not be fetched"]);
    assert!(!shown.contains("can land now"), "{shown}");
}

#[test]
fn agents_and_watch_show_the_waves_too() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "one", 5);
    push_edit(&colleague, "main", "two", 5);
    desk.ok(&["fetch"]);
    let answer = mcp::Client::start(&desk).call("branches", json!({}));
    let found: Value = serde_json::from_str(&answer.unwrap()).unwrap();
    assert_eq!(found["branches"][1]["wave"], 2, "{found}");

    let tmux = Tmux::start(&desk, "presence watch");
    tmux.shows(&["branches"], &[]);
    tmux.press(&["b"]);
    tmux.shows(&["Wave 2", "conflicts with origin/one"], &[]);
}
