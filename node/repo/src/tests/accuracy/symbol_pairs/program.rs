//! Writes a version of somebody's program, and has a compiler or type checker judge it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use sha2::{Digest, Sha256};

use super::additions::Addition;
use super::{Checkout, setting};

/// A version of the program. Paths and line numbers are those of the original.
#[derive(Clone, Default)]
pub struct Program<'a> {
    pub sources: BTreeMap<String, String>,
    /// The new path of each file that has moved.
    pub moves: BTreeMap<String, String>,
    /// Added lines, each with the number of the second side's addition that an error in them breaks.
    pub additions: Vec<(Addition<'a>, Option<usize>)>,
}

/// Where a line of a written file comes from.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Source { path: &'a str, line: usize },
    Addition(Option<usize>),
}

/// Where a checker found errors.
#[derive(Default)]
pub struct Errors {
    /// The numbers of the second side's additions.
    pub in_additions: BTreeSet<usize>,
    /// Those of them in which a line with an error opens a literal or a class.
    pub at_braces: BTreeSet<usize>,
    /// Those in which it opens a class.
    pub at_classes: BTreeSet<usize>,
    /// The first side's own added lines are wrong.
    pub in_edit: bool,
    /// Paths and lines of the sources.
    pub elsewhere: BTreeSet<(String, usize)>,
}

impl<'a> Program<'a> {
    /// This program with the second side's additions.
    pub fn with(&self, additions: &[Addition<'a>]) -> Self {
        let mut merged = self.clone();
        let numbered = additions.iter().cloned().zip((0..).map(Some));
        merged.additions.extend(numbered);
        merged
    }

    fn lines(&self) -> BTreeMap<&str, Vec<(&str, Origin<'_>)>> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        // An addition goes in front of the line at its number, so it is sorted first.
        for (addition, number) in &self.additions {
            let lines = addition.text.split_inclusive('\n');
            let file = files.entry(&addition.path).or_default();
            file.extend(lines.map(|text| (addition.at, text, Origin::Addition(*number))));
        }
        for (path, source) in &self.sources {
            let lines = source.split_inclusive('\n').enumerate();
            let file = files.entry(path).or_default();
            file.extend(lines.map(|(line, text)| (line, text, Origin::Source { path, line })));
        }
        let in_order = files.into_iter().map(|(path, mut lines)| {
            lines.sort_by_key(|(line, ..)| *line);
            let lines = lines.into_iter().map(|(_, text, origin)| (text, origin));
            (
                self.moves.get(path).unwrap_or(path).as_str(),
                lines.collect(),
            )
        });
        in_order.collect()
    }

    /// The text of each file.
    pub fn files(&self) -> BTreeMap<&str, String> {
        let files = self.lines().into_iter();
        files
            .map(|(path, lines)| (path, lines.iter().map(|(text, _)| *text).collect()))
            .collect()
    }
}

/// A clone that holds one version of the program at a time.
pub struct Workbench {
    pub clone: Checkout,
    written: BTreeMap<String, String>,
}

impl Workbench {
    pub fn new(clone: Checkout, base: &Program) -> Self {
        let written = base.sources.clone();
        Self { clone, written }
    }

    /// Touches only the files that differ, so that a checker can be incremental.
    pub fn write(&mut self, program: &Program) {
        let files = program.files();
        for path in self.written.keys() {
            if !files.contains_key(path.as_str()) {
                fs::remove_file(self.clone.0.join(path)).unwrap();
            }
        }
        for (path, text) in &files {
            if self.written.get(*path) != Some(text) {
                self.clone.write(path, text);
            }
        }
        self.written = files
            .into_iter()
            .map(|(path, text)| (path.into(), text))
            .collect();
    }

    pub fn check(&mut self, program: &Program) -> Errors {
        let lines = program.lines();
        let mut errors = Errors::default();
        for report in self.reports(program).lines() {
            let mut fields = report.split([':', '(', ',']);
            let path = fields.next().unwrap_or_default();
            let line = fields
                .next()
                .and_then(|line| line.parse::<usize>().ok()?.checked_sub(1));
            match line.and_then(|line| lines.get(path)?.get(line)) {
                Some((_, Origin::Source { path, line })) => {
                    errors.elsewhere.insert(((*path).into(), *line));
                }
                Some((text, Origin::Addition(Some(number)))) => {
                    errors.in_additions.insert(*number);
                    if text.contains('{') {
                        errors.at_braces.insert(*number);
                    }
                    if text.contains("class ") {
                        errors.at_classes.insert(*number);
                    }
                }
                Some((_, Origin::Addition(None))) => errors.in_edit = true,
                None => {}
            }
        }
        errors
    }

    /// Runs `PRESENCE_STUDY_CHECK`, which prints one line for each error that starts with its path
    /// and line. Its answers are kept in the folder `PRESENCE_STUDY_CACHE`, if that is set.
    fn reports(&mut self, program: &Program) -> String {
        let command = setting("PRESENCE_STUDY_CHECK");
        let mut question = Sha256::new_with_prefix(&command);
        for (path, text) in program.files() {
            question.update(path);
            question.update(text);
        }
        let name = hex::encode(question.finalize());
        let cache = std::env::var_os("PRESENCE_STUDY_CACHE");
        let kept = cache.map(|folder| Path::new(&folder).join(name));
        if let Some(reports) = kept.as_ref().and_then(|kept| fs::read_to_string(kept).ok()) {
            return reports;
        }
        self.write(program);
        let mut shell = Command::new("sh");
        shell.args(["-c", &command]).current_dir(&self.clone.0);
        let output = shell.output().unwrap();
        let root = format!("{}/", self.clone.0.display());
        let reports = String::from_utf8_lossy(&output.stdout).replace(&root, "");
        if let Some(kept) = kept {
            fs::write(kept, &reports).unwrap();
        }
        reports
    }
}
