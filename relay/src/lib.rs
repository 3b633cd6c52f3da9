//! The Presence relay: it carries out [`presence_proto::relay`] over iroh, beside an embedded
//! iroh relay through which nodes without UDP reach the same endpoint.

mod admission;
pub mod config;
mod health;
mod http;
mod hub;
mod links;
mod metrics;
mod scrape;
mod server;
mod tls;
mod tokens;
mod tunnel;

pub use server::Server;
