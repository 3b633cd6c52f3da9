//! What people do: join, work, change settings and remove each other.

use std::net::{Ipv4Addr, SocketAddr};

use presence_proto::room::{Input, Settings, Stored};
use presence_proto::session::Session;
use presence_proto::state::Work;
use presence_proto::time::Timestamp;
use rand::seq::IteratorRandom;

use crate::audit::HostAudit;
use crate::host::Host;
use crate::secrecy::SECRET;
use crate::world::World;

impl World {
    pub fn join(&mut self, settings: Settings, relays: Vec<usize>, disk: Stored) {
        let (index, address) = (self.hosts.len(), self.fresh_address());
        let audit = HostAudit::of(&disk);
        self.audit.note_fork(&disk);
        self.hosts.push(Host {
            settings,
            relays,
            work: Work::default(),
            address,
            disk,
            backup: None,
            skew: 0,
            zone: 0,
            wakes_at: Timestamp(0),
            revoked: false,
            process: None,
            audit,
        });
        self.start(index);
    }

    pub fn join_like(&mut self, model: usize, disk: Stored, label: String) {
        let model = &self.hosts[model];
        self.join(
            Settings {
                label,
                up: true,
                ..model.settings.clone()
            },
            model.relays.clone(),
            disk,
        );
    }

    pub fn label(&self, host: usize) -> String {
        self.hosts[host].settings.label.clone()
    }

    pub fn fresh_address(&mut self) -> SocketAddr {
        (Ipv4Addr::from_bits(self.fresh_id() as u32), 1).into()
    }

    pub fn start_session(&mut self, host: usize) {
        let session = Session {
            id: self.fresh_id().to_string().into(),
            ..Session::default()
        };
        let kept = self.hosts[host].work.sessions.first().cloned();
        self.set_sessions(host, [session].into_iter().chain(kept).collect());
    }

    pub fn edit(&mut self, host: usize) {
        self.set_sessions(host, self.hosts[host].work.sessions.clone());
    }

    /// `updated_at` counts the world's edits, so that a reader going back in time shows.
    pub fn set_sessions(&mut self, host: usize, mut sessions: Vec<Session>) {
        if let Some(session) = sessions.first_mut() {
            session.updated_at = Timestamp(self.fresh_id());
            session.task = Some(SECRET.into());
        }
        self.hosts[host].work = Work::new(sessions);
        self.hand_over_work(host);
    }

    pub fn configure(&mut self, host: usize, change: fn(&mut Settings)) {
        change(&mut self.hosts[host].settings);
        self.input(host, Input::Settings(self.hosts[host].settings.clone()));
        self.command(host, Input::Publish);
    }

    pub fn forget(&mut self, host: usize, revoke: bool) {
        let room = self.hosts[host].room();
        let others = room.refs().filter(|(name, ..)| **name != room.name());
        let Some((name, lease, _)) = others.choose(&mut self.rng) else {
            return;
        };
        let (name, lease) = (name.clone(), lease.clone());
        // The daemon runs one git command at a time.
        if room.is_fetching()
            || self.hosts[host].revoked
            || !self.reaches_remote(host)
            || self
                .remote
                .update(name.clone(), Some(&lease), None)
                .is_err()
        {
            return;
        }
        let key = self.remote.authors[&lease.0];
        self.tell(format_args!("{name} of {key:?} is deleted"));
        self.audit.plan.lost_their_ref.insert(key, None);
        for host in &mut self.hosts {
            host.revoked |= revoke
                && host
                    .disk
                    .own
                    .as_ref()
                    .is_some_and(|own| own.identity().key() == key);
        }
        self.input(host, Input::Deleted(vec![name]));
        self.command(host, Input::Publish);
    }
}
