//! What a relay spends on a link and on a delivery, and how it bears its default limit of links.

use std::time::Duration;

use crate::figures::{Table, cpu_share, mebibytes, millis, seconds};
use crate::rig::fleet::{Contender, Fleet, Load};
use crate::rig::stopwatch::on_path;

const USUAL_TEAM: usize = 20;
/// Harnery's relay takes 64 in a room.
const FAN_OUT_TEAM: usize = 63;
/// Of all members together, however many teams they form.
const CHANGES_PER_SECOND: u32 = 200;
const LOAD_SECONDS: u32 = 10;
/// Several rounds of keep-alives.
const IDLE_WINDOW: Duration = Duration::from_secs(15);
/// Each member of a full relay changes this often, and does so twice.
const FULL_CHANGE_SECONDS: u32 = 10;
/// Harnery's relay drops what a socket sends more often than every 2 s.
const FEWEST_HARNERY_MEMBERS: usize = 2 * CHANGES_PER_SECOND as usize;

/// Each size on our relay, and on Harnery's if `harn` is on PATH and the size `suits` it.
fn cases(sizes: &[usize], suits: fn(usize) -> bool) -> Vec<(Contender, usize)> {
    let harnery = on_path("harn").map(Contender::Harnery);
    let of_size = |&size: &usize| {
        let ours = std::iter::once(Contender::Presence);
        ours.chain(harnery.clone().filter(|_| suits(size)))
            .map(move |contender| (contender, size))
    };
    sizes.iter().flat_map(of_size).collect()
}

pub fn memory(links: &[usize]) {
    let mut table = Table::new("Relay, links in teams of 20");
    for (contender, links) in cases(links, |_| true) {
        let team_size = USUAL_TEAM.min(links);
        let links = links - links % team_size;
        table.case(format!("{contender}, {links}"));
        let mut fleet = Fleet::new(&contender, team_size);
        let mut probe = fleet.probe();
        let empty = probe.private();
        fleet.link_teams(links / team_size);
        let (elapsed, cpu, _) = probe.cpu_during(IDLE_WINDOW);
        let grown = probe.private().saturating_sub(empty);
        table.put(
            "Memory for each link",
            format!("{:.1} KiB", grown as f64 / 1024.0 / links as f64),
        );
        table.put("Memory in all", mebibytes(probe.resident()));
        table.put("CPU while idle", cpu_share(cpu, elapsed));
        assert_eq!(
            fleet.links_lost().unwrap_or_default(),
            0,
            "idle links stay up"
        );
    }
    table.print();
}

pub fn fan_out(teams: &[usize]) {
    let mut table = Table::new("Relay, links in teams of 63");
    for (contender, teams) in cases(teams, |teams| {
        teams * FAN_OUT_TEAM >= FEWEST_HARNERY_MEMBERS
    }) {
        table.case(format!("{contender}, {}", teams * FAN_OUT_TEAM));
        let mut fleet = Fleet::new(&contender, FAN_OUT_TEAM);
        fleet.link_teams(teams);
        put_load(&mut table, &mut fleet, CHANGES_PER_SECOND, LOAD_SECONDS);
    }
    table.print();
}

pub fn full(links: usize) {
    let mut table = Table::new("A full relay, in teams of 20");
    for (contender, teams) in cases(&[links / USUAL_TEAM], |_| true) {
        let links = teams * USUAL_TEAM;
        table.case(format!("{contender}, {links}"));
        let mut fleet = Fleet::new(&contender, USUAL_TEAM);
        fleet.link_teams(teams);
        put_load(
            &mut table,
            &mut fleet,
            links as u32 / FULL_CHANGE_SECONDS,
            2 * FULL_CHANGE_SECONDS,
        );
        let mut restart = ["not measured"; 3].map(String::from);
        if let Contender::Presence = contender {
            let (took, mut probe) = (fleet.restart(), fleet.probe());
            restart = [
                seconds(took),
                seconds(probe.cpu()),
                mebibytes(probe.resident()),
            ];
            fleet.links_lost();
        }
        let measures = [
            "All are live again after a crash and restart",
            "CPU for that",
            "Memory after that",
        ];
        measures
            .into_iter()
            .zip(restart)
            .for_each(|(measure, figure)| table.put(measure, figure));
    }
    table.print();
}

fn put_load(table: &mut Table, fleet: &mut Fleet, per_second: u32, seconds: u32) {
    let Load {
        deliveries_in_time,
        relay_cpu,
        delays,
        last_states_lost,
    } = fleet.change(per_second, seconds);
    let for_each_cpu_second = deliveries_in_time as f64 / relay_cpu.as_secs_f64();
    table.put(
        "Deliveries a second",
        (deliveries_in_time / seconds as usize).to_string(),
    );
    table.put(
        "Deliveries for each CPU-second",
        format!("{for_each_cpu_second:.0}"),
    );
    table.put("Delay, median", millis(delays.median()));
    table.put("Delay, 99th percentile", millis(delays.percentile(99)));
    table.put("Last states lost", last_states_lost.to_string());
    table.put(
        "Links lost",
        fleet
            .links_lost()
            .map_or("not measured".into(), |lost| lost.to_string()),
    );
    table.put("Memory in all", mebibytes(fleet.probe().resident()));
}
