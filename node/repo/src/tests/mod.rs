//! Tests on real repositories in scratch folders.

mod accuracy;
mod bases;
mod breaks;
mod filters;
#[cfg(target_os = "linux")]
mod independence;
mod layouts;
mod one_file;
mod operations;
mod overlap;
mod overlap_details;
mod packages;
mod receivers;
mod shares;
#[cfg(target_os = "linux")]
mod spellings;
mod symbols;
#[cfg(target_os = "linux")]
mod systems;
mod verdicts;
mod watching;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use presence_proto::footprint::Footprint;
use presence_system::System;
use tempfile::TempDir;

use crate::checkout::scan::{Scanner, Stale};
use crate::checkout::{Options, Snapshot, folders, is_uncommitted};
use crate::compare::overlap::{Overlap, combine};
use crate::compare::work::Work;
use crate::compare::{Comparer, Level};
use crate::git::{command, odb};
use crate::watch::{Event, Watcher, backends};

/// Only bounds a failing test.
const PATIENCE: Duration = Duration::from_secs(30);

/// A bare remote with one commit on `main`.
pub struct Team {
    pub scratch: Checkout,
    _folder: TempDir,
}

impl Team {
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::with_format("sha1", files)
    }

    pub fn with_format(hash: &str, files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let team = Self {
            scratch: Checkout(folders::real(folder.path())),
            _folder: folder,
        };
        team.scratch.git(&format!(
            "init --bare -b main --object-format={hash} remote"
        ));
        team.scratch
            .git("-C remote config uploadpack.allowFilter true");
        let first = team.clone_as("first", "");
        files
            .iter()
            .for_each(|(path, content)| first.write(path, content));
        first.commit();
        first.git("push origin HEAD:main");
        team
    }

    pub fn clone_as(&self, name: &str, flags: &str) -> Checkout {
        self.scratch.git(&format!(
            "clone {flags} file://{}/remote {name}",
            self.scratch.0.display()
        ));
        Checkout(self.scratch.0.join(name))
    }

    pub fn pair(&self) -> (Checkout, Checkout) {
        (self.clone_as("ours", ""), self.clone_as("theirs", ""))
    }
}

pub struct Checkout(pub PathBuf);

impl Checkout {
    /// The arguments are split at spaces.
    pub fn git(&self, args: &str) -> String {
        let mut git = command::read_only(&self.0);
        git.env("GIT_ALLOW_PROTOCOL", "file")
            .env_remove("GIT_NO_LAZY_FETCH");
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "maintenance.auto=false",
        ]);
        let output = git.args(args.split_whitespace()).output().unwrap();
        assert!(
            output.status.success(),
            "git {args}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let content = fs::read_to_string(self.0.join(path)).unwrap();
        assert!(content.contains(old), "{path} lacks {old:?}");
        self.write(path, content.replacen(old, new, 1));
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("commit --allow-empty -m work");
    }

    pub fn scan(&self) -> Snapshot {
        self.scan_with(Options::default())
    }

    pub fn scan_with(&self, options: Options) -> Snapshot {
        self.scan_by(&mut Scanner::new(self.0.clone(), self.0.clone(), options))
    }

    fn scan_by(&self, scanner: &mut Scanner) -> Snapshot {
        scanner
            .scan(&mut odb::open(&self.0).unwrap(), Stale::EVERYTHING)
            .unwrap()
    }

    fn overlaps(&self, other: &Self) -> Vec<Brief> {
        let overlaps = self.detailed_overlaps(other).into_iter();
        overlaps.map(Brief::of).collect()
    }

    /// Compares with what the other checkout's machine would publish.
    fn detailed_overlaps(&self, other: &Self) -> Vec<Overlap> {
        let ours = self.scan();
        let theirs = other.scan();
        let mut comparer = Comparer::new(&self.0);
        let mut lookup = comparer.open();
        let merged = lookup.compare_checkouts(&ours.work, &published(&theirs));
        let mut overlaps = combine(merged, lookup.clashes(&ours.footprint, &theirs.footprint));
        lookup.annotate(&mut overlaps);
        overlaps
    }

    /// The level of the only overlap, if there is one.
    fn level(&self, other: &Self) -> Option<Level> {
        let overlaps = self.overlaps(other);
        assert!(overlaps.len() <= 1, "{overlaps:?}");
        overlaps.first().map(|overlap| overlap.level)
    }

    /// The date of everything under `.git`. A folder's date also betrays a lock that came and went.
    pub fn git_dir_dates(&self) -> BTreeMap<PathBuf, SystemTime> {
        let mut dates = BTreeMap::new();
        let mut pending = vec![self.0.join(".git")];
        while let Some(path) = pending.pop() {
            pending.extend(
                fs::read_dir(&path)
                    .into_iter()
                    .flatten()
                    .map(|entry| entry.unwrap().path()),
            );
            dates.insert(path.clone(), path.metadata().unwrap().modified().unwrap());
        }
        dates
    }
}

pub fn published(snapshot: &Snapshot) -> Work {
    let shapes = snapshot.work.shapes(&snapshot.footprint);
    Work::of_record(&snapshot.footprint, shapes.as_ref())
}

impl Comparer {
    /// Compares two footprints that have no shapes.
    fn overlaps(&mut self, ours: &Footprint, theirs: &Footprint) -> Vec<Brief> {
        let mut lookup = self.open();
        let [our_work, their_work] = [ours, theirs].map(|side| Work::of_record(side, None));
        let merged = lookup.compare_checkouts(&our_work, &their_work);
        let overlaps = combine(merged, lookup.clashes(ours, theirs));
        overlaps.into_iter().map(Brief::of).collect()
    }
}

struct Observer {
    watcher: Watcher,
    events: Receiver<Event>,
}

impl Observer {
    /// Returns after the first scan of `checkout`.
    fn of(checkout: &Checkout) -> Self {
        Self::on(System::NATIVE, Box::new(backends::native), checkout)
    }

    fn on(system: System, open: backends::Open, checkout: &Checkout) -> Self {
        let (sender, events) = mpsc::channel();
        let watcher = Watcher::start_on(system, open, move |event| _ = sender.send(event)).unwrap();
        watcher.watch(checkout.0.clone(), Options::default());
        let observer = Self { watcher, events };
        observer.snapshot(|snapshot| snapshot.root == checkout.0);
        observer
    }

    #[track_caller]
    fn wait<T>(&self, wanted: impl Fn(&Event) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        let mut last = None;
        while let Ok(event) = self
            .events
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            if let Some(found) = wanted(last.insert(event)) {
                return found;
            }
        }
        panic!("the event did not come; the last was {last:?}");
    }

    #[track_caller]
    fn snapshot(&self, is_wanted: impl Fn(&Snapshot) -> bool) -> Snapshot {
        self.wait(|event| match event {
            Event::Scanned(snapshot) if is_wanted(snapshot) => Some(Snapshot::clone(snapshot)),
            _ => None,
        })
    }

    #[track_caller]
    fn uncommitted(&self, paths: &[&str]) -> Snapshot {
        self.snapshot(|snapshot| snapshot.uncommitted.iter().eq(paths))
    }

    #[track_caller]
    fn gone(&self, root: &Path) {
        self.wait(|event| matches!(event, Event::Gone(gone) if gone == root).then_some(()));
    }
}

fn paths(snapshot: &Snapshot) -> Vec<&str> {
    snapshot
        .footprint
        .paths()
        .map(|path| path.as_str())
        .collect()
}

/// `line 0` to `line 19`.
pub fn numbered_lines() -> String {
    (0..20).map(|number| format!("line {number}\n")).collect()
}

/// What the tests compare of an overlap.
#[derive(Clone, Debug, PartialEq)]
struct Brief {
    level: Level,
    path: presence_proto::text::RepoPath,
    symbol: Option<presence_proto::text::Name>,
}

impl Brief {
    fn of(
        Overlap {
            level,
            path,
            clashes,
            ..
        }: Overlap,
    ) -> Self {
        Self {
            level,
            path,
            symbol: clashes.first().map(|clash| clash.name.clone()),
        }
    }
}
