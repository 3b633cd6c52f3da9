//! Judges one change of one path: whose it is, and what it has done to the work that was there.

use anyhow::Result;
use gix::bstr::BStr;
use presence_proto::text::{Name, RepoPath};

use super::action::{Action, Running, Tool, work_as_one};
use super::remains::{Gone, Remains};
use super::texts::{InGit, Texts};
use super::version::{Edit, State, Version};
use crate::checkout::disk::{Object, OnDisk};

/// A path as it was just found.
pub struct Sighting<'a> {
    /// In its own repository.
    pub path: &'a BStr,
    pub on_disk: OnDisk,
    pub committed: Option<Object>,
    pub is_uncommitted: bool,
}

impl Sighting<'_> {
    pub fn id(&self) -> Option<&str> {
        self.on_disk
            .object
            .as_ref()
            .map(|object| object.id.as_str())
    }

    pub fn base(&self) -> Option<String> {
        self.committed.as_ref().map(|object| object.id.clone())
    }

    /// A missing file reads as an empty one.
    pub fn text(&self) -> Option<&[u8]> {
        if self.on_disk.object.is_none() {
            Some(&[])
        } else {
            self.on_disk.content.as_deref()
        }
    }
}

/// One path's change, while it is being judged.
pub struct Change<'a> {
    pub texts: Texts<'a>,
    pub sighting: &'a Sighting<'a>,
    /// From the checkout's root.
    pub path: RepoPath,
    pub cause: Option<&'a Action>,
    pub running: &'a Running,
}

/// What a change has done to the version before it.
pub struct Outcome {
    pub state: State,
    /// The edits that are still uncommitted in the file.
    pub surviving: Vec<Edit>,
    /// The sessions to tell that their work has left.
    pub to_tell: Vec<Name>,
    /// Whether all that is gone was discarded by its own author.
    pub is_discard: bool,
    /// Whether the file still has all of that version's work, to the letter.
    pub is_contained: bool,
}

impl Change<'_> {
    /// Compares the file with `last`, which is the version that it had before.
    pub fn outcome(&self, last: &Version) -> Result<Outcome> {
        // An empty file that is removed has gone too, although no line of it has.
        let is_removed = self.sighting.id().is_none() && last.object.is_some();
        let later = if is_removed {
            None
        } else {
            self.sighting.text()
        };
        let whole = self.texts.remains(last.base.as_deref(), last.id(), later)?;
        let mut surviving = Vec::new();
        let mut harmed = Vec::new();
        for edit in &last.edits {
            let remains = if whole.is_whole {
                Remains {
                    gone: edit.gone,
                    ..whole
                }
            } else if edit.from == last.base && edit.to.as_deref() == last.id() {
                whole
            } else {
                self.texts
                    .remains(edit.from.as_deref(), edit.to.as_deref(), later)?
            };
            if remains.kept_lines > 0 && !self.is_committed_since(edit, last)? {
                surviving.push(Edit {
                    gone: remains.gone,
                    ..edit.clone()
                });
            }
            if remains.gone.lines > edit.gone.lines && !self.is_revision(edit, remains) {
                harmed.push((edit, remains));
            }
        }
        let is_harmed = !harmed.is_empty() || (last.edits.is_empty() && !whole.is_intact());
        let state = if is_harmed && last.kept_bytes.is_some() {
            match self.texts.find_in_git(last)? {
                Some(InGit::Committed) => State::Draft,
                Some(InGit::Stashed) => State::Stashed,
                None => State::Lost,
            }
        } else {
            State::Draft
        };
        if state == State::Draft {
            harmed.clear();
        }
        let is_discard =
            !harmed.is_empty() && harmed.iter().all(|(edit, _)| self.is_discard_of(edit));
        let mut to_tell = Vec::new();
        for (edit, remains) in harmed {
            let is_news =
                remains.gone.hunks > edit.gone.hunks && !self.is_expected(edit, remains, state);
            if let Some(session) = edit.session()
                && is_news
                && !to_tell.contains(session)
                && !self.is_committed_since(edit, last)?
            {
                to_tell.push(session.clone());
            }
        }
        Ok(Outcome {
            state,
            surviving,
            to_tell,
            is_discard,
            is_contained: whole.is_whole,
        })
    }

    fn is_committed_since(&self, edit: &Edit, last: &Version) -> Result<bool> {
        let base = self.sighting.base();
        if base == last.base {
            return Ok(false);
        }
        let committed = self.texts.read(base.as_deref())?;
        Ok(self
            .texts
            .remains(
                edit.from.as_deref(),
                edit.to.as_deref(),
                committed.as_deref(),
            )?
            .is_intact())
    }

    /// Whether the edit's own author has gone on working on it.
    fn is_revision(&self, edit: &Edit, remains: Remains) -> bool {
        let has_grown = !remains.is_mostly_gone() && remains.has_new_lines;
        match (edit.session(), self.cause) {
            (Some(author), Some(cause)) => {
                work_as_one(author, cause.session()) && (cause.tool == Tool::Edit || has_grown)
            }
            (None, None) => has_grown,
            _ => false,
        }
    }

    /// Whether a command of the edit's own author plainly changes this file.
    fn is_discard_of(&self, edit: &Edit) -> bool {
        let mut running = self.running.running_at(self.sighting.on_disk.changed_at);
        running.any(|action| {
            action.tool == Tool::Shell && edit.is_by(action) && action.covers(&self.path)
        })
    }

    /// Whether the edit's author knows that it has gone, or would not care.
    fn is_expected(&self, edit: &Edit, remains: Remains, state: State) -> bool {
        if self.is_discard_of(edit) {
            return true;
        }
        if !self.cause.is_some_and(|cause| edit.is_by(cause)) {
            return false;
        }
        // The author's own script has done it. An agent that works alone is never interrupted for that.
        let is_reverted = !self.sighting.is_uncommitted && self.sighting.committed.is_some();
        let is_wiped =
            state == State::Lost && remains.is_mostly_gone() && (edit.is_deliberate || is_reverted);
        !(is_wiped && self.running.has_company)
    }

    /// Whether git has merely put work back, carried it to another commit, or merged.
    pub fn is_gits_doing(
        &self,
        last: Option<&Version>,
        edits: &[Edit],
        has_returned: bool,
    ) -> bool {
        if self.cause.is_some_and(|cause| cause.names(&self.path)) {
            return false;
        }
        let is_carried =
            !edits.is_empty() && last.is_some_and(|last| last.base != self.sighting.base());
        let is_merged =
            self.texts.repository.disk.merge_stopped_at() >= Some(self.sighting.on_disk.changed_at);
        has_returned || is_carried || is_merged
    }

    /// Adds this change to `edits`. Returns true if it extends the last of them, which had the same author.
    pub fn add_edit(&self, edits: &mut Vec<Edit>, last: Option<&Version>) -> bool {
        let holder = self
            .running
            .holders
            .get(&self.path)
            .filter(|_| last.is_none());
        let author = self.cause.map(|cause| &cause.author).or(holder).cloned();
        let to = self.sighting.id().map(str::to_owned);
        let is_deliberate = self.cause.is_some_and(|cause| cause.names(&self.path));
        let last_id = last.map(|last| last.id().map(str::to_owned));
        if let Some(edit) = edits
            .last_mut()
            .filter(|edit| edit.author == author && Some(&edit.to) == last_id.as_ref())
        {
            edit.to = to;
            edit.gone = Gone::default();
            edit.is_deliberate |= is_deliberate;
            return true;
        }
        let from = last_id
            .filter(|_| !edits.is_empty())
            .unwrap_or_else(|| self.sighting.base());
        edits.push(Edit {
            author,
            from,
            to,
            is_deliberate,
            gone: Gone::default(),
        });
        false
    }
}
