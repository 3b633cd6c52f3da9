//! Takes the trace of each edit after its hook has been answered, and checks the traces at later hooks.

use presence_proto::text::RepoPath;
use tokio::task::{spawn_blocking, spawn_local};
use tokio::time::timeout;

use super::{Scene, session_id, time_to_spare};
use crate::agents::{AgentEvent, EventKind};
use crate::checkout::trace::Saved;
use crate::daemon::Daemon;

impl Daemon {
    /// Returns once the session's notices are up to date, or the hook has no more time for that.
    pub(super) async fn follow_edits(&self, event: &AgentEvent, scenes: &[Scene]) {
        let id = session_id(event);
        let is_written = matches!(event.kind, EventKind::AfterEdit(_));
        for Scene { room, root, edited, .. } in scenes.iter().filter(|_| looks_back(event)) {
            let written = if is_written { edited.clone() } else { Vec::new() };
            let (room, root, id) = (room.clone(), root.clone(), id.clone());
            let turn = self.trace_turns.queue(&event.session);
            let (checked, is_checked) = tokio::sync::oneshot::channel();
            // A look that outlasts the hook still counts for the next one.
            spawn_local(async move {
                // The files are read before the agent goes on, and can change them again.
                let (checkout, paths) = (root.clone(), written.clone());
                let read =
                    move |path: RepoPath| Saved::read(&checkout.join(path.as_str())).map(|it| (path, it));
                let files = match paths.is_empty() {
                    true => Vec::new(),
                    false => spawn_blocking(|| paths.into_iter().filter_map(read).collect())
                        .await
                        .unwrap_or_default(),
                };
                let _turn = turn.lock_owned().await;
                room.check_edits(&id, (&root, &written)).await;
                _ = checked.send(());
                if !files.is_empty() {
                    room.trace_edits(&id, &root, files).await;
                }
            });
            _ = timeout(time_to_spare(event) / 2, is_checked).await;
        }
    }
}

/// A command that is about to discard the agent's own edits has not done so yet.
fn looks_back(event: &AgentEvent) -> bool {
    match event.kind {
        EventKind::AfterEdit(_) => true,
        EventKind::BeforeShell(_) => false,
        _ => event.hears,
    }
}
