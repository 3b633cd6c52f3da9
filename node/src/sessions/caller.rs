//! Which session a command speaks for.

use std::path::Path;

use anyhow::{Result, bail};
use presence_proto::session::Kind;
use presence_proto::text::Name;
use presence_system::error::Error;
use presence_system::{Process, short_hash};
use serde::{Deserialize, Serialize};

use super::{LocalSession, Newcomer, Sessions};
use crate::agents::{self, Client};
use crate::sessions::tmux::Pane;

/// How many forks of forks are followed back, which is more than anyone makes.
const MAX_LINEAGE: usize = 64;

/// Everything that a command can tell about who ran it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Caller {
    /// The value of `--session`.
    named: Option<Name>,
    /// The value of `PRESENCE_SESSION`.
    inherited: Option<Name>,
    agent: Option<(Client, Name)>,
    /// The command's parent processes, the nearest first.
    ancestors: Vec<Process>,
    terminal: Option<Process>,
    is_server: bool,
    pub pane: Option<Pane>,
}

impl Caller {
    pub fn current(named: Option<&str>) -> Self {
        Self {
            named: named.map(Name::from),
            inherited: std::env::var("PRESENCE_SESSION")
                .ok()
                .filter(|id| !id.is_empty())
                .map(Name::from),
            agent: agents::calling_session().map(|(client, id)| (client, id.into())),
            ancestors: Process::ancestors()
                .map(|ancestor| ancestor.process)
                .collect(),
            terminal: presence_system::terminal_owner(),
            is_server: false,
            pane: Pane::current(),
        }
    }

    /// The MCP server as a caller. If its client has no hooks, it gets a session that ends with
    /// that client.
    pub fn of_server(named: Option<&str>) -> Self {
        let caller = Self::current(named);
        Self {
            terminal: caller.ancestors.first().copied(),
            is_server: true,
            ..caller
        }
    }

    /// Accepts `NAME@MACHINE` for `NAME`, if that is a session on this machine.
    pub fn drop_machine(&mut self, machine: &str, sessions: &Sessions) {
        let name = self
            .named
            .as_ref()
            .and_then(|named| named.strip_suffix(machine)?.strip_suffix('@'));
        if let Some(session) = sessions
            .live()
            .find(|session| Some(session.name.as_str()) == name)
        {
            self.named = Some(session.id.clone());
        }
    }

    /// Whether the caller is more than a person at a shell, who needs no session to write a
    /// message.
    fn has_identity(&self) -> bool {
        self.is_server || self.named.is_some() || self.inherited.is_some() || self.agent.is_some()
    }

    pub fn is_agent(&self, sessions: &Sessions) -> bool {
        self.agent.is_some() || self.agent_session(sessions).is_some()
    }

    /// Whether a coding agent has started the caller, so that a model reads its answers.
    pub fn serves_model(&self) -> bool {
        let is_client = |process: &Process| {
            let words = process.command_line();
            Client::all().any(|client| client.is_process("", &words))
        };
        self.ancestors.iter().take(2).any(is_client)
    }

    /// Like [`Self::session`], but also for one that has ended or is yet to start.
    pub fn session_id(&self, sessions: &Sessions, checkout: &Path) -> Option<Name> {
        if let Some(session) = self.session(sessions, checkout) {
            return Some(session.id.clone());
        }
        if !self.has_identity() {
            return None;
        }
        let (newcomer, _) = self.newcomer(checkout);
        Some(newcomer.id)
    }

    /// The live session that the command is about, if there is one.
    pub fn session<'a>(&self, sessions: &'a Sessions, checkout: &Path) -> Option<&'a LocalSession> {
        let Some(wanted) = self.named.as_ref().or(self.inherited.as_ref()) else {
            return self
                .agent_session(sessions)
                .or_else(|| sessions.get(&self.newcomer(checkout).0.id));
        };
        // The name that `list` shows works as well as an id.
        let found = sessions
            .get(wanted)
            .or_else(|| sessions.live().find(|session| session.name == *wanted))?;
        let is_wrapper = self.named.is_none() && found.kind == Kind::Process;
        if is_wrapper
            && let Some(agent) = self.agent_session(sessions)
            && self.runs_under(agent, found)
        {
            return Some(agent);
        }
        Some(found)
    }

    /// Whether `inner` runs inside `outer`. That is true of an agent that was started with
    /// `presence run`, and false of one that calls it.
    fn runs_under(&self, inner: &LocalSession, outer: &LocalSession) -> bool {
        let distance = |session: &LocalSession| {
            self.ancestors
                .iter()
                .position(|ancestor| Some(*ancestor) == session.process)
        };
        matches!((distance(inner), distance(outer)), (Some(inner), Some(outer)) if inner <= outer)
    }

    /// The session whose claims count as the caller's own. A `presence run` around or inside an
    /// agent makes no claims itself, so it uses the agent's.
    pub fn family<'a>(&self, sessions: &'a Sessions, checkout: &Path) -> Option<&'a Name> {
        match self.session(sessions, checkout)? {
            run if run.kind == Kind::Process => {
                self.agent_session(sessions).map(LocalSession::family)
            }
            session => Some(session.family()),
        }
    }

    /// The session to start when there is none, and the process that it ends with.
    pub fn newcomer<'a>(&self, checkout: &'a Path) -> (Newcomer<'a>, Option<Process>) {
        let manual = |id| Newcomer {
            id,
            kind: Kind::Manual,
            platform: None,
            parent: None,
            checkout,
        };
        match (self.named.as_ref().or(self.inherited.as_ref()), &self.agent) {
            (Some(id), _) => (manual(id.clone()), None),
            (None, Some((client, id))) => {
                let process = self
                    .ancestors
                    .iter()
                    .copied()
                    .find(|process| client.is_process("", &process.command_line()));
                (
                    Newcomer {
                        kind: Kind::Agent,
                        platform: Some(client.platform().into()),
                        ..manual(id.clone())
                    },
                    process,
                )
            }
            // Scripts without a terminal share one session for each checkout.
            (None, None) => {
                let id = format!(
                    "shell-{}",
                    short_hash(format!("{:?} {}", self.terminal, checkout.display()))
                );
                (manual(id.into()), self.terminal)
            }
        }
    }

    /// The process tree outranks the environment, which goes stale when an agent clears or forks.
    fn agent_session<'a>(&self, sessions: &'a Sessions) -> Option<&'a LocalSession> {
        let named = self.agent.as_ref().map(|(_, id)| id);
        let hosted_by = |process: &Process| {
            let hosted = sessions
                .live()
                .filter(|session| session.kind == Kind::Agent && session.process == Some(*process));
            hosted.max_by_key(|session| (Some(&session.id) == named, session.updated_at))
        };
        self.ancestors
            .iter()
            .find_map(hosted_by)
            .or_else(|| sessions.get(named?))
    }

    /// A fork has its ancestor's words in its context, and may take that session for its own.
    pub fn refuse_ancestor(&self, sessions: &Sessions, target: &Name) -> Result<()> {
        let inherited = self.inherited.as_ref().and_then(|id| sessions.get(id));
        for fork in self.agent_session(sessions).into_iter().chain(inherited) {
            let lineage = std::iter::successors(fork.forked_from.clone(), |id| {
                sessions.recall(id)?.forked_from
            });
            if lineage
                .take(MAX_LINEAGE)
                .any(|ancestor| ancestor == *target)
            {
                let target = sessions
                    .recall(target)
                    .map_or(target.clone(), |session| session.name);
                bail!(
                    Error::refused(format!(
                        "you are {}, a fork of {target}, which is a separate session",
                        fork.name
                    ))
                    .hint(format!(
                        "Use `--session {}` for your own, or add --force-ancestor if you do mean {target}.",
                        fork.id
                    ))
                    .tool_hint("Leave out `session` to act as yourself.")
                );
            }
        }
        Ok(())
    }
}
