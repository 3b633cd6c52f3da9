//! Times whole processes, against the time that it takes to run `true` in the same way.

use std::env;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::{Machine, Ran};

use crate::figures::{Samples, millis};

/// Samples for a median.
pub const RUNS: usize = 60;
/// Lets the daemon finish what the last run set off, as the pauses of real use do.
const PAUSE: Duration = Duration::from_millis(5);

pub struct Stopwatch {
    nothing: Command,
    pub floor: Samples,
    runs: Samples,
}

impl Stopwatch {
    pub fn new(machine: &Machine) -> Self {
        // Given a bare name, std would fork this large process, and so raise the floor.
        let program = on_path("true").expect("`true` on PATH");
        Self {
            nothing: machine.command(program),
            floor: Samples::default(),
            runs: Samples::default(),
        }
    }

    /// Takes one sample of the floor, and one of `work`.
    pub fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.time_straight_after(|| {}, work)
    }

    fn time_straight_after<T>(&mut self, untimed: impl FnOnce(), work: impl FnOnce() -> T) -> T {
        sleep(PAUSE);
        sample(&mut self.floor, || Ran::of(&mut self.nothing).ok());
        sleep(PAUSE);
        untimed();
        sample(&mut self.runs, work)
    }

    /// Returns the output of the command, which must succeed.
    pub fn run(&mut self, command: &mut Command, input: &str) -> String {
        self.run_straight_after(|| {}, command, input)
    }

    /// No pause comes between `untimed` and the command.
    pub fn run_straight_after(
        &mut self,
        untimed: impl FnOnce(),
        command: &mut Command,
        input: &str,
    ) -> String {
        self.time_straight_after(untimed, || Ran::with_input(command, input))
            .ok()
    }

    pub fn slowest(&self) -> Duration {
        self.runs.percentile(100)
    }

    pub fn median(&self) -> Duration {
        self.runs.median()
    }

    pub fn figure(&self, percentile: usize) -> String {
        let took = self.runs.percentile(percentile);
        format!(
            "{}, {:.1} ×",
            millis(took),
            took.div_duration_f64(self.floor.median())
        )
    }
}

fn sample<T>(samples: &mut Samples, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    samples.0.push(started.elapsed());
    result
}

pub fn on_path(program: &str) -> Option<std::path::PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}
