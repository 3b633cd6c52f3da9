//! Git as a carrier. The `git` program does the network, with the user's own credentials; gix does
//! the objects. Both work in a private repository, so the user's is only ever read.

mod anonymous;
mod command;
mod config;
mod failure;
mod objects;
mod private;
mod remote;
mod repository;

pub use self::anonymous::Audience;
pub use self::command::{Environment, REPOSITORY_VARIABLES, SSH_AGENT};
pub use self::config::Config;
pub use self::private::{Access, PrivateRepository};
pub use self::remote::{Remote, RemoteChoice};
pub use self::repository::Repository;
