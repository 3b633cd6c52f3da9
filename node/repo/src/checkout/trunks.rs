//! The branches that a checkout's work may merge into.
//!
//! Git lists the refs once, without opening a commit, and the few that matter are chosen by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use super::Options;
use super::target::is_ancestor;
use crate::git::GitSettings;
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
    pub relation: Relation,
}

/// How a branch is related to the one that is checked out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// It is a trunk, and our branch is that trunk or was cut from it.
    Own,
    /// It is any other trunk.
    Other,
    /// It is no trunk, but our branch tracks it or was cut from it by name.
    NamedParent,
    /// It is no trunk, but it was at the commit at which our branch began.
    GuessedParent,
}

impl Trunk {
    pub fn is_parent(&self) -> bool {
        matches!(
            self.relation,
            Relation::NamedParent | Relation::GuessedParent
        )
    }
}

/// The branch that another was cut from.
struct Parent {
    name: String,
    /// The remote on which it was named, as `upstream` is in `upstream/main`.
    remote: Option<String>,
    is_named: bool,
}

/// Returns the trunks, with the likeliest target first. `branch` is the one that is checked out, at `head`.
pub fn find(
    root: &Path,
    options: &Options,
    branch: Option<&str>,
    head: ObjectId,
) -> Result<Vec<Trunk>> {
    let mut known = Branches::read(root, options.remote.as_deref())?;
    let trunk_names = known.trunk_names(options);
    let is_trunk = |name: &str| trunk_names.iter().any(|trunk| trunk == name);
    let mut parent = match branch {
        Some(branch) if is_trunk(branch) => Some(Parent {
            name: branch.to_owned(),
            remote: None,
            is_named: true,
        }),
        _ => known.cut_from(root, branch, head),
    };
    // A detached `HEAD` without commits of its own, as in a CI job, is the work of the branch that it
    // was taken from, and will not be merged into that branch.
    if branch.is_none() {
        parent.take_if(|parent| !is_trunk(&parent.name) && known.has(root, &parent.name, head));
    }
    if let Some(parent) = &parent {
        known.prefer_remote_of(parent);
    }

    let own = parent.take_if(|parent| is_trunk(&parent.name));
    let own = own.map(|parent| parent.name);
    let mut trunks = Vec::new();
    if let Some(name) = &own {
        trunks.extend(known.named(root, name, Relation::Own));
    }
    for name in &trunk_names {
        if Some(name) != own.as_ref() && trunks.len() < MAX_TRUNKS {
            trunks.extend(known.named(root, name, Relation::Other));
        }
    }
    if let Some(parent) = &parent {
        let relation = if parent.is_named {
            Relation::NamedParent
        } else {
            Relation::GuessedParent
        };
        trunks.extend(known.named(root, &parent.name, relation));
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
    /// The remote on which each local branch's upstream is.
    upstream_remotes: BTreeMap<String, String>,
}

impl Branches {
    pub fn read(root: &Path, room: Option<&str>) -> Result<Self> {
        let config = &GitSettings::of(root)?.config;
        let mut remotes = BTreeMap::<_, Remote>::new();
        for key in ["url", "fetch"] {
            for (name, value) in config.subsections("remote", key) {
                let remote = remotes.entry(name).or_default();
                name.clone_into(&mut remote.name);
                remote.has_tracking_refs |= value.contains(":refs/remotes/");
            }
        }
        let of_branches = |key| {
            let all = config.subsections("branch", key);
            all.map(|(branch, value)| {
                (
                    branch.into(),
                    value.trim_start_matches("refs/heads/").into(),
                )
            })
        };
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
        Ok(Self {
            remotes,
            upstreams: of_branches("merge").collect(),
            upstream_remotes: of_branches("remote").collect(),
        })
    }

    /// The names of the trunks, without their remotes, and with the likeliest target first.
    fn trunk_names(&self, options: &Options) -> Vec<String> {
        let defaults = self
            .remotes
            .iter()
            .filter_map(|remote| remote.default.clone());
        let mut names: Vec<_> = defaults.collect();
        names.extend(USUAL_NAMES.map(String::from));
        for remote in &self.remotes {
            // Later releases tend to sort later, and the end of the list may be cut.
            let all = remote.branches.keys().rev();
            let chosen = all.filter(|name| options.trunks.matches(&remote.name, name));
            names.extend(chosen.cloned());
        }
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.clone()));
        names
    }

    /// Puts first the remote that `parent` came from. A room on `upstream` stays first, since a clone
    /// of a fork tracks the fork without anyone having chosen that.
    fn prefer_remote_of(&mut self, parent: &Parent) {
        if self
            .remotes
            .first()
            .is_some_and(|first| first.name == "upstream")
        {
            return;
        }
        let tracked = self.upstream_remotes.get(&parent.name);
        if let Some(preferred) = parent.remote.as_ref().or(tracked) {
            self.remotes.sort_by_key(|remote| remote.name != *preferred);
        }
    }

    /// Whether the branch by this name has `commit`, on any remote.
    fn has(&self, root: &Path, name: &str, commit: ObjectId) -> bool {
        self.tips(name)
            .any(|tip| is_ancestor(root, commit, tip).unwrap_or(false))
    }

    /// The branch by this name on each remote.
    fn named<'a>(
        &'a self,
        root: &'a Path,
        name: &'a str,
        relation: Relation,
    ) -> impl Iterator<Item = Trunk> + 'a {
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
                relation,
            })
        })
    }

    fn tips<'a>(&'a self, name: &'a str) -> impl Iterator<Item = ObjectId> + 'a {
        self.remotes
            .iter()
            .filter_map(move |remote| remote.branches.get(name).copied())
    }

    /// The nearest branch on a remote that `branch`, or a detached `HEAD`, was cut from.
    fn cut_from(&self, root: &Path, branch: Option<&str>, head: ObjectId) -> Option<Parent> {
        let mut child = branch.map(str::to_owned);
        for _ in 0..MAX_STACK {
            let parent = self.parent_of(root, child.as_deref(), head)?;
            let name = Some(parent.name.as_str());
            if name == child.as_deref() || name == branch {
                return None;
            }
            if self.tips(&parent.name).next().is_some() {
                return Some(parent);
            }
            child = Some(parent.name);
        }
        None
    }

    fn parent_of(&self, root: &Path, branch: Option<&str>, head: ObjectId) -> Option<Parent> {
        let reference = branch.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        let log = Reflog::read(root, &reference);
        // After `git push -u` under another name, the upstream is our own work and not a parent.
        if let Some(branch) = branch
            && let Some(upstream) = self.upstreams.get(branch)
            && upstream != branch
            && !self.tips(upstream).any(|tip| log.has_made(tip))
        {
            let remote = self.upstream_remotes.get(branch);
            return Some(Parent {
                name: upstream.clone(),
                // Git writes a dot for an upstream that is a local branch.
                remote: remote.filter(|remote| *remote != ".").cloned(),
                is_named: true,
            });
        }
        let (start, source) = log.start().unwrap_or((head, None));
        if let Some(source) = source {
            let (remote, name) = self.split_remote(source);
            if self.tips(name).next().is_some() {
                return Some(Parent {
                    name: name.to_owned(),
                    remote: remote.map(str::to_owned),
                    is_named: true,
                });
            }
        }
        let still_there = || {
            let mut all = self.remotes.iter().flat_map(|remote| &remote.branches);
            all.find(|(name, tip)| **tip == start && Some(name.as_str()) != branch)
                .map(|(name, _)| name.clone())
        };
        let all = Reflog::read(root, "--branches");
        let first = all.first_at(start).filter(|name| Some(*name) != branch);
        Some(Parent {
            name: first.map(str::to_owned).or_else(still_there)?,
            remote: None,
            is_named: false,
        })
    }

    /// Splits `origin/topic` into `origin` and `topic`, with or without a prefix such as `refs/remotes/`.
    fn split_remote<'a>(&self, mut name: &'a str) -> (Option<&str>, &'a str) {
        for prefix in ["refs/", "heads/", "remotes/"] {
            name = name.strip_prefix(prefix).unwrap_or(name);
        }
        for remote in &self.remotes {
            if let Some(branch) = name.strip_prefix(&format!("{}/", remote.name)) {
                return (Some(&remote.name), branch);
            }
        }
        (None, name)
    }
}
