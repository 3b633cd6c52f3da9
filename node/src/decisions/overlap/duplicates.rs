//! Finds the sessions and branches that seem to do the same work as ours.

use presence_proto::session::{Kind, Session, TaskState};
use presence_proto::text::RepoPath;

use super::topics::{Topic, Topics};
use super::{Overlaps, Side};
use crate::api::{Duplicate, Same, Source};

/// What one side's branch and tasks are about.
#[derive(Debug)]
pub(super) struct SideTopics {
    branch: Topics,
    /// For the subject of a pushed branch's latest commit.
    title: Topics,
    /// For each session, in their order.
    tasks: Vec<Topics>,
}

impl SideTopics {
    fn of(side: &Side) -> Self {
        let of_task = |session: &Session| match (&session.task, session.kind) {
            (Some(task), Kind::Agent | Kind::Manual) => Topics::of_title(task),
            // Nobody chose these words for a piece of work, or they are a part of a parent's.
            _ => Topics::default(),
        };
        let about = &side.about;
        Self {
            branch: Topics::of_branch(about.branch.as_deref().unwrap_or_default()),
            title: Topics::of_title(about.title.as_deref().unwrap_or_default()),
            tasks: side.sessions.iter().map(of_task).collect(),
        }
    }
}

impl Side {
    fn topics(&self) -> &SideTopics {
        self.topics.get_or_init(|| SideTopics::of(self))
    }

    fn tasks(&self) -> impl Iterator<Item = (&Session, &Topics)> {
        self.sessions.iter().zip(&self.topics().tasks)
    }
}

impl Overlaps<'_> {
    /// Returns the duplicates of one session's work, or without a `session`, of all the work in our
    /// checkout. Each side counts once, and a pushed branch gives way to its checkout.
    pub fn duplicates(&self, session: Option<&str>) -> Vec<Duplicate> {
        let Some(ours) = self.ours else {
            return Vec::new();
        };
        let is_asking = |asking: &Session| session.is_none_or(|id| *asking.id == *id);
        let mut tasks = Vec::new();
        for (asking, topics) in ours.tasks() {
            if is_asking(asking) && asking.state != TaskState::Done {
                tasks.push(topics);
            }
        }
        let mut found: Vec<(&Side, Duplicate)> = Vec::new();
        for side in [ours].into_iter().chain(self.others.iter().copied()) {
            let is_known = found.iter().any(|(checkout, _)| checkout.works_on(side));
            if side.source == Some(Source::Trunk) || ours.works_on(side) || is_known {
                continue;
            }
            let is_rival = |other: &Session| side.id != ours.id || !is_asking(other);
            if let Some((owner, same)) = in_common(ours, &tasks, side, is_rival) {
                found.push((side, self.duplicate(side, owner, same)));
            } else if let Some(paths) = self.same_edits(ours, side)
                && paths
                    .iter()
                    .any(|path| ours.owner(path).is_none_or(is_asking))
            {
                let same = Same::Edit {
                    paths: paths.clone(),
                };
                found.push((side, self.duplicate(side, side.owner(&paths[0]), same)));
            }
        }
        found.into_iter().map(|(_, duplicate)| duplicate).collect()
    }

    /// A user's own parked work with our edits in it is a copy that we have taken over.
    fn same_edits(&self, ours: &Side, side: &Side) -> Option<&Vec<RepoPath>> {
        if side.source == Some(Source::Parked) && side.about.user == ours.about.user {
            return None;
        }
        self.results?.same_edits.get(&side.id)
    }

    fn duplicate(&self, side: &Side, owner: Option<&Session>, same: Same) -> Duplicate {
        let owner = owner.or(side.owner(&"".into()));
        let with = match owner {
            Some(owner) => format!(
                "{}@{}",
                owner.name,
                side.id.machine().unwrap_or(&self.machine)
            ),
            None => self.with(side, &"".into()),
        };
        Duplicate {
            source: side.source.unwrap_or(Source::Session),
            with,
            user: side.about.user.clone(),
            task: owner.map_or(side.about.title.clone(), |owner| owner.task.clone()),
            same,
        }
    }
}

/// Compares our `tasks` and our branch with `side`. Returns the session whose task matches, if one does.
fn in_common<'a>(
    ours: &Side,
    tasks: &[&Topics],
    side: &'a Side,
    is_rival: impl Fn(&Session) -> bool,
) -> Option<(Option<&'a Session>, Same)> {
    // Those who are on one branch know of its name, and take over each other's unfinished tasks.
    let is_on_our_branch = ours.about.branch == side.about.branch;
    let mut our_topics = tasks.to_vec();
    if !is_on_our_branch {
        our_topics.push(&ours.topics().branch);
    }
    let same_as = |theirs: &Topics| {
        let shared = our_topics
            .iter()
            .filter_map(|ours| ours.shared_with(theirs));
        Some(match shared.min()? {
            Topic::Issue(issue) => Same::Issue {
                issue: issue.as_str().into(),
            },
            Topic::Title(_) => Same::Title,
        })
    };
    for (session, topics) in side.tasks() {
        let has_handed_over = is_on_our_branch && session.state != TaskState::Active;
        if is_rival(session)
            && !has_handed_over
            && let Some(same) = same_as(topics)
        {
            return Some((Some(session), same));
        }
    }
    if is_on_our_branch {
        return None;
    }
    let theirs = side.topics();
    Some((None, same_as(&theirs.branch).or(same_as(&theirs.title))?))
}
