//! Each entry once and in order, whatever happens to either machine, and only to those it is for.

use presence_tests::World;

use super::*;

#[test]
fn entries_survive_crashes_and_need_no_two_machines_online_together() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    start(&laptop, "l");
    laptop.kill_daemon();

    world.take_remote_away();
    let ids = ["one", "two", "three"].map(|text| post(&desk, &["say", text, "--to", "@laptop"]));
    desk.kill_daemon();
    assert_eq!(on_board(&desk, &ids[2], |_| true)["delivery"], "queued");
    world.bring_remote_back();
    desk.ok(&["publish"]);
    assert_eq!(on_board(&desk, &ids[2], |_| true)["delivery"], "published");
    desk.ok(&["down"]);
    desk.stop_daemon();

    laptop.ok(&["fetch"]);
    assert_eq!(
        texts(laptop.json(&["inbox", "--peek", "--session", "l"])),
        ["one", "two", "three"]
    );
    assert_eq!(inbox(&laptop, "l"), ["one", "two", "three"]);
    laptop.kill_daemon();
    desk.up(&[]);
    post(&desk, &["say", "four", "--to", "@laptop"]);
    carry(&desk, &laptop);
    assert_eq!(inbox(&laptop, "l"), ["four"]);
    assert_eq!(
        texts(laptop.json(&["board"])),
        ["one", "two", "three", "four"]
    );
}

#[test]
fn a_private_entry_and_its_reply_reach_one_machine_and_no_reader_of_the_remote() {
    let world = World::default();
    let [desk, laptop, third] = world.team(["desk", "laptop", "third"], &["--open"]);
    let secret = post(
        &desk,
        &["question", "Hush now", "--to", "@laptop", "--private"],
    );
    post(&desk, &["say", "For all"]);
    carry(&desk, &laptop);
    assert_eq!(texts(laptop.json(&["inbox"])), ["Hush now", "For all"]);
    post(&laptop, &["answer", "Hush back", "--re", &secret]);
    carry(&laptop, &desk);
    assert_eq!(texts(desk.json(&["inbox"])), ["Hush back"]);

    third.ok(&["fetch"]);
    for other in [&third, &world.machine("reader")] {
        assert_eq!(texts(other.json(&["board"])), ["For all"]);
    }
    let objects = world.remote_git(&["cat-file", "--batch-all-objects", "--batch"], "");
    assert!(objects.contains("For all") && !objects.contains("Hush"));
}

#[test]
fn opening_a_sealed_machine_does_not_expose_what_it_said_before() {
    let world = World::default();
    let [desk] = world.team(["desk"], &["--sealed"]);
    post(&desk, &["say", "Among us"]);
    desk.up(&["--open"]);
    post(&desk, &["say", "In the open"]);
    desk.ok(&["publish"]);
    assert_eq!(
        texts(world.machine("reader").json(&["board"])),
        ["In the open"]
    );
}

#[test]
fn oversize_text_and_a_full_journal_are_refused_with_nothing_lost() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    desk.run(&["post", "say", &"x".repeat(2001)]).fails_with(&[
        "2001 characters",
        "limit is 2000",
        "Shorten",
    ]);
    let long = |number: usize| format!("{number:03}{}", "語".repeat(1997));
    let taken: Vec<_> = (0..99)
        .map(long)
        .take_while(|text| desk.run(&["post", "question", text]).code == Some(0))
        .collect();
    assert_eq!(taken.len(), 14);
    desk.run(&["post", "question", &long(99)]).fails_with(&[
        "nothing was posted",
        "journal is full",
        "post again",
    ]);
    carry(&desk, &laptop);
    // An agent's client would cut so much output, so it comes in parts.
    assert!(
        laptop
            .ok(&["inbox"])
            .contains("12 more: run `presence inbox` again")
    );
    assert!(texts(laptop.json(&["inbox"])) == taken[2..]);
    desk.run(&["announce", &"x".repeat(501), "--state", "done"])
        .fails_with(&["at most 500", "post handover"]);
}

#[test]
fn notes_make_way_for_each_other_but_not_an_open_entry_and_whoever_misses_some_is_told() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    checkpoints::hear(&laptop, "agent", "SessionStart", None);
    let freeze = post(&desk, &["freeze", "Hands off"]);
    carry(&desk, &laptop);
    laptop.stop_daemon();
    let note = |number: usize| format!("{number:03}{}", "語".repeat(1997));
    (0..40).for_each(|number| _ = post(&desk, &["say", &note(number)]));
    post(&desk, &["freeze", "And this"]);
    carry(&desk, &laptop);
    assert_eq!(on_board(&laptop, &freeze, |_| true)["open"], true);
    assert_eq!(
        texts(laptop.json(&["board"])).split_last_chunk().unwrap().1,
        &[note(39), "And this".into()]
    );
    for is_told in [true, false] {
        let text = checkpoints::hear(&laptop, "agent", "UserPromptSubmit", None);
        assert_eq!(
            text.contains("some messages from @desk were dropped"),
            is_told,
            "{text}"
        );
    }
    assert!(
        laptop
            .run(&["board"])
            .stderr
            .contains("made way for newer ones")
    );
}

#[test]
fn a_mistaken_post_names_its_remedy() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.run(&["post", "say", "Hello"])
        .fails_with(&["presence up"]);
    desk.write(".presence.toml", "exclude = ['secret']");
    desk.up(&[]);
    let question = post(&desk, &["question", "Why?"]);
    let cases: [(&[&str], &[&str]); 9] = [
        (&["say", "Hello", "--to", "path:secret/plan"], &["exclude"]),
        (
            &["say", "Hello", "--to", "path:/etc"],
            &["outside this repository"],
        ),
        (&["answer", "Because"], &["--re ID", &question]),
        (
            &["answer", "Because", "--re", "fffffffffff"],
            &["no entry has the id", "presence board"],
        ),
        (&["lift", "Go", "--re", &question], &["is a question"]),
        (
            &["say", "Hello", "--deadline", "5m"],
            &["only a question or a block"],
        ),
        (&["say", "Hello", "--private"], &["--to"]),
        (&["say", "Hello", "--file", "secret/plan"], &["exclude"]),
        (&["say", " "], &["empty"]),
    ];
    for (arguments, phrases) in cases {
        desk.run(&[&["post"], arguments].concat())
            .fails_with(phrases);
    }
    assert_eq!(desk.run(&["post", "shout", "Hello"]).code, Some(2));
    assert_eq!(texts(desk.json(&["board"])), ["Why?"]);
}
