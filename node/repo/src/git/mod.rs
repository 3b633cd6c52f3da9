//! Finds repositories, runs git in them, and reads their objects.
//!
//! The `git` program does the network, with the user's own credentials, and gix reads the objects.
//! All that is fetched goes into a private repository, so the user's is only ever read.

pub mod access;
mod agents;
mod branch_globs;
pub mod cache;
pub(crate) mod command;
mod config;
pub mod diff;
pub mod failure;
pub mod local;
pub mod odb;
pub(crate) mod reflog;
mod remote;
mod repository;
mod spelling;
mod ssh;

pub use self::access::Access;
pub use self::agents::SshAgents;
pub use self::branch_globs::BranchGlobs;
pub use self::cache::Stopped;
pub use self::command::{Environment, ONE_COMMAND_VARIABLES, SSH_AGENT};
pub use self::config::Config;
pub use self::failure::Fault;
pub use self::remote::{Remote, RemoteChoice};
pub use self::repository::Repository;
pub use self::spelling::Spelling;
pub use self::ssh::Connections;
