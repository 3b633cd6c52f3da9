//! Decides which items are tasks, which describe a task, and which are neither.

use super::clauses::{Clauses, heads_list, opens_with_clause};
use super::items::{Item, Kind};
use super::marks::State;

const TASK_TITLES: &str = "task, task list, step, implementation step, implementation task, todo, to do, \
    to-do, work item, action item";
const ASIDE_TITLES: &str = "acceptance, acceptance criteria, success criteria, definition of done, done when, \
    out of scope, out-of-scope, not in scope, non-goal, non goal, goal, note, implementation note, risk, \
    mitigation, question, open question, assumption, constraint, background, context, overview, summary, \
    motivation, rationale, why, reference, link, see also, decision, alternative, alternatives considered, \
    future work, won't do, done, completed";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Task,
    /// The item is no task itself, though items under it may be.
    Group,
    /// The item's text joins that of the task above it.
    Detail,
    /// The item is skipped, with all that is under it.
    Aside,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Tasks,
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

    /// A list item that adds nothing to the plan, although it is open.
    pub fn is_passed_over(&self) -> bool {
        let is_used = match self.role {
            Role::Task => true,
            Role::Detail => {
                self.task.is_some() || self.clauses.files.is_empty() && self.item.parent.is_some()
            }
            Role::Group | Role::Aside => self.item.text.trim().is_empty(),
        };
        self.item.kind == Kind::Bullet && self.state == State::Open && !is_used
    }
}

/// How the file as a whole marks its tasks.
struct Outline<'a> {
    items: &'a [Item],
    sections: Vec<Section>,
    has_task_section: bool,
    has_numbered_headings: bool,
    boxed_lists: Vec<usize>,
}

pub fn entries(items: &[Item]) -> Vec<Entry<'_>> {
    let outline = Outline::of(items);
    let mut entries: Vec<Entry> = Vec::new();
    for (place, item) in items.iter().enumerate() {
        let parent = item.parent.map(|parent| &entries[parent]);
        let task = match parent {
            Some(parent) if parent.role == Role::Task => item.parent,
            Some(parent) => parent.task,
            None => None,
        };
        let state = match parent.map(|parent| parent.state) {
            Some(State::Dropped) => State::Dropped,
            Some(State::Done) if !item.marks.has_box => State::Done,
            _ => item.marks.state,
        };
        let role = outline.role(place, parent.map(|parent| parent.role), task.is_some());
        let head = parent
            .filter(|parent| parent.role == Role::Detail)
            .and_then(|parent| heads_list(&parent.item.text));
        let clauses = match (item.kind, head) {
            (Kind::Prose, _) => Clauses::of(&clause_lines(item)),
            (_, Some(head)) => Clauses::of(&format!("{head}: {}", item.text.trim())),
            _ if role == Role::Detail && heads_list(&item.text).is_some() => Clauses::default(),
            _ => Clauses::of(&item.text),
        };
        let describes = role == Role::Detail || item.kind == Kind::Prose && role == Role::Group;
        // Without a task above it, a detail gives its dependencies to the tasks of its group.
        let owner = if role == Role::Detail {
            task.or(item.parent)
        } else {
            task
        };
        if describes
            && state == State::Open
            && let Some(owner) = owner
        {
            entries[owner].clauses.join(&clauses);
        }
        let clauses = if item.kind == Kind::Prose {
            Clauses::default()
        } else {
            clauses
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

impl<'a> Outline<'a> {
    fn of(items: &'a [Item]) -> Self {
        let mut sections = Vec::new();
        for item in items {
            let above =
                || std::iter::successors(item.parent, |&at| items[at].parent).map(|at| &items[at]);
            let title = item.text.trim().lines().last().unwrap_or_default();
            let is_title = item.kind != Kind::Bullet
                || !item.children.is_empty()
                    && !item.marks.has_box
                    && above().all(|ancestor| ancestor.kind != Kind::Bullet);
            // The steps of a numbered task do not make the other numbered headings count for less.
            let names_tasks = item.kind == Kind::Heading
                && above().all(|ancestor| ancestor.marks.number.is_none());
            sections.push(match item.parent {
                _ if is_title && is_among(title, ASIDE_TITLES) => Section::Aside,
                _ if names_tasks && is_among(title, TASK_TITLES) => Section::Tasks,
                Some(parent) => sections[parent],
                None => Section::Other,
            });
        }
        let counted = || {
            items
                .iter()
                .zip(&sections)
                .filter(|(_, section)| **section != Section::Aside)
                .map(|(item, _)| item)
        };
        Self {
            items,
            has_task_section: sections.contains(&Section::Tasks),
            has_numbered_headings: counted()
                .any(|item| item.kind == Kind::Heading && item.marks.number.is_some()),
            boxed_lists: counted()
                .filter(|item| item.marks.has_box)
                .map(|item| item.list)
                .collect(),
            sections,
        }
    }

    fn role(&self, place: usize, above: Option<Role>, is_in_task: bool) -> Role {
        let item = &self.items[place];
        let section = self.sections[place];
        let Item {
            kind, marks, text, ..
        } = item;
        let children = || item.children.iter().map(|&child| &self.items[child]);
        let groups_boxes = children().any(|child| child.marks.has_box);
        let is_plain = !marks.has_box && marks.number.is_none();
        let is_head = is_plain && !item.children.is_empty() && heads_list(text).is_some();
        let is_remark = text
            .split_once(':')
            .is_some_and(|(label, _)| is_among(label, ASIDE_TITLES));
        let has_words = !Clauses::of(text).text.is_empty();
        let is_in_scope = section == Section::Tasks || !self.has_task_section;
        let has_boxes = !self.boxed_lists.is_empty();
        match kind {
            _ if section == Section::Aside => Role::Aside,
            Kind::Bullet | Kind::Prose if above == Some(Role::Aside) => Role::Aside,
            _ if above == Some(Role::Detail) || is_head && is_in_task => Role::Detail,
            _ if is_head && !groups_boxes => Role::Aside,
            Kind::Prose => Role::Group,
            _ if text.trim().is_empty() => Role::Group,
            Kind::Heading => {
                let is_detail =
                    |child: &Item| child.kind != Kind::Heading && !clause_lines(child).is_empty();
                let is_described = children().any(is_detail)
                    && children().all(|child| {
                        is_detail(child) || child.kind == Kind::Prose && child.children.is_empty()
                    });
                let is_task = has_words && is_in_scope && (!is_plain || is_described);
                if is_task && !is_among(text, TASK_TITLES) {
                    Role::Task
                } else {
                    Role::Group
                }
            }
            _ if !has_words => Role::Detail,
            _ if marks.has_box => Role::Task,
            _ if is_in_task && (is_remark || opens_with_clause(text)) => Role::Detail,
            _ if groups_boxes && is_plain => Role::Group,
            // A forgotten box beside others must not lose a task.
            _ if groups_boxes || self.boxed_lists.contains(&item.list) => Role::Task,
            _ if is_in_task && has_boxes => Role::Detail,
            _ if is_in_task || section == Section::Tasks => Role::Task,
            _ if is_in_scope && !(is_plain && (has_boxes || self.has_numbered_headings)) => {
                Role::Task
            }
            _ => Role::Group,
        }
    }
}

fn clause_lines(item: &Item) -> String {
    let lines: Vec<_> = item
        .text
        .lines()
        .filter(|line| opens_with_clause(line))
        .collect();
    lines.join("\n")
}

/// The whole title must be one or more of `titles`, since `Release notes` and `Context menu` name work.
fn is_among(title: &str, titles: &str) -> bool {
    let title = title
        .split('(')
        .next()
        .unwrap_or_default()
        .to_lowercase()
        .replace(" and ", "&");
    title.split(['&', '/', ',']).all(|part| {
        let part = part
            .trim_matches(|c: char| !c.is_alphabetic())
            .replace('’', "'");
        titles
            .split(", ")
            .any(|known| part == known || part.strip_suffix('s') == Some(known))
    })
}
