//! The trait that holds everything in which one client differs from another.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::AgentEvent;
use super::payload::Payload;
use super::setup::{Contents, HookFormat, Scope};
use super::sift::Field;

/// The part of a reply that an event can carry.
#[derive(Clone, Copy)]
pub enum Answer<'a> {
    Context(&'a str),
    Deny(&'a str),
}

/// How one client is recognised, read, answered and set up. The defaults suit most clients.
pub trait Adapter: Sync {
    /// The client's name on our command line, which is also that of its program and of its settings
    /// folder.
    fn name(&self) -> &'static str;

    /// The client's name in a published session.
    fn platform(&self) -> &'static str {
        self.name()
    }

    /// Whether a program is the client under another name. Both arguments are in lower case, with
    /// forward slashes.
    fn is_alias(&self, _path: &str, _file_stem: &str) -> bool {
        false
    }

    /// The variables in which the client's shell tool gives the session's id, the best first.
    fn session_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// The variable in which the client gives its hooks its own process id.
    fn pid_variable(&self) -> Option<&'static str> {
        None
    }

    /// A variable that shows that this client is running the hook, in case no payload arrives.
    fn hook_variable(&self) -> Option<&'static str> {
        None
    }

    /// The fields that the adapter reads from a payload, besides
    /// [`COMMON_FIELDS`](super::payload::COMMON_FIELDS).
    fn fields(&self) -> &'static [Field];

    /// Whether this client sent the payload. Only a client that also runs another's hooks needs to
    /// tell.
    fn sent(&self, _payload: &Payload) -> bool {
        false
    }

    /// Whether the client takes an answer from a hook that was installed for another client.
    fn hears_borrowed_hooks(&self) -> bool {
        true
    }

    /// `name` is the client's word for the event. `None` is an event that we do not use.
    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent>;

    /// The names of the client's tool that reads a file, and the fields that may name the file.
    fn read_tool(&self) -> (&'static [&'static str], &'static [&'static str]) {
        (&["Read"], &["tool_input.file_path"])
    }

    /// Whether the client's shell tool may run a command in another folder than the payload says.
    fn hides_shell_folder(&self) -> bool {
        false
    }

    /// What the hook prints in answer to the event `name`.
    fn render(&self, name: &str, answer: Answer) -> Value;

    /// What the hook prints when it has nothing to say, if silence will not do. It must grant nothing.
    fn neutral_answer(&self) -> Option<&'static str> {
        None
    }

    /// The client's other programs on `PATH`, which show that it is installed.
    fn other_programs(&self) -> &'static [&'static str] {
        &[]
    }

    /// The user's settings folder, if that is not `~/.NAME`.
    fn user_folder(&self) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// The files that `hooks install` edits. `folder` is the client's settings folder in `scope`.
    fn files(&self, folder: &Path, scope: Scope) -> Result<Vec<(PathBuf, Contents)>>;

    fn hook_format(&self) -> HookFormat {
        HookFormat::USUAL
    }

    /// Whether an MCP server's entry in the client's JSON settings has `"type": "stdio"`.
    fn names_mcp_transport(&self) -> bool {
        true
    }

    /// What only the user can do after `hooks install`.
    fn approval(&self, scope: Scope) -> &'static str;
}
