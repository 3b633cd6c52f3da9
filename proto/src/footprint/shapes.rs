//! Shapes: what git's merge needs to know of a changed file, and a footprint has no field for.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::ObjectId;
use crate::record::encode;

/// The body of [`Tag::SHAPES`](crate::addition::Tag::SHAPES). It names no path, so it can tell
/// nothing of a file that its footprint leaves out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shapes {
    /// The commit that the footprint counts from.
    pub base: Option<ObjectId>,
    /// The latest commit of the checkout's own history that a remote has.
    pub pushed: Option<ObjectId>,
    /// No deleted file was renamed, other than the origins in `files`.
    pub has_all_renames: bool,
    /// One for each file of the footprint, in its order.
    pub files: Vec<Shape>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// What the base has at the file's path.
    pub before: Option<Mode>,
    /// What the checkout has there.
    pub after: Option<Mode>,
    pub content: Content,
    /// The index of the deleted file that was renamed to this one.
    pub origin: Option<u32>,
}

/// The variants and their order are the wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

impl Mode {
    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    /// Whether the two differ in nothing but the right to execute.
    pub fn is_kind_of(self, other: Self) -> bool {
        self == other || (self.is_file() && other.is_file())
    }
}

/// What became of a file's content. The variants and their order are the wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// The footprint says all that is known.
    Changed,
    /// Only the file's name or mode has changed.
    Unchanged,
    /// The old or the new content is not text.
    Binary,
}

impl Shapes {
    /// The most space that the shapes of so many files take, with the frame of their addition.
    pub fn max_bytes(files: usize) -> usize {
        96 + 7 * files
    }

    pub fn encode(&self) -> Bytes {
        encode(self).into()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_stay_as_they_are_and_may_be_followed_by_more() {
        let deleted = Shape {
            before: Some(Mode::Link),
            after: None,
            content: Content::Changed,
            origin: None,
        };
        let renamed = Shape {
            before: None,
            after: Some(Mode::Executable),
            content: Content::Unchanged,
            origin: Some(0),
        };
        let shapes = Shapes {
            base: Some(ObjectId::Sha1([7; 20])),
            pushed: None,
            has_all_renames: true,
            files: vec![deleted, renamed],
        };
        let files = b"\x02\x01\x02\x00\x00\x00\x00\x01\x01\x01\x01\x00";
        let bytes = [&b"\x01\x00"[..], &[7; 20], b"\x00\x01", files].concat();
        assert_eq!(shapes.encode(), bytes);
        assert_eq!(
            Shapes::decode(&[&bytes[..], b"later"].concat()),
            Some(shapes)
        );
    }
}
