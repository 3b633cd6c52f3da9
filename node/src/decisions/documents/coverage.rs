//! What a checkout was compared with, and what it could not be compared with.

use std::path::Path;

use presence_proto::footprint::MAX_FILES;
use presence_proto::room::{Origin, Status};
use presence_repo::branches::Inventory;

use super::View;
use super::warnings::capped;
use crate::api::{Coverage, Source};
use crate::decisions::overlap::{Overlaps, SideId};
use crate::views::render::count;

impl View<'_> {
    pub fn coverage(&self, root: &Path, inventory: Option<&Inventory>) -> Coverage {
        let overlaps = self.overlaps(root, &[]);
        let of_source = |source| {
            overlaps
                .others
                .iter()
                .filter(move |side| side.source == Some(source))
        };
        let present: Vec<_> = self
            .protocol
            .machines(self.now)
            .filter(|machine| machine.status != Status::Offline)
            .collect();
        let are_live =
            !present.is_empty() && present.iter().all(|machine| machine.status == Status::Live);
        let fetched_secs_ago = self
            .protocol
            .own()
            .fetched_at()
            .map(|at| self.now.since(at).as_secs().max(1));

        let unread = || {
            vec![
                "the remote's branches have not been read yet. Run `presence overlap --refresh`."
                    .into(),
            ]
        };
        let mut gaps = inventory.map_or_else(unread, |inventory| inventory.gaps.clone());
        gaps.extend(
            overlaps
                .results
                .iter()
                .flat_map(|results| results.gaps.clone()),
        );
        let left_out = overlaps
            .checkout
            .and_then(|checkout| checkout.snapshot.as_ref())
            .map_or(0, |snapshot| snapshot.left_out);
        if left_out > 0 {
            gaps.push(format!(
                "this checkout has {} past the limit of {MAX_FILES}. Untracked files are left out first, so add those that are generated to .gitignore.",
                count(left_out as usize, "changed file")
            ));
        }
        if !overlaps.unresolved().is_empty() {
            let files = count(overlaps.unresolved().len(), "file");
            gaps.push(format!(
                "{files} in which git has left a conflict. `git status` says how to go on."
            ));
        }
        gaps.extend(capped(
            checkout_gaps(&overlaps),
            "checkouts were not fully compared",
        ));
        gaps.extend(capped(
            self.machine_gaps(),
            "machines were not fully compared",
        ));
        Coverage {
            trunk: of_source(Source::Trunk)
                .next()
                .map(|side| overlaps.with(side, &"".into()).into()),
            branches: of_source(Source::Branch).count(),
            sessions: of_source(Source::Session).count(),
            parked: of_source(Source::Parked).count(),
            branches_secs_ago: inventory
                .and_then(|inventory| inventory.fetched_at)
                .map(|at| self.now.since(at).as_secs()),
            machines_secs_ago: if are_live { Some(0) } else { fetched_secs_ago },
            gaps,
        }
    }

    fn machine_gaps(&self) -> impl Iterator<Item = String> {
        let unread = self.protocol.machines(self.now).filter_map(|machine| {
            let name = machine.name;
            Some(match (machine.work, &machine.origin) {
                // An offline machine may have parked work, which we would see if we could read it.
                (None, _) if machine.status == Status::Offline && !machine.is_ephemeral() => format!(
                    "any work left on {name}, which is offline and has not sent this machine its key. Start Presence there, or run `presence forget {name}` if it is gone for good."
                ),
                _ if machine.status == Status::Offline => return None,
                (None, _) => {
                    format!("the work on {name}, which this machine cannot read. `presence list` says why.")
                }
                (_, Origin::Harnery(_)) => {
                    format!("the lines changed on {name}, since Harnery tells only file names.")
                }
                _ => return None,
            })
        });
        let untold = self.sides.unknown_parked().map(|(name, number)| {
            format!(
                "{} on {name}, for which its record has no room.",
                count(number as usize, "parked checkout")
            )
        });
        unread.chain(untold)
    }
}

fn checkout_gaps<'a>(overlaps: &'a Overlaps) -> impl Iterator<Item = String> + 'a {
    overlaps.others.iter().filter_map(|side| {
        if matches!(side.id, SideId::Pushed(_)) {
            return None;
        }
        let with = || overlaps.with(side, &"".into());
        if overlaps
            .results
            .is_some_and(|results| results.unplaced.contains(&side.id))
        {
            return Some(format!(
                "a file that {} has changed from a version that is not here. Run `presence fetch`.",
                with()
            ));
        }
        let untold = side.footprint.files_total() as usize - side.footprint.files().len();
        if untold == 0 {
            return None;
        }
        let files = count(untold, "changed file");
        Some(format!(
            "{files} of {}, which has more than it can tell.",
            with()
        ))
    })
}
