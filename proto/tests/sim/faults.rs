//! Everything that can happen to a team, and how each fault ends.

use std::time::Duration;

use presence_proto::room::Input;
use presence_proto::state::Visibility;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

use crate::audit::{CLOCK_NOTICED_WITHIN, HostAudit};
use crate::network::End;
use crate::world::{DAY, Event, HOUR, MILLISECOND, MINUTE, SECOND, World};

/// Its name, how common it is, and what it does, given a machine that is awake.
pub type Fault = (&'static str, u32, fn(&mut World, usize));

pub const FAULTS: &[Fault] = &[
    ("an edit", 12, World::edit),
    ("a post", 10, World::post_to_anyone),
    ("a session starts", 6, World::start_session),
    ("the sessions end", 3, |world, host| {
        world.set_sessions(host, Vec::new())
    }),
    ("a burst of edits", 1, |world, host| {
        (0..30).for_each(|_| world.edit(host))
    }),
    ("a look", 3, |world, host| {
        world.input(host, Input::Attention)
    }),
    ("`fetch`", 2, |world, host| {
        world.command(host, Input::Fetch)
    }),
    ("`publish`", 2, |world, host| {
        world.command(host, Input::Publish)
    }),
    ("`down` or `up`", 3, |world, host| {
        world.configure(host, |settings| settings.up ^= true)
    }),
    ("`up --sealed`", 1, |world, host| {
        world.configure(host, |settings| settings.visibility = Visibility::Sealed)
    }),
    ("a new label", 1, |world, host| {
        world.configure(host, |settings| settings.label.push('x'))
    }),
    ("a join", 3, |world, host| {
        world.join_like(host, Default::default(), format!("m{}", world.hosts.len()))
    }),
    ("a namesake", 1, |world, host| {
        world.join_like(host, Default::default(), world.label(host))
    }),
    ("a copied home", 1, |world, host| {
        world.join_like(host, world.hosts[host].disk.clone(), world.label(host))
    }),
    ("`forget`", 2, |world, host| world.forget(host, false)),
    ("a removal", 2, |world, host| world.forget(host, true)),
    ("a restart", 2, |world, host| {
        world.end_for_a_while(host, World::stop)
    }),
    ("kill -9", 3, |world, host| {
        world.end_for_a_while(host, World::kill)
    }),
    ("kill -9 between two outputs", 4, World::doom),
    ("restored state", 4, World::back_up_or_restore),
    ("sleep", 4, |world, host| {
        world.sleep(host, 10 * SECOND, HOUR)
    }),
    ("a week's holiday", 1, |world, _| world.holiday()),
    ("a clock is set", 4, World::set_clock),
    ("a new address", 2, World::move_address),
    ("a link breaks", 3, World::break_link),
    ("loss", 3, World::lose_packets),
    ("a partition", 4, |world, _| world.partition()),
    ("a relay ends", 4, |world, _| world.relay_outage()),
    ("the remote is down", 2, World::remote_outage),
    ("the remote is wiped", 2, |world, _| {
        let refs = std::mem::take(&mut world.remote.refs).into_values();
        let keys = refs.map(|commit| (commit.key, None));
        world.audit.plan.lost_their_ref.extend(keys)
    }),
    ("the remote is restored", 2, |world, _| {
        world.back_up_or_restore_remote()
    }),
];

#[derive(Debug)]
pub enum Recovery {
    Start(usize),
    Relay(usize),
    Remote,
    Loss,
    Partition,
}

impl World {
    pub fn strike(&mut self, faults: &[Fault]) {
        let awake: Vec<_> = (0..self.hosts.len())
            .filter(|&host| self.is_awake(host))
            .collect();
        let Some(&host) = awake.choose(&mut self.rng) else {
            return;
        };
        let (name, _, act) = faults
            .choose_weighted(&mut self.rng, |fault| fault.1)
            .expect("some faults");
        self.tell(format_args!("=== m{host}: {name}"));
        act(self, host);
    }

    pub fn recover(&mut self, recovery: Recovery) {
        self.tell(format_args!("=== recovery: {recovery:?}"));
        match recovery {
            Recovery::Start(host) if self.hosts[host].process.is_some() => {
                self.process(host).outputs_left = None
            }
            Recovery::Start(host) => self.start(host),
            Recovery::Relay(relay) => self.relays[relay].start(),
            Recovery::Remote => self.remote.down = false,
            Recovery::Loss => self.lossy = false,
            Recovery::Partition => {
                self.hosts.iter_mut().for_each(|host| host.zone = 0);
                self.relays.iter_mut().for_each(|relay| relay.zone = 0);
                self.sever_unreachable();
            }
        }
    }

    fn recover_later(&mut self, recovery: Recovery) {
        let when = self.now + self.between(SECOND / 10, 20 * MINUTE);
        self.audit.healed_at = self.audit.healed_at.max(when);
        self.at(when, Event::Recover(recovery));
    }

    /// Some machines never come back.
    fn end_for_a_while(&mut self, host: usize, end: fn(&mut World, usize)) {
        end(self, host);
        if self.chance(0.85) {
            self.recover_later(Recovery::Start(host));
        }
    }

    fn doom(&mut self, host: usize) {
        self.process(host).outputs_left = Some(self.rng.random_range(0..12));
        self.recover_later(Recovery::Start(host));
    }

    fn back_up_or_restore(&mut self, index: usize) {
        let host = &mut self.hosts[index];
        let Some(backup) = host.backup.clone() else {
            return host.backup = Some(host.disk.clone());
        };
        self.tell(format_args!("m{index} goes back to its backup"));
        self.audit.note_fork(&backup);
        self.end_for_a_while(index, World::kill);
        (self.hosts[index].disk, self.hosts[index].audit) =
            (backup.clone(), HostAudit::of(&backup));
    }

    fn sleep(&mut self, host: usize, shortest: Duration, longest: Duration) {
        let wakes_at = self.now + self.between(shortest, longest);
        self.hosts[host].wakes_at = wakes_at;
        self.audit_sleep(host);
        self.audit.healed_at = self.audit.healed_at.max(wakes_at);
        self.sever_unreachable();
    }

    /// Long enough for every card to lapse.
    fn holiday(&mut self) {
        self.pass(self.audit.healed_at.since(self.now));
        for host in 0..self.hosts.len() {
            if self.is_awake(host) {
                self.sleep(host, 8 * DAY, 8 * DAY + MINUTE);
            }
        }
        self.pass(8 * DAY);
    }

    /// It is never put right unless by chance: a wrong clock must not mislead anyone.
    fn set_clock(&mut self, host: usize) {
        let by = self.between(SECOND, 30 * DAY).as_millis() as i64;
        self.hosts[host].skew = by * self.rng.random_range(-1..=1);
        self.tell(format_args!(
            "m{host} is {} ms ahead",
            self.hosts[host].skew
        ));
        self.audit_clock_change(host);
        let noticed_at = self.now + self.between(MILLISECOND, CLOCK_NOTICED_WITHIN);
        self.tick_by(host, noticed_at);
    }

    fn move_address(&mut self, host: usize) {
        self.hosts[host].address = self.fresh_address();
        self.links_of(End::Host(host))
            .into_iter()
            .for_each(|link| self.sever(link));
        self.input(host, Input::Addresses(vec![self.hosts[host].address]));
    }

    fn break_link(&mut self, host: usize) {
        if let Some(&link) = self.links_of(End::Host(host)).choose(&mut self.rng) {
            self.sever(link);
        }
    }

    fn lose_packets(&mut self, _: usize) {
        self.lossy = true;
        self.recover_later(Recovery::Loss);
    }

    fn partition(&mut self) {
        let relays = self.relays.iter_mut().map(|relay| &mut relay.zone);
        for zone in self
            .hosts
            .iter_mut()
            .map(|host| &mut host.zone)
            .chain(relays)
        {
            *zone = self.rng.random_range(0..4u8).saturating_sub(1);
        }
        self.sever_unreachable();
        self.recover_later(Recovery::Partition);
    }

    fn relay_outage(&mut self) {
        let Some(relay) = (0..self.relays.len()).choose(&mut self.rng) else {
            return;
        };
        let drain = self.chance(0.3);
        self.end_relay(relay, drain);
        self.recover_later(Recovery::Relay(relay));
    }

    fn remote_outage(&mut self, _: usize) {
        self.remote.down = true;
        self.recover_later(Recovery::Remote);
    }

    fn back_up_or_restore_remote(&mut self) {
        match self.remote.backup.clone() {
            Some(backup) => {
                (self.remote.refs, self.audit.dates_are_unreliable) = (backup, true);
                self.audit.plan.remote_went_back_at = self.now;
            }
            None => self.remote.backup = Some(self.remote.refs.clone()),
        }
    }
}
