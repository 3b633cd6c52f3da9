//! When a take of ours is sure, and when it is lost.
//!
//! A take is never sure while we know of a rival, and nobody takes what they know to be taken. So two
//! takes cannot both be sure if, of any two, one machine learns of the other's in time. Either of these shows that:
//!
//! - Every member has *consented*: it has stored the take, and holds none of its own.
//! - We have pushed the take and then fetched. A rival that this fetch lacks is pushed later, and
//!   its own fetch finds ours.
//!
//! Neither asks a clock. Times only choose which of two provisional takes yields.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::addition::{Subject, Tag};
use crate::plan::sheets::MAX_CONSENTS_BYTES;
use crate::plan::{Digest, Outcome, Signed, Stage, Take, TaskId};
use crate::room::schedule::Urgency;
use crate::room::{Member, RemoteRef, Room};

/// How far git has got with a provisional take.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::room) enum Progress {
    #[default]
    Unpushed,
    Pushing,
    Pushed,
    Fetching,
    Fetched,
}

/// Our provisional takes. A start pushes and fetches anyway, so this is not stored.
#[derive(Default)]
pub(in crate::room) struct Pending(BTreeMap<(TaskId, Digest), Progress>);

impl Pending {
    /// True if any was at `from`.
    fn advance(&mut self, from: Progress, to: Progress) -> bool {
        let moved = self.0.values_mut().filter(|progress| **progress == from);
        moved.map(|progress| *progress = to).count() > 0
    }

    pub fn begin_push(&mut self) {
        self.advance(Progress::Unpushed, Progress::Pushing);
    }

    /// True if a take now waits for a fetch.
    pub fn end_push(&mut self, has_landed: bool) -> bool {
        self.advance(
            Progress::Pushing,
            if has_landed {
                Progress::Pushed
            } else {
                Progress::Unpushed
            },
        ) && has_landed
    }

    pub fn begin_fetch(&mut self) {
        self.advance(Progress::Pushed, Progress::Fetching);
    }
}

impl Room {
    /// Before the roster takes in `refs`, which is `None` if the fetch failed.
    pub(in crate::room) fn note_fetch_for_takes(&mut self, refs: Option<&[RemoteRef]>) {
        if self.planner.pending.0.is_empty() {
            return;
        }
        let is_as_known = |it: &RemoteRef| self.roster.commit_read(&it.name) == Some(&it.commit);
        let name = self.name();
        let next = match refs {
            Some(refs) if !refs.iter().any(|it| it.name == name && is_as_known(it)) => {
                Progress::Unpushed
            }
            Some(refs)
                if refs
                    .iter()
                    .all(|it| it.publication.is_some() || is_as_known(it)) =>
            {
                Progress::Fetched
            }
            _ => Progress::Pushed,
        };
        if self.planner.pending.advance(Progress::Fetching, next) && next == Progress::Unpushed {
            self.schedule.mark_unpushed(Urgency::Awaited);
        }
    }

    /// Gives up each take of ours that has lost.
    pub(super) fn judge_takes(&mut self) {
        let us = self.own.identity().key();
        let histories = self.planner.plan.histories();
        let contested = histories
            .iter()
            .filter(|(_, it)| !it.takes.is_empty() || !it.untold.is_empty());
        let mut earlier = std::mem::take(&mut self.planner.pending.0);
        self.planner.ours.clear();
        for id in Vec::from_iter(contested.map(|(&id, _)| id)) {
            let history = &self.planner.plan.histories()[&id];
            let (is_done, has_untold) = (history.result.is_some(), !history.untold.is_empty());
            let wins = history
                .winner(|key| self.stays(key))
                .is_some_and(|take| take.author == us);
            let has_rival = history.contenders(|key| self.stays(key)).count() > 1;
            let (has_takes, own) = (!history.takes.is_empty(), history.held_by(us).cloned());
            self.planner
                .ours
                .extend((has_untold || own.is_some()).then_some(id));
            match own {
                Some(take) if !wins => {
                    self.planner
                        .plan
                        .edit(id)
                        .untold
                        .insert(take.says.session.id.clone(), Outcome::Lost);
                    if !is_done {
                        self.restate(&take, Stage::Yielded, Urgency::Awaited);
                    }
                }
                Some(take) if take.says.stage == Stage::Provisional => {
                    let key = (id, take.digest);
                    self.planner
                        .pending
                        .0
                        .insert(key, earlier.remove(&key).unwrap_or_default());
                }
                // The rival may be waiting to hear that ours is sure.
                Some(_) if has_rival && self.schedule.unpushed.is_some() => {
                    self.schedule.mark_unpushed(Urgency::Awaited)
                }
                _ => {}
            }
            if is_done && has_takes {
                self.planner.plan.edit(id).takes.clear();
            }
        }
    }

    /// True if a take has become sure.
    pub(super) fn confirm_takes(&mut self) -> bool {
        let us = self.own.identity().key();
        let confirmed = self
            .planner
            .pending
            .0
            .iter()
            .filter_map(|(&(id, _), &progress)| {
                let history = self.planner.plan.get(id)?;
                let take = history
                    .held_by(us)
                    .filter(|_| history.contenders(|key| self.stays(key)).count() == 1)?;
                let is_shown = progress == Progress::Fetched && !self.may_have_unread_rival(take);
                (is_shown || self.has_all_consents(take)).then(|| take.clone())
            });
        let confirmed: Vec<_> = confirmed.collect();
        for take in &confirmed {
            self.planner
                .pending
                .0
                .remove(&(take.says.task, take.digest));
            self.planner
                .plan
                .edit(take.says.task)
                .untold
                .insert(take.says.session.id.clone(), Outcome::Sure);
            self.restate(take, Stage::Sure, Urgency::Routine);
        }
        !confirmed.is_empty()
    }

    fn has_all_consents(&self, take: &Signed<Take>) -> bool {
        let consents = |member: &Member| {
            member
                .added
                .get(Tag::CONSENTS)
                .is_some_and(|all| all.as_chunks().0.contains(&take.digest))
        };
        let members = self.roster.members();
        // A clock that jumps a week ahead makes every member lapse, which must not pass for being alone.
        self.may_link()
            && (!members.is_empty() || self.planner.lapsed.is_empty())
            && members.values().all(consents)
    }

    /// A member that has not granted us its key yet still says on its card which tasks it may hold.
    /// Only a forced take goes past that, and the rounds that follow one.
    fn may_have_unread_rival(&self, take: &Signed<Take>) -> bool {
        let bucket = take.says.task.bucket();
        let may_hold = |member: &Member| {
            let stakes = member.card_additions.get(Tag::STAKES, Subject::Whole);
            stakes
                .and_then(|bits| bits.get(bucket / 8))
                .is_some_and(|byte| byte & 1 << (bucket % 8) != 0)
        };
        let mut members = self.roster.members().values();
        take.says.round == 0
            && members.any(|member| !member.added.has_read_ref(member.card) && may_hold(member))
    }

    /// For our card: a bit for each bucket in which we have a stake, without the zeros at the end.
    pub(in crate::room) fn stakes(&self) -> Vec<u8> {
        let mut bits = Vec::new();
        for bucket in self.planner.stakes.iter().map(|id| id.bucket()) {
            bits.resize(bits.len().max(bucket / 8 + 1), 0);
            bits[bucket / 8] |= 1 << (bucket % 8);
        }
        bits
    }

    /// The provisional takes of others that win as far as we know. `None` if we have sent them all, since
    /// a consent to a take that is over means nothing.
    pub(super) fn consents(&self) -> Option<Bytes> {
        let us = self.own.identity().key();
        let winners = self
            .planner
            .plan
            .histories()
            .values()
            .filter_map(|it| it.winner(|key| self.stays(key)));
        let awaited =
            winners.filter(|take| take.author != us && take.says.stage == Stage::Provisional);
        let digests: Vec<_> = awaited
            .map(|take| take.digest)
            .take(MAX_CONSENTS_BYTES / size_of::<Digest>())
            .collect();
        let sent = self.author.adding.body(Tag::CONSENTS).unwrap_or_default();
        digests
            .iter()
            .any(|digest| !sent.as_chunks().0.contains(digest))
            .then(|| digests.concat().into())
    }

    /// Our key now belongs to a copy of this machine, and so do the takes that were made with it.
    pub(in crate::room) fn leave_takes_to_copy(&mut self) {
        for take in self.own_takes() {
            self.planner
                .plan
                .edit(take.says.task)
                .untold
                .insert(take.says.session.id, Outcome::Lost);
        }
        self.planner.reviewed_at = None;
    }
}
