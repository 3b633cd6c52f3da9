//! The Presence relay: it carries out [`presence_proto::relay`] over light links, and over the
//! QUIC links of version 0.1.0.

mod admission;
pub mod config;
mod health;
mod http;
mod hub;
mod light;
mod links;
mod metrics;
mod quic;
mod scrape;
mod server;
mod tls;
mod tokens;

pub use server::Server;
