//! The words for all the overlaps with one other side: whose work it is, where it meets ours, and
//! what to do.

use presence_repo::compare::Level;
use serde::Serialize;

use super::overlap::{clash, ranges, steps};
use super::words::{self, folder_name};
use super::{Ages, Phrase, Tone, clean};
use crate::api::{OverlapGroup, OverlapRow, Source};

/// The target's files may each have another author.
const MAX_AUTHORS: usize = 2;

#[derive(Clone, Serialize)]
pub struct OtherSide {
    /// The key stays the same while other sides come and go.
    pub key: String,
    /// The side's name, in the tone of its worst overlap.
    pub with: Phrase,
    /// Its task, or else whose work it is.
    pub about: String,
    /// How far its work has come, as in `pushed 3h ago`.
    pub standing: String,
    /// Our side, as in `Wren@desk in shop-login`. It is empty if only one checkout was asked about.
    pub ours: String,
    /// The name of our session, or the same as `ours` for a checkout that has none.
    #[serde(skip)]
    pub ours_in_brief: String,
    /// The worst file comes first.
    pub files: Vec<File>,
    pub more_files: usize,
    /// The worst file and the number of others, as in `src/auth.rs +2`.
    pub files_in_brief: String,
    pub steps: Vec<String>,
    #[serde(skip)]
    pub source: Source,
    /// It is our target or a live session. Other work may never land.
    pub urgent: bool,
    /// The text that a filter searches, in lower case.
    pub words: String,
}

#[derive(Clone, Serialize)]
pub struct File {
    pub path: String,
    pub level: Phrase,
    /// Where the overlap is in our file, and how the file differs from the side's others.
    pub place: String,
    /// A sentence for each way in which a clean merge would break.
    pub breaks: Vec<String>,
}

impl OtherSide {
    pub fn of(group: &OverlapGroup, ages: Ages) -> Self {
        let worst = group.worst();
        let files: Vec<_> = group.rows.iter().map(|row| File::of(row, worst)).collect();
        let mut side = Self {
            key: worst.with.clone(),
            with: files[0].level.tone.says(clean(&worst.with)),
            about: clean(&about(group)),
            standing: standing(worst, &ages.ago(group.age_secs())),
            ours: String::new(),
            ours_in_brief: String::new(),
            files,
            more_files: group.rows_total - group.rows.len(),
            files_in_brief: files_in_brief(group),
            steps: Vec::new(),
            source: worst.source,
            urgent: matches!(worst.source, Source::Trunk | Source::Session),
            words: String::new(),
        };
        if let Some(ours) = &worst.our_side {
            side.key = ours.pair.clone();
            side.ours = format!(
                "{} in {}",
                clean(&ours.ours),
                folder_name(&ours.our_checkout)
            );
            side.ours_in_brief = if ours.ours.starts_with('@') {
                side.ours.clone()
            } else {
                clean(&ours.ours)
            };
        }
        if !worst.muted {
            let steps = steps(&worst.overlap);
            side.steps = steps.iter().map(|step| clean(step)).collect();
        }
        side
    }
}

impl File {
    fn of(row: &OverlapRow, worst: &OverlapRow) -> Self {
        let overlap = &row.overlap;
        let mut place = Vec::new();
        match ranges(&overlap.lines) {
            Some(ranges) => place.push(ranges),
            None if overlap.level == Level::Lines => place.push("the file as a whole".into()),
            None => {}
        }
        if let Some(within) = &overlap.within {
            place.push(format!("in {within}"));
        }
        if row.with != worst.with {
            place.push(format!("by {}", row.with));
        }
        if row.work != worst.work {
            place.push(row.work.as_str().into());
        }
        let mut tone = words::tone(overlap);
        let mut breaks = Vec::new();
        if row.muted {
            place.push("muted".into());
            tone = Tone::Faint;
        } else {
            breaks.extend(clash(row, str::to_owned));
            if overlap.quiet {
                place.push("quiet".into());
            }
        }
        Self {
            path: overlap.path.to_string(),
            level: tone.says(format!("{:?}", overlap.level).to_lowercase()),
            place: clean(&place.join(", ")),
            breaks: breaks.iter().map(|sentence| clean(sentence)).collect(),
        }
    }
}

pub fn files_in_brief(group: &OverlapGroup) -> String {
    let path = &group.worst().overlap.path;
    match group.rows_total - 1 {
        0 => path.to_string(),
        more => format!("{path} +{more}"),
    }
}

fn standing(worst: &OverlapRow, ago: &str) -> String {
    match worst.source {
        Source::Trunk | Source::Branch => format!("{} {ago}", worst.work.as_str()),
        Source::Session | Source::Parked => format!("{}, {ago}", worst.work.as_str()),
    }
}

fn about(group: &OverlapGroup) -> String {
    let worst = group.worst();
    if let Some(task) = &worst.task {
        return task.to_string();
    }
    let mut parts = Vec::new();
    if worst.source == Source::Parked {
        parts.push("parked work".into());
    }
    parts.extend(authors(group));
    if let (Source::Parked | Source::Session, Some(branch)) = (worst.source, &worst.branch) {
        parts.push(format!("on {branch}"));
    }
    parts.join(" ")
}

fn authors(group: &OverlapGroup) -> Option<String> {
    let mut names = Vec::new();
    for name in group.rows.iter().filter_map(|row| row.user.as_deref()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    match names.len() {
        0 => None,
        1..=MAX_AUTHORS => Some(format!("by {}", names.join(" and "))),
        _ => Some(format!("by {} and others", names[0])),
    }
}
