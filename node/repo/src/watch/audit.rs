//! Schedules audits. An audit is a scan that no event asked for, and it finds changes that sent none.
//!
//! Some mounts accept a watch and then send no events, or none for changes from their other side:
//! Windows drives under WSL, network shares, and folders that a container shares with its host.

use std::time::{Duration, Instant};

/// The gap between audits where events have gone missing. Elsewhere the gap starts at this, and doubles.
const MIN_GAP: Duration = Duration::from_secs(15);
const MAX_GAP: Duration = Duration::from_secs(300);
/// A gap is also this many times as long as its scan, so that a slow mount is not kept busy.
const REST_FACTOR: u32 = 20;
/// An event that comes this soon after an audit may belong to the change that the audit found.
const MAX_EVENT_LAG: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Audit {
    next: Option<Instant>,
    gap: Duration,
    /// When the last audit found a change, unless an event has explained it.
    surprised_at: Option<Instant>,
    pub misses_events: bool,
}

impl Audit {
    fn is_due(&self, now: Instant) -> bool {
        self.next.is_none_or(|next| next <= now)
    }

    /// Which of a clone's worktrees to audit now. While events seem to work they take turns, so that the
    /// cost does not grow with their number.
    pub fn chosen(audits: &[&Self], now: Instant) -> Vec<usize> {
        let due = (0..audits.len()).filter(|&index| audits[index].is_due(now));
        if audits.iter().any(|audit| audit.misses_events) {
            return due.collect();
        }
        let longest_due = due.min_by_key(|&index| audits[index].next);
        longest_due.into_iter().collect()
    }

    pub fn hear_event(&mut self, now: Instant) {
        self.surprised_at.take_if(|at| now <= *at + MAX_EVENT_LAG);
    }

    /// Returns true once for each change that no event told of.
    pub fn take_miss(&mut self, now: Instant) -> bool {
        let is_miss = self
            .surprised_at
            .take_if(|at| now > *at + MAX_EVENT_LAG)
            .is_some();
        self.misses_events |= is_miss;
        is_miss
    }

    pub fn finish(&mut self, started: Instant, now: Instant, found_change: bool) {
        self.surprised_at = if found_change { Some(now) } else { None };
        let gap = if found_change || self.misses_events {
            MIN_GAP
        } else {
            self.gap * 2
        };
        self.gap = gap.clamp(MIN_GAP, MAX_GAP);
        self.next = Some(now + self.gap.max((now - started) * REST_FACTOR));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds between audits that each take `cost`, of which only the first finds a change.
    fn gaps(cost: u64, event_after: Option<u64>) -> [u64; 7] {
        let mut audit = Audit::default();
        let mut now = Instant::now();
        let seconds = Duration::from_secs;
        std::array::from_fn(|round| {
            audit.take_miss(now);
            let started = now;
            now += seconds(cost);
            audit.finish(started, now, round == 0);
            if let Some(lag) = event_after {
                audit.hear_event(now + seconds(lag));
            }
            let gap = (0..1000)
                .find(|gap| audit.is_due(now + seconds(*gap)))
                .unwrap();
            now += seconds(gap);
            gap
        })
    }

    #[test]
    fn worktrees_take_turns_until_one_of_them_misses_events() {
        let mut audits = [(); 3].map(|()| Audit::default());
        let start = Instant::now();
        let rounds = [1, 2, 3, 4, 5, 6].map(|round| {
            let now = start + Duration::from_secs(20 * round);
            for audit in &mut audits {
                audit.take_miss(now);
            }
            let chosen = Audit::chosen(&audits.each_ref(), now);
            for &index in &chosen {
                audits[index].finish(now, now, round == 5);
            }
            chosen
        });
        assert_eq!(rounds, [&[0][..], &[1], &[2], &[0], &[1], &[0, 1, 2]]);
    }

    #[test]
    fn audits_grow_rare_unless_a_change_came_without_its_event() {
        assert_eq!(gaps(0, Some(1)), [15, 30, 60, 120, 240, 300, 300]);
        assert_eq!(gaps(0, None), [15; 7]);
        assert_eq!(
            gaps(0, Some(10)),
            [15; 7],
            "a later event is about another change"
        );
        assert_eq!(gaps(3, None), [60; 7]);
    }
}
