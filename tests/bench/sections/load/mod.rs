//! Whether the guard holds and hooks stay quick while the daemon is busy. Hooks have their default timeout.

mod guard;
mod storms;
mod worktrees;

use clap::builder::RangedU64ValueParser;

use crate::figures::Table;

#[derive(clap::Args)]
#[command(next_help_heading = "For `load`")]
pub struct Sizes {
    /// Files in the repository
    #[arg(long, default_value = "2000", value_parser = at_least(100))]
    files: usize,
    /// Rounds of simultaneous edits
    #[arg(long, default_value = "100", value_parser = at_least(1))]
    rounds: usize,
    /// Linked worktrees, each of which comes to change the same tenth of the files
    #[arg(long, default_value = "50", value_parser = at_least(worktrees::FEW as u64))]
    worktrees: usize,
    /// Rooms of the daemon that is started cold
    #[arg(long, default_value = "50", value_parser = at_least(1))]
    rooms: usize,
    /// Hooks during each kind of mass change
    #[arg(long, default_value = "1000", value_parser = at_least(1))]
    hooks: usize,
}

fn at_least(least: u64) -> RangedU64ValueParser<usize> {
    (least..).into()
}

struct Figure {
    measure: String,
    measured: String,
    limit: String,
    is_met: bool,
}

pub fn run(sizes: &Sizes) {
    let mut table = Table::new("Under load");
    table.case("measured".into());
    let mut figures = vec![guard::simultaneous_edits(sizes), guard::cold_start(sizes)];
    figures.extend(worktrees::costs(sizes));
    figures.extend(storms::timeouts(sizes));
    figures
        .iter()
        .for_each(|figure| table.put(&figure.measure, figure.measured.clone()));
    table.case("limit".into());
    figures
        .iter()
        .for_each(|figure| table.put(&figure.measure, figure.limit.clone()));
    table.print();
    let missed: Vec<_> = figures
        .iter()
        .filter(|figure| !figure.is_met)
        .map(|figure| &figure.measure)
        .collect();
    assert!(missed.is_empty(), "past its limit: {missed:#?}");
}
