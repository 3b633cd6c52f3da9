//! `overlap` and `overlap --check`: waits for what the answer needs, and says what did not come.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use presence_proto::room::Input;
use presence_proto::time::Timestamp;
use presence_repo::paths::is_within;
use presence_system::now;
use tokio::time::{sleep, timeout};

use super::overlap::{BRANCHES_ARE_LATE, Late};
use super::{COMPARE_TIMEOUT, Context, SCAN_TIMEOUT};
use crate::api::request::Overlap;
use crate::api::{OverlapRow, Overlaps, SCHEMA, Verdict};
use crate::decisions::checkouts::Checkout;
use crate::decisions::overlap::{AsOf, Question, Scope};

/// How long a check waits for each of its steps: the scan, the fetch and the comparison.
const CHECK_TIMEOUT: Duration = Duration::from_secs(300);
/// Once the remote has kept a check waiting this long, an overlap with what is here ends the wait.
const PATIENCE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const MACHINES_ARE_LATE: &str =
    "the other machines are still being fetched. Ask again in a moment.";

/// The most rows of `--all`. Fifty worktrees can share half a million pairs of files.
const MAX_ROWS: usize = 5000;

impl Context<'_> {
    pub(super) async fn overlap(&self, request: &Overlap) -> Result<Overlaps> {
        let asked_at = now();
        if request.check {
            return self.check(request, asked_at).await;
        }
        let late = self.catch_up(request.refresh).await;
        let question = self.compare(request, asked_at, COMPARE_TIMEOUT).await?;
        Ok(self.answer(request, &question, late))
    }

    async fn check(&self, request: &Overlap, asked_at: Timestamp) -> Result<Overlaps> {
        self.scan_for_check(request.all, asked_at).await;
        let late = tokio::select! {
            late = self.fetch_for_check(request) => late,
            answer = self.overlap_without_remote(request, asked_at), if !request.all => {
                return Ok(answer);
            }
        };
        let question = self.compare(request, asked_at, CHECK_TIMEOUT).await?;
        Ok(self.answer(request, &question, late))
    }

    async fn scan_for_check(&self, all: bool, asked_at: Timestamp) {
        let mut roots = BTreeSet::from([self.root.to_owned()]);
        if all {
            roots.extend(self.room.read().checkouts.keys().cloned());
        }
        let scan = async |root: &PathBuf| {
            self.room.rescan(root, CHECK_TIMEOUT).await;
            // An earlier error ends that wait at once, although this scan may yet succeed.
            let is_done =
                |checkout: &Checkout| !checkout.is_watched || is_scanned(checkout, asked_at);
            self.room
                .until_or(SCAN_TIMEOUT, |room| {
                    room.checkouts.get(root).is_none_or(is_done)
                })
                .await;
        };
        join_all(roots.iter().map(scan)).await;
    }

    async fn fetch_for_check(&self, request: &Overlap) -> Late {
        // The name of a side can be looked up only after the fetch, so it needs everything.
        let source = request.with.as_deref().and_then(Scope::of_source);
        let scope = source.unwrap_or(Scope::Everything);
        let machines = async {
            if !scope.needs_machines() {
                return None;
            }
            self.room.attend_briefly();
            // The answer's coverage names a fetch that has failed.
            match timeout(CHECK_TIMEOUT, self.sync(Input::Fetch)).await {
                Ok(_) => None,
                Err(_) => Some(MACHINES_ARE_LATE.into()),
            }
        };
        let (machines, branches) = tokio::join!(machines, self.refresh_branches(CHECK_TIMEOUT));
        Late { machines, branches }
    }

    /// Returns only if it finds an overlap. A remote that hangs must not hide what is here already.
    async fn overlap_without_remote(&self, request: &Overlap, asked_at: Timestamp) -> Overlaps {
        sleep(PATIENCE).await;
        loop {
            if let Ok(question) = self.compare(request, asked_at, COMPARE_TIMEOUT).await {
                let late = Late {
                    machines: Some(MACHINES_ARE_LATE.into()),
                    branches: Some(BRANCHES_ARE_LATE.into()),
                };
                let answer = self.answer(request, &question, late);
                let room = self.room.read();
                let is_current = room.view().overlaps(self.root, &[]).answers(&question);
                if is_current && answer.verdict() == Verdict::Overlaps {
                    return answer;
                }
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// Fixes the question as of now, and waits up to `limit` for its comparison.
    async fn compare(
        &self,
        request: &Overlap,
        asked_at: Timestamp,
        limit: Duration,
    ) -> Result<Question> {
        let question = self.question(request, asked_at)?;
        if request.all {
            tokio::join!(
                self.room.compared(self.root, limit),
                self.room.all_compared(limit)
            );
        } else {
            self.room.compared(self.root, limit).await;
        }
        Ok(question)
    }

    fn question(&self, request: &Overlap, asked_at: Timestamp) -> Result<Question> {
        let room = self.room.read();
        let inventory = room
            .pushed
            .inventory(self.root)
            .map(|inventory| &**inventory);
        let directory = room.directory();
        for typed in &request.missing_paths {
            directory.refuse_side_as_path(typed, self.root, inventory)?;
        }
        let scope = match &request.with {
            Some(with) => directory.scope(with, self.root, &request.paths, inventory)?,
            None => Scope::Everything,
        };
        let mut unscanned = BTreeSet::new();
        for (root, checkout) in &room.checkouts {
            // Only a check scans the other checkouts again. Otherwise their watchers are trusted.
            let is_rescanned = root == self.root || request.check;
            let since = if is_rescanned {
                asked_at
            } else {
                Timestamp::default()
            };
            if !is_scanned(checkout, since) {
                unscanned.insert(root.clone());
            }
        }
        Ok(Question {
            scope,
            as_of: AsOf::now(&room.sides, now()),
            unscanned,
        })
    }

    fn answer(&self, request: &Overlap, question: &Question, late: Late) -> Overlaps {
        let room = self.room.read();
        let view = room.view();
        let mut root = self.root;
        if request.all && room.snapshot(root).is_none() {
            // A bare repository has no files to compare, so one of its worktrees speaks for it.
            let mut roots = room.checkouts.keys();
            let scanned = roots.find(|other| room.snapshot(other).is_some());
            root = scanned.map_or(root, PathBuf::as_path);
        }
        let inventory = room.pushed.inventory(root);
        let fetched_at = inventory.and_then(|inventory| inventory.fetched_at);
        let mut warnings = view.warnings();
        let mut overlaps = self.rows(request, &question.scope);
        let mut compared = view.coverage(root, question, fetched_at);
        if request.all {
            let elsewhere = view.gaps_of_other_checkouts(root, question);
            compared.completeness.add_gaps(elsewhere);
        }
        if question.scope.needs_machines() {
            compared.completeness.add_gaps(late.machines);
        }
        if question.scope.needs_branches() {
            compared.completeness.add_gaps(late.branches);
        }
        if request.all && overlaps.len() > MAX_ROWS {
            overlaps.pop();
            warnings.push(format!(
                "only the {MAX_ROWS} worst overlaps are shown. Name a folder to see more of them."
            ));
        }
        overlaps.sort_by_cached_key(|row| {
            (
                !row.is_loud(),
                Reverse(row.overlap.level),
                row.overlap.path.clone(),
            )
        });
        let mut found = view.overlaps(root, &[]);
        found.narrow(&question.scope);
        Overlaps {
            schema: SCHEMA,
            overlaps,
            duplicates: found.duplicates(None),
            compared,
            warnings,
        }
    }

    fn rows(&self, Overlap { paths, all, .. }: &Overlap, scope: &Scope) -> Vec<OverlapRow> {
        let room = self.room.read();
        if *all {
            return room.view().all_overlaps(self.root, paths, MAX_ROWS + 1);
        }
        let mut found = room.view().overlaps(self.root, paths);
        found.narrow(scope);
        found
            .all()
            .filter(|(_, overlap)| is_within(&overlap.path, paths))
            .map(|(side, overlap)| found.row(side, overlap))
            .collect()
    }
}

fn is_scanned(checkout: &Checkout, since: Timestamp) -> bool {
    let snapshot = checkout.snapshot.as_ref();
    snapshot.is_some_and(|snapshot| snapshot.scanned_at >= since)
}
