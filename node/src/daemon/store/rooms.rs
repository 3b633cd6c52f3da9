//! Rooms, the checkouts that belong to them, and what their state machines ask us to keep.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use presence_proto::identity::MachineKey;
use presence_proto::room::{Own, RosterChanges, Stored};
use presence_repo::git::{RemoteChoice, Repository};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, json};
use crate::settings::RoomSettings;

fn mutes_fact(root: &Path) -> String {
    format!("mutes in {}", root.display())
}

fn shares_fact(room: &str) -> String {
    format!("shares in {room}")
}

impl Store {
    pub fn rooms(&self) -> Result<Vec<(String, RoomSettings)>> {
        self.query("SELECT json_array(room, json(settings)) FROM rooms", ())
    }

    pub fn settings(&self, room: &str) -> Result<Option<RoomSettings>> {
        Ok(self
            .query("SELECT settings FROM rooms WHERE room = ?1", [room])?
            .pop())
    }

    /// The room to which `up --remote` sent the repositories of `origin`, if it sent them anywhere.
    pub fn adopter(&self, origin: &str) -> Result<Option<(String, RemoteChoice)>> {
        let sql = "SELECT json_array(room, settings -> 'adopted') FROM rooms WHERE settings -> 'adopted' != '{}'";
        let adopters: Vec<(String, BTreeMap<String, RemoteChoice>)> = self.query(sql, ())?;
        Ok(adopters
            .into_iter()
            .find_map(|(room, mut adopted)| Some((room, adopted.remove(origin)?))))
    }

    /// The room that lists `address` in its settings.
    pub fn room_at(&self, address: &str) -> Result<Option<String>> {
        let sql = "SELECT json_quote(room) FROM rooms, json_each(settings, '$.addresses') WHERE value = ?1";
        Ok(self.query(sql, [address])?.pop())
    }

    pub fn room_of(&self, root: &Path) -> Result<Option<String>> {
        Ok(self
            .query(
                "SELECT json_quote(room) FROM checkouts WHERE root = ?1",
                [root.to_string_lossy()],
            )?
            .pop())
    }

    /// Whether the checkout at `root` belongs to a room that is up.
    pub fn is_up_in(&self, root: &Path) -> Result<bool> {
        let sql = "SELECT 'true' FROM checkouts JOIN rooms USING (room) WHERE root = ?1 AND settings ->> 'up'";
        Ok(!self
            .query::<bool>(sql, [root.to_string_lossy()])?
            .is_empty())
    }

    pub fn has_joined(&self, room: &str) -> Result<bool> {
        let sql = "SELECT 'true' FROM rooms WHERE room = ?1 AND own ->> 'accepted'";
        Ok(!self.query::<bool>(sql, [room])?.is_empty())
    }

    /// This machine's key in each room that it has joined, with that room.
    pub fn keys(&self) -> Result<BTreeMap<MachineKey, String>> {
        let sql = "SELECT json_array(json(own), room) FROM rooms WHERE own ->> 'accepted'";
        Ok(self
            .query::<(Own, String)>(sql, ())?
            .into_iter()
            .map(|(own, room)| (own.identity().key(), room))
            .collect())
    }

    pub fn save_settings(&self, room: &str, settings: &RoomSettings) -> Result<()> {
        let sql = "INSERT INTO rooms (room, settings) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET settings = ?2";
        self.execute(sql, (room, json(settings)?)).map(drop)
    }

    pub fn checkouts(&self, room: &str) -> Result<Vec<Repository>> {
        self.query("SELECT body FROM checkouts WHERE room = ?1", [room])
    }

    pub fn save_checkout(&self, room: &str, repository: &Repository) -> Result<()> {
        let root = repository.root.to_string_lossy();
        self.execute(
            "REPLACE INTO checkouts VALUES (?1, ?2, ?3)",
            (root, room, json(repository)?),
        )
        .map(drop)
    }

    /// What is muted in a checkout.
    pub fn mutes<T: DeserializeOwned + Default>(&self, root: &Path) -> Result<T> {
        self.json_fact(&mutes_fact(root))
    }

    pub fn save_mutes(&self, root: &Path, mutes: &impl Serialize) -> Result<()> {
        self.execute(
            "REPLACE INTO facts VALUES (?1, ?2)",
            (mutes_fact(root), json(mutes)?),
        )
        .map(drop)
    }

    /// What this machine has shared in a room.
    pub fn shares<T: DeserializeOwned + Default>(&self, room: &str) -> Result<T> {
        self.json_fact(&shares_fact(room))
    }

    pub fn save_shares(&self, room: &str, shares: &impl Serialize) -> Result<()> {
        self.set_fact(&shares_fact(room), &json(shares)?)
    }

    fn json_fact<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        Ok(self
            .query("SELECT value FROM facts WHERE name = ?1", [name])?
            .pop()
            .unwrap_or_default())
    }

    pub fn remove_checkout(&self, root: &Path) -> Result<()> {
        self.execute("DELETE FROM facts WHERE name = ?1", [mutes_fact(root)])?;
        self.execute(
            "DELETE FROM checkouts WHERE root = ?1",
            [root.to_string_lossy()],
        )
        .map(drop)
    }

    /// The rooms that have something to do without being asked.
    pub fn active_rooms(&self) -> Result<Vec<String>> {
        self.query(
            "SELECT json_quote(room) FROM rooms WHERE settings ->> 'up' OR own ->> 'owes_goodbye'
             UNION SELECT json_quote(room) FROM sessions WHERE ended_at IS NULL",
            (),
        )
    }

    pub fn protocol_state(&self, room: &str) -> Result<Stored> {
        Ok(Stored {
            own: self
                .query(
                    "SELECT own FROM rooms WHERE room = ?1 AND own IS NOT NULL",
                    [room],
                )?
                .pop(),
            refs: self
                .query("SELECT body FROM refs WHERE room = ?1", [room])?
                .into_iter()
                .collect(),
            members: self
                .query("SELECT body FROM members WHERE room = ?1", [room])?
                .into_iter()
                .collect(),
            journal: self.journal(room)?,
            plan: self.plan(room)?,
        })
    }

    pub fn save_own(&self, room: &str, own: &Own) -> Result<()> {
        self.execute(
            "UPDATE rooms SET own = ?2 WHERE room = ?1",
            (room, json(own)?),
        )
        .map(drop)
    }

    pub fn save_roster(&self, room: &str, changes: &RosterChanges) -> Result<()> {
        self.transaction(|| {
            for (name, entry) in &changes.refs {
                match entry {
                    Some(entry) => self.execute(
                        "REPLACE INTO refs VALUES (?1, ?2, ?3)",
                        (room, &name.0, json(&(name, entry))?),
                    ),
                    None => self.execute(
                        "DELETE FROM refs WHERE room = ?1 AND name = ?2",
                        (room, &name.0),
                    ),
                }?;
            }
            for (key, member) in &changes.members {
                match member {
                    Some(member) => self.execute(
                        "REPLACE INTO members VALUES (?1, ?2, ?3)",
                        (room, key.to_string(), json(&(key, member))?),
                    ),
                    None => self.execute(
                        "DELETE FROM members WHERE room = ?1 AND key = ?2",
                        (room, key.to_string()),
                    ),
                }?;
            }
            Ok(())
        })
    }
}
