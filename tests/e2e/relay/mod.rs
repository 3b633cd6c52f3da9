//! The relay binary and the link layer.

mod config;
mod failover;
mod light;
mod limits;
mod links;
mod networks;
mod operations;
mod privacy;
mod seats;
pub mod support;
mod tokens;
mod trust;
