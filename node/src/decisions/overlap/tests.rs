use std::time::Duration;

use presence_proto::label::RefName;

use super::*;
use crate::decisions::fixtures::{NOW, footprint, parked, side, with_sessions};

const ROOT: &str = "/ours";

#[derive(Default)]
struct Team {
    sides: Sides,
    comparisons: Comparisons,
}

impl Team {
    fn we(&mut self, named: &[&str], changed: &[&str]) {
        self.sides
            .set_here(ROOT.as_ref(), Some(side(None, "ours", named, changed)));
    }

    fn they(&mut self, side: Side) {
        self.sides
            .set_elsewhere(&RefName("laptop".into()), vec![Arc::new(side)]);
    }

    /// Does the worker's part, and returns how many jobs there were.
    fn compare(&mut self, now: Timestamp) -> usize {
        std::iter::from_fn(|| {
            self.comparisons
                .next_job(&self.sides, |_| None, now)
                .map(|job| self.comparisons.finish(job.run(&mut Store::default())))
        })
        .count()
    }

    fn read<'a>(&'a self, intended: &'a [RepoPath]) -> Overlaps<'a> {
        let known = Known {
            sides: &self.sides,
            comparisons: &self.comparisons,
            checkout: None,
        };
        Overlaps::of(ROOT.as_ref(), intended, known, RefName("desk".into()), NOW)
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
        let found: Vec<_> = team
            .read(&intended)
            .all()
            .map(|(_, it)| (it.level, it.path))
            .collect();
        let expected = expected.map(|level| (level, RepoPath::from("a")));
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
    let (revision, first) = (
        team.comparisons.revision(),
        team.read(&[]).by_side[0].compared.unwrap().clone(),
    );

    team.we(&["claimed"], &["a"]);
    assert_eq!(team.compare(NOW), 0);

    let sessions = side(Some("laptop"), "theirs", &[], &[]).sessions;
    team.they(with_sessions(
        Some("laptop"),
        "theirs",
        sessions.clone(),
        footprint(&["a", "c"], 1),
    ));
    assert_eq!(
        (team.compare(NOW), team.comparisons.revision()),
        (1, revision)
    );
    assert!(Arc::ptr_eq(
        team.read(&[]).by_side[0].compared.unwrap(),
        &first
    ));

    team.they(with_sessions(
        Some("laptop"),
        "theirs",
        sessions,
        footprint(&["a"], 50),
    ));
    assert_eq!(team.compare(NOW + Duration::from_secs(600)), 0);
    assert_eq!(
        (team.compare(NOW), team.comparisons.revision()),
        (1, revision + 1)
    );
    assert_eq!(team.read(&[]).all().next().unwrap().1.level, Level::File);
}

#[test]
fn parked_work_counts_only_where_it_conflicts_and_only_for_a_week() {
    let mut team = Team::default();
    team.we(&[], &["a"]);
    team.comparisons.want(ROOT.as_ref(), NOW);
    team.they(with_sessions(
        Some("laptop"),
        "theirs",
        Vec::new(),
        footprint(&["a"], 50),
    ));
    team.compare(NOW);
    assert_eq!(team.read(&["a".into()]).all().count(), 0);

    team.they(parked(Some("laptop"), "theirs", &["a", "b"]));
    team.compare(NOW);
    let rows = |team: &Team| {
        let overlaps = team.read(&[]);
        Vec::from_iter(
            overlaps
                .all()
                .map(|(side, it)| overlaps.row(side, it))
                .map(|row| (row.source, row.with)),
        )
    };
    for (days, expected) in [(6, Some((Source::Parked, "@laptop".into()))), (7, None)] {
        team.sides
            .expire(NOW + Duration::from_secs(days * 24 * 3600));
        assert_eq!(rows(&team), Vec::from_iter(expected));
    }
}
