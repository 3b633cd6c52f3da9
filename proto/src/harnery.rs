//! Reads and writes the commit message of Harnery, another tool that uses presence refs. Through
//! this message the two tools see each other's sessions.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::record::RecordError;
use crate::session::{Activity, Kind, Session, TaskState};
use crate::state::{MAX_SESSIONS, Work};
use crate::text::{Line, Name, RepoPath};
use crate::time::Timestamp;

const FORMAT: u64 = 1;
const MAX_AGENTS: usize = 20;
const MAX_FILES: usize = 10;

#[derive(Serialize, Deserialize)]
struct Message<A> {
    v: u64,
    #[serde(default)]
    machine: Name,
    published_at: String,
    agents: Vec<A>,
    /// Presence adds this field when `agents` is cut. Harnery ignores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    agents_total: Option<u32>,
}

/// Absent fields are left out, never null: Harnery's reader trips over nulls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub instance_id: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    platform: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Line>,
    #[serde(skip_serializing_if = "Option::is_none")]
    activity: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_state: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_state_reason: Option<Line>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files_touched: Option<Vec<RepoPath>>,
    /// Presence adds this field when `files_touched` is cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    files_total: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    started_at: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_heartbeat: Option<Name>,
}

impl Agent {
    /// `alive_at` is the heartbeat: a session that we publish is alive, however long it has idled.
    pub fn from_session(session: &Session, alive_at: Timestamp) -> Self {
        let (task_state, reason) = match session.state {
            TaskState::Active => ("active", None),
            TaskState::Blocked => ("blocked", None),
            TaskState::Paused => ("blocked", Some("paused")),
            TaskState::Done => ("done", None),
        };
        let kind = if session.kind == Kind::Subagent {
            "subagent"
        } else {
            "session"
        };
        Self {
            instance_id: session.id.clone(),
            name: Some(session.name.clone()),
            kind: Some(kind.into()),
            session_id: Some(session.parent.as_ref().unwrap_or(&session.id).clone()),
            platform: session.platform.clone(),
            task: session.task.clone(),
            activity: Some(session.activity.as_str().into()),
            task_state: Some(task_state.into()),
            task_state_reason: reason.map(Line::from),
            files_touched: Some(session.files.iter().take(MAX_FILES).cloned().collect()),
            files_total: Some(session.files_total).filter(|&total| total as usize > MAX_FILES),
            started_at: Some(session.started_at.rfc3339_millis().into()),
            last_heartbeat: Some(alive_at.rfc3339_millis().into()),
        }
    }

    fn to_session(&self, published_at: Timestamp) -> Session {
        let time = |text: &Option<Name>| {
            text.as_deref()
                .and_then(Timestamp::parse_rfc3339)
                .unwrap_or(published_at)
        };
        let files = self.files_touched.clone().unwrap_or_default();
        Session {
            id: self.instance_id.clone(),
            name: self
                .name
                .clone()
                .unwrap_or_else(|| self.instance_id.chars().take(8).collect::<String>().into()),
            kind: if self.kind.as_deref() == Some("subagent") {
                Kind::Subagent
            } else {
                Kind::Agent
            },
            platform: self
                .platform
                .as_ref()
                .map(|name| name.replace("claude_code", "claude-code").into()),
            task: self.task.clone(),
            activity: match self.activity.as_deref() {
                Some("working") => Activity::Working,
                Some("needs_input") => Activity::NeedsInput,
                Some("idle") => Activity::Idle,
                _ => Activity::Unknown,
            },
            state: match self.task_state.as_deref() {
                Some("blocked") => TaskState::Blocked,
                Some("done") => TaskState::Done,
                _ => TaskState::Active,
            },
            files_total: self.files_total.unwrap_or(0).max(files.len() as u32),
            files,
            started_at: time(&self.started_at),
            updated_at: time(&self.last_heartbeat),
            ..Session::default()
        }
    }
}

/// The message of a ref that has no records. Nothing in it is signed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unsigned {
    pub published_at: Timestamp,
    pub agents: Vec<Agent>,
    pub work: Work,
    /// How many entries were not agents. They cause a warning, and the other entries are still
    /// read.
    pub malformed: usize,
}

impl Unsigned {
    pub fn parse(message: &[u8]) -> Result<Self, RecordError> {
        let json: Value = serde_json::from_slice(message).map_err(|_| RecordError::Malformed)?;
        if json["v"].as_u64().is_some_and(|format| format > FORMAT) {
            return Err(RecordError::NewerFormat);
        }
        let message = Message::<Value>::deserialize(json).map_err(|_| RecordError::Malformed)?;
        let published_at =
            Timestamp::parse_rfc3339(&message.published_at).ok_or(RecordError::Malformed)?;
        let mut agents: Vec<_> = message
            .agents
            .iter()
            .filter_map(|agent| Agent::deserialize(agent).ok())
            .collect();
        let malformed = message.agents.len() - agents.len();
        let sessions_total = message.agents_total.unwrap_or(0).max(agents.len() as u32);
        agents.truncate(MAX_SESSIONS);
        for agent in &mut agents {
            // Harnery's reader fills these in, and `peers --json` must match it.
            agent.activity.get_or_insert_with(|| "unknown".into());
            agent.task_state.get_or_insert_with(|| "active".into());
        }
        let sessions = agents
            .iter()
            .map(|agent| agent.to_session(published_at))
            .collect();
        let mut work = Work {
            sessions,
            sessions_total,
            ..Work::default()
        };
        work.bound();
        for files in agents
            .iter_mut()
            .filter_map(|agent| agent.files_touched.as_mut())
        {
            files.truncate(crate::session::MAX_FILES);
            files.shrink_to_fit();
        }
        Ok(Self {
            published_at,
            agents,
            work,
            malformed,
        })
    }
}

pub fn message(machine: &str, work: &Work, now: Timestamp) -> String {
    let message = Message {
        v: FORMAT,
        machine: machine.into(),
        published_at: now.rfc3339(),
        agents: work
            .sessions
            .iter()
            .take(MAX_AGENTS)
            .map(|session| Agent::from_session(session, now))
            .collect(),
        agents_total: Some(work.sessions_total).filter(|&total| total as usize > MAX_AGENTS),
    };
    serde_json::to_string(&message).expect("strings and numbers are valid JSON")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_we_write_has_no_nulls_and_keeps_harnerys_limits() {
        let session = Session {
            id: "s".into(),
            files: vec!["a".into(); 30],
            files_total: 30,
            ..Session::default()
        };
        let text = message("desk", &Work::new(vec![session; 25]), Timestamp(1_500));
        assert!(!text.contains("null"), "{text}");
        let json: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(json["published_at"], "1970-01-01T00:00:01Z");
        assert_eq!(json["agents"].as_array().unwrap().len(), 20);
        assert_eq!(
            json["agents"][0]["files_touched"].as_array().unwrap().len(),
            10
        );
        let read = Unsigned::parse(text.as_bytes()).unwrap().work;
        assert_eq!(
            (read.sessions_total, read.sessions[0].files_total),
            (25, 30)
        );
    }

    #[test]
    fn a_bad_agent_costs_only_itself() {
        let text =
            br#"{"v":1,"published_at":"2026-01-01T00:00:00Z","agents":[null,{"instance_id":"a","task":7},
            {"instance_id":"0123456789","platform":"claude_code","activity":"dreaming"}]}"#;
        let read = Unsigned::parse(text).unwrap();
        assert_eq!(read.malformed, 2);
        let [session] = &read.work.sessions[..] else {
            panic!("{read:?}")
        };
        assert_eq!(session.name.as_str(), "01234567");
        assert_eq!(session.platform.as_deref(), Some("claude-code"));
        assert_eq!(session.activity, Activity::Unknown);
    }
}
