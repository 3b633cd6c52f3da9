//! Serves `/metrics`: the relay's counters, and the state machine's own.

use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use presence_proto::relay::Relay;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::hub::Hub;
use crate::metrics::Metrics;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn router(mut registry: Registry, hub: Arc<Hub>, metrics: Arc<Metrics>) -> Router {
    registry.register_collector(Box::new(HubStats { hub, metrics }));
    let registry = Arc::new(registry);
    let scrape = move || {
        let mut body = String::new();
        text::encode(&mut body, &registry).expect("writing to a string succeeds");
        std::future::ready(([(CONTENT_TYPE, OPEN_METRICS)], body))
    };
    Router::new().route("/metrics", get(scrape))
}

/// Reads the state machine's own counts at each scrape.
struct HubStats {
    hub: Arc<Hub>,
    metrics: Arc<Metrics>,
}

impl Collector for HubStats {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let Some(stats) = self.hub.inspect(Relay::stats) else {
            return Ok(());
        };
        let metrics: [(_, _, &dyn EncodeMetric); 6] = [
            (
                "stored_bytes",
                "Memory that records take.",
                &ConstGauge::new(stats.stored_bytes as f64),
            ),
            (
                "records_accepted",
                "Records stored.",
                &ConstCounter::new(stats.records_accepted),
            ),
            (
                "records_ignored",
                "Records that were stale or not the sender's.",
                &ConstCounter::new(stats.records_ignored),
            ),
            (
                "records_delivered",
                "Records sent to nodes.",
                &ConstCounter::new(stats.records_delivered),
            ),
            (
                "messages_delayed",
                "Messages held back by the rate limit.",
                &ConstCounter::new(stats.messages_delayed),
            ),
            (
                "additions_dropped",
                "Added records that were past a limit or unreadable.",
                &ConstCounter::new(
                    stats.additions_dropped + self.metrics.unreadable_additions.get(),
                ),
            ),
        ];
        for (name, help, metric) in metrics {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)?;
        }
        Ok(())
    }
}

impl fmt::Debug for HubStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hub.inspect(Relay::stats).fmt(f)
    }
}
