//! The embedded iroh relay, which carries QUIC packets over a WebSocket for nodes without UDP.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::http::HeaderMap;
use axum::http::request::Parts;
use iroh::EndpointId;
use iroh_relay::KeyCache;
use iroh_relay::server::{Access, AccessControl, ClientRequest, ConnectionId, RelayService};
use presence_proto::identity::MachineKey;
use presence_proto::relay::Refusal;
use presence_proto::relay::pass::Pass;

use crate::admission::{Admission, Seat, Source};
use crate::metrics::Metrics;
use crate::tokens::{Credential, Tokens};

/// How the HTTP server tells [`Gate`] a client's address, since iroh passes on only the headers.
pub const CLIENT_ADDRESS_HEADER: &str = "presence-client-address";
/// The cache is allocated whole, however few clients come.
const MAX_CACHED_KEYS: usize = 16_384;
/// Version 0.1.0 shows this in quotes, and cuts it to 200 characters.
const SWITCHED_OFF: &str = "this relay takes only the light link, which needs Presence 0.2.0 or later; upgrade, or ask the operator to remove only_link";

#[derive(Clone)]
pub struct Tunnel {
    pub service: RelayService,
    gate: Arc<Gate>,
}

struct Gate {
    /// The relay's own endpoint, which needs neither token nor seat.
    own_key: EndpointId,
    /// Without that endpoint, the tunnel only tells each client why it leads nowhere.
    is_open: bool,
    tokens: Arc<Tokens>,
    admission: Arc<Admission>,
    metrics: Arc<Metrics>,
    /// A key has several connections while it redials. The latest comes last.
    clients: Mutex<HashMap<EndpointId, Vec<Client>>>,
}

struct Client {
    connection: ConnectionId,
    address: IpAddr,
    credential: Credential,
    _seat: Seat,
}

impl Tunnel {
    pub fn new(
        own_key: EndpointId,
        is_open: bool,
        tokens: Arc<Tokens>,
        admission: Arc<Admission>,
        metrics: Arc<Metrics>,
        max_links: usize,
    ) -> Self {
        let gate = Arc::new(Gate { own_key, is_open, tokens, admission, metrics, clients: Mutex::default() });
        // Parsing a key costs more than forwarding the packet that names it.
        let keys = KeyCache::new(if is_open { max_links.min(MAX_CACHED_KEYS) } else { 0 });
        let service =
            RelayService::new(Default::default(), HeaderMap::new(), None, keys, gate.clone(), Arc::default());
        Self { service, gate }
    }

    /// Whether a request to upgrade carries a token that will admit it.
    pub fn check_token(&self, request: &Parts) -> Result<(), Refusal> {
        // Only to read the token as iroh will. The client's key is not known yet.
        let request = ClientRequest::new(self.gate.own_key, Default::default(), request.clone());
        self.gate.tokens.check(self.gate.credential(&request, |_| true))
    }

    /// Where this key's tunnel comes from, unless it has closed.
    pub fn address_of(&self, key: EndpointId) -> Option<IpAddr> {
        Some(self.gate.clients().get(&key)?.last()?.address)
    }

    /// Disconnects the clients whose token has been withdrawn.
    pub fn evict_revoked(&self) {
        let is_revoked = |client: &Client| self.gate.tokens.check(client.credential).is_err();
        let revoked: Vec<_> = self
            .gate
            .clients()
            .iter()
            .flat_map(|(&key, clients)| clients.iter().map(move |client| (key, client)))
            .filter(|(_, client)| is_revoked(client))
            .map(|(key, client)| (key, client.connection))
            .collect();
        for (key, connection) in revoked {
            self.service.clients().disconnect(key, Some(connection));
        }
    }
}

impl Gate {
    /// A pass that does not fit counts as a wrong token.
    fn credential(&self, request: &ClientRequest, is_clients: impl Fn(MachineKey) -> bool) -> Credential {
        let shown = request.auth_token();
        let pass = shown.as_deref().and_then(Pass::parse).filter(|pass| is_clients(pass.key));
        pass.and_then(|pass| self.tokens.behind(pass)).unwrap_or(Credential::new(shown.as_deref()))
    }

    fn admit(&self, request: &ClientRequest) -> Result<(), Refusal> {
        let credential = self.credential(request, |key| key.0 == *request.endpoint_id().as_bytes());
        self.tokens.check(credential)?;
        let address = request
            .headers()
            .get(CLIENT_ADDRESS_HEADER)
            .and_then(|value| value.to_str().ok()?.parse::<IpAddr>().ok())
            .expect("the HTTP server sets the header");
        let seat = self.admission.admit(Source::address(address))?;
        let client = Client { connection: request.connection_id(), address, credential, _seat: seat };
        self.clients().entry(request.endpoint_id()).or_insert_with(|| Vec::with_capacity(1)).push(client);
        Ok(())
    }

    fn clients(&self) -> MutexGuard<'_, HashMap<EndpointId, Vec<Client>>> {
        self.clients.lock().expect("no holder panics")
    }
}

impl AccessControl for Gate {
    async fn on_connect(&self, request: &ClientRequest) -> Access {
        let key = MachineKey(*request.endpoint_id().as_bytes());
        if !self.is_open {
            self.metrics.refused_quic(key);
            return Access::Deny { reason: Some(SWITCHED_OFF.into()) };
        }
        if request.endpoint_id() != self.own_key
            && let Err(refusal) = self.admit(request)
        {
            self.metrics.refused(key, refusal);
            return Access::Deny { reason: Some(refusal.to_string()) };
        }
        Access::Allow
    }

    fn on_disconnect(&self, key: EndpointId, connection: ConnectionId) {
        if let Entry::Occupied(mut clients) = self.clients().entry(key) {
            clients.get_mut().retain(|client| client.connection != connection);
            if clients.get().is_empty() {
                clients.remove();
            }
        }
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}
