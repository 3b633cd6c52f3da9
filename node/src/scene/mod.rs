//! A room in the words that the status line shows.

mod phrase;

pub use self::phrase::tally;
