//! Warnings against the verdicts of git and of compilers. `docs/overlap.md` and `docs/branches.md` say how
//! to run them.

mod merges;
mod program;
mod seeded_edits;
mod sources;
mod symbol_pairs;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use presence_proto::footprint::{Change, ChangedFile, Footprint, ObjectId, Symbols, Tips};
use presence_proto::text::RepoPath;

use super::{Checkout, Team};
use crate::compare::footprints::{Entry, History};
use crate::git::diff::Edit;
use crate::git::{diff, local};

#[derive(Default)]
struct Score {
    cases: u32,
    real: u32,
    found: u32,
    false_warnings: u32,
}

impl Score {
    fn add(&mut self, is_real: bool, warned: bool) {
        self.cases += 1;
        self.real += u32::from(is_real);
        self.found += u32::from(is_real && warned);
        self.false_warnings += u32::from(!is_real && warned);
    }

    fn percent_found(&self) -> f64 {
        100.0 * f64::from(self.found) / f64::from(self.real)
    }

    fn percent_false(&self) -> f64 {
        100.0 * f64::from(self.false_warnings)
            / f64::from((self.found + self.false_warnings).max(1))
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            cases,
            real,
            found,
            false_warnings,
        } = self;
        write!(
            f,
            "{cases} cases, {found} of {real} found ({:.1} %), ",
            self.percent_found()
        )?;
        write!(
            f,
            "{false_warnings} of {} warnings false ({:.1} %)",
            found + false_warnings,
            self.percent_false()
        )
    }
}

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as docs/overlap.md describes"))
}

/// A clone to experiment in, so that the studied repository is only read.
fn clone_of_studied_repository(team: &Team) -> Checkout {
    let source = PathBuf::from(setting("PRESENCE_STUDY_REPO"))
        .canonicalize()
        .unwrap();
    team.scratch.git(&format!(
        "clone --shared --origin source {} studied",
        source.display()
    ));
    let clone = Checkout(team.scratch.0.join("studied"));
    println!(
        "{} at {}",
        source.display(),
        clone.git("rev-parse --short HEAD")
    );
    // Its branches hold every merge already. A study sets `origin/main` to the base that it wants.
    clone.git("remote remove source");
    clone.git("remote add origin .");
    clone
}

/// A merge of two parents that have one base.
struct Merge {
    id: String,
    base: String,
    parents: [String; 2],
}

impl Merge {
    /// The latest first.
    fn all(clone: &Checkout) -> impl Iterator<Item = Self> {
        let listing = clone.git("rev-list --parents --min-parents=2 --max-parents=2 HEAD");
        Vec::from_iter(listing.lines().map(str::to_owned))
            .into_iter()
            .filter_map(|line| {
                let [merge, first, second] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
                let base =
                    local::ask(&clone.0, &["merge-base", "--all", first, second]).unwrap()?;
                let parents = [first, second].map(str::to_owned);
                (base.lines().count() == 1 && !parents.contains(&base)).then(|| Self {
                    id: merge[..8].into(),
                    base,
                    parents,
                })
            })
    }

    /// Whether both parents changed some path. Any other merge is too easy to judge.
    fn is_contested(&self, clone: &Checkout) -> bool {
        let changed = |tip| {
            clone.git(&format!(
                "diff --name-only --no-renames {} {tip}",
                self.base
            ))
        };
        let [a, b] = self.parents.each_ref().map(changed);
        a.lines().any(|path| b.lines().any(|other| other == path))
    }
}

fn footprint_of(files: impl IntoIterator<Item = (RepoPath, Change, Symbols)>) -> Footprint {
    let file = |(path, change, symbols)| ChangedFile {
        path,
        committed: false,
        change,
        symbols,
    };
    Footprint::new(Tips::default(), files.into_iter().map(file).collect(), 0)
}

/// A history of blobs without commits.
#[derive(Default)]
struct Blobs(Vec<(ObjectId, Vec<u8>)>);

impl History for Blobs {
    fn edits(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<[Edit]>> {
        let content = |wanted| {
            self.0
                .iter()
                .find(|(id, _)| *id == wanted)
                .map(|(_, content)| content)
        };
        Some(diff::edits(content(from)?, content(to)?).into())
    }

    fn contains(&mut self, _: ObjectId, _: ObjectId) -> bool {
        false
    }

    fn entry(&mut self, _: ObjectId, _: &RepoPath) -> Option<Entry> {
        None
    }
}
