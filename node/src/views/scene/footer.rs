//! Who else is there, why the list is empty if it is, and what to do next.

use presence_proto::room::Status;

use super::count;
use crate::api::{List, ListedMachine, ListedShare};

const MAX_NAMES: usize = 4;

pub fn footer(list: &List) -> Vec<String> {
    let (room, is_empty) = (&list.room, list.sessions.is_empty());
    let is_listed = |machine: &ListedMachine| {
        list.sessions
            .iter()
            .any(|session| !session.local && session.machine == machine.name)
    };
    let unlisted = list.machines.iter().filter(|machine| !is_listed(machine));
    let (mut offline, present): (Vec<_>, Vec<_>) =
        unlisted.partition(|machine| machine.status == Status::Offline);
    let (idle, sealed): (Vec<_>, Vec<_>) = present
        .into_iter()
        .filter(|machine| !machine.undecodable)
        .partition(|machine| machine.readable);
    let (of_others, idle): (Vec<_>, Vec<_>) = idle
        .into_iter()
        .partition(|machine| machine.sessions_total > 0);
    let hides_sessions = offline.iter().any(|machine| machine.sessions_total > 0);
    offline.retain(|machine| is_empty || machine.sessions_total > 0);

    let has_read = room.git.fetched_secs_ago.is_some();
    let unreadable = match room.up && room.member {
        true => awaited_keys(list),
        false => names(
            "Sealed, so only machines that can push can read them",
            &sealed,
        ),
    };
    let remarks = [
        (is_empty && has_read && of_others.is_empty() && sealed.is_empty())
            .then(|| "No sessions right now.".into()),
        (is_empty && !has_read).then(|| "No sessions: the remote has not been read yet.".into()),
        names("Online, with no session", &idle),
        names("Hidden by --mine", &of_others),
        shared(&list.shares),
        unreadable,
        names("Offline", &offline).map(|line| match hides_sessions {
            true => line + " `presence list --all` shows their last sessions.",
            false => line,
        }),
    ];
    let next_steps = [
        (is_empty && has_read && list.machines.is_empty())
            .then_some("No other machine has joined: run `presence up` in a clone there."),
        (!room.up).then_some("This machine only reads. `presence up` shares its sessions too."),
        (room.up && is_empty).then_some(
            "`presence announce \"a task\"` adds you; `presence hooks install` adds your agents.",
        ),
    ];
    remarks
        .into_iter()
        .flatten()
        .chain(next_steps.into_iter().flatten().map(String::from))
        .collect()
}

/// A sealed machine sends a newcomer its key after its next fetch.
pub fn awaited_keys(list: &List) -> Option<String> {
    let present = list
        .machines
        .iter()
        .filter(|machine| machine.status != Status::Offline);
    let sealed =
        Vec::from_iter(present.filter(|machine| !machine.readable && !machine.undecodable));
    let waiting = names("Waiting for a key from", &sealed)?;
    Some(
        waiting
            + " Their work shows once it comes: within 45 s from a machine at work, or a few minutes from an idle one.",
    )
}

/// This machine's come first, so that its user does not forget them.
fn shared(shares: &[ListedShare]) -> Option<String> {
    let named = shares.iter().take(MAX_NAMES).map(|share| {
        let on = share
            .branch
            .as_ref()
            .map(|branch| format!(" on {branch}"))
            .unwrap_or_default();
        let behind = if share.behind {
            ", behind its checkout"
        } else {
            ""
        };
        format!(
            "{} ({}{on}{behind})",
            share.with,
            count(share.files_total as usize, "file")
        )
    });
    let more = shares
        .len()
        .checked_sub(MAX_NAMES + 1)
        .map(|more| format!(" and {} more", more + 1));
    let named = Vec::from_iter(named).join(", ") + &more.unwrap_or_default();
    (!shares.is_empty()).then(|| format!("Shared, for `presence diff`: {named}."))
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
