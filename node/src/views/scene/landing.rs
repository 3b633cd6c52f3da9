//! The words for the order in which unmerged work can land, as the page draws it.

use presence_system::first_of;

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Ages, Phrase, Tone, clean};
use crate::api::{BranchStanding, Branches, ListedBranch};

/// A piece of work names this many of its rivals, or of its files.
const MAX_NAMED: usize = 20;

#[derive(Default, Serialize)]
pub struct Landing {
    tally: String,
    /// The waves, followed by the groups of work that is in none.
    waves: Vec<Wave>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Wave {
    title: String,
    remark: &'static str,
    pieces: Vec<Piece>,
}

/// One branch, or one checkout's work that is not pushed.
#[derive(Serialize)]
struct Piece {
    /// Its place in the order, from 1. `conflicts` and `breaks` hold these numbers.
    number: usize,
    name: String,
    about: String,
    flag: Option<Phrase>,
    /// What its row of the picture shows, for a screen reader.
    in_brief: String,
    conflicts: Vec<usize>,
    breaks: Vec<usize>,
    facts: Vec<(&'static str, String)>,
    /// It cannot land on its target as it is.
    urgent: bool,
    words: String,
}

impl Landing {
    pub fn of(answer: &Branches) -> Self {
        let mut ordered: Vec<_> = answer.branches.iter().collect();
        ordered.sort_by_key(|branch| (branch.standing, branch.wave));
        let names = ordered.iter().map(|branch| branch.with.as_str());
        let numbers: BTreeMap<_, _> = names.zip(1..).collect();
        let heading = |branch: &ListedBranch| Self::heading(branch, answer);
        let mut waves = Vec::new();
        for branches in ordered.chunk_by(|a, b| heading(a) == heading(b)) {
            let (title, remark) = heading(branches[0]);
            let pieces = branches.iter().map(|branch| Piece::of(branch, &numbers));
            waves.push(Wave {
                title,
                remark,
                pieces: pieces.collect(),
            });
        }
        let gaps = answer.compared.completeness.gaps().iter();
        let ready = ordered.iter().filter(|branch| branch.wave == Some(1));
        let verb = if gaps.len() == 0 {
            "can land now"
        } else {
            "are in wave 1 so far"
        };
        Self {
            tally: format!("{} of {} {verb}", ready.count(), ordered.len()),
            waves,
            notes: gaps
                .map(|gap| clean(&format!("Not compared: {gap}")))
                .collect(),
        }
    }

    pub fn failed(why: &str) -> Self {
        Self {
            notes: vec![clean(&format!("Could not compare the branches: {why}"))],
            ..Self::default()
        }
    }

    /// The title of the group that `branch` is in, and what that means.
    pub fn heading(branch: &ListedBranch, answer: &Branches) -> (String, &'static str) {
        let is_complete = answer.compared.completeness.gaps().is_empty();
        let (title, remark) = match (branch.wave, branch.standing) {
            (Some(1), _) if is_complete => ("Wave 1", "can land now, in any order"),
            (Some(1), _) => (
                "Wave 1",
                "no conflict was found, but some work was not compared",
            ),
            (Some(wave), _) => return (format!("Wave {wave}"), "rebase after the waves above"),
            (None, BranchStanding::Breaks) => {
                ("Breaks its target", "merges cleanly, but needs mending")
            }
            (None, BranchStanding::Conflicts) => {
                ("Conflicts with its target", "needs a rebase first")
            }
            (None, BranchStanding::Landed) => ("Landed", "the target has all its changes"),
            (None, BranchStanding::Clean | BranchStanding::Unknown) => {
                ("Could not tell", "not fully compared with its target")
            }
        };
        (title.into(), remark)
    }
}

impl Piece {
    fn of(branch: &ListedBranch, numbers: &BTreeMap<&str, usize>) -> Self {
        let number_of = |name: &String| numbers.get(name.as_str()).copied();
        let numbered = |names: &[String]| names.iter().filter_map(number_of).collect();
        let flag = match branch.stacked_on.as_ref().and_then(number_of) {
            Some(parent) => Some(Tone::Fresh.says(format!("stacked on {parent}"))),
            None if branch.unpushed => Some(Tone::Warning.says("not all pushed")),
            None => None,
        };
        let user = branch.user.as_deref().unwrap_or_default();
        let task = branch.task.as_deref().unwrap_or_default();
        let mut searched = vec![branch.with.as_str(), user, task];
        searched.extend(branch.checkouts.iter().map(String::as_str));
        searched.extend(branch.paths.iter().map(|path| path.as_str()));
        Self {
            number: numbers[branch.with.as_str()],
            name: clean(&branch.with),
            about: if task.is_empty() { user } else { task }.into(),
            flag,
            in_brief: in_brief(branch),
            conflicts: numbered(&branch.conflicts_with),
            breaks: numbered(&branch.breaks_with),
            facts: facts(branch),
            urgent: matches!(
                branch.standing,
                BranchStanding::Conflicts | BranchStanding::Breaks
            ),
            words: searched.join(" ").to_lowercase(),
        }
    }
}

fn in_brief(branch: &ListedBranch) -> String {
    match (branch.conflicts_with.len(), branch.breaks_with.len()) {
        (0, 0) => String::new(),
        (conflicts, 0) => format!("conflicts with {conflicts}"),
        (0, breaks) => format!("breaks with {breaks}"),
        (conflicts, breaks) => format!("conflicts with {conflicts}, and breaks with {breaks}"),
    }
}

fn facts(branch: &ListedBranch) -> Vec<(&'static str, String)> {
    let paths: Vec<_> = branch.paths.iter().map(ToString::to_string).collect();
    let facts = [
        ("name", branch.with.clone()),
        ("work", branch.task.as_deref().unwrap_or_default().into()),
        ("by", branch.user.as_deref().unwrap_or_default().into()),
        ("changed", Ages::InMinutes.ago(branch.age_secs)),
        ("checkouts", first_of(&branch.checkouts, MAX_NAMED)),
        ("target", branch.target.clone().unwrap_or_default()),
        ("stacked on", branch.stacked_on.clone().unwrap_or_default()),
        (
            "conflicts with",
            first_of(&branch.conflicts_with, MAX_NAMED),
        ),
        ("breaks with", first_of(&branch.breaks_with, MAX_NAMED)),
        ("in", first_of(&paths, MAX_NAMED)),
    ];
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    known.map(|(name, value)| (name, clean(&value))).collect()
}
