//! The plan's panel, in `watch` and on the page.

use presence_tests::{Machine, World};

use super::HOSTILE;
use super::browser::Browser;
use super::tmux::Tmux;
use super::web::Web;
use crate::plan::add;

fn with_a_plan(world: &World) -> Machine {
    let [desk] = world.team(["desk"], &[]);
    let done = add(&desk, &["Add the table"]);
    desk.ok(&["plan", "done", &done]);
    let ready = add(&desk, &["Fill it", "--file", "src/fill.rs"]);
    add(&desk, &[HOSTILE, "--after", &ready]);
    desk
}

#[test]
fn watch_shows_open_tasks_in_brief_and_all_on_a_page() {
    let desk = with_a_plan(&World::default());
    let tmux = Tmux::start(&desk, "presence watch; exec cat");
    tmux.shows(
        &[
            "Plan: 1 ready, 1 waiting, 1 done",
            "Fill it",
            "<img src=x",
            "p plan",
        ],
        &["Add the table"],
    );
    desk.ok(&["plan", "take", "--session", "s1"]);
    tmux.shows(&["Plan: 1 taken", "● taken"], &[]);
    tmux.press(&["p"]);
    tmux.shows(&["Add the table", "src/fill.rs", "[2Jend"], &[]);
}

#[test]
fn the_page_follows_the_plan_and_keeps_its_text_as_text() {
    if !Browser::is_available() {
        return;
    }
    let world = World::default();
    let desk = with_a_plan(&world);
    let web = Web::start(&desk);
    let mut page = Browser::open(&world, &web.address());
    page.shows(
        ".step p",
        &["Fill it", &HOSTILE.replace('\u{1b}', ""), "Add the table"],
    );
    desk.ok(&["plan", "take", "--session", "s1"]);
    page.shows(".steps h3", &["taken", "waiting for “Fill it”", "done"]);
    page.shows("main img", &[]);
    assert!(page.complaints.is_empty(), "{:?}", page.complaints);
}

#[test]
fn the_page_shows_every_open_task_of_a_long_plan_and_the_one_just_finished() {
    if !Browser::is_available() {
        return;
    }
    let world = World::default();
    let [desk] = world.team(["desk"], &[]);
    let ids = Vec::from_iter((0..30).map(|number| add(&desk, &[&format!("task {number}")])));
    for id in ids[..12].iter().rev() {
        desk.ok(&["plan", "done", id]);
    }
    let web = Web::start(&desk);
    let mut page = Browser::open(&world, &web.address());
    page.resize(1280, 720);
    page.shows(
        ".steps:last-of-type .step:nth-of-type(-n+3) p",
        &["task 0", "task 1", "task 2"],
    );
    let in_view = "[...document.querySelectorAll('.steps:first-of-type .step')] \
        .filter((it) => it.checkVisibility() && it.getBoundingClientRect().bottom <= innerHeight).length";
    assert_eq!(page.evaluate(in_view), 18);
}
