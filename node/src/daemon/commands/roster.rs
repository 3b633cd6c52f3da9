//! `members`, `forget` and `prune`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use presence_proto::label::RefName;
use presence_proto::publication::CommitId;
use presence_proto::release::Release;
use presence_proto::room::{GitErrorKind, Input, Left, Origin, Status};
use presence_proto::text::Name;
use presence_system::error::Error;
use presence_system::{now, shell_word};

use super::Context;
use crate::api::{Member, Members, Pruned, SCHEMA, Standing};
use crate::daemon::room::LiveRoom;
use crate::views::quoting::address;

struct Row {
    name: RefName,
    commit: CommitId,
    member: Member,
}

fn rows(room: &LiveRoom) -> Vec<Row> {
    let now = now();
    let us = room.protocol.name();
    let machines: BTreeMap<_, _> = room
        .protocol
        .machines(now)
        .map(|machine| (machine.name, machine))
        .collect();
    let row = |(name, commit, changed_at): (&RefName, &CommitId, _)| {
        let machine = machines.get(name);
        let local = *name == us && room.protocol.own().accepted();
        let (standing, key, visibility) = match (
            machine.map(|machine| machine.origin),
            room.protocol.lapsed_key(name),
        ) {
            _ if local => (
                Standing::Member,
                Some(room.protocol.own().identity().key()),
                Some(room.settings.visibility),
            ),
            (Some(Origin::Signed { key, visibility }), _) => {
                (Standing::Member, Some(key), Some(visibility))
            }
            (Some(Origin::Harnery(_)), _) => (Standing::Harnery, None, None),
            (None, Some(key)) => (Standing::Lapsed, Some(key), None),
            (None, None) => (Standing::Unreadable, None, None),
        };
        let status = match machine {
            Some(machine) => machine.status,
            None if local && room.settings.up => Status::Live,
            None => Status::Offline,
        };
        let mut release = machine.and_then(|machine| machine.release());
        if local && release.is_none() {
            release = Some(Release::CURRENT);
        }
        let member = Member {
            machine: name.to_string(),
            local,
            standing,
            key: key.map(|key| key.to_string()),
            key_changed: machine.is_some_and(|machine| machine.key_changed),
            visibility,
            status,
            age_secs: now.since(changed_at).as_secs(),
            version: release.map(|release| release.to_string()),
        };
        Row {
            name: name.clone(),
            commit: commit.clone(),
            member,
        }
    };
    room.protocol.refs().map(row).collect()
}

/// A machine's refs may hold the only copy of what it has left for the others.
fn refuse_removal(room: &LiveRoom, name: &RefName) -> Option<Error> {
    let (left, way_to_save) = match room.protocol.left_by(name, now())? {
        Left::Share => (
            "a share, which may be the only copy of that work",
            format!(
                "Save it with `presence diff {} > FILE`.",
                shell_word(&address("", &name.0))
            ),
        ),
        Left::Message => (
            "a message that is open, or that may not have reached its address",
            "`presence board` shows those that are not private.".into(),
        ),
        Left::Sealed => (
            "messages, shares or tasks that this machine has no key to",
            "A member who joined before it fell silent can read them.".into(),
        ),
    };
    let command = format!("presence forget {} --force", shell_word(&name.0));
    let error = Error::refused(format!("{name} is kept, since it has left {left}"));
    Some(error.hint(format!(
        "{way_to_save} To remove it all the same, run `{command}`."
    )))
}

impl Context<'_> {
    pub(super) async fn members(&self) -> Members {
        let late = self.look(false).await;
        let room = self.room.read();
        let view = room.view();
        let skew = view.skew_warnings(|skipped| !skipped.is_nothing());
        let warnings = view
            .git_problem()
            .into_iter()
            .chain(late)
            .chain(skew)
            .collect();
        Members {
            schema: SCHEMA,
            relays: view.summary().relays,
            members: rows(&room).into_iter().map(|row| row.member).collect(),
            warnings,
        }
    }

    pub(super) async fn forget(&self, machine: &str, force: bool) -> Result<Member> {
        self.sync(Input::Fetch).await?;
        let machine = machine.trim_start_matches('@');
        let mut rows = rows(&self.room.read());
        let exact = rows
            .iter()
            .position(|row| row.member.machine == machine || row.name.0 == machine);
        let Some(index) = exact.or_else(|| {
            rows.iter()
                .position(|row| row.name.0 == machine.to_lowercase())
        }) else {
            bail!(
                Error::not_found(format!("no machine here is called {}", Name::new(machine)))
                    .hint("`presence members` lists them.")
            );
        };
        let row = rows.swap_remove(index);
        ensure!(
            !row.member.local,
            Error::refused(format!("{} is this machine", row.name))
                .hint("To stop publishing, run `presence down`.")
        );
        if !force && let Some(refusal) = refuse_removal(&self.room.read(), &row.name) {
            bail!(refusal);
        }
        self.remove(std::slice::from_ref(&row)).await?;
        Ok(row.member)
    }

    pub(super) async fn prune(&self, older_than: Duration, delete: bool) -> Result<Pruned> {
        self.sync(Input::Fetch).await?;
        let mut rows = rows(&self.room.read());
        rows.retain(|row| {
            !row.member.local
                && row.member.status != Status::Live
                && row.member.age_secs >= older_than.as_secs()
        });
        let mut warnings = Vec::new();
        rows.retain(|row| {
            let refusal = refuse_removal(&self.room.read(), &row.name);
            warnings.extend(refusal.as_ref().map(Error::to_string));
            refusal.is_none()
        });
        if delete && !rows.is_empty() {
            self.remove(&rows).await?;
        }
        // A machine's ref may have been deleted by hand, or without its share ref.
        let mut orphans = self
            .room
            .machines_with_share_refs()
            .await
            .map_err(|error| self.git_error(&error))?;
        orphans.retain(|name| {
            self.room
                .read()
                .protocol
                .refs()
                .all(|(member, ..)| member != name)
        });
        if delete && !orphans.is_empty() {
            self.room
                .delete_share_refs(&orphans)
                .await
                .map_err(|error| self.git_error(&error))?;
        }
        Ok(Pruned {
            schema: SCHEMA,
            deleted: delete,
            refs: rows.into_iter().map(|row| row.member).collect(),
            orphaned_shares: orphans.iter().map(RefName::to_string).collect(),
            warnings,
        })
    }

    /// Returns once our next change is under a key that the removed machines never had.
    async fn remove(&self, rows: &[Row]) -> Result<()> {
        let refs: Vec<_> = rows
            .iter()
            .map(|row| (row.name.clone(), row.commit.clone()))
            .collect();
        if let Err(error) = self.room.remove_refs(&refs).await {
            self.sync(Input::Fetch).await?;
            bail!(match error.kind {
                GitErrorKind::StaleLease => {
                    Error::remote(
                        "a machine published while its ref was being deleted, so that ref was kept",
                    )
                    .hint("Run the command again.")
                }
                _ => self.git_error(&error),
            });
        }
        self.publish(false).await.map(drop)
    }
}
