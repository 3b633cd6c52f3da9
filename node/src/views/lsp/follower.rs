//! Keeps the marks of one checkout's open files coming, across the daemon's restarts.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use presence_proto::text::RepoPath;
use presence_repo::git::Repository;

use crate::api::client::{Connection, Query};
use crate::api::{Marks, request};
use crate::settings;
use crate::settings::home::Home;

/// The pause between tries while there is no daemon, or the room is not up.
const RETRY: Duration = Duration::from_secs(2);

/// A handle on the thread that follows a checkout. The thread ends soon after this is dropped.
pub struct Follower(Arc<()>);

pub struct Update {
    /// Identifies the follower, so that a late update from one that was replaced is ignored.
    from: Weak<()>,
    /// `None` while nothing is known.
    pub marks: Option<Marks>,
}

impl Follower {
    /// With `may_start`, the first try starts the daemon as a hook would.
    pub fn start(
        repository: Repository,
        paths: Vec<RepoPath>,
        mut may_start: bool,
        tell: impl Fn(Update) + Send + 'static,
    ) -> Self {
        let follower = Self(Arc::new(()));
        let from = Arc::downgrade(&follower.0);
        thread::spawn(move || {
            let Ok(home) = Home::locate() else { return };
            let root = repository.root.clone();
            let query = Query::about(repository, request::Marks { paths });
            while from.strong_count() > 0 {
                let is_on = home.up_marker().exists() && settings::switched_off(&root).is_none();
                if is_on && (may_start || matches!(Connection::open(&home), Ok(Some(_)))) {
                    _ = query.follow(|answer| {
                        let marks = answer.parse()?.context("the room is not up")?;
                        ensure!(from.strong_count() > 0, "the follower was dropped");
                        tell(Update {
                            from: from.clone(),
                            marks: Some(marks),
                        });
                        Ok(())
                    });
                    tell(Update {
                        from: from.clone(),
                        marks: None,
                    });
                }
                may_start = false;
                thread::sleep(RETRY);
            }
        });
        follower
    }

    pub fn has_sent(&self, update: &Update) -> bool {
        update.from.as_ptr() == Arc::as_ptr(&self.0)
    }
}
