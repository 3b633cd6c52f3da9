//! Decides when a take of ours is sure, and when it is lost. A *take* is a session's claim to a task.
//! It is *provisional* until we know that no other machine's take, a *rival*, can win.
//!
//! A take is never sure while we know of a rival, and nobody takes what they know to be taken. So two
//! takes cannot both be sure if, of any two, one machine learns of the other's in time. Either of these shows that:
//!
//! - Every member has *consented*: it has stored the take, holds none of its own, and knows of the
//!   same members as we do. It shows the take to any machine that joins later.
//! - We have pushed the take and then fetched. A rival that this fetch lacks is pushed later, and
//!   its own fetch finds ours.
//!
//! Neither depends on a clock. Times only choose which of two provisional takes yields.

use std::collections::BTreeMap;

use bytes::Bytes;
use sha2::{Digest as _, Sha256};

use crate::addition::{Subject, Tag};
use crate::plan::records::MAX_CONSENTS_BYTES;
use crate::plan::{Digest, Outcome, Signed, Stage, Take, TaskId};
use crate::room::schedule::Urgency;
use crate::room::{Member, RemoteRef, Room};

/// Among a machine's consents, this stands before the digest of its roster.
const ROSTER_FOLLOWS: Digest = *b"roster\0\0";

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

/// Our provisional takes. They are not stored, since the room pushes and fetches after every start
/// anyway.
#[derive(Default)]
pub(in crate::room) struct Pending(BTreeMap<(TaskId, Digest), Progress>);

impl Pending {
    /// Moves every take that is at `from` on to `to`, and returns whether there was one.
    fn advance(&mut self, from: Progress, to: Progress) -> bool {
        let mut has_moved = false;
        for progress in self.0.values_mut() {
            if *progress == from {
                *progress = to;
                has_moved = true;
            }
        }
        has_moved
    }

    pub(in crate::room) fn begin_push(&mut self) {
        self.advance(Progress::Unpushed, Progress::Pushing);
    }

    /// Returns whether a take now waits for a fetch.
    pub(in crate::room) fn end_push(&mut self, has_landed: bool) -> bool {
        if has_landed {
            self.advance(Progress::Pushing, Progress::Pushed)
        } else {
            self.advance(Progress::Pushing, Progress::Unpushed);
            false
        }
    }

    pub(in crate::room) fn begin_fetch(&mut self) {
        self.advance(Progress::Pushed, Progress::Fetching);
    }
}

impl Room {
    /// Must run before the roster takes in `refs`, which is `None` if the fetch failed.
    pub(in crate::room) fn note_fetch_for_takes(&mut self, refs: Option<&[RemoteRef]>) {
        if self.planner.pending.0.is_empty() {
            return;
        }
        let name = self.name();
        let is_known =
            |found: &RemoteRef| self.roster.commit_read(&found.name) == Some(&found.commit);
        let is_our_push = |found: &RemoteRef| found.name == name && is_known(found);
        let is_read = |found: &RemoteRef| found.publication.is_some() || is_known(found);
        let next = match refs {
            // Our ref has been replaced or removed, so the take must be pushed again.
            Some(refs) if !refs.iter().any(is_our_push) => Progress::Unpushed,
            Some(refs) if refs.iter().all(is_read) => Progress::Fetched,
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
        let contested: Vec<TaskId> = histories
            .iter()
            .filter(|(_, history)| !history.takes.is_empty() || !history.untold.is_empty())
            .map(|(&id, _)| id)
            .collect();
        let mut earlier = std::mem::take(&mut self.planner.pending.0);
        self.planner.ours.clear();
        for id in contested {
            let history = &self.planner.plan.histories()[&id];
            let is_done = history.result.is_some();
            let has_untold = !history.untold.is_empty();
            let wins = history
                .winner(|key| self.stays(key))
                .is_some_and(|take| take.author == us);
            let has_rival = history.contenders(|key| self.stays(key)).count() > 1;
            let has_takes = !history.takes.is_empty();
            let own = history.held_by(us).cloned();
            if has_untold || own.is_some() {
                self.planner.ours.insert(id);
            }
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

    /// Returns whether a take has become sure.
    pub(super) fn confirm_takes(&mut self) -> bool {
        let us = self.own.identity().key();
        let mut confirmed = Vec::new();
        for (&(id, _), &progress) in &self.planner.pending.0 {
            let Some(history) = self.planner.plan.get(id) else {
                continue;
            };
            let Some(take) = history.held_by(us) else {
                continue;
            };
            if history.contenders(|key| self.stays(key)).count() != 1 {
                continue;
            }
            let is_proved_by_git =
                progress == Progress::Fetched && !self.may_have_unread_rival(take);
            if is_proved_by_git || self.has_all_consents(take) {
                confirmed.push(take.clone());
            }
        }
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
            let Some(record) = member.added.get(Tag::CONSENTS) else {
                return false;
            };
            match record.as_chunks().0 {
                [ROSTER_FOLLOWS, roster, takes @ ..] => {
                    takes.contains(&take.digest) && *roster == self.roster_digest()
                }
                // Version 0.2.0 does not give its roster.
                takes => takes.contains(&take.digest),
            }
        };
        let members = self.roster.members();
        // A clock that jumps a week ahead makes every member lapse, which must not pass for being alone.
        self.may_link()
            && (!members.is_empty() || self.planner.lapsed.is_empty())
            && members.values().all(consents)
    }

    /// This is the same on two machines if they know of the same members.
    fn roster_digest(&self) -> Digest {
        let mut keys: Vec<_> = self.roster.members().keys().map(|key| key.0).collect();
        keys.push(self.own.identity().key().0);
        keys.sort_unstable();
        let digest = Sha256::digest(keys.concat());
        std::array::from_fn(|index| digest[index])
    }

    /// Whether a member whose records we cannot read yet may hold the task, going by the hint on
    /// its card. A forced take, and any take in the rounds after one, ignores such hints.
    fn may_have_unread_rival(&self, take: &Signed<Take>) -> bool {
        let bucket = take.says.task.bucket();
        let may_hold = |member: &Member| {
            let hint = member.card_additions.get(Tag::HELD_TASKS, Subject::Whole);
            hint.and_then(|bits| bits.get(bucket / 8))
                .is_some_and(|byte| byte & 1 << (bucket % 8) != 0)
        };
        let mut members = self.roster.members().values();
        take.says.round == 0
            && members.any(|member| !member.added.has_read_ref(member.card) && may_hold(member))
    }

    /// The hint on our card at the tasks that we hold. Task ids fall into buckets, and it has one
    /// bit for each bucket, without the zeros at the end.
    pub(in crate::room) fn held_tasks_hint(&self) -> Vec<u8> {
        let mut bits = Vec::new();
        for bucket in self.planner.hinted.iter().map(|id| id.bucket()) {
            bits.resize(bits.len().max(bucket / 8 + 1), 0);
            bits[bucket / 8] |= 1 << (bucket % 8);
        }
        bits
    }

    /// The digests of others' provisional takes that win as far as we know. Returns `None` if we
    /// have sent them all already. An old consent need not be withdrawn, since it means nothing
    /// once its take is over.
    pub(super) fn consents(&self) -> Option<Bytes> {
        let us = self.own.identity().key();
        let winners = self
            .planner
            .plan
            .histories()
            .values()
            .filter_map(|history| history.winner(|key| self.stays(key)));
        let awaited =
            winners.filter(|take| take.author != us && take.says.stage == Stage::Provisional);
        let mut digests: Vec<_> = awaited.map(|take| take.digest).collect();
        if digests.is_empty() {
            return None;
        }
        digests.splice(..0, [ROSTER_FOLLOWS, self.roster_digest()]);
        digests.truncate(MAX_CONSENTS_BYTES / size_of::<Digest>());
        let sent = self.author.adding.body(Tag::CONSENTS).unwrap_or_default();
        if digests
            .iter()
            .all(|digest| sent.as_chunks().0.contains(digest))
        {
            return None;
        }
        Some(digests.concat().into())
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
