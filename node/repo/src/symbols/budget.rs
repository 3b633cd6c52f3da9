//! Limits the time that one parse may take.
//!
//! A file that exceeds the limit leaves a gap in the answer. So the limit should depend on the file
//! alone, and the time in which the machine was asleep or busy with other work does not count.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The parser reports its progress many times in a millisecond. A longer silence is a stall.
const MAX_STEP: Duration = Duration::from_millis(5);

pub struct Budget {
    left: Cell<Duration>,
    last_step: Cell<Instant>,
}

impl Budget {
    pub fn new(time: Duration) -> Self {
        Self {
            left: Cell::new(time),
            last_step: Cell::new(Instant::now()),
        }
    }

    /// Counts the work since the last call, and returns whether the budget is used up.
    pub fn is_spent(&self) -> bool {
        self.is_spent_at(Instant::now())
    }

    fn is_spent_at(&self, now: Instant) -> bool {
        let step = now - self.last_step.replace(now);
        let left = self.left.get().saturating_sub(step.min(MAX_STEP));
        self.left.set(left);
        left.is_zero()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many steps of this length fit into two seconds.
    fn steps_that_fit(step: Duration) -> Option<u32> {
        let budget = Budget::new(Duration::from_secs(2));
        let start = budget.last_step.get();
        (1..10_000).find(|number| budget.is_spent_at(start + step * *number))
    }

    #[test]
    fn work_uses_the_budget_up_and_a_stall_counts_as_one_step() {
        assert_eq!(steps_that_fit(Duration::from_millis(1)), Some(2000));
        assert_eq!(steps_that_fit(Duration::from_secs(60)), Some(400));
    }
}
