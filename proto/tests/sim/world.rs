//! The true clock, and everything that is waiting to happen.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::time::Duration;

use presence_proto::link::LinkId;
use presence_proto::time::Timestamp;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::audit::Audit;
use crate::faults::Recovery;
use crate::host::{Host, HostEvent, Pid};
use crate::network::{End, Frame, Pipe};
use crate::relays::RelayHost;
use crate::remote::{GitRequest, Remote};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(24 * 3600);
pub const MILLISECOND: Duration = Duration::from_millis(1);

pub const START: Timestamp = Timestamp(1_800_000_000_000);
/// How often every view is looked at.
const AUDIT_EVERY: Duration = Duration::from_secs(10);

pub enum Event {
    /// Dropped if the process has ended, and held while its machine sleeps.
    Host(Pid, HostEvent),
    /// Reaches the remote even if the process that started git has ended.
    Git(Pid, GitRequest),
    Arrive(LinkId, End, Frame),
    RelayDeadline(usize),
    Recover(Recovery),
}

pub struct World {
    pub rng: StdRng,
    pub now: Timestamp,
    pub hosts: Vec<Host>,
    pub relays: Vec<RelayHost>,
    pub pipes: BTreeMap<LinkId, Pipe>,
    pub remote: Remote,
    /// Packets are being lost, so messages are late, links break and git fails halfway.
    pub lossy: bool,
    pub audit: Audit,
    /// Some of its machines run an imagined later version.
    pub has_later_version: bool,
    queue: BTreeMap<(Timestamp, u64), Event>,
    last_id: u64,
    verbose: bool,
}

impl World {
    pub fn new(seed: u64, verbose: bool) -> Self {
        Self {
            rng: StdRng::seed_from_u64(seed),
            now: START,
            hosts: Vec::new(),
            relays: Vec::new(),
            pipes: BTreeMap::new(),
            remote: Remote::default(),
            lossy: false,
            audit: Audit::default(),
            has_later_version: matches!(seed % 7, 2 | 3),
            queue: BTreeMap::new(),
            last_id: 0,
            verbose,
        }
    }

    /// A number that this world has not used before.
    pub fn fresh_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn at(&mut self, when: Timestamp, event: Event) {
        let id = self.fresh_id();
        self.queue.insert((when.max(self.now), id), event);
    }

    pub fn after(&mut self, shortest: Duration, longest: Duration, event: Event) {
        let when = self.now + self.between(shortest, longest);
        self.at(when, event);
    }

    /// Each order of magnitude is as likely as any other, so that races are as common as long waits.
    pub fn between(&mut self, shortest: Duration, longest: Duration) -> Duration {
        let (shortest, longest) = (shortest.as_millis() as u64, longest.as_millis() as u64);
        let bits = self.rng.random_range(shortest.ilog2()..=longest.ilog2());
        Duration::from_millis(
            self.rng
                .random_range(shortest.max(1 << bits)..=longest.min((2 << bits) - 1)),
        )
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    pub fn pass(&mut self, duration: Duration) {
        let end = self.now + duration;
        while self.now < end {
            let next_event = self
                .queue
                .first_key_value()
                .map_or(end, |(&(when, _), _)| when);
            let all_still = (0..self.hosts.len()).all(|host| !self.is_awake(host));
            let stop = (if all_still {
                next_event.max(self.now)
            } else {
                self.now
            } + AUDIT_EVERY)
                .min(end);
            while let Some(entry) = self
                .queue
                .first_entry()
                .filter(|entry| entry.key().0 <= stop)
            {
                self.now = entry.key().0;
                let event = entry.remove();
                self.dispatch(event);
            }
            self.now = stop;
            self.audit_liveness();
        }
    }

    fn dispatch(&mut self, event: Event) {
        match event {
            Event::Host(pid, event) => self.host_event(pid, event),
            Event::Git(pid, request) => self.serve_git(pid, request),
            Event::Arrive(link, to, frame) => self.arrive(link, to, frame),
            Event::RelayDeadline(relay) => self.relay_deadline(relay),
            Event::Recover(recovery) => self.recover(recovery),
        }
    }

    pub fn tell(&self, line: Arguments) {
        if self.verbose {
            println!("{:10.3} {line}", self.now.since(START).as_secs_f64());
        }
    }
}
