//! From a peer's save to the mark in an editor.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::Editor;

use crate::figures::{Samples, Table, millis};
use crate::rig::team::{CONTESTED_FILE, Team};

const SAVES: usize = 40;
/// Shorter than anyone pauses between two saves, and so the harder case.
const BETWEEN_SAVES: Duration = Duration::from_millis(300);
const LIMIT: Duration = Duration::from_secs(1);

pub fn run(sizes: &[usize]) {
    let (mut table, mut slowest) = (
        Table::new("A peer's save to the editor's mark"),
        Duration::ZERO,
    );
    for &size in sizes {
        table.case(format!("{size} machines"));
        let mut team = Team::gather(size);
        let [desk, laptop] = ["desk", "laptop"].map(|label| team.join(label).0);
        laptop.announce("s1", "saving");
        let committed = fs::read_to_string(laptop.repo.join(CONTESTED_FILE)).unwrap();
        let (mut editor, mut samples) = (Editor::open(&desk, CONTESTED_FILE), Samples::default());
        editor.until("textDocument/publishDiagnostics", |_| true);
        for line in (5..25).cycle().take(SAVES) {
            sleep(BETWEEN_SAVES);
            let mut lines: Vec<_> = committed.lines().collect();
            lines[line] = "// changed";
            let saved = Instant::now();
            laptop.write(CONTESTED_FILE, lines.join("\n") + "\n");
            editor.until("textDocument/publishDiagnostics", |params| {
                params["diagnostics"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|mark| {
                        mark["range"]["start"]["line"] == line
                            && mark["message"].to_string().contains("@laptop")
                    })
            });
            samples.0.push(saved.elapsed());
        }
        table.put("Median", millis(samples.median()));
        table.put("Slowest", millis(samples.percentile(100)));
        slowest = slowest.max(samples.percentile(100));
    }
    table.print();
    assert!(
        slowest < LIMIT,
        "a save took {slowest:?} to reach the editor"
    );
}
