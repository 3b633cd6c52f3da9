//! Where a checkout stands in history. Git answers, because gix cannot read a reftable.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use presence_proto::time::Timestamp;

use super::git::ask;

/// Branches that a team merges into, the likeliest first.
const TRUNKS: [&str; 5] = ["HEAD", "main", "master", "trunk", "develop"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    pub branch: Option<String>,
    pub user: Option<String>,
    /// `None` before the first commit.
    pub commits: Option<Commits>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Commits {
    pub head: ObjectId,
    /// The latest ancestor of `head` that the team shares.
    pub base: ObjectId,
    pub trunk: Option<ObjectId>,
    /// The date of the newest commit that no remote has.
    pub unpushed_at: Option<Timestamp>,
}

impl Position {
    pub fn read(root: &Path, remote: Option<&str>) -> Result<Self> {
        let head = ask(root, &["rev-parse", "--quiet", "--verify", "HEAD"])?;
        Ok(Self {
            branch: ask(root, &["branch", "--show-current"])?,
            user: ask(root, &["config", "user.name"])?,
            commits: head.map(|head| Commits::read(root, &head, remote)).transpose()?,
        })
    }
}

impl Commits {
    fn read(root: &Path, head: &str, remote: Option<&str>) -> Result<Self> {
        let trunks = trunks(root, remote)?;
        let base = match merge_base(root, head, trunks.iter().map(String::as_str))? {
            Some(base) => Some(base),
            // No trunk, or a shallow history that ends before it: whatever was pushed is shared.
            None => {
                let newest = ["--sort=-committerdate", "--count=100", "--format=%(objectname)"];
                let pushed = ask(root, &[&["for-each-ref"], &newest[..], &["refs/remotes"]].concat())?;
                merge_base(root, head, pushed.unwrap_or_default().lines())?
            }
        };
        let unpushed = ask(root, &["rev-list", "-1", "--timestamp", head, "--not", "--remotes", "--"])?;
        let seconds = unpushed.and_then(|line| line.split(' ').next()?.parse::<u64>().ok());
        Ok(Self {
            head: head.parse()?,
            base: base.as_deref().unwrap_or(head).parse()?,
            trunk: trunks.first().map(|id| id.parse()).transpose()?,
            unpushed_at: seconds.map(|seconds| Timestamp(seconds.saturating_mul(1000))),
        })
    }
}

/// The trunks of the room's remote, or of `origin` when the room has a remote without code.
fn trunks(root: &Path, remote: Option<&str>) -> Result<Vec<String>> {
    for remote in remote.into_iter().chain(["origin"]) {
        let names = TRUNKS.map(|name| format!("refs/remotes/{remote}/{name}"));
        let mut args = vec!["for-each-ref", "--format=%(refname) %(objectname)"];
        args.extend(names.iter().map(String::as_str));
        if let Some(listing) = ask(root, &args)? {
            let ids: BTreeMap<_, _> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
            return Ok(names.iter().filter_map(|name| Some((*ids.get(name.as_str())?).to_owned())).collect());
        }
    }
    Ok(Vec::new())
}

/// The latest ancestor of `head` that any of `tips` has.
fn merge_base<'a>(root: &Path, head: &'a str, tips: impl Iterator<Item = &'a str>) -> Result<Option<String>> {
    let args: Vec<_> = ["merge-base", head].into_iter().chain(tips).collect();
    if args.len() == 2 { Ok(None) } else { ask(root, &args) }
}
