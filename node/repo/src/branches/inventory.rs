//! The inventory: the list of pushed branches that one clone's checkouts are compared with.

use std::path::PathBuf;

use gix::{ObjectId, Repository};
use presence_proto::text::{Line, Name};
use presence_proto::time::Timestamp;
use presence_system::first_of;

use super::gap::Gap;
use super::graph::Graph;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    /// This number changes whenever anything but `fetched_at` does, and differs between clones.
    pub revision: u64,
    /// When the remote last listed its branches, or `None` if only the clone's tracking refs are
    /// used.
    pub fetched_at: Option<Timestamp>,
    /// The trunks, likeliest target first, and then the other branches, newest first.
    pub branches: Vec<Branch>,
    /// The number of branches that are left out because their tips are too old.
    pub older_branches: usize,
    /// Those of the older branches that a user has asked for.
    pub asked_for: Vec<Branch>,
    /// What could not be fetched.
    pub gaps: Vec<Gap>,
    /// A repository with the objects of the clone and of `branches`.
    pub objects: PathBuf,
    /// This count grows when objects arrive, which may change a verdict although no branch has
    /// moved.
    pub(super) downloads: u64,
}

impl Inventory {
    /// Finds a branch by its name as it is shown, or by the start of its tip's id.
    pub fn branch_named(&self, typed: &str) -> Option<&Branch> {
        /// Git abbreviates a commit's id no further.
        const MIN_ID_CHARS: usize = 7;
        let has_name =
            |branch: &&Branch| branch.name == typed || *Line::new(&branch.name) == *typed;
        let has_tip = |branch: &&Branch| {
            typed.len() >= MIN_ID_CHARS && branch.tip.to_string().starts_with(typed)
        };
        let by_name = self.all().find(has_name);
        by_name.or_else(|| self.all().find(has_tip))
    }

    /// The branches that count, and then the older ones that a user has asked for.
    pub fn all(&self) -> impl Iterator<Item = &Branch> {
        self.branches.iter().chain(&self.asked_for)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// The name with its remote, such as `origin/topic`.
    pub name: String,
    /// The name without its remote, such as `topic`.
    pub short_name: String,
    /// The branch is a remote's default, has a trunk's usual name, or matches the setting `trunks`.
    pub is_trunk: bool,
    pub tip: ObjectId,
    pub author: Name,
    /// The subject of the tip.
    pub subject: Line,
    pub at: Timestamp,
}

/// Lists the branches that may be a checkout's target, the likeliest first. `named` is the target
/// that its scan found, which may have been merged or deleted since the clone last fetched.
pub(super) fn targets<'a>(
    repo: &Repository,
    graph: &mut Graph,
    branches: &'a [Branch],
    named: Option<&str>,
) -> impl Iterator<Item = &'a Branch> + use<'a> {
    let trunks = branches.iter().take_while(|branch| branch.is_trunk);
    let named = branches
        .iter()
        .find(|branch| Some(branch.name.as_str()) == named)
        .map(|named| {
            let has_merged_it =
                |trunk: &&Branch| !named.is_trunk && graph.contains(repo, trunk.tip, named.tip);
            trunks.clone().find(has_merged_it).unwrap_or(named)
        });
    named
        .into_iter()
        .chain(trunks.filter(move |_| named.is_none()))
}

/// Lists the first few of `names` for use in a sentence, and counts the rest.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 3;
    first_of(names.into_iter().map(Line::new), SHOWN)
}
