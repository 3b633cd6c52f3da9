//! The order that a spec-kit file gives by its headings and its `[P]` marks, without naming any task.

use super::items::Kind;
use super::outline::{Entry, Role};
use super::{Pattern, pattern};

static PHASE: Pattern = pattern!(r"(?i)^\W*phase \d");
static STORY: Pattern = pattern!(r"(?i)\buser story\b|\bUS\d");

/// Returns, for each entry, the places of the tasks that it waits for.
///
/// Each phase waits for the one before it, but user stories that follow each other count as one
/// phase. In a file that marks parallel tasks with `[P]`, the others run one after another.
pub fn implied_order(entries: &[Entry]) -> Vec<Vec<usize>> {
    let is_parallel = |place: usize| entries[place].clauses.text.contains("[P]");
    let phase_of = |place: usize| {
        let above = std::iter::successors(Some(place), |&child| entries[child].item.parent);
        let is_phase = |&at: &usize| {
            entries[at].item.kind == Kind::Heading && PHASE.is_match(&entries[at].item.text)
        };
        above.filter(is_phase).last()
    };
    let is_story = |place: usize| {
        phase_of(place).is_some_and(|phase| STORY.is_match(&entries[phase].item.text))
    };
    let tasks: Vec<_> = (0..entries.len())
        .filter(|&place| entries[place].role == Role::Task && entries[place].task.is_none())
        .collect();
    let marks_parallel = tasks.iter().any(|&place| is_parallel(place));
    let is_same_phase = |one: &usize, next: &usize| phase_of(*one) == phase_of(*next);

    let mut order = vec![Vec::new(); entries.len()];
    let mut stage_before: &[usize] = &[];
    for stage in
        tasks.chunk_by(|one, next| is_same_phase(one, next) || is_story(*one) && is_story(*next))
    {
        for phase in stage.chunk_by(is_same_phase) {
            let mut step_before = stage_before;
            for step in phase
                .chunk_by(|&one, &next| !marks_parallel || is_parallel(one) && is_parallel(next))
            {
                for &place in step {
                    order[place] = step_before.to_vec();
                }
                // A step that is ticked says nothing of whether those before it are.
                if step.iter().any(|&place| entries[place].is_open_task()) {
                    step_before = step;
                }
            }
        }
        stage_before = stage;
    }
    order
}
