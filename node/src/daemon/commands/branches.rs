//! `branches`: brings all unmerged work up to date, and has it compared on another thread.

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use presence_repo::branches::survey::Piece;
use presence_repo::branches::{Branch, Inventory};
use presence_system::error::Error;
use presence_system::{memory, now};
use tokio::task::spawn_blocking;

use super::overlap::{BRANCHES_ARE_LATE, Late};
use super::{Context, SCAN_TIMEOUT};
use crate::api::{Branches, SCHEMA, request};
use crate::decisions::branches::{Surveyed, surveyed};
use crate::decisions::overlap::Side;

impl Context<'_> {
    pub(super) async fn branches(&self, request: &request::Branches) -> Result<Branches> {
        let late = self.gather_branches(request).await;
        let inventory = self.room.read().pushed.inventory(self.root).cloned();
        let inventory = inventory.ok_or_else(|| Error::daemon(BRANCHES_ARE_LATE))?;
        let checkouts: Vec<_> = self.room.read().sides.counted().cloned().collect();
        let pieces = self.survey(&inventory, &checkouts, request.all).await?;

        let room = self.room.read();
        let view = room.view();
        let surveyed = Surveyed {
            pieces: &pieces,
            checkouts: &checkouts,
            gaps: &inventory.gaps,
            machine: &room.protocol.name(),
            now: now(),
        };
        let mut compared = view.coverage_of_all(&inventory);
        compared.branches = pieces.iter().filter(|piece| piece.branch.is_some()).count();
        if request.all {
            compared.older_branches -= inventory.asked_for.len();
        }
        compared.completeness.add_gaps(surveyed.doubts());
        compared.completeness.add_gaps(late.machines);
        compared.completeness.add_gaps(late.branches);
        Ok(Branches {
            schema: SCHEMA,
            branches: surveyed.listed(),
            compared,
            warnings: view.warnings(),
        })
    }

    async fn gather_branches(&self, request: &request::Branches) -> Late {
        if request.all {
            self.room.update(|room| room.pushed.ask_for(None));
        }
        if request.refresh {
            let roots: Vec<_> = self.room.read().checkouts.keys().cloned().collect();
            join_all(
                roots
                    .iter()
                    .map(|root| self.room.rescan(root, SCAN_TIMEOUT)),
            )
            .await;
        }
        self.catch_up(request.refresh).await
    }

    async fn survey(
        &self,
        inventory: &Arc<Inventory>,
        checkouts: &[Arc<Side>],
        has_older: bool,
    ) -> Result<Vec<Piece>> {
        let surveyor = self.room.surveyor(self.root);
        let inventory = inventory.clone();
        let checkouts: Vec<_> = checkouts.iter().map(|side| surveyed(side)).collect();
        let mut surveyor = surveyor.lock_owned().await;
        let survey = move || {
            let mut branches: Vec<&Branch> = inventory.branches.iter().collect();
            if has_older {
                branches.extend(&inventory.asked_for);
            }
            let pieces = surveyor.survey(&inventory, &branches, &checkouts);
            memory::trim();
            pieces
        };
        spawn_blocking(survey).await?
    }
}
