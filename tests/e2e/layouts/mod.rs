//! The ways in which people keep a repository. Each goes through `up`, an edit, a claim, a commit and `doctor`.

#![cfg(target_os = "linux")]

mod mounts;
mod table;

use std::fs;

use presence_tests::{Machine, World, eventually};
use serde_json::{Value, json};

use crate::sessions::agent::{Agent, Event};
use crate::sessions::{patient, sees_overlaps};

/// A checkout, and the file that is edited there.
struct Layout {
    desk: Machine,
    /// As git names it. It has 40 lines, `// line 1` and so on.
    file: &'static str,
    /// The name by which the first agent knows it.
    alias: &'static str,
    up_flags: &'static [&'static str],
}

impl Layout {
    fn of(desk: Machine) -> Self {
        Self {
            desk,
            file: "src/lib.rs",
            alias: "src/lib.rs",
            up_flags: &[],
        }
    }

    /// The checkout is at `path`, counted from the clone that `desk` was made with.
    fn at(mut desk: Machine, path: &str) -> Self {
        desk.repo.push(path);
        Self::of(desk)
    }
}

/// Keeps the file's line endings.
fn change_line(machine: &Machine, file: &str, number: u32) {
    let content = fs::read_to_string(machine.repo.join(file)).unwrap();
    let changed = format!("// changed at {}", machine.environment["PRESENCE_MACHINE"]);
    machine.write(
        file,
        content.replacen(&format!("// line {number}"), &changed, 1),
    );
}

/// Waits until `viewer` lists a checkout on `desk` that has changed exactly `file`.
#[track_caller]
fn sees_work(viewer: &Machine, desk: &Machine, file: &str) {
    let look = || (desk.sync(), viewer.refreshed()).1;
    eventually(&format!("only {file} is listed"), look, |list| {
        let on_desk = list["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["machine"] == "desk");
        let files = Vec::from_iter(on_desk.flat_map(|it| it["files"].as_array().unwrap()));
        !files.is_empty() && files.iter().all(|listed| *listed == file)
    });
}

fn works(arrange: fn(&World) -> Layout) {
    let world = World::default();
    let Layout {
        desk,
        file,
        alias,
        up_flags,
    } = arrange(&world);
    let (desk, laptop) = (patient(desk), world.machine("laptop"));
    laptop.up(&[]);
    desk.up(up_flags);

    let [first, second] = ["first", "second"].map(|id| Agent::working_on(&desk, id, id));
    first.send(Event::BeforeEdit(alias));
    change_line(&desk, file, 17);
    first.send(Event::AfterEdit(alias));
    sees_work(&laptop, &desk, file);
    for name in [file, alias] {
        let refusal = second.try_send(Event::BeforeEdit(name)).expect_err(name);
        assert!(refusal.contains(&first.name()), "{refusal}");
    }
    change_line(&laptop, file, 30);
    sees_overlaps(&laptop, &[&format!("file {file}")]);

    first.shell("git commit --quiet --all --message Work").ok();
    eventually(
        "the commit frees the file",
        || second.try_send(Event::BeforeEdit(file)),
        Result::is_ok,
    )
    .unwrap();
    // Only the commit is left to tell the laptop of the work.
    drop((first, second));
    desk.sees_no_session("the agents have gone", |it| {
        it["id"] == "first" || it["id"] == "second"
    });
    sees_work(&laptop, &desk, file);
    change_line(&laptop, file, 17);
    sees_overlaps(&laptop, &[&format!("lines {file}")]);
    assert_eq!(
        laptop.json(&["overlap"])["overlaps"][0]["lines"],
        json!([[17, 17]])
    );

    // Agents that are installed on this computer have no hooks in the scratch home.
    let report: Value = serde_json::from_str(&desk.run(&["doctor", "--json"]).stdout).unwrap();
    let mut checks = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["name"] != "hooks");
    assert!(
        checks.all(|check| check["outcome"] == "ok" || check["outcome"] == "skipped"),
        "{report:#}"
    );
    assert_eq!(desk.list()["warnings"], json!([]));
}
