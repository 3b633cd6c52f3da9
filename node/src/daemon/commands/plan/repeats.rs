//! Finds the tasks of the plan that a request would add a second time.

use std::collections::BTreeSet;
use std::ops::Deref;

use presence_proto::plan::{Dependency, Draft, Listed, Standing, TaskId};

#[derive(Clone, Copy, PartialEq)]
pub enum Adding {
    /// One task, which is added once even if the request is repeated to a daemon's successor.
    One,
    /// A list, which can be imported again when it has grown, also after some of it is done.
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
    let open: BTreeSet<_> = unfinished.map(|listed| listed.id).collect();
    let mut found: Vec<Option<TaskId>> = vec![None; drafts.len()];
    // A draft that waits for a new task is new itself, so each is matched after those that it waits for.
    let mut unjudged: Vec<_> = (0..drafts.len()).collect();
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
            .min_by_key(|(_, listed)| (!open.contains(&listed.id), listed.task.after.len()))
            .map(|(at, _)| at);
        found[index] = closest.map(|at| present.remove(at).id);
    }
    if adding == Adding::One {
        return Ok(found);
    }
    for (index, draft) in drafts.iter().enumerate() {
        let has_same_text =
            |listed: &&Listed| listed.task.text == draft.text && open.contains(&listed.id);
        if found[index].is_none()
            && let Some(twin) = present.iter().find(has_same_text)
        {
            return Err(Conflict {
                draft: index,
                task: twin.id,
            });
        }
    }
    Ok(found)
}

/// The tasks that the draft waits for, or `None` unless all of them are known to be in the plan.
fn awaited(draft: &Draft, found: &[Option<TaskId>]) -> Option<Vec<TaskId>> {
    let id = |dependency: &Dependency| match *dependency {
        Dependency::Task(id) => Some(id),
        Dependency::Draft(index) => *found.get(index)?,
    };
    draft.after.iter().map(id).collect()
}
