//! Keeps a room's endpoint in step with its settings and keys, and passes on what its links say.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use presence_link::{Bound, LinkConfig, LinkEvent, Links, RelayStatus};
use presence_proto::identity::MachineKey;
use presence_proto::link::{LinkEnd, LinkId};
use presence_proto::room::Input;
use url::Url;

use super::{LiveRoom, RoomHandle};

/// An address that cannot be bound may belong to a network that is still coming up.
const REBIND_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Linking {
    endpoint: Option<Endpoint>,
    /// What the present endpoint, or the failure to make one, answers to.
    attempted: Option<LinkConfig>,
    pub error: Option<String>,
    pub relays: BTreeMap<Url, RelayStatus>,
    stopped: bool,
}

struct Endpoint {
    links: Links,
    open: bool,
    up: BTreeSet<LinkId>,
    dialling: BTreeSet<MachineKey>,
}

impl Linking {
    pub(super) fn with(&self, act: impl FnOnce(&Links)) {
        if let Some(endpoint) = &self.endpoint {
            act(&endpoint.links);
        }
    }

    /// False while there is no endpoint to dial from.
    pub(super) fn dial(&mut self, key: MachineKey, addresses: Vec<SocketAddr>) -> bool {
        let Some(endpoint) = &mut self.endpoint else { return false };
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
    /// Without the port, which is a preference and no reason to bind again.
    fn wanted_links(&self) -> Option<LinkConfig> {
        let settings = &self.settings;
        (settings.up && !self.linking.stopped && (settings.direct || !settings.relays.is_empty())).then(
            || LinkConfig {
                secret: self.protocol.own().identity().signing_secret(),
                bind: settings.bind,
                port: None,
                relays: settings.relays.clone(),
                token: settings.relay_token.clone(),
                direct: settings.direct,
            },
        )
    }

    /// Whether the endpoint is as the settings want it, or has failed to become so.
    pub fn links_are_current(&self) -> bool {
        self.linking.attempted == self.wanted_links()
    }

    fn links_need_tending(&self) -> bool {
        !self.links_are_current()
            || self
                .linking
                .endpoint
                .as_ref()
                .is_some_and(|endpoint| endpoint.open != self.protocol.may_link())
    }

    /// False if the endpoint is to be replaced instead.
    fn open_links(&mut self) -> bool {
        let may_open = self.links_are_current() && self.protocol.may_link();
        let Some(endpoint) = self.linking.endpoint.as_mut().filter(|_| may_open) else { return false };
        endpoint.open = true;
        endpoint.links.open();
        true
    }

    fn link_event(&mut self, event: LinkEvent) {
        let Some(endpoint) = &mut self.linking.endpoint else { return };
        match event {
            LinkEvent::Bound(bound) => self.bound(bound),
            LinkEvent::Up { link, end, dialled } => {
                endpoint.up.insert(link);
                if let (LinkEnd::Direct(key), true) = (end, dialled) {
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
                self.linking.relays.insert(url, status);
                self.revision += 1;
            }
        }
    }

    fn bound(&mut self, bound: Bound) {
        if self.settings.port.replace(bound.port) != Some(bound.port) {
            self.note_stored(self.services.store.save_settings(&self.id, &self.settings));
        }
        if self.settings.direct {
            self.input(Input::Addresses(bound.addresses));
        }
    }

    fn take_endpoint(&mut self) -> Option<Links> {
        self.linking.relays.clear();
        let Endpoint { links, up, dialling, .. } = self.linking.endpoint.take()?;
        if !self.linking.stopped {
            up.into_iter()
                .map(Input::LinkDown)
                .chain(dialling.into_iter().map(Input::DialFailed))
                .for_each(|input| self.input(input));
        }
        Some(links)
    }
}

impl RoomHandle {
    pub(super) async fn keep_links(self) {
        loop {
            self.until(|room| room.wanted_links().is_some()).await;
            let Some(config) = self.read().wanted_links() else { continue };
            self.run_endpoint(config).await;
            if let Some(links) = self.update(LiveRoom::take_endpoint) {
                links.shutdown().await;
            }
            self.update(|room| {
                room.linking.attempted = None;
                room.linking.error.take_if(|_| !room.settings.up);
            });
        }
    }

    /// Returns when this endpoint is no longer the one that the room wants.
    async fn run_endpoint(&self, config: LinkConfig) {
        let port = self.read().settings.port;
        let started = Links::start(LinkConfig { port, ..config.clone() }).await;
        let events = self.update(|room| {
            room.revision += 1;
            room.linking.attempted = Some(config);
            room.linking.error = started.as_ref().err().map(ToString::to_string);
            let (links, events) = started.ok()?;
            room.bound(links.bound());
            room.linking.endpoint =
                Some(Endpoint { links, open: false, up: BTreeSet::new(), dialling: BTreeSet::new() });
            Some(events)
        });
        let Some(mut events) = events else {
            return self.until_or(REBIND_AFTER, LiveRoom::links_need_tending).await;
        };
        loop {
            tokio::select! {
                biased;
                () = self.until(LiveRoom::links_need_tending) => {
                    if !self.update(LiveRoom::open_links) {
                        return;
                    }
                }
                Some(event) = events.recv() => self.update(|room| room.link_event(event)),
            }
        }
    }
}
