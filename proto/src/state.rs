//! The bodies of the card and state slots.
//!
//! Their fields are the wire format, and stay as they are. What is new follows them, as [`Additions`].

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::addition::{Additions, MAX_STATE_ADDITIONS_BYTES};
use crate::footprint::Footprint;
use crate::identity::ExchangeKey;
use crate::label::RefName;
use crate::record::{MAX_CONTENT_BYTES, RecordError, encode};
use crate::session::{MAX_FILES, Session};
use crate::text::Name;
use crate::time::Timestamp;

/// Sessions listed for one machine. `sessions_total` counts the rest.
pub const MAX_SESSIONS: usize = 128;
/// This is more addresses than a laptop with a VPN and both IP versions has.
pub const MAX_ADDRESSES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    /// Whoever can fetch reads this machine's sessions.
    Open,
    /// Only members read this machine's sessions.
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
    /// The most important come first, since a cut takes from the end.
    pub sessions: Vec<Session>,
    pub sessions_total: u32,
    /// Each footprint is filed under the `checkout` of the sessions that work there.
    pub footprints: BTreeMap<Name, Arc<Footprint>>,
}

impl Work {
    pub fn new(sessions: Vec<Session>) -> Self {
        Self {
            sessions_total: sessions.len().try_into().unwrap_or(u32::MAX),
            sessions,
            ..Self::default()
        }
    }

    pub(crate) fn bound(&mut self) {
        self.sessions_total = self.sessions_total.max(self.sessions.len() as u32);
        self.sessions.truncate(MAX_SESSIONS);
        for session in &mut self.sessions {
            session.files_total = session.files_total.max(session.files.len() as u32);
            session.files.truncate(MAX_FILES);
        }
        self.footprints.retain(|checkout, _| {
            self.sessions
                .iter()
                .any(|session| session.checkout.as_ref() == Some(checkout))
        });
    }

    /// Makes the work smaller by one step. It shrinks the largest footprint or the sessions' lists
    /// of files, whichever takes more space. When neither is left, it drops whole sessions.
    fn shrink(&mut self) {
        let footprints = self
            .footprints
            .values_mut()
            .filter(|footprint| !footprint.files().is_empty());
        let largest = footprints
            .map(|footprint| (encode(footprint).len(), footprint))
            .max_by_key(|(size, _)| *size);
        let listed: usize = self
            .sessions
            .iter()
            .flat_map(|session| &session.files)
            .map(|path| path.len() + 1)
            .sum();
        let longest = self
            .sessions
            .iter()
            .map(|session| session.files.len())
            .max()
            .unwrap_or(0);
        match largest {
            Some((size, footprint)) if size > listed => _ = Arc::make_mut(footprint).shrink(),
            _ if listed > 0 => {
                for session in &mut self.sessions {
                    session.files.truncate(longest / 2);
                }
            }
            _ => {
                self.sessions.truncate(self.sessions.len() * 3 / 4);
                self.bound();
            }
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
    /// Encodes the state, followed by as many of `additions` as their limit allows. Lists are cut until
    /// both fit one record, and their totals stay.
    pub fn fit(&mut self, additions: &Additions) -> Vec<u8> {
        let mut additions = additions.clone();
        additions.cut_to(MAX_STATE_ADDITIONS_BYTES);
        let trailer = additions.encode();
        self.bound();
        loop {
            let mut bytes = encode(self);
            if bytes.len() + trailer.len() <= MAX_CONTENT_BYTES {
                bytes.extend(trailer);
                return bytes;
            }
            self.work.shrink();
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<(Self, Additions), RecordError> {
        let (mut state, trailer) = postcard::take_from_bytes::<Self>(bytes)?;
        state.bound();
        Ok((state, Additions::decode(trailer, MAX_STATE_ADDITIONS_BYTES)))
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
            files: (0..5000)
                .map(|n| format!("src/module/file_{n}.rs").into())
                .collect(),
            ..Session::default()
        };
        let mut state = State {
            work: Work::new(vec![session; 300]),
            ..State::default()
        };
        let read = State::decode(&state.fit(Additions::NONE)).unwrap().0.work;
        assert_eq!(read.sessions_total, 300);
        assert!((50..=MAX_SESSIONS).contains(&read.sessions.len()));
        assert_eq!(read.sessions[0].files_total, 5000);
    }
}
