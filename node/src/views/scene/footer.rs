//! The notes under a list: who else is there, why the list is empty if it is, and what to do next.

use presence_proto::room::Status;
use presence_system::first_of;

use super::count;
use crate::api::{List, ListedMachine, ListedShare};

const MAX_NAMES: usize = 4;

/// The machines that have no session in the list, by the reason for that.
#[derive(Default)]
struct Unlisted<'a> {
    offline: Vec<&'a ListedMachine>,
    sealed: Vec<&'a ListedMachine>,
    hidden_by_mine: Vec<&'a ListedMachine>,
    idle: Vec<&'a ListedMachine>,
}

impl<'a> Unlisted<'a> {
    fn of(list: &'a List) -> Self {
        let mut unlisted = Self::default();
        for machine in &list.machines {
            let is_listed = list
                .sessions
                .iter()
                .any(|session| !session.local && session.machine == machine.name);
            if is_listed {
                continue;
            }
            let has_sessions = machine.sessions_total > 0;
            if machine.status == Status::Offline {
                // An offline machine with no session is worth naming only in an empty list.
                if has_sessions || list.sessions.is_empty() {
                    unlisted.offline.push(machine);
                }
            } else if machine.undecodable {
                continue;
            } else if !machine.readable {
                unlisted.sealed.push(machine);
            } else if has_sessions {
                unlisted.hidden_by_mine.push(machine);
            } else {
                unlisted.idle.push(machine);
            }
        }
        unlisted
    }
}

pub fn footer(list: &List) -> Vec<String> {
    let room = &list.room;
    let is_empty = list.sessions.is_empty();
    let has_fetched = room.git.fetched_secs_ago.is_some();
    let unlisted = Unlisted::of(list);

    let mut notes = Vec::new();
    if is_empty && !has_fetched {
        notes.push("No sessions: the remote has not been read yet.".into());
    } else if is_empty && unlisted.hidden_by_mine.is_empty() && unlisted.sealed.is_empty() {
        notes.push("No sessions right now.".into());
    }
    if list.uncompared && room.up {
        notes.push(
            "This checkout has not been compared with its target. `presence overlap` says why."
                .into(),
        );
    }
    notes.extend(names("Online, with no session", &unlisted.idle));
    notes.extend(names("Hidden by --mine", &unlisted.hidden_by_mine));
    notes.extend(shared(&list.shares));
    if room.up && room.member {
        notes.extend(awaited_keys(list));
    } else {
        let title = "Sealed, so only machines that can push can read them";
        notes.extend(names(title, &unlisted.sealed));
    }
    if let Some(mut line) = names("Offline", &unlisted.offline) {
        if unlisted
            .offline
            .iter()
            .any(|machine| machine.sessions_total > 0)
        {
            line += " `presence list --all` shows their last sessions.";
        }
        notes.push(line);
    }

    if is_empty && has_fetched && list.machines.is_empty() {
        notes.push("No other machine has joined: run `presence up` in a clone there.".into());
    }
    if !room.up {
        notes.push("This machine only reads. `presence up` shares its sessions too.".into());
    } else if is_empty {
        notes.push(
            "`presence announce \"a task\"` adds you; `presence hooks install` adds your agents."
                .into(),
        );
    }
    notes
}

/// Names the sealed machines whose key has not come yet. Each sends it after its next fetch.
pub fn awaited_keys(list: &List) -> Option<String> {
    let present = list
        .machines
        .iter()
        .filter(|machine| machine.status != Status::Offline);
    let sealed: Vec<_> = present
        .filter(|machine| !machine.readable && !machine.undecodable)
        .collect();
    let waiting = names("Waiting for a key from", &sealed)?;
    Some(
        waiting
            + " Their work shows once it comes: within 45 s from a machine at work, or a few minutes from an idle one.",
    )
}

/// Names the first shares. This machine's are first in the list, so its user does not forget them.
fn shared(shares: &[ListedShare]) -> Option<String> {
    if shares.is_empty() {
        return None;
    }
    let named = first_of(shares.iter().map(describe_share), MAX_NAMES);
    Some(format!("Shared, for `presence diff`: {named}."))
}

fn describe_share(share: &ListedShare) -> String {
    let mut details = count(share.files_total as usize, "file");
    if let Some(branch) = &share.branch {
        details += &format!(" on {branch}");
    }
    if share.behind {
        details += ", behind its checkout";
    }
    format!("{} ({details})", share.with)
}

fn names(title: &str, machines: &[&ListedMachine]) -> Option<String> {
    let names: Vec<_> = machines
        .iter()
        .map(|machine| machine.name.as_str())
        .collect();
    match names.len() {
        0 => None,
        1..=MAX_NAMES => Some(format!("{title}: {}.", names.join(", "))),
        total => {
            let shown = &names[..MAX_NAMES - 1];
            Some(format!(
                "{title}: {} and {} more.",
                shown.join(", "),
                total - shown.len()
            ))
        }
    }
}
