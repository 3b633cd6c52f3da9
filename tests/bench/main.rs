//! Measures the real binaries on loopback, and prints Markdown tables. See `docs/performance.md`.
//!
//! `rig` builds teams and load; each of the `sections` measures one group of figures.

mod figures;
mod rig;
mod sections;

use clap::{Parser, ValueEnum};

use self::rig::Path;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// Hooks, queries, the way of a change to a peer, and joining
    Commands,
    /// The way of a peer's save to an editor's marks
    Editor,
    /// An idle node, its further rooms, a killed node, and a killed relay
    Idle,
    /// What the relay spends on a link
    Links,
    /// What the relay spends on a delivery
    FanOut,
    /// The same commands in Harnery, if `harn` is on PATH
    Harnery,
    /// The guard and the hooks among many agents, rooms, worktrees and changes, each within a limit
    Load,
    /// A lone user among many branches and parked checkouts, and the time from a push to its warning
    Branches,
    /// Ten minutes of coming and going, after which nothing may still grow
    Churn,
}

#[derive(Parser)]
#[command(bin_name = "cargo bench --workspace --bench speed --")]
struct Arguments {
    #[arg(default_values = ["commands", "idle", "links", "fan-out", "harnery"])]
    sections: Vec<Section>,
    /// How nodes reach the relay
    #[arg(long, value_delimiter = ',', default_value = "udp,tcp")]
    paths: Vec<Path>,
    /// Other machines in the room, for `commands`, `editor` and `idle`
    #[arg(long, value_delimiter = ',', default_value = "2,20,200", value_parser = 1..=500)]
    machines: Vec<i64>,
    /// For `links`
    #[arg(long, value_delimiter = ',', default_value = "20,200,2000", value_parser = 2..=10_000)]
    links: Vec<i64>,
    /// Teams of 63, for `fan-out`
    #[arg(long, value_delimiter = ',', default_value = "1,10", value_parser = 1..=160)]
    teams: Vec<i64>,
    /// Branches on the remote, of which a quarter are recent, for `branches`
    #[arg(long, value_delimiter = ',', default_value = "200,2000", value_parser = 4..=20_000)]
    branches: Vec<i64>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    load: sections::load::Sizes,
}

fn main() {
    let Arguments { sections, paths, machines, links, teams, branches, bench, load } = Arguments::parse();
    // `cargo test --all-targets` starts a benchmark too, without the flag.
    if !bench {
        return;
    }
    assert_eq!(std::env::consts::OS, "linux", "the benchmark reads /proc, so it needs Linux");
    let on_each_path = |sizes: &[i64]| -> Vec<(Path, usize)> {
        paths.iter().flat_map(|&path| sizes.iter().map(move |&size| (path, size as usize))).collect()
    };
    for section in sections {
        match section {
            Section::Commands => sections::commands::run(&on_each_path(&machines)),
            Section::Editor => sections::editor::run(&on_each_path(&machines)),
            Section::Idle => sections::idle::run(&paths, &on_each_path(&machines)),
            Section::Links => sections::relay::memory(&on_each_path(&links)),
            Section::FanOut => sections::relay::fan_out(&on_each_path(&teams)),
            Section::Harnery => sections::harnery::run(),
            Section::Load => sections::load::run(&load),
            Section::Branches => {
                sections::branches::run(&Vec::from_iter(branches.iter().map(|&size| size as usize)))
            }
            Section::Churn => sections::churn::run(),
        }
    }
}
