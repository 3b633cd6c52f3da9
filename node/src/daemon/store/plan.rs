//! A room's plan, with one row for each task.

use anyhow::Result;
use presence_proto::plan::{PlanChanges, StoredPlan};

use super::{Store, json};

impl Store {
    pub(super) fn plan(&self, room: &str) -> Result<StoredPlan> {
        Ok(self
            .query("SELECT body FROM plan WHERE room = ?1", [room])?
            .into_iter()
            .collect())
    }

    pub fn save_plan(&self, room: &str, changes: &PlanChanges) -> Result<()> {
        self.transaction(|| {
            for (id, history) in changes {
                let task = id.to_string();
                match history {
                    Some(history) => self.execute(
                        "REPLACE INTO plan VALUES (?1, ?2, ?3)",
                        (room, task, json(&(id, history))?),
                    ),
                    None => self.execute(
                        "DELETE FROM plan WHERE room = ?1 AND task = ?2",
                        (room, task),
                    ),
                }?;
            }
            Ok(())
        })
    }
}
