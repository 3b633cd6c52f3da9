//! What a node costs while nothing happens.

use std::fs;
use std::thread::{scope, sleep};
use std::time::Duration;

use presence_tests::Machine;

use super::liveness;
use crate::figures::{Table, cpu_share, mebibytes, seconds};
use crate::rig::agent;
use crate::rig::probe::Probe;
use crate::rig::tap::Tap;
use crate::rig::team::{CONTESTED_FILE, Team};

/// For the scan, the push and the saving that joining sets off.
const SETTLE: Duration = Duration::from_secs(20);
/// Takes in a poll of the remote at every team size.
const WINDOW: Duration = Duration::from_secs(120);

const FURTHER_ROOMS: usize = 10;

/// A node with one waiting agent, whose change overlaps that of every other machine.
struct Idler {
    machine: Machine,
    tap: Tap,
    _team: Team,
}

/// All cases share one window, since waiting is all that they do.
pub fn run(sizes: &[usize]) {
    let idlers: Vec<_> = sizes.iter().map(|&size| Idler::start(size)).collect();
    let further_room = memory_of_a_further_room();
    let (costs, timings) = scope(|scope| {
        let costs: Vec<_> = idlers
            .iter()
            .map(|Idler { machine, tap, .. }| scope.spawn(|| costs(machine, tap)))
            .collect();
        let silence = scope.spawn(liveness::silence);
        let death = scope.spawn(liveness::death);
        let outages = scope.spawn(liveness::outages);
        let mut timings = vec![silence.join().unwrap()];
        timings.extend(death.join().unwrap());
        timings.extend(outages.join().unwrap());
        (
            Vec::from_iter(costs.into_iter().map(|thread| thread.join().unwrap())),
            timings,
        )
    });

    let mut table = Table::new("Idle node");
    for (size, costs) in sizes.iter().zip(costs) {
        table.case(format!("{size} machines"));
        costs
            .into_iter()
            .for_each(|(measure, figure)| table.put(measure, figure));
    }
    table.print();
    let mut table = Table::new("Rooms and liveness");
    table.case("By relay".to_owned());
    table.put("Each further live room", mebibytes(further_room));
    for (measure, took) in timings {
        table.put(measure, seconds(took));
    }
    table.print();
}

impl Idler {
    fn start(size: usize) -> Self {
        let mut team = Team::gather(size);
        let tap = Tap::before(&team.relay);
        let machine = team.world.machine("desk");
        team.admit(&machine, &tap.url);
        let original = fs::read_to_string(machine.repo.join(CONTESTED_FILE)).unwrap();
        machine.write(CONTESTED_FILE, format!("fn edit() {{}} {original}"));
        for event in agent::edit(&machine, "waiting", CONTESTED_FILE) {
            machine.hook("claude", &event);
        }
        machine.ok(&["overlap"]);
        machine.hook("claude", &agent::event(&machine, "waiting", "Stop"));
        Self {
            machine,
            tap,
            _team: team,
        }
    }
}

fn costs(machine: &Machine, tap: &Tap) -> [(&'static str, String); 5] {
    let mut probe = Probe::of(machine.daemon_pid().unwrap());
    sleep(SETTLE);
    let bytes = tap.bytes();
    let (elapsed, cpu, git) = probe.cpu_during(WINDOW);
    [
        ("Memory", mebibytes(probe.resident())),
        ("Of that, heap and stacks", mebibytes(probe.private())),
        ("CPU", cpu_share(cpu, elapsed)),
        (
            "CPU of its `git`, with the remote's side",
            cpu_share(git, elapsed),
        ),
        (
            "Link, both ways",
            format!(
                "{:.0} B/s",
                (tap.bytes() - bytes) as f64 / elapsed.as_secs_f64()
            ),
        ),
    ]
}

fn memory_of_a_further_room() -> u64 {
    let mut teams: Vec<_> = (0..=FURTHER_ROOMS).map(|_| Team::gather(2)).collect();
    let (machine, _) = teams[0].join("desk");
    machine.announce("s", "first room");
    let probe = Probe::of(machine.daemon_pid().unwrap());
    let before = probe.resident();
    let join = |team: &mut Team| {
        let (clone, relay) = (
            machine.at(&team.world.machine("desk").repo),
            team.relay.url.clone(),
        );
        team.admit(&clone, &relay);
        clone.announce("s", "further room");
        clone
    };
    let _clones: Vec<_> = teams[1..].iter_mut().map(join).collect();
    probe.resident().saturating_sub(before) / FURTHER_ROOMS as u64
}
