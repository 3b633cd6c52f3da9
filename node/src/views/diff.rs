//! Fetches another side's change, for both the `diff` command and the MCP tool.

use anyhow::{Result, anyhow, bail};
use presence_proto::text::RepoPath;
use presence_repo::git::Repository;
use presence_repo::patch;
use presence_repo::patch::{Patch, Shown, Start};

use crate::api::client::Query;
use crate::api::{Diff, Located, SCHEMA, request};
use crate::views::{quoting, render};

/// Asks the daemon where the other side's work is, and adds a warning if that is an outdated share.
pub fn locate(repository: &Repository, request: request::Locate) -> Result<Located> {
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
    let request = request::Locate {
        with: with.into(),
        paths: paths.into(),
        refresh: false,
    };
    let located = locate(repository, request)?;
    let Shown {
        patch,
        left_out,
        start,
    } = patch::show(&repository.root, &located.side, paths)?;
    let Located {
        side,
        share,
        asking,
        mut warnings,
        ..
    } = located;
    if let Some(asking) = asking
        && patch.files.is_empty()
        && !left_out.is_empty()
    {
        bail!(anyhow!(asking).context(format!("the share lacks {}", left_out[0].path)));
    }
    match start {
    Start::Missing(parent) => warnings.push(format!(
        "this shows only what came after the commit {:.12}, which is not here. Run `git fetch` to get the rest.",
        quoting::plain(&parent)
    )),
    Start::OnTheTrunk if !patch.files.is_empty() => warnings.push(
        "this builds on commits of the trunk that your checkout lacks. If it does not apply, pull those first.".into(),
    ),
    _ => {}
    }
    let diff = Diff {
        schema: SCHEMA,
        with: side.with,
        share,
        files: patch.summary(),
        left_out,
        patch: String::new(),
        warnings,
    };
    Ok((diff, patch))
}
