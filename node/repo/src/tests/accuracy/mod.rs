//! Warnings against the verdicts of git and of compilers.
//!
//! To run a study, name a clone. `symbol_pairs` also takes its files, and a command that prints `PATH:LINE`
//! for each error:
//!
//! ```sh
//! PRESENCE_STUDY_REPO=../flask cargo test --workspace --lib -- --ignored --nocapture on_another_repository
//! PRESENCE_STUDY_REPO=../click PRESENCE_STUDY_FILES='src/*.py' \
//!   PRESENCE_STUDY_CHECK='mypy --no-pretty --check-untyped-defs src | grep error:' \
//!   cargo test --workspace --lib -- --ignored --nocapture symbol_pairs
//! ```
//!
//! `PRESENCE_STUDY_CACHE` names a folder that keeps the checker's answers, so that a change of the rules needs
//! no compiler. `PRESENCE_STUDY_CASES` names a file to which each pair is written as a line of JSON.
//! `PRESENCE_STUDY_KINDS` limits the study to some of the kinds that it prints, as in `use field`.
//!
//! The figures in `docs/performance.md` are from pallets/flask `2ac89889` for lines, and from these for
//! symbols. A library with kinds after it counts for those alone. No rule was tuned on a library that counts for it.
//!
//! | Libraries | Judge |
//! |---|---|
//! | ISibboI/evalexpr `1a34cff`; rust-lang/log `037d7a5` (method) | `rustc` 1.95 |
//! | connor4312/cockatiel `f475a69`; statelyai/xstate `b1811bf77b` (import, variant) | `tsc` with `--strict` |
//! | pypa/packaging `053c8846`; pypa/pip-audit `ad32745` (all but variant); Textualize/rich `42899d8a` (method) | `mypy` |
//! | yuin/goldmark `6ed00da`; expr-lang/expr `851b241` (module) | `go/types` |
//! | apache/commons-cli `0a68ae0e`; java-diff-utils/java-diff-utils `696edc4` (module, variant); apache/commons-codec `8dcd16b7` (method); google/re2j `951a615` (field) | `javac` 17 |
//! | mmanela/diffplex `f500e73` | The C# compiler of .NET 8 |

mod seeded_edits;
mod symbol_pairs;

use std::fmt;
use std::path::PathBuf;

use super::{Checkout, Team};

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
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as this module's comment describes"))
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
