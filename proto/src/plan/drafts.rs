//! Tasks that are added together, and may wait for each other.

use super::{Plan, Refusal, Says, Signed, Task, TaskId};
use crate::text::{Line, RepoPath};

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub text: Line,
    pub after: Vec<Dependency>,
    pub files: Vec<RepoPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    Task(TaskId),
    /// The draft at this index of the same list.
    Draft(usize),
}

/// Signs each draft after those that it waits for, since it has to name their ids. Keeps their order.
pub(crate) fn sign_drafts(
    drafts: &[Draft],
    plan: &Plan,
    sign: impl Fn(usize, Says) -> Option<Signed<Says>>,
) -> Result<Vec<Signed<Says>>, Refusal> {
    let is_known = |id| {
        plan.get(id)
            .is_some_and(|history| history.task.is_some() || history.result.is_some())
    };
    for dependency in drafts.iter().flat_map(|draft| &draft.after) {
        match *dependency {
            Dependency::Task(id) if !is_known(id) => return Err(Refusal::Unknown(id)),
            _ => {}
        }
    }
    let mut signed: Vec<Option<Signed<Says>>> = vec![None; drafts.len()];
    // Each draft on it waits for the next.
    let mut path = Vec::new();
    while let Some(index) = path
        .pop()
        .or_else(|| signed.iter().position(Option::is_none))
    {
        let Some(Draft { text, after, files }) =
            drafts.get(index).filter(|_| !path.contains(&index))
        else {
            return Err(Refusal::Cycle(index));
        };
        let id_of = |dependency: &Dependency| match *dependency {
            Dependency::Task(id) => Ok(id),
            Dependency::Draft(other) => signed
                .get(other)
                .and_then(Option::as_ref)
                .map(Signed::task_id)
                .ok_or(other),
        };
        match after.iter().map(id_of).collect::<Result<Vec<_>, _>>() {
            Ok(ids) => {
                let is_first = |(place, id): &(usize, &TaskId)| !ids[..*place].contains(id);
                let after = ids
                    .iter()
                    .enumerate()
                    .filter(is_first)
                    .map(|(_, id)| *id)
                    .collect();
                let task = Task {
                    text: text.clone(),
                    after,
                    files: files.clone(),
                };
                signed[index] =
                    Some(sign(index, Says::Task(task)).ok_or(Refusal::TooLarge(index))?);
            }
            Err(unsigned) => path.extend([index, unsigned]),
        }
    }
    Ok(signed.into_iter().flatten().collect())
}
