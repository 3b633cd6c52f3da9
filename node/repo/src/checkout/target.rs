//! Chooses a checkout's *target*, the branch that its work will be merged into.
//!
//! The target has the checkout's base. After a release several branches have it, so the target is
//! the one on which the base was made, and not one that it was merged into later.

use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use super::trunks::{Relation, Trunk};
use crate::git::local::ask;

/// Each look at a trunk's history starts git, so only the likeliest trunks get one.
const MAX_WALKED: usize = 8;

/// `trunks` has the likeliest target first. Returns `None` if none of them has `base`.
pub fn choose<'a>(root: &Path, trunks: &'a [Trunk], base: ObjectId) -> Result<Option<&'a Trunk>> {
    if let Some(first) = trunks.first()
        && (trunks.len() == 1 || (first.relation == Relation::Own && first.tip == base))
    {
        return Ok(Some(first));
    }
    let holders = containing(root, trunks, base)?;
    let Some(&first) = holders.first() else {
        return Ok(None);
    };
    if holders.len() == 1 || first.relation == Relation::Own {
        return Ok(Some(first));
    }

    let (parents, holders): (Vec<_>, Vec<_>) =
        holders.into_iter().partition(|trunk| trunk.is_parent());
    if holders.is_empty() {
        return Ok(Some(first));
    }
    let mut made_on = Vec::new();
    for trunk in holders.iter().take(MAX_WALKED) {
        if is_on_first_parent_line(root, base, trunk.tip)? {
            made_on.push(*trunk);
        }
    }
    for parent in parents {
        // A guessed parent may merely have been cut from the same commit of a trunk as our branch.
        let is_likely = parent.relation == Relation::NamedParent || made_on.is_empty();
        if is_likely
            && is_on_first_parent_line(root, base, parent.tip)?
            && !has_landed(root, parent, trunks)?
        {
            return Ok(Some(parent));
        }
    }
    if made_on.is_empty() {
        return likeliest(root, &holders);
    }
    likeliest(root, &made_on)
}

/// Picks among trunks that the history does not tell apart, as after a release by fast-forward. A
/// `develop` that has all of the first one is in use, and work goes there before it is released.
fn likeliest<'a>(root: &Path, trunks: &[&'a Trunk]) -> Result<Option<&'a Trunk>> {
    let Some(&first) = trunks.first() else {
        return Ok(None);
    };
    let develop = trunks.iter().find(|trunk| trunk.name.ends_with("/develop"));
    if let Some(&develop) = develop
        && is_ancestor(root, first.tip, develop.tip)?
    {
        return Ok(Some(develop));
    }
    Ok(Some(first))
}

/// Whether a trunk has all of `parent`. Our work then goes where the parent's went.
fn has_landed(root: &Path, parent: &Trunk, trunks: &[Trunk]) -> Result<bool> {
    let holders = containing(root, trunks, parent.tip)?;
    Ok(holders.iter().any(|trunk| !trunk.is_parent()))
}

/// The trunks that contain `commit`, in their order.
fn containing<'a>(root: &Path, trunks: &'a [Trunk], commit: ObjectId) -> Result<Vec<&'a Trunk>> {
    let commit = commit.to_string();
    let mut args = vec!["for-each-ref", "--format=%(refname)", "--contains", &commit];
    args.extend(trunks.iter().map(|trunk| trunk.reference.as_str()));
    let listing = ask(root, &args)?.unwrap_or_default();
    let is_listed = |trunk: &&Trunk| listing.lines().any(|line| line == trunk.reference);
    Ok(trunks.iter().filter(is_listed).collect())
}

/// Whether first parents alone lead from `tip` to `commit`. If they do not, a merge brought it in.
fn is_on_first_parent_line(root: &Path, commit: ObjectId, tip: ObjectId) -> Result<bool> {
    if commit == tip {
        return Ok(true);
    }
    let range = format!("{commit}..{tip}");
    let arguments = ["rev-list", "--first-parent", "--parents", &range, "--"];
    let listing = ask(root, &arguments)?.unwrap_or_default();
    let oldest = listing.lines().next_back().unwrap_or_default();
    Ok(oldest.split(' ').nth(1) == Some(commit.to_string().as_str()))
}

/// A commit counts as its own ancestor.
pub fn is_ancestor(root: &Path, commit: ObjectId, tip: ObjectId) -> Result<bool> {
    let commit = commit.to_string();
    let base = ask(root, &["merge-base", &commit, &tip.to_string()])?;
    Ok(base == Some(commit))
}
