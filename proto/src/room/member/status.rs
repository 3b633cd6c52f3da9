//! Whether a machine is there, and by which carrier.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

/// Harnery hides a ref after the same time.
pub const RECENT_FOR: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Live,
    Recent,
    Offline,
}

impl Status {
    pub(in crate::room) fn unlinked(heard_at: Timestamp, now: Timestamp) -> Self {
        if now < heard_at + RECENT_FOR {
            Self::Recent
        } else {
            Self::Offline
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Recent => "recent",
            Self::Offline => "offline",
        }
    }
}

/// The best carrier that reaches a machine now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Local,
    Relay,
    Direct,
    Git,
}

impl Via {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Relay => "relay",
            Self::Direct => "direct",
            Self::Git => "git",
        }
    }
}
