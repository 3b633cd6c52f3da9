//! Decides which items are tasks, which describe a task, and which are neither.
//!
//! The strongest mark that a file uses decides: names such as `T002`, then boxes, then any list.

use super::clauses::{Clauses, is_label, opens_with_clause};
use super::items::{Item, Kind};
use super::marks::{Numbering, State, numbered};
use super::{Pattern, pattern};

static TASK_TITLE: Pattern = pattern!(
    r"(?i)^\W*(?:(?:implementation )?(?:task|step)|task list|to.?do|(?:work|action) item)s?[^a-z(]*(?:\(.*)?$"
);
/// The whole title must be one or more of these, since `Release notes` and `Context menu` name work.
static ASIDE_TITLE: Pattern = pattern!(
    r"(?ix)^\W*(?:(?:
        acceptance(?:.criteria)? | success.criteria | definition.of.done | out.of.scope | (?:non.)?goal
        | (?:implementation.)?note | risk | mitigation | (?:open.)?question | assumption | constraint
        | background | context | overview | summary | motivation | rationale | reference | decision
        | alternative(?:s.considered)? | future.work | done | completed
    )s?(?:\sand\s|[^a-z(])*)+(?:\(.*)?$"
);

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Task,
    /// The item's text joins that of the task above it.
    Detail,
    /// The item is neither, though items under it may be.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Tasks,
    /// Nothing in it is a task.
    Aside,
    Other,
}

/// What an item means for the plan. Each entry has the same index as its item.
pub struct Entry<'a> {
    pub item: &'a Item,
    pub role: Role,
    /// The item's own clauses, together with those of its details.
    pub clauses: Clauses,
    /// The item's own state, or the one that it inherits from the item above it.
    pub state: State,
    /// The nearest task above it.
    pub task: Option<usize>,
}

impl Entry<'_> {
    pub fn is_open_task(&self) -> bool {
        self.role == Role::Task && self.state == State::Open
    }
}

/// Whether the file gives its tasks ids such as `T002`, as spec-kit does.
pub fn has_ids(items: &[Item]) -> bool {
    items.iter().any(|item| {
        item.marks.numbering == Numbering::Id && (item.marks.has_box || item.kind == Kind::Heading)
    })
}

pub fn entries(items: &[Item]) -> Vec<Entry<'_>> {
    let sections = sections(items);
    let counted = || {
        items
            .iter()
            .zip(&sections)
            .filter(|(_, section)| **section != Section::Aside)
            .map(|(item, _)| item)
    };
    let has_boxes = counted().any(|item| item.marks.has_box);
    let has_boxes_with =
        |numbering| counted().any(|item| item.marks.has_box && item.marks.numbering == numbering);
    let has_headings_with = |numbering| {
        counted().any(|item| item.kind == Kind::Heading && item.marks.numbering == numbering)
    };
    // Only items of this kind and numbering are tasks, and all that is under one belongs to it.
    let named = if has_boxes_with(Numbering::Id) {
        Some((Kind::Bullet, Numbering::Id))
    } else if has_headings_with(Numbering::Id) {
        Some((Kind::Heading, Numbering::Id))
    } else if has_boxes_with(Numbering::Step) && has_headings_with(Numbering::Task) {
        Some((Kind::Heading, Numbering::Task))
    } else {
        None
    };
    let has_task_section = sections.contains(&Section::Tasks);
    let has_marks = has_boxes
        || counted().any(|item| item.kind == Kind::Heading && item.marks.number.is_some());

    let may_be_named = |item: &&Item| {
        !item.children.is_empty()
            || item.kind != Kind::Prose && !(has_boxes && item.marks.is_plain())
    };
    let names: Vec<_> = counted()
        .filter(may_be_named)
        .map(|item| (item.line, item.text.to_lowercase()))
        .collect();

    let mut entries: Vec<Entry> = Vec::new();
    for (item, &section) in items.iter().zip(&sections) {
        let Item {
            kind, marks, text, ..
        } = item;
        let parent = item.parent.map(|parent| &entries[parent]);
        let task = parent.and_then(|parent| {
            if parent.role == Role::Task {
                item.parent
            } else {
                parent.task
            }
        });
        let state = match parent.map(|parent| parent.state) {
            Some(State::Dropped) => State::Dropped,
            Some(State::Done) if !marks.has_box => State::Done,
            _ => marks.state,
        };
        let is_item = |words: &str| {
            let words = words.to_lowercase();
            let mut others = names.iter().filter(|(line, _)| *line != item.line);
            numbered(&format!("{words}: ")).is_some()
                || others.any(|(_, text)| begins_with(text, &words))
        };
        let clauses = Clauses::of(text, &is_item);
        let children = || item.children.iter().map(|&child| &items[child]);
        let mut list = items
            .iter()
            .filter(|other| other.parent == item.parent && other.kind == *kind);
        let is_clause = |item: &Item| item.kind != Kind::Heading && opens_with_clause(&item.text);
        let is_remark = text
            .split_once(':')
            .is_some_and(|(label, _)| ASIDE_TITLE.is_match(label));
        let is_in_scope = section == Section::Tasks || !has_task_section;
        let is_task = match (kind, named) {
            _ if section == Section::Aside || clauses.text.is_empty() => false,
            (Kind::Prose, _) => false,
            (Kind::Heading, Some(named)) => named == (Kind::Heading, marks.numbering),
            // A forgotten id or box beside others must not lose a task.
            (Kind::Bullet, Some(named)) => {
                marks.has_box && list.any(|other| named == (Kind::Bullet, other.marks.numbering))
            }
            (Kind::Heading, None) => {
                let is_described = children().any(is_clause)
                    && children().all(|child| {
                        is_clause(child) && child.children.is_empty()
                            || child.kind == Kind::Prose && child.children.is_empty()
                    });
                is_in_scope && (!marks.is_plain() || is_described) && !TASK_TITLE.is_match(text)
            }
            _ if marks.has_box => true,
            _ if task.is_some() && (is_remark || is_clause(item)) => false,
            _ if children().any(|child| child.marks.has_box) => !marks.is_plain(),
            _ if list.any(|other| other.marks.has_box) => true,
            _ if task.is_some() => !has_boxes,
            _ => section == Section::Tasks || is_in_scope && !(marks.is_plain() && has_marks),
        };
        let describes = section != Section::Aside && (*kind == Kind::Bullet || is_clause(item));
        let role = match task {
            _ if is_task => Role::Task,
            Some(task) if describes => {
                if state == State::Open {
                    entries[task].clauses.join(&clauses);
                }
                Role::Detail
            }
            _ => Role::Other,
        };
        entries.push(Entry {
            item,
            role,
            clauses,
            state,
            task,
        });
    }
    entries
}

/// Matches whole words.
pub fn begins_with(text: &str, words: &str) -> bool {
    text.strip_prefix(words)
        .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

fn sections(items: &[Item]) -> Vec<Section> {
    let mut sections = Vec::new();
    for item in items {
        let mut above = std::iter::successors(item.parent, |&at| items[at].parent);
        let has_boxes = item
            .children
            .iter()
            .any(|&child| items[child].marks.has_box);
        let lists_clauses = item.kind == Kind::Heading && is_label(&item.text) && !has_boxes;
        // The steps of a numbered task do not make the other numbered headings count for less.
        let may_head_tasks =
            item.kind == Kind::Heading && above.all(|at| items[at].marks.number.is_none());
        sections.push(
            if lists_clauses || item.kind != Kind::Bullet && ASIDE_TITLE.is_match(&item.text) {
                Section::Aside
            } else if may_head_tasks && TASK_TITLE.is_match(&item.text) {
                Section::Tasks
            } else {
                item.parent
                    .map_or(Section::Other, |parent| sections[parent])
            },
        );
    }
    sections
}
