//! Keeps current the targets that are not on the room's remote, such as `upstream/main` in a fork.
//!
//! Nothing else is fetched from such a remote. Its other branches count as the clone last saw them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use gix::ObjectId;
use presence_proto::git_error::GitErrorKind;
use presence_proto::text::Line;

use super::candidates::{RemoteBranches, Wants};
use super::download::{BranchCache, Download, Tips, Without};
use super::downloader::Downloader;
use super::gap::Gap;
use super::triage::reading;
use crate::git::{Access, Remote, RemoteChoice, Stopped};

/// Repeated attempts can lock an account, or blink a security key all day.
const RETRY_REFUSED: Duration = Duration::from_secs(3600);

/// What each remote that has a target last answered, by the remote's name.
#[derive(Default)]
pub struct OtherRemotes(BTreeMap<String, Answer>);

#[derive(Default)]
struct Answer {
    /// The names of the targets, with the remote's.
    targets: Vec<String>,
    listed: Tips,
    /// The clone's tracking refs at the time of the listing.
    tracked: Tips,
    /// The listed tips of the targets.
    wanted: Vec<ObjectId>,
    failure: Option<String>,
    refused_at: Option<Instant>,
}

/// Why the remotes may be asked now.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// Something has changed on this machine, so only a remote that was never asked is asked.
    LocalChange,
    /// The room's remote has just been listed.
    Listing,
    /// The user has asked for a fetch.
    Forced,
}

impl OtherRemotes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces the tips of the targets in `remotes` with what their remotes have now. `access`
    /// leads to the room's remote, and is `None` while no remote may be contacted.
    pub async fn update_tips(
        &mut self,
        remotes: &mut [RemoteBranches],
        wants: &Wants,
        access: Option<&Access>,
        occasion: Occasion,
        cache: &mut BranchCache,
    ) {
        let mut earlier = std::mem::take(&mut self.0);
        for remote in remotes {
            let full_name = |name: &String| format!("{}/{name}", remote.name);
            let is_target = |name: &&String| wants.is_target(&full_name(name));
            let targets: Vec<_> = remote.tips.keys().filter(is_target).cloned().collect();
            if targets.is_empty() || Some(&remote.name) == wants.remote.as_ref() {
                continue;
            }
            let known = earlier.remove(&remote.name);
            let is_due = known.as_ref().is_none_or(|known| known.is_due(occasion));
            let mut answer = known.unwrap_or_default();
            answer.targets = targets.iter().map(full_name).collect();
            if is_due && let Some(access) = access {
                answer.list(remote, access, cache).await;
            }
            answer.wanted.clear();
            for name in targets {
                // A tracking ref that has moved since the listing is newer than the listing.
                if let Some(&tip) = answer.listed.get(&name)
                    && answer.tracked.get(&name) == remote.tips.get(&name)
                {
                    answer.wanted.push(tip);
                    remote.tips.insert(name, tip);
                }
            }
            self.0.insert(remote.name.clone(), answer);
        }
    }

    /// Downloads the tips that [`Self::update_tips`] has found, unless they are here.
    pub async fn download(&mut self, access: &Access, downloader: &mut Downloader) {
        for (name, answer) in &mut self.0 {
            if answer.failure.is_none()
                && let Err(error) = download(name, answer.wanted.clone(), access, downloader).await
            {
                answer.failure = Some(format!("{error:#}"));
                answer.refused_at = Some(Instant::now());
                // From now on the clone's own tracking refs serve, which is better than nothing.
                answer.listed.clear();
            }
        }
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for answer in self.0.values() {
            if let Some(failure) = &answer.failure {
                let cause = format!(
                    "could not be fetched, so work that has landed there may be missing: {}. Check that git can fetch it, and run `presence fetch`.",
                    Line::new(failure),
                );
                gaps.push(Gap::naming(&answer.targets, &cause));
            }
        }
        gaps
    }
}

impl Answer {
    fn is_due(&self, occasion: Occasion) -> bool {
        match occasion {
            Occasion::LocalChange => false,
            Occasion::Listing => self
                .refused_at
                .is_none_or(|at| at.elapsed() > RETRY_REFUSED),
            Occasion::Forced => true,
        }
    }

    async fn list(&mut self, remote: &RemoteBranches, access: &Access, cache: &mut BranchCache) {
        self.refused_at = None;
        let access = match access_to(&remote.name, access) {
            Ok(access) => access,
            Err(error) => {
                self.failure = Some(format!("{error:#}"));
                return;
            }
        };
        match cache.list(&access).await {
            Ok(tips) => {
                self.listed = tips;
                self.tracked = remote.tips.clone();
                self.failure = None;
            }
            Err(error) => {
                if error.kind != GitErrorKind::Unreachable {
                    self.refused_at = Some(Instant::now());
                }
                self.failure = Some(error.detail);
            }
        }
    }
}

async fn download(
    remote: &str,
    mut tips: Vec<ObjectId>,
    access: &Access,
    downloader: &mut Downloader,
) -> Result<()> {
    let tips = reading(downloader.cache.path(), move |repo| {
        tips.retain(|tip| !repo.has_object(tip));
        tips
    })
    .await?;
    if tips.is_empty() {
        return Ok(());
    }
    let access = access_to(remote, access)?;
    let whole = Download::Commits {
        depth: None,
        without: Without::Nothing,
    };
    let max_bytes = downloader.limits.download_bytes;
    let result = downloader
        .cache
        .download(&access, &tips, whole, max_bytes)
        .await;
    match result {
        Ok(()) => {
            downloader.downloads += 1;
            Ok(())
        }
        Err(Stopped::Failed(error)) => Err(anyhow!(error.detail)),
        Err(_) => Err(anyhow!("the download was too large or too slow")),
    }
}

/// The way from the same clone to another of its remotes.
fn access_to(remote: &str, access: &Access) -> Result<Access> {
    let choice = RemoteChoice::Name(remote.into());
    Ok(Access {
        remote: Remote::resolve(&choice, &access.config, &access.root)?,
        ..access.clone()
    })
}
