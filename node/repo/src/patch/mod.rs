//! Makes a patch of another side's work, and merges that work with ours as a trial.
//!
//! The work of each side first becomes a commit in a temporary repository, so the user's repositories are
//! only read.
//!
//! | Module | Job |
//! |---|---|
//! | `scratch`, `folder` | Make the temporary repository, and remove it again. |
//! | `capture` | Makes a commit of a checkout. |
//! | `apply` | Makes a commit of a share, which is a patch that a peer has sent. |
//! | `sides` | Finds the other side's commit, and what it has that we lack. |
//! | `text` | Cuts a patch into its files. |
//! | `trial` | Merges both sides into a temporary folder. |
//! | `redirect` | Makes the user's command test that folder, and not a checkout. |
//! | `offer` | Makes the patch that `presence share` sends. |
//! | `traces` | Recognises when a share's changes have been pushed. |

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
pub use self::sides::{Shown, Start, local_branch, show};
pub use self::text::{FilePatch, Patch};
pub use self::traces::Traces;
pub use self::trial::Trial;
pub use self::types::{LeftOut, Omission, PatchedFile, Side, Work};
