//! The branches that a checkout's work may merge into.
//!
//! Git lists the refs once, without opening a commit, and the few that matter are chosen by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use super::Options;
use crate::git::local::ask;
use crate::git::reflog::Reflog;

/// Branches that a team merges into, the likeliest first.
pub const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// All trunks must fit on one command line.
const MAX_TRUNKS: usize = 200;
/// How many unpushed branches, each cut from the one before, we follow back to find a pushed one.
const MAX_STACK: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Trunk {
    /// A name such as `origin/main`, also in a bare clone that keeps the remote's branches as its own.
    pub name: String,
    /// The full name of the ref in this clone.
    pub reference: String,
    /// Where that ref is.
    pub at: ObjectId,
    /// The ref's latest commit that came from the remote.
    pub tip: ObjectId,
}

/// Returns the trunks, with the likeliest target first. `branch` is the one that is checked out, at `head`.
pub fn find(
    root: &Path,
    options: &Options,
    branch: Option<&str>,
    head: ObjectId,
) -> Result<Vec<Trunk>> {
    let known = Branches::read(root, options.remote.as_deref())?;
    let chosen = known.remotes.iter().flat_map(|remote| {
        let is_chosen = |name: &&String| options.trunks.matches(&remote.name, name);
        // Later releases tend to sort later, and the end of the list may be cut.
        remote
            .branches
            .keys()
            .rev()
            .filter(is_chosen)
            .map(String::as_str)
            .collect::<Vec<_>>()
    });
    let defaults = known
        .remotes
        .iter()
        .filter_map(|remote| remote.default.as_deref());
    let trunk_names: Vec<_> = defaults.chain(USUAL_NAMES).chain(chosen).collect();

    let own = branch.filter(|branch| trunk_names.contains(branch));
    let parent = if own.is_some() {
        None
    } else {
        known.cut_from(root, branch, head)
    };
    let first = own.or(parent
        .as_deref()
        .filter(|parent| trunk_names.contains(parent)));
    let mut seen = BTreeSet::new();
    let names = first
        .into_iter()
        .chain(trunk_names.iter().copied())
        .filter(|name| seen.insert(*name));
    let mut trunks: Vec<_> = names
        .flat_map(|name| known.named(root, name))
        .take(MAX_TRUNKS)
        .collect();
    // Any other parent comes last: once it has landed, our work goes where it went.
    if first.is_none()
        && let Some(parent) = &parent
    {
        trunks.extend(known.named(root, parent));
    }
    Ok(trunks)
}

#[derive(Default)]
pub struct Remote {
    pub name: String,
    /// If this is false, the remote's branches are under `refs/heads`, as after `git clone --bare`.
    pub has_tracking_refs: bool,
    pub default: Option<String>,
    pub branches: BTreeMap<String, ObjectId>,
}

impl Remote {
    fn prefix(&self) -> String {
        if self.has_tracking_refs {
            format!("refs/remotes/{}/", self.name)
        } else {
            "refs/heads/".to_owned()
        }
    }
}

/// What a clone knows of its remotes' branches.
pub struct Branches {
    /// The room's remote comes first.
    pub remotes: Vec<Remote>,
    /// The name of the remote branch that each local branch follows.
    upstreams: BTreeMap<String, String>,
}

impl Branches {
    pub fn read(root: &Path, room: Option<&str>) -> Result<Self> {
        let settings = ask(
            root,
            &[
                "config",
                "--get-regexp",
                r"^(remote\..*\.(url|fetch)|branch\..*\.merge)$",
            ],
        )?;
        let mut remotes = BTreeMap::<_, Remote>::new();
        let mut upstreams = BTreeMap::new();
        for (key, value) in settings
            .iter()
            .flat_map(|all| all.lines())
            .filter_map(|line| line.split_once(' '))
        {
            let Some((section, _)) = key.rsplit_once('.') else {
                continue;
            };
            if let Some(name) = section.strip_prefix("remote.") {
                let remote = remotes.entry(name).or_default();
                name.clone_into(&mut remote.name);
                remote.has_tracking_refs |= value.contains(":refs/remotes/");
            } else if let Some(branch) = section.strip_prefix("branch.") {
                upstreams.insert(
                    branch.to_owned(),
                    value.trim_start_matches("refs/heads/").to_owned(),
                );
            }
        }
        let mut remotes: Vec<_> = remotes.into_values().collect();
        let preferred = [room.unwrap_or("upstream"), "upstream", "origin"];
        remotes.sort_by_key(|remote| {
            preferred
                .iter()
                .position(|name| *name == remote.name)
                .unwrap_or(usize::MAX)
        });

        let mut args = vec![
            "for-each-ref",
            "--format=%(objectname) %(refname) %(symref)",
            "refs/remotes",
        ];
        if remotes.iter().any(|remote| !remote.has_tracking_refs) {
            args.push("refs/heads");
        }
        let listing = ask(root, &args)?.unwrap_or_default();
        for remote in &mut remotes {
            // A bare clone may have been fetched into tracking refs by hand.
            remote.has_tracking_refs |=
                listing.contains(&format!(" refs/remotes/{}/", remote.name));
            let prefix = remote.prefix();
            for line in listing.lines() {
                let mut fields = line.split(' ');
                let id = fields.next().unwrap_or_default();
                let Some(name) = fields.next().and_then(|name| name.strip_prefix(&prefix)) else {
                    continue;
                };
                if name == "HEAD" {
                    let target = fields
                        .next()
                        .and_then(|target| target.strip_prefix(&prefix));
                    remote.default = target.map(Into::into);
                } else {
                    remote.branches.insert(name.to_owned(), id.parse()?);
                }
            }
            if !remote.has_tracking_refs {
                // The bare clone's own `HEAD` is a copy of the remote's.
                let head = ask(root, &["symbolic-ref", "--quiet", "main-worktree/HEAD"])
                    .ok()
                    .flatten();
                remote.default = head.and_then(|head| Some(head.strip_prefix(&prefix)?.to_owned()));
            }
        }
        Ok(Self { remotes, upstreams })
    }

    /// The branch by this name on each remote.
    fn named<'a>(&'a self, root: &'a Path, name: &'a str) -> impl Iterator<Item = Trunk> + 'a {
        self.remotes.iter().filter_map(move |remote| {
            let at = *remote.branches.get(name)?;
            let reference = remote.prefix() + name;
            let tip = if remote.has_tracking_refs {
                at
            } else {
                Reflog::read(root, &reference).before_local_work(at)?
            };
            Some(Trunk {
                name: format!("{}/{name}", remote.name),
                reference,
                at,
                tip,
            })
        })
    }

    fn tips<'a>(&'a self, name: &'a str) -> impl Iterator<Item = ObjectId> + 'a {
        self.remotes
            .iter()
            .filter_map(move |remote| remote.branches.get(name).copied())
    }

    /// The nearest branch on a remote that `branch`, or a detached `HEAD`, was cut from.
    fn cut_from(&self, root: &Path, branch: Option<&str>, head: ObjectId) -> Option<String> {
        let mut child = branch.map(str::to_owned);
        for _ in 0..MAX_STACK {
            let parent = self.parent_of(root, child.as_deref(), head)?;
            let is_loop = Some(&parent) == child.as_ref() || Some(parent.as_str()) == branch;
            if is_loop {
                return None;
            }
            if self.tips(&parent).next().is_some() {
                return Some(parent);
            }
            child = Some(parent);
        }
        None
    }

    fn parent_of(&self, root: &Path, branch: Option<&str>, head: ObjectId) -> Option<String> {
        let reference = branch.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        let log = Reflog::read(root, &reference);
        let upstream =
            branch.and_then(|branch| self.upstreams.get(branch).filter(|name| *name != branch));
        // After `git push -u` under another name, the upstream is our own work and not a parent.
        if let Some(upstream) =
            upstream.filter(|name| !self.tips(name).any(|tip| log.has_made(tip)))
        {
            return Some(upstream.clone());
        }
        let (start, source) = log.start().unwrap_or((head, None));
        let named = source.map(|source| self.without_remote(source));
        if let Some(named) = named.filter(|name| self.tips(name).next().is_some()) {
            return Some(named.to_owned());
        }
        let still_there = || {
            let mut all = self.remotes.iter().flat_map(|remote| &remote.branches);
            all.find(|(name, tip)| **tip == start && Some(name.as_str()) != branch)
                .map(|(name, _)| name.clone())
        };
        let all = Reflog::read(root, "--branches");
        all.first_at(start)
            .filter(|name| Some(*name) != branch)
            .map(str::to_owned)
            .or_else(still_there)
    }

    /// Turns `origin/topic` into `topic`, with or without a prefix such as `refs/remotes/`.
    fn without_remote<'a>(&self, name: &'a str) -> &'a str {
        let short = ["refs/", "heads/", "remotes/"];
        let name = short.iter().fold(name, |name, prefix| {
            name.strip_prefix(prefix).unwrap_or(name)
        });
        let mut on_remote = self
            .remotes
            .iter()
            .filter_map(|remote| name.strip_prefix(&remote.name)?.strip_prefix('/'));
        on_remote.next().unwrap_or(name)
    }
}
