//! Makes the answer of `branches`: names each piece of unmerged work, and puts them in order.

mod waves;

use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::label::RefName;
use presence_proto::session::Kind;
use presence_proto::text::Line;
use presence_proto::time::Timestamp;
use presence_repo::branches::survey::{Checkout, Piece, Standing};
use presence_repo::branches::{Extent, Gap};
use presence_system::first_of;

use self::waves::{Candidate, waves};
use super::overlap::{self, Side};
use crate::api::{BranchStanding, ListedBranch};
use crate::views::quoting::address;

/// The most files that are listed for one piece.
const MAX_PATHS: usize = 20;
/// The most pieces that one gap names.
const MAX_NAMED: usize = 3;

/// A checkout as a survey takes it.
pub fn surveyed(side: &Side) -> Checkout {
    let has_uncommitted = side.footprint.files().iter().any(|file| !file.committed);
    Checkout {
        work: side.work(),
        footprint: side.footprint.clone(),
        branch: side.about.branch.as_deref().map(String::from),
        target: side
            .snapshot
            .as_ref()
            .and_then(|snapshot| snapshot.target.clone()),
        has_unpushed: has_uncommitted || side.about.has_unpushed != Some(false),
    }
}

/// A finished survey, with what it was made from.
pub struct Surveyed<'a> {
    pub pieces: &'a [Piece],
    pub checkouts: &'a [Arc<Side>],
    /// What could not be fetched.
    pub gaps: &'a [Gap],
    /// This machine.
    pub machine: &'a RefName,
    pub now: Timestamp,
}

impl Surveyed<'_> {
    /// Every piece, in the order of landing.
    pub fn listed(&self) -> Vec<ListedBranch> {
        let names: Vec<_> = self.pieces.iter().map(|piece| self.name(piece)).collect();
        let candidates: Vec<_> = self
            .pieces
            .iter()
            .map(|piece| self.candidate(piece))
            .collect();
        let mut listed = Vec::new();
        for (piece, wave) in self.pieces.iter().zip(waves(&candidates)) {
            let name_of = |other: &usize| names[*other].clone();
            let checkouts = || piece.checkouts.iter().map(|index| &*self.checkouts[*index]);
            let mut sessions = checkouts().flat_map(|side| &side.sessions);
            let task = sessions.find_map(|session| session.task.clone());
            let author = piece.branch.as_ref().map(|branch| branch.author.clone());
            let is_unmerged = |other: &&usize| self.pieces[**other].standing != Standing::Landed;
            let breaks_with = piece.breaks_with.difference(&piece.conflicts_with);
            listed.push(ListedBranch {
                with: self.name(piece),
                user: author.or_else(|| checkouts().find_map(|side| side.about.user.clone())),
                task: task.or(piece.branch.as_ref().map(|branch| branch.subject.clone())),
                checkouts: checkouts().map(|side| self.checkout_name(side)).collect(),
                unpushed: piece.has_unpushed,
                age_secs: self.now.since(self.changed_at(piece)).as_secs(),
                target: piece
                    .target
                    .as_deref()
                    .map(|name| Line::new(name).to_string()),
                standing: self.standing(piece),
                conflicts_with: piece.conflicts_with.iter().map(name_of).collect(),
                breaks_with: breaks_with.map(name_of).collect(),
                paths: piece.paths.iter().take(MAX_PATHS).cloned().collect(),
                stacked_on: piece.stacked_on.iter().find(is_unmerged).map(name_of),
                wave,
            });
        }
        listed.sort_by_key(|branch| (branch.standing, branch.wave, u64::MAX - branch.age_secs));
        listed
    }

    /// A sentence for each reason why some pieces were not fully compared.
    pub fn doubts(&self) -> Vec<String> {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for piece in self.pieces {
            for cause in &piece.doubts {
                by_cause.entry(cause).or_default().push(self.name(piece));
            }
        }
        let sentence = |(cause, names): (&String, Vec<String>)| {
            format!("{}: {cause}", first_of(names, MAX_NAMED))
        };
        by_cause.into_iter().map(sentence).collect()
    }

    fn standing(&self, piece: &Piece) -> BranchStanding {
        // Until a branch's new tip arrives, its last one is compared in its place.
        let is_stale = |name: &String| {
            let mut gaps = self.gaps.iter();
            gaps.any(|gap| gap.extent != Extent::Unheard && gap.concerns(name))
        };
        let mut names = piece
            .target
            .iter()
            .chain(piece.branch.iter().map(|branch| &branch.name));
        match piece.standing {
            Standing::Conflicts => BranchStanding::Conflicts,
            Standing::Breaks => BranchStanding::Breaks,
            Standing::Unknown => BranchStanding::Unknown,
            _ if names.any(is_stale) => BranchStanding::Unknown,
            Standing::Clean => BranchStanding::Clean,
            Standing::Landed => BranchStanding::Landed,
        }
    }

    fn candidate(&self, piece: &Piece) -> Option<Candidate> {
        if self.standing(piece) != BranchStanding::Clean {
            return None;
        }
        let rivals = [&piece.conflicts_with, &piece.breaks_with, &piece.unsure_of];
        let checkouts = piece.checkouts.iter().map(|index| &self.checkouts[*index]);
        let sessions = checkouts.flat_map(|side| &side.sessions);
        let since = match sessions.map(|session| session.started_at).min() {
            Some(began) if piece.branch.is_none() => began,
            _ => self.changed_at(piece),
        };
        Some(Candidate {
            rivals: rivals.into_iter().flatten().copied().collect(),
            needs: piece.stacked_on.clone(),
            is_unpushed: piece.branch.is_none(),
            since,
        })
    }

    fn changed_at(&self, piece: &Piece) -> Timestamp {
        let mut latest = piece.branch.as_ref().map(|branch| branch.at);
        if piece.has_unpushed {
            for &index in &piece.checkouts {
                latest = latest.max(Some(self.checkouts[index].about.changed_at));
            }
        }
        latest.unwrap_or(self.now)
    }

    fn name(&self, piece: &Piece) -> String {
        match &piece.branch {
            Some(branch) => Line::new(&branch.name).to_string(),
            None => self.checkout_name(&self.checkouts[piece.checkouts[0]]),
        }
    }

    /// A name that means only this checkout, and that `diff` and `try` take.
    fn checkout_name(&self, side: &Side) -> String {
        let machine = side.id.machine().unwrap_or(self.machine);
        let mut sessions = side.sessions.iter();
        let worker = sessions.find(|session| session.kind != Kind::Checkout);
        if let Some(session) = worker.or(side.sessions.first()) {
            return address(&session.name, &machine.0);
        }
        let is_sibling = |other: &&Arc<Side>| other.id.machine() == side.id.machine();
        if self.checkouts.iter().filter(is_sibling).count() == 1 {
            return address("", &machine.0);
        }
        let checkout = overlap::Candidate {
            id: &side.id,
            machine: machine.clone(),
            side: Some(side),
            share: None,
        };
        checkout.exact_name()
    }
}
