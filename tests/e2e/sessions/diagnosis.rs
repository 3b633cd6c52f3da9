//! `log` and `doctor`.

use presence_tests::{HttpRemote, Policy, Ran};
use serde_json::json;

use super::Event::*;
use super::*;

#[test]
fn the_log_tells_a_sessions_story() {
    let desk = alone();
    let agent = Agent::working_on(&desk, "a", "Tidy up");
    agent.edit("a.md", "x").unwrap();
    agent.send(End);
    let story = [
        "started (claude-code)",
        "announced Tidy up",
        "claimed a.md",
        "edited a.md",
        "ended",
    ];
    assert_has(&desk.ok(&["log"]), &story);
    assert_eq!(
        desk.json(&["log", "-n", "2"])["events"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn the_log_keeps_30_days_and_10000_events() {
    let desk = alone();
    desk.announce("a", "Tidy up");
    let kept_after = |change: &str| {
        desk.stop_daemon();
        store(&desk).execute(change, []).unwrap();
        desk.json(&["log", "-n", "99999"])["events"]
            .as_array()
            .unwrap()
            .len()
    };
    let flood = "WITH RECURSIVE many(n) AS (SELECT 1 UNION SELECT n + 1 FROM many WHERE n < 6000)
                 INSERT INTO ledger (room, at, body) SELECT room, at, body FROM ledger, many";
    assert_eq!(kept_after(flood), 10_000);
    assert_eq!(
        kept_after("UPDATE ledger SET at = at - 29 * 86400000"),
        10_000
    );
    assert_eq!(kept_after("UPDATE ledger SET at = at - 2 * 86400000"), 0);
    desk.sees("Tidy up");
}

/// The checks that `doctor` fails or warns of, as `outcome name: detail`.
fn complaints(machine: &Machine) -> Vec<String> {
    let Ran { code, stdout, .. } = machine.run(&["doctor", "--json"]);
    let report: Value = serde_json::from_str(&stdout).unwrap();
    // The developer's own agents may be on PATH.
    let checks = report["checks"].as_array().unwrap().iter();
    assert_eq!(
        code,
        Some(i32::from(
            checks.clone().any(|check| check["outcome"] == "fail")
        )),
        "{stdout}"
    );
    checks
        .filter(|check| {
            check["name"] != "hooks" && matches!(text(&check["outcome"]), "fail" | "warn")
        })
        .map(|check| {
            format!(
                "{} {}: {}",
                text(&check["outcome"]),
                text(&check["name"]),
                text(&check["detail"])
            )
        })
        .collect()
}

#[track_caller]
fn complains_only_of(machine: &Machine, check: &str, remedy: &str) {
    let complaints = complaints(machine);
    assert!(
        matches!(&complaints[..], [only] if only.starts_with(check) && only.contains(remedy)),
        "{complaints:#?}"
    );
}

#[test]
fn doctor_passes_a_sound_team_and_notices_a_lost_relay() {
    let (relay, desk, _laptop) = pair();
    assert_eq!(complaints(&desk), [] as [&str; 0]);
    let report = desk.run(&["doctor"]).stdout;
    for check in [
        "daemon",
        "remote",
        "credentials",
        "push",
        "relay",
        "clock",
        "label",
    ] {
        assert_has(&report, &[&format!("ok    {check}")]);
    }
    drop(relay);
    desk.warns("cannot reach the relay");
    complains_only_of(&desk, "fail relay", "git carries the updates");
}

#[test]
fn doctor_names_what_is_wrong_with_the_remote() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let desk = world.machine_cloning("desk", &[&remote.url_with_password()]);
    complains_only_of(&desk, "fail push", "`presence up`");
    desk.up(&[]);

    std::os::unix::fs::symlink("/usr/bin/false", world.remote.join("hooks/pre-receive")).unwrap();
    complains_only_of(&desk, "fail push", "`presence up --remote URL`");
    remote.set_policy(Policy::Locked);
    complains_only_of(&desk, "fail credentials", "credential helper");
    assert!(!desk.run(&["doctor"]).stdout.contains(HttpRemote::PASSWORD));
    drop(remote);
    complains_only_of(&desk, "fail remote", "`git fetch`");
}

#[test]
fn doctor_names_what_is_wrong_with_this_machine() {
    let world = World::default();
    let [_first, second] = world.team(["desk", "desk"], &[]);
    complains_only_of(&second, "warn label", "PRESENCE_MACHINE");

    let mut laptop = World::default().machine("laptop");
    laptop.up(&["--open"]);
    let message =
        json!({"v": 1, "published_at": "2099-01-01T00:00:00Z", "agents": [{"instance_id": "x"}]});
    laptop.world.write_ref("ahead", &message.to_string());
    complains_only_of(&laptop, "fail clock", "network time");
    laptop.world.delete_ref("ahead");

    laptop.write(".presence.toml", "guard = 'maybe'");
    complains_only_of(&laptop, "fail local", ".presence.toml, line 1");
    laptop.write(".presence.toml", "");
    laptop.set("HARNERY_PRESENCE", 0);
    complains_only_of(&laptop, "fail switch", "HARNERY_PRESENCE");
    laptop.environment.remove("HARNERY_PRESENCE");

    laptop.stop_daemon();
    laptop.write(
        "../home/state/presence.db",
        "This is no database, though it is long enough to be one.",
    );
    complains_only_of(&laptop, "fail daemon", "presence.db");
}
