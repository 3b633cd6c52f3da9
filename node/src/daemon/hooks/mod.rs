//! What an agent's hook event does to its session, and what the agent hears back.
//!
//! A hook waits for no other session and no other room. Its checks touch memory and, on another
//! thread, the files that have changed since the last look, and those that it has read or would harm.

mod answer;
mod commit;
mod keeping;
mod lifecycle;
mod line;
mod part;
mod plan;
mod timely;
mod turns;

use std::time::Duration;

use anyhow::Result;
use presence_proto::text::Name;
use presence_system::now;

pub use self::commit::before_commit;
use self::keeping::Looks;
use self::part::EventPart;
pub use self::turns::Turns;
use super::Daemon;
use super::room::Activity;
use super::server::Responder;
use crate::agents::{AgentEvent, EventKind, Reply};
use crate::api::request::HookCall;
use crate::api::spool;

/// How long a verdict waits for the keeper, which may turn up a rival's latest claim. A hook that may be
/// refused waits twice as long.
const VERDICT_PATIENCE: Duration = Duration::from_millis(750);

impl Daemon {
    pub(super) async fn read_spool(&self) {
        let _turn = self.spool_turn.lock().await;
        for call in spool::take(&self.home) {
            _ = self.hook(call, None).await;
        }
    }

    /// A message counts as read only once the hook has it. If the hook has given up, the next one gets it.
    pub(super) async fn hook(
        &self,
        call: HookCall,
        responder: Option<Responder<'_, Reply>>,
    ) -> Result<()> {
        let mut receipts = Vec::new();
        let reply = match self.apply(&call).await {
            Ok((parts, looks)) => {
                // The answer tells the hook that all work is kept. If that takes long, it gives up by itself.
                if call.event.kind.may_write() && responder.is_some() {
                    looks.finish().await;
                }
                Reply {
                    context: answer::brief(&call.event, &parts, &mut receipts).await,
                    deny: None,
                }
            }
            Err(Refusal(reason)) => Reply {
                context: None,
                deny: Some(reason),
            },
        };
        if let Some(responder) = responder {
            responder.answer(&reply).await?;
            for (room, receipt) in receipts {
                room.update(|room| room.storage.record(receipt));
            }
        }
        Ok(())
    }

    /// Records the event wherever it belongs, unless the guard refuses it.
    async fn apply(&self, call: &HookCall) -> Result<(Vec<EventPart>, Looks), Refusal> {
        let event = &call.event;
        let _turn = self.hook_turns.queue(&event.session).lock_owned().await;
        if event.kind == EventKind::End {
            self.end_agent(&event.session_id());
            return Ok((Vec::new(), Looks::default()));
        }
        let mut parts = self.parts(event).await;
        let mut patience = time_to_spare(event);
        if event.kind.may_write() {
            // A keeper notes an action under its session's name.
            for part in parts.iter().filter(|part| part.needs_session()) {
                lifecycle::ensure_started(part, call);
            }
            patience = patience.max(VERDICT_PATIENCE);
        }
        let looks = Looks::start(call, &parts);
        looks.finish_within(patience).await;
        if let Err(refusal) = self.judge(event, &parts, patience).await {
            looks.cancel(&parts);
            return Err(refusal);
        }
        looks.take_in(call, &mut parts);
        part::keep_main(&mut parts);
        let activity = match event.kind {
            EventKind::Prompt => Activity::User,
            _ => Activity::Unattended,
        };
        for part in &parts {
            part.room.note_caller(call.ssh_agent.as_deref(), activity);
            part.room.update(|room| {
                if let Err(error) = lifecycle::apply_event(room, call, &part.root, &part.edited) {
                    room.storage.note(Err(error));
                }
            });
        }
        Ok((parts, looks))
    }

    fn end_agent(&self, id: &Name) {
        for room in self.rooms.all() {
            if room.read().sessions.get(id).is_some() {
                room.update(|room| lifecycle::end_agent(room, id));
            }
        }
    }

    /// Nothing is awaited between the last check of an edit and its claim, so one of many simultaneous edits passes.
    async fn judge(
        &self,
        event: &AgentEvent,
        parts: &[EventPart],
        patience: Duration,
    ) -> Result<(), Refusal> {
        match &event.kind {
            EventKind::BeforeEdit(_) => {
                let id = event.session_id();
                for part in parts {
                    part.room
                        .verify_rivals(&part.root, &id, &part.edited, patience)
                        .await;
                }
                for part in parts {
                    let room = part.room.read();
                    if let Some(reason) =
                        room.guard(&part.root, Some(&id)).refuse_edit(&part.edited)
                    {
                        return Err(Refusal(reason));
                    }
                }
                Ok(())
            }
            EventKind::BeforeShell(line) => self.check_line(event, line).await,
            _ => Ok(()),
        }
    }
}

struct Refusal(String);

/// How long a step may wait, and still leave the hook time to get its answer.
fn time_to_spare(event: &AgentEvent) -> Duration {
    event.deadline.since(now()) / 2
}
