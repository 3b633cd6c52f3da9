//! What a node costs while nothing happens.

use std::fs;
use std::thread::{ScopedJoinHandle, scope, sleep};
use std::time::Duration;

use presence_tests::Machine;

use super::liveness;
use crate::figures::{Table, cpu_share, mebibytes, seconds};
use crate::rig::probe::Probe;
use crate::rig::tap::{NODE_ADDRESS, Tap};
use crate::rig::team::{CONTESTED_FILE, Team};
use crate::rig::{Path, agent};

/// For the scan, the push and the saving that joining sets off.
const SETTLE: Duration = Duration::from_secs(20);
/// Takes in a poll of the remote at every team size.
const WINDOW: Duration = Duration::from_secs(120);

const FURTHER_ROOMS: usize = 10;

/// A node with one waiting agent, whose change overlaps that of every other machine.
struct Idler {
    machine: Machine,
    tap: Tap,
    team: Team,
}

/// All cases share one window, since waiting is all that they do.
pub fn run(paths: &[Path], cases: &[(Path, usize)]) {
    let idlers: Vec<_> = cases.iter().map(|&(path, size)| Idler::start(path, size)).collect();
    let rooms: Vec<_> = paths.iter().map(|&path| memory_of_a_further_room(path)).collect();
    let (costs, silences, deaths, outages) = scope(|scope| {
        let costs =
            idlers.iter().map(|Idler { machine, tap, .. }| scope.spawn(|| costs(machine, tap))).collect();
        let silences = paths.iter().map(|&path| scope.spawn(move || liveness::silence(path))).collect();
        let deaths = paths.iter().map(|&path| scope.spawn(move || liveness::death(path))).collect();
        let outages = paths.iter().map(|&path| scope.spawn(move || liveness::outages(path))).collect();
        (results(costs), results(silences), results(deaths), results(outages))
    });

    let mut table = Table::new("Idle node");
    for ((&(path, size), idler), costs) in cases.iter().zip(&idlers).zip(costs) {
        path.assert_taken(&idler.team.relay);
        table.case(format!("{path}, {size}"));
        costs.into_iter().for_each(|(measure, figure)| table.put(measure, figure));
    }
    table.print();
    let mut table = Table::new("Rooms and liveness");
    for (index, path) in paths.iter().enumerate() {
        table.case(path.to_string());
        table.put("Each further live room", mebibytes(rooms[index]));
        for (measure, took) in [&silences[index]].into_iter().chain(&deaths[index]).chain(&outages[index]) {
            table.put(measure, seconds(*took));
        }
    }
    table.print();
}

fn results<T>(threads: Vec<ScopedJoinHandle<T>>) -> Vec<T> {
    threads.into_iter().map(|thread| thread.join().unwrap()).collect()
}

impl Idler {
    fn start(path: Path, size: usize) -> Self {
        let mut team = Team::gather(path, size);
        let (tap, mut machine) = (Tap::before(&team.relay), team.world.machine("desk"));
        machine.set("PRESENCE_BIND", NODE_ADDRESS);
        team.admit(&machine, &tap.url);
        let original = fs::read_to_string(machine.repo.join(CONTESTED_FILE)).unwrap();
        machine.write(CONTESTED_FILE, format!("fn edit() {{}} {original}"));
        for event in agent::edit(&machine, "waiting", CONTESTED_FILE) {
            machine.hook("claude", &event);
        }
        machine.ok(&["overlap"]);
        machine.hook("claude", &agent::event(&machine, "waiting", "Stop"));
        Self { machine, tap, team }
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
        ("CPU of its `git`, with the remote's side", cpu_share(git, elapsed)),
        ("Link, both ways", format!("{:.0} B/s", (tap.bytes() - bytes) as f64 / elapsed.as_secs_f64())),
    ]
}

fn memory_of_a_further_room(path: Path) -> u64 {
    let mut teams: Vec<_> = (0..=FURTHER_ROOMS).map(|_| Team::gather(path, 2)).collect();
    let (machine, _) = teams[0].join("desk");
    machine.announce("s", "first room");
    let probe = Probe::of(machine.daemon_pid().unwrap());
    let before = probe.resident();
    let join = |team: &mut Team| {
        let (clone, relay) = (machine.at(&team.world.machine("desk").repo), team.relay.url.clone());
        team.admit(&clone, &relay);
        clone.announce("s", "further room");
        clone
    };
    let _clones: Vec<_> = teams[1..].iter_mut().map(join).collect();
    probe.resident().saturating_sub(before) / FURTHER_ROOMS as u64
}
