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
    /// The checkout's `HEAD`, with its uncommitted changes.
    pub(super) fn capture(&self, root: &Path) -> Result<Capture> {
        let contents = Contents::of(root)?;
        let paths = contents.uncommitted();
        let filtered = contents.filtered(&paths, None)?;
        let mut capture = self.capture_paths(
            &contents,
            contents.head.unwrap_or(self.origin),
            &(&paths - &filtered),
        )?;
        capture.left_out.extend(
            filtered
                .iter()
                .map(|path| LeftOut::new(path, Omission::Filtered)),
        );
        capture.left_out.extend(
            contents
                .changed_submodules()?
                .iter()
                .map(|it| LeftOut::new(it, Omission::Submodule)),
        );
        Ok(capture)
    }

    /// A child of `parent`, with `paths` as the checkout has them.
    pub(super) fn capture_paths(
        &self,
        contents: &Contents,
        parent: ObjectId,
        paths: &BTreeSet<BString>,
    ) -> Result<Capture> {
        let (mut edits, mut left_out) = (Vec::new(), Vec::new());
        contents.read(paths, |path, content| {
            match content {
                None => left_out.push(LeftOut::new(path, Omission::Unreadable)),
                Some(Content::Stored(kind, id)) => edits.push((path.into(), Some((kind, id)))),
                Some(Content::New(kind, bytes)) => edits.push((
                    path.into(),
                    Some((kind, self.view.write_blob(bytes)?.detach())),
                )),
                // The parent may have a folder there, whose files are not ours to delete.
                Some(Content::Deleted) => {
                    edits.extend(self.entry(parent, path)?.map(|_| (path.into(), None)))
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
