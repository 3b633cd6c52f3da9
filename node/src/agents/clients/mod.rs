//! The supported clients. Each is one file here, which implements [`Adapter`](super::Adapter), and
//! one entry in [`ALL`].

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

use super::Client;

/// An agent inherits the variables of the agent that started it. When the variables of two clients
/// are set, the later one in this list counts as the caller. So Claude Code, which is most often
/// the outer one, stays first.
pub const ALL: &[Client] = &[
    claude::CLIENT,
    codex::CLIENT,
    copilot::CLIENT,
    cursor::CLIENT,
    gemini::CLIENT,
    opencode::CLIENT,
];
