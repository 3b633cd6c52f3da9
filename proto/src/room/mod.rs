//! One machine's part in one room, as a state machine.
//!
//! Feed it with [`Room::handle`], carry out everything that [`Room::poll_output`] yields, in
//! order, and send [`Input::Tick`] at [`Room::deadline`]. Every other method only reads.
//!
//! After an input, the room brings these up to date, in this order:
//!
//! 1. the shared checklist (`plan`);
//! 2. its own records (`author`, `added`, `journal`), of which `sealing` decides what is public;
//! 3. its links (`links`), and the timers for members that no link reaches (`unlinked`);
//! 4. its fetches and pushes (`carrier`), by the rules in `schedule`.
//!
//! `own` holds what it knows of itself, and `roster` and `member` what it knows of others.
//! `reminders` repairs a machine whose versions have gone backwards, and `ephemeral` clears up
//! after machines that last for one job.

mod added;
mod author;
mod carrier;
mod ephemeral;
mod io;
mod journal;
mod links;
mod member;
mod own;
mod plan;
mod reminders;
mod roster;
mod schedule;
mod sealing;
mod unlinked;
mod view;

use std::collections::VecDeque;
use std::time::Duration;

use rand::{CryptoRng, RngExt};

pub use self::added::Skipped;
use self::author::Author;
pub use self::ephemeral::{ABANDONED_AFTER, Left};
pub use self::io::*;
use self::links::Links;
pub use self::member::{Member, RECENT_FOR, Status, Via};
pub use self::own::Own;
use self::plan::Planner;
use self::roster::Roster;
pub use self::roster::{MEMBERSHIP_LAPSES_AFTER, RefEntry};
use self::schedule::{Census, Schedule, Urgency};
pub use self::view::{Machine, Origin, Problem};
use crate::journal::Journal;
use crate::time::Timestamp;

/// An input this long after our deadline means that the machine was asleep.
const OVERSLEPT: Duration = Duration::from_secs(30);

pub struct Room {
    settings: Settings,
    withholds_public: bool,
    own: Own,
    author: Author,
    roster: Roster,
    journal: Journal,
    planner: Planner,
    links: Links,
    schedule: Schedule,
    rng: Box<dyn CryptoRng>,
    now: Timestamp,
    deadline: Option<Timestamp>,
    /// These go ahead of every other output.
    answers: VecDeque<Answer>,
    /// These go ahead of all `outputs`, so that nothing is sent that a crash could forget.
    saves: VecDeque<Output>,
    outputs: VecDeque<Output>,
    /// The status of each machine after the last input. Time alone can change a status, and
    /// comparing with this shows when it has.
    statuses: Vec<(Status, Via)>,
    revision: u64,
}

impl Room {
    /// Every key and nonce is drawn from `rng` as it is needed. With a seeded generator the room repeats exactly.
    /// With the system's own, two resumes of one virtual machine's snapshot repeat no nonce.
    pub fn new(
        settings: Settings,
        stored: Stored,
        mut rng: impl CryptoRng + 'static,
        now: Timestamp,
    ) -> Self {
        let own = stored
            .own
            .map_or_else(|| Own::generate(now, &mut rng), Own::resume);
        // The clock may have been set back since the last run, or just before a kill that left the roster unsaved.
        let heard_at = stored.members.values().map(|member| member.heard_at).max();
        let last_seen = own
            .fetched_at()
            .max(own.pushed_at())
            .max(heard_at)
            .unwrap_or(now)
            .max(now);
        Self {
            author: Author::default(),
            roster: Roster::restore(stored.refs, stored.members),
            journal: Journal::restore(stored.journal, now),
            planner: Planner::restore(stored.plan),
            links: Links::default(),
            schedule: Schedule::default(),
            withholds_public: false,
            settings,
            own,
            rng: Box::new(rng),
            now: last_seen,
            deadline: Some(now),
            answers: VecDeque::new(),
            saves: VecDeque::new(),
            outputs: VecDeque::new(),
            statuses: Vec::new(),
            revision: 0,
        }
    }

    pub fn handle(&mut self, input: impl Into<AnyInput>, now: Timestamp) {
        let input = input.into();
        // These two give the room nothing to send, and the caller relies on nothing else changing.
        if matches!(
            input,
            AnyInput::Content(Content::DraftEntry(_)) | AnyInput::Plain(Input::OutcomeTold(..))
        ) {
            self.apply(input, now);
            return;
        }
        self.advance_clock(now);
        self.apply(input, now);
        self.settle();
    }

    fn apply(&mut self, input: AnyInput, now: Timestamp) {
        match input {
            AnyInput::Plain(input) => self.apply_plain(input, now),
            AnyInput::Content(content) => self.apply_content(content, now),
        }
    }

    fn apply_content(&mut self, content: Content, now: Timestamp) {
        match content {
            Content::Work(work, added) => {
                self.change_added(added);
                self.change_work(work);
            }
            Content::DraftEntry(new) => {
                let drafted = self.draft(*new, now).map(Box::new);
                self.answers.push_back(Answer::Drafted(drafted));
            }
            Content::PostEntry(held) => self.add_own_entry(*held),
            Content::AddTasks(drafts) => {
                let added = self.add_tasks(&drafts);
                self.answers.push_back(Answer::TasksAdded(added));
            }
            Content::FinishTask(id, session, work) => {
                let finished = self.finish_task(id, session, work);
                self.answers.push_back(Answer::TaskMoved(finished));
            }
        }
    }

    fn apply_plain(&mut self, input: Input, now: Timestamp) {
        match input {
            Input::Tick => {}
            Input::Settings(settings) => self.change_settings(settings),
            Input::Addresses(addresses) => self.change_addresses(addresses),
            Input::Attention => self.schedule.attend(now),
            Input::Watched(watched) => self.schedule.watched = watched,
            Input::Fetch(ticket) => self.schedule.fetch_tickets.push(ticket),
            Input::Publish(ticket) => self.request_publish(ticket),
            Input::Fetched(result) => self.finish_fetch(result),
            Input::Pushed(result) => self.finish_push(result),
            Input::Deleted(names) => self.refs_deleted(&names),
            Input::LinkUp { link, end, dialled } => self.link_up(link, end, dialled),
            Input::LinkDown(link) => self.link_down(link),
            Input::Received { link, message } => self.receive(link, message),
            Input::DialFailed(key) => self.dial_failed(key),
            Input::StrangerDialled(key) => self.stranger_dialled(key),
            Input::Flush => self.roster.save_now(now),
            Input::WithholdPublic(withholds) => self.withhold_public(withholds),
            Input::MoveTask(id, how) => {
                let moved = self.move_task(id, how);
                self.answers.push_back(Answer::TaskMoved(moved));
            }
            Input::SessionEnded(session) => self.end_takes(&session),
            Input::OutcomeTold(id, session) => self.forget_outcome(id, &session),
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        if let Some(answer) = self.answers.pop_front() {
            return Some(Output::Answer(answer));
        }
        let plan = self.planner.plan.take_unsaved();
        if !plan.is_empty() {
            return Some(Output::SavePlan(plan));
        }
        self.saves.pop_front().or_else(|| self.outputs.pop_front())
    }

    /// Returns `None` when only an input can give the room something to do.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.deadline
    }

    /// Whether the deadline has come, or the clock has been set back so that it never would.
    pub fn needs_tick(&self, now: Timestamp) -> bool {
        now < self.now || self.deadline.is_some_and(|deadline| deadline <= now)
    }

    fn advance_clock(&mut self, now: Timestamp) {
        if self
            .deadline
            .is_some_and(|deadline| now > deadline + OVERSLEPT)
        {
            // The links are dropped before the clock moves on, because the old time is when we last
            // knew that the peers were there.
            self.drop_links();
            self.schedule.fetch_by(now);
        }
        if now + OVERSLEPT < self.now {
            // The clock has been set back. Deadlines from before that would stall us for as long as
            // it was wrong.
            self.own.forget_times(now);
            self.author.forget_times();
            self.roster.rewind(now);
            self.schedule.forget_times();
        }
        self.now = now;
    }

    fn change_settings(&mut self, settings: Settings) {
        if settings == self.settings {
            return;
        }
        if self.settings.up != settings.up {
            self.own.set_owes_goodbye(!settings.up);
            self.give_back_takes();
        }
        self.settings = settings;
        self.schedule.mark_unpushed(Urgency::NextPush);
        self.author.invalidate();
        self.revision += 1;
    }

    fn settle(&mut self) {
        self.tend_plan();
        let author_at = self.refresh_records();
        let journal_at = self.tend_journal();
        let links_at = self.tend_links();

        let (statuses, expiry) = self.survey();
        let census = Census::of(&statuses, self.author.has_sessions(), self.is_ephemeral());
        if statuses != self.statuses {
            self.statuses = statuses;
            self.revision += 1;
        }
        let git_at = self.start_git(census);

        self.queue_saves();
        let unlink_at = if self.may_link() {
            self.own.roster_expires_at()
        } else {
            None
        };
        self.deadline = [
            author_at,
            journal_at,
            links_at,
            git_at,
            self.roster.save_at(),
            expiry,
            unlink_at,
        ]
        .into_iter()
        .flatten()
        .min();
    }

    /// Saves stay in the order in which they were made, so that the store ends with the latest.
    fn queue_saves(&mut self) {
        let roster = self.roster.take_unsaved(self.now);
        let (own_before, own_after) = self.own.take_unsaved(roster.is_some());
        if let Some(own) = own_before {
            self.saves.push_back(Output::SaveOwn(Box::new(own)));
        }
        if let Some(changes) = self.journal.take_unsaved() {
            self.saves.push_back(Output::SaveJournal(changes));
        }
        if let Some(changes) = roster {
            self.saves.push_back(Output::SaveRoster(changes));
        }
        if let Some(own) = own_after {
            self.saves.push_back(Output::SaveOwn(Box::new(own)));
        }
    }

    /// Returns the status of each machine, and when the first recent one goes offline. It finds
    /// both in one pass, because it runs after every input.
    fn survey(&self) -> (Vec<(Status, Via)>, Option<Timestamp>) {
        let mut statuses = Vec::with_capacity(self.statuses.len());
        let mut offline_at = Vec::new();
        for machine in self.machines(self.now) {
            statuses.push((machine.status, machine.via));
            if machine.status == Status::Recent {
                offline_at.push(machine.heard_at + RECENT_FOR);
            }
        }
        (statuses, offline_at.into_iter().min())
    }

    fn jitter(&mut self, up_to: Duration) -> Duration {
        up_to.mul_f64(self.rng.random())
    }
}
