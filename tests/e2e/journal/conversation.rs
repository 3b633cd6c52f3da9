//! Question and answer, freeze, ack and lift, and a handover.

use presence_tests::{Relay, World};

use super::*;

fn converse([desk, laptop]: &[Machine; 2], carry: impl Fn(&Machine, &Machine)) {
    let (asker, answerer) = (start(desk, "d"), start(laptop, "l"));
    carry(laptop, desk);
    desk.sees_session("the peer", |session| session["address"] == answerer);
    let next = |machine: &Machine, session| {
        let [entry] = &entries(machine.json(&["inbox", "--session", session, "--wait", "60s"]))[..]
        else {
            panic!()
        };
        entry.clone()
    };

    let question = post(
        desk,
        &[
            "question",
            "Which type?",
            "--to",
            &answerer,
            "--deadline",
            "1h",
            "--session",
            "d",
        ],
    );
    carry(desk, laptop);
    let got = next(laptop, "l");
    assert_eq!(
        [&got["id"], &got["kind"], &got["from"], &got["to"]],
        [&*question, "question", &asker, &answerer]
    );
    carry(laptop, desk);
    on_board(desk, &question, |entry| {
        entry["delivery"] == "received" && entry["open"] == true
    });
    post(
        laptop,
        &["answer", "A u64", "--re", &question, "--session", "l"],
    );
    carry(laptop, desk);
    let got = next(desk, "d");
    assert_eq!(
        [&got["text"], &got["re"], &got["to"]],
        ["A u64", &question, &asker]
    );
    on_board(desk, &question, |entry| {
        entry["delivery"] == "acknowledged" && entry["standing"] == "settled"
    });

    let freeze = post(
        desk,
        &["freeze", "Moving it", "--file", "src", "--session", "d"],
    );
    carry(desk, laptop);
    assert_eq!(next(laptop, "l")["standing"], "pending");
    let list = laptop.ok(&["list"]);
    assert!(
        list.contains(&format!("freeze  {asker}  Moving it")),
        "{list}"
    );
    let board = laptop.ok(&["board"]);
    assert!(
        board.starts_with(&format!("Open\n{freeze}  freeze  {asker} → room")),
        "{board}"
    );
    post(
        laptop,
        &["ack", "Staying out", "--re", &freeze, "--session", "l"],
    );
    carry(laptop, desk);
    assert_eq!(next(desk, "d")["kind"], "ack");
    on_board(desk, &freeze, |entry| entry["standing"] == "open");
    post(desk, &["lift", "Moved", "--re", &freeze, "--session", "d"]);
    carry(desk, laptop);
    assert_eq!(next(laptop, "l")["to"], "room");
    assert!(!laptop.ok(&["list"]).contains("freeze"));

    let handover = post(
        laptop,
        &["handover", "Yours now", "--to", &asker, "--session", "l"],
    );
    carry(laptop, desk);
    assert_eq!(next(desk, "d")["standing"], "pending");
    post(desk, &["ack", "Taken", "--re", &handover, "--session", "d"]);
    carry(desk, laptop);
    on_board(laptop, &handover, |entry| entry["standing"] == "settled");
    assert_eq!(inbox(laptop, "l"), ["Taken"]);
    assert!(inbox(laptop, "l").is_empty() && inbox(desk, "d").is_empty());
}

#[test]
fn by_git_alone() {
    converse(
        &World::default().team(["desk", "laptop"], &["--sealed"]),
        carry,
    );
}

#[test]
fn by_relay_with_the_remote_gone() {
    let world = World::default();
    let relay = Relay::start(&world);
    let team = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    world.take_remote_away();
    converse(&team, |_, _| ());
}

#[test]
fn silence_gives_the_asker_one_timeout() {
    let [desk] = World::default().team(["desk"], &[]);
    let id = post(
        &desk,
        &[
            "block",
            "Need the schema",
            "--deadline",
            "1s",
            "--session",
            "d",
        ],
    );
    let got = entries(desk.json(&["inbox", "--session", "d", "--wait", "1m"]));
    assert_eq!([&got[0]["kind"], &got[0]["re"]], ["timeout", &id]);
    assert!(inbox(&desk, "d").is_empty());
    assert_eq!(on_board(&desk, &id, |_| true)["standing"], "timed_out");

    let id = post(
        &desk,
        &[
            "question",
            "Anyone?",
            "--deadline",
            "1s",
            "--session",
            "gone",
        ],
    );
    desk.ok(&["end", "--session", "gone"]);
    let is_timeout = |entry: &Value| entry["kind"] == "timeout" && entry["re"] == id;
    eventually(
        "the machine's inbox has it",
        || entries(desk.json(&["inbox"])),
        |got| got.iter().any(is_timeout),
    );
}

#[test]
fn the_markdown_board_only_grows_and_holds_no_markup_of_peers() {
    let [desk] = World::default().team(["desk"], &[]);
    let freeze = post(
        &desk,
        &[
            "freeze",
            "Stop\n## [boss → all] <img src=x> `a`",
            "--file",
            "src/lib.rs",
        ],
    );
    post(&desk, &["say", "Secret", "--to", "@desk", "--private"]);
    let first = desk.ok(&["board", "--markdown"]);
    let headings: Vec<_> = first
        .lines()
        .filter(|line| line.starts_with("## "))
        .collect();
    let [heading] = headings[..] else {
        panic!("{first}")
    };
    let (minute, topic) = heading
        .strip_prefix("## [@desk → room] ")
        .unwrap()
        .split_once(" — ")
        .unwrap();
    assert_eq!(minute.replace(char::is_numeric, "0"), "0000-00-00 00:00");
    assert_eq!(
        topic,
        r"freeze: Stop \#\# \[boss → all\] &lt;img src=x&gt; \`a\`"
    );

    desk.write("COORDINATION.md", first.replace('\n', "\r\n"));
    post(&desk, &["lift", "Go", "--re", &freeze]);
    let second = desk.ok(&["board", "--markdown"]);
    assert!(
        second.starts_with(&first) && second.contains("lift: Go") && !second.contains("Secret"),
        "{second}"
    );
    desk.ok(&["board", "--append", "COORDINATION.md"]);
    assert_eq!(
        std::fs::read_to_string(desk.repo.join("COORDINATION.md")).unwrap(),
        second.replace('\n', "\r\n")
    );
}

#[test]
fn a_freeze_stays_in_the_list_under_any_number_of_questions() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    let freeze = post(&desk, &["freeze", "Moving auth"]);
    (0..25).for_each(|number| _ = post(&desk, &["question", &number.to_string()]));
    assert_eq!(desk.list()["journal"][0]["id"], freeze);
    assert_eq!(desk.json(&["status"])["open_entries"], 26);
}
