//! One uncommitted state of one path, and who made it. These types are stored as JSON.

use gix::bstr::BString;
use presence_proto::text::Name;
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::action::{Action, work_as_one};
use super::remains::Gone;
use crate::checkout::disk::{Object, ObjectKind, Stamp};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    /// Grows with each version that is stored.
    #[serde(skip)]
    pub number: i64,
    /// From the root of the checkout, also for a file in a submodule.
    #[serde(skip)]
    pub path: BString,
    pub state: State,
    /// `None` for a deletion.
    pub object: Option<Object>,
    /// The id of what `HEAD` had at this path.
    pub base: Option<String>,
    /// Of its content. `None` if that is not in the store.
    pub kept_bytes: Option<u64>,
    pub mode: u32,
    pub stamp: Option<Stamp>,
    pub changed_at: Timestamp,
    /// What it consists of, the oldest first.
    pub edits: Vec<Edit>,
    /// Set once it has left the working tree.
    pub successor: Option<Successor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// In the working tree.
    Present,
    /// Some of its work is neither in the working tree nor in git.
    Lost,
    /// Its work has gone into a stash.
    Stashed,
    /// Its author has revised it, or others have built on it.
    Draft,
    /// It made way for a version that came back.
    Displaced,
}

/// What one author did to a file, until somebody else wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// `None` for a person, or for whatever else no hook told us of.
    pub author: Option<Author>,
    /// The ids of the file before and after.
    pub from: Option<String>,
    pub to: Option<String>,
    /// Whether its author named the file. Otherwise it may be a mere by-product of a command.
    pub is_deliberate: bool,
    /// What was already missing from it when its version was stored.
    pub gone: Gone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub session: Name,
    /// As in `Wren@desk`.
    pub address: String,
}

/// What took a version's place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Successor {
    pub at: Timestamp,
    /// `None` if the file was removed.
    pub id: Option<String>,
    /// The id of what `HEAD` had at the path by then.
    pub base: Option<String>,
    /// Whether the version's own author threw it away, by a command that plainly did so.
    #[serde(default)]
    pub is_discard: bool,
}

impl Version {
    pub fn id(&self) -> Option<&str> {
        self.object.as_ref().map(|object| object.id.as_str())
    }

    /// Whether it has content that the store would not take.
    pub fn is_left_out(&self) -> bool {
        let has_content = self
            .object
            .as_ref()
            .is_some_and(|object| object.kind != ObjectKind::Submodule);
        has_content && self.kept_bytes.is_none()
    }

    pub fn was_discarded(&self) -> bool {
        self.successor
            .as_ref()
            .is_some_and(|successor| successor.is_discard)
    }

    /// The last agent that worked on it.
    pub fn author(&self) -> Option<&Author> {
        self.edits.iter().rev().find_map(Edit::agent)
    }
}

impl Edit {
    pub fn agent(&self) -> Option<&Author> {
        self.author.as_ref()
    }

    pub fn is_by(&self, action: &Action) -> bool {
        self.session()
            .is_some_and(|author| work_as_one(author, action.session()))
    }

    pub fn session(&self) -> Option<&Name> {
        self.agent().map(|author| &author.session)
    }
}
