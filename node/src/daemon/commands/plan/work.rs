//! Where the work of done tasks is: noted by `plan done`, and looked up for the next taker.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use presence_proto::plan::{Listed, Place, Standing, TaskId, Whereabouts};
use presence_proto::session::Kind;
use presence_proto::text::Name;
use presence_repo::branches::Branch;
use presence_repo::branches::finished::{self, Finder, Found};
use presence_system::{now, shell_word};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::Context;
use crate::api::{ListedWork, Prerequisite, WorkPlace};
use crate::daemon::commands::SCAN_TIMEOUT;
use crate::daemon::room::LiveRoom;
use crate::decisions::overlap::SideId;

/// How long an answer waits for each look into git.
const LOOK_TIMEOUT: Duration = Duration::from_secs(2);
/// The branches must have come this long after a take began, or its command would give up.
const FETCHED_WITHIN: Duration = Duration::from_secs(15);

impl Context<'_> {
    /// An agent is where it edits, which need not be where its shell is.
    pub(super) fn checkout_of(&self, session: Option<&Name>) -> PathBuf {
        let room = self.room.read();
        let agent = session
            .and_then(|id| room.sessions.get(id))
            .filter(|session| session.kind == Kind::Agent);
        agent.map_or(self.root.into(), |agent| agent.checkout.clone())
    }

    /// Describes the work of a task that the caller is about to finish.
    pub(super) async fn whereabouts(
        &self,
        session: Option<&Name>,
        id: TaskId,
    ) -> Option<Whereabouts> {
        let root = self.checkout_of(session);
        let asked_at = now();
        self.room.rescan(&root, SCAN_TIMEOUT).await;
        let (describe, is_shared) = {
            let room = self.room.read();
            let checkout = room.checkouts.get(&root)?;
            let name = checkout.id.clone();
            let snapshot = match checkout.snapshot.clone() {
                Some(snapshot) if snapshot.scanned_at >= asked_at => snapshot,
                // An earlier scan may lack the work, which must not pass for there being none.
                earlier => {
                    return Some(Whereabouts {
                        place: Place::Checkout,
                        checkout: name,
                        branch: earlier
                            .and_then(|earlier| earlier.branch.as_deref().map(Name::from)),
                        commit: None,
                        samples: Vec::new(),
                    });
                }
            };
            let files = room.protocol.task(id, now())?.task.files.clone();
            let takes = session
                .and_then(|id| room.sessions.get(id))
                .into_iter()
                .flat_map(|session| &session.takes);
            let start = takes
                .filter(|take| take.task == id)
                .find_map(|take| take.start.clone());
            let is_shared = is_shared(&room, &SideId::Here(name.clone()));
            (
                move || finished::whereabouts(&snapshot, name, &files, start.as_ref()),
                is_shared,
            )
        };
        let mut work = spawn_blocking(describe).await.ok()?.ok()??;
        if work.place == Place::Checkout && is_shared {
            work.place = Place::Shared;
        }
        Some(work)
    }

    /// The ready tasks that build on work which this checkout lacks.
    pub(super) async fn tasks_lacking_work(&self, session: Option<&Name>) -> BTreeSet<TaskId> {
        let needs: Vec<_> = {
            let room = self.room.read();
            let ready = room
                .protocol
                .tasks(now())
                .into_iter()
                .filter(|listed| matches!(listed.standing, Standing::Ready(_)));
            ready
                .map(|listed| (listed.id, built_on(&room, &listed)))
                .collect()
        };
        let works = needs.iter().flat_map(|(_, works)| works.clone()).collect();
        let lacking = self.lacking(session, works).await;
        let is_lacking = |works: &BTreeMap<_, _>| works.keys().any(|id| lacking.contains_key(id));
        needs
            .into_iter()
            .filter(|(_, works)| is_lacking(works))
            .map(|(id, _)| id)
            .collect()
    }

    /// Says where the work is that the task builds on and this checkout lacks, and how to get it.
    pub(super) async fn prerequisites(
        &self,
        session: Option<&Name>,
        id: TaskId,
        asked_at: Instant,
    ) -> Vec<Prerequisite> {
        let works = {
            let room = self.room.read();
            room.protocol
                .task(id, now())
                .map(|listed| built_on(&room, &listed))
                .unwrap_or_default()
        };
        let works = self.lacking(session, works).await;
        if works.is_empty() {
            return Vec::new();
        }
        // The work may have been pushed or merged since the branches were last fetched.
        let late = self
            .refresh_branches(FETCHED_WITHIN.saturating_sub(asked_at.elapsed()))
            .await;
        let inventory = self.room.read().pushed.inventory(self.root).cloned();
        let has_branches = late.is_none() && inventory.is_some();
        let root = self.checkout_of(session);
        let sought = works.clone();
        let look = spawn_blocking(move || {
            let finder = Finder::open(&root)?;
            let found = sought
                .iter()
                .map(|(id, work)| (*id, finder.find(work, inventory.as_deref())));
            anyhow::Ok(found.collect::<BTreeMap<_, _>>())
        });
        let mut found = match timeout(LOOK_TIMEOUT, look).await {
            Ok(Ok(Ok(found))) => found,
            _ => BTreeMap::new(),
        };
        let room = self.room.read();
        let mut all: Vec<Prerequisite> = Vec::new();
        for (done, work) in &works {
            let found = found.remove(done);
            let has_looked = has_branches && found.is_some();
            let Some((work, mut next)) =
                way_to(&room, *done, work, found.unwrap_or(Found::Nowhere))
            else {
                continue;
            };
            if work.place == WorkPlace::Unknown && !has_looked {
                next = format!("presence plan take {id}");
            }
            match all.iter_mut().find(|earlier| earlier.next == next) {
                Some(earlier) => earlier.tasks.push(done.to_string()),
                None => all.push(Prerequisite {
                    tasks: vec![done.to_string()],
                    work,
                    next,
                }),
            }
        }
        all
    }

    /// Leaves out the works that are in the session's checkout. If that cannot be told in time, all stay.
    async fn lacking(
        &self,
        session: Option<&Name>,
        mut works: BTreeMap<TaskId, Whereabouts>,
    ) -> BTreeMap<TaskId, Whereabouts> {
        let root = self.checkout_of(session);
        if let Some(side) = self.room.read().sides.at(&root) {
            let is_left_here = |work: &Whereabouts| {
                side.id.checkout() == Some(&work.checkout) && side.about.branch == work.branch
            };
            works.retain(|_, work| !is_left_here(work));
        }
        if works.is_empty() {
            return works;
        }
        let mut lacking = works.clone();
        let look = spawn_blocking(move || {
            let finder = Finder::open(&root)?;
            lacking.retain(|_, work| !finder.is_here(work));
            anyhow::Ok(lacking)
        });
        match timeout(LOOK_TIMEOUT, look).await {
            Ok(Ok(Ok(lacking))) => lacking,
            _ => works,
        }
    }
}

/// The work of the done tasks that this one waits for. One that left no work stands for those that it waited for.
fn built_on(room: &LiveRoom, listed: &Listed) -> BTreeMap<TaskId, Whereabouts> {
    let mut works = BTreeMap::new();
    let mut seen = BTreeSet::new();
    let mut awaited = listed.task.after.clone();
    while let Some(id) = awaited.pop() {
        if seen.insert(id)
            && let Some(earlier) = room.protocol.task(id, now())
        {
            match earlier.work {
                Some(work) => _ = works.insert(id, work.clone()),
                None => awaited.extend(&earlier.task.after),
            }
        }
    }
    works
}

fn is_shared(room: &LiveRoom, side: &SideId) -> bool {
    let share = room.sides.shared.listed(side, &room.protocol.name(), now());
    share.is_some_and(|share| !share.behind)
}

/// Returns where the work of a done task is now, and the command that gets it or asks for it.
fn way_to(
    room: &LiveRoom,
    id: TaskId,
    work: &Whereabouts,
    found: Found,
) -> Option<(ListedWork, String)> {
    let mut listed = room.view().task(id)?.work?;
    let Standing::Done(doer) = room.protocol.task(id, now())?.standing else {
        return None;
    };
    let is_local = doer.machine.key == room.protocol.own().identity().key();
    let side = if is_local {
        SideId::Here(work.checkout.clone())
    } else {
        SideId::Elsewhere(doer.machine.name.clone(), Some(work.checkout.clone()))
    };
    let is_still_there = room.sides.counted().any(|other| {
        let is_unpushed = other.about.has_unpushed != Some(false)
            || other.footprint.files().iter().any(|file| !file.committed);
        other.id == side && other.about.branch == work.branch && is_unpushed
    });
    let apply = format!("presence diff {} | git apply", listed.checkout);
    let ask = |to: &str| {
        format!(
            "presence post question 'Where can I get the work of your done tasks? Please push it.' --to {to}"
        )
    };
    let mut pushed = |branch: &Branch| {
        listed.branch = Some(branch.name.as_str().into());
        let place = if branch.is_trunk {
            WorkPlace::Landed
        } else {
            WorkPlace::Branch
        };
        (place, pull(branch))
    };
    let (place, next) = match found {
        Found::Here => return None,
        Found::Pushed(branch) => pushed(&branch),
        Found::Namesake(branch) if !is_still_there => pushed(&branch),
        Found::Commit(commit) if is_still_there => {
            (WorkPlace::Checkout, format!("git merge --no-edit {commit}"))
        }
        _ if is_local && is_still_there => (WorkPlace::Checkout, apply),
        _ if is_shared(room, &side) => (WorkPlace::Shared, apply),
        _ if is_still_there => (WorkPlace::Checkout, ask(&listed.checkout)),
        _ => (WorkPlace::Unknown, ask(listed.checkout.split(':').next()?)),
    };
    listed.place = place;
    Some((listed, next))
}

/// Anyone can name a branch, so only a plain name goes into a command that an agent reads.
fn pull(branch: &Branch) -> String {
    const MAX_PLAIN_BYTES: usize = 80;
    let name = &branch.short_name;
    let remote = branch
        .name
        .strip_suffix(name)
        .unwrap_or_default()
        .trim_end_matches('/');
    let is_plain = name.len() <= MAX_PLAIN_BYTES
        && name.starts_with(char::is_alphanumeric)
        && shell_word(name) == *name;
    let source = if is_plain {
        name.clone()
    } else {
        branch.tip.to_string()
    };
    format!(
        "git pull --no-rebase --no-edit --autostash {} {source}",
        shell_word(remote)
    )
}
