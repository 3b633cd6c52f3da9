//! Lists the remote branches that a clone knows of, and ranks them by how much they matter.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gix::ObjectId;

use crate::branches::Tips;
use crate::checkout::trunks::{Branches, USUAL_NAMES};
use crate::git::{BranchGlobs, RefStore};

/// A branch whose tip is older has been abandoned, or will be rebased before it is merged.
pub const RECENT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// A merge queue tests other branches' work on temporary branches of its own, whose names start so.
/// These are the queues of GitHub, Mergify, Trunk and Aviator.
const QUEUE_PREFIXES: [&str; 5] = [
    "gh-readonly-queue/",
    "mergify/merge-queue/",
    "trunk-merge/",
    "mq-bot-",
    "mq-tmp-",
];

/// What the checkouts of one clone need from its remotes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wants {
    /// There is always at least one checkout.
    pub checkouts: Vec<Standing>,
    /// The name of the room's remote in this clone, if branches may be fetched from it.
    pub remote: Option<String>,
    pub trunks: BranchGlobs,
    /// The branches that a user has asked for by name, which are fetched at any age.
    pub named: BTreeSet<String>,
    /// A user has asked for every branch, however old.
    pub every_age: bool,
}

/// A checkout's head and target, as far as a scan has found them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub root: PathBuf,
    pub head: Option<String>,
    pub target: Option<String>,
}

/// The branches of one remote.
#[derive(Clone, Default)]
pub struct RemoteBranches {
    pub name: String,
    pub default: Option<String>,
    pub tips: Tips,
    /// The clone has tracking refs for the remote. If not, `tips` are a bare clone's own branches,
    /// of which only the trunks stand for the remote's.
    pub is_mirrored: bool,
}

/// A branch whose commit may not be here yet.
#[derive(Clone)]
pub struct Candidate {
    pub name: String,
    pub short_name: String,
    pub tip: ObjectId,
    pub role: Role,
    /// The branch is on the remote that we fetch from.
    pub is_fetched: bool,
}

/// Why a branch matters, from the most important role to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Default,
    Trunk,
    /// The branch is not a trunk, but a checkout's work will be merged into it, or a user has asked for it.
    Target,
    Other,
}

impl Wants {
    fn asks_for(&self, name: &str, short_name: &str) -> bool {
        self.every_age || self.named.contains(name) || self.named.contains(short_name)
    }

    /// Whether some checkout's work will be merged into the branch `name`.
    pub(super) fn is_target(&self, name: &str) -> bool {
        self.checkouts
            .iter()
            .any(|checkout| checkout.target.as_deref() == Some(name))
    }
}

/// Reads the clone's tracking refs, with the room's remote first.
pub fn tracked(wants: &Wants) -> Result<Vec<RemoteBranches>> {
    let Some(checkout) = wants
        .checkouts
        .iter()
        .find(|checkout| checkout.root.exists())
    else {
        return Ok(Vec::new());
    };
    let branches = Branches::read(&checkout.root, wants.remote.as_deref())?;
    let remotes = branches.remotes.into_iter().map(|remote| RemoteBranches {
        name: remote.name,
        default: remote.default,
        tips: remote.branches,
        is_mirrored: remote.has_tracking_refs,
    });
    Ok(remotes.collect())
}

/// Lists the branches of `remotes` in order of role. `fetched` names the remote that we fetch from.
pub fn candidates(
    remotes: Vec<RemoteBranches>,
    wants: &Wants,
    fetched: Option<&str>,
) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for remote in remotes {
        for (short_name, tip) in remote.tips {
            let name = format!("{}/{short_name}", remote.name);
            let role = if remote.default.as_ref() == Some(&short_name) {
                Role::Default
            } else if USUAL_NAMES.contains(&&*short_name)
                || wants.trunks.matches(&remote.name, &short_name)
            {
                Role::Trunk
            } else if !remote.is_mirrored {
                continue;
            } else if wants.is_target(&name) || wants.asks_for(&name, &short_name) {
                Role::Target
            } else if QUEUE_PREFIXES
                .iter()
                .any(|prefix| short_name.starts_with(prefix))
            {
                continue;
            } else {
                Role::Other
            };
            candidates.push(Candidate {
                name,
                short_name,
                tip,
                role,
                is_fetched: fetched == Some(&remote.name),
            });
        }
    }
    candidates.sort_by_key(|candidate| candidate.role);
    candidates
}

/// Returns a value that changes when a tracking ref moves. The times of the folders are enough,
/// since git updates a ref by renaming a file into its folder.
pub fn refs_stamp(clone: &Path) -> Vec<Option<SystemTime>> {
    let mut stamp = Vec::new();
    let refs = RefStore::of(clone).common;
    let mut pending = vec![clone.join("config")];
    pending.extend(["packed-refs", "reftable", "refs/remotes"].map(|name| refs.join(name)));
    while let Some(path) = pending.pop() {
        stamp.push(modified(&path));
        let entries = path.read_dir().into_iter().flatten().flatten();
        for entry in entries {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            }
        }
    }
    stamp
}

/// Returns a value that changes when the clone's `gc` may have removed an object.
pub fn packs_stamp(clone: &Path) -> [Option<SystemTime>; 2] {
    ["objects", "objects/pack"].map(|folder| modified(&clone.join(folder)))
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}
