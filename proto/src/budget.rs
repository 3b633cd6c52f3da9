//! Rate limits that delay work and never drop it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

/// One action is earned each `interval`, and up to `burst` can be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub interval: Duration,
    pub burst: u32,
}

/// A token bucket, kept as the moment at which it is full again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    full_at: Timestamp,
}

impl Budget {
    /// The earliest moment at which the next action is within `rate`.
    pub fn available_at(self, rate: Rate) -> Timestamp {
        self.full_at - rate.interval * rate.burst.saturating_sub(1)
    }

    /// Spends one action. An action that goes ahead of the budget runs up no debt, so the next one
    /// waits for one interval at most. Debt from a slower rate remains, or else a rate that swings
    /// would earn a new burst each time.
    pub fn spend(&mut self, now: Timestamp, rate: Rate) {
        let empty = self.full_at.max(now + rate.interval * rate.burst);
        self.full_at = (self.full_at.max(now) + rate.interval).min(empty);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: Rate = Rate {
        interval: Duration::from_secs(10),
        burst: 3,
    };
    const START: Timestamp = Timestamp(1_000_000);

    #[test]
    fn a_burst_is_free_and_the_next_action_waits_one_interval() {
        let mut budget = Budget::default();
        for _ in 0..3 {
            assert!(budget.available_at(RATE) <= START);
            budget.spend(START, RATE);
        }
        assert_eq!(budget.available_at(RATE), START + RATE.interval);
    }

    #[test]
    fn a_spell_at_a_faster_rate_earns_no_new_burst() {
        let mut budget = Budget::default();
        for _ in 0..3 {
            budget.spend(START, RATE);
        }
        budget.spend(
            START,
            Rate {
                interval: RATE.interval / 10,
                ..RATE
            },
        );
        assert_eq!(budget.available_at(RATE), START + RATE.interval);
    }

    #[test]
    fn forced_actions_leave_no_debt() {
        let mut budget = Budget::default();
        for _ in 0..50 {
            budget.spend(START, RATE);
        }
        assert_eq!(budget.available_at(RATE), START + RATE.interval);
    }
}
