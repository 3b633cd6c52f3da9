//! What Linux reports about a process.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// The unit of `/proc/PID/stat`, on every architecture in use.
const TICK: Duration = Duration::from_millis(10);

const PROBE_EVERY: Duration = Duration::from_secs(4);

pub struct Probe {
    pid: u32,
    /// Also those that have ended since they were last seen.
    threads: HashMap<OsString, Duration>,
}

impl Probe {
    pub fn of(pid: u32) -> Self {
        Self {
            pid,
            threads: HashMap::new(),
        }
    }

    /// With the pages of the program file, which all its processes share.
    pub fn resident(&self) -> u64 {
        self.memory("Rss:")
    }

    /// Heap and stacks.
    pub fn private(&self) -> u64 {
        self.memory("Anonymous:")
    }

    /// The most that has been resident, with the pages of the program file and of git's packs.
    pub fn peak(&self) -> u64 {
        self.kibibytes("status", "VmHWM:")
    }

    pub fn descriptors(&self) -> u64 {
        fs::read_dir(format!("/proc/{}/fd", self.pid))
            .unwrap()
            .count() as u64
    }

    /// Only threads have an exact count. Tokio keeps an idle one for 10 s, so ask more often than that.
    pub fn cpu(&mut self) -> Duration {
        for thread in fs::read_dir(format!("/proc/{}/task", self.pid))
            .unwrap()
            .flatten()
        {
            if let Ok(statistics) = fs::read_to_string(thread.path().join("schedstat")) {
                let nanos = statistics.split(' ').next().unwrap().parse().unwrap();
                self.threads
                    .insert(thread.file_name(), Duration::from_nanos(nanos));
            }
        }
        self.threads.values().sum()
    }

    /// Waits at least `window`. Returns how long, and the CPU time that it and its programs have used meanwhile.
    pub fn cpu_during(&mut self, window: Duration) -> (Duration, Duration, Duration) {
        let (started, own, children) = (Instant::now(), self.cpu(), self.children_cpu());
        while started.elapsed() < window {
            sleep(PROBE_EVERY);
            self.cpu();
        }
        (
            started.elapsed(),
            self.cpu() - own,
            self.children_cpu() - children,
        )
    }

    /// Of the programs that it has run, to the nearest tick.
    pub fn children_cpu(&self) -> Duration {
        self.ticks(13..15)
    }

    /// With those programs, and with threads too short-lived for [`Self::cpu`], to the nearest tick.
    pub fn total_cpu(&self) -> Duration {
        self.ticks(11..15)
    }

    /// The sum of these fields of `stat`, counted from the one after the program's name.
    fn ticks(&self, fields: Range<usize>) -> Duration {
        let stat = self.read("stat");
        let times = stat
            .rsplit_once(") ")
            .unwrap()
            .1
            .split(' ')
            .take(fields.end)
            .skip(fields.start);
        times
            .map(|ticks| TICK * ticks.parse::<u32>().unwrap())
            .sum()
    }

    fn memory(&self, field: &str) -> u64 {
        self.kibibytes("smaps_rollup", field)
    }

    /// Returns, in bytes, a field that the file gives in kibibytes.
    fn kibibytes(&self, file: &str, field: &str) -> u64 {
        let text = self.read(file);
        let line = text
            .lines()
            .find_map(|line| line.strip_prefix(field))
            .unwrap();
        1024 * line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.pid)).unwrap()
    }
}
