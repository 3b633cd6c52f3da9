use std::time::Duration;

use presence_proto::label::RefName;
use presence_proto::record::Version;

use super::*;
use crate::daemon::fixtures::{NOW, footprint, side};

const ROOT: &str = "/ours";

#[derive(Default)]
struct Team {
    sides: Sides,
    comparisons: Comparisons,
}

impl Team {
    fn we(&mut self, named: &[&str], changed: &[&str]) {
        self.sides.set_here(ROOT.as_ref(), Some(side(None, "ours", named, changed)));
    }

    fn they(&mut self, side: Side) {
        self.sides.set_elsewhere(&RefName("laptop".into()), Version(1), vec![Arc::new(side)]);
    }

    /// Does the worker's part, and returns how many jobs there were.
    fn compare(&mut self, now: Timestamp) -> usize {
        std::iter::from_fn(|| {
            self.comparisons.next_job(&self.sides, now).map(|job| self.comparisons.finish(job.run()))
        })
        .count()
    }

    fn read<'a>(&'a self, intended: &'a [RepoPath]) -> Overlaps<'a> {
        Overlaps::of(ROOT.as_ref(), intended, &self.sides, &self.comparisons, NOW)
    }
}

#[test]
fn changed_files_are_compared_and_named_ones_meet_at_the_file() {
    let (a, none) = (&["a"][..], &[][..]);
    for (we_named, we_changed, intended, they_named, they_changed, expected) in [
        (none, a, none, none, &["a", "b"][..], Some(Level::Lines)),
        // The same change on both sides.
        (a, a, a, a, a, None),
        (a, none, none, none, a, Some(Level::File)),
        (none, a, none, a, none, Some(Level::File)),
        (a, none, none, a, none, Some(Level::File)),
        (none, none, a, none, a, Some(Level::File)),
        (a, a, a, &["b"], &["b"], None),
    ] {
        let mut team = Team::default();
        team.we(we_named, we_changed);
        team.they(side(Some("laptop"), "theirs", they_named, they_changed));
        team.comparisons.want(ROOT.as_ref(), NOW);
        team.compare(NOW);
        let intended: Vec<_> = intended.iter().map(|&path| path.into()).collect();
        let found: Vec<_> = team.read(&intended).contacts.iter().flat_map(Contact::overlaps).collect();
        let expected = expected.map(|level| Overlap { level, path: "a".into(), symbol: None });
        assert_eq!(
            found,
            Vec::from_iter(expected),
            "{we_named:?} {we_changed:?} {they_named:?} {they_changed:?}"
        );
    }
}

#[test]
fn the_worker_runs_only_for_a_wanted_checkout_and_a_changed_footprint() {
    let mut team = Team::default();
    team.we(&[], &["a"]);
    team.they(side(Some("laptop"), "theirs", &[], &["a", "b"]));
    assert_eq!((team.compare(NOW), team.read(&[]).is_current), (0, false));

    team.comparisons.want(ROOT.as_ref(), NOW);
    assert_eq!((team.compare(NOW), team.read(&[]).is_current), (1, true));
    let (revision, first) =
        (team.comparisons.revision(), team.read(&[]).contacts[0].compared.unwrap().clone());

    team.we(&["claimed"], &["a"]);
    assert_eq!(team.compare(NOW), 0);

    team.they(side(Some("laptop"), "theirs", &[], &["a", "b", "c"]));
    assert_eq!((team.compare(NOW), team.comparisons.revision()), (1, revision));
    assert!(Arc::ptr_eq(team.read(&[]).contacts[0].compared.unwrap(), &first));

    let theirs = side(Some("laptop"), "theirs", &[], &[]);
    team.they(Side::new(theirs.id, theirs.sessions, footprint(&["a"], 50)));
    assert_eq!(team.compare(NOW + Duration::from_secs(600)), 0);
    assert_eq!((team.compare(NOW), team.comparisons.revision()), (1, revision + 1));
    assert_eq!(team.read(&[]).contacts[0].overlaps()[0].level, Level::File);
}
