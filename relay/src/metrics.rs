//! Prometheus metrics. No label names a key or an address.

use presence_proto::identity::MachineKey;
use presence_proto::relay::Refusal;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tracing::warn;

/// Every reason is exported from the start, so that its first refusal shows as an increase.
const REASONS: [&str; 7] = [
    "token",
    "replaced",
    "message",
    "key_limit",
    "memory",
    "links",
    "address",
];

type Label = [(&'static str, &'static str); 1];

#[derive(Default)]
pub struct Metrics {
    links: Family<Label, Gauge>,
    refusals: Family<Label, Counter>,
    pub failed_greetings: Counter,
    pub received_bytes: Counter,
    pub sent_bytes: Counter,
    /// The additions that could not be decoded. The state machine counts the others that it drops.
    pub unreadable_additions: Counter,
    pub failing_reloads: Gauge,
}

impl Metrics {
    pub fn links(&self) -> Gauge {
        self.links.get_or_create(&[("path", "light")]).clone()
    }

    /// Counts and logs a refusal.
    pub fn refused(&self, key: MachineKey, refusal: Refusal) {
        let reason = self.count_refusal(refusal);
        warn!(?key, reason, told = %refusal, "refused");
    }

    pub fn count_refusal(&self, refusal: Refusal) -> &'static str {
        let reason = match refusal {
            Refusal::TokenMissing | Refusal::TokenWrong => "token",
            Refusal::Replaced => "replaced",
            Refusal::BadMessage => "message",
            Refusal::TooManyGrants(_) | Refusal::TooManyBytes(_) => "key_limit",
            Refusal::MemoryFull => "memory",
            Refusal::TooManyLinks(_) => "links",
            Refusal::TooManyFromAddress(_) => "address",
        };
        self.refusals.get_or_create(&[("reason", reason)]).inc();
        reason
    }

    pub fn registry(&self, max_links: usize, max_stored_bytes: usize) -> Registry {
        self.links();
        for reason in REASONS {
            drop(self.refusals.get_or_create(&[("reason", reason)]));
        }
        let mut registry = Registry::with_prefix("presence_relay");
        registry.register("links", "Links to nodes", self.links.clone());
        registry.register(
            "links_limit",
            "The limit on links",
            ConstGauge::new(max_links as f64),
        );
        registry.register(
            "stored_bytes_limit",
            "The limit on stored bytes",
            ConstGauge::new(max_stored_bytes as f64),
        );
        registry.register("refusals", "Nodes turned away", self.refusals.clone());
        registry.register(
            "failed_greetings",
            "Links that ended before their token",
            self.failed_greetings.clone(),
        );
        registry.register(
            "received_bytes",
            "Bytes of messages from nodes",
            self.received_bytes.clone(),
        );
        registry.register(
            "sent_bytes",
            "Bytes of messages to nodes",
            self.sent_bytes.clone(),
        );
        registry.register(
            "failing_reloads",
            "Token and certificate files that do not load",
            self.failing_reloads.clone(),
        );
        registry
    }
}
