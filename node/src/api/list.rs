//! The answer of `list`, from which every view of a room is drawn.

use std::iter::zip;
use std::path::PathBuf;

use presence_proto::room::{Status, Via};
use presence_proto::session::{Activity, Kind, TaskState};
use presence_proto::state::Visibility;
use presence_proto::text::{Line, Name, RepoPath};
use presence_repo::compare::Level;
use serde::{Deserialize, Serialize};

use super::{ListedEntry, ListedShare, ListedTask, OverlapGroup, OverlapRow, words};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct List {
    pub schema: u32,
    pub machine: String,
    pub warnings: Vec<String>,
    /// The checkout that the overlaps are with.
    #[serde(default)]
    pub seen_from: PathBuf,
    /// That checkout's work, as it is now, has not been compared with its target.
    #[serde(default)]
    pub uncompared: bool,
    /// Git's `user.name` in that checkout. It tells which machines are this person's.
    pub user: Option<Name>,
    /// This machine's sessions come first, then the others by machine. A subagent follows its parent.
    pub sessions: Vec<ListedSession>,
    /// Overlaps with work that has no session: the trunk, a branch, or a parked checkout. Quiet and
    /// muted ones are left out.
    #[serde(default)]
    pub unlisted_overlaps: Vec<OverlapRow>,
    /// The collisions of all this machine's checkouts, the most pressing first. Each is with one other
    /// side, and `collisions_total` counts them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub collisions: Vec<OverlapGroup>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub collisions_total: usize,
    /// Work that its owners have shared, on this machine and on others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<ListedShare>,
    /// The plan's tasks, which only a view that stays open asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<ListedTask>,
    /// The other machines, offline ones too.
    pub machines: Vec<ListedMachine>,
    pub room: RoomSummary,
    /// The open entries, the latest others, and the entries that these reply to, oldest first.
    pub journal: Vec<ListedEntry>,
    /// The number of open entries, not counting handoffs. `journal` may hold fewer.
    pub open_entries_total: usize,
    /// The number of those that are for this machine's user.
    #[serde(default)]
    pub open_entries_for_me: usize,
    /// The number of open entries that `journal` has no room for.
    #[serde(default)]
    pub open_entries_omitted: usize,
    #[serde(default)]
    pub entries_total: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedSession {
    pub id: Name,
    pub name: Name,
    pub machine: String,
    pub address: String,
    pub local: bool,
    #[serde(with = "words")]
    pub kind: Kind,
    pub platform: Option<Name>,
    pub user: Option<Name>,
    pub parent: Option<Name>,
    pub forked_from: Option<Name>,
    pub task: Option<Line>,
    #[serde(with = "words")]
    pub activity: Activity,
    #[serde(with = "words")]
    pub state: TaskState,
    pub branch: Option<Name>,
    pub head: Option<Name>,
    pub checkout: Option<Name>,
    pub files: Vec<RepoPath>,
    pub files_total: u32,
    #[serde(with = "words")]
    pub status: Status,
    #[serde(with = "words")]
    pub via: Via,
    pub verified: bool,
    /// The time since the session last changed.
    pub age_secs: u64,
    /// Where its work overlaps that of the checkout in which the list was asked for.
    pub overlaps: Vec<ListedOverlap>,
    #[serde(flatten)]
    pub seat: Option<Seat>,
}

/// Where a session of this machine is to be found. Other machines are never told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub path: PathBuf,
    pub pid: Option<u32>,
    pub tmux_pane: Option<String>,
    pub tmux_socket: Option<String>,
    /// The session is an agent that has ended its turn, and has had no prompt since.
    pub just_finished: bool,
}

impl ListedSession {
    pub fn has_just_finished(&self) -> bool {
        self.seat.as_ref().is_some_and(|seat| seat.just_finished)
    }

    /// Whether it is on this machine, or is `user`'s on another.
    pub fn belongs_to(&self, user: Option<&Name>) -> bool {
        match (&self.user, user) {
            _ if self.local => true,
            (Some(owner), Some(user)) => is_same_name(owner, user),
            _ => false,
        }
    }
}

pub fn is_same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedOverlap {
    #[serde(with = "words")]
    pub level: Level,
    pub path: RepoPath,
    pub symbol: Option<Name>,
    /// The first and last line of each place in this checkout's working file, counted from 1.
    #[serde(default)]
    pub lines: Vec<[u32; 2]>,
    /// The definition that contains the first of those places.
    pub within: Option<Name>,
    /// The file is one whose overlaps are listed but never interrupt anyone.
    #[serde(default)]
    pub quiet: bool,
    /// What to do about it, as a sentence. `None` at the level `file`.
    pub next: Option<String>,
    /// The command that shows the other side's change. `None` at the level `file`.
    pub diff: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedMachine {
    pub name: String,
    #[serde(with = "words")]
    pub status: Status,
    #[serde(with = "words")]
    pub via: Via,
    pub verified: bool,
    /// False for a sealed machine that has not granted us its key.
    pub readable: bool,
    /// It is not `readable` because this version cannot decode its state.
    #[serde(default)]
    pub undecodable: bool,
    pub key_changed: bool,
    pub sessions_total: u32,
    /// The time since its last sign of life.
    pub age_secs: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoomSummary {
    /// The remote's address, without scheme or credentials.
    pub remote: String,
    pub machine: String,
    pub up: bool,
    /// The remote has accepted this machine's card.
    pub member: bool,
    #[serde(with = "words")]
    pub visibility: Visibility,
    pub direct: bool,
    #[serde(default)]
    pub ephemeral: bool,
    /// An agent with no task is listed under its title, or the start of its first prompt.
    #[serde(default)]
    pub titles: bool,
    pub relays: Vec<RelaySummary>,
    pub git: GitSummary,
    /// A checkout of this room on this machine.
    pub checkout: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelaySummary {
    pub url: String,
    pub state: RelayState,
    pub problem: Option<String>,
    /// The version of Presence that the relay runs, once it has answered.
    #[serde(default)]
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RelayState {
    Connecting,
    Linked,
    /// A stock iroh relay, which carries direct links.
    Stock,
    Unreachable,
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitSummary {
    pub problem: Option<String>,
    pub fetched_secs_ago: Option<u64>,
    pub pushed_secs_ago: Option<u64>,
}

impl List {
    /// Whether nothing has happened between the two lists, other than that time has passed.
    pub fn is_same_but_for_ages(&self, other: &Self) -> bool {
        let mut room = self.room.clone();
        room.git = other.room.git.clone();
        room == other.room
            && self.warnings == other.warnings
            && self.uncompared == other.uncompared
            && self.collisions_total == other.collisions_total
            && self.collisions.len() == other.collisions.len()
            && zip(&self.collisions, &other.collisions).all(|(a, b)| {
                a.rows_total == b.rows_total
                    && are_same_but_for_age(&a.rows, &b.rows, |row| &mut row.age_secs)
            })
            && are_same_but_for_age(&self.sessions, &other.sessions, |row| &mut row.age_secs)
            && are_same_but_for_age(&self.machines, &other.machines, |row| &mut row.age_secs)
            && are_same_but_for_age(&self.journal, &other.journal, |row| &mut row.age_secs)
            && are_same_but_for_age(&self.shares, &other.shares, |row| &mut row.age_secs)
            && are_same_but_for_age(&self.unlisted_overlaps, &other.unlisted_overlaps, |row| {
                &mut row.age_secs
            })
    }
}

fn are_same_but_for_age<T: Clone + PartialEq>(
    a: &[T],
    b: &[T],
    age: fn(&mut T) -> &mut u64,
) -> bool {
    let without_age = |row: &T| {
        let mut row = row.clone();
        *age(&mut row) = 0;
        row
    };
    a.len() == b.len() && a.iter().map(without_age).eq(b.iter().map(without_age))
}
