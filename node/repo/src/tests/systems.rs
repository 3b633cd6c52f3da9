//! What each system's watcher is asked to do. A stand-in records the calls, and inotify sends the events.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use notify::RecursiveMode;

use super::backends::{Backend, Handler};
use super::*;

const SYSTEMS: [System; 3] = [System::Linux, System::MacOs, System::Windows];

#[derive(Clone, Default)]
struct Record {
    /// Every folder for which a watch was started, in order.
    started: Arc<Mutex<Vec<PathBuf>>>,
    running: Arc<Mutex<Vec<PathBuf>>>,
    /// Calls that would have harmed the real watcher.
    faults: Arc<Mutex<Vec<String>>>,
    is_silent: Arc<AtomicBool>,
}

struct StandIn {
    system: System,
    record: Record,
    handler: Handler,
    /// One for each folder, since inotify cannot end one of two nested watches.
    real: BTreeMap<PathBuf, Backend>,
}

impl notify::Watcher for StandIn {
    fn new<F: notify::EventHandler>(_: F, _: notify::Config) -> notify::Result<Self> {
        unreachable!("`Record::observe` makes it")
    }

    fn watch(&mut self, path: &Path, mode: RecursiveMode) -> notify::Result<()> {
        if self.real.contains_key(path) || (self.system == System::MacOs && !self.real.is_empty()) {
            self.record
                .faults
                .lock()
                .unwrap()
                .push(format!("{path:?} is added to {:?}", self.real.keys()));
        }
        self.real
            .entry(path.into())
            .or_insert(backends::native(self.handler.clone())?)
            .watch(path, mode)?;
        self.record.started.lock().unwrap().push(path.into());
        self.record.running.lock().unwrap().push(path.into());
        Ok(())
    }

    fn unwatch(&mut self, path: &Path) -> notify::Result<()> {
        self.real.remove(path);
        self.record
            .running
            .lock()
            .unwrap()
            .retain(|running| running != path);
        Ok(())
    }

    fn kind() -> notify::WatcherKind {
        notify::WatcherKind::NullWatcher
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.record
            .running
            .lock()
            .unwrap()
            .retain(|running| !self.real.contains_key(running));
    }
}

impl Record {
    fn observe(&self, system: System, checkout: &Checkout) -> Observer {
        let record = self.clone();
        let open = move |handler: Handler| {
            let is_silent = record.is_silent.clone();
            let handler = Arc::new(move |event| {
                if !is_silent.load(Ordering::SeqCst) {
                    handler(event);
                }
            });
            Ok(Box::new(StandIn {
                system,
                record: record.clone(),
                handler,
                real: BTreeMap::new(),
            }) as Backend)
        };
        Observer::on(system, Box::new(open), checkout)
    }

    fn starts_of(&self, folder: &Path) -> usize {
        self.started
            .lock()
            .unwrap()
            .iter()
            .filter(|started| *started == folder)
            .count()
    }

    #[track_caller]
    fn comes_to_run(&self, trees: &[&Checkout]) {
        let deadline = Instant::now() + PATIENCE;
        let running = || BTreeSet::from_iter(self.running.lock().unwrap().clone());
        while running() != trees.iter().map(|tree| tree.0.clone()).collect() {
            assert!(Instant::now() < deadline, "{:?}", running());
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(*self.faults.lock().unwrap(), [""; 0]);
    }
}

fn team() -> Team {
    Team::new(&[("src/a.txt", "a\n"), (".gitignore", "trees/\n")])
}

#[test]
fn commits_start_no_further_watch() {
    for system in SYSTEMS {
        let (team, record) = (team(), Record::default());
        let ours = team.clone_as("ours", "");
        let observer = record.observe(system, &ours);
        for round in 0..3 {
            ours.write("src/a.txt", format!("round {round}"));
            observer.uncommitted(&["src/a.txt"]);
            ours.commit();
            observer.uncommitted(&[]);
        }
        let started = record.started.lock().unwrap().clone();
        assert!(
            started.iter().all(|folder| record.starts_of(folder) == 1),
            "{system:?}: {started:?}"
        );
        if system != System::Linux {
            record.comes_to_run(&[&ours]);
        }
    }
}

#[test]
fn a_tree_has_one_watch_and_hands_it_on_to_the_checkouts_inside() {
    for system in [System::MacOs, System::Windows] {
        let (team, record) = (team(), Record::default());
        let outer = team.clone_as("outer", "");
        let inner = team.clone_as("outer/trees/inner", "");
        let observer = record.observe(system, &inner);
        record.comes_to_run(&[&inner]);
        observer.watcher.watch(outer.0.clone(), Options::default());
        record.comes_to_run(&[&outer]);
        inner.write("one", "");
        observer.uncommitted(&["one"]);

        observer.watcher.unwatch(&outer.0);
        record.comes_to_run(&[&inner]);
        inner.write("two", "");
        observer.uncommitted(&["one", "two"]);
        observer.watcher.unwatch(&inner.0);
        record.comes_to_run(&[]);
    }
}

#[test]
fn a_folder_that_is_moved_away_and_back_is_still_watched() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let observer = Observer::of(&ours);
    fs::rename(ours.0.join("src"), team.scratch.0.join("away")).unwrap();
    fs::rename(team.scratch.0.join("away"), ours.0.join("src")).unwrap();
    ours.write("mark", "");
    observer.uncommitted(&["mark"]);
    ours.write("src/a.txt", "changed");
    observer.uncommitted(&["mark", "src/a.txt"]);
}

#[test]
fn a_checkout_whose_parent_was_renamed_is_watched_after_its_old_name_is_dropped() {
    let team = team();
    let old = team.clone_as("before/ours", "");
    let observer = Observer::of(&old);
    fs::rename(team.scratch.0.join("before"), team.scratch.0.join("after")).unwrap();
    let new = Checkout(team.scratch.0.join("after/ours"));
    observer.watcher.watch(new.0.clone(), Options::default());
    observer.snapshot(|now| now.root == new.0);
    observer.watcher.refresh(&old.0);
    observer.gone(&old.0);
    for (path, listed) in [
        ("src/b.txt", &["src/b.txt"][..]),
        ("src/c.txt", &["src/b.txt", "src/c.txt"]),
    ] {
        new.write(path, "");
        observer.uncommitted(listed);
    }
}

#[test]
fn an_audit_finds_a_change_without_an_event_and_renews_the_watch_on_windows() {
    let (team, record) = (team(), Record::default());
    let ours = team.clone_as("ours", "");
    record.is_silent.store(true, Ordering::SeqCst);
    let observer = record.observe(System::Windows, &ours);
    // The start takes a second scan, which must not be the one that finds the change.
    observer.watcher.refresh(&ours.0);
    observer.uncommitted(&[]);
    ours.write("src/a.txt", "changed");

    let deadline = Instant::now() + PATIENCE;
    while record.starts_of(&ours.0) < 2 {
        assert!(Instant::now() < deadline, "the watch was not renewed");
        observer.watcher.audit([ours.0.clone()].into());
        std::thread::sleep(Duration::from_millis(100));
    }
    observer.uncommitted(&["src/a.txt"]);
    record.comes_to_run(&[&ours]);
}
