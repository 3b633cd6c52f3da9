//! Orders unmerged work in *waves*. All of a wave can land in any order, once the earlier waves have.

use presence_proto::time::Timestamp;

/// A piece of work that is clean against its target. Other pieces are given by their indexes.
pub struct Candidate {
    /// The work that cannot be in the same wave. Each of the two lists the other.
    pub rivals: Vec<usize>,
    /// The work that it is stacked on, which must be in an earlier wave.
    pub needs: Vec<usize>,
    pub is_unpushed: bool,
    pub since: Timestamp,
}

/// Returns the wave of each candidate, counted from 1. Nothing more could be added to any wave.
pub fn waves(all: &[Option<Candidate>]) -> Vec<Option<u32>> {
    let mut waves = vec![None; all.len()];
    for wave in 1.. {
        let is_waiting = |index: &usize| all[*index].is_some() && waves[*index].is_none();
        let mut ready = Vec::new();
        for (index, candidate) in all.iter().enumerate() {
            if let Some(candidate) = candidate
                && is_waiting(&index)
                && !candidate.needs.iter().any(is_waiting)
            {
                // Unpushed work may not be finished, so it goes last. It goes by age alone, as in the
                // step that says which of two live checkouts goes first.
                let blocks = |rival: &&usize| !candidate.is_unpushed && is_waiting(rival);
                let blocked = candidate.rivals.iter().filter(blocks).count();
                let rank = (candidate.is_unpushed, blocked, candidate.since);
                ready.push((rank, index, candidate));
            }
        }
        if ready.is_empty() {
            break;
        }
        ready.sort_by_key(|(rank, index, _)| (*rank, *index));
        for (_, index, candidate) in ready {
            if candidate
                .rivals
                .iter()
                .all(|rival| waves[*rival] != Some(wave))
            {
                waves[index] = Some(wave);
            }
        }
    }
    waves
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The candidates are the older the earlier they come.
    fn candidates(count: usize, rivals: &[(usize, usize)]) -> Vec<Option<Candidate>> {
        let candidate = |index: usize| {
            let both_ways = rivals.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
            let own = both_ways.filter(|(a, _)| *a == index);
            Some(Candidate {
                rivals: own.map(|(_, b)| b).collect(),
                needs: Vec::new(),
                is_unpushed: false,
                since: Timestamp(index as u64),
            })
        };
        (0..count).map(candidate).collect()
    }

    #[test]
    fn work_that_blocks_less_goes_first_and_then_older_work() {
        let all = candidates(5, &[(0, 1), (0, 2), (3, 4)]);
        assert_eq!(waves(&all), [2, 1, 1, 1, 2].map(Some));
    }

    #[test]
    fn unpushed_work_gives_way_to_pushed_work() {
        let mut all = candidates(2, &[(0, 1)]);
        all[0].as_mut().unwrap().is_unpushed = true;
        assert_eq!(waves(&all), [2, 1].map(Some));
    }

    #[test]
    fn a_stack_lands_from_the_bottom_and_nothing_waits_for_work_that_cannot_land() {
        let mut all = candidates(4, &[(0, 3), (1, 3)]);
        all[0].as_mut().unwrap().needs = vec![1];
        all[1].as_mut().unwrap().needs = vec![2];
        all[3] = None;
        assert_eq!(waves(&all), [Some(3), Some(2), Some(1), None]);
    }
}
