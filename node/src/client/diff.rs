//! `diff` as the command and the MCP tool both make it.

use anyhow::Result;
use presence_proto::text::RepoPath;

use super::Query;
use crate::api::{Diff, Located, SCHEMA, request};
use crate::git::Repository;
use crate::patch::{self, Patch, Shown};
use crate::render;

pub fn locate(repository: &Repository, with: &str, paths: &[RepoPath]) -> Result<Located> {
    let request = request::Locate { with: with.into(), paths: paths.into() };
    let mut located: Located = Query::about(repository.clone(), request).ask()?.parse()?;
    if let Some(share) = located.share.as_ref().filter(|share| share.behind) {
        located.warnings.push(format!(
            "this was shared {} ago, and is behind its checkout, which has changed since. Ask its owner to share it again.",
            render::age(share.age_secs)
        ));
    }
    Ok(located)
}

/// The document's `patch` is left empty, since each caller needs another form of it.
pub fn diff(repository: &Repository, with: &str, paths: &[RepoPath]) -> Result<(Diff, Patch)> {
    let located = locate(repository, with, paths)?;
    let Shown { patch, left_out, missing_parent } = patch::show(&repository.root, &located, paths)?;
    let Located { with, share, mut warnings, .. } = located;
    warnings.extend(missing_parent.map(|parent| {
        format!(
            "this shows only what came after the commit {:.12}, which is not here. Run `git fetch` to get the rest.",
            render::quoting::plain(&parent)
        )
    }));
    let files = patch.summary();
    Ok((Diff { schema: SCHEMA, with, share, files, left_out, patch: String::new(), warnings }, patch))
}
