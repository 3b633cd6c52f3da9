//! From version 15, macOS drops a program's traffic to the local network until the user allows it.
//!
//! macOS gives the program no way to find that out. What Terminal starts is exempt, but a service
//! is not.

use presence_proto::room::Status;
use presence_system::System;

use crate::api::{Check, Outcome, RelayState};

const NOTE: &str = "macOS 15 and later may be keeping the daemon off the local network. Allow presence, or the app \
    that started it, in System Settings under Privacy & Security, Local Network. Or start it from Terminal, which \
    needs no permission: `presence service uninstall; presence node stop; presence doctor`.";

/// `direct_peers` are the machines to which a direct link is wanted.
pub fn check(system: System, relays: &[RelayState], direct_peers: &[Status]) -> Option<Check> {
    let is_unlinked =
        direct_peers.contains(&Status::Recent) && !direct_peers.contains(&Status::Live);
    let may_be_blocked = is_unlinked || relays.contains(&RelayState::Unreachable);
    if system != System::MacOs || !may_be_blocked {
        return None;
    }
    Some(Check::new("network", Outcome::Warn, NOTE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mac_whose_links_fail_gets_the_note() {
        let cases: [(&[RelayState], &[Status], bool); 5] = [
            (&[RelayState::Unreachable], &[], true),
            (&[], &[Status::Recent, Status::Offline], true),
            (&[], &[Status::Recent, Status::Live], false),
            (&[RelayState::Refused], &[Status::Offline], false),
            (&[], &[], false),
        ];
        for (relays, peers, is_noted) in cases {
            assert_eq!(
                check(System::MacOs, relays, peers).is_some(),
                is_noted,
                "{relays:?} {peers:?}"
            );
            assert!(check(System::Linux, relays, peers).is_none());
        }
    }
}
