//! What an agent's hook event does to its session, and what the agent hears back.
//!
//! A hook waits for no other session and no other room. Its checks touch memory and, on another
//! thread, the files that have changed since the last look, and those that it has read or would harm.

mod commit;
mod keeping;
mod lifecycle;
mod line;
mod plan;
mod scene;
mod timely;
mod turns;

use std::time::Duration;

use anyhow::Result;
use presence_proto::room::{Input, Status};
use presence_proto::text::Name;
use presence_system::now;

pub use self::commit::before_commit;
use self::keeping::Looks;
use self::scene::Scene;
pub use self::turns::Turns;
use super::Daemon;
use super::room::{Activity, LiveRoom, RoomHandle};
use super::server::Responder;
use crate::agents::{AgentEvent, EventKind, Reply};
use crate::api::request::HookCall;
use crate::api::spool;
use crate::decisions::briefing::{Briefing, Messages, Trigger};
use crate::decisions::inbox::Receipt;
use crate::decisions::overlap::{Known, Overlaps};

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

    /// A message counts as read only once the hook has it. One that gave up leaves it for the next.
    pub(super) async fn hook(
        &self,
        call: HookCall,
        responder: Option<Responder<'_, Reply>>,
    ) -> Result<()> {
        let mut receipts = Vec::new();
        let reply = match self.apply(&call).await {
            Ok((scenes, looks)) => {
                // The answer tells the hook that all work is kept. If that takes long, it gives up by itself.
                if call.event.kind.may_write() && responder.is_some() {
                    looks.finish().await;
                }
                let event = as_edit(&call.event, &scenes);
                Reply {
                    context: brief(&event, scenes, &mut receipts).await,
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
            receipts
                .into_iter()
                .for_each(|(room, receipt)| room.update(|room| room.storage.record(receipt)));
        }
        Ok(())
    }

    /// Records the event wherever it belongs, unless the guard refuses it.
    async fn apply(&self, call: &HookCall) -> Result<(Vec<Scene>, Looks), Refusal> {
        let event = &call.event;
        let _turn = self.hook_turns.queue(&event.session).lock_owned().await;
        let id = session_id(event);
        if event.kind == EventKind::End {
            let rooms = self
                .rooms
                .all()
                .into_iter()
                .filter(|room| room.read().sessions.get(&id).is_some());
            rooms.for_each(|room| room.update(|room| lifecycle::end_agent(room, &id)));
            return Ok((Vec::new(), Looks::start(call, &[])));
        }
        let mut scenes = self.scenes(event).await;
        if event.kind.may_write() {
            for Scene { room, root, .. } in scenes.iter().filter(|scene| scene.needs_session()) {
                if room.read().sessions.get(&id).is_none() {
                    room.update(|room| {
                        let started = lifecycle::start_family(room, call, root);
                        room.storage.note(started);
                    });
                }
            }
        }
        let looks = Looks::start(call, &scenes);
        let patience = if event.kind.may_write() {
            time_to_spare(event).max(VERDICT_PATIENCE)
        } else {
            time_to_spare(event)
        };
        looks.finish_within(patience).await;
        if let Err(refusal) = self.judge(event, &scenes, patience).await {
            looks.cancel(&scenes);
            return Err(refusal);
        }
        looks.take_in(call, &mut scenes);
        scene::keep_main(&mut scenes);
        let activity = if matches!(event.kind, EventKind::Prompt) {
            Activity::User
        } else {
            Activity::Unattended
        };
        for Scene {
            room, root, edited, ..
        } in &scenes
        {
            room.note_caller(call.ssh_agent.as_deref(), activity);
            room.update(|room| {
                if let Err(error) = lifecycle::apply_event(room, call, root, edited) {
                    room.storage.note(Err(error));
                }
            });
        }
        Ok((scenes, looks))
    }

    /// Nothing is awaited between the last check of an edit and its claim, so one of many simultaneous edits passes.
    async fn judge(
        &self,
        event: &AgentEvent,
        scenes: &[Scene],
        patience: Duration,
    ) -> Result<(), Refusal> {
        match &event.kind {
            EventKind::BeforeEdit(_) => {
                let id = session_id(event);
                for Scene {
                    room, root, edited, ..
                } in scenes
                {
                    room.verify_rivals(root, &id, edited, patience).await;
                }
                let refuse = |it: &Scene| {
                    it.room
                        .read()
                        .guard(&it.root, Some(&id))
                        .refuse_edit(&it.edited)
                };
                scenes
                    .iter()
                    .find_map(refuse)
                    .map_or(Ok(()), |reason| Err(Refusal(reason)))
            }
            EventKind::BeforeShell(line) => self.check_line(event, line).await,
            _ => Ok(()),
        }
    }
}

/// A shell command that has changed files draws the same news as an edit of them.
fn as_edit(event: &AgentEvent, scenes: &[Scene]) -> AgentEvent {
    let edited = scenes.iter().flat_map(|scene| {
        scene
            .edited
            .iter()
            .map(|path| scene.root.join(path.as_str()))
    });
    let edited: Vec<_> = edited.collect();
    match event.kind {
        EventKind::AfterShell(_) if !edited.is_empty() => AgentEvent {
            kind: EventKind::AfterEdit(edited),
            ..event.clone()
        },
        _ => event.clone(),
    }
}

struct Refusal(String);

async fn brief(
    event: &AgentEvent,
    scenes: Vec<Scene>,
    receipts: &mut Vec<(RoomHandle, Receipt)>,
) -> Option<String> {
    let (id, mut notes) = (session_id(event), Vec::new());
    for scene in scenes.iter().filter(|_| event.hears) {
        let Some(home) = scene
            .room
            .read()
            .sessions
            .get(&id)
            .map(|session| session.checkout.clone())
        else {
            continue;
        };
        // An edit takes the results as they are, unless the worker has not been keeping them.
        let was_kept = scene
            .room
            .update(|room| room.comparisons.want(&home, now()));
        if !was_kept || event.kind.paths().is_empty() {
            scene.room.compared(&home, time_to_spare(event)).await;
        }
        if matches!(event.kind, EventKind::AfterEdit(_)) && scene.root == home {
            timely::compare_edit(event, &id, scene).await;
        }
        let on_read = if scene.root == home {
            timely::note_on_read(event, &id, scene).await
        } else {
            None
        };
        // What is said to a hook that has given up would count as told, and never be heard.
        if now() < event.deadline {
            let receipt = scene
                .room
                .update(|room| take_notes(room, event, &id, scene, on_read, &mut notes));
            receipts.extend(receipt.map(|receipt| (scene.room.clone(), receipt)));
        }
    }
    (!notes.is_empty()).then(|| notes.join("\n\n"))
}

fn take_notes(
    room: &mut LiveRoom,
    event: &AgentEvent,
    id: &Name,
    scene: &Scene,
    on_read: Option<String>,
    notes: &mut Vec<String>,
) -> Option<Receipt> {
    let Scene { root, edited, .. } = scene;
    if let EventKind::AfterEdit(_) = event.kind {
        notes.extend(room.guard(root, Some(id)).warn_of_edit(edited));
    }
    let of_plan = plan::news(room, id, &event.kind);
    let settings = room
        .checkouts
        .get(root)
        .and_then(|checkout| checkout.settings());
    let is_watchlisted =
        settings.is_some_and(|settings| edited.iter().any(|path| settings.watch.matches(path)));
    let session = room.sessions.get(id)?;
    let trigger = Trigger::at(&event.kind, is_watchlisted || session.briefed.missed_prompt);
    let messages = Messages::due(&room.inbox(Some(id), root, edited), trigger);
    let has_other_machines = room
        .protocol
        .machines(now())
        .any(|it| it.status != Status::Offline);
    let (sides, checkout) = (&room.sides, room.checkouts.get(&session.checkout));
    let known = Known {
        sides,
        comparisons: &room.comparisons,
        checkout,
    };
    let overlaps = Overlaps::of(&session.checkout, &[], known, room.protocol.name(), now());
    let briefing = Briefing {
        session,
        sessions: &room.sessions,
        sides,
        overlaps,
        has_other_machines,
    };
    let heard = room
        .heard
        .entry(id.clone())
        .or_default()
        .in_checkout(&session.checkout);
    let told = of_plan + &on_read.unwrap_or_default() + messages.as_ref().map_or("", |it| &it.text);
    let (text, briefed) = briefing.at(&event.kind, &told, heard);
    let begins_turn = briefing.begins_turn(&event.kind);
    notes.extend(session.notices.iter().cloned().chain(text));
    if briefed != session.briefed || !session.notices.is_empty() {
        let stored = room
            .sessions
            .annotate(id, |it| (it.briefed, it.notices) = (briefed, Vec::new()));
        room.storage.note(stored);
    }
    if begins_turn {
        room.input(Input::Attention);
    }
    messages.map(|messages| messages.receipt)
}

/// How long a step may wait, and still leave the hook time to get its answer.
fn time_to_spare(event: &AgentEvent) -> Duration {
    event.deadline.since(now()) / 2
}

fn session_id(event: &AgentEvent) -> Name {
    event.session_id()
}
