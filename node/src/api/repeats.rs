//! Keeps a list from showing the same work twice.
//!
//! A checkout with unshared work is listed as a session, even when its agents' sessions already
//! show all of that work.

use presence_proto::session::Kind;

use super::{List, ListedSession};

impl List {
    /// Merges a checkout's row into that of its only session. If it has several sessions, the
    /// checkout's row is dropped only when they list all its files and overlaps.
    pub fn drop_repeats(&mut self) {
        let same_machine =
            |a: &ListedSession, b: &ListedSession| a.local == b.local && a.machine == b.machine;
        let mut repeats = Vec::new();
        for on_machine in self.sessions.chunk_by_mut(same_machine) {
            for index in 0..on_machine.len() {
                repeats.push(merge_checkout(index, on_machine));
            }
        }
        for (session, is_repeat) in std::mem::take(&mut self.sessions).into_iter().zip(repeats) {
            if !is_repeat {
                self.sessions.push(session);
            } else if !session.local
                && let Some(machine) = self
                    .machines
                    .iter_mut()
                    .find(|machine| machine.name == session.machine)
            {
                machine.sessions_total = machine.sessions_total.saturating_sub(1);
            }
        }
    }
}

/// Returns true if the session at `index` is a checkout whose work the other sessions now show.
fn merge_checkout(index: usize, on_machine: &mut [ListedSession]) -> bool {
    if on_machine[index].kind != Kind::Checkout {
        return false;
    }
    let checkout = on_machine[index].clone();
    let mut others: Vec<_> = on_machine
        .iter_mut()
        .filter(|other| other.kind != Kind::Checkout && other.checkout == checkout.checkout)
        .collect();
    let unlisted = checkout
        .files
        .iter()
        .filter(|path| !others.iter().any(|other| other.files.contains(path)));
    let unlisted: Vec<_> = unlisted.cloned().collect();
    let uncounted = checkout
        .files_total
        .saturating_sub(checkout.files.len() as u32);
    others.retain(|other| other.kind != Kind::Subagent);
    match &mut others[..] {
        [] => false,
        [only] => {
            only.files_total += unlisted.len() as u32 + uncounted;
            only.files.extend(unlisted);
            only.overlaps.extend(checkout.overlaps);
            true
        }
        _ => unlisted.is_empty() && uncounted == 0 && checkout.overlaps.is_empty(),
    }
}
