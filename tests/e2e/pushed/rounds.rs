//! When branches are fetched, and when they are not.

use presence_tests::{PATIENCE, within};

use super::*;

#[test]
fn an_agent_is_told_as_it_edits_although_nobody_has_run_a_command() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "main", 5);
    push_edit(&colleague, "main", "topic", 15);
    let agent = Agent::new(&desk, "claude", "a");
    agent.send(Event::Start);
    let read = || agent.send(Event::AfterRead(SOURCE));
    // `up` has listed the branches before the pushes, and the next listing is due a minute later.
    let note = within(2 * PATIENCE, "the branches are fetched", read, |note| {
        !note.is_empty()
    });
    assert_has(&note, &["at lines 5, 15", "\"origin/main\" and 1 more"]);

    assert_eq!(
        agent.edit(SOURCE, &changed(&desk, &[30], "ours")).unwrap(),
        ""
    );
    let heard = agent.edit(SOURCE, &changed(&desk, &[5], "ours")).unwrap();
    assert_has(
        &heard,
        &[
            "- \"origin/main\" by",
            "the same lines in",
            "line 5",
            "landed",
            "Rebase",
        ],
    );
    let heard = agent.edit(SOURCE, &changed(&desk, &[15], "ours")).unwrap();
    assert_has(
        &heard,
        &[
            "- \"origin/topic\" by",
            "line 15",
            "pushed",
            "Whoever lands second rebases",
        ],
    );
    assert!(!heard.contains("origin/main"), "{heard}");
}

#[test]
fn a_refresh_needs_no_up_and_publishes_nothing() {
    let world = World::default();
    let (desk, colleague) = (world.machine("desk"), world.machine("colleague"));
    push_edit(&colleague, "main", "main", 5);
    edit(&desk, &[5], "ours");
    assert_eq!(rows(&desk), ["trunk origin/main [[5,5]]"]);
    assert_eq!(world.presence_refs(), NO_ROWS);
}

#[test]
fn with_fetching_off_in_either_file_only_the_users_own_fetch_counts() {
    let settings: [fn(&Machine, &str); 2] = [Machine::write_config, |machine, text| {
        machine.write(".presence.toml", text)
    }];
    for set in settings {
        let world = World::default();
        let (desk, colleague) = (world.machine("desk"), world.machine("colleague"));
        set(&desk, "fetch_branches = false\n");
        push_edit(&colleague, "main", "main", 5);
        push_edit(&colleague, "main", "topic", 15);
        edit(&desk, &[5, 15], "ours");
        let desk = up(desk);
        assert_has(
            &desk.ok(&["overlap", "--refresh"]),
            &["No overlaps.", "your own last `git fetch`"],
        );

        git(&desk, "fetch --quiet");
        let expected = ["branch origin/topic [[15,15]]", "trunk origin/main [[5,5]]"];
        eventually(
            "the fetch is noticed",
            || rows_of(&desk.json(&["overlap"])),
            |rows| *rows == expected,
        );
        assert_eq!(
            entries(&desk.home)
                .keys()
                .find(|path| path.ends_with("objects/info/alternates")),
            None
        );
    }
}
