//! Decides whether an answer that has found nothing may be called clear.
//!
//! [`Overlaps::completeness`] is the only place that calls an answer complete. It needs a scan and a
//! comparison that are as recent as the question, and that have included the target.

use std::collections::BTreeSet;
use std::path::PathBuf;

use presence_proto::footprint::MAX_FILES;
use presence_proto::text::Line;
use presence_repo::branches::{Extent, Gap};
use presence_repo::checkout::Snapshot;

use super::job::Results;
use super::{AsOf, Overlaps, Scope, SideId};
use crate::api::{Completeness, Source};
use crate::views::render::count;

const COMPARISON_FAILED: &str =
    "the last comparison failed. The log that `presence node status` names says why.";

/// What an answer must cover, and how recent it must be.
pub struct Question {
    pub scope: Scope,
    /// All that was known at this moment must have been compared.
    pub as_of: AsOf,
    /// The checkouts whose last scan was too old at that moment, and may lack an edit.
    pub unscanned: BTreeSet<PathBuf>,
}

/// Why a checkout's work has not been compared with its target.
#[derive(Clone, Debug, PartialEq)]
pub enum TargetGap {
    /// A comparison is due. The value changes whenever one ends.
    Behind(Option<u64>),
    /// The sentence says what is missing, and what to do.
    Cause(String),
}

impl Overlaps<'_> {
    /// Judges our own side and the pushed ones. The caller adds the gaps of other machines.
    pub fn completeness(&self, question: &Question) -> Completeness {
        let gaps = match self.finished(question) {
            Ok((snapshot, results)) => {
                let mut gaps = pushed_gaps(&question.scope, snapshot, results);
                gaps.extend(self.own_gaps(snapshot));
                gaps
            }
            Err(cause) => vec![cause],
        };
        Completeness::with_gaps(gaps)
    }

    /// Whether the rows come from a scan and a comparison that are as recent as the question.
    pub fn answers(&self, question: &Question) -> bool {
        self.finished(question).is_ok()
    }

    /// Says why the target is not fully compared, for the views that are read at a glance. A remote
    /// that cannot be reached is left out, since it has a warning of its own.
    pub fn target_warnings(&self) -> Vec<String> {
        let snapshot = self.ours.and_then(|ours| ours.snapshot.as_deref());
        let Some((snapshot, results)) = snapshot.zip(self.results) else {
            return Vec::new();
        };
        let gaps = target_gaps(snapshot, results).filter(|gap| gap.extent != Extent::Unheard);
        gaps.map(|gap| gap.text.clone()).collect()
    }

    /// Returns `None` if the work has been compared with its target, or if there is no work.
    pub fn target_gap(&self) -> Option<TargetGap> {
        let checkout = self.checkout.filter(|checkout| checkout.is_watched)?;
        if let Some(error) = &checkout.scan_error {
            return Some(TargetGap::Cause(format!(
                "this checkout's latest changes: {error}"
            )));
        }
        let Some((snapshot, results)) = checkout.snapshot.as_deref().zip(self.results) else {
            return Some(TargetGap::Behind(None));
        };
        if snapshot.footprint.is_empty() {
            return None;
        }
        if results.has_failed {
            return Some(TargetGap::Cause(COMPARISON_FAILED.into()));
        }
        let causes = pushed_gaps(&Scope::Source(Source::Trunk), snapshot, results);
        match causes.into_iter().next() {
            Some(cause) => Some(TargetGap::Cause(cause)),
            None if self.is_current => None,
            None => Some(TargetGap::Behind(results.generation)),
        }
    }

    /// Returns the scan and the comparison that answer `question`, or why there are none.
    fn finished(&self, question: &Question) -> Result<(&Snapshot, &Results), String> {
        let snapshot = self
            .checkout
            .and_then(|checkout| checkout.snapshot.as_deref())
            .filter(|snapshot| !question.unscanned.contains(&snapshot.root));
        let Some(snapshot) = snapshot else {
            let error = self
                .checkout
                .and_then(|checkout| checkout.scan_error.as_ref());
            return Err(match error {
                Some(error) => format!("this checkout's latest changes: {error}"),
                None => "this checkout's latest changes, which have not been read yet. Ask again in a moment.".into(),
            });
        };
        match self.results {
            Some(results) if results.has_failed => Err(COMPARISON_FAILED.into()),
            Some(results) if question.as_of.is_reached_by(results) => Ok((snapshot, results)),
            Some(results) if question.as_of.has_lines_in(results) => Err(
                "breaks in code, since source files are still being parsed. `presence overlap --check` waits for that.".into(),
            ),
            _ => Err(
                "the comparison is still running. `presence overlap --check` waits for it.".into(),
            ),
        }
    }

    fn own_gaps(&self, snapshot: &Snapshot) -> Vec<String> {
        let mut gaps = Vec::new();
        if self
            .checkout
            .is_some_and(|checkout| checkout.policy.is_err())
        {
            gaps.push(
                "this checkout's settings cannot be read, so nothing is fetched for it. `presence doctor` says why."
                    .into(),
            );
        }
        if snapshot.left_out > 0 {
            gaps.push(format!(
                "this checkout has {} past the limit of {MAX_FILES}. Untracked files are left out first, so add those that are generated to .gitignore.",
                count(snapshot.left_out as usize, "changed file")
            ));
        }
        if let Some(first) = snapshot.unparsed.first() {
            gaps.push(format!(
                "breaks in {} of this checkout, such as {}: too large or too many to parse. Build after you merge.",
                count(snapshot.unparsed.len(), "source file"),
                Line::new(first)
            ));
        }
        if !snapshot.unresolved.is_empty() {
            let files = count(snapshot.unresolved.len(), "file");
            gaps.push(format!(
                "{files} in which git has left a conflict. `git status` says how to go on."
            ));
        }
        gaps
    }
}

fn pushed_gaps(scope: &Scope, snapshot: &Snapshot, results: &Results) -> Vec<String> {
    if !scope.needs_branches() {
        return Vec::new();
    }
    if !results.has_branches {
        let unread =
            "the remote's branches have not been read yet. Run `presence overlap --refresh`.";
        return vec![unread.into()];
    }
    let has_target = compared_target(results).is_some();
    let gaps: Vec<_> = match scope {
        Scope::Source(Source::Trunk) if has_target => target_gaps(snapshot, results).collect(),
        Scope::Side(SideId::Pushed(name)) if has_target => {
            let gaps = results.gaps.iter();
            gaps.filter(|gap| gap.concerns(name)).collect()
        }
        _ => results.gaps.iter().collect(),
    };
    if !gaps.is_empty() {
        return gaps.into_iter().map(|gap| gap.text.clone()).collect();
    }
    if snapshot.head.is_none() {
        return vec!["pushed work, since this checkout has no commit yet.".into()];
    }
    if !has_target {
        let unknown = "the branch that this work will be merged into, since none is known. Push it, or name it in the setting `trunks`.";
        return vec![unknown.into()];
    }
    if let Scope::Side(id @ SideId::Pushed(name)) = scope
        && results.pushed.iter().all(|side| side.id != *id)
    {
        return vec![format!(
            "{}, which has no work of its own for this checkout's target. `presence try` merges with any listed branch.",
            Line::new(name)
        )];
    }
    Vec::new()
}

fn compared_target(results: &Results) -> Option<&str> {
    let first = results.pushed.first()?;
    match &first.id {
        SideId::Pushed(name) if first.source == Some(Source::Trunk) => Some(name),
        _ => None,
    }
}

/// If the target that the scan found could not be fetched, another trunk was compared in its place.
/// So the gaps of both count.
fn target_gaps<'a>(snapshot: &'a Snapshot, results: &'a Results) -> impl Iterator<Item = &'a Gap> {
    let names = [compared_target(results), snapshot.target.as_deref()];
    let concerns_target = move |gap: &&Gap| names.iter().flatten().any(|name| gap.concerns(name));
    results.gaps.iter().filter(concerns_target)
}
