//! What happens to someone who asks before they edit, and to someone who does as a warning says.

use super::*;

#[test]
fn a_path_that_we_have_not_changed_yet_meets_the_trunk_and_the_branches() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "topic", 15);
    push_edit(&colleague, "main", "main", 5);
    assert_eq!(rows(&desk), NO_ROWS);
    let found = desk.json(&["overlap", SOURCE]);
    assert_eq!(
        rows_of(&found),
        ["branch origin/topic []", "trunk origin/main []"],
        "{found}"
    );
    assert_eq!(rows_of(&desk.json(&["overlap", "another.txt"])), NO_ROWS);
}

/// The only row, as the page and `watch` offer it for copying.
#[track_caller]
fn offered(machine: &Machine) -> Value {
    let found = machine.json(&["overlap", "--all", "--refresh"]);
    assert_eq!(found["overlaps"].as_array().unwrap().len(), 1, "{found}");
    found["overlaps"][0].clone()
}

/// The same machine, with its shell in a folder that is no checkout.
fn elsewhere(machine: &Machine) -> Machine {
    let folder = machine.world.path("elsewhere");
    fs::create_dir_all(&folder).unwrap();
    machine.at(folder)
}

#[track_caller]
fn read_it(machine: &Machine, row: &Value) -> String {
    let command = ["-c", text(&row["diff"])];
    Ran::of(elsewhere(machine).command("sh").args(command)).ok()
}

/// Resolves the one conflict that an overlap makes unavoidable.
fn resolve(machine: &Machine) {
    let unresolved = git(machine, "diff --name-only --diff-filter=U");
    assert_eq!(unresolved.lines().count(), 1, "{unresolved}");
    machine.write(&unresolved, "resolved\n");
    git(machine, "add --all");
}

#[test]
fn nobody_is_told_to_merge_a_branch_that_has_not_landed() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "topic", 15);
    edit(&desk, &[15], "ours");
    let row = offered(&desk);
    assert!(!text(&row["next"]).contains('`'), "{row}");
    assert_has(&read_it(&desk, &row), &["+// changed for topic"]);
}

#[test]
fn the_step_for_the_target_takes_it_in_from_every_state_of_the_checkout() {
    for state in ["dirty", "untracked", "committed", "detached", "pushed"] {
        let (desk, colleague) = two_people();
        colleague.write("src/new [1].txt", "theirs\n");
        edit(&colleague, &[5], "theirs");
        push_as(&colleague, "main");
        match state {
            "detached" => git(&desk, "switch --quiet --detach"),
            _ => git(&desk, "switch --quiet --create topic"),
        };
        match state {
            "untracked" => desk.write("src/new [1].txt", "ours\n"),
            _ => edit(&desk, &[5], "ours"),
        }
        match state {
            "committed" | "detached" => commit_all(&desk),
            "pushed" => push_as(&desk, "topic"),
            _ => {}
        }
        take_next_step(&elsewhere(&desk), &offered(&desk));

        // Git has stopped at the conflict, and a second pull would now fail.
        for row in refreshed(&desk)["overlaps"].as_array().unwrap() {
            assert_has(&take_next_step(&desk, row).ok(), &["Unmerged paths"]);
        }
        resolve(&desk);
        match state {
            "committed" | "detached" => git(&desk, "-c core.editor=true rebase --continue"),
            _ => git(&desk, "commit --quiet --message=Resolve"),
        };
        git(&desk, "merge-base --is-ancestor origin/main HEAD");
        git(&desk, "push --quiet origin HEAD:refs/heads/topic");
        assert_eq!(rows(&desk), NO_ROWS, "{state}");
    }
}

#[test]
fn a_colleagues_commits_on_our_own_branch_are_pulled() {
    let (desk, colleague) = two_people();
    git(&desk, "switch --quiet --create topic");
    edit(&desk, &[20], "ours");
    push_as(&desk, "topic");
    push_edit(&colleague, "topic", "topic", 5);
    edit(&desk, &[5], "ours");
    take_next_step(&elsewhere(&desk), &offered(&desk)).ok();
    assert_eq!(
        git(&desk, "rev-parse HEAD"),
        git(&colleague, "rev-parse HEAD")
    );
}

#[test]
fn only_our_own_commits_are_moved_after_the_branch_below_ours_is_squashed() {
    let (desk, colleague) = two_people();
    git(&desk, "switch --quiet --create part1");
    for line in ["draft", "reviewed"] {
        edit(&desk, &[5], line);
        push_as(&desk, "part1");
    }
    git(&desk, "switch --quiet --create part2");
    edit(&desk, &[6], "child");
    commit_all(&desk);
    edit(&desk, &[20], "uncommitted");
    let ours = changed(&desk, &[], "");
    git(&colleague, "fetch --quiet");
    git(&colleague, "merge --quiet --squash origin/part1");
    git(&colleague, "commit --quiet --message=Squashed");
    git(&colleague, "push --quiet origin HEAD:main :part1");

    take_next_step(&elsewhere(&desk), &offered(&desk)).ok();
    assert_eq!(
        git(&desk, "rev-parse HEAD~"),
        git(&colleague, "rev-parse HEAD")
    );
    assert_eq!(changed(&desk, &[], ""), ours);
}

#[test]
fn two_live_sides_are_told_the_same_and_offered_only_what_they_can_read() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    let mut names = Vec::new();
    for machine in [&laptop, &desk] {
        names.push(machine.announce("agent", "A task")["address"].clone());
        edit(machine, &[5], &format!("// of {}", names.len()));
        machine.ok(&["overlap"]);
        machine.sync();
    }
    let [first, second] = [text(&names[0]), text(&names[1])];
    let agreed = format!("{first} goes first, and {second} rebases after that lands.");
    for machine in [&desk, &laptop] {
        let row = offered(machine);
        assert_eq!(row["next"], agreed);
        assert_eq!(row["diff"], Value::Null);
    }
    assert_has(&laptop.ok(&["overlap"]), &["You go first"]);
    assert_has(&desk.ok(&["overlap"]), &[&format!("{first} goes first")]);

    laptop.ok(&["share", "--session", "agent"]);
    assert_has(&read_it(&desk, &offered(&desk)), &["+// of 1"]);
}

#[test]
fn a_conflict_that_the_pull_has_left_is_told_to_its_author_and_clears_when_it_is_resolved() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "main", 5);
    desk.ok(&["fetch"]);
    let (author, neighbour) = (
        Agent::new(&desk, "claude", "a"),
        Agent::new(&desk, "claude", "b"),
    );
    let resolved = changed(&desk, &[5], "both");
    let heard = author.edit(SOURCE, &changed(&desk, &[5], "ours")).unwrap();
    assert!(
        heard.contains("Rebase onto it") && !heard.contains("Other agents"),
        "{heard}"
    );
    assert_has(
        &neighbour.edit("other.txt", "new\n").unwrap(),
        &["pull only once all are committed"],
    );

    git(&desk, "pull --quiet --rebase --autostash origin main");
    assert_has(
        &desk.ok(&["overlap"]),
        &["Not compared: 1 file in which git has left a conflict"],
    );
    let heard = author.send(Event::Prompt);
    assert!(
        heard.contains("git has left a conflict in") && !heard.contains("has cleared"),
        "{heard}"
    );
    assert!(!author.send(Event::Prompt).contains("conflict"));

    desk.write(SOURCE, resolved);
    git(&desk, "add --all");
    assert_eq!(rows(&desk), NO_ROWS);
    assert_has(&author.send(Event::Prompt), &["has cleared"]);
}

#[test]
fn a_failed_check_stays_one_when_nobody_reads_its_output() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "main", 10);
    edit(&desk, &[10], "ours");
    assert_eq!(rows(&desk).len(), 1);
    for arguments in [["overlap", "--check"], ["try", "origin/main"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            desk.presence(&arguments)
                .stdout(writer)
                .status()
                .unwrap()
                .code(),
            Some(1),
            "{arguments:?}"
        );
    }
}
