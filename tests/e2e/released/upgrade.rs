//! Today's programs are installed over the released ones, one at a time, while agents are at work.

use std::fs;
use std::path::PathBuf;

use presence_tests::{Machine, Ran, World, eventually};
use serde_json::{Value, json};

use super::Build::{self, Released, Today};
use super::installed::{hook_line, run_hook_line};
use super::recording::assert_keeps;
use super::{CLIENTS, join};
use crate::journal::{inbox, on_board, post};
use crate::plan::{add, sees_task};
use crate::relay::support::RelayProcess;
use crate::room::support::member;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{session, text, with_line};

const LABELS: [&str; 2] = ["desk", "laptop"];

fn programs_of(world: &World, label: &str) -> PathBuf {
    world.path(&format!("bin-{label}"))
}

fn install(build: Build, world: &World, label: &str) {
    let folder = programs_of(world, label);
    fs::create_dir_all(&folder).unwrap();
    Ran::of(
        world
            .command("install")
            .arg(build.program("presence"))
            .arg(folder),
    )
    .ok();
}

/// Sends an event through the line that is installed for Claude Code.
fn run_installed_hook(machine: &Machine, agent: &Agent, event: Event) -> String {
    let settings = fs::read(machine.repo.with_file_name(".claude/settings.json")).unwrap();
    let line = hook_line(&serde_json::from_slice(&settings).unwrap(), "claude").unwrap();
    run_hook_line(machine, agent, &line, event)
}

/// What the machine shows of its past, without what time, links, versions and the new default change.
fn memory(machine: &Machine) -> Value {
    const CHANGING: [&str; 6] = ["age_secs", "next", "status", "version", "via", "visibility"];
    let rows = |command, list: &str| {
        let mut rows = machine.json(&[command])[list].take();
        for row in rows.as_array_mut().unwrap() {
            row.as_object_mut()
                .unwrap()
                .retain(|key, _| !CHANGING.contains(&key.as_str()));
        }
        rows
    };
    json!({
        "members": rows("members", "members"),
        "sessions": rows("list", "sessions"),
        "shares": rows("list", "shares"),
        "board": rows("board", "entries"),
        "plan": rows("plan", "tasks"),
        "log": rows("log", "events"),
    })
}

/// A released machine, with an agent that holds a file, and a person who holds a task.
struct Workplace<'a> {
    label: &'static str,
    machine: &'a Machine,
    peer_label: &'static str,
    peer: &'a Machine,
    holder: Agent<'a>,
}

impl<'a> Workplace<'a> {
    fn start(index: usize, machines: &'a [Machine; 2]) -> Self {
        let label = LABELS[index];
        let machine = &machines[index];
        let peer = &machines[1 - index];
        machine.ok(&[&["hooks", "install", "git"], &CLIENTS[..]].concat());
        let holder = Agent::working_on(
            machine,
            &format!("{label}-holder"),
            &format!("Tidy {label}"),
        );
        holder
            .edit("src/lib.rs", &with_line(machine, 5, label))
            .unwrap();
        machine.ok(&["share", "--session", &holder.id]);
        let task = add(machine, &[&format!("Review {label}")]);
        machine.ok(&["plan", "take", &task, "--session", "person"]);
        sees_task(peer, &task, |task| {
            task["standing"] == "taken" && task["provisional"] == false
        });
        Self {
            label,
            machine,
            peer_label: LABELS[1 - index],
            peer,
            holder,
        }
    }

    fn sees_overlap(&self, is_muted: bool) {
        let rows = || self.machine.json(&["overlap"])["overlaps"].take();
        let is_expected =
            |rows: &Value| rows[0]["level"] == "lines" && rows[0]["muted"] == is_muted;
        eventually(
            &format!("{} has its overlap", self.label),
            rows,
            is_expected,
        );
    }

    fn mute(&self) {
        self.sees_overlap(false);
        let side = self.machine.json(&["overlap"])["overlaps"][0]["with"].take();
        self.machine.ok(&["overlap", "--mute", text(&side)]);
    }

    /// Its claim and its mute hold, the peer reads its share, and news passes over the relay.
    fn is_at_work(&self, step: &str) {
        let Self {
            label,
            machine,
            peer,
            ..
        } = self;
        let rival = Agent::new(machine, "claude", &format!("{label}-rival"));
        let answer = run_installed_hook(machine, &rival, Event::BeforeEdit("src/lib.rs"));
        assert!(
            answer.contains("refused") && answer.contains("Tidy"),
            "{step}: {answer}"
        );
        rival.send(Event::End);
        self.sees_overlap(true);
        let patch = peer.ok(&["diff", &format!("@{label}")]);
        assert!(patch.contains(&format!("+{label}")), "{step}: {patch}");

        let task = format!("Tidy {label} after {step}");
        self.holder
            .shell(&format!("presence announce '{task}'"))
            .ok();
        assert_eq!(peer.sees_via(&task, "relay")["id"], self.holder.id);
    }

    fn upgrade(&self) {
        let Self {
            label,
            machine,
            peer,
            ..
        } = self;
        let to = format!("@{}", self.peer_label);
        let question = post(
            machine,
            &[
                "question",
                "Ready?",
                "--to",
                &to,
                "--private",
                "--session",
                "person",
            ],
        );
        on_board(machine, &question, |entry| entry["delivery"] == "received");
        on_board(machine, &post(peer, &["say", "Read before"]), |_| true);
        assert!(inbox(machine, "person").contains(&"Read before".into()));
        on_board(machine, &post(peer, &["say", "Still unread"]), |_| true);
        let before = memory(machine);
        let old_daemon = machine.daemon_pid();
        let key = member(peer, label)["key"].take();

        install(Today, &machine.world, label);
        // The first thing to run is a hook, as it would be for most users. Its event must not be lost.
        let newcomer = Agent::new(machine, "claude", &format!("{label}-newcomer"));
        run_installed_hook(machine, &newcomer, Event::Start);
        eventually(
            "the newcomer is listed",
            || session(machine, &newcomer.id),
            Option::is_some,
        );
        assert_ne!(machine.daemon_pid(), old_daemon);
        assert_eq!(
            machine.json(&["node", "status"])["version"],
            Today.version()
        );
        self.sees_overlap(true);
        assert_keeps(&memory(machine), &before);
        assert_eq!(inbox(machine, "person"), ["Still unread"]);

        let sweep = newcomer.shell("git commit --all --message Sweep");
        assert!(
            sweep.code == Some(1) && sweep.stderr.contains("Tidy"),
            "{sweep:#?}"
        );
        newcomer.send(Event::End);
        let answer = post(peer, &["answer", "Yes", "--re", &question]);
        on_board(machine, &answer, |entry| entry["private"] == true);
        machine.ok(&["publish", "--force"]);
        peer.sync();
        let expected = json!({"key": key, "key_changed": false, "version": Today.version()});
        assert_keeps(&member(peer, label), &expected);
    }
}

/// The relay goes first, as the changelog says. The team has a token, and chose neither open nor sealed.
#[test]
#[ignore = "needs the release"]
fn a_relay_and_two_machines_are_upgraded_one_at_a_time() {
    let world = World::default();
    let tokens = world.path("tokens");
    fs::write(&tokens, "the-teams-token\n").unwrap();
    let relay_flags = ["--token-file", tokens.to_str().unwrap()];
    let mut relay = Released.relay(&relay_flags);
    let machines = LABELS.map(|label| {
        let mut machine = Released.machine(&world, label);
        install(Released, &world, label);
        machine.use_binaries(&programs_of(&world, label));
        machine.set("PRESENCE_RELAY_TOKEN", "the-teams-token");
        machine
    });
    join(
        &machines.each_ref(),
        &["--no-direct", "--relay", &relay.url],
    );
    let team = [0, 1].map(|index| Workplace::start(index, &machines));
    team.iter().for_each(Workplace::mute);
    let all_are_at_work = |step| team.iter().for_each(|place| place.is_at_work(step));
    all_are_at_work("nothing");

    let address = relay.address();
    relay.terminate();
    let _relay = RelayProcess::spawn(Today.relay_command(&address).args(relay_flags));
    all_are_at_work("the relay");
    for place in &team {
        place.upgrade();
        all_are_at_work(place.label);
    }
    assert_eq!(world.presence_refs(), LABELS);
    for machine in &machines {
        assert_eq!(machine.list()["warnings"], json!([]));
    }
}
