//! Carries records by git: starts fetches and pushes, and acts on their results.

use std::collections::BTreeSet;
use std::mem::take;
use std::time::Duration;

use super::roster::{Found, Holder, OwnRef};
use super::schedule::{Census, Failure, Running, RunningPush, Urgency};
use super::{GitError, GitErrorKind, Output, Own, RemoteRef, Room, Ticket, ephemeral};
use crate::label::RefName;
use crate::publication::CommitId;
use crate::time::Timestamp;

/// A command that waits for a push gives up after losing this many races for our ref.
const MAX_LEASE_RACES: u32 = 3;
/// The room keeps a deadline even while git runs, because a missed deadline is how it notices that
/// the machine has slept.
const WATCH_GIT: Duration = Duration::from_secs(30);
/// How many different suffixes for a name can be cut from one key.
const SUFFIXES: usize = 16;

impl Room {
    pub(super) fn request_publish(&mut self, ticket: Ticket) {
        match &mut self.schedule.running {
            Some(Running::Push(push)) if self.schedule.unpushed.is_none() => {
                push.tickets.push(ticket)
            }
            _ => self.schedule.push_tickets.push(ticket),
        }
    }

    pub(super) fn refs_deleted(&mut self, names: &[RefName]) {
        if !self.speaks() && names.contains(&self.name()) {
            // Members drop our key with our ref, so a later `up` joins as a newcomer does.
            self.own.set_accepted(false);
            self.replace_content_key();
        }
        let remaining = self
            .roster
            .refs()
            .keys()
            .filter(|name| !names.contains(name))
            .cloned()
            .collect();
        self.roster.end_memberships(&remaining, self.now);
        self.review_links(self.own.fetched_at().unwrap_or_default());
        self.revision += 1;
    }

    /// Starts what is due, and returns when to look again.
    pub(super) fn start_git(&mut self, census: Census) -> Option<Timestamp> {
        if !self.speaks() && !self.schedule.push_tickets.is_empty() {
            let tickets = take(&mut self.schedule.push_tickets);
            self.complete(tickets, &Ok(()));
        }
        if self.schedule.running.is_some() {
            return Some(self.now + WATCH_GIT);
        }
        let fetch_at = self
            .schedule
            .fetch_due(&self.own, census, self.speaks(), self.now);
        let push_at = if self.speaks() {
            self.schedule.push_due(&self.own, census, self.now)
        } else {
            None
        };
        // A fetch goes first, since it may remove a member who must not read the push.
        if fetch_at.is_some_and(|due| due <= self.now) {
            self.start_fetch();
        } else if push_at.is_some_and(|due| due <= self.now) {
            self.start_push(census);
        } else {
            return fetch_at.into_iter().chain(push_at).min();
        }
        Some(self.now + WATCH_GIT)
    }

    fn start_fetch(&mut self) {
        self.schedule.extra_fetch_at = None;
        self.planner.pending.begin_fetch();
        self.schedule.running = Some(Running::Fetch {
            began: self.now,
            tickets: take(&mut self.schedule.fetch_tickets),
        });
        let names = self.roster.refs().keys();
        let known = names
            .filter_map(|name| Some((name.clone(), self.roster.commit_read(name)?.clone())))
            .collect();
        self.outputs.push_back(Output::Fetch { known });
    }

    pub(super) fn finish_fetch(&mut self, result: Result<Vec<RemoteRef>, GitError>) {
        let Some(Running::Fetch { began, mut tickets }) = self.schedule.running.take() else {
            return;
        };
        self.schedule.has_tried_fetch = true;
        self.note_fetch_for_takes(result.as_deref().ok());
        let outcome = result.map(|refs| self.apply_fetch(refs, began));
        let previous = self.schedule.fetch_failure.take();
        if let Err(error) = &outcome {
            // A push needs the same remote and cannot go without this fetch, so it fails too.
            self.schedule.must_fetch = true;
            tickets.append(&mut self.schedule.push_tickets);
            self.schedule.fetch_failure = Some(Failure::after(previous, error.clone(), self.now));
        }
        self.complete(tickets, &outcome);
    }

    fn apply_fetch(&mut self, refs: Vec<RemoteRef>, began: Timestamp) {
        let changed = self.own.fetched_at().unwrap_or_default().min(self.now)..=self.now;
        let present = refs.iter().map(|fetched| fetched.name.clone()).collect();
        let known: BTreeSet<_> = self.roster.members().keys().copied().collect();
        let Found {
            our_refs,
            journals,
            floor,
        } = self.roster.apply_fetch(refs, self.own.identity(), changed);
        // A member whose ref has lapsed may have left entries. Its team still reads them, but a
        // newcomer does not.
        if self.own.fetched_at().is_none() {
            self.roster.end_memberships(&present, self.now);
        }
        for record in &journals {
            self.read_journal(record);
        }
        self.roster.end_memberships(&present, self.now);
        // A new member's grant is pushed at once, unless it is a CI job, since those may come every
        // minute.
        let mut newcomers = self
            .roster
            .members()
            .iter()
            .filter(|(key, _)| !known.contains(key));
        if self.own.accepted()
            && newcomers.any(|(_, member)| !ephemeral::is_named_in(&member.card_additions))
        {
            self.schedule.mark_unpushed(Urgency::Newcomer);
        }
        self.own.note_fetch(began);
        self.schedule.must_fetch = false;
        for found in &our_refs {
            self.examine_own_ref(found);
        }
        self.review_reminders(floor, began);
        if !self.holds_own_ref() {
            self.schedule.mark_unpushed(Urgency::NextPush);
        }
        self.review_links(began);
    }

    /// A card with our key that we did not write means that our state was restored or copied.
    fn examine_own_ref(&mut self, found: &OwnRef) {
        let card = found.card;
        if self.own.wrote(card) {
            if self.own.is_behind(card) {
                self.schedule.mark_unpushed(Urgency::NextPush);
            }
            return;
        }
        let happened_before = self.own.overtake(card, self.now);
        if happened_before || found.name != self.name() {
            self.take_new_keys();
        } else {
            self.recover_journal(found);
            self.replace_content_key();
        }
    }

    /// Leaves our identity and its ref to the other copy, which from now on is a peer.
    fn take_new_keys(&mut self) {
        for name in self.own_refs() {
            self.roster.forget_commit(&name);
        }
        self.drop_links();
        self.leave_takes_to_copy();
        let former = std::mem::replace(&mut self.own, Own::generate(self.now, &mut self.rng));
        self.author.forget_records();
        self.post_unsent_again(former.identity().key());
        self.schedule.must_fetch = true;
        self.outputs
            .push_back(Output::Rekeyed(self.own.identity().key()));
    }

    fn own_refs(&self) -> Vec<RefName> {
        let us = self.own.identity().key();
        let ours = |holder: &Holder| matches!(holder, Holder::Card(key) | Holder::Lapsed(key) if *key == us);
        self.roster
            .refs()
            .iter()
            .filter(|(_, entry)| ours(&entry.holder))
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn holds_own_ref(&self) -> bool {
        let entry = self.roster.refs().get(&self.name());
        entry.is_some_and(
            |entry| matches!(entry.holder, Holder::Card(key) if key == self.own.identity().key()),
        )
    }

    /// The name that we have, or would take: the label, unless another machine is using it.
    pub fn name(&self) -> RefName {
        let label = RefName::from_label(&self.settings.label);
        let us = self.own.identity().key();
        let suffixed = (0..SUFFIXES).map(|attempt| label.suffixed(us, attempt));
        let first = self.own.claimed(&label).unwrap_or(&label).clone();
        let mut candidates = std::iter::once(first).chain(suffixed);
        candidates
            .find(|name| !self.roster.is_taken(name, us, self.now))
            .unwrap_or_else(|| RefName(us.to_string()))
    }

    fn start_push(&mut self, census: Census) {
        let name = self.name();
        let lease = self.roster.commit(&name).cloned();
        if self.own.accepted() && !self.holds_own_ref() {
            // Members who saw us gone have dropped our key. Fresh grants make them look again.
            self.replace_content_key();
            self.refresh_records();
        }
        let outlived_link = take(&mut self.schedule.outlived_link);
        let (card, publication) = self.publication(&name, outlived_link);
        self.own
            .claim(name.clone(), RefName::from_label(&self.settings.label));
        let urgency = self.schedule.unpushed.take().unwrap_or(Urgency::Routine);
        let tickets = take(&mut self.schedule.push_tickets);
        // A command's push goes out whatever the budget says, so it must not use up the pushes that
        // are reserved for urgent changes.
        let charged_as = if tickets.is_empty() {
            Urgency::Awaited
        } else {
            Urgency::Routine
        };
        self.own
            .begin_push(card, self.now, census.push_rate(charged_as));
        self.schedule.push_began_at = Some(self.now);
        self.planner.pending.begin_push();
        let goodbye = !self.settings.up;
        let push = RunningPush {
            name: name.clone(),
            card,
            goodbye,
            outlived_link,
            urgency,
            tickets,
        };
        self.schedule.running = Some(Running::Push(push));
        // Someone may have joined, and be waiting for our grant before it can link.
        if self.settings.up && !census.all_linked {
            self.schedule.fetch_by(self.now);
        }
        self.outputs.push_back(Output::Push {
            name,
            lease,
            publication,
            at: self.now,
        });
    }

    pub(super) fn finish_push(&mut self, result: Result<CommitId, GitError>) {
        let Some(Running::Push(mut push)) = self.schedule.running.take() else {
            return;
        };
        if self.planner.pending.end_push(result.is_ok()) {
            self.schedule.fetch_by(self.now);
        }
        let outcome = match result {
            Ok(commit) => {
                self.confirm_push(&push, commit);
                Ok(())
            }
            Err(error) => Err(self.retry_push(&mut push, error)),
        };
        self.complete(push.tickets, &outcome);
    }

    fn confirm_push(&mut self, push: &RunningPush, commit: CommitId) {
        let was_absent = !self.holds_own_ref();
        self.roster.note_card(
            &push.name,
            commit,
            self.own.identity().key(),
            push.card,
            self.now,
        );
        self.own.confirm_push(push.card, self.now);
        self.journal_pushed();
        self.schedule.push_failure = None;
        if push.goodbye && !self.settings.up {
            self.own.set_owes_goodbye(false);
        }
        if was_absent {
            self.send_grants(self.author.grants.values().cloned().collect());
        }
        // Our other refs are left from a former label.
        for name in self.own_refs() {
            if name != push.name
                && let Some(lease) = self.roster.commit(&name).cloned()
            {
                self.outputs.push_back(Output::Delete { name, lease });
            }
        }
    }

    fn retry_push(&mut self, push: &mut RunningPush, error: GitError) -> GitError {
        let failure = Failure::after(self.schedule.push_failure.take(), error.clone(), self.now);
        self.schedule
            .mark_unpushed(push.urgency.clamp(Urgency::NextPush, Urgency::Awaited));
        self.schedule.outlived_link |= push.outlived_link;
        match error.kind {
            GitErrorKind::StaleLease => {
                self.own.lose_race(push.card);
                self.schedule.must_fetch = true;
                if failure.count < MAX_LEASE_RACES {
                    self.schedule.push_tickets.append(&mut push.tickets);
                }
            }
            GitErrorKind::Refused | GitErrorKind::Authentication if !self.holds_own_ref() => {
                self.own.set_accepted(false);
            }
            _ => {}
        }
        self.schedule.push_failure = Some(failure);
        error
    }

    fn complete(&mut self, tickets: Vec<Ticket>, outcome: &Result<(), GitError>) {
        for ticket in tickets {
            self.outputs
                .push_back(Output::Done(ticket, outcome.clone()));
        }
        self.revision += 1;
    }
}
