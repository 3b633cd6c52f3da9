//! Judges what a shell line would do to the files that rivals hold.

use std::collections::BTreeMap;
use std::path::Path;

use presence_proto::text::RepoPath;
use presence_repo::checkout::submodule_of;

use super::held::HeldFile;
use super::objection::{Harm, Objection};
use super::remedy::{OwnFile, Remedy};
use super::states::{State, States};
use crate::agents::Shell;
use crate::agents::step::{Action, Effect, Selection, Step, Switch, Verb};

/// Git is asked about this many of the files that one command writes or removes, and no more are named.
const MAX_CHECKED: usize = 6;

/// A line, and the held files that it may reach.
#[derive(Clone)]
pub struct Trial {
    pub shell: Shell,
    pub steps: Vec<Step>,
    pub held: Vec<HeldFile>,
}

/// What one repository tracks of a held file: the file itself, or the pointer of the submodule that has it.
struct Entry<'a> {
    path: RepoPath,
    is_pointer: bool,
    held: &'a HeldFile,
}

/// Whether a step may bear on `file`. It looks at no file, unless the step copies a folder onto it.
pub fn reaches(step: &Step, file: &Path) -> bool {
    match &step.effect {
        Effect::Write(files) | Effect::Remove(files) => files.covers(file),
        Effect::RemoveCheckouts(_) | Effect::Release(_) => false,
        Effect::Git { root, action } => match action {
            Action::Stage { .. }
            | Action::Unstage(_)
            | Action::PushStash(_)
            | Action::TakeStash { .. } => false,
            _ => file.starts_with(root),
        },
    }
}

impl Trial {
    pub fn judge(mut self, mut states: States) -> Vec<Objection> {
        let mut objections = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            if let Effect::Release(files) = &step.effect {
                self.held.retain(|held| !files.covers(&held.file));
            }
            let mut judge = Judge {
                shell: self.shell,
                held: &self.held,
                earlier: &self.steps[..index],
                states: &mut states,
            };
            objections.extend(judge.step(step));
            if objections.last().is_some_and(Objection::refuses) {
                break;
            }
        }
        objections
    }
}

/// Judges one step.
struct Judge<'a> {
    shell: Shell,
    held: &'a [HeldFile],
    earlier: &'a [Step],
    states: &'a mut States,
}

impl<'a> Judge<'a> {
    fn step(&mut self, step: &Step) -> Option<Objection> {
        match &step.effect {
            Effect::Write(files) => self.change(Harm::Overwrite, files),
            Effect::Remove(files) => self.change(Harm::Remove, files),
            Effect::Git { root, action } => self.git(root, action),
            Effect::RemoveCheckouts(_) | Effect::Release(_) => None,
        }
    }

    fn change(&self, harm: Harm, files: &Selection) -> Option<Objection> {
        let is_there =
            |held: &HeldFile| harm != Harm::Remove || held.file.symlink_metadata().is_ok();
        let hit = self.still_held(|held| files.covers(&held.file) && is_there(held));
        let remedy = Remedy {
            shell: self.shell,
            root: &hit.first()?.root,
        }
        .elsewhere();
        Objection::to_files(harm, &hit, remedy, self.shell)
    }

    /// Some of the rivals' files that pass `test`, and that have not been committed or reverted just now.
    fn still_held(&self, test: impl Fn(&HeldFile) -> bool) -> Vec<&'a HeldFile> {
        let hit = self
            .held
            .iter()
            .filter(|held| held.rival.is_some() && test(held));
        let hit = hit.filter(|held| {
            held.is_being_edited || self.states.is_uncommitted(&held.root, &held.path)
        });
        hit.take(MAX_CHECKED).collect()
    }

    fn git(&mut self, root: &Path, action: &Action) -> Option<Objection> {
        let remedy = Remedy {
            shell: self.shell,
            root,
        };
        match action {
            Action::Discard { verb, files } => {
                // Other commands leave the files and the `HEAD` of a submodule as they are.
                let takes_pointers = *verb == Verb::UpdateSubmodules;
                let (theirs, own) = self.taken(
                    root,
                    |file, is_pointer| files.covers(file) && (takes_pointers || !is_pointer),
                    |state, _| state.is_discarded_by(*verb),
                )?;
                Objection::to_files(
                    Harm::Discard,
                    &theirs,
                    remedy.discard(*verb, &own),
                    self.shell,
                )
            }
            Action::Commit(commit) => {
                let (theirs, own) = self.taken(
                    root,
                    |file, _| commit.takes_index || commit.files.covers(file),
                    |state, file| state.is_committed_by(commit, file),
                )?;
                Objection::to_files(
                    Harm::Commit,
                    &theirs,
                    remedy.commit(commit, &own),
                    self.shell,
                )
            }
            Action::Switch(switch) => {
                let hit = self.still_held(|held| is_in(held, root));
                Objection::to_files(Harm::Switch, &hit, remedy.switch(switch), self.shell)
            }
            Action::SwitchOrRestore { name, files } => {
                self.held
                    .iter()
                    .find(|held| held.rival.is_some() && is_in(held, root))?;
                let action = if self.states.names_files(root, name, files.bases().next()?) {
                    Action::Discard {
                        verb: Verb::Restore,
                        files: files.clone(),
                    }
                } else {
                    Action::Switch(Switch::To(name.clone()))
                };
                self.git(root, &action)
            }
            Action::Stage { .. }
            | Action::Unstage(_)
            | Action::PushStash(_)
            | Action::TakeStash { .. } => None,
        }
    }

    /// The rivals' files and the caller's own that a git command takes. `None` if it takes no rival's.
    fn taken(
        &mut self,
        root: &Path,
        covers: impl Fn(&Path, bool) -> bool,
        takes: impl Fn(State, &Path) -> bool,
    ) -> Option<(Vec<&'a HeldFile>, Vec<OwnFile>)> {
        let mut entries = self.entries(root);
        entries.retain(|entry| covers(&root.join(entry.path.as_str()), entry.is_pointer));
        entries.iter().find(|entry| entry.held.rival.is_some())?;

        let paths: Vec<_> = entries.iter().map(|entry| entry.path.clone()).collect();
        let mut theirs = Vec::new();
        let mut own = Vec::new();
        for (entry, state) in entries.into_iter().zip(self.states.of(root, &paths)) {
            let file = root.join(entry.path.as_str());
            if !takes(state.after(self.earlier, root, &file), &file) {
                continue;
            }
            match entry.held.rival {
                Some(_) => theirs.push(entry.held),
                None => own.push(OwnFile {
                    path: entry.path,
                    state,
                }),
            }
        }
        Some((theirs, own)).filter(|(theirs, _)| !theirs.is_empty())
    }

    /// A submodule's pointer belongs to whoever first claimed it, or a file behind it.
    fn entries(&self, root: &Path) -> Vec<Entry<'a>> {
        let mut entries = BTreeMap::<RepoPath, Entry>::new();
        for held in self
            .held
            .iter()
            .filter(|held| is_in(held, root) && held.file != root)
        {
            let parts = held.file.strip_prefix(root).into_iter().flatten();
            let path = Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/");
            let submodule = submodule_of(root, &path).map(|(submodule, _)| submodule);
            let is_pointer = submodule.is_some() || held.file.join(".git").exists();
            let path = RepoPath::from(submodule.unwrap_or(&path));
            if entries
                .get(&path)
                .is_none_or(|earlier| held.since < earlier.held.since)
            {
                entries.insert(
                    path.clone(),
                    Entry {
                        path,
                        is_pointer,
                        held,
                    },
                );
            }
        }
        entries.into_values().collect()
    }
}

/// Whether the file belongs to the repository at `root`, and not to a worktree that merely lies inside it.
fn is_in(held: &HeldFile, root: &Path) -> bool {
    held.file.starts_with(root) && root.starts_with(&held.root)
}
