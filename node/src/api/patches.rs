//! The answers of `diff`, `share` and `try`.

use presence_proto::text::Name;
use presence_repo::patch::{LeftOut, PatchedFile, Side};
use presence_system::error::Error;
use serde::{Deserialize, Serialize};

/// Where the other side's work is. The command reads it from there itself, so that the daemon need
/// not keep source code in memory.
#[derive(Serialize, Deserialize)]
pub struct Located {
    pub side: Side,
    pub share: Option<ListedShare>,
    /// For a checkout on another machine, the error that tells the user how to ask for its work.
    pub asking: Option<Error>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedShare {
    /// The name to give to `presence diff` to read this share.
    pub with: String,
    pub local: bool,
    pub branch: Option<Name>,
    pub files_total: u32,
    pub age_secs: u64,
    /// The checkout has changed since it was shared.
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
    /// The patch in a form for reading and not for applying. Bytes that are not UTF-8, and
    /// characters that could hide text, are spelt out.
    pub patch: String,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Shared {
    pub schema: u32,
    /// The name that members give to `presence diff` to read this share.
    pub with: String,
    pub files: Vec<PatchedFile>,
    pub left_out: Vec<LeftOut>,
    /// The size of the patch.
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
