//! Measures the real binaries on loopback, and prints Markdown tables. See `docs/performance.md`.
//!
//! `rig` builds teams and load; each of the `sections` measures one group of figures.
//!
//! To measure programs that are already built, without an optimised build of the benchmark:
//!
//! ```sh
//! PRESENCE_BINARIES=$PWD/target/release cargo bench --workspace --profile dev --bench speed -- hooks
//! ```
//!
//! With `harn` on `PATH`, Harnery is measured too. Its relay listens on every address, so run the benchmark in
//! a network namespace then. That relay neither encrypts nor authenticates a link.

mod figures;
mod rig;
mod sections;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// Hooks, queries, the way of a change to a peer, and joining
    Commands,
    /// The hooks around an edit and a shell command, in a small checkout and in a large one
    Hooks,
    /// The way of a peer's save to an editor's marks
    Editor,
    /// An idle node, its further rooms, a killed and a silent node, and a killed relay
    Idle,
    /// What the relay spends on a link, beside Harnery's if `harn` is on PATH
    Links,
    /// The same for a delivery
    FanOut,
    /// A relay at its default limit of links, while all of them change, and after its restart
    Full,
    /// The same commands in Harnery, if `harn` is on PATH
    Harnery,
    /// The guard and the hooks among many agents, rooms, worktrees and changes, each within a limit
    Load,
    /// A lone user among many branches and parked checkouts, and the time from a push to its warning
    Branches,
    /// The first answer, a push and large edits, on the code of the `--repositories`
    Real,
    /// `presence branches` on the code of the `--repositories`, beside git's loop over all pairs
    Waves,
    /// Ten times the branches, commits, renames and open files, and the memory of 40 worktrees
    Growth,
    /// How much six agents are told in a scripted day
    Day,
    /// Ten minutes of coming and going, after which nothing may still grow
    Churn,
}

#[derive(Parser)]
#[command(bin_name = "cargo bench --workspace --bench speed --")]
struct Arguments {
    #[arg(default_values = ["commands", "hooks", "idle", "links", "fan-out", "full", "harnery"])]
    sections: Vec<Section>,
    /// Other machines in the room, for `commands`, `editor` and `idle`
    #[arg(long, value_delimiter = ',', default_value = "2,20,200", value_parser = 1..=500)]
    machines: Vec<i64>,
    /// Files in the checkout, for `hooks`
    #[arg(long, value_delimiter = ',', default_value = "200,50000", value_parser = 2..=500_000)]
    checkout_files: Vec<i64>,
    /// For `links`
    #[arg(long, value_delimiter = ',', default_value = "1000,9000", value_parser = 2..=10_000)]
    links: Vec<i64>,
    /// Teams of 63, for `fan-out`
    #[arg(long, value_delimiter = ',', default_value = "1,10,143", value_parser = 1..=160)]
    teams: Vec<i64>,
    /// For `full`
    #[arg(long, default_value = "10000", value_parser = 20..=19_000)]
    full_links: i64,
    /// Branches on the remote, of which a quarter are recent, for `branches`
    #[arg(long, value_delimiter = ',', default_value = "200,2000", value_parser = 4..=20_000)]
    branches: Vec<i64>,
    /// The absolute paths of full clones, for `real` and `waves`. They are only read.
    #[arg(long, value_delimiter = ',')]
    repositories: Vec<PathBuf>,
    /// Branches that are compared in pairs, for `waves`
    #[arg(long, value_delimiter = ',', default_value = "50,500", value_parser = 2..=2000)]
    open_branches: Vec<i64>,
    /// Edits of large files, for `real`
    #[arg(long, default_value = "100", value_parser = 1..=1000)]
    edits: i64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    load: sections::load::Sizes,
}

fn main() {
    let Arguments {
        sections,
        machines,
        checkout_files,
        links,
        teams,
        full_links,
        branches,
        repositories,
        open_branches,
        edits,
        bench,
        load,
    } = Arguments::parse();
    // `cargo test --all-targets` starts a benchmark too, without the flag.
    if !bench {
        return;
    }
    assert_eq!(
        std::env::consts::OS,
        "linux",
        "the benchmark reads /proc, so it needs Linux"
    );
    let sizes = |sizes: &[i64]| Vec::from_iter(sizes.iter().map(|&size| size as usize));
    for section in sections {
        match section {
            Section::Commands => sections::commands::run(&sizes(&machines)),
            Section::Hooks => sections::hooks::run(&sizes(&checkout_files)),
            Section::Editor => sections::editor::run(&sizes(&machines)),
            Section::Idle => sections::idle::run(&sizes(&machines)),
            Section::Links => sections::relay::memory(&sizes(&links)),
            Section::FanOut => sections::relay::fan_out(&sizes(&teams)),
            Section::Full => sections::relay::full(full_links as usize),
            Section::Harnery => sections::harnery::run(),
            Section::Load => sections::load::run(&load),
            Section::Branches => sections::branches::run(&sizes(&branches)),
            Section::Real => sections::real::run(&repositories, edits as usize),
            Section::Waves => sections::waves::run(&repositories, &sizes(&open_branches)),
            Section::Growth => sections::growth::run(),
            Section::Day => sections::day::run(),
            Section::Churn => sections::churn::run(),
        }
    }
}
