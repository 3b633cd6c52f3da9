//! The bodies of the card and state slots.
//!
//! Readers ignore bytes after the fields that they know, so a later version may append fields.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::identity::ExchangeKey;
use crate::label::RefName;
use crate::record::{MAX_CONTENT_BYTES, RecordError, encode};
use crate::session::{MAX_FILES, Session};
use crate::time::Timestamp;

/// Sessions listed for one machine. `sessions_total` counts the rest.
pub const MAX_SESSIONS: usize = 128;
/// More than a laptop with a VPN and both IP versions has.
pub const MAX_ADDRESSES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    /// Whoever can fetch reads this machine's sessions.
    Open,
    /// Only members do.
    Sealed,
}

/// A machine's claim to membership. Signed anew for each push, so its version names that push.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    /// The card counts only on this ref, so nobody can copy it to another.
    pub name: RefName,
    pub visibility: Visibility,
    pub exchange: ExchangeKey,
    pub published_at: Timestamp,
    /// Says "my link broke, but I am still here" to a reader that cannot trust our clock.
    pub outlived_link: bool,
}

/// What a machine is working on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// Most important first, since a cut takes from the end.
    pub sessions: Vec<Session>,
    pub sessions_total: u32,
}

impl Work {
    pub fn new(sessions: Vec<Session>) -> Self {
        Self { sessions_total: sessions.len().try_into().unwrap_or(u32::MAX), sessions }
    }

    pub(crate) fn bound(&mut self) {
        self.sessions_total = self.sessions_total.max(self.sessions.len() as u32);
        self.sessions.truncate(MAX_SESSIONS);
        for session in &mut self.sessions {
            session.files_total = session.files_total.max(session.files.len() as u32);
            session.files.truncate(MAX_FILES);
        }
    }

    /// Gives up the least useful detail: long file lists, then whole sessions.
    fn shrink(&mut self) {
        match self.sessions.iter().map(|session| session.files.len()).max() {
            Some(longest @ 1..) => {
                self.sessions.iter_mut().for_each(|session| session.files.truncate(longest / 2));
            }
            _ => self.sessions.truncate(self.sessions.len() * 3 / 4),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// By the author's clock.
    pub at: Timestamp,
    /// The machine ran `presence down`.
    pub goodbye: bool,
    /// Where it accepts direct links. `None` if it accepts none, and always in the public slot.
    pub addresses: Option<Vec<SocketAddr>>,
    pub work: Work,
}

impl State {
    /// Cuts lists until the state fits one record. Their totals stay.
    pub fn fit(&mut self) -> Vec<u8> {
        self.bound();
        loop {
            let bytes = encode(self);
            if bytes.len() <= MAX_CONTENT_BYTES {
                return bytes;
            }
            self.work.shrink();
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, RecordError> {
        let mut state: Self = postcard::from_bytes(bytes)?;
        state.bound();
        Ok(state)
    }

    fn bound(&mut self) {
        self.work.bound();
        if let Some(addresses) = &mut self.addresses {
            addresses.truncate(MAX_ADDRESSES);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversize_state_is_cut_and_keeps_its_totals() {
        let session = Session {
            task: Some("語".repeat(18_000).into()),
            files: (0..5000).map(|n| format!("src/module/file_{n}.rs").into()).collect(),
            ..Session::default()
        };
        let mut state = State { work: Work::new(vec![session; 300]), ..State::default() };
        let read = State::decode(&state.fit()).unwrap().work;
        assert_eq!(read.sessions_total, 300);
        assert!((50..=MAX_SESSIONS).contains(&read.sessions.len()));
        assert_eq!(read.sessions[0].files_total, 5000);
    }
}
