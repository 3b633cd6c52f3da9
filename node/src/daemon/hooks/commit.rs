//! Answers git's pre-commit hook.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use presence_repo::keep::Look;

use crate::api::CommitVerdict;
use crate::api::request::Commit;
use crate::daemon::room::RoomHandle;
use crate::daemon::server::Responder;
use crate::decisions::briefing::{Messages, Trigger, commit_advice};
use crate::decisions::guard::Committer;
use crate::views::quoting::DISCLAIMER;

/// Advice must not use up the second for which the hook waits for the guard.
const COMPARE_TIMEOUT: Duration = Duration::from_millis(400);

/// Overlaps and messages go with the advice, and cannot refuse anything.
pub async fn before_commit(
    handle: &RoomHandle,
    root: &Path,
    Commit { caller, staged }: &Commit,
    responder: Responder<'_, CommitVerdict>,
) -> Result<()> {
    // A command that is still running may have written a file a moment ago.
    _ = handle.look(root, Look::default()).await;
    handle.compared(root, COMPARE_TIMEOUT).await;
    let family = caller.family(&handle.read().sessions, root).cloned();
    handle.update(|room| room.end_dead_rivals(root, family.as_ref(), staged));
    let (verdict, messages) = {
        let room = handle.read();
        let committer = if caller.is_agent(&room.sessions) {
            Committer::Agent
        } else {
            Committer::Person
        };
        let mut verdict = room
            .guard(root, family.as_ref())
            .judge_commit(staged, committer);
        verdict
            .advice
            .extend(commit_advice(&room.view().overlaps(root, staged), staged));
        let reader = caller.session_id(&room.sessions, root);
        let messages = Messages::due(&room.inbox(reader.as_deref(), root, staged), Trigger::Any);
        verdict.advice.extend(
            messages
                .iter()
                .map(|messages| format!("{}{DISCLAIMER}", messages.text)),
        );
        (verdict, messages)
    };
    responder.answer(&verdict).await?;
    if let Some(messages) = messages {
        handle.update(|room| room.storage.record(messages.receipt));
    }
    Ok(())
}
