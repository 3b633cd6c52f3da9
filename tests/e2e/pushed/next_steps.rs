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

#[test]
fn building_on_a_branch_leaves_the_trunk_alone_and_copies_no_commit() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "topic", 15);
    push_edit(&colleague, "main", "main", 5);
    git(&desk, "pull --quiet");
    let trunk = git(&desk, "rev-parse main");
    edit(&desk, &[15], "ours");
    take_next_step(&desk, &refreshed(&desk)["overlaps"][0]);

    assert_eq!(git(&desk, "rev-parse main"), trunk);
    assert_eq!(git(&desk, "rev-parse HEAD^1"), trunk);
    assert_eq!(
        git(&desk, "rev-parse HEAD^2"),
        git(&desk, "rev-parse origin/topic")
    );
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
        heard.contains("Rebase onto it") && !heard.contains("agree with them"),
        "{heard}"
    );
    assert_has(
        &neighbour.edit("other.txt", "new\n").unwrap(),
        &["agree with them first"],
    );

    take_next_step(&desk, &refreshed(&desk)["overlaps"][0]);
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
