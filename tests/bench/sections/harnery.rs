//! Harnery's counterparts of the edit hook and of `list`, in the same room and by the same stopwatch.

use presence_tests::Ran;

use crate::figures::Table;
use crate::rig::agent;
use crate::rig::stopwatch::{Stopwatch, on_path};
use crate::rig::team::{CONTESTED_FILE, SESSIONS, Team};

const MACHINES: usize = 200;
const RUNS: usize = 5;

pub fn run() {
    let Some(harn) = on_path("harn") else {
        return eprintln!("Harnery: skipped, since `harn` is not on PATH");
    };
    let team = Team::gather(MACHINES);
    let machine = team.world.machine("desk");
    let harn = |arguments: &[&str]| {
        let mut command = machine.command(&harn);
        command.args(arguments);
        command
    };
    Ran::of(&mut harn(&["init"])).ok();
    Ran::of(&mut harn(&["presence", "fetch", "--force"])).ok();

    let mut table = Table::new("Harnery");
    table.case(format!("git, {MACHINES}"));
    let mut stopwatch = Stopwatch::new(&machine);
    for _ in 0..RUNS {
        let peers = stopwatch.run(&mut harn(&["presence", "peers", "--json"]), "");
        assert_eq!(peers.matches("instance_id").count(), MACHINES * SESSIONS);
    }
    table.put("`harn presence peers --json`", stopwatch.figure(50));

    // Harnery's package installs this beside `harn`.
    if let Some(program) = on_path("agent-hook") {
        let hook = |event| {
            let mut command = machine.command(&program);
            command.args([event, "--adapter", "claude-code"]);
            command
        };
        let start = agent::event(&machine, "editor", "SessionStart");
        Ran::with_input(&mut hook("session-start"), &start.to_string()).ok();
        let [before, after] =
            agent::edit(&machine, "editor", CONTESTED_FILE).map(|event| event.to_string());
        let [mut before_edit, mut after_edit] = [(); 2].map(|()| Stopwatch::new(&machine));
        for _ in 0..RUNS {
            before_edit.run(&mut hook("pre-tool-use"), &before);
            after_edit.run(&mut hook("post-tool-use"), &after);
        }
        table.put("Hook before an edit", before_edit.figure(50));
        table.put("Hook after an edit", after_edit.figure(50));
    }
    table.print();
}
