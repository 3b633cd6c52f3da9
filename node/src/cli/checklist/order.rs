//! What each task waits for: the items that it names, those that the items above it name, and its subtasks.

use anyhow::{Context, Result, bail};
use presence_system::error::Error;

use super::clauses::is_id;
use super::items::Kind;
use super::marks::numbered;
use super::outline::{Entry, Role};
use crate::api::After;

pub struct Order<'a> {
    pub entries: &'a [Entry<'a>],
    /// The places of the entries that become tasks.
    pub open: &'a [usize],
}

impl Order<'_> {
    pub fn after(&self, place: usize) -> Result<Vec<After>> {
        let mut after = Vec::new();
        for from in self.lineage(place) {
            let Entry {
                item,
                clauses,
                role,
                ..
            } = &self.entries[from];
            for typed in &clauses.after {
                let found = match self.resolve(typed, from) {
                    // A heading such as `# Cleaning up (after the outage)` names no task.
                    Err(_) if item.kind == Kind::Heading && *role == Role::Group => continue,
                    found => found.with_context(|| super::because_of(item.line))?,
                };
                // A task may name its own subtask, which must not then wait for itself.
                let is_inside = |task: &After| match task {
                    After::New(index) => self.lineage(self.open[*index]).any(|above| above == from),
                    After::Id(_) => false,
                };
                after.extend(found.into_iter().filter(|task| !is_inside(task)));
            }
        }
        for &child in &self.entries[place].item.children {
            after.extend(self.tasks_at(child));
        }
        let mut distinct = Vec::new();
        for task in after {
            if !distinct.contains(&task) {
                distinct.push(task);
            }
        }
        Ok(distinct)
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
        let is_number = typed.chars().all(|c| c.is_ascii_digit() || c == '.');
        let found = if is_number {
            self.by_number(typed, from)
        } else {
            self.by_words(typed, from)
        };
        let line = |place: usize| self.entries[place].item.line;
        match found[..] {
            [place] => Ok(self.tasks_at(place)),
            [] if is_id(typed) => Ok(vec![After::Id(typed.into())]),
            [] => {
                if let Some((first, second)) = typed.split_once(" and ") {
                    let mut both = self.resolve(first, from)?;
                    both.extend(self.resolve(second, from)?);
                    return Ok(both);
                }
                // The words may hold a number, as `Task 2: Add the API` and `step 2.1` do.
                let labelled = format!("{typed}: ");
                match numbered(&labelled).filter(|_| !is_number) {
                    Some((number, _)) if !typed.starts_with(['T', 't']) || typed.contains(' ') => self.resolve(&number, from),
                    _ => bail!(
                        Error::not_found(format!("it waits for \"{typed}\", which is no other item of this file"))
                            .hint("Give an item's number or first words, or the id of a task in the plan. If no task is meant, reword it.")
                    ),
                }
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

    fn by_number(&self, number: &str, from: usize) -> Vec<usize> {
        let tasks = || {
            self.entries
                .iter()
                .enumerate()
                .filter(|(_, entry)| entry.role == Role::Task)
        };
        if tasks().all(|(_, entry)| entry.item.marks.number.is_none()) {
            // Subtasks count among themselves, and do not shift the positions of other tasks.
            let nth = |task| {
                let position = number.parse::<usize>().ok()?.checked_sub(1)?;
                let (place, _) = tasks()
                    .filter(|(_, entry)| entry.task == task)
                    .nth(position)?;
                if place == from { None } else { Some(place) }
            };
            let found = self
                .lineage(from)
                .find_map(|place| nth(self.entries[place].task));
            return found.into_iter().collect();
        }
        let found: Vec<_> = tasks()
            .filter(|(place, entry)| {
                *place != from && entry.item.marks.number.as_deref() == Some(number)
            })
            .map(|(place, _)| place)
            .collect();
        let list = |place: usize| self.entries[place].item.list;
        let beside = |near| -> Vec<usize> {
            found
                .iter()
                .copied()
                .filter(|&place| list(place) == list(near))
                .collect()
        };
        let nearest = self
            .lineage(from)
            .map(beside)
            .find(|beside| !beside.is_empty());
        nearest.unwrap_or(found)
    }

    /// Matches whole words, so that `T1` is not `T10`. A task is preferred to a group, and then a
    /// match of the whole text to one of its beginning.
    fn by_words(&self, words: &str, from: usize) -> Vec<usize> {
        let words = words.to_lowercase();
        let rank = |(place, entry): (usize, &Entry)| {
            let text = entry.clauses.text.to_lowercase();
            let rest = text.trim_start_matches('[').strip_prefix(&words)?;
            let goes_on = rest
                .strip_prefix('.')
                .unwrap_or(rest)
                .starts_with(char::is_alphanumeric);
            let counts =
                place != from && matches!(entry.role, Role::Task | Role::Group) && !goes_on;
            if !counts {
                return None;
            }
            Some(((entry.role != Role::Task, !rest.is_empty()), place))
        };
        let found: Vec<_> = self.entries.iter().enumerate().filter_map(rank).collect();
        let best = found.iter().map(|(rank, _)| *rank).min();
        found
            .into_iter()
            .filter(|(rank, _)| Some(*rank) == best)
            .map(|(_, place)| place)
            .collect()
    }
}
