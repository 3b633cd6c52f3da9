//! Git as a carrier. The `git` program does the network, with the user's own credentials; gix does
//! the objects. Both work in a private repository, so the user's is only ever read.

mod access;
mod agents;
mod branches;
mod cache;
mod command;
mod config;
mod failure;
mod objects;
mod private;
mod remote;
mod repository;
mod shares;
mod ssh;
mod suspects;

pub use self::access::Access;
pub use self::agents::SshAgents;
pub use self::branches::{BranchCache, Download, Lister, Listing, Tips, Without};
pub use self::cache::Stopped;
pub use self::command::{Environment, ONE_COMMAND_VARIABLES, SSH_AGENT};
pub use self::config::Config;
pub use self::failure::Fault;
pub use self::private::PrivateRepository;
pub use self::remote::{Remote, RemoteChoice};
pub use self::repository::Repository;
pub use self::shares::ShareRepository;
pub use self::ssh::Connections;
