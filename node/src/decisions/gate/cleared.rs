//! Values that have passed the gate. Outside it they can be read, cut and put together, but never made or added to.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use presence_proto::addition::Added;
use presence_proto::footprint::{Facts, Footprint, Shapes};
use presence_proto::plan::{Dependency, Draft};
use presence_proto::session::Session;
use presence_proto::share::Notice;
use presence_proto::state::Work;
use presence_proto::text::{Name, RepoPath};
use presence_proto::unmerged::{Break, Details, Parked, ParkedCheckout};

use crate::decisions::overlap::Side;

/// A value that holds nothing private. A default value is empty, and so needs no clearing.
#[derive(Clone, Debug, Default)]
pub struct Cleared<T>(pub(super) T);

impl<T> Deref for Cleared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Cleared<Session> {
    pub fn truncate_files(&mut self, count: usize) {
        self.0.files.truncate(count);
    }
}

impl Cleared<Arc<Footprint>> {
    /// The shapes tell only of the files that this footprint of `side` lists.
    fn shapes(&self, side: &Side) -> Option<Shapes> {
        side.snapshot.as_ref()?.work.shapes(&self.0)
    }

    pub fn shrunk(&self) -> Self {
        let mut smaller = Footprint::clone(&self.0);
        smaller.shrink();
        Self(Arc::new(smaller))
    }
}

impl Cleared<Details> {
    pub fn retain_breaks(&mut self, keep: impl FnMut(&(RepoPath, Name, Break)) -> bool) {
        self.0.breaks.retain(keep);
    }
}

impl Cleared<Draft> {
    pub fn waiting_for(&self, after: Vec<Dependency>) -> Self {
        Self(Draft {
            after,
            ..self.0.clone()
        })
    }
}

impl Cleared<Work> {
    pub fn new(
        sessions: Vec<Cleared<Session>>,
        sessions_total: u32,
        footprints: BTreeMap<Name, Cleared<Arc<Footprint>>>,
    ) -> Self {
        let sessions = sessions.into_iter().map(|session| session.0).collect();
        let footprints = footprints
            .into_iter()
            .map(|(checkout, footprint)| (checkout, footprint.0))
            .collect();
        Self(Work {
            sessions,
            sessions_total,
            footprints,
        })
    }
}

impl Cleared<ParkedCheckout> {
    pub fn new(
        checkout: Name,
        side: &Side,
        footprint: Cleared<Arc<Footprint>>,
        details: Cleared<Details>,
        facts: Cleared<Facts>,
    ) -> Self {
        let about = &side.about;
        Self(ParkedCheckout {
            checkout,
            user: about.user.clone(),
            branch: about.branch.clone(),
            head: about.head.clone(),
            changed_at: about.changed_at,
            shapes: footprint.shapes(side),
            footprint: footprint.0,
            details: details.0,
            facts: facts.0,
        })
    }
}

/// Each addition that this machine sends has a method here.
impl Cleared<Added> {
    pub fn set_details(&mut self, checkout: Name, details: &Cleared<Details>) {
        self.0.set_details(checkout, details);
    }

    pub fn set_shapes(&mut self, checkout: Name, side: &Side, footprint: &Cleared<Arc<Footprint>>) {
        if let Some(shapes) = footprint.shapes(side) {
            self.0.set_shapes(checkout, &shapes);
        }
    }

    pub fn set_facts(&mut self, checkout: Name, facts: &Cleared<Facts>) {
        self.0.set_facts(checkout, facts);
    }

    /// `total` also counts the checkouts that were left out.
    pub fn set_parked(&mut self, checkouts: Vec<Cleared<ParkedCheckout>>, total: u32) {
        let checkouts = checkouts.into_iter().map(|checkout| checkout.0).collect();
        self.0.set_parked(&Parked { checkouts, total });
    }

    pub fn set_shares(&mut self, notices: &[Cleared<Notice>]) {
        self.0.set_shares(notices.iter().map(|notice| &notice.0));
    }

    pub fn set_ephemeral(&mut self) {
        self.0.set_ephemeral();
    }

    pub fn set_relays<'a>(&mut self, urls: impl IntoIterator<Item = &'a str>) {
        self.0.set_relays(urls);
    }
}
