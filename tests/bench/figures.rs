//! Samples, and the tables that they are printed in.

use std::time::Duration;

#[derive(Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> Duration {
        *self
            .0
            .clone()
            .select_nth_unstable((self.0.len() * percent).div_ceil(100) - 1)
            .1
    }
}

/// One column for each case that was measured, and one row for each measure.
pub struct Table {
    title: &'static str,
    cases: Vec<String>,
    rows: Vec<(String, Vec<String>)>,
}

impl Table {
    pub fn new(title: &'static str) -> Self {
        Self {
            title,
            cases: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Starts the column that the following calls of [`Self::put`] fill.
    pub fn case(&mut self, name: String) {
        eprintln!("{}: {name}", self.title);
        self.cases.push(name);
    }

    pub fn put(&mut self, measure: &str, figure: String) {
        match self.rows.iter_mut().find(|(name, _)| name == measure) {
            Some((_, figures)) => figures.push(figure),
            None => self.rows.push((measure.into(), vec![figure])),
        }
    }

    pub fn print(self) {
        println!("| {} | {} |", self.title, self.cases.join(" | "));
        println!("|---|{}", "---|".repeat(self.cases.len()));
        for (measure, figures) in self.rows {
            println!("| {measure} | {} |", figures.join(" | "));
        }
        println!();
    }
}

pub fn millis(duration: Duration) -> String {
    let millis = duration.as_secs_f64() * 1000.0;
    format!("{millis:.*} ms", usize::from(millis < 100.0))
}

pub fn seconds(duration: Duration) -> String {
    format!("{:.1} s", duration.as_secs_f64())
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

pub fn cpu_share(used: Duration, elapsed: Duration) -> String {
    format!("{:.3} %", 100.0 * used.div_duration_f64(elapsed))
}
