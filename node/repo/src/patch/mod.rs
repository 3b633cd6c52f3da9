//! Another side's work as a patch, and merged with ours.
//!
//! Each side first becomes a commit in a temporary repository (`scratch`): a checkout by `capture`, a
//! share by `apply`. `sides` finds the difference, which `text` reads, and `trial` merges the two into a
//! folder, to which `redirect` keeps the user's command. `offer` makes the patch that `share` sends,
//! and `traces` sees when that has been pushed.
//! The user's repositories are only read.

mod apply;
mod capture;
mod folder;
mod offer;
mod redirect;
mod scratch;
mod sides;
mod text;
mod traces;
mod trial;
mod types;

pub use self::offer::{Offer, Offered};
pub use self::redirect::Redirect;
pub use self::sides::{Shown, Start, show};
pub use self::text::{FilePatch, Patch};
pub use self::traces::Traces;
pub use self::trial::Trial;
pub use self::types::{LeftOut, Omission, PatchedFile, Side, Work};
