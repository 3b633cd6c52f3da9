//! How the documents spell the protocol's enums.
//!
//! Each has a twin here that gives its JSON. So renaming a variant in the protocol cannot change what
//! scripts read, and adding one does not compile until it has a word here. A document's field opts in
//! with `#[serde(with = "words")]`.

use presence_proto::{journal, room, session, state};
use presence_repo::compare;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub trait Spelled: Copy {
    type Word: Serialize + DeserializeOwned;

    fn word(self) -> Self::Word;
    fn from_word(word: Self::Word) -> Self;
}

pub fn serialize<T: Spelled, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.word().serialize(serializer)
}

pub fn deserialize<'de, T: Spelled, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Word::deserialize(deserializer).map(T::from_word)
}

impl<T: Spelled> Spelled for Option<T> {
    type Word = Option<T::Word>;

    fn word(self) -> Self::Word {
        self.map(T::word)
    }

    fn from_word(word: Self::Word) -> Self {
        word.map(T::from_word)
    }
}

macro_rules! twins {
    ($($module:ident::$name:ident { $($variant:ident = $word:literal),* })*) => {$(
        #[derive(Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),*
        }

        impl Spelled for $module::$name {
            type Word = $name;

            fn word(self) -> $name {
                match self {
                    $(Self::$variant => $name::$variant),*
                }
            }

            fn from_word(word: $name) -> Self {
                match word {
                    $($name::$variant => Self::$variant),*
                }
            }
        }
    )*};
}

twins! {
    session::Kind {
        Agent = "agent", Subagent = "subagent", Process = "process", Manual = "manual", Checkout = "checkout"
    }
    session::Activity { Working = "working", NeedsInput = "needs_input", Idle = "idle", Unknown = "unknown" }
    session::TaskState { Active = "active", Blocked = "blocked", Paused = "paused", Done = "done" }
    room::Status { Live = "live", Recent = "recent", Offline = "offline" }
    room::Via { Local = "local", Relay = "relay", Direct = "direct", Git = "git" }
    state::Visibility { Open = "open", Sealed = "sealed" }
    compare::Level { File = "file", Lines = "lines", Symbol = "symbol" }
    journal::Standing {
        Pending = "pending", Open = "open", TimedOut = "timed_out", Settled = "settled", Lapsed = "lapsed",
        InForce = "in_force"
    }
    journal::Delivery {
        Queued = "queued", Published = "published", Received = "received", Acknowledged = "acknowledged"
    }
}
