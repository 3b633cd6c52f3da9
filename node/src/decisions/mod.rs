//! The daemon's decisions, as plain types. They take data and the time, and know no room, socket or store,
//! so they are tested without a daemon.
//!
//! | Module | Decides |
//! |---|---|
//! | `guard` | whether an edit or a commit is refused |
//! | `overlap` | where one checkout's work overlaps the others' |
//! | `inbox`, `address` | who gets which message |
//! | `briefing` | what an agent is told at a hook |
//! | `documents` | what the API's documents say, which the views then show |
//! | `describe`, `gate`, `packer` | what leaves this machine |

pub mod address;
pub mod branches;
pub mod briefing;
pub mod checkouts;
pub mod describe;
pub mod documents;
#[cfg(test)]
mod fixtures;
pub mod gate;
pub mod guard;
pub mod inbox;
pub mod overlap;
pub mod packer;
pub mod shares;
