//! Reads and writes a room's refs on its remote: one for each machine, and one for each machine's shares.

mod objects;
mod presence;
mod shares;
mod suspects;

pub use self::presence::PrivateRepository;
pub use self::shares::ShareRepository;
