//! Finds the lines that differ between two texts, and places each hunk where git's merge would.

use gix::diff::blob::{Algorithm, Diff, InternedInput, sources};
use presence_proto::footprint::{Digest, Hunk};
use sha2::{Digest as _, Sha256};

/// This is how the text starts that Git LFS stores in place of a file.
pub const LFS_POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";

/// The first and the last line, counted from 1.
pub type Lines = [u32; 2];

/// One hunk of the difference between two blobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    pub hunk: Hunk,
    /// The number of lines that replace the hunk's.
    pub new_len: u32,
}

/// As in git, content is text if it has no zero byte near the start.
pub fn is_text(content: &[u8]) -> bool {
    !content[..content.len().min(8000)].contains(&0)
}

pub fn edits(before: &[u8], after: &[u8]) -> Vec<Edit> {
    let input = InternedInput::new(sources::byte_lines(before), sources::byte_lines(after));
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    // Unlike `git diff`, a merge does not slide hunks to where they read best.
    diff.postprocess_no_heuristic(&input);
    let edit = |hunk: gix::diff::blob::Hunk| {
        let added = &input.after[hunk.after.start as usize..hunk.after.end as usize];
        let mut hash = Sha256::new();
        for &line in added {
            hash.update(input.interner[line]);
        }
        let hash = hash.finalize();
        let digest = Digest(u16::from_be_bytes([hash[0], hash[1]]));
        let start = hunk.before.start;
        let len = hunk.before.end - start;
        Edit {
            hunk: Hunk { start, len, digest },
            new_len: hunk.after.end - hunk.after.start,
        }
    };
    diff.hunks().map(edit).collect()
}
