//! What must hold at every moment, whatever the faults.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use presence_proto::addition::Tag;
use presence_proto::identity::MachineKey;
use presence_proto::link::Message;
use presence_proto::publication::Contents;
use presence_proto::record::{Header, Record, Slot, Version};
use presence_proto::room::{Input, Machine, Origin, Output, RECENT_FOR, Status, Stored, Ticket};
use presence_proto::time::Timestamp;

use crate::mail::Mailbox;
use crate::plans::{PlanAudit, Taker};
use crate::secrecy::{Outsiders, Spy};
use crate::world::{MINUTE, SECOND, World};

/// A link's timeout at the relay, and then the slowest message.
const NOT_LIVE_WITHIN: Duration = Duration::from_secs(12 + 3 + 12);
/// A reader's nap that is too short to notice adds up to one idle poll and a little.
const HIDDEN_WITHIN: Duration = RECENT_FOR.saturating_add(Duration::from_secs(4 * 60));
pub const CLOCK_NOTICED_WITHIN: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Audit {
    /// When the last fault so far will be over.
    pub healed_at: Timestamp,
    /// A clock is wrong or the remote has gone back, so a reader dates news by when it came.
    pub dates_are_unreliable: bool,
    pub spy: Spy,
    pub plan: PlanAudit,
    /// Keys whose state was restored or copied, so that they have more than one history.
    pub forked: BTreeSet<MachineKey>,
    pub last_alive: BTreeMap<MachineKey, Timestamp>,
    written: BTreeMap<(MachineKey, Slot, Option<Tag>), Record>,
}

/// Survives a restart, as the disk does.
#[derive(Default)]
pub struct HostAudit {
    pub outsiders: Outsiders,
    pub mailbox: Mailbox,
    pub taker: Taker,
    /// Those that no command asked for, each with the interval that the room's size then allowed.
    pub pushes: Vec<(Timestamp, Duration)>,
    pub fetches: Vec<Timestamp>,
    /// The members that its last push granted its key to.
    granted: BTreeSet<MachineKey>,
    last_news: BTreeMap<MachineKey, Timestamp>,
    /// Or when it first ran on this disk, which may be from before its clock was set.
    pub clock_set_at: Option<Timestamp>,
}

#[derive(Default)]
pub struct ProcessAudit {
    pub tickets: BTreeSet<Ticket>,
    git_is_running: bool,
    revision: u64,
    /// The version and the edit last shown of each key.
    shown: BTreeMap<MachineKey, (Version, Timestamp)>,
}

impl HostAudit {
    pub fn of(disk: &Stored) -> Self {
        Self {
            mailbox: Mailbox::of(&disk.journal),
            ..Self::default()
        }
    }
}

impl Audit {
    pub fn note_fork(&mut self, disk: &Stored) {
        self.forked
            .extend(disk.own.as_ref().map(|own| own.identity().key()));
    }
}

pub fn key_of(machine: &Machine) -> MachineKey {
    let Origin::Signed { key, .. } = machine.origin else {
        unreachable!("nobody here runs Harnery")
    };
    key
}

/// What each of `active` machines earns.
pub fn push_interval(active: usize) -> Duration {
    (15 * SECOND * active as u32).min(10 * MINUTE)
}

/// For an edit or a note, while its machine earns back the pushes that it keeps in hand.
pub fn longest_wait(active: usize) -> Duration {
    (2 * push_interval(active)).min(10 * MINUTE)
}

impl World {
    pub fn audit_clock_change(&mut self, host: usize) {
        self.audit.dates_are_unreliable = true;
        let audit = &mut self.hosts[host].audit;
        audit.clock_set_at = Some(self.now);
        audit.pushes.clear();
    }

    /// A clock that is set just before a sleep cannot be noticed until that ends.
    pub fn audit_sleep(&mut self, host: usize) {
        let host = &mut self.hosts[host];
        if host
            .audit
            .clock_set_at
            .is_some_and(|set_at| self.now <= set_at + CLOCK_NOTICED_WITHIN)
        {
            host.audit.clock_set_at = Some(host.wakes_at);
        }
    }

    pub fn audit_input(&mut self, host: usize, input: &Input) {
        self.tell(format_args!("m{host} <- {}", crate::secrecy::Brief(input)));
        self.note_roster(host, input);
        if matches!(input, Input::Fetched(_) | Input::Pushed(_)) {
            self.process(host).audit.git_is_running = false;
        }
        if let Input::Fetched(Ok(refs)) = input {
            let news = refs.iter().filter(|fetched| fetched.publication.is_some());
            let news = news.map(|fetched| (self.remote.authors[&fetched.commit.0], self.now));
            self.hosts[host].audit.last_news.extend(news);
        }
    }

    pub fn audit_output(&mut self, host: usize, output: &Output) {
        self.audit_secrecy(host, output);
        match output {
            Output::Done(ticket, _) => assert!(self.process(host).audit.tickets.remove(ticket)),
            Output::Send {
                message: Message::Records(records),
                ..
            } => self.audit_records(host, records),
            Output::Rekeyed(_) => {
                // From here on it is another machine, with a budget of its own.
                self.hosts[host].audit.pushes.clear();
                self.hosts[host].audit.mailbox.give_up_key();
            }
            Output::SaveJournal(changes) => self.audit_mail(host, changes),
            Output::Fetch { .. } => self.audit_git(host, output),
            Output::Push {
                name, publication, ..
            } => {
                self.audit_git(host, output);
                let Ok(Contents::Signed { records, .. }) = publication.read(name) else {
                    panic!("m{host} pushes what nobody can read")
                };
                self.audit_records(host, &records);
            }
            _ => {}
        }
    }

    fn audit_records(&mut self, host: usize, records: &[Record]) {
        for record in records {
            self.audit_readers(host, record);
            let Header {
                author,
                slot,
                version,
                ..
            } = *record.header();
            if let Some(last) = self
                .audit
                .written
                .insert((author, slot, record.tag()), record.clone())
            {
                let is_newer = last == *record || last.header().version < version;
                assert!(
                    is_newer || self.audit.forked.contains(&author),
                    "m{host} wrote {slot:?} backwards"
                );
            }
        }
    }

    fn audit_git(&mut self, index: usize, output: &Output) {
        let (now, process) = (self.now, &mut self.process(index).audit);
        assert!(
            !std::mem::replace(&mut process.git_is_running, true),
            "m{index} runs git twice at once"
        );
        let is_asked_for = !process.tickets.is_empty();
        let is_push = matches!(output, Output::Push { .. });
        self.tell(format_args!(
            "m{index} {}",
            if is_push { "pushes" } else { "fetches" }
        ));
        let host = &mut self.hosts[index];
        let members =
            BTreeSet::from_iter(host.room().machines(host.clock(now)).map(|it| key_of(&it)));
        let has_newcomer = is_push && !members.is_subset(&host.audit.granted);
        if is_push {
            host.audit.granted = members;
        }
        if is_asked_for || has_newcomer {
        } else if is_push {
            let others = host
                .room()
                .machines(host.clock(now))
                .filter(|other| other.status != Status::Offline);
            let interval = push_interval(1 + others.count());
            host.audit.pushes.push((now, interval));
            // A burst of three, the first card, and its retry.
            if let Some(last) = host.audit.pushes.last_chunk::<10>() {
                let earned = last.iter().map(|&(_, interval)| interval).min().unwrap() * (10 - 5);
                assert!(
                    now.since(last[0].0) >= earned,
                    "m{index} pushes beyond its budget: {last:?}"
                );
            }
        } else {
            host.audit.fetches.push(now);
            if let Some(last) = host.audit.fetches.last_chunk::<40>() {
                assert!(
                    now.since(last[0]) >= 2 * MINUTE,
                    "m{index} fetches beyond its budget: {last:?}"
                );
            }
        }
    }

    /// After each input.
    pub fn audit_room(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        let (clock, process) = (host.clock(self.now), host.process.as_mut().unwrap());
        let (room, audit) = (&process.room, &mut process.audit);
        host.audit.mailbox.expire(clock);
        assert!(
            !room.needs_tick(clock),
            "m{index} asks for a tick at once, and would spin"
        );
        if host.settings.up {
            self.audit
                .last_alive
                .insert(room.own().identity().key(), self.now);
        }
        if std::mem::replace(&mut audit.revision, room.revision()) == room.revision() {
            return;
        }
        for machine in room.machines(clock) {
            let (key, Some(work)) = (key_of(&machine), machine.work) else {
                continue;
            };
            let (version, edit) = audit.shown.entry(key).or_default();
            let shown = work
                .sessions
                .first()
                .map_or(*edit, |session| session.updated_at);
            assert!(
                machine.version >= *version,
                "m{index} shows an older version of {key:?}"
            );
            assert!(
                shown >= *edit || self.audit.forked.contains(&key),
                "m{index} shows older work of {key:?}"
            );
            (*version, *edit) = (machine.version, shown);
        }
    }

    /// No dead session lingers past its bound.
    pub fn audit_liveness(&mut self) {
        let awake: Vec<_> = (0..self.hosts.len())
            .filter(|&host| self.is_awake(host))
            .collect();
        let alive = awake
            .iter()
            .map(|&host| &self.hosts[host])
            .filter(|host| host.settings.up);
        self.audit
            .last_alive
            .extend(alive.map(|host| (host.key(), self.now)));
        for index in awake {
            let host = &self.hosts[index];
            let clock_set_at = host.audit.clock_set_at.unwrap_or_default();
            if self.now.since(host.wakes_at.max(clock_set_at)) < NOT_LIVE_WITHIN {
                continue;
            }
            for machine in host.room().machines(host.clock(self.now)) {
                let key = key_of(&machine);
                let died_at = self.audit.last_alive[&key];
                let news = host
                    .audit
                    .last_news
                    .get(&key)
                    .copied()
                    .unwrap_or_default()
                    .max(clock_set_at);
                let (since, bound) = match machine.status {
                    Status::Live => (died_at, NOT_LIVE_WITHIN),
                    Status::Recent if self.audit.dates_are_unreliable => {
                        (died_at.max(news), HIDDEN_WITHIN)
                    }
                    Status::Recent => (died_at, HIDDEN_WITHIN),
                    Status::Offline => continue,
                };
                let (dead_for, status) = (self.now.since(since), machine.status);
                assert!(
                    dead_for <= bound,
                    "m{index} shows {key:?} as {status:?} {dead_for:?} after its end"
                );
            }
        }
    }
}
