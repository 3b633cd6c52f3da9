//! Gathers overlaps into one group for each other side, since a person decides about a piece of
//! work and not about a file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use presence_repo::compare::Level;
use serde::{Deserialize, Serialize};

use super::{OverlapRow, Source};

/// The overlaps of one of our checkouts with one other side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverlapGroup {
    /// The worst overlap comes first. There is at least one.
    pub rows: Vec<OverlapRow>,
    /// The number of rows, counting any that were left out.
    pub rows_total: usize,
}

/// How pressing a side is. Sorting by it puts the most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence(Gravity, Rank);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gravity {
    Collision,
    SameFile,
    QuietOrMuted,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Target,
    /// Sessions are not ranked by age, or they would change places at every edit.
    Session,
    Resting {
        age_secs: u64,
    },
}

impl Precedence {
    pub fn of_collision(source: Source, age_secs: u64) -> Self {
        Self(Gravity::Collision, Rank::of(source, age_secs))
    }
}

impl Gravity {
    fn of(row: &OverlapRow) -> Self {
        if !row.is_loud() {
            Self::QuietOrMuted
        } else if row.overlap.level == Level::File {
            Self::SameFile
        } else {
            Self::Collision
        }
    }
}

impl Rank {
    fn of(source: Source, age_secs: u64) -> Self {
        match source {
            Source::Trunk => Self::Target,
            Source::Session => Self::Session,
            Source::Parked | Source::Branch => Self::Resting { age_secs },
        }
    }
}

impl OverlapGroup {
    /// Returns a group for each side, the most pressing first.
    pub fn all(rows: impl IntoIterator<Item = OverlapRow>) -> Vec<Self> {
        let mut by_side = BTreeMap::<_, Vec<_>>::new();
        for row in rows {
            let key = match &row.our_side {
                Some(ours) => (ours.pair.clone(), row.source, None),
                // The parked checkouts of one machine share a name, and differ by their branch.
                None => (row.with.clone(), row.source, row.branch.clone()),
            };
            by_side.entry(key).or_default().push(row);
        }
        let mut groups: Vec<_> = by_side.into_values().map(Self::of).collect();
        groups.sort_by_cached_key(|group| (group.precedence(), group.worst().with.clone()));
        groups
    }

    fn of(mut rows: Vec<OverlapRow>) -> Self {
        rows.sort_by_cached_key(|row| {
            let overlap = &row.overlap;
            (
                Gravity::of(row),
                Reverse(overlap.level),
                overlap.path.clone(),
            )
        });
        Self {
            rows_total: rows.len(),
            rows,
        }
    }

    pub fn worst(&self) -> &OverlapRow {
        &self.rows[0]
    }

    /// The age of the other side's latest change to these files.
    pub fn age_secs(&self) -> u64 {
        let ages = self.rows.iter().map(|row| row.age_secs);
        ages.min().unwrap_or_default()
    }

    fn precedence(&self) -> Precedence {
        let worst = self.worst();
        Precedence(Gravity::of(worst), Rank::of(worst.source, self.age_secs()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn row(source: &str, with: &str, level: &str, path: &str, age_secs: u64) -> OverlapRow {
        let row = json!({
            "source": source, "with": with, "level": level, "path": path, "age_secs": age_secs,
            "work": "pushed", "muted": with == "origin/muted", "advisory": true,
            "clashes": [], "conflicts": true,
        });
        serde_json::from_value(row).unwrap()
    }

    #[test]
    fn the_target_comes_first_then_sessions_then_the_newest_work_and_then_what_does_not_collide() {
        let groups = OverlapGroup::all([
            row("branch", "origin/muted", "symbol", "a", 1),
            row("session", "Fig@desk", "file", "a", 1),
            row("branch", "origin/a-old", "symbol", "a", 900),
            row("parked", "@laptop", "lines", "a", 500),
            row("session", "Wren@laptop", "file", "a", 700),
            row("branch", "origin/z-new", "lines", "a", 60),
            row("session", "Wren@laptop", "lines", "b", 700),
            row("trunk", "origin/main", "lines", "a", 9000),
            row("branch", "origin/z-new", "symbol", "c", 60),
        ]);
        let describe = |group: &OverlapGroup| {
            let paths = group.rows.iter().map(|row| row.overlap.path.as_str());
            format!("{} {}", group.worst().with, String::from_iter(paths))
        };
        assert_eq!(
            Vec::from_iter(groups.iter().map(describe)),
            [
                "origin/main a",
                "Wren@laptop ba",
                "origin/z-new ca",
                "@laptop a",
                "origin/a-old a",
                "Fig@desk a",
                "origin/muted a"
            ]
        );
    }
}
