//! What is seldom a real conflict, or what the user has muted, interrupts nobody.

use serde_json::json;

use super::Event::*;
use super::*;

#[test]
fn quiet_files_never_interrupt_and_stay_visible() {
    let (_relay, desk, laptop) = pair();
    let names = ["CHANGELOG.md", "Cargo.lock", "api.gen", "requirements.txt"];
    let attributes = "CHANGELOG.md merge=union\n*.gen linguist-generated\n";
    share(
        &desk,
        &laptop,
        &[
            (".gitattributes", attributes),
            (".presence.toml", "quiet = ['requirements.txt']\n"),
        ],
    );
    share(&desk, &laptop, &names.map(|name| (name, "one\n")));
    names
        .iter()
        .for_each(|name| laptop.write(name, "one\ntheirs\n"));
    sees_checkout(&desk, &names);
    let agent = Agent::working_on(&desk, "a", "Tidy up");
    for name in names {
        assert_eq!(agent.edit(name, "one\nours\n").unwrap(), "", "{name}");
    }
    sees_overlaps(
        &desk,
        &[
            "lines Cargo.lock",
            "lines api.gen",
            "lines requirements.txt",
            "file CHANGELOG.md",
        ],
    );
    assert_eq!(agent.send(AfterShell), "");
    assert_eq!(
        desk.ok(&["overlap", "--check"]).matches(" quiet").count(),
        4
    );
    assert_eq!(desk.json(&["status"])["overlaps"], 0);
}

#[test]
fn a_verdict_follows_the_clones_own_attributes() {
    let (_relay, desk, laptop) = pair();
    share(&desk, &laptop, &[("notes.txt", "one\n")]);
    desk.write(".git/info/exclude", ".gitattributes\n");
    laptop.write("notes.txt", "one\ntheirs\n");
    desk.write("notes.txt", "one\nours\n");
    for untracked in [".git/info/attributes", ".gitattributes"] {
        desk.write(untracked, "notes.txt merge=union\n");
        sees_overlaps(&desk, &["file notes.txt"]);
        desk.write(untracked, "");
        sees_overlaps(&desk, &["lines notes.txt"]);
    }
}

#[test]
fn files_that_are_merely_shared_get_one_line_that_names_the_sessions() {
    let (_relay, desk, laptop) = pair();
    let names = ["a.txt", "b.txt", "c.txt"];
    share(&desk, &laptop, &names.map(|name| (name, "1\n2\n3\n4\n5\n")));
    let peers = names.map(|name| {
        let peer = Agent::new(&laptop, "claude", name);
        peer.edit(name, "theirs\n2\n3\n4\n5\n").unwrap();
        desk.write(name, "1\n2\n3\n4\nours\n");
        sees_files(&desk, name, &[name]);
        peer
    });
    sees_overlaps(&desk, &["file a.txt", "file b.txt", "file c.txt"]);
    let heard = Agent::new(&desk, "claude", "ours").send(AfterShell);
    let lines: Vec<_> = heard
        .lines()
        .filter(|line| line.starts_with("- "))
        .collect();
    assert!(
        lines.len() == 1 && peers.iter().all(|peer| lines[0].contains(&peer.name())),
        "{heard}"
    );
}

#[test]
fn a_mute_lasts_through_a_restart_until_the_other_side_changes_that_file_again() {
    let (_relay, desk, laptop) = pair();
    let peer = Agent::working_on(&laptop, "peer", "Fix the login redirect");
    peer.edit(SOURCE, &with_line(&laptop, 5, "theirs")).unwrap();
    let agent = Agent::new(&desk, "claude", "a");
    agent.edit(SOURCE, &with_line(&desk, 5, "ours")).unwrap();
    sees_overlaps(&desk, &["lines src/lib.rs"]);
    agent.send(AfterShell);
    let (name, fails) = (peer.name(), || {
        desk.run(&["overlap", "--check"]).code == Some(1)
    });

    let wrong = desk.run(&["overlap", "--mute", "origin/nothing"]);
    assert!(
        wrong.code == Some(1) && wrong.stderr.contains("no overlap with \"origin/nothing\""),
        "{}",
        wrong.stderr
    );
    assert_eq!(
        desk.run(&["overlap", "--mute", &name, "README.md"]).code,
        Some(1)
    );
    assert_has(
        &desk.ok(&["overlap", "--mute", &name, "src"]),
        &["Muted src/lib.rs"],
    );
    assert!(!fails());
    for answer in ["Unmuted src/lib.rs", "None of that was muted"] {
        assert_has(
            &desk.ok(&["overlap", "--unmute", &format!("{name}@laptop")]),
            &[answer],
        );
    }
    assert!(fails());

    desk.ok(&["overlap", "--mute", &name]);
    desk.stop_daemon();
    peer.edit("other.md", "more").unwrap();
    sees_files(&desk, "peer", &["other.md", SOURCE]);
    assert_eq!(
        (
            &sees_one_from(&desk, "session")["muted"],
            agent.send(AfterShell)
        ),
        (&json!(true), String::new())
    );

    peer.edit(SOURCE, &with_line(&laptop, 6, "more of theirs"))
        .unwrap();
    eventually("the mute has ended", fails, |fails| *fails);
    assert_has(&agent.send(AfterShell), &["the same lines in"]);
}
