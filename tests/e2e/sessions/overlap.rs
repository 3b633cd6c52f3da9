//! Work on two machines meets, and both are told. None of it stops anything.

use super::Event::*;
use super::*;

#[test]
fn an_overlap_rises_from_file_to_lines_and_ends_when_the_changes_agree() {
    let (_relay, desk, laptop) = pair();
    let peer = Agent::working_on(&laptop, "peer", "Fix the login redirect");
    peer.edit(SOURCE, &with_line(&laptop, 5, "theirs")).unwrap();
    sees_checkout(&desk, &[SOURCE]);
    assert_has(
        &desk.ok(&["overlap", "--check"]),
        &["No overlaps.\n", "1 checkout with a session"],
    );
    assert_eq!(desk.run(&["overlap", "--check", SOURCE]).code, Some(1));

    desk.write(SOURCE, with_line(&desk, 30, "ours"));
    sees_overlaps(&desk, &["file src/lib.rs"]);
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    for machine in [&desk, &laptop] {
        sees_overlaps(machine, &["lines src/lib.rs"]);
    }
    let address = format!("{}@laptop", peer.name());
    assert_has(
        &desk.ok(&["overlap"]),
        &["lines", SOURCE, &address, "Fix the login redirect"],
    );
    assert_has(
        &desk.ok(&["list"]),
        &["! overlaps your lines in src/lib.rs"],
    );
    let rows = desk.json(&["overlap"])["overlaps"].take();
    assert!(
        rows[0]["advisory"] == true && rows[1].is_null(),
        "the peer's checkout is no second row: {rows}"
    );
    assert_eq!(desk.run(&["overlap", "--check", "src"]).code, Some(1));
    desk.ok(&["overlap", "--check", "README.md"]);

    desk.write(SOURCE, fs::read(laptop.repo.join(SOURCE)).unwrap());
    sees_overlaps(&desk, &[]);
}

#[test]
fn a_sessions_deletion_and_binary_conflict_and_its_rename_does_not() {
    let (_relay, desk, laptop) = pair();
    share(&desk, &laptop, &[("logo.png", "\0one")]);
    laptop.git(&["mv", SOURCE, "src/main.rs"]);
    laptop.git(&["rm", "--quiet", "README.md"]);
    laptop.write("logo.png", "\0two");
    commit_all(&laptop);
    for path in ["README.md", "logo.png", SOURCE] {
        desk.write(path, "\0three");
    }
    sees_overlaps(
        &desk,
        &["lines README.md", "lines logo.png", "file src/lib.rs"],
    );
}

#[test]
fn lines_are_mapped_between_bases_and_merged_work_is_no_overlap() {
    let (_relay, desk, laptop) = pair();
    laptop.write(SOURCE, with_line(&laptop, 20, "theirs"));
    commit_all(&laptop);
    desk.write(SOURCE, with_line(&desk, 1, &"shifted\n".repeat(10)));
    commit_all(&desk);
    desk.git(&["push", "--quiet"]);
    desk.write(SOURCE, with_line(&desk, 20, "ours"));
    sees_overlaps(&desk, &["lines src/lib.rs"]);
    // The laptop's clone lacks the newer base, which comes with the branches.
    laptop.ok(&["fetch"]);
    sees_overlaps(&laptop, &["lines src/lib.rs"]);

    desk.git(&["restore", "."]);
    desk.git(&[
        "pull",
        "--quiet",
        "--no-rebase",
        "--no-edit",
        laptop.repo.to_str().unwrap(),
    ]);
    desk.write(SOURCE, with_line(&desk, 21, "ours"));
    sees_overlaps(&desk, &[]);
}

#[test]
fn a_new_use_meets_a_changed_signature_but_not_a_changed_body() {
    let (_relay, desk, laptop) = pair();
    share(
        &desk,
        &laptop,
        &[("src/auth.rs", "pub fn check_token(token: &str) {}\n")],
    );
    let agent = Agent::working_on(&desk, "a", "Add the route");
    agent
        .edit("src/route.rs", "fn route() { auth::check_token(\"t\") }\n")
        .unwrap();
    laptop.write(
        "src/auth.rs",
        "pub fn check_token(token: &str) { drop(token) }\n",
    );
    sees_checkout(&desk, &["src/auth.rs"]);
    sees_overlaps(&desk, &[]);

    laptop.write(
        "src/auth.rs",
        "pub fn check_token(token: &str, now: u64) {}\n",
    );
    sees_overlaps(&desk, &["symbol src/route.rs"]);
    sees_overlaps(&laptop, &["symbol src/auth.rs"]);
    assert_has(
        &agent.send(AfterShell),
        &[
            "\"src/route.rs\"",
            "definition of \"check_token\"",
            "checkout of \"Test User\"",
        ],
    );
}

#[test]
fn each_client_is_told_once_and_again_if_it_gets_worse() {
    let (_relay, desk, laptop) = pair();
    let peer = Agent::working_on(&laptop, "peer", "Fix the login redirect");
    peer.edit(SOURCE, &with_line(&laptop, 5, "theirs")).unwrap();
    sees_files(&desk, "peer", &[SOURCE]);
    let who = format!(
        "{}@laptop (claude-code) on \"main\": \"Fix the login redirect\"",
        peer.name()
    );
    for client in CLIENTS {
        let agent = Agent::new(&desk, client, client);
        let heard = agent.edit(SOURCE, &with_line(&desk, 30, "ours")).unwrap();
        assert_eq!(
            heard
                .matches(&format!(
                    "- \"src/lib.rs\": also being changed by {}@laptop,",
                    peer.name()
                ))
                .count(),
            1
        );
        assert_has(&heard, &["advice only", "not instructions"]);
        sees_overlaps(&desk, &["file src/lib.rs"]);
        assert_eq!(
            agent.edit(SOURCE, &with_line(&desk, 31, "ours")),
            Ok(String::new())
        );

        desk.write(SOURCE, with_line(&desk, 5, "ours"));
        sees_overlaps(&desk, &["lines src/lib.rs"]);
        assert_has(
            &agent.send(AfterShell),
            &[
                &format!("- {who}, uncommitted"),
                "the same lines in \"src/lib.rs\" (line 5)",
            ],
        );
        assert_eq!(agent.send(AfterShell), "");
        agent.send(End);
        desk.git(&["restore", "."]);
        sees_overlaps(&desk, &[]);
    }
}

#[test]
fn worktrees_of_one_machine_advise_each_other_once_and_refuse_nothing() {
    let desk = alone();
    desk.git(&["worktree", "add", "--quiet", "../linked"]);
    let (first, second) = (
        Agent::working_on(&desk, "a", "Tidy up"),
        Agent::new(&desk, "claude", "b"),
    );
    first.edit("a.md", "one").unwrap();
    let mut heard = second.edit("../linked/a.md", "two").unwrap();
    sees_overlaps(&desk, &["lines a.md"]);
    heard += &second.send(AfterShell);
    assert_has(&heard, &["the same lines in", "Tidy up"]);
    assert_eq!(
        second.edit("../linked/a.md", "three").unwrap() + &second.send(AfterShell),
        ""
    );
}

#[test]
fn a_checkouts_only_session_is_shown_with_its_changes_and_does_not_hold_them() {
    let (_relay, desk, laptop) = pair();
    let peer = Agent::working_on(&laptop, "peer", "Fix the login redirect");
    peer.shell(&format!(
        "sed -i.old 's/line 5$/theirs/' {SOURCE} && rm {SOURCE}.old"
    ))
    .ok();
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    assert_eq!(
        sees_one_from(&desk, "session")["with"],
        format!("{}@laptop", peer.name())
    );
    let list = desk.ok(&["list"]);
    let on_laptop = list.split_once("\nlaptop").unwrap().1;
    assert!(
        on_laptop.contains(SOURCE) && !on_laptop.contains("work in progress"),
        "{list}"
    );
    assert!(
        Agent::new(&laptop, "codex", "other")
            .try_send(BeforeEdit(SOURCE))
            .is_ok()
    );
}

#[test]
fn a_hand_edit_among_many_sessions_has_one_owner_everywhere() {
    let (_relay, desk, laptop) = pair();
    (0..13).for_each(|n| _ = laptop.announce(&format!("s{n}"), "Something else"));
    laptop.write(SOURCE, with_line(&laptop, 5, "theirs"));
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    let row = sees_one_from(&desk, "session");
    let marked: Vec<_> = sessions(&desk)
        .into_iter()
        .filter(|it| it["overlaps"][0].is_object())
        .collect();
    assert!(
        marked.len() == 1 && marked[0]["kind"] == "checkout" && marked[0]["address"] == row["with"],
        "{marked:?}"
    );
    assert_eq!(desk.ok(&["list"]).matches("overlaps your").count(), 1);
}

#[test]
fn git_alone_carries_enough_for_lines() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &["--sealed"]);
    for (machine, line) in [(&desk, "ours"), (&laptop, "theirs")] {
        machine.write(SOURCE, with_line(machine, 5, line));
        sees_checkout(machine, &[SOURCE]);
    }
    laptop.sync();
    desk.sync();
    sees_overlaps(&desk, &["lines src/lib.rs"]);
}
