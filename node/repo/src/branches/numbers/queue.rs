//! Decides who keeps a number that several sides have taken, and which numbers the others get.
//!
//! Machines do not negotiate this. Each works it out from the same claims, and so tells its user
//! the same.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::time::Timestamp;

use crate::numbers::Number;

/// The search for a free number gives up here, as it must after protobuf's `reserved 5 to max`.
const MAX_TRIED: usize = 50_000;

/// A number, and what a side has given it to. Sides that share a piece of work make the same claim.
pub type Claim = (Number, String);

/// How strong a claim is. The lesser came first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seniority {
    Landed,
    Since(Timestamp),
}

#[derive(Default)]
pub struct Queue {
    claims: BTreeMap<Claim, Standing>,
}

struct Standing {
    seniority: Seniority,
    is_in_checkout: bool,
}

impl Queue {
    pub fn add(&mut self, claim: Claim, seniority: Seniority, is_in_checkout: bool) {
        let standing = self.claims.entry(claim).or_insert(Standing {
            seniority,
            is_in_checkout,
        });
        standing.seniority = standing.seniority.min(seniority);
        standing.is_in_checkout |= is_in_checkout;
    }

    pub fn has_landed(&self, claim: &Claim) -> bool {
        self.claims[claim].seniority == Seniority::Landed
    }

    pub fn is_earlier(&self, one: &Claim, other: &Claim) -> bool {
        (self.claims[one].seniority, one) < (self.claims[other].seniority, other)
    }

    /// Gives each claim that must move a number of its own: the lowest free one above both its own
    /// and `floor`. So one side's move leaves the others' numbers as they are.
    pub fn new_numbers(
        &self,
        floor: Option<&Number>,
        is_on_trunk: impl Fn(&Number) -> bool,
    ) -> BTreeMap<Claim, Number> {
        let mut claims: Vec<_> = self.claims.iter().collect();
        claims.sort_by_key(|(claim, standing)| (standing.seniority, *claim));
        let mut given = BTreeSet::new();
        claims.retain(|((number, _), standing)| {
            let is_first = given.insert(number.clone());
            standing.seniority != Seniority::Landed && (!is_first || is_on_trunk(number))
        });
        // A branch on which nobody works may never move, and would leave a gap before the others.
        claims.sort_by_key(|(_, standing)| !standing.is_in_checkout);

        let mut numbers = BTreeMap::new();
        for (claim, _) in claims {
            let start = floor.map_or(&claim.0, |floor| floor.max(&claim.0));
            let free = std::iter::successors(start.next(), Number::next)
                .take(MAX_TRIED)
                .find(|number| !given.contains(number) && !is_on_trunk(number));
            if let Some(free) = free {
                given.insert(free.clone());
                numbers.insert(claim.clone(), free);
            }
        }
        numbers
    }
}
