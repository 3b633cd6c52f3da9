//! A checkout that collides with many sides gets one entry for each, the most pressing first.

use std::time::{SystemTime, UNIX_EPOCH};

use presence_tests::{Machine, Ran, World, eventually};
use serde_json::{Value, json};

use super::browser::Browser;
use super::colliding_team;
use super::tmux::Tmux;
use super::web::Web;
use crate::sessions::{assert_has, text};

const FILES: [&str; 4] = ["a.txt", "b.txt", "c.txt", "d.txt"];

/// Pushes the branches `topic-000` and so on, each a minute newer than the one before. Each adds all
/// of [`FILES`] in its own way. With `moves_main`, so does an older commit on `main`.
fn push_branches(world: &World, number: u64, moves_main: bool) {
    let base = world.remote_git(&["rev-parse", "main"], "");
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs();
    let mut branches = Vec::from_iter((0..number).map(|index| format!("topic-{index:03}")));
    if moves_main {
        branches.insert(0, "main".into());
    }
    let mut stream = String::new();
    for (minutes, branch) in (1..).zip(branches.iter().rev()) {
        let at = now - 60 * minutes;
        stream += &format!(
            "commit refs/heads/{branch}\ncommitter Mei <mei@example.invalid> {at} +0000\n\
             data <<END\nWork on {branch}\nEND\nfrom {}\n",
            base.trim()
        );
        for file in FILES {
            stream += &format!("M 644 inline {file}\ndata <<END\n{branch}\nEND\n");
        }
    }
    world.remote_git(&["fast-import", "--quiet"], &stream);
}

/// `desk` collides with `main`, with a session on the laptop, and with this many branches. Returns
/// the two machines and that session's address.
fn colliding_with(branches: u64) -> (Machine, Machine, String) {
    let world = World::default();
    let [desk, laptop] = colliding_team(&world);
    push_branches(&world, branches, true);
    for file in FILES {
        desk.write(file, "ours\n");
    }
    assert_eq!(desk.run(&["overlap", "--check"]).code, Some(1));
    let peer = desk.sees("Fix the login redirect");
    let address = text(&peer["address"]).to_owned();
    (desk, laptop, address)
}

#[track_caller]
fn assert_in_order(shown: &str, names: &[&str]) {
    let places = Vec::from_iter(names.iter().map(|name| shown.find(name)));
    assert!(
        places[0].is_some() && places.is_sorted(),
        "{names:?} in\n{shown}"
    );
}

#[test]
fn the_terminal_names_each_side_once_and_counts_them_all() {
    let (desk, _laptop, peer) = colliding_with(15);
    let shown = desk.ok(&["overlap"]);
    let order = [
        "origin/main",
        &peer,
        "origin/topic-014",
        "origin/topic-013",
        "origin/topic-000",
    ];
    assert_in_order(&shown, &order);
    let headings = shown
        .lines()
        .filter(|line| line.trim_start().starts_with("origin/topic-"));
    assert_eq!(headings.count(), 15, "{shown}");
    assert_has(shown.split("\n\n").next().unwrap(), &FILES);
    let rows = desk.json(&["overlap"])["overlaps"].take();
    assert_eq!(rows.as_array().unwrap().len(), 16 * FILES.len() + 1);

    let list = desk.ok(&["list"]);
    assert_has(
        &list,
        &["! collides with origin/main and 15 more", "a.txt +3"],
    );
    assert_in_order(
        &list,
        &["origin/topic-014", "origin/topic-013", "and 13 more"],
    );
    eventually(
        "every side is counted",
        || desk.ok(&["status"]),
        |line| line.contains("17 collisions"),
    );

    let tmux = Tmux::start(&desk, "presence watch");
    tmux.shows(
        &["origin/topic-014", "and 14 more", "Fix the login redirect"],
        &[],
    );
    tmux.press(&["/", "topic-003", "Enter"]);
    tmux.shows(&["origin/topic-003"], &["origin/topic-014"]);
    tmux.press(&["o"]);
    tmux.shows(&["origin/topic-003", "d.txt"], &["origin/topic-014"]);
}

#[test]
fn the_first_screen_has_what_waits_what_is_pressing_and_the_sessions() {
    if !Browser::is_available() {
        return;
    }
    let (desk, laptop, peer) = colliding_with(103);
    laptop.ok(&["post", "question", "for anyone"]);
    laptop.ok(&["post", "question", "for the desk", "--to", "@desk"]);
    let web = Web::start(&desk);
    let mut page = Browser::open(&desk.world, &web.address());
    page.resize(1280, 720);
    page.shows("#waiting p", &["for the desk"]);
    page.shows(
        ".collision:nth-of-type(-n+3) .with",
        &["origin/main", &peer, "origin/topic-102"],
    );
    page.shows(".collision:last-of-type .with", &["origin/topic-005"]);
    page.shows(
        "#collisions .note",
        &["presence overlap --all shows 5 more."],
    );
    let title = page.evaluate("document.title");
    assert!(
        text(&title).starts_with("1 message for you · 105 collisions · 1 other message"),
        "{title}"
    );

    let out_of_view = "['#waiting p', '.collision', '.session .task'].filter((it) => \
        document.querySelector(it).getBoundingClientRect().bottom > innerHeight)";
    assert_eq!(page.evaluate(out_of_view), json!([]));
    page.resize(390, 800);
    page.evaluate("window.isOld = true; location.reload()");
    let is_new = || page.evaluate("!window.isOld && !!document.querySelector('.session .task')");
    eventually("the page has loaded again", is_new, |is_new| {
        *is_new == true
    });
    page.shows("#collisions .fold > summary", &["98 more"]);
    assert_eq!(page.evaluate(out_of_view), json!([]));

    page.evaluate("document.getElementById('urgent').click()");
    page.shows(".with", &["origin/main", &peer]);
    page.shows(
        ".task",
        &["Rename the token fields", "Fix the login redirect"],
    );
    page.shows(".entry p", &["for the desk"]);
    assert_eq!(page.complaints, [] as [Value; 0]);
}

#[test]
fn each_command_that_the_page_offers_works_from_any_folder() {
    if !Browser::is_available() {
        return;
    }
    let world = World::default();
    let [desk, _laptop] = colliding_team(&world);
    push_branches(&world, 1, false);
    desk.write(FILES[0], "ours\n");
    let web = Web::start(&desk);
    let mut page = Browser::open(&world, &web.address());
    desk.ok(&["overlap", "--refresh"]);
    page.shows(".collision:last-of-type .with", &["origin/topic-000"]);
    let commands = page
        .evaluate("[...document.querySelectorAll('.command code')].map((it) => it.textContent)");
    let commands = commands.as_array().unwrap();
    assert!(!commands.is_empty());
    let outside = desk.at(world.path(""));
    for command in commands {
        Ran::of(outside.command("sh").args(["-c", text(command)])).ok();
    }

    let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
    page.call(
        "Browser.grantPermissions",
        json!({"permissions": permissions}),
    );
    page.evaluate("document.querySelector('.collision:has(button)').open = true");
    let at = page.press("document.querySelector('button')");
    page.release(at);
    eventually(
        "the first is copied",
        || page.evaluate("navigator.clipboard.readText()"),
        |held| *held == commands[0],
    );
}

#[test]
fn the_branches_are_drawn_in_waves_and_said_in_words() {
    if !Browser::is_available() {
        return;
    }
    let world = World::default();
    push_branches(&world, 3, false);
    let [desk] = world.team(["desk"], &[]);
    let web = Web::start(&desk);
    let mut page = Browser::open(&world, &web.address());
    page.shows(".piece strong", &["topic-000", "topic-001", "topic-002"]);
    page.shows(
        ".wave:nth-of-type(2) h3",
        &["Wave 1 can land now, in any order"],
    );
    page.shows(".spoken", &["conflicts with 2"; 3]);
    let marked = "[...document.querySelectorAll('.conflict')].map((row) => \
        [0, 1, 2].map((column) => +row.isPointInFill(new DOMPoint(column + 0.5, 0.5))))";
    assert_eq!(
        page.evaluate(marked),
        json!([[0, 1, 1], [1, 0, 1], [1, 1, 0]])
    );

    page.evaluate("document.querySelector('.piece summary').focus()");
    page.shows(".rival strong", &["topic-001", "topic-002"]);
    page.shows(
        ".caption",
        &["topic-000 collides with 2 topic-001, 3 topic-002"],
    );
    page.call(
        "Input.dispatchKeyEvent",
        json!({"type": "char", "text": "\r"}),
    );
    let said = page.evaluate("document.querySelector('.piece[open] dl').innerText");
    assert_has(
        text(&said),
        &["Mei", "origin/topic-001, origin/topic-002", "a.txt"],
    );

    page.evaluate("document.getElementById('filter').focus()");
    page.call("Input.insertText", json!({"text": "topic-001"}));
    page.shows(".piece strong", &["topic-001"]);
    assert_eq!(page.complaints, [] as [Value; 0]);
}
