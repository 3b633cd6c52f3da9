//! What an agent is told: briefly, once, and with peers' words marked as theirs.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use presence_proto::overlap::Level;
use presence_proto::room::Input;
use presence_proto::session::{Kind, TaskState};
use presence_proto::text::{Name, RepoPath};

use crate::agents::EventKind;
use crate::api::{List, ListedSession, Meeting};
use crate::daemon::room::{LiveRoom, checkout_id};
use crate::daemon::view::Viewpoint;
use crate::home::short_hash;
use crate::render::quoting::{DISCLAIMER, address, fit, plain, quote};
use crate::sessions::{LocalSession, Told};

/// Context is paid for on every later turn.
const MAX_CHARS: usize = 1500;
const MAX_OVERLAP_CHARS: usize = 700;

impl LiveRoom {
    /// What is news to the session `id` at this event, if anything is.
    pub(super) fn brief(&mut self, id: &str, event: &EventKind, messages: &str) -> Option<String> {
        let session = self.sessions.get(id)?;
        let is_start = matches!(event, EventKind::Start { .. });
        // After a start the model's context is new, or has been summarised.
        let mut told = if is_start { Told::default() } else { session.told.clone() };
        let at_turn = (is_start || *event == EventKind::Prompt) && session.kind == Kind::Agent;

        let mut text = self.lineage_note(session, event, &mut told).unwrap_or_default();
        let overlapping = self.overlapping(Viewpoint::of(&session.checkout));
        let beside_messages = MAX_OVERLAP_CHARS - messages.chars().count().min(MAX_OVERLAP_CHARS) / 2;
        let news = overlap_note(&overlapping, &mut told, beside_messages) + messages;
        let budget = MAX_CHARS.saturating_sub(text.chars().count() + news.chars().count() + DISCLAIMER.len());
        let table = if at_turn { self.peer_table(session, &mut told, budget) } else { String::new() };
        if !table.is_empty() || !news.is_empty() {
            text += &format!("{table}{news}{DISCLAIMER}");
        }

        if told != session.told {
            let stored = self.sessions.annotate(id, |session| session.told = told);
            self.note_stored(stored);
        }
        if at_turn {
            self.input(Input::Attention);
        }
        Some(text.trim_end().to_owned()).filter(|text| !text.is_empty())
    }

    /// A client may say that a session is a fork before its transcript shows of which.
    fn lineage_note(&self, session: &LocalSession, event: &EventKind, told: &mut Told) -> Option<String> {
        let ancestor = session.forked_from.as_ref().filter(|_| !told.lineage);
        let (origin, earlier) = match ancestor.and_then(|id| self.sessions.recall(id)) {
            Some(LocalSession { name, .. }) => (format!(" of {name}"), format!("The name {name}")),
            None if *event == (EventKind::Start { is_fork: true }) => {
                (String::new(), "Any earlier name".into())
            }
            None => return None,
        };
        told.lineage = true;
        Some(format!(
            "Presence: this conversation is a fork{origin}, and you are {}. {earlier}, its task and its files belong to the original session, not to you.\n",
            session.name
        ))
    }

    /// Empty unless someone is there and has changed task, state or branch since the last one.
    fn peer_table(&self, us: &LocalSession, told: &mut Told, budget: usize) -> String {
        let list = &self.list(Viewpoint::of(&us.checkout));
        let checkout = checkout_id(self, &us.checkout);
        let peers = self.peers_of(us, &checkout, list);
        let mut lines: Vec<_> =
            peers.iter().map(|peer| format!("- {}", who(peer, Some(&checkout)))).collect();
        // Files change with every edit, and are no reason to repeat the table.
        let digest = short_hash(String::from_iter(BTreeSet::from_iter(lines.iter().map(String::as_str))));
        let digest = (!lines.is_empty()).then_some(digest);
        if std::mem::replace(&mut told.peers, digest) == told.peers || lines.is_empty() {
            return String::new();
        }
        for (line, peer) in lines.iter_mut().zip(peers) {
            line.extend(peer.files.first().map(|file| format!("; editing {}", quote(file, 60))));
            if peer.files_total > 1 && !peer.files.is_empty() {
                *line += &format!(" and {} more", peer.files_total - 1);
            }
        }
        let head = format!(
            "Presence: you are {}@{}. Also working in this repository:\n",
            us.name,
            plain(&list.machine)
        );
        let foot = "`presence announce \"<task>\"` tells them what you are working on.\n";
        let table = fit(&lines, budget.saturating_sub(head.len() + foot.len()), "presence list");
        format!("{head}{table}{foot}")
    }

    /// The closest first. A checkout is left out where a session in it says more.
    fn peers_of<'a>(&self, us: &LocalSession, checkout: &Name, list: &'a List) -> Vec<&'a ListedSession> {
        let place = |peer: &'a ListedSession| (&peer.machine, &peer.checkout);
        let occupied: BTreeSet<_> =
            list.sessions.iter().filter(|peer| peer.kind != Kind::Checkout).map(place).collect();
        let wraps_us = |id: &Name| self.sessions.get(id).is_some_and(|run| run.process == us.process);
        let is_peer = |peer: &&'a ListedSession| match peer.kind {
            Kind::Subagent => false,
            Kind::Checkout => !occupied.contains(&place(peer)),
            Kind::Process => !(peer.local && wraps_us(&peer.id)),
            Kind::Agent | Kind::Manual => !(peer.local && peer.id == us.id),
        };
        let mut peers: Vec<_> = list.sessions.iter().filter(is_peer).collect();
        peers.sort_by_key(|peer| (!is_in(peer, checkout), peer.overlaps.is_empty(), peer.task.is_none()));
        peers
    }

    /// For the pre-commit hook to print: where peers' work meets what is being committed.
    pub(super) fn commit_advice(&self, root: &Path, staged: &[RepoPath]) -> Option<String> {
        let peers = self.overlapping(Viewpoint { intended: staged, ..Viewpoint::of(root) });
        let committed = overlaps(&peers).into_iter().filter(|overlap| staged.contains(&overlap.meeting.path));
        let lines: Vec<_> = committed.map(|overlap| overlap.line()).collect();
        let table = fit(&lines, MAX_CHARS, "presence overlap");
        (!lines.is_empty()).then(|| {
            format!("Presence: this commit overlaps others' work (advice only):\n{table}{DISCLAIMER}")
        })
    }
}

fn is_in(peer: &ListedSession, checkout: &Name) -> bool {
    peer.local && peer.checkout.as_ref() == Some(checkout)
}

/// Who, where and on which task.
fn who(peer: &ListedSession, our_checkout: Option<&Name>) -> String {
    let what = match (peer.kind, &peer.user, &peer.platform) {
        (Kind::Checkout, Some(user), _) => format!("checkout of {}", quote(user, 30)),
        (Kind::Manual, Some(user), _) => quote(user, 30),
        (_, _, Some(platform)) => plain(platform),
        (kind, ..) => kind.as_str().into(),
    };
    let mut line = format!("{} ({what})", address(&peer.name, &peer.machine));
    if our_checkout.is_some_and(|checkout| is_in(peer, checkout)) {
        line += " in your checkout";
    } else {
        line.extend(peer.branch.iter().map(|branch| format!(" on {}", quote(branch, 40))));
    }
    line.extend(peer.task.iter().map(|task| format!(": {}", quote(task, 120))));
    if peer.state != TaskState::Active {
        line += &format!(" [{}]", peer.state.as_str());
    }
    line
}

struct Overlap<'a> {
    /// Stands for the other checkout and the path, whichever session works there.
    key: String,
    peer: &'a ListedSession,
    meeting: &'a Meeting,
}

impl Overlap<'_> {
    fn line(&self) -> String {
        let how = match (self.meeting.level, &self.meeting.symbol) {
            (Level::Symbol, Some(symbol)) => format!(
                "one side changes the definition of {} and the other adds a use of it, which may break a merge with",
                quote(symbol, 60)
            ),
            (Level::Lines, _) => "the same lines are being changed by".into(),
            _ => "this file is also being changed by".into(),
        };
        format!("- {}: {how} {}", quote(&self.meeting.path, 120), who(self.peer, None))
    }
}

/// Worst first, and naming an agent rather than its checkout.
fn overlaps(peers: &[ListedSession]) -> Vec<Overlap<'_>> {
    let of_each_peer = peers.iter().flat_map(|peer| {
        peer.overlaps.iter().map(move |meeting| {
            let key = short_hash(format!("{} {:?} {}", peer.machine, peer.checkout, meeting.path));
            Overlap { key, peer, meeting }
        })
    });
    let mut all: Vec<_> = of_each_peer.collect();
    all.sort_by_key(|Overlap { peer, meeting, .. }| {
        (Reverse(meeting.level), peer.kind == Kind::Checkout, peer.task.is_none())
    });
    let mut seen = BTreeSet::new();
    all.retain(|overlap| seen.insert(overlap.key.clone()));
    all
}

/// The overlaps that are new or have become worse. Those that do not fit count as told too.
fn overlap_note(peers: &[ListedSession], told: &mut Told, budget: usize) -> String {
    let earlier = std::mem::take(&mut told.overlaps);
    let mut lines = Vec::new();
    for overlap in overlaps(peers) {
        let level = overlap.meeting.level;
        let known = earlier.get(&overlap.key).copied().filter(|known| *known >= level);
        lines.extend(known.is_none().then(|| overlap.line()));
        told.overlaps.insert(overlap.key, known.unwrap_or(level));
    }
    if lines.is_empty() {
        return String::new();
    }
    format!(
        "Presence: work in this checkout overlaps others' (advice only, nothing is blocked):\n{}",
        fit(&lines, budget, "presence overlap")
    )
}
