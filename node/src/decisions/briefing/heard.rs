//! The overlaps that one agent has been told of, so that it hears each once, again if it worsens, and
//! once more when it clears.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use presence_proto::text::RepoPath;
use presence_repo::compare::Level;
use presence_repo::compare::overlap::Overlap;

use crate::decisions::overlap::{Overlaps, Side, SideId, SideOverlaps};

const MAX_READ_NOTES_PER_TURN: usize = 3;

#[derive(Default)]
pub struct Heard {
    /// What the agent has heard of another checkout says nothing of this one.
    checkout: PathBuf,
    sides: BTreeMap<SideId, HeardOf>,
    /// Files for which it was told, as it read them, where others have changed them.
    read: BTreeSet<RepoPath>,
    read_this_turn: usize,
    /// Files for which it was told that git has left a conflict in them.
    unresolved: BTreeSet<RepoPath>,
    /// The last line about the plan, which a start always brings anew.
    pub plan: Option<String>,
}

#[derive(Default)]
struct HeardOf {
    levels: BTreeMap<RepoPath, Level>,
    /// What `levels` was last brought up to. While these stay, a hook need not look at any path.
    compared: Option<Arc<[Overlap]>>,
    named: Vec<RepoPath>,
    /// `levels` has nothing that had gone by then.
    is_pruned: bool,
}

#[derive(Default)]
pub struct News<'a> {
    /// New, or worse than they were.
    pub overlaps: Vec<(&'a Side, Overlap)>,
    /// Files that had a `lines` or `symbol` warning, and have none now.
    pub cleared: BTreeSet<RepoPath>,
    /// Files whose warning has come true: they have the other work now, and a conflict with it.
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

    /// For a model whose context is new, or has been summarised.
    pub fn forget(&mut self) {
        *self = Self {
            checkout: std::mem::take(&mut self.checkout),
            plan: self.plan.take(),
            ..Self::default()
        };
    }

    /// The news, which from now on counts as heard. `None` if nothing has changed at all.
    /// `before_restart` gives what an earlier daemon told.
    pub fn take_in<'a>(
        &mut self,
        overlaps: &Overlaps<'a>,
        before_restart: impl Fn(&SideId, &RepoPath) -> Option<Level>,
    ) -> Option<News<'a>> {
        let mut news = None::<News>;
        for contact in &overlaps.by_side {
            let id = &contact.side.id;
            if !self
                .sides
                .get(id)
                .is_some_and(|heard| heard.covers(contact, overlaps.is_current))
            {
                let heard = self.sides.entry(id.clone()).or_default();
                heard.take_in(
                    contact,
                    overlaps,
                    |path| before_restart(id, path),
                    news.get_or_insert_default(),
                );
            }
        }
        if overlaps.is_current && self.sides.len() > overlaps.by_side.len() {
            let gone = self.sides.extract_if(.., |id, _| {
                overlaps.by_side.iter().all(|it| it.side.id != *id)
            });
            news.get_or_insert_default()
                .cleared
                .extend(gone.flat_map(|(_, heard)| warned(heard.levels)));
        }
        for path in self
            .unresolved
            .extract_if(.., |path| !overlaps.unresolved().contains(path))
        {
            news.get_or_insert_default().cleared.insert(path);
        }
        let mut news = news?;
        // Work that has only moved, as from a session to the trunk, has not cleared.
        news.cleared
            .retain(|path| !self.sides.values().any(|it| it.warns_of(path)));
        let unresolved = news
            .cleared
            .extract_if(.., |path| overlaps.unresolved().contains(path));
        news.unresolved = unresolved
            .filter(|path| self.unresolved.insert(path.clone()))
            .collect();
        Some(news)
    }

    /// For when the same overlaps may have to be told otherwise.
    pub fn look_again(&mut self) {
        self.sides
            .values_mut()
            .for_each(|heard| heard.is_pruned = false);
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

    /// False if the note is not to be given after all.
    pub fn take_read_note(&mut self, path: &RepoPath) -> bool {
        let is_wanted = self.wants_read_note(path) && self.read.insert(path.clone());
        self.read_this_turn += usize::from(is_wanted);
        is_wanted
    }

    pub fn begin_turn(&mut self) {
        self.read_this_turn = 0;
    }
}

impl HeardOf {
    fn covers(&self, contact: &SideOverlaps, is_current: bool) -> bool {
        self.compared.as_ref().map(|it| it.as_ptr()) == contact.compared.map(|it| it.as_ptr())
            && self.named.iter().eq(contact.named.iter().copied())
            && (self.is_pruned || !is_current)
    }

    fn warns_of(&self, path: &RepoPath) -> bool {
        self.levels.get(path) > Some(&Level::File)
    }

    fn take_in<'a>(
        &mut self,
        contact: &SideOverlaps<'a>,
        overlaps: &Overlaps,
        before_restart: impl Fn(&RepoPath) -> Option<Level>,
        news: &mut News<'a>,
    ) {
        let mut earlier = std::mem::take(&mut self.levels);
        for finding in overlaps.overlaps(contact) {
            let known = earlier
                .remove(&finding.path)
                .or_else(|| before_restart(&finding.path));
            if !overlaps.is_loud(contact.side, &finding) {
                continue;
            }
            let has_cleared =
                overlaps.is_current && finding.level == Level::File && known > Some(Level::File);
            let level = if has_cleared {
                Level::File
            } else {
                finding.level.max(known.unwrap_or(Level::File))
            };
            self.levels.insert(finding.path.clone(), level);
            news.cleared
                .extend(has_cleared.then(|| finding.path.clone()));
            news.overlaps
                .extend((known < Some(finding.level)).then_some((contact.side, finding)));
        }
        match overlaps.is_current {
            true => news.cleared.extend(warned(earlier)),
            false => self.levels.append(&mut earlier),
        }
        (self.compared, self.is_pruned) = (contact.compared.cloned(), overlaps.is_current);
        self.named = contact.named.iter().copied().cloned().collect();
    }
}

fn warned(levels: BTreeMap<RepoPath, Level>) -> impl Iterator<Item = RepoPath> {
    levels
        .into_iter()
        .filter(|(_, level)| *level > Level::File)
        .map(|(path, _)| path)
}
