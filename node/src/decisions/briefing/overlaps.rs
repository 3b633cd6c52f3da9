//! Words overlaps for an agent: one entry for each side, the most pressing first, and then one line
//! for all the files that are merely shared.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::text::RepoPath;
use presence_repo::compare::Level;
use presence_repo::compare::overlap::Overlap;

use super::Heard;
use super::words::{QUOTE_SHORT, idleness, name, some_of, who};
use crate::api::{OverlapRow, Precedence};
use crate::decisions::overlap::{Overlaps, Side, SideId, their_path};
use crate::sessions::Briefed;
use crate::views::quoting::quote;
use crate::views::scene::Ages;
use crate::views::scene::clash::{clashes, remedy};
use crate::views::scene::overlap::{origin, ranges};

pub(super) struct Entries {
    pub text: String,
    /// The warnings that did not fit, the most pressing first.
    pub left_out: Vec<(SideId, RepoPath)>,
}

impl Entries {
    /// Words as many warnings as fit into `budget` characters, and always the first.
    pub fn of(
        found: Vec<(&Side, Overlap)>,
        overlaps: &Overlaps,
        heard: &mut Heard,
        briefed: &Briefed,
        budget: usize,
    ) -> Self {
        let (shared, warnings): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|(_, overlap)| overlap.level == Level::File);
        let shared = shared_line(&shared, overlaps).unwrap_or_default();
        let budget = budget.saturating_sub(shared.chars().count());
        let mut text = String::new();
        let mut left_out = Vec::new();
        for (side, warnings) in by_side(warnings, overlaps) {
            if !left_out.is_empty() {
                let paths = warnings.into_iter().map(|warning| warning.path);
                left_out.extend(paths.map(|path| (side.id.clone(), path)));
                continue;
            }
            let mut entry = Entry::new(side, &warnings[0], overlaps, heard, briefed);
            for warning in warnings {
                if left_out.is_empty() {
                    let longer = entry.with(&overlaps.row(side, warning.clone()), heard);
                    let is_first = text.is_empty() && entry.files.is_empty();
                    if is_first || text.chars().count() + longer.line().chars().count() <= budget {
                        entry = longer;
                        continue;
                    }
                }
                left_out.push((side.id.clone(), warning.path));
            }
            if !entry.files.is_empty() {
                text += &entry.line();
                heard.note_entry(&side.id, entry.advice);
            }
        }
        if !left_out.is_empty() {
            text += &format!("- and {} more: `presence overlap`\n", left_out.len());
        }
        text += &shared;
        Self { text, left_out }
    }
}

fn by_side<'a>(
    warnings: Vec<(&'a Side, Overlap)>,
    overlaps: &Overlaps,
) -> Vec<(&'a Side, Vec<Overlap>)> {
    let mut sides = BTreeMap::new();
    for (side, overlap) in warnings {
        let entry = sides.entry(&side.id).or_insert((side, Vec::new()));
        entry.1.push(overlap);
    }
    let mut sides: Vec<_> = sides.into_values().collect();
    for (_, warnings) in &mut sides {
        warnings.sort_by_key(|overlap| overlap.level != Level::Symbol);
    }
    sides.sort_by_key(|(side, _)| {
        let age = overlaps.now.since(side.about.changed_at);
        side.source
            .map(|source| Precedence::of_collision(source, age.as_secs()))
    });
    sides
}

/// The warnings about one side. It leaves out what the agent has been told before.
#[derive(Clone)]
struct Entry {
    whose: String,
    files: Vec<String>,
    advice: Vec<String>,
    /// The command that shows their change to the first file.
    diff: Option<String>,
}

impl Entry {
    fn new(
        side: &Side,
        first: &Overlap,
        overlaps: &Overlaps,
        heard: &Heard,
        briefed: &Briefed,
    ) -> Self {
        let path = their_path(first);
        let mut entry = Self {
            whose: name(side, path, overlaps),
            files: Vec::new(),
            advice: vec![overlaps.step(side)],
            diff: None,
        };
        entry.advice.retain(|step| !heard.knows_advice(step));
        if !heard.knows_side(&side.id) {
            let row = overlaps.row(side, first.clone());
            let age = Ages::InMinutes.ago(row.age_secs);
            entry.whose = match side.owner(path) {
                Some(owner) if briefed.has_task_of(&entry.whose, owner) => entry.whose,
                Some(owner) => who(owner, side, &overlaps.machine, false) + idleness(owner),
                None => entry.whose + &origin(&row, QUOTE_SHORT),
            };
            entry.whose += &format!(", {} {age}", row.work.as_str());
            // One example shows how to read any branch, but a checkout can be read only at times.
            if !matches!(side.id, SideId::Pushed(_)) || !heard.knows_a_branch() {
                entry.diff = row.overlap.diff;
            }
        }
        entry
    }

    fn with(&self, row: &OverlapRow, heard: &Heard) -> Self {
        let mut longer = self.clone();
        longer.files.push(file(row));
        for remedy in row.clashes.iter().map(remedy) {
            if !heard.knows_advice(&remedy) && !longer.advice.contains(&remedy) {
                longer.advice.push(remedy);
            }
        }
        longer
    }

    fn line(&self) -> String {
        let mut line = format!("- {}: {}.", self.whose, self.files.join("; "));
        if let Some(diff) = &self.diff {
            line += &format!(" Read it: `{diff}`.");
        }
        for advice in &self.advice {
            line += &format!(" {advice}");
        }
        line + "\n"
    }
}

fn file(row: &OverlapRow) -> String {
    let path = quote(&row.overlap.path, 120);
    let place = match (ranges(&row.overlap.lines), &row.overlap.within) {
        (Some(ranges), Some(within)) => format!("{ranges}, in {}", QUOTE_SHORT(within)),
        (Some(ranges), None) => ranges,
        (None, _) => "the file as a whole".into(),
    };
    match clashes(row, QUOTE_SHORT) {
        Some(clashes) => format!("a break in {path} ({place}): {clashes}"),
        None if row.overlap.lines.is_empty() => format!("a conflict in {path} ({place})"),
        None => format!("the same lines in {path} ({place})"),
    }
}

/// Most shared files merge cleanly, so they are worth only one line together.
fn shared_line(found: &[(&Side, Overlap)], overlaps: &Overlaps) -> Option<String> {
    if found.is_empty() {
        return None;
    }
    let paths: BTreeSet<_> = found.iter().map(|(_, overlap)| &overlap.path).collect();
    let names: BTreeSet<_> = found
        .iter()
        .map(|(side, overlap)| name(side, &overlap.path, overlaps))
        .collect();
    Some(format!(
        "- {}: also being changed by {}, with no conflict so far.\n",
        some_of(paths.into_iter().map(|path| QUOTE_SHORT(path))),
        some_of(names.into_iter())
    ))
}
