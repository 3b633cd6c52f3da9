//! Keeps the plan, the room's shared checklist, in step between the members.
//!
//! `acts` has what sessions do to it, `takes` decides when a session has won or lost a task that it
//! tried to take, and `view` lists it.

mod acts;
mod takes;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use self::takes::Pending;
use super::schedule::Urgency;
use super::{Room, Status};
use crate::addition::Tag;
use crate::identity::MachineKey;
use crate::plan::records::Listing;
use crate::plan::{Plan, StoredPlan, TaskId};
use crate::record::Version;
use crate::time::Timestamp;

/// Expired tasks are hidden at once, and dropped this much later at most.
const REVIEW_EVERY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Planner {
    pub plan: Plan,
    /// What each member has published about tasks and moves.
    listings: BTreeMap<MachineKey, Listing>,
    /// The versions of the two records from which each listing was read.
    read: BTreeMap<MachineKey, [Option<Version>; 2]>,
    /// Machines that are not members, but whose refs are still there.
    lapsed: BTreeSet<MachineKey>,
    members: Vec<MachineKey>,
    /// When the takes were last judged. This is `None` once the plan has changed.
    reviewed_at: Option<Timestamp>,
    /// The tasks that a session here holds, or has yet to hear about.
    ours: BTreeSet<TaskId>,
    pub pending: Pending,
    /// The tasks that our card hints at.
    hinted: BTreeSet<TaskId>,
    left_out: usize,
}

impl Planner {
    pub(super) fn restore(stored: StoredPlan) -> Self {
        Self {
            plan: Plan::restore(stored),
            ..Self::default()
        }
    }
}

impl Room {
    /// Reads what members have published, judges our takes by it, and brings our own records up to
    /// date.
    pub(super) fn tend_plan(&mut self) {
        self.read_listings();
        let is_current = |at| (at..at + REVIEW_EVERY).contains(&self.now);
        let needs_review = !self.planner.reviewed_at.is_some_and(is_current);
        if needs_review {
            self.judge_takes();
        }
        if self.confirm_takes() || needs_review {
            self.planner.plan.prune(self.now);
            self.write_plan_records();
            self.planner.reviewed_at = Some(self.now);
            if !self.planner.plan.histories().is_empty() {
                self.revision += 1;
            }
        }
    }

    fn read_listings(&mut self) {
        let planner = &mut self.planner;
        let members = self.roster.members();
        let lapsed = self.roster.lapsed_keys();
        if !planner.members.iter().eq(members.keys()) || planner.lapsed != lapsed {
            if members
                .keys()
                .any(|key| planner.members.binary_search(key).is_err())
            {
                planner.plan.carry_held_takes();
            }
            planner.members = members.keys().copied().collect();
            planner.lapsed = lapsed;
            planner.listings.retain(|key, _| members.contains_key(key));
            planner.read.retain(|key, _| members.contains_key(key));
            planner.reviewed_at = None;
        }
        for (&key, member) in members {
            let tags = [Tag::TASKS, Tag::MOVES];
            let versions = tags.map(|tag| member.added.version(tag));
            if planner.read.get(&key).copied().unwrap_or_default() != versions {
                let records = tags.iter().filter_map(|tag| member.added.get(*tag));
                planner
                    .listings
                    .insert(key, Listing::read(records, &mut planner.plan, self.now));
                planner.read.insert(key, versions);
                planner.reviewed_at = None;
            }
            let is_active = member.status(self.now) != Status::Offline;
            if let Some(listing) = planner.listings.get_mut(&key)
                && listing.is_active != is_active
            {
                listing.is_active = is_active;
                planner.reviewed_at = None;
            }
        }
    }

    fn write_plan_records(&mut self) {
        let us = self.own.identity().key();
        let consents = self.consents();
        let planner = &mut self.planner;
        let adding = &mut self.author.adding;
        let records = planner.plan.records(us, &planner.listings, self.now);
        planner.hinted = records.held_tasks;
        planner.left_out = records.left_out;
        let tasks_changed = adding.set_for_plan(Tag::TASKS, records.tasks);
        let moves_changed = adding.set_for_plan(Tag::MOVES, records.moves);
        if tasks_changed || moves_changed {
            self.schedule.mark_unpushed(Urgency::UnlessLinked);
        }
        // Consents are not worth a push, because by git the taker's own push and fetch are quicker.
        if let Some(consents) = consents {
            adding.set_for_plan(Tag::CONSENTS, consents);
        }
    }

    /// Whether a machine's takes count. A machine whose membership has only lapsed may still be at
    /// work.
    fn stays(&self, key: MachineKey) -> bool {
        key == self.own.identity().key()
            || self.roster.members().contains_key(&key)
            || self.planner.lapsed.contains(&key)
    }

    pub(super) fn skipped_statements(&self, key: MachineKey) -> usize {
        self.planner
            .listings
            .get(&key)
            .map_or(0, |listing| listing.skipped)
    }
}
