//! Who gets an entry.

use presence_tests::World;

use super::*;

#[test]
fn whatever_list_shows_is_an_address() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    laptop.git(&["switch", "-qc", "login"]);
    let session = laptop.json(&[
        "announce",
        "Work",
        "--session",
        "l",
        "--file",
        "src/auth.rs",
    ]);
    start(&laptop, "other");
    carry(&laptop, &desk);
    let [name, address] = ["name", "address"].map(|field| session[field].as_str().unwrap());
    let lower = name.to_lowercase();
    let cases = [
        (address, address, false),
        (&lower, address, false),
        ("src/auth.rs", "path:src/auth.rs", false),
        ("path:src/", "path:src", false),
        ("laptop", "@laptop", true),
        ("@laptop", "@laptop", true),
        ("login", "branch:login", true),
        ("room", "room", true),
    ];
    for (typed, shown, _) in cases {
        assert_eq!(
            desk.json(&["post", "say", typed, "--to", typed])["to"],
            shown
        );
    }
    carry(&desk, &laptop);
    assert_eq!(inbox(&laptop, address), cases.map(|(typed, ..)| typed));
    assert_eq!(
        inbox(&laptop, "other"),
        cases
            .iter()
            .filter(|case| case.2)
            .map(|case| case.0)
            .collect::<Vec<_>>()
    );

    desk.run(&["post", "say", "Hello", "--to", "Nobody@laptop"])
        .fails_with(&["Nobody@laptop", address, "@desk"]);
    desk.git(&["switch", "-qc", "laptop"]);
    start(&desk, "d");
    desk.run(&["post", "say", "Hello", "--to", "laptop"])
        .fails_with(&["ambiguous", "@laptop", "branch:laptop"]);
}

#[test]
fn an_entry_for_a_path_waits_for_whoever_comes_to_work_there() {
    let [desk] = World::default().team(["desk"], &[]);
    start(&desk, "d");
    let posted = desk.run(&["post", "say", "Generated", "--to", "path:docs"]);
    assert!(
        posted.stderr.contains("nobody is at path:docs now"),
        "{posted:?}"
    );
    post(&desk, &["say", "Later"]);
    assert_eq!(inbox(&desk, "d"), ["Later"]);
    desk.ok(&["announce", "--session", "d", "--file", "docs/api.md"]);
    assert_eq!(inbox(&desk, "d"), ["Generated"]);
}

#[test]
fn what_an_ended_session_did_not_read_goes_to_its_machine() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    let address = start(&laptop, "l");
    carry(&laptop, &desk);
    post(&desk, &["say", "Read", "--to", &address]);
    carry(&desk, &laptop);
    assert_eq!(inbox(&laptop, "l"), ["Read"]);
    post(&desk, &["say", "Unread", "--to", &address]);
    carry(&desk, &laptop);
    assert!(texts(laptop.json(&["inbox"])).is_empty());

    laptop.ok(&["end", "--session", "l"]);
    carry(&laptop, &desk);
    post(&desk, &["say", "Too late", "--to", &address]);
    carry(&desk, &laptop);
    assert_eq!(texts(laptop.json(&["inbox"])), ["Unread", "Too late"]);
}
