//! What `diff`, `share` and `try` get.

use presence_proto::text::Name;
use presence_repo::patch::{LeftOut, PatchedFile, Side};
use presence_system::error::Error;
use serde::{Deserialize, Serialize};

/// Where the other side's work is. The command reads it from there, so the daemon holds no source for long.
#[derive(Serialize, Deserialize)]
pub struct Located {
    pub side: Side,
    pub share: Option<ListedShare>,
    /// For a checkout on another machine, how to ask for its work.
    pub asking: Option<Error>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedShare {
    /// What `diff` takes for it.
    pub with: String,
    pub local: bool,
    pub branch: Option<Name>,
    pub files_total: u32,
    pub age_secs: u64,
    /// Its checkout has changed since.
    pub behind: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Diff {
    pub schema: u32,
    pub with: String,
    /// `None` unless the work is a share.
    pub share: Option<ListedShare>,
    pub files: Vec<PatchedFile>,
    pub left_out: Vec<LeftOut>,
    /// For reading: bytes that are not UTF-8, and characters that could hide text, are spelt out.
    pub patch: String,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Shared {
    pub schema: u32,
    /// What members give to `diff`.
    pub with: String,
    pub files: Vec<PatchedFile>,
    pub left_out: Vec<LeftOut>,
    /// Of the patch.
    pub bytes: usize,
    /// It takes the place of an earlier share of this checkout.
    pub replaced: bool,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Withdrawn {
    pub schema: u32,
    /// How many shares were withdrawn.
    pub withdrawn: usize,
}
