//! Keeps a room's endpoint in step with its settings and keys, and passes on what its links say.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use presence_link::{Bound, LinkConfig, LinkEvent, Links, News, Notice};
use presence_proto::identity::MachineKey;
use presence_proto::link::{LinkEnd, LinkId};
use presence_proto::room::{Input, Room};

use super::{LiveRoom, RoomHandle};
use crate::decisions::documents::LinkStatus;

/// An address that cannot be bound may belong to a network that is still coming up.
const REBIND_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Linking {
    endpoint: Option<Endpoint>,
    /// The configuration with which we last tried to make an endpoint. It names no port, since the
    /// port is only a preference and no reason to bind again.
    attempted: Option<LinkConfig>,
    pub status: LinkStatus,
    /// Counts the changes to `status`.
    pub(super) revision: u64,
    stopped: bool,
}

struct Endpoint {
    links: Links,
    open: bool,
    up: BTreeSet<LinkId>,
    dialling: BTreeSet<MachineKey>,
    admitted: BTreeSet<MachineKey>,
    /// A message was held back, so the other ends are behind until they link anew.
    has_unsent: bool,
}

impl Linking {
    pub(super) fn follow_roster(&mut self, protocol: &Room) {
        if let Some(endpoint) = &mut self.endpoint
            && protocol.member_keys().ne(endpoint.admitted.iter().copied())
        {
            endpoint.admitted = protocol.member_keys().collect();
            endpoint.links.admit_only(endpoint.admitted.clone());
        }
    }

    pub(super) fn note_unsent(&mut self) {
        if let Some(endpoint) = &mut self.endpoint {
            endpoint.has_unsent = true;
        }
    }

    pub(super) fn with(&self, act: impl FnOnce(&Links)) {
        if let Some(endpoint) = &self.endpoint {
            act(&endpoint.links);
        }
    }

    /// Returns false while there is no endpoint to dial from.
    pub(super) fn dial(&mut self, key: MachineKey, addresses: Vec<SocketAddr>) -> bool {
        let Some(endpoint) = &mut self.endpoint else {
            return false;
        };
        endpoint.dialling.insert(key);
        endpoint.links.dial(key, addresses);
        true
    }

    pub(super) fn stop(&mut self) {
        self.stopped = true;
    }

    pub(super) fn is_idle(&self) -> bool {
        self.attempted.is_none()
    }
}

impl LiveRoom {
    fn wanted_links(&self) -> Option<LinkConfig> {
        let settings = &self.settings;
        let may_send = self.git.has_routes
            && !self.linking.stopped
            && self.storage.status().backlog_error.is_none();
        let wants_links = settings.direct || !settings.relays.is_empty();
        if !settings.up || !may_send || !wants_links {
            return None;
        }
        Some(LinkConfig {
            secret: self.protocol.own().identity().signing_secret(),
            bind: settings.bind,
            port: None,
            relays: settings.relays.clone(),
            repository_relays: settings.repository_relays.clone(),
            token: settings.relay_token.clone(),
            direct: settings.direct,
        })
    }

    /// Whether the endpoint is as the settings want it, or has failed to become so.
    pub fn links_are_current(&self) -> bool {
        self.linking.attempted == self.wanted_links()
    }

    fn links_need_tending(&self) -> bool {
        !self.links_are_current()
            || self.linking.endpoint.as_ref().is_some_and(|endpoint| {
                endpoint.has_unsent || endpoint.open != self.protocol.may_link()
            })
    }

    /// Lets the endpoint make links. Returns false if it must be replaced instead.
    fn open_links(&mut self) -> bool {
        let may_open = self.links_are_current() && self.protocol.may_link();
        let Some(endpoint) = &mut self.linking.endpoint else {
            return false;
        };
        if !may_open || endpoint.has_unsent {
            return false;
        }
        endpoint.open = true;
        endpoint.links.open();
        true
    }

    fn link_event(&mut self, event: LinkEvent) {
        let Some(endpoint) = &mut self.linking.endpoint else {
            return;
        };
        match event {
            LinkEvent::Bound(bound) => self.bound(bound),
            LinkEvent::Up { link, end, dialled } => {
                endpoint.up.insert(link);
                if dialled && let LinkEnd::Direct(key) = end {
                    endpoint.dialling.remove(&key);
                }
                self.input(Input::LinkUp { link, end, dialled });
            }
            LinkEvent::Down { link } => {
                endpoint.up.remove(&link);
                self.input(Input::LinkDown(link));
            }
            LinkEvent::Received { link, message } => self.input(Input::Received { link, message }),
            LinkEvent::DialFailed(key) => {
                endpoint.dialling.remove(&key);
                self.input(Input::DialFailed(key));
            }
            LinkEvent::Relay { url, status } => {
                tracing::info!(room = self.id, %url, ?status, "relay");
                self.linking.status.relays.insert(url, status);
                self.linking.revision += 1;
            }
        }
    }

    fn link_notice(&mut self, notice: Notice) {
        match notice {
            Notice::StrangerDialled(key) => return self.input(Input::StrangerDialled(key)),
            Notice::Skipped(source) => _ = self.linking.status.skipped.insert(source),
            Notice::RelayVersion { url, version } => {
                _ = self.linking.status.relay_versions.insert(url, version)
            }
        }
        self.linking.revision += 1;
    }

    fn bound(&mut self, bound: Bound) {
        if self.settings.port.replace(bound.port) != Some(bound.port) {
            self.storage.save_settings(&self.settings);
        }
        if self.settings.direct {
            self.input(Input::Addresses(bound.addresses));
        }
    }

    fn take_endpoint(&mut self) -> Option<Links> {
        self.linking.status = LinkStatus {
            error: self.linking.status.error.take(),
            ..LinkStatus::default()
        };
        let Endpoint {
            links,
            up,
            dialling,
            ..
        } = self.linking.endpoint.take()?;
        if !self.linking.stopped {
            for link in up {
                self.input(Input::LinkDown(link));
            }
            for key in dialling {
                self.input(Input::DialFailed(key));
            }
        }
        Some(links)
    }
}

impl RoomHandle {
    pub(super) async fn keep_links(self) {
        loop {
            self.until(|room| room.wanted_links().is_some()).await;
            let Some(config) = self.read().wanted_links() else {
                continue;
            };
            self.run_endpoint(config).await;
            if let Some(links) = self.update(LiveRoom::take_endpoint) {
                links.shutdown().await;
            }
            self.update(|room| {
                room.linking.attempted = None;
                if !room.settings.up {
                    room.linking.status.error = None;
                }
            });
        }
    }

    /// Returns when this endpoint is no longer the one that the room wants.
    async fn run_endpoint(&self, config: LinkConfig) {
        let port = self.read().settings.port;
        let started = Links::start(LinkConfig {
            port,
            ..config.clone()
        })
        .await;
        let news = self.update(|room| {
            room.linking.revision += 1;
            room.linking.attempted = Some(config.clone());
            room.linking.status.error = started.as_ref().err().map(ToString::to_string);
            let (links, news) = started.ok()?;
            if config.direct {
                room.bound(links.bound());
            }

            room.linking.endpoint = Some(Endpoint {
                links,
                open: false,
                up: BTreeSet::new(),
                dialling: BTreeSet::new(),
                admitted: BTreeSet::new(),
                has_unsent: false,
            });
            Some(news)
        });
        let Some(News {
            mut events,
            mut notices,
        }) = news
        else {
            return self
                .until_or(REBIND_AFTER, LiveRoom::links_need_tending)
                .await;
        };
        loop {
            tokio::select! {
                biased;
                () = self.until(LiveRoom::links_need_tending) => {
                    if !self.update(LiveRoom::open_links) {
                        return;
                    }
                }
                Some(notice) = notices.recv() => self.update(|room| room.link_notice(notice)),
                Some(event) = events.recv() => self.update(|room| room.link_event(event)),
            }
        }
    }
}
