//! Notices are news that no link depends on. Unlike events, they hold nothing up if the node does
//! not read them.

use presence_proto::identity::MachineKey;
use tokio::sync::mpsc;
use url::Url;

const QUEUE: usize = 256;
/// Anyone can try to connect any number of times, so this much of the queue is kept for other
/// notices.
const RESERVED: usize = QUEUE - 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// A key that is not admitted tried to connect. It may be a newcomer, or anyone.
    StrangerDialled(MachineKey),
    /// A message or a record that this version cannot decode was skipped. This is sent once for
    /// each link.
    Skipped(Source),
    /// This is sent when a Presence relay first answers, and when its version changes.
    RelayVersion {
        url: Url,
        /// See [`presence_proto::relay::page::Page::version`].
        version: String,
    },
}

/// The other end of a link.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Relay(Url),
    Machine(MachineKey),
}

pub(super) struct Notices(mpsc::Sender<Notice>);

impl Notices {
    pub fn new() -> (Self, mpsc::Receiver<Notice>) {
        let (sender, receiver) = mpsc::channel(QUEUE);
        (Self(sender), receiver)
    }

    /// Returns false if the queue has no room for the notice.
    pub fn post(&self, notice: Notice) -> bool {
        let kept = if matches!(notice, Notice::StrangerDialled(_)) {
            RESERVED
        } else {
            0
        };
        self.0.capacity() > kept && self.0.try_send(notice).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_strangers_leaves_room_for_other_notices() {
        let (notices, receiver) = Notices::new();
        let key = MachineKey([1; 32]);
        let posted = (0..2 * QUEUE)
            .filter(|_| notices.post(Notice::StrangerDialled(key)))
            .count();
        assert_eq!(posted, QUEUE - RESERVED);
        assert!(notices.post(Notice::Skipped(Source::Machine(key))));
        assert_eq!(receiver.len(), posted + 1);
    }
}
