//! The environment variables that matter to git, and where the daemon gets them from.
//!
//! The daemon runs for a long time, and a service or an editor may have started it. Its own variables
//! can therefore be stale or missing, so it uses those of the programs that call it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::RwLock;

use serde::{Deserialize, Serialize};

pub const SSH_AGENT: &str = "SSH_AUTH_SOCK";

/// Git sets these variables for one command, and its hooks and aliases pass them on. If we kept them, they
/// would point us into the user's repository, or make that command's options last.
pub const ONE_COMMAND_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_AUTHOR_DATE",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_DATE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_EDITOR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_PROTOCOL",
    "GIT_PROTOCOL_FROM_USER",
    "GIT_QUARANTINE_PATH",
    "GIT_REFERENCE_BACKEND",
    "GIT_REFLOG_ACTION",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// These variables tell git where its settings files are.
pub const SETTINGS_VARIABLES: [&str; 4] = [
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "XDG_CONFIG_HOME",
];

/// The value of each of the [`SETTINGS_VARIABLES`] that is set.
pub type Variables = BTreeMap<String, String>;

/// The key is a checkout's root. The map is global because it stands in for the process's environment.
static VARIABLES: RwLock<BTreeMap<PathBuf, Variables>> = RwLock::new(BTreeMap::new());

/// Has git read the checkout at `root` with these variables from now on. Returns whether they have changed.
pub fn set_variables(root: &Path, variables: &Variables) -> bool {
    let mut known = VARIABLES.write().expect("no holder panics");
    let earlier = if variables.is_empty() {
        known.remove(root)
    } else {
        known.insert(root.into(), variables.clone())
    };
    earlier.unwrap_or_default() != *variables
}

/// A submodule has the variables of the checkout around it.
pub(super) fn variables_of(root: &Path) -> Variables {
    let known = VARIABLES.read().expect("no holder panics");
    root.ancestors()
        .find_map(|folder| known.get(folder))
        .cloned()
        .unwrap_or_default()
}

/// All the variables of a program that called the daemon.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// Variables that are not valid Unicode are left out.
    pub fn current() -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
                variables.insert(name, value);
            }
        }
        Self(variables)
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    /// Without a `socket`, the environment keeps the agent that it has.
    pub fn with_ssh_agent(mut self, socket: Option<&str>) -> Self {
        if let Some(socket) = socket {
            self.0.insert(SSH_AGENT.into(), socket.into());
        }
        self
    }

    pub fn ssh_agent(&self) -> Option<&str> {
        self.get(SSH_AGENT)
    }

    /// The variables that our own runs of git and ssh may inherit.
    pub(super) fn inheritable(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().filter(|(name, _)| {
            // Traces would put headers and credentials into our error messages.
            let is_trace = name.starts_with("GIT_TRACE") || *name == "GIT_CURL_VERBOSE";
            !is_trace && !ONE_COMMAND_VARIABLES.contains(&name.as_str())
        })
    }
}
