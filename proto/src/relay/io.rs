//! Everything that can happen to a relay, and everything that it can ask for or report.

use bytes::Bytes;

use super::Refusal;
use crate::identity::MachineKey;
use crate::link::{LinkId, Message};

#[derive(Clone, Debug)]
pub enum Input {
    /// A node has proved its key and sent an acceptable `Hello`. It is answered with `Welcome`.
    Up {
        link: LinkId,
        key: MachineKey,
    },
    Received {
        link: LinkId,
        message: Message,
    },
    /// The answer to [`Output::Flush`].
    Flushed {
        link: LinkId,
    },
    Down {
        link: LinkId,
    },
    /// Ends a link for a reason that only the driver can see.
    Refuse {
        link: LinkId,
        refusal: Refusal,
    },
    Deadline,
    /// Delivers what was held back and closes every link. Nobody is told that a peer went down.
    Drain,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// A [`Message`], encoded once for all its readers.
    Send { link: LinkId, encoded: Bytes },
    /// The driver answers with [`Input::Flushed`] once all that was sent so far has left. Until
    /// then the link gets no records.
    Flush { link: LinkId },
    /// The driver delivers what was sent, and then closes the link. The relay has already forgotten
    /// it.
    Close {
        link: LinkId,
        refusal: Option<Refusal>,
    },
}

/// Gauges and running totals, for metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub stored_bytes: usize,
    pub records_accepted: u64,
    /// Records that were stale, of another author, or of a slot that travels only on git.
    pub records_ignored: u64,
    pub records_delivered: u64,
    pub messages_delayed: u64,
    /// Added records that were past a limit, or made way for a grant, a state or a journal.
    pub additions_dropped: u64,
}
