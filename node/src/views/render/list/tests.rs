use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::api::{List, OverlapGroup};
use crate::views::scene::{Ages, Scene};

fn over(mut base: Value, fields: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    base
}

fn session(machine: &str, name: &str, fields: Value) -> Value {
    let base = json!({
        "id": name, "name": name, "machine": machine, "address": format!("{name}@{machine}"),
        "local": machine == "desk", "kind": "agent",
        "platform": "claude-code", "activity": "working", "state": "active", "files": [], "files_total": 0,
        "status": "live", "via": "relay", "verified": true, "age_secs": 3, "overlaps": [],
    });
    over(base, fields)
}

fn machine(name: &str, fields: Value) -> Value {
    let base = json!({
        "name": name, "status": "live", "via": "relay", "verified": true, "readable": true, "key_changed": false,
        "sessions_total": 0, "age_secs": 240,
    });
    over(base, fields)
}

fn list(room: Value, machines: Value, sessions: Value) -> List {
    let base = json!({
        "remote": "git.example/team/app", "machine": "desk", "up": true, "member": true, "visibility": "open",
        "direct": true, "relays": [], "git": {"fetched_secs_ago": 1},
    });
    let list = json!({
        "schema": 1, "machine": "desk", "warnings": [], "room": over(base, room), "machines": machines,
        "sessions": sessions, "journal": [], "open_entries_total": 0,
    });
    serde_json::from_value(list).unwrap()
}

#[rustfmt::skip]
fn busy_room() -> List {
    let overlaps = json!([
        {"level": "file", "path": "Cargo.toml"},
        {"level": "lines", "path": "src/auth/login.rs"},
        {"level": "symbol", "path": "src/auth/session.rs", "symbol": "refresh_token"},
    ]);
    let sessions = json!([
        session("desk", "Wren", json!({"user": "Ada Byron", "task": "Fix the login redirect", "branch": "login",
            "files": ["src/auth/login.rs", "src/auth/mod.rs", "tests/login.rs"], "files_total": 3})),
        session("desk", "Pike", json!({"kind": "subagent", "parent": "Wren", "task": "Find callers", "branch": "login"})),
        session("desk", "Juniper", json!({"kind": "subagent", "parent": "Wren", "branch": "login", "activity": "idle"})),
        session("desk", "Oak", json!({"forked_from": "Wren", "task": "Try cookies", "branch": "login", "age_secs": 75})),
        session("laptop", "Heron", json!({"user": "Mei Tanaka", "platform": "codex", "activity": "needs_input",
            "task": "Rotate refresh tokens on every use, and revoke the family when one is replayed",
            "branch": "mei/rotate-refresh-tokens", "files": ["src/auth/session.rs", "src/auth/login.rs"],
            "files_total": 14, "checkout": "c", "overlaps": overlaps, "age_secs": 42})),
        session("laptop", "Fig", json!({"kind": "manual", "task": "修复结账页面的货币格式", "state": "blocked",
            "branch": "結帳", "files": ["web/结账/价格.tsx"], "files_total": 1, "checkout": "c",
            "age_secs": 7300})),
        session("ci-7", "Moss", json!({"kind": "checkout", "activity": "idle", "head": "4f9c2e1d77",
            "files": ["services/billing/internal/invoice/render.go"], "files_total": 5000, "age_secs": 900})),
        session("studio", "Nora", json!({"platform": "cursor", "task": "Tidy the docs", "state": "done"})),
    ]);
    let machines = json!([
        machine("laptop", json!({"sessions_total": 2})),
        machine("ci-7", json!({"via": "direct", "key_changed": true, "sessions_total": 131})),
        machine("studio", json!({"status": "recent", "via": "git", "verified": false})),
        machine("mini", json!({})),
        machine("old-box", json!({"status": "offline", "sessions_total": 1})),
    ]);
    let mut list = list(json!({}), machines, sessions);
    list.collisions = vec![
        collision("Wren@desk", "trunk", "origin/main", "landed", 3),
        collision("Oak@desk", "session", "Nora@studio", "uncommitted", 1),
        collision("Wren@desk", "branch", "origin/mei/expire-idle-sessions", "pushed", 1),
    ];
    list.collisions_total = list.collisions.len();
    list
}

fn collision(ours: &str, source: &str, with: &str, work: &str, rows_total: usize) -> OverlapGroup {
    let row = json!({
        "level": "lines", "path": "src/auth/login.rs", "source": source, "with": with, "user": "Mei Tanaka",
        "work": work, "age_secs": 4000, "muted": false, "advisory": true, "clashes": [], "conflicts": true,
        "ours": ours, "our_checkout": "/home/ada/login", "pair": with,
    });
    serde_json::from_value(json!({"rows": [row], "rows_total": rows_total})).unwrap()
}

fn empty_rooms() -> [List; 5] {
    let sealed = machine("laptop", json!({"readable": false}));
    let gone: Vec<_> = (1..=6)
        .map(|n| machine(&format!("ci-{n}"), json!({"status": "offline"})))
        .collect();
    [
        (json!({}), json!([])),
        (json!({}), json!([machine("mini", json!({})), sealed])),
        (json!({}), json!(gone)),
        (json!({"up": false}), json!([sealed])),
        (json!({"up": false, "git": {}}), json!([])),
    ]
    .map(|(room, machines)| list(room, machines, json!([])))
}

fn shown(list: &List, width: usize) -> String {
    anstream::adapter::strip_str(&super::list(
        &Scene::of(list.clone(), Ages::InSeconds),
        width,
    ))
    .to_string()
}

/// `UPDATE_EXPECTED=1` writes the file anew.
#[test]
fn the_layout_is_as_in_expected_txt() {
    let busy = [60, 80, 120, 200].map(|width| (busy_room(), width));
    let screens = busy.into_iter().chain(empty_rooms().map(|list| (list, 60)));
    let actual: String = screens
        .map(|(list, width)| format!("{:─^width$}\n{}", width, shown(&list, width)))
        .collect();
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/src/views/render/list/expected.txt"
    );
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(path, &actual).unwrap();
    }
    assert!(
        std::fs::read_to_string(path)
            .unwrap()
            .lines()
            .eq(actual.lines()),
        "it is now:\n{actual}"
    );
}

#[test]
fn no_line_is_wider_than_the_terminal_however_narrow() {
    let room = busy_room();
    for width in 0..140 {
        let text = shown(&room, width);
        assert!(
            text.lines().all(|line| line.width() <= width.max(20)),
            "at {width}:\n{text}"
        );
    }
}
