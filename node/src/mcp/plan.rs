//! The `plan` tool, with which an agent reads and changes the room's shared checklist.

use std::path::PathBuf;

use anyhow::{Result, bail};
use presence_system::error::Error;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::answer::{Unsure, shorten};
use super::arguments::Place;
use crate::api::client::compose;
use crate::api::{AddTask, After, MoveTask, NewTask, ShowPlan, Verb};
use crate::views::scene::plan::tally;

const MAX_TASKS: usize = 40;
const PROVISIONAL: &str = "This task is not yours yet. Do not start it: another machine may have taken it too. \
                           Call take again to wait until it is sure.";

#[derive(Deserialize, JsonSchema)]
pub struct Plan {
    /// Default: show. Without an id, take picks a ready task, and done and drop mean the one that you hold.
    #[serde(default)]
    #[schemars(extend("enum" = ["show", "add", "take", "done", "drop"], "default" = "show"))]
    action: String,
    id: Option<String>,
    /// For add: what is to be done, in at most 500 characters.
    #[serde(default)]
    text: String,
    /// For add: the ids of tasks that must be done first.
    #[serde(default)]
    after: Vec<String>,
    /// For add: what it will change, from the root of the repository.
    #[serde(default)]
    files: Vec<PathBuf>,
    /// For take: also if someone else has it. Only when the user says so.
    #[serde(default)]
    force: bool,
    #[serde(flatten)]
    place: Place,
}

impl Plan {
    pub fn call(self, cancelled: &CancellationToken) -> Result<Value> {
        let Self {
            action,
            id,
            text,
            after,
            files,
            force,
            place,
        } = self;
        compose::for_plan(place.repository()?)?;
        let verb = match action.as_str() {
            "" | "show" => {
                let mut plan = place.ask(ShowPlan {
                    caller: place.caller(),
                })?;
                plan.tasks.sort_by_key(|task| task.standing);
                let mut document = shorten(json!(plan), "tasks", MAX_TASKS);
                document["tally"] = tally(&plan.tasks).into();
                return Ok(document);
            }
            "add" => {
                let task = NewTask {
                    text: compose::task_text(&text)?,
                    after: after.into_iter().map(After::Id).collect(),
                    files: place.paths(&files)?,
                    line: None,
                    rest_in: None,
                };
                return Ok(json!(place.ask(AddTask(task))?));
            }
            "take" => Verb::Take { force },
            "done" => Verb::Done,
            "drop" => Verb::Drop,
            other => bail!(
                Error::invalid(format!("no action is named {other:?}"))
                    .hint("Use show, add, take, done or drop.")
            ),
        };
        let id = id.filter(|id| !id.is_empty());
        let is_any_take = id.is_none() && matches!(verb, Verb::Take { .. });
        let moved = place.ask(MoveTask {
            caller: place.caller(),
            verb,
            id,
        })?;
        // A client that has cancelled the call never learns which task it got, so nobody would do it.
        if is_any_take && cancelled.is_cancelled() && !moved.task.provisional {
            place.ask(MoveTask {
                caller: place.caller(),
                verb: Verb::Drop,
                id: Some(moved.task.id.clone()),
            })?;
        }
        let mut document = json!(moved);
        if moved.task.provisional {
            document["next"] = PROVISIONAL.into();
            bail!(Unsure(document));
        }
        Ok(document)
    }
}
