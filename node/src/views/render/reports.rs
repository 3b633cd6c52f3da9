//! Renders the short answers: those of `up`, `node`, `members`, `peers`, `log` and `doctor`.

use presence_proto::room::Status;
use presence_proto::session::Kind;
use presence_proto::state::Visibility;
use presence_proto::text::{Line, RepoPath};

use super::table::{Cell, Column, cell, layout, plain};
use super::{ERROR, FAINT, GOOD, STRONG, WARNING, age, count, width};
use crate::api::{
    Check, HookTimeouts, Joined, Log, LogEvent, LoggedEnd, Member, NodeStatus, Outcome, Peers,
    RelayState, RelaySummary, RoomSummary, Standing,
};
use crate::views::scene;

fn table<const N: usize>(columns: [Column; N], rows: impl Iterator<Item = [Cell; N]>) -> String {
    layout(columns, &rows.collect::<Vec<_>>(), width())
        .into_iter()
        .map(|line| line + "\n")
        .collect()
}

pub fn joined(joined: &Joined) -> String {
    let Joined {
        list, label_taken, ..
    } = joined;
    let room = &list.room;
    if !room.member {
        return format!(
            "{STRONG}{}{STRONG:#} cannot push to {}, so it only reads what is not sealed.\n\
             Its work is compared with the pushed branches and with its other sessions. No other machine sees it.\n\
             Next: `presence overlap`, and `presence hooks install` so that agents are warned.\n",
            room.machine, room.remote
        );
    }
    let taken = label_taken
        .as_ref()
        .map(|label| format!(" (another machine is using {label})"))
        .unwrap_or_default();
    let readers = match room.visibility {
        Visibility::Open => {
            "Open: anyone who can fetch can read that. `presence up --sealed` limits it to machines that can push."
        }
        Visibility::Sealed => {
            "Sealed: only machines that can push can read that. Whoever can fetch sees this machine's name."
        }
    };
    let waiting = scene::awaited_keys(list)
        .map(|line| line + "\n")
        .unwrap_or_default();
    let prompts = if room.titles {
        "never file contents.\nAlso shared, until `presence up --no-titles`: each agent's title, or else up to 100 characters of its first prompt"
    } else {
        "never prompts or file contents"
    };
    let others = list
        .machines
        .iter()
        .filter(|machine| machine.status != Status::Offline)
        .count();
    format!(
        "{STRONG}{}{STRONG:#} is up on {}{taken}, with {}.\n\
         Shared: tasks, your git name, branches, paths, line ranges and symbol names; {prompts}.\n\
         {readers}\n{}.\n{waiting}Next: `presence overlap`, `presence list`, and `presence hooks install` so that agents appear by themselves.\n",
        room.machine,
        room.remote,
        if others == 0 {
            "no other machine yet".into()
        } else {
            count(others, "other machine")
        },
        carriers(room),
    )
}

pub fn carriers(room: &RoomSummary) -> String {
    let relays = room
        .relays
        .iter()
        .filter(|relay| matches!(relay.state, RelayState::Linked | RelayState::Stock));
    let mut live: Vec<_> = relays
        .map(|relay| format!("the relay {}", relay.url))
        .collect();
    if room.direct {
        live.push("direct links".into());
    }
    match &live[..] {
        [] if room.relays.is_empty() => {
            "Updates travel by git alone; --relay URL or --direct makes them live".into()
        }
        [] => "Updates travel by git until the relay answers".into(),
        live => format!("Updates travel by {} and by git", live.join(", by ")),
    }
}

pub fn node(status: &NodeStatus) -> String {
    let (Some(pid), Some(version)) = (status.pid, &status.version) else {
        return "The daemon is not running. `presence list` starts it.\n".into();
    };
    let rooms = status.rooms.iter().map(|room| {
        format!(
            "  {} on {}. {}.\n",
            room.machine,
            room.remote,
            carriers(room)
        )
    });
    format!(
        "The daemon is running: pid {pid}, version {version}. Started on demand, it logs to {}.\n{}",
        status.log.display(),
        rooms.collect::<String>()
    )
}

pub fn relay_versions(relays: &[RelaySummary]) -> String {
    let line = |relay: &RelaySummary| {
        Some(format!(
            "The relay {} runs {}.\n",
            relay.url,
            relay.version.as_ref()?
        ))
    };
    relays.iter().filter_map(line).collect()
}

pub fn members(members: &[Member]) -> String {
    let row = |member: &Member| {
        let standing = match (member.standing, member.visibility) {
            (Standing::Member, Some(Visibility::Sealed)) => "member, sealed",
            (Standing::Member, _) => "member, not sealed",
            (Standing::Lapsed, _) => "lapsed",
            (Standing::Harnery, _) => "Harnery, unsigned",
            (Standing::Unreadable, _) => "unreadable",
        };
        let status = if member.local {
            "this machine"
        } else {
            member.status.as_str()
        };
        let status_style = if member.status == Status::Live {
            GOOD
        } else {
            FAINT
        };
        let key = member.key.as_deref().and_then(|key| key.get(..16));
        let caution = if member.key_changed {
            "key changed"
        } else {
            ""
        };
        [
            cell(&member.machine, STRONG),
            plain(standing),
            cell(status, status_style),
            cell(format!("{} ago", age(member.age_secs)), FAINT),
            plain(member.version.as_deref().unwrap_or_default()),
            plain(key.unwrap_or_default()),
            cell(caution, ERROR),
        ]
    };
    let header = [
        "MACHINE", "STANDING", "STATUS", "PUSHED", "VERSION", "KEY", "",
    ]
    .map(|title| cell(title, FAINT));
    let rows = std::iter::once(header).chain(members.iter().map(row));
    let fixed = Column::FIXED;
    table(
        [
            Column::flexible(12, 1),
            fixed,
            fixed.expendable(1),
            fixed.expendable(2),
            fixed,
            fixed,
            fixed,
        ],
        rows,
    )
}

pub fn peers(peers: &Peers) -> String {
    if peers.machines.is_empty() {
        return "No other machine has a session. `presence peers --stale` includes those that are offline.\n"
            .into();
    }
    let rows = peers.machines.iter().flat_map(|peer| {
        peer.agents.iter().map(|agent| {
            [
                cell(&peer.machine, STRONG),
                cell(format!("{} ago", age(peer.age_secs)), FAINT),
                plain(agent.name.as_ref().unwrap_or(&agent.instance_id)),
                plain(agent.task.as_deref().unwrap_or_default()),
            ]
        })
    });
    table(
        [
            Column::flexible(12, 1),
            Column::FIXED,
            Column::flexible(10, 1),
            Column::flexible(20, 4),
        ],
        rows,
    )
}

pub fn log(log: &Log) -> String {
    if log.events.is_empty() {
        return "No session has run here yet.\n".into();
    }
    let rows = log.events.iter().map(|line| {
        [
            cell(&line.at, FAINT),
            cell(&line.name, STRONG),
            plain(Line::from(event(&line.event))),
        ]
    });
    table(
        [Column::FIXED, Column::FIXED, Column::flexible(20, 1)],
        rows,
    )
}

fn event(event: &LogEvent) -> String {
    let join = |paths: &[RepoPath]| {
        paths
            .iter()
            .map(RepoPath::as_str)
            .collect::<Vec<_>>()
            .join(", ")
    };
    match event {
        LogEvent::Started {
            kind,
            platform,
            checkout,
            ..
        } => {
            let what = match platform {
                Some(client) if *kind == Kind::Agent => client.as_str(),
                _ => kind.as_str(),
            };
            format!("started ({what}) in {}", checkout.display())
        }
        LogEvent::Moved { checkout } => format!("moved to {}", checkout.display()),
        LogEvent::Tied { process } => format!("runs as process {}", process.pid),
        LogEvent::Titled { title } => format!("is titled {title}"),
        LogEvent::Forked { from } => format!("forked from {from}"),
        LogEvent::Announced { task, state, files } => {
            let parts = [
                task.as_ref().map(Line::to_string),
                state.map(|state| format!("[{}]", state.as_str())),
                files.as_ref().map(|files| join(&files.paths)),
            ];
            format!(
                "announced {}",
                parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
            )
        }
        LogEvent::Activity { activity } => activity.as_str().replace('_', " "),
        LogEvent::Claimed { paths, .. } => format!("claimed {}", join(paths)),
        LogEvent::Edited { paths, .. } => format!("edited {}", join(paths)),
        LogEvent::Released { paths, .. } => format!("released {}", join(paths)),
        LogEvent::Ended { reason } => match reason {
            LoggedEnd::Asked => "ended",
            LoggedEnd::ProcessExited => "ended with its process",
            LoggedEnd::Expired => "ended after a long silence",
            LoggedEnd::Settled => "ended with no recent work left to share",
            LoggedEnd::CheckoutGone => "ended with its checkout",
            LoggedEnd::Down => {
                "ended by `presence down`, or by a setting that switches Presence off"
            }
        }
        .into(),
    }
}

/// `None` if no hook has given up.
pub fn hook_timeouts(timeouts: HookTimeouts) -> Option<String> {
    let HookTimeouts {
        last_day,
        unchecked,
    } = timeouts;
    if last_day == 0 {
        return None;
    }
    let hooks = count(last_day as usize, "hook");
    let gave_up =
        format!("in the last 24 hours, {hooks} on this machine gave up waiting for the daemon");
    Some(match unchecked {
        0 => format!("{gave_up}. No edit or commit went unchecked."),
        _ => format!(
            "{gave_up}, and {unchecked} let an edit or a commit through unchecked. If that goes on, raise PRESENCE_HOOK_TIMEOUT_MS."
        ),
    })
}

/// The lines are not cut to the terminal's width, since a remedy is at the end of its line.
pub fn checks(checks: &[Check]) -> String {
    let line = |check: &Check| {
        let Check {
            name,
            outcome,
            detail,
        } = check;
        let (mark, style) = match outcome {
            Outcome::Ok => ("ok", GOOD),
            Outcome::Warn => ("warn", WARNING),
            Outcome::Fail => ("FAIL", ERROR),
            Outcome::Skipped => ("-", FAINT),
        };
        format!(
            "{style}{mark:<4}{style:#}  {name:<11}  {}\n",
            presence_proto::text::Text::<2000>::new(detail)
        )
    };
    checks.iter().map(line).collect()
}
