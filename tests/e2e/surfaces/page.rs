//! The page of `presence web`, in a real browser.

use std::fs;

use presence_tests::{Machine, World, eventually, signal};
use serde_json::{Value, json};

use super::browser::Browser;
use super::lead::worktree;
use super::web::Web;
use super::{HOSTILE, colliding_team};
use crate::plan::add;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{assert_has, patient, text};

const OURS: &str = "Rename the token fields";
const THEIRS: &str = "Fix the login redirect";

/// Runs `test` on the page of `desk`, whose work collides with the laptop's.
fn on_the_page(test: impl FnOnce(&mut Browser, &Web, &Machine, &Machine)) {
    if !Browser::is_available() {
        return;
    }
    let world = World::default();
    let [desk, laptop] = colliding_team(&world).map(patient);
    let web = Web::start(&desk);
    let mut page = Browser::open(&world, &web.address());
    page.shows(".task", &[OURS, THEIRS]);
    test(&mut page, &web, &desk, &laptop);
}

#[test]
fn it_is_live_and_keeps_a_peers_text_as_text_in_its_own_direction() {
    on_the_page(|page, _, _, laptop| {
        page.shows(
            "summary .overlap.danger",
            &["overlaps your lines in src/lib.rs (line 1)"],
        );
        page.shows("#map .danger code, #map .marks", &["src/", "lib.rs"]);
        page.shows("#map path.danger", &[""; 2]);

        page.evaluate("document.querySelectorAll('.task')[1].click()");
        laptop.ok(&["announce", HOSTILE, "--session", "s1", "--file", "<b>/x"]);
        page.shows("details[open] .task", &[&HOSTILE.replace('\u{1b}', "")]);
        page.shows("#map .plain code", &["<b>/"]);
        laptop.ok(&[
            "post",
            "freeze",
            HOSTILE,
            "--session",
            "s1",
            "--file",
            "docs",
        ]);
        page.shows(
            ".entry .danger, .entry p",
            &["freeze", &HOSTILE.replace('\u{1b}', "")],
        );
        page.shows("main img, main b", &[]);
        let facts = page.evaluate("document.querySelector('.entry code').textContent");
        assert_has(text(&facts), &["in force"]);

        laptop.announce("s1", "إصلاح تسجيل الدخول (login)");
        page.shows(".task:dir(rtl)", &["إصلاح تسجيل الدخول (login)"]);
        assert_eq!(page.complaints, [] as [Value; 0]);
    });
}

#[test]
fn an_update_keeps_the_selection_the_focus_and_a_click_that_has_begun() {
    on_the_page(|page, _, desk, _| {
        page.evaluate(
            "window.task = document.querySelectorAll('.task')[1]; task.parentNode.focus()",
        );
        page.evaluate("getSelection().selectAllChildren(task)");
        desk.announce("s2", "a newcomer");
        page.shows(".task", &[OURS, "a newcomer", THEIRS]);
        let kept = page.evaluate("[String(getSelection()), document.activeElement.contains(task)]");
        assert_eq!(kept, json!([THEIRS, true]));

        let at = page.press("task");
        desk.announce("s2", "another task");
        page.shows(".task", &[OURS, "another task", THEIRS]);
        page.release(at);
        page.shows("details[open] .task", &[THEIRS]);
    });
}

#[test]
fn a_daemon_or_a_server_that_hangs_shows_in_the_title_and_stays_in_view() {
    on_the_page(|page, web, desk, _| {
        let title = |page: &mut Browser, start: &str| {
            eventually(
                start,
                || page.evaluate("document.title"),
                |title| text(title).starts_with(start),
            )
        };
        assert_has(
            text(&title(page, "1 collision")),
            &[desk.repo.file_name().unwrap().to_str().unwrap(), "remote"],
        );
        page.resize(390, 300);
        for pid in [desk.daemon_pid().unwrap(), web.process.child.id()] {
            signal(pid, "STOP");
            title(page, "Out of date");
            signal(pid, "CONT");
            title(page, "1 collision");
        }
        desk.stop_daemon();
        page.shows(
            "#stale p",
            &["Out of date: the daemon is not running. presence list starts it."],
        );
        let place = page.evaluate(
            "scrollTo(0, 400); [scrollY, document.getElementById('stale').getBoundingClientRect().top]",
        );
        assert_eq!(place, json!([400, 0]));
    });
}

#[test]
fn the_journal_puts_what_is_for_me_first_and_says_what_it_leaves_out() {
    on_the_page(|page, _, desk, laptop| {
        let asked = laptop.json(&["post", "question", "settled long ago"])["id"].take();
        laptop.ok(&[
            "post",
            "question",
            "mine",
            "--to",
            "@desk",
            "--deadline",
            "10m",
        ]);
        (0..25)
            .for_each(|number| _ = laptop.ok(&["post", "question", &format!("question {number}")]));
        page.shows(
            "#waiting p, #journal .entry:first-of-type p",
            &["mine", "question 24"],
        );
        desk.ok(&["post", "answer", "yes", "--re", text(&asked)]);
        page.shows(
            "#journal .entry:nth-last-of-type(-n+2) :is(p, blockquote)",
            &[
                "re question from @laptop: settled long ago",
                "yes",
                "settled long ago",
            ],
        );
        page.shows(
            "#journal .note",
            &["Not shown: 6 messages, 6 of them open. presence board lists them."],
        );
        assert_has(
            text(&page.evaluate("document.querySelector('.entry').textContent")),
            &["mine", "due within 10m"],
        );
    });
}

#[test]
fn a_closed_row_counts_what_it_hides() {
    on_the_page(|page, _, desk, laptop| {
        for (machine, file) in [desk, laptop]
            .into_iter()
            .flat_map(|it| ["a", "b", "c", "d"].map(|file| (it, file)))
        {
            machine.write(file, machine.repo.to_str().unwrap());
        }
        page.shows(".more", &["and 3 more"]);
    });
}

#[test]
fn a_filter_hides_changes_no_fact_and_outlasts_a_reload() {
    on_the_page(|page, web, desk, _| {
        let cart = worktree(desk, "cart");
        let mut parent = Agent::working_on(&cart, "p", "the cart");
        parent.as_subagent("sub", |subagent| {
            subagent.edit("docs/needle.md", "new\n").unwrap()
        });
        parent.send(Event::AfterShell);
        page.evaluate("document.getElementById('filter').focus()");
        page.call("Input.insertText", json!({"text": "TOKEN this machine"}));
        page.shows(".task", &[OURS]);
        page.shows("#map .danger code", &["src/"]);
        page.evaluate("location.reload()");
        page.shows(".task", &[OURS]);

        let without_slash = web.address().trim_end_matches('/').to_owned();
        page.call(
            "Page.navigate",
            json!({"url": without_slash.clone() + "?filter=subagent"}),
        );
        page.shows(
            ".name",
            &[
                &parent.name(),
                text(&desk.sees_session("it", |it| it["kind"] == "subagent")["name"]),
            ],
        );
        page.call(
            "Page.navigate",
            json!({"url": without_slash + "?filter=nothing"}),
        );
        page.shows(
            "#map .note",
            &["The filter hides every session that has files."],
        );
    });
}

#[test]
fn a_filter_for_a_peer_keeps_their_collision_their_task_and_their_message() {
    on_the_page(|page, web, desk, laptop| {
        laptop.git(&["config", "user.name", "Mei Tanaka"]);
        laptop.git(&["switch", "--quiet", "-c", "redirects"]);
        add(desk, &["Nobody's task"]);
        let theirs = add(laptop, &["Their task"]);
        laptop.run(&["plan", "take", &theirs, "--session", "s1"]);
        laptop.announce("s1", THEIRS);
        laptop.ok(&["post", "say", "their message", "--session", "s1"]);
        desk.ok(&["post", "say", "our message"]);
        for word in ["tanaka", "login", "redirects"] {
            let url = format!("{}?filter={word}", web.address());
            page.call("Page.navigate", json!({"url": url}));
            page.shows(
                ".brief, .task, .step p, .entry p",
                &["src/lib.rs", THEIRS, "Their task", "their message"],
            );
        }
    });
}

#[test]
fn an_overlap_that_is_no_collision_is_counted_in_amber() {
    on_the_page(|page, _, desk, _| {
        page.shows("#tally .danger", &["1 collision"]);
        desk.git(&["checkout", "--quiet", "--", "src/lib.rs"]);
        page.shows("#tally .warning", &["1 overlap"]);
        page.shows("#tally .danger", &[]);
    });
}

#[test]
fn the_focus_stays_on_a_node_of_the_map_that_changes_its_place() {
    on_the_page(|page, _, desk, laptop| {
        laptop.write("theirs/a", "new\n");
        page.shows("#map code", &["src/", "theirs/"]);
        page.evaluate("window.node = document.querySelectorAll('.to .node')[1]; node.focus()");
        desk.write("theirs/b", "new\n");
        page.shows("#map path", &[""; 4]);
        fs::remove_file(laptop.repo.join("theirs/a")).unwrap();
        page.shows("#map code", &["theirs/", "src/"]);
        assert_eq!(page.evaluate("document.activeElement === node"), true);
    });
}

#[test]
fn eight_tabs_are_all_live_also_after_the_first_is_closed() {
    on_the_page(|page, web, _, laptop| {
        let first = page.tab.clone();
        for _ in 1..8 {
            page.open_tab(&web.address());
            page.shows(".task", &[OURS, THEIRS]);
        }
        page.call("Target.closeTarget", first);
        laptop.announce("s1", "a later task");
        page.shows(".task", &[OURS, "a later task"]);
    });
}

#[test]
fn on_a_phone_every_label_is_whole_and_in_both_themes_every_text_has_contrast() {
    on_the_page(|page, _, desk, laptop| {
        let deep = "packages/storefront/src/components/checkout/payment";
        ["card", "invoice"]
            .iter()
            .for_each(|last| laptop.write(&format!("{deep}/{last}/index.ts"), "new\n"));
        laptop.ok(&["post", "question", "may I?", "--to", "@desk"]);
        laptop.ok(&["post", "freeze", "wait", "--file", "docs"]);
        let agent = Agent::working_on(desk, "a", "Keep the cart across sign-in, on every device");
        [Event::Prompt, Event::Idle]
            .into_iter()
            .for_each(|event| _ = agent.send(event));
        page.shows(
            "#map .plain code",
            &[&format!("{deep}/card/"), &format!("{deep}/invoice/")],
        );
        page.shows(".entry p", &["may I?", "wait"]);
        page.resize(390, 800);
        let cut = "[...document.querySelectorAll('html, .node, .task')].filter((it) => it.scrollWidth > it.clientWidth).length";
        assert_eq!(page.evaluate(cut), 0);
        page.evaluate("document.querySelector('.to .danger').focus()");
        page.shows("#map .lit", &[""; 2]);

        let contrast = fs::read_to_string(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../node/page/contrast.js"
        ))
        .unwrap();
        let [light, dark] = ["light", "dark"].map(|scheme| {
            let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
            page.call("Emulation.setEmulatedMedia", features);
            assert_eq!(page.evaluate(&contrast), json!([]), "{scheme}");
            page.evaluate("getComputedStyle(document.body).backgroundColor")
        });
        assert_ne!(light, dark);
    });
}
