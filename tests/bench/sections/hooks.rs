//! What an agent waits for around an edit and around a shell command, while a rival holds a file beside it.

use presence_tests::{Machine, eventually};

use crate::figures::{Table, millis};
use crate::rig::stopwatch::{RUNS, Stopwatch};
use crate::rig::{agent, project};

/// Nothing in these lines tells what they write, so the hooks have to look.
const CHECKING_LINE: &str = "./check.sh";
const WRITING_LINE: &str = "./generate.sh";

pub fn run(sizes: &[usize]) {
    let mut table = Table::new("Hooks, by files in the checkout");
    for &files in sizes {
        table.case(files.to_string());
        let machine = project::machine(files);
        project::hold_a_file(&machine);
        project::rest(&machine);

        let edit = agent::time_edits(&machine, &project::file(0));
        put_pair(&mut table, "an edit", &edit);

        let checking = time_commands(&machine, CHECKING_LINE, |_| {});
        put_pair(&mut table, "a command that changes nothing", &checking);

        let file = project::file(1);
        let write = |run: usize| machine.write(&file, project::source(1, &run.to_string()));
        let writing = time_commands(&machine, WRITING_LINE, write);
        put_pair(&mut table, "a command that changes a file", &writing);
        // A hook that gives up also exits 0.
        let [attempt, _] = agent::edit(&machine, "intruder", &file);
        eventually(
            "the file is held",
            || machine.hook("claude", &attempt),
            |answer| project::is_refusal(answer),
        );

        table.put("Floor", millis(edit[0].floor.median()));
    }
    table.print();
}

/// Times the hooks before and after a command. The second starts as soon as `work` is done, as in real use.
fn time_commands(machine: &Machine, line: &str, work: impl Fn(usize)) -> [Stopwatch; 2] {
    let [before, after] = agent::command(machine, "commander", line).map(|event| event.to_string());
    let [mut before_command, mut after_command] = [(); 2].map(|()| Stopwatch::new(machine));
    let mut hook = machine.presence(&["hook", "claude"]);
    for run in 0..RUNS {
        let answer = before_command.run(&mut hook, &before);
        assert!(!project::is_refusal(&answer), "{answer}");
        after_command.run_straight_after(|| work(run), &mut hook, &after);
    }
    [before_command, after_command]
}

fn put_pair(table: &mut Table, action: &str, [before, after]: &[Stopwatch; 2]) {
    table.put(&format!("Before {action}"), before.figure(50));
    table.put(&format!("After {action}"), after.figure(50));
    let slowest = before.slowest().max(after.slowest());
    table.put(&format!("Slowest hook around {action}"), millis(slowest));
}
