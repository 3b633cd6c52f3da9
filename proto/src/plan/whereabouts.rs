//! Where the work of a task was when the task was done, and how to recognise it elsewhere.

use serde::{Deserialize, Serialize};

use crate::footprint::ObjectId;
use crate::text::{Name, RepoPath};

/// These limits keep a result small, since a machine publishes hundreds.
pub const MAX_SAMPLED_FILES: usize = 3;
pub const MAX_SAMPLED_LINES: usize = 3;
pub const MAX_SAMPLED_PATH_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Whereabouts {
    pub place: Place,
    /// The id of the checkout in which the task was done.
    pub checkout: Name,
    pub branch: Option<Name>,
    /// The commit that holds the work, unless some of it was uncommitted.
    pub commit: Option<ObjectId>,
    /// These still show the work after it has been committed, rebased or squashed.
    pub samples: Vec<Sample>,
}

/// The order of the variants is the wire format: only append.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Landed,
    /// A branch on the remote.
    Branch,
    Shared,
    Checkout,
}

/// Digests of a few lines that the work has added to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub path: RepoPath,
    pub lines: Vec<[u8; 3]>,
}

impl Whereabouts {
    pub(crate) fn enforce_limits(&mut self) {
        self.samples
            .retain(|sample| sample.path.len() <= MAX_SAMPLED_PATH_BYTES);
        self.samples.truncate(MAX_SAMPLED_FILES);
        for sample in &mut self.samples {
            sample.lines.truncate(MAX_SAMPLED_LINES);
        }
    }
}
