//! Makes a commit of a checkout as it is now.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::BString;

use super::scratch::Scratch;
use crate::checkout::contents::{Content, Contents};
use crate::patch::{LeftOut, Omission};

pub struct Capture {
    pub commit: ObjectId,
    pub left_out: Vec<LeftOut>,
}

impl Scratch {
    /// Writes a child of the checkout's `HEAD` that has its uncommitted changes.
    pub(super) fn capture(&self, root: &Path) -> Result<Capture> {
        let contents = Contents::of(root)?;
        let paths = contents.uncommitted();
        let filtered = contents.filtered(&paths, None)?;
        let parent = contents.head.unwrap_or(self.origin);
        let mut capture = self.capture_paths(&contents, parent, &(&paths - &filtered))?;
        for path in &filtered {
            capture
                .left_out
                .push(LeftOut::new(path, Omission::Filtered));
        }
        for path in &contents.changed_submodules()? {
            capture
                .left_out
                .push(LeftOut::new(path, Omission::Submodule));
        }
        Ok(capture)
    }

    /// Writes a child of `parent`, with `paths` as the checkout has them.
    pub(super) fn capture_paths(
        &self,
        contents: &Contents,
        parent: ObjectId,
        paths: &BTreeSet<BString>,
    ) -> Result<Capture> {
        let mut edits = Vec::new();
        let mut left_out = Vec::new();
        contents.read(paths, |path, content| {
            match content {
                None => left_out.push(LeftOut::new(path, Omission::Unreadable)),
                Some(Content::Stored(kind, id)) => edits.push((path.into(), Some((kind, id)))),
                Some(Content::New(kind, bytes)) => {
                    let id = self.view.write_blob(bytes)?.detach();
                    edits.push((path.into(), Some((kind, id))));
                }
                // The parent may have a folder there, whose files are not ours to delete.
                Some(Content::Deleted) => {
                    if self.entry(parent, path)?.is_some() {
                        edits.push((path.into(), None));
                    }
                }
            }
            Ok(())
        })?;
        Ok(Capture {
            commit: self.commit_edits(parent, edits)?,
            left_out,
        })
    }
}
