//! Finds the tasks of the plan that a request would add a second time.

use std::collections::BTreeSet;
use std::ops::Deref;

use presence_proto::plan::{Dependency, Draft, Listed, Standing, TaskId};

#[derive(Clone, Copy, PartialEq)]
pub enum Adding {
    /// Asked twice, as a daemon's successor may be, it adds the task once.
    One,
    /// A list that has grown can be imported again, also after some of it is done.
    List,
}

/// The draft at this index has the text of an open task, but other dependencies.
pub struct Conflict {
    pub draft: usize,
    pub task: TaskId,
}

/// For each draft, the task that it repeats.
pub fn repeats(
    drafts: &[impl Deref<Target = Draft>],
    mut present: Vec<Listed>,
    adding: Adding,
) -> Result<Vec<Option<TaskId>>, Conflict> {
    let unfinished = present
        .iter()
        .filter(|listed| !matches!(listed.standing, Standing::Done(_)));
    let open = BTreeSet::from_iter(unfinished.map(|listed| listed.id));
    let mut found: Vec<Option<TaskId>> = vec![None; drafts.len()];
    // A draft that waits for a new task is new itself, so each is matched after those that it waits for.
    let mut unjudged = Vec::from_iter(0..drafts.len());
    while let Some((place, after)) = unjudged
        .iter()
        .enumerate()
        .find_map(|(place, &index)| Some((place, awaited(&drafts[index], &found)?)))
    {
        let index = unjudged.remove(place);
        let Draft { text, files, .. } = &*drafts[index];
        let is_same = |Listed { id, task, .. }: &Listed| {
            // A list no longer names the dependencies that have been ticked in it.
            let may_differ = |id| adding == Adding::List && !open.contains(id);
            task.text == *text
                && after.iter().all(|id| task.after.contains(id))
                && task
                    .after
                    .iter()
                    .all(|id| after.contains(id) || may_differ(id))
                && (adding == Adding::List || task.files == *files && open.contains(id))
        };
        let same = present
            .iter()
            .enumerate()
            .filter(|(_, listed)| is_same(listed));
        let closest = same
            .min_by_key(|(_, it)| (!open.contains(&it.id), it.task.after.len()))
            .map(|(at, _)| at);
        found[index] = closest.map(|at| present.remove(at).id);
    }
    let conflict = (0..drafts.len())
        .filter(|&draft| found[draft].is_none())
        .find_map(|draft| {
            let twin = present
                .iter()
                .find(|it| it.task.text == drafts[draft].text && open.contains(&it.id))?;
            Some(Conflict {
                draft,
                task: twin.id,
            })
        });
    conflict
        .filter(|_| adding == Adding::List)
        .map_or(Ok(found), Err)
}

/// `None` unless all that the draft waits for is known to be in the plan.
fn awaited(draft: &Draft, found: &[Option<TaskId>]) -> Option<Vec<TaskId>> {
    let id = |dependency: &Dependency| match *dependency {
        Dependency::Task(id) => Some(id),
        Dependency::Draft(index) => *found.get(index)?,
    };
    draft.after.iter().map(id).collect()
}
