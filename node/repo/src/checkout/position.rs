//! Where a checkout stands in history. Git answers, because gix cannot read a reftable.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use presence_proto::time::Timestamp;

use super::operation::Operation;
use super::trunks::{self, Trunk};
use super::{Options, target};
use crate::git::GitSettings;
use crate::git::local::{ask, resolve};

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
    /// During a rebase or a merge, this is the commit that was checked out before it began.
    pub head: ObjectId,
    /// The commit that `HEAD` names now.
    pub checked_out: ObjectId,
    /// The latest ancestor of `head` that the team shares.
    pub base: ObjectId,
    /// The date of the newest commit that no remote has.
    pub unpushed_at: Option<Timestamp>,
    /// The commit on which the unpushed ones build.
    pub pushed: Option<ObjectId>,
}

impl Position {
    pub fn read(root: &Path, options: &Options, operation: Option<&Operation>) -> Result<Self> {
        let branch = match operation.and_then(|operation| operation.branch.clone()) {
            Some(branch) => Some(branch),
            None => ask(root, &["branch", "--show-current"])?,
        };
        let settings = GitSettings::of(root)?;
        let user = settings.config.get("user.name").map(str::trim);
        let user = user.filter(|name| !name.is_empty()).map(String::from);
        let Some(checked_out) = resolve(root, "HEAD")? else {
            return Ok(Self {
                branch,
                user,
                ..Self::default()
            });
        };
        let orig_head = operation.and_then(|operation| operation.orig_head);
        let head = orig_head.unwrap_or(checked_out).to_string();
        let trunks = trunks::find(root, options, branch.as_deref(), head.parse()?)?;
        let tips: BTreeSet<_> = trunks.iter().map(|trunk| trunk.tip.to_string()).collect();
        let (base, target) = match merge_base(root, &head, tips.iter().map(String::as_str))? {
            Some(base) => (base.parse()?, target::choose(root, &trunks, base.parse()?)?),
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
        let unpushed = Unpushed::find(root, [&head, &checked_out.to_string()], &tips)?;
        let commits = Some(Commits {
            head: head.parse()?,
            checked_out,
            base,
            unpushed_at: unpushed.at,
            pushed: unpushed.parent.filter(|_| operation.is_none()),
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

/// The commits that no remote has.
struct Unpushed {
    /// The date of the newest.
    at: Option<Timestamp>,
    /// The parent of the oldest, or of the oldest that was looked at.
    parent: Option<ObjectId>,
}

impl Unpushed {
    /// The trunks are passed in because a bare clone has no remote-tracking refs.
    fn find(root: &Path, heads: [&str; 2], trunks: &BTreeSet<String>) -> Result<Self> {
        let mut args = vec!["rev-list", "--max-count=100", "--boundary", "--timestamp"];
        args.extend(heads);
        args.extend(["--not", "--remotes"]);
        args.extend(trunks.iter().map(String::as_str).chain(["--"]));
        let listing = ask(root, &args)?.unwrap_or_default();
        let seconds = listing
            .split(' ')
            .next()
            .and_then(|at| at.parse::<u64>().ok());
        let parent = listing.lines().find_map(|line| line.split_once(" -"));
        Ok(Self {
            at: seconds.map(|seconds| Timestamp(seconds.saturating_mul(1000))),
            parent: parent.and_then(|(_, id)| id.parse().ok()),
        })
    }
}
