//! The supported clients. Each is one file here, which implements [`Adapter`](super::Adapter), and
//! one entry in [`ALL`].

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

use super::Client;

/// An agent that another one started inherits its variables, and the later client here then counts as
/// the caller. So Claude Code, which is most often the outer one, stays first.
pub const ALL: &[Client] = &[
    claude::CLIENT,
    codex::CLIENT,
    copilot::CLIENT,
    cursor::CLIENT,
    gemini::CLIENT,
    opencode::CLIENT,
];
