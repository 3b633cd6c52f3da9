//! A branch counts while it is somebody else's unmerged work.

use super::*;

#[test]
fn our_own_pushed_branch_counts_only_with_a_colleagues_commits() {
    let (desk, colleague) = two_people();
    git(&desk, "switch --quiet --create topic");
    edit(&desk, &[5], "first try");
    push_as(&desk, "topic");
    edit(&desk, &[5], "second try");
    assert_eq!(rows(&desk), NO_ROWS);
    git(&desk, "commit --quiet --all --amend --no-edit");
    assert_eq!(rows(&desk), NO_ROWS);

    push_edit(&colleague, "topic", "topic", 15);
    edit(&desk, &[15], "ours");
    assert_eq!(rows(&desk), ["branch origin/topic [[15,15]]"]);
}

#[test]
fn our_own_branch_is_ours_also_under_another_name() {
    let (desk, _) = two_people();
    git(&desk, "switch --quiet --create topic");
    edit(&desk, &[5], "first try");
    push_as(&desk, "ada/topic");
    edit(&desk, &[5], "second try");
    assert_eq!(rows(&desk), NO_ROWS);
    git(&desk, "commit --quiet --all --amend --no-edit");
    assert_eq!(rows(&desk), NO_ROWS);
}

#[test]
fn a_branch_goes_when_it_is_squashed_or_deleted_and_the_agent_hears_when_all_is_clear() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "dropped", 15);
    push_edit(&colleague, "main", "squashed", 5);
    push_edit(&colleague, "squashed", "squashed", 6);
    let agent = Agent::new(&desk, "claude", "a");
    agent
        .edit(SOURCE, &changed(&desk, &[5, 15], "ours"))
        .unwrap();
    assert_eq!(
        rows(&desk),
        [
            "branch origin/dropped [[15,15]]",
            "branch origin/squashed [[5,6]]"
        ]
    );
    agent.send(Event::AfterShell);

    git(&colleague, "reset --quiet --soft origin/main");
    push_as(&colleague, "main");
    assert_eq!(
        rows(&desk),
        [
            "branch origin/dropped [[15,15]]",
            "trunk origin/main [[5,6]]"
        ]
    );
    git(&colleague, "push --quiet origin :dropped");
    assert_eq!(rows(&desk), ["trunk origin/main [[5,6]]"]);
    assert!(!agent.send(Event::AfterShell).contains("cleared"));

    git(&desk, "restore .");
    git(&desk, "pull --quiet");
    edit(&desk, &[5, 15], "ours");
    assert_eq!(rows(&desk), NO_ROWS);
    assert_has(&agent.send(Event::AfterShell), &["has cleared"]);
}

#[test]
fn a_branch_that_has_lain_for_two_weeks_counts_again_once_it_moves() {
    let (desk, mut colleague) = two_people();
    colleague.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    push_edit(&colleague, "main", "topic", 5);
    edit(&desk, &[5], "ours");
    assert_eq!(rows(&desk), NO_ROWS);
    colleague.environment.remove("GIT_COMMITTER_DATE");
    push_edit(&colleague, "topic", "topic", 30);
    assert_eq!(rows(&desk), ["branch origin/topic [[5,5]]"]);
}
