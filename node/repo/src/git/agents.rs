//! Which of the user's ssh agents git should ask.
//!
//! A daemon outlives logins, and may have been started with an agent that has no keys. So it collects
//! the agents that its callers have, and keeps to the one that last worked.

use std::time::Duration;

use presence_proto::time::Timestamp;

/// Each may cost a failed login, and hosts ban an address after a handful of those.
const MAX_AGENTS: usize = 4;
/// Between two retries for a user who is active. It doubles, since they may be declining on purpose.
const FIRST_PAUSE: Duration = Duration::from_secs(120);
const MAX_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct SshAgents {
    /// The one that last worked, then the others from the latest on.
    agents: Vec<Agent>,
    /// When the user's activity last caused a retry, and how long the next must wait.
    retried: Option<(Timestamp, Duration)>,
}

struct Agent {
    socket: String,
    has_failed: bool,
}

impl SshAgents {
    /// True if it is new.
    pub fn offer(&mut self, socket: &str) -> bool {
        let is_new = self.agents.iter().all(|agent| agent.socket != socket);
        if is_new {
            self.agents.insert(
                self.agents.len().min(1),
                Agent {
                    socket: socket.into(),
                    has_failed: false,
                },
            );
            self.agents.truncate(MAX_AGENTS);
        }
        is_new
    }

    /// The one to use when all have failed, or when there is no time to try several.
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
        self.agents
            .iter_mut()
            .filter(|agent| agent.socket == socket)
            .for_each(|agent| agent.has_failed = true);
    }

    pub fn worked(&mut self, socket: &str) {
        self.agents.retain(|agent| agent.socket != socket);
        self.agents.insert(
            0,
            Agent {
                socket: socket.into(),
                has_failed: false,
            },
        );
    }

    /// Every agent gets another chance.
    pub fn forgive(&mut self) {
        self.agents
            .iter_mut()
            .for_each(|agent| agent.has_failed = false);
    }

    /// Whether the user's activity at `now` should cause a retry, which this counts as made.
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
