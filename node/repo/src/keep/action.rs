//! What agents are doing in a checkout right now, which decides whose a change is.

use std::collections::BTreeMap;
use std::time::Duration;

use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::version::Author;
use crate::paths::lies_in;

/// A file's date comes from a coarser clock than ours, and can be this much too early.
const DATE_SLACK: Duration = Duration::from_millis(20);

/// An edit or a shell command, between its two hooks. It is stored, so that it outlasts the daemon.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Action {
    pub author: Author,
    /// Tells it from the other actions that its session runs at the same time.
    pub key: String,
    pub tool: Tool,
    pub began_at: Timestamp,
    /// The files that it mentions.
    pub names: Vec<RepoPath>,
    /// The files and folders that it plainly changes.
    pub targets: Vec<RepoPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Edit,
    Shell,
}

impl Action {
    pub fn session(&self) -> &Name {
        &self.author.session
    }

    /// Whether it gives this very path, and not only a folder around it.
    pub fn names(&self, path: &str) -> bool {
        self.names
            .iter()
            .chain(&self.targets)
            .any(|name| name.as_str() == path)
    }

    pub fn covers(&self, path: &str) -> bool {
        self.names(path) || self.targets.iter().any(|target| lies_in(path, target))
    }
}

/// The actions that are running in one checkout.
pub struct Running {
    pub actions: Vec<Action>,
    /// When the checkout was last looked at. Changes from before that are known already.
    pub last_look: Option<Timestamp>,
    /// Whether more than one agent works in the checkout.
    pub has_company: bool,
    /// Who holds each file. That tells whose it is if the store has never seen it.
    pub holders: BTreeMap<RepoPath, Author>,
}

impl Running {
    /// The action that made a change, if that can be told. Of several, the names on their lines decide.
    pub fn cause(
        &self,
        path: &str,
        changed_at: Timestamp,
        is_uncommitted: bool,
    ) -> Option<&Action> {
        let (edits, commands): (Vec<_>, Vec<_>) = self
            .running_at(changed_at)
            .partition(|action| action.tool == Tool::Edit);
        let edit = edits.into_iter().find(|edit| edit.names(path));
        // An edit may have failed or been declined, and it seldom leaves its file as it was committed.
        if edit.is_some() && (is_uncommitted || commands.is_empty()) {
            return edit;
        }
        let plainly_changes =
            |action: &&Action| action.targets.iter().any(|target| lies_in(path, target));
        of_one_session(commands.iter().copied().filter(plainly_changes))
            .or_else(|| {
                of_one_session(commands.iter().copied().filter(|action| action.names(path)))
            })
            .or_else(|| of_one_session(commands.iter().copied()))
    }

    /// The actions that may have made a change with this date.
    pub fn running_at(&self, changed_at: Timestamp) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(move |action| {
            // An earlier change would have been found by the look with which the action began.
            if self.last_look >= Some(action.began_at) {
                changed_at + DATE_SLACK >= action.began_at
            } else {
                changed_at > action.began_at
            }
        })
    }
}

fn of_one_session<'a>(mut actions: impl Iterator<Item = &'a Action>) -> Option<&'a Action> {
    let first = actions.next()?;
    actions
        .all(|other| other.session() == first.session())
        .then_some(first)
}

/// Whether two sessions are the same, or one is a subagent of the other.
pub fn work_as_one(one: &str, other: &str) -> bool {
    lies_in(one, other) || lies_in(other, one)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(session: &str, tool: Tool, names: &[&str], targets: &[&str]) -> Action {
        let paths = |paths: &[&str]| paths.iter().map(|path| RepoPath::from(*path)).collect();
        Action {
            author: Author {
                session: session.into(),
                address: session.into(),
            },
            key: String::new(),
            tool,
            began_at: Timestamp(1000),
            names: paths(names),
            targets: paths(targets),
        }
    }

    #[test]
    fn of_commands_that_run_at_once_the_names_decide_and_failing_that_nobody_claims() {
        let actions = vec![
            action("Wren", Tool::Shell, &["a.py", "both.py"], &["src"]),
            action("Fox", Tool::Shell, &["b.py", "both.py", "src/read.py"], &[]),
            action("Owl", Tool::Edit, &[], &["c.py"]),
        ];
        let running = Running {
            actions,
            last_look: Some(Timestamp(1001)),
            holders: BTreeMap::new(),
            has_company: true,
        };
        for (path, expected) in [
            ("a.py", Some("Wren")),
            ("b.py", Some("Fox")),
            ("c.py", Some("Owl")),
            ("src/read.py", Some("Wren")),
            ("both.py", None),
            ("other.py", None),
        ] {
            let cause = running.cause(path, Timestamp(2000), true);
            assert_eq!(
                cause.map(|action| action.session().as_str()),
                expected,
                "{path}"
            );
        }
    }

    #[test]
    fn a_lone_command_has_made_every_change_since_it_began() {
        let mut running = Running {
            actions: vec![action("Wren", Tool::Shell, &[], &[])],
            last_look: None,
            holders: BTreeMap::new(),
            has_company: true,
        };
        let is_its = |running: &Running, changed_at| {
            running.cause("a.py", Timestamp(changed_at), true).is_some()
        };
        assert_eq!([999, 1001].map(|at| is_its(&running, at)), [false, true]);
        running.last_look = Some(Timestamp(1000));
        assert_eq!([900, 999].map(|at| is_its(&running, at)), [false, true]);
    }
}
