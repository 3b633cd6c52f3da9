//! Finds repositories, runs git in them, and reads their objects.
//!
//! The `git` program does the network, with the user's own credentials, and gix reads the objects.
//! Everything that is fetched goes into a private repository, so the user's is only ever read.
//! [`command`] has the modes in which git is started, and `private` makes the private repositories.

mod access;
mod agents;
mod askpass;
mod branch_globs;
mod cache;
pub mod command;
mod config;
pub mod diff;
mod environment;
pub(crate) mod failure;
mod listing;
pub mod local;
pub mod odb;
pub(crate) mod private;
mod ref_store;
pub(crate) mod reflog;
mod remote;
mod repository;
mod settings;
mod spelling;
mod ssh;
mod timed;

pub use self::access::{Access, REMOTE};
pub use self::agents::SshAgents;
pub use self::branch_globs::BranchGlobs;
pub use self::cache::Cache;
pub use self::config::Config;
pub use self::environment::{Environment, ONE_COMMAND_VARIABLES, SSH_AGENT};
pub use self::failure::{Fault, Operation, PUSHES_ELSEWHERE, Stopped};
pub use self::listing::Stamp;
pub use self::ref_store::RefStore;
pub use self::remote::{Remote, RemoteChoice};
pub use self::repository::{Repository, common_dir_of};
pub(crate) use self::settings::GitSettings;
pub use self::spelling::Spelling;
pub use self::ssh::Connections;
