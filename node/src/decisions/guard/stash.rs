//! Guards the stash, which all the sessions and worktrees of a clone share.
//!
//! Git does not record who made an entry. But each stash command of an agent brings the list of entries as
//! it was before that command. So an entry that is new in a list belongs to the last agent that pushed on its
//! branch. This is kept only in memory. An entry of unknown origin belongs to the checkout that is on its branch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use presence_proto::text::Name;
use presence_proto::time::Timestamp;

use super::held::Rival;
use super::objection::{Harm, Objection};
use super::remedy::Remedy;
use crate::agents::Shell;
use crate::agents::step::{Action, Effect, Stash, StashEntry, Step, Taking};

/// A command may wait for the user's approval, or for the commands before it, for this long.
const MAX_DELAY_SECS: u64 = 600;
/// A push that finds nothing to stash never gets its entry.
const MAX_PUSHES: usize = 32;

/// By each clone's git folder.
#[derive(Default)]
pub struct Stashes(BTreeMap<PathBuf, Authors>);

#[derive(Default)]
struct Authors {
    /// For each entry that we have seen, by its commit.
    known: BTreeMap<String, Option<Name>>,
    /// Those whose entries we have yet to see.
    pushes: Vec<Push>,
}

struct Push {
    session: Name,
    branch: Option<String>,
    at_secs: u64,
}

/// What the guard needs to know of the sessions on this machine.
pub trait Neighbours {
    fn caller(&self) -> &Name;
    /// That session, if it is a live rival.
    fn rival_named(&self, id: &Name) -> Option<Rival>;
    /// A live rival that works in a checkout for which `is_meant` holds.
    fn rival_in(&self, is_meant: &dyn Fn(&Path) -> bool) -> Option<(PathBuf, Rival)>;
    /// Whether the checkout may have something to stash.
    fn has_work(&self, root: &Path) -> bool;
}

impl Stashes {
    pub fn judge(
        &mut self,
        steps: &[Step],
        shell: Shell,
        neighbours: &impl Neighbours,
    ) -> Option<Objection> {
        // Each clone's entries as the line goes on. One that the line itself pushes is `None`.
        let mut stacks = BTreeMap::<&Path, Vec<Option<&StashEntry>>>::new();
        let mut has_written = false;
        for step in steps {
            has_written |= matches!(step.effect, Effect::Write(_) | Effect::Remove(_));
            let Some((root, stash, taking)) = stash_command(step) else {
                continue;
            };
            let authors = self.0.entry(stash.clone.clone()).or_default();
            authors.take_in(stash);
            let stack = stacks
                .entry(&stash.clone)
                .or_insert_with(|| stash.entries.iter().map(Some).collect());
            let Some(taking) = taking else {
                if has_written || neighbours.has_work(root) {
                    stack.insert(0, None);
                }
                continue;
            };
            let taken: Vec<_> = match taking {
                Taking::Clear => std::mem::take(stack),
                Taking::Pop(at) | Taking::Drop(at) if at < stack.len() => vec![stack.remove(at)],
                Taking::Pop(at) | Taking::Drop(at) | Taking::Apply(at) => {
                    stack.get(at).copied().into_iter().collect()
                }
            };
            for entry in taken.into_iter().flatten() {
                if let Some(rival) = authors.rival_of(entry, root, neighbours) {
                    let own = authors.own_entries(stash, neighbours.caller());
                    return Some(objection(
                        &rival,
                        entry,
                        taking,
                        &own,
                        Remedy { shell, root },
                    ));
                }
            }
        }
        None
    }

    /// For a line that has passed the guard.
    pub fn expect_entries(&mut self, steps: &[Step], caller: &Name, now: Timestamp) {
        let mut pushed = Vec::new();
        for (_, stash, taking) in steps.iter().filter_map(stash_command) {
            match taking {
                None => pushed.push(stash),
                Some(Taking::Apply(_)) => {}
                Some(_) => _ = pushed.pop(),
            }
        }
        for stash in pushed {
            let pushes = &mut self.0.entry(stash.clone.clone()).or_default().pushes;
            pushes.push(Push {
                session: caller.clone(),
                branch: stash.branch.clone(),
                at_secs: now.0 / 1000,
            });
            pushes.drain(..pushes.len().saturating_sub(MAX_PUSHES));
        }
    }
}

impl Authors {
    fn take_in(&mut self, stash: &Stash) {
        self.known
            .retain(|commit, _| stash.entries.iter().any(|entry| entry.commit == *commit));
        for entry in &stash.entries {
            if self.known.contains_key(&entry.commit) {
                continue;
            }
            let explains = |push: &Push| {
                let is_in_time =
                    (push.at_secs..push.at_secs + MAX_DELAY_SECS).contains(&(entry.made_at + 1));
                push.branch == entry.branch && is_in_time
            };
            let push = self
                .pushes
                .iter()
                .rposition(explains)
                .map(|index| self.pushes.remove(index));
            self.known
                .insert(entry.commit.clone(), push.map(|push| push.session));
        }
    }

    fn author(&self, entry: &StashEntry) -> Option<&Name> {
        self.known.get(&entry.commit)?.as_ref()
    }

    fn rival_of(
        &self,
        entry: &StashEntry,
        root: &Path,
        neighbours: &impl Neighbours,
    ) -> Option<Rival> {
        if let Some(author) = self.author(entry) {
            return neighbours.rival_named(author);
        }
        let origin = entry.checkout.as_deref().filter(|origin| *origin != root)?;
        neighbours
            .rival_in(&|checkout| checkout == origin)
            .map(|(_, rival)| rival)
    }

    /// The places of the caller's entries, the newest first.
    fn own_entries(&self, stash: &Stash, caller: &Name) -> Vec<usize> {
        let is_own = |entry: &StashEntry| match self.author(entry) {
            Some(author) => author == caller,
            None => entry.branch.is_some() && entry.branch == stash.branch,
        };
        (0..stash.entries.len())
            .filter(|at| is_own(&stash.entries[*at]))
            .collect()
    }
}

/// The checkout, its stash, and what the command takes from that. A push takes nothing.
fn stash_command(step: &Step) -> Option<(&Path, &Stash, Option<Taking>)> {
    match &step.effect {
        Effect::Git {
            root,
            action: Action::PushStash(stash),
        } => Some((root, stash, None)),
        Effect::Git {
            root,
            action: Action::TakeStash { stash, taking },
        } => Some((root, stash, Some(*taking))),
        _ => None,
    }
}

fn objection(
    rival: &Rival,
    entry: &StashEntry,
    taking: Taking,
    own: &[usize],
    remedy: Remedy,
) -> Objection {
    let (harm, verb, count) = match taking {
        Taking::Pop(_) => (Harm::TakeStash, "pop", 1),
        Taking::Apply(_) => (Harm::TakeStash, "apply", 1),
        Taking::Drop(_) => (Harm::DropStash, "drop", 1),
        Taking::Clear => (Harm::DropStash, "drop", own.len()),
    };
    // The oldest goes first, since each drop renumbers the entries that are older.
    let commands = own
        .iter()
        .take(count)
        .rev()
        .map(|at| remedy.git(&format!("stash {verb} 'stash@{{{at}}}'")));
    let mut advice = match remedy.chained(commands) {
        command if command.is_empty() => {
            format!(
                "None of the entries is yours: `{}`.",
                remedy.git("stash list")
            )
        }
        command => format!("Name your own entry: `{command}`."),
    };
    if harm == Harm::TakeStash {
        let command = remedy.git(&format!("stash apply {}", entry.commit));
        advice += &format!(
            " If the user wants the other session's changes here, `{command}` copies them."
        );
    }
    let facts = format!(
        "the stash of {}, another live session. All worktrees of a clone share one stash",
        rival.who
    );
    Objection::new(rival, harm, facts, advice)
}
