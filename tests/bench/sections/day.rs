//! A scripted day of six agents on two machines, and how much they are told.

use std::collections::BTreeSet;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use presence_tests::{Machine, Relay, World};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::figures::Table;
use crate::rig::agent::{command, edit, event};

const MODULES: [&str; 8] = [
    "auth", "cart", "catalog", "orders", "payments", "reports", "search", "users",
];
const FUNCTIONS: [&str; 6] = ["load", "save", "check", "total", "render", "export"];
const GOALS: [&str; 6] = [
    "Add an audit trail to",
    "Cache the slow queries of",
    "Translate the messages of",
    "Handle missing records in",
    "Log the failures of",
    "Validate the input of",
];
const TURNS: usize = 6;
const TURNS_PER_TASK: usize = 3;
/// An agent's model thinks for longer than this between two tool calls.
const BETWEEN_CALLS: Duration = Duration::from_millis(200);

pub fn run() {
    let world = World::default();
    let colleague = world.machine("colleague");
    let rng = &mut StdRng::seed_from_u64(0);
    for module in MODULES {
        colleague.write(&path_of(module), source_of(module));
    }
    push(&colleague, "main");
    for number in 0..6 {
        push_change(&colleague, &format!("topic-{number}"), rng);
    }
    let relay = Relay::start(&world);
    let machines = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    let mut agents: Vec<_> = (0..GOALS.len())
        .map(|number| Agent::start(&machines[number % 2], number))
        .collect();
    for turn in 0..TURNS {
        if turn % 2 == 1 {
            push_change(&colleague, "main", rng);
        }
        for agent in &mut agents {
            agent.take_turn(turn, rng);
        }
    }
    report(&agents);
}

fn report(agents: &[Agent]) {
    let told: Vec<_> = agents.iter().flat_map(|agent| &agent.told).collect();
    let characters: usize = told.iter().map(|text| text.chars().count()).sum();
    let sum = |count: fn(&Agent) -> usize| agents.iter().map(count).sum::<usize>().to_string();
    let mut table = Table::new("A day of six agents");
    table.case("In all".into());
    table.put("Tool calls", sum(|agent| agent.calls));
    table.put("Messages", told.len().to_string());
    table.put("Characters", characters.to_string());
    table.put("Collisions", sum(|agent| agent.collisions.len()));
    table.put("Collisions that were never told", sum(Agent::untold));
    table.print();
}

struct Agent {
    id: String,
    goal: &'static str,
    checkout: Machine,
    calls: usize,
    told: Vec<String>,
    /// Each side and path with which `overlap` had a collision near the end of a turn.
    collisions: BTreeSet<(String, String)>,
}

impl Agent {
    fn start(machine: &Machine, number: usize) -> Self {
        let id = format!("agent-{number}");
        machine.git(&["worktree", "add", "--quiet", &format!("../{id}")]);
        let mut checkout = machine.at(machine.repo.with_file_name(&id));
        // What is told is counted here, so a busy machine must not cut it short.
        checkout.set("PRESENCE_HOOK_TIMEOUT_MS", 30_000);
        let mut agent = Self {
            id,
            goal: GOALS[number],
            checkout,
            calls: 0,
            told: Vec::new(),
            collisions: BTreeSet::new(),
        };
        agent.signal("SessionStart");
        agent
    }

    fn take_turn(&mut self, turn: usize, rng: &mut StdRng) {
        self.signal("UserPromptSubmit");
        let modules = [(); 2].map(|()| MODULES[rng.random_range(0..MODULES.len())]);
        if turn.is_multiple_of(TURNS_PER_TASK) {
            let task = format!("{} the {} module", self.goal, modules[0]);
            self.shell(&format!("presence announce '{task}' --session {}", self.id));
        }
        for module in modules {
            self.read(&path_of(module));
            let [before, after] = edit(&self.checkout, &self.id, &path_of(module));
            self.call(&before);
            change(&self.checkout, module, &format!("{}, {turn}", self.id), rng);
            self.send(&after);
        }
        self.note_collisions();
        self.shell("ls shop");
        if (turn + 1).is_multiple_of(TURNS_PER_TASK) {
            self.shell("git commit --quiet --all --message Work");
        }
        self.signal("Stop");
    }

    fn note_collisions(&mut self) {
        let found = self.checkout.json(&["overlap", "--refresh"]);
        for row in found["overlaps"].as_array().unwrap() {
            if row["level"] != "file" {
                let field = |name: &str| row[name].as_str().unwrap().to_owned();
                self.collisions.insert((field("with"), field("path")));
            }
        }
    }

    fn untold(&self) -> usize {
        let is_told = |(with, path): &&(String, String)| {
            let mut entries = self.told.iter().flat_map(|text| text.lines());
            entries.any(|entry| {
                // Only a warning is an item of a list that names lines.
                let is_warning = entry.starts_with("- ") && entry.contains("line");
                is_warning && entry.contains(with) && entry.contains(path)
            })
        };
        self.collisions.len() - self.collisions.iter().filter(is_told).count()
    }

    fn read(&mut self, path: &str) {
        let mut read = event(&self.checkout, &self.id, "PostToolUse");
        read["tool_name"] = "Read".into();
        read["tool_input"] = json!({"file_path": self.checkout.repo.join(path)});
        self.call(&read);
    }

    fn shell(&mut self, line: &str) {
        let [before, after] = command(&self.checkout, &self.id, line);
        self.call(&before);
        let ran = self.checkout.command("sh").args(["-c", line]).output();
        assert!(ran.unwrap().status.success(), "{line}");
        self.send(&after);
    }

    fn signal(&mut self, name: &str) {
        self.send(&event(&self.checkout, &self.id, name));
    }

    fn call(&mut self, payload: &Value) {
        sleep(BETWEEN_CALLS);
        self.calls += 1;
        self.send(payload);
    }

    fn send(&mut self, payload: &Value) {
        let answer = self.checkout.hook("claude", payload);
        let answer: Value = serde_json::from_str(&answer).unwrap_or_default();
        if let Some(text) = answer["hookSpecificOutput"]["additionalContext"].as_str() {
            eprintln!("To {}:\n{text}\n", self.id);
            self.told.push(text.into());
        }
    }
}

fn path_of(module: &str) -> String {
    format!("shop/{module}.py")
}

fn source_of(module: &str) -> String {
    let function = |name| {
        format!("def {name}_{module}(record):\n    value = record.{name}\n    return value\n\n\n")
    };
    FUNCTIONS.map(function).concat()
}

/// Changes the body of one function. One change in eight also gives it a new parameter, and another
/// adds a call.
fn change(checkout: &Machine, module: &str, author: &str, rng: &mut StdRng) {
    let path = path_of(module);
    let source = fs::read_to_string(checkout.repo.join(&path)).unwrap();
    let mut lines: Vec<_> = source.lines().map(str::to_owned).collect();
    let first = 5 * rng.random_range(0..FUNCTIONS.len());
    lines[first + 1] = format!("    value = record.get({author:?})");
    match rng.random_range(0..8) {
        0 => lines[first] = lines[first].replace("(record)", "(record, user)"),
        1 => lines[first + 2] = format!("    return load_{module}(value)"),
        _ => {}
    }
    checkout.write(&path, lines.join("\n") + "\n");
}

/// Pushes a change to three modules, made on the remote's main.
fn push_change(colleague: &Machine, branch: &str, rng: &mut StdRng) {
    colleague.git(&["switch", "--quiet", "--detach", "origin/main"]);
    for _ in 0..3 {
        let module = MODULES[rng.random_range(0..MODULES.len())];
        change(colleague, module, branch, rng);
    }
    push(colleague, branch);
}

fn push(colleague: &Machine, branch: &str) {
    colleague.git(&["add", "--all"]);
    colleague.git(&[
        "commit",
        "--quiet",
        "--message",
        &format!("Work on {branch}"),
    ]);
    colleague.git(&[
        "push",
        "--quiet",
        "origin",
        &format!("HEAD:refs/heads/{branch}"),
    ]);
}
