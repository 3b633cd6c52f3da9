//! A checkout with unshared work is a session, even when its agents already tell of all that work.

use presence_proto::session::Kind;

use super::{List, ListedSession};

impl List {
    /// Shows a checkout's only session with the checkout's changes. Where there are several, it drops
    /// the checkout if they list all its files and overlaps.
    pub fn drop_repeats(&mut self) {
        let by_machine = self
            .sessions
            .chunk_by_mut(|a, b| (a.local, &a.machine) == (b.local, &b.machine));
        let repeats: Vec<_> = by_machine
            .flat_map(|all| (0..all.len()).map(move |index| fold(index, all)))
            .collect();
        for (session, _) in self
            .sessions
            .iter()
            .zip(&repeats)
            .filter(|(_, is_repeat)| **is_repeat)
        {
            let machine = self
                .machines
                .iter_mut()
                .find(|machine| !session.local && machine.name == session.machine);
            if let Some(machine) = machine {
                machine.sessions_total = machine.sessions_total.saturating_sub(1);
            }
        }
        let mut repeats = repeats.into_iter();
        self.sessions.retain(|_| repeats.next() == Some(false));
    }
}

/// True if the session at `index` is a checkout that the others on its machine now stand for.
fn fold(index: usize, on_machine: &mut [ListedSession]) -> bool {
    if on_machine[index].kind != Kind::Checkout {
        return false;
    }
    let checkout = on_machine[index].clone();
    let mut others: Vec<_> = on_machine
        .iter_mut()
        .filter(|it| it.kind != Kind::Checkout && it.checkout == checkout.checkout)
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
