//! What a checkout was compared with, and what it could not be compared with.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use presence_proto::room::{Machine, Origin, Problem, Status};
use presence_proto::time::Timestamp;
use presence_repo::branches::Inventory;
use presence_repo::branches::some_of;
use presence_repo::compare::Doubt;

use super::View;
use super::warnings::capped;
use crate::api::{Completeness, Coverage, Source, Verdict};
use crate::decisions::overlap::{AsOf, Overlaps, Question, Scope, Side, SideId};
use crate::views::render::count;

/// A question sets off a fetch, so one this old means that the fetch has not come back.
const MACHINES_STALE_AFTER: Duration = Duration::from_secs(600);

impl View<'_> {
    /// `listed_at` is when the remote last listed its branches.
    pub fn coverage(
        &self,
        root: &Path,
        question: &Question,
        listed_at: Option<Timestamp>,
    ) -> Coverage {
        let mut overlaps = self.overlaps(root, &[]);
        let scope = &question.scope;
        overlaps.narrow(scope);
        let mut completeness = overlaps.completeness(question);
        completeness.add_gaps(checkout_gaps(&overlaps));
        if scope.needs_machines() {
            completeness.add_gaps(self.fetch_gap());
            completeness.add_gaps(self.machine_gaps(scope));
        }

        let of_source = |source| {
            let others = overlaps.others.iter();
            others.filter(move |side| side.source == Some(source))
        };
        let trunk = of_source(Source::Trunk).next();
        let older_branches = match scope {
            Scope::Everything | Scope::Source(Source::Branch) => {
                overlaps.results.map_or(0, |results| results.older_branches)
            }
            _ => 0,
        };
        Coverage {
            trunk: trunk.map(|side| overlaps.with(side, &"".into()).into()),
            branches: of_source(Source::Branch).count(),
            older_branches,
            sessions: of_source(Source::Session).count(),
            parked: of_source(Source::Parked).count(),
            branches_secs_ago: listed_at.map(|at| self.now.since(at).as_secs()),
            machines_secs_ago: self.machines_secs_ago(),
            completeness,
        }
    }

    /// What a survey of all unmerged work is made from, and what is missing from that.
    pub fn coverage_of_all(&self, inventory: &Inventory) -> Coverage {
        let mut gaps: Vec<_> = inventory.gaps.iter().map(|gap| gap.text.clone()).collect();
        gaps.extend(self.fetch_gap());
        gaps.extend(self.machine_gaps(&Scope::Everything));
        for (root, checkout) in self.checkouts {
            if checkout.is_watched && (checkout.snapshot.is_none() || checkout.scan_error.is_some())
            {
                gaps.push(format!(
                    "the latest changes in {}, which have not been read.",
                    root.display()
                ));
            }
        }
        let of_source = |source| {
            let sides = self.sides.counted();
            sides.filter(|side| side.source == Some(source)).count()
        };
        let trunk = inventory.branches.first().filter(|branch| branch.is_trunk);
        Coverage {
            trunk: trunk.map(|trunk| trunk.name.as_str().into()),
            branches: inventory
                .branches
                .iter()
                .filter(|branch| !branch.is_trunk)
                .count(),
            older_branches: inventory.older_branches,
            sessions: of_source(Source::Session),
            parked: of_source(Source::Parked),
            branches_secs_ago: inventory.fetched_at.map(|at| self.now.since(at).as_secs()),
            machines_secs_ago: self.machines_secs_ago(),
            completeness: Completeness::with_gaps(gaps),
        }
    }

    /// Whether the checkout's last scan has not been fully compared with its target.
    pub(super) fn lacks_target(&self, root: &Path) -> bool {
        let question = Question {
            scope: Scope::Source(Source::Trunk),
            as_of: AsOf::now(self.sides, self.now),
            unscanned: BTreeSet::new(),
        };
        let overlaps = self.overlaps(root, &[]);
        let has_files = overlaps
            .checkout
            .is_some_and(|checkout| checkout.is_watched);
        has_files && overlaps.completeness(&question).verdict(false) != Verdict::Clear
    }

    /// What `overlap --all` could not compare for this machine's other checkouts. Worktrees share
    /// most causes, so each is given once.
    pub fn gaps_of_other_checkouts(&self, first: &Path, question: &Question) -> Vec<String> {
        let gaps_at = |root: &Path| {
            let overlaps = self.overlaps(root, &[]);
            let mut gaps = overlaps.completeness(question).gaps().to_vec();
            gaps.extend(checkout_gaps(&overlaps));
            gaps
        };
        let mut known = gaps_at(first);
        let mut further = Vec::new();
        for (root, checkout) in self.checkouts {
            // A bare repository has no files, and so is not watched.
            if !checkout.is_watched {
                continue;
            }
            for gap in gaps_at(root) {
                if !known.contains(&gap) {
                    further.push(format!("in {}: {gap}", root.display()));
                    known.push(gap);
                }
            }
        }
        further
    }

    /// The age of what we know of other machines. It is zero while links reach all that are present.
    fn machines_secs_ago(&self) -> Option<u64> {
        let present: Vec<_> = self
            .protocol
            .machines(self.now)
            .filter(|machine| machine.status != Status::Offline)
            .collect();
        if !present.is_empty() && present.iter().all(|machine| machine.status == Status::Live) {
            return Some(0);
        }
        let fetched_at = self.protocol.own().fetched_at()?;
        Some(self.now.since(fetched_at).as_secs().max(1))
    }

    /// Says why there may be machines or changes of which we have not heard.
    fn fetch_gap(&self) -> Option<String> {
        for problem in self.protocol.problems() {
            if let Problem::Fetch(error) = problem {
                let error = self.git_error(error);
                return Some(format!("the latest work on other machines: {error}"));
            }
        }
        match self.machines_secs_ago() {
            Some(secs) if secs < MACHINES_STALE_AFTER.as_secs() => None,
            _ => Some(
                "the latest work on other machines, which has not been fetched. Run `presence overlap --refresh`."
                    .into(),
            ),
        }
    }

    fn machine_gaps(&self, scope: &Scope) -> Vec<String> {
        let wants_parked = *scope != Scope::Source(Source::Session);
        let mut gaps = Vec::new();
        let mut sealed = Vec::new();
        for machine in self.protocol.machines(self.now) {
            let may_count = wants_parked || machine.status != Status::Offline;
            if !may_count || !scope.needs_machine(machine.name) {
                continue;
            }
            match machine_gap(&machine) {
                // No key will come, so nothing that the usual gap advises would help.
                Some(_) if machine.work.is_none() && self.is_reader() => {
                    sealed.push(machine.name.to_string())
                }
                gap => gaps.extend(gap),
            }
        }
        if !sealed.is_empty() {
            gaps.push(format!(
                "the unpushed work on {}, which only machines that can push can read.",
                some_of(sealed.iter().map(String::as_str))
            ));
        }
        for (name, number) in self.sides.unknown_parked() {
            if wants_parked && scope.needs_machine(name) {
                let checkouts = count(number as usize, "checkout");
                gaps.push(format!(
                    "parked work in {checkouts} on {name}, which that machine has not read yet, or has no room to tell."
                ));
            }
        }
        capped(gaps.into_iter(), "machines were not fully compared")
    }
}

fn machine_gap(machine: &Machine) -> Option<String> {
    let name = machine.name;
    let is_offline = machine.status == Status::Offline;
    match (machine.work, &machine.origin) {
        // An offline machine may have parked work, which we would see if we could read it.
        (None, _) if is_offline && !machine.is_ephemeral() => Some(format!(
            "any work left on {name}, which is offline and has not sent this machine its key. Start Presence there, or run `presence forget {name}` if it is gone for good."
        )),
        _ if is_offline => None,
        (None, _) => Some(format!(
            "the work on {name}, which this machine cannot read. `presence list` says why."
        )),
        (_, Origin::Harnery(_)) => Some(format!(
            "the lines changed on {name}, since Harnery tells only file names."
        )),
        _ => None,
    }
}

fn checkout_gaps(overlaps: &Overlaps) -> Vec<String> {
    let others = overlaps.others.iter();
    let gaps = others.filter_map(|side| checkout_gap(overlaps, side));
    capped(gaps, "checkouts were not fully compared")
}

fn checkout_gap(overlaps: &Overlaps, side: &Side) -> Option<String> {
    if matches!(side.id, SideId::Pushed(_)) {
        return None;
    }
    let with = overlaps.with(side, &"".into());
    let doubts = overlaps
        .results
        .and_then(|results| results.doubts.get(&side.id));
    if let Some(doubts) = doubts {
        let files = some_of(doubts.iter().map(|(path, _)| path.as_str()));
        let cause = if doubts.iter().any(|(_, doubt)| *doubt == Doubt::Missing) {
            "from a version that is not here. Run `presence fetch`."
        } else {
            "too. A file that is filtered, very large or changed in very many places has no lines to go by."
        };
        return Some(format!("{files}, which {with} has changed {cause}"));
    }
    let untold = side.footprint.files_total() as usize - side.footprint.files().len();
    if untold > 0 && side.footprint.files().is_empty() {
        return Some(format!(
            "the changes of {with}, which its machine has not read yet, or has no room to tell."
        ));
    }
    if untold > 0 {
        let files = count(untold, "changed file");
        return Some(format!(
            "{files} of {with}, which has more than it can tell."
        ));
    }
    let ours = &overlaps.ours?.footprint;
    if side.footprint.lacks_names_for(ours) || ours.lacks_names_for(&side.footprint) {
        return Some(format!(
            "some of the ways in which a merge with {with} can break, since there are more names than a footprint can hold, or a file has not been parsed. `presence try` tests the merge."
        ));
    }
    None
}
