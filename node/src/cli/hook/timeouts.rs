//! Counts the hooks that gave up waiting for the daemon.
//!
//! The daemon cannot count them, since it may be hung or gone. So a hook that gives up appends one byte
//! to a file for that hour, and a file's length is its count. A hook that is answered does nothing here.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use presence_proto::time::Timestamp;

use crate::api::HookTimeouts;
use crate::settings::home::Home;

const COUNTED_HOURS: usize = 24;
const MILLIS_PER_HOUR: u64 = 3_600_000;

/// What the hook was waiting for.
#[derive(Clone, Copy)]
pub enum Missed {
    /// The verdict on an edit or a commit, which went ahead unchecked.
    Verdict,
    /// Only news, which a later hook brings.
    News,
}

pub fn record(home: &Home, missed: Missed, now: Timestamp) -> io::Result<()> {
    let path = file(home, missed, hour(now));
    if !path.exists() {
        presence_system::create_private_dir(&folder(home))?;
        remove_old(home, now)?;
    }
    OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)?
        .write_all(b".")
}

/// In this hour and the 23 before it.
pub fn count(home: &Home, now: Timestamp) -> HookTimeouts {
    let total = |missed| {
        counted_files(home, missed, now)
            .flat_map(fs::metadata)
            .map(|it| it.len())
            .sum()
    };
    let unchecked: u64 = total(Missed::Verdict);
    HookTimeouts {
        last_day: unchecked + total(Missed::News),
        unchecked,
    }
}

fn remove_old(home: &Home, now: Timestamp) -> io::Result<()> {
    let kinds = [Missed::Verdict, Missed::News].into_iter();
    let counted: Vec<_> = kinds
        .flat_map(|missed| counted_files(home, missed, now))
        .collect();
    let paths = fs::read_dir(folder(home))?
        .flatten()
        .map(|entry| entry.path());
    // Another hook may be removing them too.
    paths
        .filter(|path| !counted.contains(path))
        .for_each(|path| _ = fs::remove_file(path));
    Ok(())
}

fn counted_files(home: &Home, missed: Missed, now: Timestamp) -> impl Iterator<Item = PathBuf> {
    (0..=hour(now))
        .rev()
        .take(COUNTED_HOURS)
        .map(move |hour| file(home, missed, hour))
}

fn hour(now: Timestamp) -> u64 {
    now.0 / MILLIS_PER_HOUR
}

fn folder(home: &Home) -> PathBuf {
    home.state().join("timeouts")
}

fn file(home: &Home, missed: Missed, hour: u64) -> PathBuf {
    let kind = match missed {
        Missed::Verdict => "verdict",
        Missed::News => "news",
    };
    folder(home).join(format!("{hour}.{kind}"))
}
