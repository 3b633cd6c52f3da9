//! When to fetch and when to push.
//!
//! GitHub recommends at most 6 pushes a minute and 15 reads a second for a repository, and real
//! work shares that. So a room takes 2 reads a second and, up to 40 machines, 4 pushes a minute.
//! Routine changes could use all of those pushes, so a machine reserves some for urgent changes.

use std::time::Duration;

use super::member::{Status, Via};
use super::{GitError, GitErrorKind, Own, Ticket};
use crate::budget::{Budget, Rate};
use crate::label::RefName;
use crate::record::Version;
use crate::time::Timestamp;

const PUSH_INTERVAL_PER_MACHINE: Duration = Duration::from_secs(15);
const PUSH_BURST: u32 = 3;
/// Even with an idle reader's polling interval added, this is within the time for which a machine
/// stays recent.
const MAX_PUSH_INTERVAL: Duration = Duration::from_secs(10 * 60);
const KEEP_ALIVE: Duration = Duration::from_secs(5 * 60);
const RENEWAL: Duration = Duration::from_secs(24 * 3600);

const POLL_PER_MACHINE: Duration = Duration::from_millis(500);
const POLL_BUSY: Duration = Duration::from_secs(15);
const POLL_LINKED: Duration = Duration::from_secs(60);
const POLL_IDLE: Duration = Duration::from_secs(180);
/// A larger room polls more slowly than [`POLL_BUSY`] to spare the host, so its grants keep to the budget too.
const MAX_ROOM_FOR_PROMPT_GRANTS: u32 =
    (POLL_BUSY.as_millis() / POLL_PER_MACHINE.as_millis()) as u32;
const ATTENTION_LASTS: Duration = Duration::from_secs(120);
/// Limits the fetches that grants from unknown keys can cause. Checks on members whose links have
/// broken have a budget of the same size.
const EXTRA_FETCHES: Rate = Rate {
    interval: Duration::from_secs(10),
    burst: 6,
};

const FIRST_RETRY: Duration = Duration::from_secs(5);
const MAX_RETRY: Duration = Duration::from_secs(180);
const RETRY_REFUSED: Duration = Duration::from_secs(10 * 60);
/// Repeated attempts can lock an account, or blink a security key all day.
const RETRY_AUTHENTICATION: Duration = Duration::from_secs(60 * 60);

/// The figures of a room that its load on the git host depends on.
#[derive(Clone, Copy)]
pub(super) struct Census {
    /// How many machines are live or recent, including this one.
    pub active: u32,
    /// There are other active machines, and a link reaches each.
    pub all_linked: bool,
    /// A relay reaches another machine, so a newcomer's grant would reach us without a poll.
    pub is_relayed: bool,
    pub has_sessions: bool,
    /// This machine lasts for one job, so others remove its ref if it falls silent.
    pub is_ephemeral: bool,
}

impl Census {
    pub(super) fn of(machines: &[(Status, Via)], has_sessions: bool, is_ephemeral: bool) -> Self {
        let count = |wanted| {
            machines
                .iter()
                .filter(|(status, _)| *status == wanted)
                .count() as u32
        };
        let live = count(Status::Live);
        let recent = count(Status::Recent);
        let is_relayed = machines.iter().any(|(_, via)| *via == Via::Relay);
        Self {
            active: 1 + live + recent,
            all_linked: live > 0 && recent == 0,
            is_relayed,
            has_sessions,
            is_ephemeral,
        }
    }

    /// The part of the budget that a push of this urgency may use.
    pub(super) fn push_rate(self, urgency: Urgency) -> Rate {
        // A small room reserves fewer pushes, because it earns the next one soon, and a machine
        // that is alone has nobody to answer.
        let reserved: u32 = match self.active {
            ..=1 => 0,
            2..=3 => 1,
            _ => 2,
        };
        let off_limits = match urgency {
            Urgency::UnlessLinked | Urgency::Routine => reserved,
            Urgency::NextPush => reserved.saturating_sub(1),
            Urgency::Awaited | Urgency::Newcomer => 0,
        };
        let interval = (PUSH_INTERVAL_PER_MACHINE * self.active).min(MAX_PUSH_INTERVAL);
        Rate {
            interval,
            burst: PUSH_BURST - off_limits,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    /// An edit, which may wait for the keep-alive while links carry it to everyone.
    UnlessLinked,
    /// A note, or a session's start or end.
    Routine,
    /// What keeps the room together, such as a grant, an address or a sign of life.
    NextPush,
    /// Someone waits for it, as for a question, an answer or a take. It may use the reserved
    /// pushes.
    Awaited,
    /// The grant for a new member, who reads nothing of ours until then. It does not wait for the budget,
    /// since a team tends to join all at once, and each machine joins only once.
    Newcomer,
}

pub(super) enum Running {
    Fetch {
        began: Timestamp,
        tickets: Vec<Ticket>,
    },
    Push(RunningPush),
}

pub(super) struct RunningPush {
    pub name: RefName,
    pub card: Version,
    pub goodbye: bool,
    pub outlived_link: bool,
    pub urgency: Urgency,
    pub tickets: Vec<Ticket>,
}

pub(super) struct Failure {
    pub error: GitError,
    pub count: u32,
    retry_at: Timestamp,
}

impl Failure {
    pub(super) fn after(previous: Option<Self>, error: GitError, now: Timestamp) -> Self {
        let count = previous
            .filter(|previous| previous.error.kind == error.kind)
            .map_or(1, |previous| previous.count + 1);
        let wait = match error.kind {
            GitErrorKind::StaleLease if count == 1 => Duration::ZERO,
            GitErrorKind::StaleLease | GitErrorKind::Unreachable => {
                (FIRST_RETRY * 2u32.pow(count.min(8) - 1)).min(MAX_RETRY)
            }
            GitErrorKind::Refused => RETRY_REFUSED,
            GitErrorKind::Authentication => RETRY_AUTHENTICATION,
        };
        Self {
            error,
            count,
            retry_at: now + wait,
        }
    }
}

pub(super) struct Schedule {
    /// Git does one thing at a time, so a lease always reflects our own last push.
    pub running: Option<Running>,
    pub fetch_tickets: Vec<Ticket>,
    pub push_tickets: Vec<Ticket>,
    pub unpushed: Option<Urgency>,
    /// The next card should say that we outlived a link.
    pub outlived_link: bool,
    /// Our picture of the remote is too old to push on.
    pub must_fetch: bool,
    /// A fetch has ended since the daemon started, whether or not the remote answered.
    pub has_tried_fetch: bool,
    pub fetch_failure: Option<Failure>,
    pub push_failure: Option<Failure>,
    /// When the last push began. One that failed counts too, since it costs the host as much.
    pub push_began_at: Option<Timestamp>,
    pub watched: bool,
    pub extra_fetch_at: Option<Timestamp>,
    attended_until: Timestamp,
    stranger_budget: Budget,
    check_budget: Budget,
}

/// In a large room, extra fetches are as rare as polls.
fn extra_fetch_rate(members: u32) -> Rate {
    Rate {
        interval: EXTRA_FETCHES.interval.max(POLL_PER_MACHINE * members),
        ..EXTRA_FETCHES
    }
}

impl Default for Schedule {
    /// After a start the room fetches and then pushes, since peers may have taken it for offline
    /// meanwhile.
    fn default() -> Self {
        Self {
            running: None,
            fetch_tickets: Vec::new(),
            push_tickets: Vec::new(),
            unpushed: Some(Urgency::NextPush),
            outlived_link: true,
            must_fetch: true,
            has_tried_fetch: false,
            fetch_failure: None,
            push_failure: None,
            push_began_at: None,
            watched: false,
            extra_fetch_at: None,
            attended_until: Timestamp(0),
            stranger_budget: Budget::default(),
            check_budget: Budget::default(),
        }
    }
}

impl Schedule {
    pub(super) fn mark_unpushed(&mut self, urgency: Urgency) {
        self.unpushed = self.unpushed.max(Some(urgency));
    }

    pub(super) fn attend(&mut self, now: Timestamp) {
        self.attended_until = now + ATTENTION_LASTS;
    }

    pub(super) fn fetch_by(&mut self, when: Timestamp) {
        if self.extra_fetch_at.is_none_or(|planned| when < planned) {
            self.extra_fetch_at = Some(when);
        }
    }

    pub(super) fn is_fetching_since(&self, when: Timestamp) -> bool {
        matches!(self.running, Some(Running::Fetch { began, .. }) if began >= when)
    }

    /// Plans a fetch because an unknown key has sent us a grant, and its card may have just been
    /// pushed.
    pub(super) fn fetch_for_stranger(&mut self, not_before: Timestamp, members: u32) {
        let rate = extra_fetch_rate(members);
        let when = self.stranger_budget.available_at(rate).max(not_before);
        if self.extra_fetch_at.is_none() {
            self.stranger_budget.spend(when, rate);
            self.fetch_by(when);
        }
    }

    /// Returns when the next check on a silent member may run. Checks have a budget, because many
    /// links may break one after another, as when an office loses its network.
    pub(super) fn next_check_at(&self, members: u32) -> Timestamp {
        self.check_budget.available_at(extra_fetch_rate(members))
    }

    /// Plans one fetch, which checks on every member that is in doubt by then.
    pub(super) fn fetch_to_check(&mut self, now: Timestamp, members: u32) {
        if self.extra_fetch_at.is_none_or(|planned| now < planned) {
            self.check_budget.spend(now, extra_fetch_rate(members));
            self.fetch_by(now);
        }
    }

    pub(super) fn forget_times(&mut self) {
        self.stranger_budget = Budget::default();
        self.check_budget = Budget::default();
        self.attended_until = Timestamp(0);
        self.push_began_at = None;
        self.must_fetch = true;
        for failure in [&mut self.fetch_failure, &mut self.push_failure]
            .into_iter()
            .flatten()
        {
            failure.retry_at = Timestamp(0);
        }
        if let Some(Running::Fetch { began, .. }) = &mut self.running {
            *began = Timestamp(0);
        }
    }

    /// `speaks` is false in a room that we only read, which is polled only while someone looks.
    pub(super) fn fetch_due(
        &self,
        own: &Own,
        census: Census,
        speaks: bool,
        now: Timestamp,
    ) -> Option<Timestamp> {
        if !self.fetch_tickets.is_empty() || (self.must_fetch && !self.push_tickets.is_empty()) {
            return Some(now);
        }
        let looking = self.watched || now < self.attended_until;
        if !speaks && !looking {
            return None;
        }
        if let Some(failure) = &self.fetch_failure {
            return Some(failure.retry_at);
        }
        // With direct links alone, a newcomer cannot read our address, so only a poll finds it.
        let interval = if !looking && !census.has_sessions {
            POLL_IDLE
        } else if census.all_linked && census.is_relayed {
            POLL_LINKED
        } else {
            POLL_BUSY
        };
        let poll = match own.fetched_at() {
            Some(last) if !self.must_fetch && last <= now => {
                last + interval.max(POLL_PER_MACHINE * census.active)
            }
            _ => now,
        };
        Some(self.extra_fetch_at.map_or(poll, |extra| extra.min(poll)))
    }

    pub(super) fn push_due(&self, own: &Own, census: Census, now: Timestamp) -> Option<Timestamp> {
        if self.must_fetch {
            return None;
        }
        if !self.push_tickets.is_empty() {
            return Some(now);
        }
        let can_wait = match self.unpushed {
            None => true,
            Some(Urgency::UnlessLinked) => census.all_linked,
            Some(_) => false,
        };
        let longest_silence = if census.has_sessions || census.is_ephemeral {
            KEEP_ALIVE
        } else {
            RENEWAL
        };
        let wanted = match own.pushed_at() {
            Some(last) if can_wait => last + longest_silence,
            _ => now,
        };
        let rate = census.push_rate(self.unpushed.unwrap_or(Urgency::Routine));
        // A push waits for one interval at most, even if the budget is in debt from when the room
        // was larger. A routine push waits until the reserve is left for urgent ones, but for two
        // intervals at most, so that it is never starved.
        let longest_wait = rate.interval * if rate.burst < PUSH_BURST { 2 } else { 1 };
        let latest = |last| last + longest_wait.min(MAX_PUSH_INTERVAL);
        let earned = own.push_budget().available_at(rate);
        let allowed = self
            .push_began_at
            .or(own.pushed_at())
            .map_or(earned, |last| earned.min(latest(last)));
        let is_exempt = self.unpushed == Some(Urgency::Newcomer)
            && !census.all_linked
            && census.active <= MAX_ROOM_FOR_PROMPT_GRANTS;
        let allowed = if is_exempt { now } else { allowed };
        let retries = [&self.fetch_failure, &self.push_failure]
            .into_iter()
            .flatten()
            .map(|failure| failure.retry_at);
        retries.chain([wanted, allowed]).max()
    }
}
