//! Who else is there. An agent gets the whole table at its start, and later only what has changed.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::session::{Kind, Session};
use presence_system::short_hash;

use super::Briefing;
use super::words::{doing, fit, idleness, some_of, who};
use crate::decisions::overlap::Side;
use crate::sessions::Briefed;
use crate::views::quoting::{address, quote};

/// Changes are followed for this many of the closest peers, since their digests are stored with the
/// session at each of its events.
const MAX_FOLLOWED: usize = 50;

type Peer<'a> = (&'a Side, &'a Session);

impl Briefing<'_> {
    /// Lists the sessions that are new to the agent or have another task, state or branch, and those
    /// that have left.
    pub(super) fn peer_table(&self, briefed: &mut Briefed, budget: usize) -> String {
        let machine = &self.overlaps.machine;
        let is_first = briefed.peers.is_empty();
        let mut earlier = std::mem::take(&mut briefed.peers);
        let mut lines = Vec::new();
        for (number, (side, peer)) in self.peers().into_iter().enumerate() {
            let name = address(&peer.name, &side.id.machine().unwrap_or(machine).0);
            let told = earlier.remove(&name);
            let is_ours = self.is_ours(side);
            let doing = doing(peer, is_ours);
            // The digest leaves out files and activity, which change too often to be told.
            let digest = short_hash(&doing);
            let is_followed = number < MAX_FOLLOWED;
            let has_news = told.as_ref() != Some(&digest) && (peer.task.is_some() || is_ours);
            if is_first {
                let who = who(peer, side, machine, is_ours);
                lines.push(format!("- {who}{}{}", idleness(peer), files_note(peer)));
            } else if is_followed && has_news {
                lines.push(format!("- {name}{doing}"));
            }
            if is_followed {
                briefed.peers.insert(name, digest);
            }
        }
        let head = if is_first {
            let us = address(&self.session.name, &machine.0);
            format!("Presence: you are {us}. Also working in this repository:\n")
        } else {
            "Presence: news of the others:\n".into()
        };
        let left = left_line(earlier);
        if lines.is_empty() && left.is_empty() {
            return String::new();
        }
        let budget = budget.saturating_sub(head.len() + left.len());
        head + &fit(lines.into_iter(), budget, "presence list") + &left
    }

    /// The other sessions, the closest to our work first. A checkout's own session is left out if
    /// anyone else has a session in that checkout.
    pub(super) fn peers(&self) -> Vec<Peer<'_>> {
        let us = self.session;
        let wraps_us = |run: &Session| {
            self.sessions
                .get(&run.id)
                .is_some_and(|run| run.process == us.process)
        };
        let is_peer = |(side, peer): &(&Side, &Session)| match peer.kind {
            Kind::Subagent => false,
            Kind::Checkout => side
                .sessions
                .iter()
                .all(|session| session.kind == Kind::Checkout),
            Kind::Process => !(side.id.machine().is_none() && wraps_us(peer)),
            Kind::Agent | Kind::Manual => !(side.id.machine().is_none() && peer.id == us.id),
        };
        let all = self
            .sides
            .counted()
            .flat_map(|side| side.sessions.iter().map(move |peer| (&**side, peer)));
        let mut peers: Vec<_> = all.filter(is_peer).collect();
        let overlapping: BTreeSet<_> = self
            .overlaps
            .by_side
            .iter()
            .map(|with_side| &with_side.side.id)
            .collect();
        peers.sort_by_cached_key(|(side, peer)| {
            (
                !self.is_ours(side),
                !overlapping.contains(&side.id),
                peer.task.is_none(),
            )
        });
        peers
    }

    fn is_ours(&self, side: &Side) -> bool {
        self.sides
            .at(&self.session.checkout)
            .is_some_and(|ours| ours.id == side.id)
    }
}

impl Briefed {
    /// Whether a table has told the agent what this session, in another checkout, is doing now.
    pub(super) fn has_task_of(&self, address: &str, peer: &Session) -> bool {
        let digest = short_hash(doing(peer, false));
        peer.task.is_some() && self.peers.get(address) == Some(&digest)
    }
}

fn left_line(gone: BTreeMap<String, String>) -> String {
    if gone.is_empty() {
        return String::new();
    }
    format!("- no longer here: {}\n", some_of(gone.into_keys()))
}

fn files_note(peer: &Session) -> String {
    let verb = if idleness(peer).is_empty() {
        "editing"
    } else {
        "has edited"
    };
    match (peer.files.first(), peer.files_total) {
        (None, _) => String::new(),
        (Some(file), ..=1) => format!("; {verb} {}", quote(file, 60)),
        (Some(file), total) => format!("; {verb} {} and {} more", quote(file, 60), total - 1),
    }
}
