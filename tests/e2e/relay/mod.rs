//! The relay binary and the link layer.

mod config;
mod limits;
mod links;
mod operations;
mod support;
mod tokens;
