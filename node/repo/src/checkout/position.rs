//! Where a checkout stands in history. Git answers, because gix cannot read a reftable.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use presence_proto::time::Timestamp;

use super::Options;
use super::trunks::{self, Trunk};
use crate::git::local::ask;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    pub branch: Option<String>,
    pub user: Option<String>,
    /// `None` before the first commit.
    pub commits: Option<Commits>,
    /// The branch that this work will merge into.
    pub target: Option<Trunk>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Commits {
    pub head: ObjectId,
    /// The latest ancestor of `head` that the team shares.
    pub base: ObjectId,
    /// The date of the newest commit that no remote has.
    pub unpushed_at: Option<Timestamp>,
}

impl Position {
    pub fn read(root: &Path, options: &Options) -> Result<Self> {
        let branch = ask(root, &["branch", "--show-current"])?;
        let user = ask(root, &["config", "user.name"])?;
        let Some(head) = ask(root, &["rev-parse", "--quiet", "--verify", "HEAD"])? else {
            return Ok(Self {
                branch,
                user,
                ..Self::default()
            });
        };
        let trunks = trunks::find(root, options, branch.as_deref(), head.parse()?)?;
        let tips: BTreeSet<_> = trunks.iter().map(|trunk| trunk.tip.to_string()).collect();
        let (base, target) = match merge_base(root, &head, tips.iter().map(String::as_str))? {
            Some(base) => (base.parse()?, first_with(root, &trunks, base.parse()?)?),
            // There is no trunk, or a shallow history ends before it. Then whatever was pushed counts as shared.
            None => {
                let newest = [
                    "for-each-ref",
                    "--sort=-committerdate",
                    "--count=100",
                    "--format=%(objectname)",
                    "refs/remotes",
                ];
                let pushed = ask(root, &newest)?;
                let base = merge_base(root, &head, pushed.unwrap_or_default().lines())?;
                (base.as_ref().unwrap_or(&head).parse()?, trunks.first())
            }
        };
        let unpushed_at = unpushed_at(root, &head, &tips)?;
        let commits = Some(Commits {
            head: head.parse()?,
            base,
            unpushed_at,
        });
        Ok(Self {
            branch,
            user,
            commits,
            target: target.cloned(),
        })
    }
}

/// The latest ancestor of `head` that any of `tips` has.
fn merge_base<'a>(
    root: &Path,
    head: &'a str,
    tips: impl Iterator<Item = &'a str>,
) -> Result<Option<String>> {
    let args: Vec<_> = ["merge-base", head].into_iter().chain(tips).collect();
    if args.len() == 2 {
        Ok(None)
    } else {
        ask(root, &args)
    }
}

/// The first of `trunks` that contains `commit`.
fn first_with<'a>(root: &Path, trunks: &'a [Trunk], commit: ObjectId) -> Result<Option<&'a Trunk>> {
    if trunks.len() == 1 || trunks.first().is_some_and(|first| first.tip == commit) {
        return Ok(trunks.first());
    }
    let commit = commit.to_string();
    let mut args = vec!["for-each-ref", "--format=%(refname)", "--contains", &commit];
    args.extend(trunks.iter().map(|trunk| trunk.reference.as_str()));
    let listing = ask(root, &args)?.unwrap_or_default();
    Ok(trunks.iter().find(|trunk| {
        listing
            .lines()
            .any(|reference| reference == trunk.reference)
    }))
}

/// The date of the newest commit that no remote has. The trunks are passed in because a bare clone has no remote-tracking refs.
fn unpushed_at(root: &Path, head: &str, trunks: &BTreeSet<String>) -> Result<Option<Timestamp>> {
    let mut args = vec!["rev-list", "-1", "--timestamp", head, "--not", "--remotes"];
    args.extend(trunks.iter().map(String::as_str).chain(["--"]));
    let seconds = ask(root, &args)?.and_then(|line| line.split(' ').next()?.parse::<u64>().ok());
    Ok(seconds.map(|seconds| Timestamp(seconds.saturating_mul(1000))))
}
