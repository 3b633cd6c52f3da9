//! Which branches a clone knows of, and which of them matter whatever their age.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gix::ObjectId;

use crate::branches::Tips;
use crate::checkout::trunks::{Branches, USUAL_NAMES};
use crate::git::BranchGlobs;

/// A branch whose tip is older has been abandoned, or will be rebased before it is merged.
pub const RECENT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// What the checkouts of one clone need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wants {
    /// Never empty.
    pub checkouts: Vec<Standing>,
    /// The name of the room's remote in this clone, if branches may be fetched from it.
    pub remote: Option<String>,
    pub trunks: BranchGlobs,
}

/// Where a checkout stands, as far as it has been scanned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub root: PathBuf,
    pub head: Option<String>,
    pub target: Option<String>,
}

/// The branches of one remote.
#[derive(Clone, Default)]
pub struct Known {
    pub name: String,
    pub default: Option<String>,
    pub tips: Tips,
    /// Otherwise `tips` are a bare clone's own branches, of which only the trunks stand for the remote's.
    pub is_mirrored: bool,
}

/// A branch whose commit may not be here yet.
#[derive(Clone)]
pub struct Candidate {
    pub name: String,
    pub short_name: String,
    pub tip: ObjectId,
    pub role: Role,
    /// It is on the remote that we fetch from.
    pub is_fetched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Default,
    Trunk,
    /// No trunk, but a checkout's work will be merged into it.
    Target,
    Other,
}

/// The clone's tracking refs, with the room's remote first.
pub fn tracked(wants: &Wants) -> Result<Vec<Known>> {
    let Some(Standing { root, .. }) = wants.checkouts.iter().find(|it| it.root.exists()) else {
        return Ok(Vec::new());
    };
    let remotes = Branches::read(root, wants.remote.as_deref())?
        .remotes
        .into_iter();
    Ok(remotes
        .map(|it| Known {
            name: it.name,
            default: it.default,
            tips: it.branches,
            is_mirrored: it.has_tracking_refs,
        })
        .collect())
}

/// In order of role.
pub fn candidates(remotes: Vec<Known>, wants: &Wants, fetched: Option<&str>) -> Vec<Candidate> {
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
            } else if wants
                .checkouts
                .iter()
                .any(|it| it.target.as_ref() == Some(&name))
            {
                Role::Target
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

/// Changes when a tracking ref moves, since git renames each into its folder.
pub fn refs_stamp(clone: &Path) -> Vec<Option<SystemTime>> {
    let mut stamp = Vec::new();
    let mut pending = ["packed-refs", "reftable", "refs/remotes", "config"]
        .map(|it| clone.join(it))
        .to_vec();
    while let Some(path) = pending.pop() {
        stamp.push(modified(&path));
        let entries = path.read_dir().into_iter().flatten().flatten();
        pending.extend(
            entries
                .filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|it| it.path()),
        );
    }
    stamp
}

/// Changes when the clone's `gc` may have removed an object.
pub fn packs_stamp(clone: &Path) -> [Option<SystemTime>; 2] {
    ["objects", "objects/pack"].map(|folder| modified(&clone.join(folder)))
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}
