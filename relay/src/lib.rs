//! The Presence relay: it carries out [`presence_proto::relay`] over light links, on one TCP port.

mod admission;
pub mod config;
mod health;
mod http;
mod hub;
mod light;
mod links;
mod metrics;
mod scrape;
mod server;
mod tls;
mod tokens;

pub use server::Server;
