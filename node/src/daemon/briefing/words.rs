//! How sessions and overlaps are worded for an agent, with peers' words marked as theirs.

use std::cmp::Reverse;

use presence_proto::label::RefName;
use presence_proto::overlap::{Level, Overlap};
use presence_proto::session::{Kind, Session, TaskState};

use crate::daemon::overlap::Side;
use crate::render::quoting::{address, plain, quote};

/// Enough for the last line of a list that is cut.
const CUT_NOTE_CHARS: usize = 50;

/// Who, where and on which task. `us` is this machine.
pub fn who(session: &Session, side: &Side, us: &RefName, is_in_our_checkout: bool) -> String {
    let what = match (session.kind, &session.user, &session.platform) {
        (Kind::Checkout, Some(user), _) => format!("checkout of {}", quote(user, 30)),
        (Kind::Manual, Some(user), _) => quote(user, 30),
        (_, _, Some(platform)) => plain(platform),
        (kind, ..) => kind.as_str().into(),
    };
    let mut line = format!("{} ({what})", address(&session.name, &side.id.machine.as_ref().unwrap_or(us).0));
    if is_in_our_checkout {
        line += " in your checkout";
    } else {
        line.extend(session.branch.iter().map(|branch| format!(" on {}", quote(branch, 40))));
    }
    line.extend(session.task.iter().map(|task| format!(": {}", quote(task, 120))));
    if session.state != TaskState::Active {
        line += &format!(" [{}]", session.state.as_str());
    }
    line
}

/// The worst first, as far as `budget` goes.
pub fn overlap_lines(mut overlaps: Vec<(&Side, Overlap)>, us: &RefName, budget: usize) -> String {
    overlaps.sort_by_key(|(_, overlap)| Reverse(overlap.level));
    fit(overlaps.iter().map(|(side, overlap)| overlap_line(side, overlap, us)), budget, "presence overlap")
}

fn overlap_line(side: &Side, overlap: &Overlap, us: &RefName) -> String {
    let how = match (overlap.level, &overlap.symbol) {
        (Level::Symbol, Some(symbol)) => format!(
            "one side changes the definition of {} and the other adds a use of it, which may break a merge with",
            quote(symbol, 60)
        ),
        (Level::Lines, _) => "the same lines are being changed by".into(),
        _ => "this file is also being changed by".into(),
    };
    // An agent says more than its checkout, and one with a task more than one without.
    let owner = side.owners(&overlap.path).min_by_key(|it| (it.kind == Kind::Checkout, it.task.is_none()));
    let owner = owner.or(side.sessions.first()).map(|owner| who(owner, side, us, false));
    format!("- {}: {how} {}", quote(&overlap.path, 120), owner.unwrap_or_default())
}

/// As many of `lines` as fit into `budget` characters, then how many did not and where they are.
pub fn fit(lines: impl ExactSizeIterator<Item = String>, budget: usize, command: &str) -> String {
    let (total, mut used) = (lines.len(), CUT_NOTE_CHARS);
    let fits = |line: &String| {
        used += line.chars().count() + 1;
        used <= budget
    };
    let mut shown: Vec<_> = lines.take_while(fits).collect();
    if shown.len() < total {
        shown.push(format!("- and {} more: `{command}`", total - shown.len()));
    }
    shown.into_iter().map(|line| line + "\n").collect()
}
