//! Prints what watching and comparing cost. Nothing here asserts a speed.

use std::thread::sleep;

use super::*;

fn process_status(field: &str) -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().to_owned()
}

fn inotify_watches() -> usize {
    let descriptors = fs::read_dir("/proc/self/fdinfo").unwrap();
    let details = descriptors.filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok());
    details.map(|text| text.matches("inotify wd:").count()).sum()
}

#[test]
#[ignore = "a measurement for Linux, to be run alone: writes 140,000 files and folders"]
fn of_watching_a_large_repository() {
    let team = Team::new(&[(".gitignore", "node_modules/\n")]);
    let ours = team.clone_as("ours", "");
    let path = |number: usize| format!("src/{}/{}/file{number}.txt", number % 50, number % 2500);
    (0..50_000).for_each(|number| ours.write(&path(number), "same\n"));
    for number in 0..90_000 {
        fs::create_dir_all(ours.0.join(format!("node_modules/{}/{number}", number % 300))).unwrap();
    }
    ours.commit();
    ours.git("push");

    let memory_before = process_status("RssAnon:");
    let started = Instant::now();
    let observer = Observer::of(&ours);
    println!("first scan: {:?}, with {} watches", started.elapsed(), inotify_watches());
    let mut delays: Vec<_> = (0..21)
        .map(|number| {
            sleep(Duration::from_millis(1100));
            let saved = Instant::now();
            ours.write(&path(number), "changed\n");
            observer.snapshot(|now| now.uncommitted.contains(&path(number)));
            saved.elapsed()
        })
        .collect();
    delays.sort();
    println!("from a save to its snapshot: median {:?}, slowest {:?}", delays[10], delays[20]);
    println!("heap: {memory_before} before, {} idle", process_status("RssAnon:"));
    assert!(inotify_watches() < 3000, "ignored folders are watched");
}

#[test]
#[ignore = "a measurement"]
fn of_comparing_with_200_machines() {
    let lines = numbered_lines();
    let names: Vec<_> = (0..20).map(|number| format!("src/file{number}.txt")).collect();
    let team = Team::new(&names.iter().map(|name| (name.as_str(), lines.as_str())).collect::<Vec<_>>());
    let (ours, theirs) = team.pair();
    names[..10].iter().for_each(|name| ours.replace(name, "line 5", "ours"));
    let our_footprint = ours.scan().footprint;

    for (case, files, rows) in [("disjoint", &names[10..], 0), ("meeting in 10 files", &names[..10], 10)] {
        files.iter().for_each(|name| theirs.replace(name, "line 5", "theirs"));
        let their_footprint = theirs.scan().footprint;
        let mut comparer = Comparer::open(&ours.0).unwrap();
        let started = Instant::now();
        (0..200).for_each(|_| assert_eq!(comparer.overlaps(&our_footprint, &their_footprint).len(), rows));
        println!("{case}: {:?} for all", started.elapsed());
    }
}
