//! The overlaps that one agent has been told of, so that it hears each once, again if it worsens, and
//! once more when it clears.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use presence_repo::compare::Level;
use presence_repo::compare::overlap::Overlap;

use crate::decisions::overlap::{Overlaps, Side, SideId, SideOverlaps, TargetGap};

const MAX_READ_NOTES_PER_TURN: usize = 3;
/// At most this many warnings wait for later hooks. The others are only counted, or one sweeping
/// change would fill every hook of the day.
const MAX_POSTPONED: usize = 100;

#[derive(Default)]
pub struct Heard {
    /// What the agent has heard of another checkout says nothing of this one.
    checkout: PathBuf,
    sides: BTreeMap<SideId, HeardOfSide>,
    /// The files that the agent has read and had a note on, which said where others have changed
    /// them.
    read: BTreeSet<RepoPath>,
    read_this_turn: usize,
    /// The files in which the agent knows that git has left a conflict.
    unresolved: BTreeSet<RepoPath>,
    /// The last line that the agent was told about the plan. A session's start always repeats that
    /// line.
    pub plan: Option<String>,
    /// Why the work was not compared with its target at the last hook, and since when.
    pub(super) gap: Option<(TargetGap, Timestamp)>,
    /// The advice that it has been given, which is not repeated until a warning clears.
    advice: BTreeSet<String>,
}

#[derive(Default)]
struct HeardOfSide {
    levels: BTreeMap<RepoPath, Level>,
    /// The overlaps and named files that `levels` was last updated from. While both stay the same,
    /// a hook need not look at any path.
    compared: Option<Arc<[Overlap]>>,
    named: Vec<RepoPath>,
    /// Whether that update also removed from `levels` the overlaps that had cleared.
    is_pruned: bool,
    /// Some of those overlaps have yet to be told.
    has_postponed: bool,
    /// The agent has been told whose work this is.
    is_introduced: bool,
}

#[derive(Default)]
pub struct News<'a> {
    /// The overlaps that are new, or worse than they were.
    pub overlaps: Vec<(&'a Side, Overlap)>,
    /// Files that had a `lines` or `symbol` warning, and have none now.
    pub cleared: BTreeSet<RepoPath>,
    /// Files in which git has left a conflict, and which the agent holds or was warned of.
    pub unresolved: BTreeSet<RepoPath>,
}

impl Heard {
    /// Starts afresh if the agent has moved.
    pub fn in_checkout(&mut self, root: &Path) -> &mut Self {
        if self.checkout != root {
            *self = Self {
                checkout: root.into(),
                ..Self::default()
            };
        }
        self
    }

    /// Forgets what was told, because the model's context is new or has been summarised.
    pub fn forget(&mut self) {
        *self = Self {
            checkout: std::mem::take(&mut self.checkout),
            plan: self.plan.take(),
            ..Self::default()
        };
    }

    /// Returns the news, which from now on counts as heard, or `None` if nothing has changed.
    /// `before_restart` gives the level at which an earlier daemon told of an overlap, and `holds`
    /// says whether the agent has a claim on a file.
    pub fn take_in<'a>(
        &mut self,
        overlaps: &Overlaps<'a>,
        holds: impl Fn(&RepoPath) -> bool,
        before_restart: impl Fn(&SideId, &RepoPath) -> Option<Level>,
    ) -> Option<News<'a>> {
        let mut news = None::<News>;
        for with_side in &overlaps.by_side {
            let id = &with_side.side.id;
            if !self
                .sides
                .get(id)
                .is_some_and(|heard| heard.covers(with_side, overlaps.is_current))
            {
                let heard = self.sides.entry(id.clone()).or_default();
                heard.take_in(
                    with_side,
                    overlaps,
                    |path| before_restart(id, path),
                    news.get_or_insert_default(),
                );
            }
        }
        if overlaps.is_current && self.sides.len() > overlaps.by_side.len() {
            let gone = self.sides.extract_if(.., |id, _| {
                overlaps
                    .by_side
                    .iter()
                    .all(|with_side| with_side.side.id != *id)
            });
            let cleared = &mut news.get_or_insert_default().cleared;
            for (_, heard) in gone {
                cleared.extend(warned(heard.levels));
            }
        }
        for path in self
            .unresolved
            .extract_if(.., |path| !overlaps.unresolved().contains(path))
        {
            news.get_or_insert_default().cleared.insert(path);
        }
        for path in overlaps.unresolved() {
            let was_warned = news
                .as_ref()
                .is_some_and(|news| news.cleared.contains(path));
            let is_concerned = was_warned || self.warns_of(path) || holds(path);
            if is_concerned && self.unresolved.insert(path.clone()) {
                news.get_or_insert_default().unresolved.insert(path.clone());
            }
        }
        let mut news = news?;
        // Work that has only moved, as from a session to the trunk, has not cleared.
        news.cleared
            .retain(|path| !self.warns_of(path) && !self.unresolved.contains(path));
        if !news.cleared.is_empty() {
            self.advice.clear();
        }
        self.drop_known_shared_files(&mut news.overlaps);
        Some(news)
    }

    /// That a file is shared is told once, and not for each further side or after a note on a read.
    fn drop_known_shared_files(&self, overlaps: &mut Vec<(&Side, Overlap)>) {
        let mut new_sides = BTreeMap::<RepoPath, usize>::new();
        for (_, overlap) in &*overlaps {
            *new_sides.entry(overlap.path.clone()).or_default() += 1;
        }
        overlaps.retain(|(_, Overlap { level, path, .. })| {
            let sides = self.sides.values();
            let sharing = sides.filter(|heard| heard.levels.contains_key(path));
            *level > Level::File
                || (sharing.count() == new_sides[path] && !self.read.contains(path))
        });
    }

    /// Takes back warnings that did not fit, so that they are news again at the next hook.
    pub fn postpone(&mut self, warnings: Vec<(SideId, RepoPath)>) {
        for (side, path) in warnings.into_iter().take(MAX_POSTPONED) {
            if let Some(heard) = self.sides.get_mut(&side) {
                heard.levels.remove(&path);
                heard.has_postponed = true;
            }
        }
    }

    pub(super) fn knows_side(&self, side: &SideId) -> bool {
        self.sides
            .get(side)
            .is_some_and(|heard| heard.is_introduced)
    }

    pub(super) fn knows_a_branch(&self) -> bool {
        let is_branch = |side: &&SideId| matches!(side, SideId::Pushed(_));
        self.sides
            .keys()
            .filter(is_branch)
            .any(|side| self.knows_side(side))
    }

    pub(super) fn knows_advice(&self, advice: &str) -> bool {
        self.advice.contains(advice)
    }

    /// Records that the agent has been given an entry for `side`, with this advice.
    pub(super) fn note_entry(&mut self, side: &SideId, advice: Vec<String>) {
        self.sides.entry(side.clone()).or_default().is_introduced = true;
        self.advice.extend(advice);
    }

    fn warns_of(&self, path: &RepoPath) -> bool {
        self.sides.values().any(|heard| heard.warns_of(path))
    }

    /// Makes the next hook go through every overlap, even if none has changed, because some may now
    /// have to be told differently.
    pub fn look_again(&mut self) {
        for heard in self.sides.values_mut() {
            heard.is_pruned = false;
        }
    }

    pub fn levels(&self) -> impl Iterator<Item = (&SideId, &RepoPath, Level)> {
        self.sides.iter().flat_map(|(side, heard)| {
            heard
                .levels
                .iter()
                .map(move |(path, level)| (side, path, *level))
        })
    }

    pub fn was_warned(&self, side: &SideId, path: &RepoPath) -> bool {
        self.sides
            .get(side)
            .is_some_and(|heard| heard.warns_of(path))
    }

    pub fn wants_read_note(&self, path: &RepoPath) -> bool {
        self.read_this_turn < MAX_READ_NOTES_PER_TURN && !self.read.contains(path)
    }

    /// Counts a note on a file that the agent has read. Returns false if the note is not to be
    /// given.
    pub fn take_read_note(&mut self, path: &RepoPath) -> bool {
        if !self.wants_read_note(path) {
            return false;
        }
        self.read.insert(path.clone());
        self.read_this_turn += 1;
        true
    }

    pub fn begin_turn(&mut self) {
        self.read_this_turn = 0;
    }
}

impl HeardOfSide {
    fn covers(&self, with_side: &SideOverlaps, is_current: bool) -> bool {
        let earlier = self.compared.as_ref().map(|overlaps| overlaps.as_ptr());
        let latest = with_side.compared.map(|overlaps| overlaps.as_ptr());
        earlier == latest
            && !self.has_postponed
            && self.named.iter().eq(with_side.named.iter().copied())
            && (self.is_pruned || !is_current)
    }

    fn warns_of(&self, path: &RepoPath) -> bool {
        self.levels.get(path) > Some(&Level::File)
    }

    fn take_in<'a>(
        &mut self,
        with_side: &SideOverlaps<'a>,
        overlaps: &Overlaps,
        before_restart: impl Fn(&RepoPath) -> Option<Level>,
        news: &mut News<'a>,
    ) {
        let mut earlier = std::mem::take(&mut self.levels);
        for overlap in overlaps.overlaps(with_side) {
            let known = earlier
                .remove(&overlap.path)
                .or_else(|| before_restart(&overlap.path));
            if !overlaps.is_loud(with_side.side, &overlap) {
                continue;
            }
            let has_cleared =
                overlaps.is_current && overlap.level == Level::File && known > Some(Level::File);
            let level = if has_cleared {
                Level::File
            } else {
                overlap.level.max(known.unwrap_or(Level::File))
            };
            self.levels.insert(overlap.path.clone(), level);
            if has_cleared {
                news.cleared.insert(overlap.path.clone());
            }
            if known < Some(overlap.level) {
                news.overlaps.push((with_side.side, overlap));
            }
        }
        if overlaps.is_current {
            news.cleared.extend(warned(earlier));
        } else {
            self.levels.append(&mut earlier);
        }
        self.compared = with_side.compared.cloned();
        self.is_pruned = overlaps.is_current;
        self.has_postponed = false;
        self.named = with_side.named.iter().copied().cloned().collect();
    }
}

fn warned(levels: BTreeMap<RepoPath, Level>) -> impl Iterator<Item = RepoPath> {
    levels
        .into_iter()
        .filter(|(_, level)| *level > Level::File)
        .map(|(path, _)| path)
}
