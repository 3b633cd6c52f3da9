//! The stream behind `presence lsp`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use presence_proto::session::{Activity, Kind};
use presence_proto::text::RepoPath;
use presence_repo::compare::overlap::Overlap;
use presence_repo::compare::{ChangedLines, Level};
use presence_repo::git::diff::Lines;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::follow::{FRAME, LOOK_AGAIN};
use super::{COMPARE_TIMEOUT, Context};
use crate::api::{Mark, Marks};
use crate::daemon::server::Responder;
use crate::decisions::overlap::{Overlaps, Side, their_path};

type Changes = Vec<(Arc<Side>, ChangedLines)>;

impl Context<'_> {
    pub(super) async fn marks(
        &self,
        paths: &[RepoPath],
        responder: Responder<'_, Option<Marks>>,
    ) -> Result<()> {
        self.room.attend_briefly();
        self.await_scan().await;
        while self.room.read().settings.up {
            let revision = self.room.read().revision();
            self.room.compared(self.root, COMPARE_TIMEOUT).await;
            responder.answer(&Some(self.marks_now(paths).await)).await?;
            sleep(FRAME).await;
            tokio::select! {
                () = self.room.until_or(LOOK_AGAIN, |room| room.revision() != revision) => {}
                () = responder.gone() => return Ok(()),
            }
        }
        responder.answer(&None).await
    }

    async fn marks_now(&self, paths: &[RepoPath]) -> Marks {
        let worker = self.room.read().comparisons.worker(self.root);
        let asked = paths.to_vec();
        let look = move || -> Option<BTreeMap<_, _>> {
            let worker = worker?;
            let mut worker = worker.lock().ok()?;
            Some(
                asked
                    .into_iter()
                    .map(|path| (path.clone(), worker.changes_in(&path)))
                    .collect(),
            )
        };
        let mut changes = spawn_blocking(look)
            .await
            .ok()
            .flatten()
            .unwrap_or_default();
        let room = self.room.read();
        let overlaps = room.view().overlaps(self.root, &[]);
        let marks =
            |path: &RepoPath| marks_in(path, &overlaps, changes.remove(path).unwrap_or_default());
        let files = paths.iter().cloned().zip(paths.iter().map(marks)).collect();
        Marks {
            counts: room.view().glance_at_checkout(self.root),
            files,
        }
    }
}

/// An idle agent reads nothing until its user prompts it, so it is no use asking it.
fn can_ask(side: &Side, path: &RepoPath) -> bool {
    match side.owner(path) {
        Some(owner) => owner.kind != Kind::Agent || owner.activity != Activity::Idle,
        None => side.id.machine().is_some(),
    }
}

fn marks_in(path: &RepoPath, overlaps: &Overlaps, changes: Changes) -> Vec<Mark> {
    let mark = |side: &Side, overlap, is_overlap| Mark {
        can_ask: can_ask(side, their_path(&overlap)),
        row: overlaps.row(side, overlap),
        is_overlap,
    };
    let collisions: Vec<_> = overlaps
        .collisions()
        .filter(|(_, overlap)| overlap.path == *path)
        .collect();
    let mut marks: Vec<_> = collisions
        .iter()
        .map(|&(side, overlap)| mark(side, overlap.clone(), true))
        .collect();
    for (side, changed) in changes {
        let ChangedLines::At(mut lines) = changed else {
            continue;
        };
        let marked = collisions
            .iter()
            .filter(|(other, _)| other.id == side.id)
            .flat_map(|(_, overlap)| &overlap.lines);
        lines.retain(|&[first, last]: &Lines| {
            !marked
                .clone()
                .any(|&[from, to]| first <= to && from <= last)
        });
        if !lines.is_empty() && !overlaps.has_muted(&side, path) && !overlaps.is_quiet(path) {
            marks.push(mark(
                &side,
                Overlap {
                    lines,
                    ..Overlap::new(Level::Lines, path.clone())
                },
                false,
            ));
        }
    }
    marks
}
