//! What each task waits for: the items that it names, those that the items above it name, and its subtasks.

use anyhow::{Context, Result, bail};
use presence_system::error::Error;

use super::clauses::is_id;
use super::marks::numbered;
use super::outline::{Entry, Role, begins_with};
use crate::api::After;

pub struct Order<'a> {
    pub entries: &'a [Entry<'a>],
    /// The places of the entries that become tasks.
    pub open: &'a [usize],
    /// For each entry, the places of those that it waits for without naming them. It may be empty.
    pub implied: Vec<Vec<usize>>,
}

impl Order<'_> {
    pub fn after(&self, place: usize) -> Result<Vec<After>> {
        let mut after = Vec::new();
        for from in self.lineage(place) {
            after.extend(self.named_by(from)?);
            for &earlier in self.implied.get(from).into_iter().flatten() {
                // What a task names goes before what its place in the file implies.
                let is_later =
                    |task: &After| matches!(task, After::New(index) if self.open[*index] >= from);
                if !self
                    .named_by(earlier)
                    .is_ok_and(|named| named.iter().any(is_later))
                {
                    after.extend(self.tasks_at(earlier));
                }
            }
        }
        for &child in &self.entries[place].item.children {
            after.extend(self.tasks_at(child));
        }
        Ok(super::distinct(after))
    }

    fn named_by(&self, from: usize) -> Result<Vec<After>> {
        let entry = &self.entries[from];
        let mut named = Vec::new();
        for typed in &entry.clauses.after {
            match self.resolve(typed, from) {
                // A heading such as `# Cleaning up (after the outage)` names no task.
                Err(_) if entry.role == Role::Other => {}
                found => named.extend(found.with_context(|| super::because_of(entry.item.line))?),
            }
        }
        // A task may name its own subtask, which must not then wait for itself.
        named.retain(|task| match task {
            After::New(index) => self.lineage(self.open[*index]).all(|above| above != from),
            After::Id(_) => true,
        });
        Ok(named)
    }

    /// Yields the entry's place, and then the places of its ancestors.
    fn lineage(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(place), |&child| self.entries[child].item.parent)
    }

    /// To wait for a group, or for an item that is ticked, is to wait for what is open under it.
    fn tasks_at(&self, place: usize) -> Vec<After> {
        match self.open.binary_search(&place) {
            Ok(index) => vec![After::New(index)],
            Err(_) => self.entries[place]
                .item
                .children
                .iter()
                .flat_map(|&child| self.tasks_at(child))
                .collect(),
        }
    }

    fn resolve(&self, typed: &str, from: usize) -> Result<Vec<After>> {
        // The words may hold a number, as `T002` and `Task 2: Add the API` do.
        let labelled = format!("{typed}: ");
        let found = match numbered(&labelled) {
            Some((number, ..)) => self.by_number(number, from),
            None => self.by_words(typed, from),
        };
        let line = |place: usize| self.entries[place].item.line;
        match found[..] {
            [place] => Ok(self.tasks_at(place)),
            [] if is_id(typed) => Ok(vec![After::Id(typed.into())]),
            [] => {
                let cause =
                    format!("it waits for \"{typed}\", which is no other item of this file");
                let hint = "Give an item's number or first words, or the id of a task in the plan. \
                    If no task is meant, reword it.";
                bail!(Error::not_found(cause).hint(hint))
            }
            [first, second, ..] => bail!(
                Error::invalid(format!(
                    "it waits for \"{typed}\", which may be line {} or line {}",
                    line(first),
                    line(second)
                ))
                .hint("Write `after:` and enough of that item's first words.")
            ),
        }
    }

    /// If no task has a number, each has its position. The list nearest to `from` is preferred.
    fn by_number(&self, number: &str, from: usize) -> Vec<usize> {
        let tasks =
            || (0..self.entries.len()).filter(|&place| self.entries[place].role == Role::Task);
        let written = |place: usize| self.entries[place].item.marks.number.as_deref();
        let is_numbered = tasks().any(|place| written(place).is_some());
        let has_number = |&place: &usize| {
            if is_numbered {
                return written(place) == Some(number);
            }
            let beside = tasks().filter(|&other| {
                other <= place && self.entries[other].task == self.entries[place].task
            });
            number.parse() == Ok(beside.count())
        };
        let distance = |place: usize| {
            let mut above = self.lineage(from);
            let list = |at: usize| (self.entries[at].item.parent, self.entries[at].item.kind);
            let steps = above.position(|near| list(near) == list(place));
            (steps.is_none(), steps, self.entries[place].task.is_some())
        };
        best(
            tasks().filter(|&place| place != from).filter(has_number),
            distance,
        )
    }

    /// A task is preferred to a heading, and then a whole text to a beginning.
    fn by_words(&self, words: &str, from: usize) -> Vec<usize> {
        let words = words.to_lowercase();
        let text = |place: usize| self.entries[place].clauses.text.to_lowercase();
        let begins_so = |&place: &usize| {
            let entry = &self.entries[place];
            let counts =
                place != from && (entry.role == Role::Task || !entry.item.children.is_empty());
            counts && begins_with(&text(place), &words)
        };
        let rank = |place: usize| (self.entries[place].role != Role::Task, text(place) != words);
        best((0..self.entries.len()).filter(begins_so), rank)
    }
}

/// Keeps the places that rank lowest.
fn best<R: Ord>(places: impl Iterator<Item = usize>, rank: impl Fn(usize) -> R) -> Vec<usize> {
    let mut places: Vec<_> = places.collect();
    let lowest = places.iter().map(|&place| rank(place)).min();
    places.retain(|&place| Some(rank(place)) == lowest);
    places
}
