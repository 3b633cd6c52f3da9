//! The Presence relay. It runs the state machine in [`presence_proto::relay`] on one TCP port,
//! which nodes reach over light links: encrypted WebSockets.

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
