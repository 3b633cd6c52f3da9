//! What an agent's hook event does to its session, and what the agent hears back.

mod briefing;
mod checkpoint;
mod guard;
mod lifecycle;
mod scene;

use anyhow::Result;
use presence_proto::text::Name;

use self::scene::Scene;
use super::Daemon;
use super::journal::Told;
use super::room::{LiveRoom, RoomHandle};
use super::server::Responder;
use crate::agents::{AgentEvent, EventKind, Reply};
use crate::api::HookCall;
use crate::{now, spool};

impl Daemon {
    pub(super) async fn read_spool(&self) {
        for call in spool::take(&self.home) {
            _ = self.hook(call, None).await;
        }
    }

    /// A message counts as read only once the hook has it. One that gave up leaves it for the next.
    pub(super) async fn hook(&self, call: HookCall, responder: Option<Responder<'_, Reply>>) -> Result<()> {
        let _turn = self.hook_turn.lock().await;
        let mut deliveries = Vec::new();
        let reply = self.reply_to(call, &mut deliveries).await;
        if let Some(responder) = responder {
            responder.answer(&reply).await?;
            deliveries.into_iter().for_each(|(room, told)| room.update(|room| room.record_told(told)));
        }
        Ok(())
    }

    async fn reply_to(&self, call: HookCall, deliveries: &mut Vec<(RoomHandle, Told)>) -> Reply {
        let (event, id) = (&call.event, session_id(&call.event));
        if event.kind == EventKind::End {
            for room in self.rooms.all() {
                room.update(|room| room.end_agent(&id));
            }
            return Reply::default();
        }
        let scenes = self.scenes(event).await;
        if let EventKind::BeforeEdit(_) = event.kind {
            for scene in &scenes {
                if let Some(reason) = refusal(scene, event).await {
                    return Reply { deny: Some(reason), context: None };
                }
            }
        }
        let mut notes = Vec::new();
        for Scene { room: handle, root, edited } in &scenes {
            handle.renew_ssh_agent(call.ssh_agent.as_deref());
            handle.update(|room| {
                if let Err(error) = room.apply_agent_event(&call, root, edited) {
                    room.note_stored(Err(error));
                }
                // What is said to a hook that has given up would count as told, and never be heard.
                if event.hears && now() < event.deadline {
                    room.publish_work();
                    if let EventKind::AfterEdit(_) = event.kind {
                        notes.extend(room.warn_of_edit(root, &event.session, edited));
                    }
                    let messages = room.messages_at(&event.kind, &id, root, edited);
                    notes.extend(room.brief(&id, &event.kind, messages.as_ref().map_or("", |it| &it.text)));
                    deliveries.extend(messages.map(|messages| (handle.clone(), messages.told)));
                }
            });
        }
        Reply { context: (!notes.is_empty()).then(|| notes.join("\n\n")), deny: None }
    }
}

/// Before it refuses, it makes sure that the holder has not just committed or died.
async fn refusal(Scene { room, root, edited }: &Scene, event: &AgentEvent) -> Option<String> {
    room.read().refuse_edit(root, &event.session, edited)?;
    room.rescan(root, event.deadline.since(now()) / 2).await;
    room.update(LiveRoom::end_overdue_sessions);
    room.read().refuse_edit(root, &event.session, edited)
}

/// A subagent's id is unique only within its parent.
fn session_id(event: &AgentEvent) -> Name {
    match &event.subagent {
        Some(subagent) => format!("{}/{}", event.session, subagent.id).into(),
        None => event.session.clone(),
    }
}
