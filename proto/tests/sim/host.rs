//! A machine: its disk and clock, and a daemon that drives a `Room` as the real one does.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use presence_proto::identity::MachineKey;
use presence_proto::journal::StoredJournal;
use presence_proto::room::{Input, Output, Room, Settings, Stored, Ticket};
use presence_proto::state::Work;
use presence_proto::time::Timestamp;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::audit::{HostAudit, ProcessAudit};
use crate::network::{End, Frame};
use crate::remote::GitRequest;
use crate::world::{Event, MILLISECOND, SECOND, World};

pub struct Host {
    pub settings: Settings,
    pub relays: Vec<usize>,
    pub work: Work,
    pub address: SocketAddr,
    pub disk: Stored,
    pub backup: Option<Stored>,
    /// How far its clock is ahead, in milliseconds.
    pub skew: i64,
    /// Only ends in the same zone reach each other. The remote is in zone 0.
    pub zone: u8,
    pub wakes_at: Timestamp,
    /// It has lost push access, but still fetches and links.
    pub revoked: bool,
    pub process: Option<Process>,
    pub audit: HostAudit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Pid {
    pub host: usize,
    run: u64,
}

pub struct Process {
    pub pid: Pid,
    pub room: Room,
    /// Replaced, with all its links, when the key changes or the room may no longer link.
    pub endpoint: Option<Endpoint>,
    /// It is killed instead of carrying out the output after these.
    pub outputs_left: Option<u32>,
    pub audit: ProcessAudit,
    tick_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Endpoint {
    pub key: MachineKey,
    id: u64,
}

pub enum HostEvent {
    Input(Input),
    Tick,
    DialRelay(Endpoint, usize),
    Dial(Option<Endpoint>, MachineKey, Vec<SocketAddr>),
}

impl Host {
    pub fn clock(&self, now: Timestamp) -> Timestamp {
        Timestamp(now.0.saturating_add_signed(self.skew))
    }

    #[track_caller]
    pub fn room(&self) -> &Room {
        &self.process.as_ref().expect("a running daemon").room
    }

    pub fn key(&self) -> MachineKey {
        self.room().own().identity().key()
    }

    pub fn endpoint(&self) -> Option<Endpoint> {
        self.process.as_ref()?.endpoint
    }
}

impl World {
    pub fn is_awake(&self, host: usize) -> bool {
        self.hosts[host].process.is_some() && self.hosts[host].wakes_at <= self.now
    }

    pub fn start(&mut self, index: usize) {
        let (pid, seed) = (
            Pid {
                host: index,
                run: self.fresh_id(),
            },
            self.rng.random(),
        );
        let host = &mut self.hosts[index];
        let room = Room::new(
            host.settings.clone(),
            reread(&host.disk),
            StdRng::from_seed(seed),
            host.clock(self.now),
        );
        let audit = ProcessAudit::default();
        host.audit.clock_set_at.get_or_insert(self.now);
        host.process = Some(Process {
            pid,
            room,
            endpoint: None,
            outputs_left: None,
            audit,
            tick_at: None,
        });
        let addresses = vec![host.address];
        self.tell(format_args!(
            "m{index} starts as {:?}",
            self.hosts[index].key()
        ));
        self.hand_over_work(index);
        self.input(index, Input::Addresses(addresses));
    }

    pub fn kill(&mut self, host: usize) {
        self.tell(format_args!("m{host} is gone"));
        self.hosts[host].process = None;
        self.abandon_pipes(End::Host(host));
    }

    pub fn stop(&mut self, host: usize) {
        self.input(host, Input::Flush);
        self.close_pipes(End::Host(host));
        self.kill(host);
    }

    /// A user's command that waits for git.
    pub fn command(&mut self, host: usize, request: fn(Ticket) -> Input) {
        let ticket = Ticket(self.fresh_id());
        if let Some(process) = &mut self.hosts[host].process {
            process.audit.tickets.insert(ticket);
            self.input(host, request(ticket));
        }
    }

    pub fn host_event(&mut self, pid: Pid, event: HostEvent) {
        let host = &mut self.hosts[pid.host];
        let (clock, wakes_at) = (host.clock(self.now), host.wakes_at);
        let Some(process) = host.process.as_mut().filter(|process| process.pid == pid) else {
            return;
        };
        if wakes_at > self.now {
            return self.at(wakes_at, Event::Host(pid, event));
        }
        match event {
            HostEvent::Input(input) => self.input(pid.host, input),
            HostEvent::Tick if process.tick_at.take_if(|due| *due <= self.now).is_none() => {}
            HostEvent::Tick if process.room.needs_tick(clock) => self.input(pid.host, Input::Tick),
            HostEvent::Tick => self.plan_tick(pid.host),
            HostEvent::DialRelay(from, relay) if process.endpoint == Some(from) => {
                self.dial_relay(pid, from, relay)
            }
            HostEvent::DialRelay(..) => {}
            HostEvent::Dial(from, key, addresses) => self.dial(pid, from, key, &addresses),
        }
    }

    pub fn input(&mut self, index: usize, input: Input) {
        if self.hosts[index].process.is_some() {
            self.audit_input(index, &input);
            self.act(index, |room, clock| room.handle(input, clock));
        }
    }

    /// Changes a running room, and carries out what follows.
    pub fn act(&mut self, index: usize, change: impl FnOnce(&mut Room, Timestamp)) {
        let Some(pid) = self.hosts[index]
            .process
            .as_ref()
            .map(|process| process.pid)
        else {
            return;
        };
        let clock = self.hosts[index].clock(self.now);
        change(&mut self.process(index).room, clock);
        self.end_takes(index);
        while let Some(output) = self.process(index).room.poll_output() {
            match &mut self.process(index).outputs_left {
                Some(0) => return self.kill(index),
                Some(left) => *left -= 1,
                None => {}
            }
            self.audit_output(index, &output);
            self.carry_out(pid, output);
        }
        self.audit_plan(index);
        self.audit_room(index);
        self.plan_tick(index);
        self.tend_endpoint(pid);
    }

    pub fn process(&mut self, host: usize) -> &mut Process {
        self.hosts[host].process.as_mut().expect("a running daemon")
    }

    fn carry_out(&mut self, pid: Pid, output: Output) {
        let (host, us) = (&mut self.hosts[pid.host], End::Host(pid.host));
        match output {
            Output::SaveOwn(own) => host.disk.own = Some(*own),
            Output::SaveRoster(changes) => {
                write_rows(&mut host.disk.refs, changes.refs);
                write_rows(&mut host.disk.members, changes.members);
            }
            Output::SaveJournal(changes) => {
                write_rows(&mut host.disk.journal.entries, changes.entries);
                host.disk.journal.bookmarks = Some(changes.bookmarks);
            }
            Output::SavePlan(changes) => write_rows(&mut host.disk.plan, Vec::from_iter(changes)),
            Output::Fetch { known } => self.run_git(pid, GitRequest::Fetch { known }),
            Output::Push {
                name,
                lease,
                publication,
                ..
            } => {
                let key = host.key();
                self.run_git(
                    pid,
                    GitRequest::Push {
                        name,
                        lease,
                        publication,
                        key,
                    },
                );
            }
            Output::Delete { name, lease } => self.run_git(pid, GitRequest::Delete { name, lease }),
            Output::Send { link, message } => self.send(link, us, Frame::Message(message.encode())),
            Output::Close(link) => self.close(link, us),
            Output::Dial { key, addresses } => {
                let dial = HostEvent::Dial(host.endpoint(), key, addresses);
                self.after(MILLISECOND, SECOND / 4, Event::Host(pid, dial));
            }
            Output::Rekeyed(key) => self.tell(format_args!("m{} is now {key:?}", pid.host)),
            Output::Done(..) => {}
            Output::Answer(_) => unreachable!("whoever asks takes the answer at once"),
        }
    }

    fn plan_tick(&mut self, index: usize) {
        let (host, now) = (&self.hosts[index], self.now);
        if let Some(deadline) = host.room().deadline() {
            self.tick_by(index, now + deadline.since(host.clock(now)));
        }
    }

    pub fn tick_by(&mut self, host: usize, when: Timestamp) {
        let Process { pid, tick_at, .. } = self.process(host);
        if tick_at.is_none_or(|planned| when < planned) {
            *tick_at = Some(when);
            let event = Event::Host(*pid, HostEvent::Tick);
            self.at(when, event);
        }
    }

    fn tend_endpoint(&mut self, pid: Pid) {
        let host = &self.hosts[pid.host];
        let wanted = host.room().may_link().then(|| host.key());
        if wanted == host.endpoint().map(|endpoint| endpoint.key) {
            return;
        }
        let endpoint = wanted.map(|key| Endpoint {
            key,
            id: self.fresh_id(),
        });
        self.close_pipes(End::Host(pid.host));
        self.process(pid.host).endpoint = endpoint;
        let Some(endpoint) = endpoint else { return };
        for relay in self.hosts[pid.host].relays.clone() {
            self.after(
                MILLISECOND,
                SECOND,
                Event::Host(pid, HostEvent::DialRelay(endpoint, relay)),
            );
        }
    }
}

fn write_rows<K: Ord, V>(table: &mut BTreeMap<K, V>, rows: Vec<(K, Option<V>)>) {
    for (key, row) in rows {
        match row {
            Some(row) => table.insert(key, row),
            None => table.remove(&key),
        };
    }
}

/// As in the real store, so that what is not serialised is lost.
fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_slice(&serde_json::to_vec(value).unwrap()).unwrap()
}

fn reread(disk: &Stored) -> Stored {
    Stored {
        own: through_json(&disk.own),
        refs: through_json(&disk.refs),
        members: disk
            .members
            .iter()
            .map(|(&key, member)| (key, through_json(member)))
            .collect(),
        plan: disk
            .plan
            .iter()
            .map(|(&id, history)| (id, through_json(history)))
            .collect(),
        journal: StoredJournal {
            entries: through_json(&disk.journal.entries),
            bookmarks: through_json(&disk.journal.bookmarks),
        },
    }
}
