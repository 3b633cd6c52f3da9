//! How sessions and notices are worded for an agent, with peers' words marked as theirs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use presence_proto::label::RefName;
use presence_proto::session::{Activity, Kind, Session, TaskState};
use presence_proto::text::{Name, RepoPath};
use presence_repo::compare::{ChangedLines, joined};
use presence_repo::git::diff::Lines;
use presence_repo::keep::Fate;
use presence_system::first_of;
use presence_system::shell_word;

use crate::decisions::overlap::{Overlaps, Side, SideId};
use crate::views::quoting::{address, plain, quote};
use crate::views::scene::overlap::{Quote, ranges};

/// The room that is kept for the last line of a list that is cut.
const CUT_NOTE_CHARS: usize = 50;
/// The most files, and the most sessions, that one line names.
const MAX_NAMED: usize = 4;
/// The most files in one suggested `presence restore`.
const MAX_RESTORED: usize = 10;
pub const QUOTE_SHORT: Quote = |text| quote(text, 60);

/// Says who a session is, where it works and on which task. `us` is this machine.
pub fn who(session: &Session, side: &Side, us: &RefName, is_in_our_checkout: bool) -> String {
    let what = match (session.kind, &session.user, &session.platform) {
        (Kind::Checkout, Some(user), _) => format!("checkout of {}", quote(user, 30)),
        (Kind::Manual, Some(user), _) => quote(user, 30),
        (_, _, Some(platform)) => plain(platform),
        (kind, ..) => kind.as_str().into(),
    };
    let name = address(&session.name, &side.id.machine().unwrap_or(us).0);
    format!("{name} ({what}){}", doing(session, is_in_our_checkout))
}

/// Continues a session's name with its branch, its task and its state.
pub fn doing(session: &Session, is_in_our_checkout: bool) -> String {
    let mut line = String::new();
    if is_in_our_checkout {
        line += " in your checkout";
    } else if let Some(branch) = &session.branch {
        line += &format!(" on {}", quote(branch, 40));
    }
    if let Some(task) = &session.task {
        line += &format!(": {}", quote(task, 120));
    }
    if session.state != TaskState::Active {
        line += &format!(" [{}]", session.state.as_str());
    }
    line
}

/// An idle agent reads nothing until its user prompts it, so it is no use asking it.
pub fn idleness(session: &Session) -> &'static str {
    if session.kind == Kind::Agent && session.activity == Activity::Idle {
        " [idle]"
    } else {
        ""
    }
}

pub fn cleared_line(paths: &BTreeSet<RepoPath>) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    let named = some_of(paths.iter().map(|path| QUOTE_SHORT(path)));
    Some(format!("Presence: the conflict in {named} has cleared.\n"))
}

pub fn unresolved_line(paths: &BTreeSet<RepoPath>) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    let named = some_of(paths.iter().map(|path| QUOTE_SHORT(path)));
    Some(format!(
        "Presence: git has left a conflict in {named}. Resolve it, and then run `git add` on the file.\n"
    ))
}

/// Says what became of an agent's uncommitted edits. The suggested command names each file in full,
/// so that it works from any folder.
pub fn fate_notice(fate: Fate, root: &Path, paths: &[RepoPath]) -> String {
    let named = some_of(paths.iter().map(|path| quote(path, 120)));
    let edits = format!("Presence: your uncommitted edits to {named}");
    match fate {
        Fate::Stashed => format!(
            "{edits} have been stashed, and are not in the working tree now. \
             If you did not do that, ask the user before you run `git stash pop` or redo them."
        ),
        Fate::Gone => {
            let word = |path: &RepoPath| shell_word(&root.join(path.as_str()).to_string_lossy());
            let words: Vec<_> = paths.iter().take(MAX_RESTORED).map(word).collect();
            let words = words.join(" ");
            let rest = if paths.len() > MAX_RESTORED {
                " Without paths, it lists the rest."
            } else {
                ""
            };
            format!(
                "{edits} are gone: they were reverted, overwritten or removed. \
                 Unless the user meant that, bring them back with `presence restore {words}`.{rest}"
            )
        }
        Fate::Back | Fate::Written | Fate::Removed => {
            format!("{edits} are back, and need no restoring.")
        }
    }
}

pub fn switch_notice(from: &str, to: &str) -> String {
    format!(
        "Presence: someone has switched this checkout from the branch {} to {}, and your uncommitted edits have \
         come along. Ask the user which branch they belong on before you commit them.",
        quote(from, 80),
        quote(to, 80)
    )
}

pub fn release_notice(paths: &[RepoPath], by: Option<&Name>) -> String {
    format!(
        "Presence: {} has released your hold on {} with `presence release --force`. Others may now change or \
         discard your edits there, so read those files again before you go on with them.",
        by.map_or("someone in this checkout".into(), |name| plain(name)),
        some_of(paths.iter().map(|path| quote(path, 120)))
    )
}

/// Says where others have changed a file that the agent has read, and may be about to edit.
pub fn read_note(
    path: &RepoPath,
    changes: &[(Arc<Side>, ChangedLines)],
    overlaps: &Overlaps,
) -> String {
    let mut lines = Vec::<Lines>::new();
    for (_, changed) in changes {
        if let ChangedLines::At(at) = changed {
            lines.extend(at);
        }
    }
    lines.sort_unstable();
    let place = ranges(&joined(lines.into_iter())).map(|ranges| format!(" at {ranges}"));
    let rivals = changes.iter().map(|(side, _)| name(side, path, overlaps));
    format!(
        "Presence: edits to {}{} may conflict with {}.\n",
        quote(path, 120),
        place.unwrap_or_default(),
        first_of(rivals, 1)
    )
}

pub fn name(side: &Side, path: &RepoPath, overlaps: &Overlaps) -> String {
    let machine = &side.id.machine().unwrap_or(&overlaps.machine).0;
    match (&side.id, side.owner(path)) {
        (SideId::Pushed(name), _) => QUOTE_SHORT(name),
        (_, Some(owner)) => address(&owner.name, machine),
        (_, None) => format!("parked work at {}", address("", machine)),
    }
}

pub fn some_of(all: impl ExactSizeIterator<Item = String>) -> String {
    first_of(all, MAX_NAMED)
}

/// As many of `lines` as fit into `budget` characters, then how many did not and where they are.
pub fn fit(lines: impl ExactSizeIterator<Item = String>, budget: usize, command: &str) -> String {
    let total = lines.len();
    let mut used = CUT_NOTE_CHARS;
    let mut shown = Vec::new();
    for line in lines {
        used += line.chars().count() + 1;
        if used > budget {
            break;
        }
        shown.push(line);
    }
    if shown.len() < total {
        shown.push(format!("- and {} more: `{command}`", total - shown.len()));
    }
    shown.into_iter().map(|line| line + "\n").collect()
}
