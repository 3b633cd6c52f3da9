//! What a command and the daemon say to each other.
//!
//! The requests are private to this binary. The documents that answer them are what `--json`
//! prints, so their fields may be added to but not renamed or removed.

mod branches;
pub mod client;
mod documents;
mod duplicates;
mod glance;
mod groups;
mod journal;
mod list;
mod log;
mod marks;
mod overlaps;
mod patches;
mod plan;
mod repeats;
pub mod request;
mod rooms;
pub mod socket;
pub mod spool;
mod verdict;
pub mod words;

pub use self::branches::*;
pub use self::documents::*;
pub use self::duplicates::{Duplicate, Same};
pub use self::glance::Glance;
pub use self::groups::{OverlapGroup, Precedence};
pub use self::journal::*;
pub use self::list::*;
pub use self::log::*;
pub use self::marks::{Mark, Marks};
pub use self::overlaps::*;
pub use self::patches::*;
pub use self::plan::*;
pub use self::request::{Announcement, HookCall, Posting, Request, Selection};
pub use self::rooms::Rooms;
pub use self::verdict::{Completeness, Verdict};

pub const SCHEMA: u32 = 1;
