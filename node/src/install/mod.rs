//! Connects Presence to the programs that call it: coding agents, git, and the service manager.
//!
//! Each command first works out its changes to files, and then either shows or applies them.

mod agent;
mod change;
mod events;
mod git;
pub mod heard;
mod hook_line;
mod hooks;
mod json;
mod launcher;
mod places;
pub mod plugin;
mod program;
mod service;
mod status;
mod toml;

pub use hooks::HooksCommand;
pub use program::update_copy;
pub use service::{ServiceCommand, start_service};
pub use status::checks;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    Install,
    Uninstall,
}
