//! A checkout with unshared work is a session, even when its agents already tell of all that work.

use presence_proto::session::Kind;

use super::{List, ListedSession};

impl List {
    /// Drops each checkout whose files and overlaps are all listed by other sessions in it.
    pub fn drop_repeats(&mut self) {
        let by_machine = self.sessions.chunk_by(|a, b| (a.local, &a.machine) == (b.local, &b.machine));
        let repeats: Vec<_> =
            by_machine.flat_map(|all| all.iter().map(move |session| is_repeat(session, all))).collect();
        for (session, _) in self.sessions.iter().zip(&repeats).filter(|(_, is_repeat)| **is_repeat) {
            let machine =
                self.machines.iter_mut().find(|machine| !session.local && machine.name == session.machine);
            if let Some(machine) = machine {
                machine.sessions_total = machine.sessions_total.saturating_sub(1);
            }
        }
        let mut repeats = repeats.into_iter();
        self.sessions.retain(|_| repeats.next() == Some(false));
    }
}

fn is_repeat(session: &ListedSession, on_machine: &[ListedSession]) -> bool {
    let others = || {
        on_machine.iter().filter(|other| other.kind != Kind::Checkout && other.checkout == session.checkout)
    };
    session.kind == Kind::Checkout
        && session.files_total as usize == session.files.len()
        && others().next().is_some()
        && session.files.iter().all(|path| others().any(|other| other.files.contains(path)))
        && session.overlaps.iter().all(|meeting| others().any(|other| other.overlaps.contains(meeting)))
}
