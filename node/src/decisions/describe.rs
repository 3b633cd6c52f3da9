//! Turns a session of this machine into the form in which it is listed, which has no absolute path.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use presence_proto::session::{Activity, Kind, MAX_FILES, Session};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

use super::checkouts::Checkout;
use super::gate::Gate;
use crate::sessions::LocalSession;

/// After this long without a save or a commit, nobody is at work in a checkout.
pub const CHECKOUT_ACTIVE_FOR: Duration = Duration::from_secs(30 * 60);
const CHECKOUT_WORKING_FOR: Duration = Duration::from_secs(5 * 60);

pub fn describe(
    session: &LocalSession,
    checkout: &Checkout,
    gate: &Gate,
    now: Timestamp,
) -> Session {
    let snapshot = checkout.snapshot.as_deref();
    let mut activity = session.activity;
    let mut updated_at = session.updated_at;
    let (mut files, total) = match snapshot {
        Some(snapshot) if session.kind == Kind::Checkout => {
            updated_at = snapshot.last_activity.unwrap_or(updated_at);
            activity = if now < updated_at + CHECKOUT_WORKING_FOR {
                Activity::Working
            } else {
                Activity::Idle
            };
            let mut files: Vec<_> = snapshot.footprint.files().iter().collect();
            files.sort_by_key(|file| file.committed);
            (
                files.into_iter().map(|file| &file.path).collect(),
                snapshot.footprint.files_total(),
            )
        }
        _ => {
            let files = files_of(session, gate);
            let total = files.len() as u32 + session.announced.omitted;
            (files, total)
        }
    };
    files.truncate(MAX_FILES);
    let mut task = session.task.clone();
    if task.is_none() && gate.shares_titles() {
        task = session.title.clone();
    }
    Session {
        id: session.id.clone(),
        name: session.name.clone(),
        kind: session.kind,
        platform: session.platform.clone(),
        user: snapshot
            .and_then(|snapshot| snapshot.user.as_deref())
            .map(Name::from),
        parent: session.parent.clone(),
        forked_from: session.forked_from.clone(),
        task,
        activity,
        state: session.state,
        branch: snapshot
            .and_then(|snapshot| snapshot.branch.as_deref())
            .map(Name::from),
        head: snapshot
            .and_then(|snapshot| snapshot.head.as_deref())
            .map(Name::from),
        checkout: Some(checkout.id.clone()),
        files: files.into_iter().cloned().collect(),
        files_total: total,
        started_at: session.started_at,
        updated_at,
    }
}

/// A checkout's own session goes idle, and then away, by the clock alone.
pub fn has_aged(session: &Session, now: Timestamp) -> bool {
    let lasts = if session.activity == Activity::Working {
        CHECKOUT_WORKING_FOR
    } else {
        CHECKOUT_ACTIVE_FOR
    };
    session.kind == Kind::Checkout && now >= session.updated_at + lasts
}

/// The order in which this machine lists its sessions, and keeps them when they must be cut.
pub fn rank(session: &Session) -> (bool, Timestamp, &Name) {
    (
        session.kind == Kind::Subagent,
        session.started_at,
        &session.id,
    )
}

/// A session's files: those that it has edited, the latest first, and then those that it has
/// announced.
fn files_of<'a>(session: &'a LocalSession, gate: &Gate) -> Vec<&'a RepoPath> {
    let mut edited: Vec<_> = session.claims_in(&session.checkout).collect();
    edited.sort_by_key(|(_, claim)| Reverse(claim.settled_at.unwrap_or(claim.since)));
    let mut seen = BTreeSet::new();
    let files = edited
        .into_iter()
        .map(|(path, _)| path)
        .chain(&session.announced.paths);
    files
        .filter(|path| !gate.hides(path) && seen.insert(*path))
        .collect()
}
