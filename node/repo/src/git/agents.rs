//! Which of the user's ssh agents git should ask.
//!
//! A daemon outlives logins, and may have been started with an agent that has no keys. So it collects
//! the agents that its callers have, and keeps to the one that last worked.

use std::time::Duration;

use presence_proto::time::Timestamp;

/// Each agent may cost a failed login, and hosts ban an address after a handful of those.
const MAX_AGENTS: usize = 4;
/// The pause between two retries for an active user. It doubles each time, since the user may be
/// declining on purpose.
const FIRST_PAUSE: Duration = Duration::from_secs(120);
const MAX_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct SshAgents {
    /// The agent that last worked comes first, and then the others, newest first.
    agents: Vec<Agent>,
    /// When the user's activity last caused a retry, and how long the next must wait.
    retried: Option<(Timestamp, Duration)>,
}

struct Agent {
    socket: String,
    has_failed: bool,
}

impl Agent {
    fn new(socket: &str) -> Self {
        Self {
            socket: socket.into(),
            has_failed: false,
        }
    }
}

impl SshAgents {
    /// Adds a caller's agent, and returns whether it is new.
    pub fn offer(&mut self, socket: &str) -> bool {
        if self.agents.iter().any(|agent| agent.socket == socket) {
            return false;
        }
        let after_the_first = self.agents.len().min(1);
        self.agents.insert(after_the_first, Agent::new(socket));
        self.agents.truncate(MAX_AGENTS);
        true
    }

    /// The agent to use when all have failed, or when there is no time to try several.
    pub fn preferred(&self) -> Option<&str> {
        self.agents.first().map(|agent| agent.socket.as_str())
    }

    pub fn untried(&self) -> Option<&str> {
        self.agents
            .iter()
            .find(|agent| !agent.has_failed)
            .map(|agent| agent.socket.as_str())
    }

    pub fn failed(&mut self, socket: &str) {
        for agent in &mut self.agents {
            if agent.socket == socket {
                agent.has_failed = true;
            }
        }
    }

    pub fn worked(&mut self, socket: &str) {
        self.agents.retain(|agent| agent.socket != socket);
        self.agents.insert(0, Agent::new(socket));
    }

    /// Every agent gets another chance.
    pub fn forgive(&mut self) {
        for agent in &mut self.agents {
            agent.has_failed = false;
        }
    }

    /// Returns whether the user's activity at `now` should cause a retry. If so, the next pause begins.
    pub fn take_retry(&mut self, now: Timestamp) -> bool {
        let pause = match self.retried {
            Some((at, pause)) if (at..at + pause).contains(&now) => return false,
            Some((_, pause)) => (pause * 2).min(MAX_PAUSE),
            None => FIRST_PAUSE,
        };
        self.retried = Some((now, pause));
        true
    }

    /// Logins work again, so the next failure is retried without a pause.
    pub fn recovered(&mut self) {
        self.retried = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agent_that_worked_comes_first_and_then_the_latest() {
        let mut agents = SshAgents::default();
        assert!(
            ["a", "b", "c", "d", "e"]
                .iter()
                .all(|socket| agents.offer(socket))
        );
        agents.worked("d");
        let mut tried = Vec::new();
        while let Some(socket) = agents.untried().map(str::to_owned) {
            agents.failed(&socket);
            tried.push(socket);
        }
        assert_eq!(tried, ["d", "a", "e", "c"]);
        assert_eq!(
            (agents.offer("e"), agents.untried(), agents.preferred()),
            (false, None, Some("d"))
        );
        agents.forgive();
        assert_eq!(agents.untried(), Some("d"));
    }

    #[test]
    fn a_user_who_keeps_declining_is_asked_ever_more_rarely() {
        let mut agents = SshAgents::default();
        let asked = (0..200).filter(|minute| agents.take_retry(Timestamp(minute * 60_000)));
        assert_eq!(Vec::from_iter(asked), [0, 2, 6, 14, 30, 62, 122, 182]);
        agents.recovered();
        assert!(agents.take_retry(Timestamp(200 * 60_000)));
    }
}
