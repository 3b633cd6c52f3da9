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

/// Signs each draft after those that it waits for, since it has to name their ids. The result is in
/// the order of `drafts`.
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
        if let Dependency::Task(id) = *dependency
            && !is_known(id)
        {
            return Err(Refusal::Unknown(id));
        }
    }
    let mut signed: Vec<Option<Signed<Says>>> = vec![None; drafts.len()];
    // This is the stack of a depth-first search, on which each draft waits for the next.
    let mut path = Vec::new();
    while let Some(index) = path
        .pop()
        .or_else(|| signed.iter().position(Option::is_none))
    {
        if path.contains(&index) {
            return Err(Refusal::Cycle(index));
        }
        let Some(Draft { text, after, files }) = drafts.get(index) else {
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
                let mut after = Vec::new();
                for id in ids {
                    if !after.contains(&id) {
                        after.push(id);
                    }
                }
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
