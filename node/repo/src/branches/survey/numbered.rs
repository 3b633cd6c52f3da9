//! Finds the pieces that take the same number or key as their target, or as each other.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use presence_proto::footprint::Footprint;
use presence_proto::text::RepoPath;

use super::pairs::{Finding, Judged, MISSING};
use super::pieces::Origin;
use super::{Checkout, are_rivals};
use crate::branches::numbers::{Numbers, Ours, Side};

const UNPARSED: &str = "the keys of a file that other work changes too could not be read.";

/// Compares one part with all the others at once, as [`Numbers`] needs. Each finding comes with the
/// other part's piece, or with `None` for the target.
pub fn findings(
    numbers: &mut Numbers,
    repository: &Path,
    one: &Judged,
    all: &[Judged],
    checkouts: &[Checkout],
) -> Result<Vec<(Option<usize>, Finding)>> {
    let footing = &one.part.footing;
    let no_footprint = Footprint::default();
    let ours = Ours {
        footprint: match one.part.origin {
            Origin::Tip(_) => &no_footprint,
            Origin::Checkout(index) => &checkouts[index].footprint,
        },
        commits: (
            footing.base,
            *footing.commits.first().unwrap_or(&footing.base),
        ),
        is_whole: matches!(one.part.origin, Origin::Checkout(_)),
        is_published: false,
    };
    let gained: BTreeSet<RepoPath> = one.side.gained.files.keys().cloned().collect();
    let mut sides = vec![Side::Trunk(footing.target.tip, &gained)];
    let mut pieces = vec![None];
    for other in all {
        if are_rivals(one.part, other.part) && !one.side.shares_commits_with(&other.side) {
            pieces.push(Some(other.part.piece));
            sides.push(match other.part.origin {
                Origin::Tip(tip) => Side::Branch(tip, &other.side.paths),
                Origin::Checkout(index) => Side::Checkout(&checkouts[index].footprint),
            });
        }
    }
    let found = numbers.compare(repository, ours, &sides)?;
    let mut findings = Vec::new();
    for (index, overlaps) in found.overlaps {
        let mut finding = Finding::default();
        finding.add_clashes(overlaps);
        findings.push((pieces[index], finding));
    }
    for index in found.unread {
        findings.push((pieces[index], Finding::unknown(MISSING)));
    }
    for index in found.in_doubt.into_keys() {
        findings.push((pieces[index], Finding::unknown(UNPARSED)));
    }
    Ok(findings)
}
