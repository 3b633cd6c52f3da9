//! `up`, `down`, `publish` and `fetch`.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use presence_proto::label::RefName;
use presence_proto::room::{Input, Status};
use presence_proto::state::Visibility;
use presence_proto::text::Line;
use presence_repo::git::{Environment, Repository};
use presence_system::now;

use super::{Context, compared_list};
use crate::api::{Joined, RoomSummary, Synced};
use crate::daemon::Daemon;
use crate::daemon::registry::Asker;
use crate::daemon::room::{LiveRoom, RoomHandle};
use crate::decisions::checkouts::Checkout;
use crate::decisions::documents::Viewpoint;
use crate::sessions::EndReason;
use crate::settings::{Files, Flags, RoomSettings};

/// This is long enough to link over a slow network, or to learn that the relay is not there.
pub(super) const RELAY_TIMEOUT: Duration = Duration::from_secs(12);
/// Peers that are there answer well within this, and `up` can then say that they are live.
const PEER_TIMEOUT: Duration = Duration::from_millis(500);

impl Daemon {
    /// Works out again where the repository leads, and with `--remote` sends it elsewhere.
    pub(super) async fn room_to_join(
        &self,
        repository: &Repository,
        remote: Option<&str>,
        environment: &Environment,
    ) -> Result<RoomHandle> {
        // A broken settings file is refused before anything changes.
        Files::load(&self.home, &repository.root)?;
        self.rooms.forget_place(&repository.root);
        let find_place = || {
            self.rooms
                .find_place(repository, remote, Asker::User, environment)
        };
        let place = find_place().await?;
        let room = self
            .rooms
            .room(place.room.as_ref().map_err(Clone::clone)?, environment)?;
        let may_be_known =
            !room.read().protocol.own().accepted() && !self.rooms.store().keys()?.is_empty();
        let needs_probe = may_be_known || remote.is_some();
        let route = match &place.route {
            Some(route) if needs_probe => route,
            _ => {
                return self.rooms.enter(repository, environment).await;
            }
        };
        let probed = room
            .probe(room.access_by(&repository.root, route, environment).await?)
            .await;
        let refs = probed.map_err(|error| {
            let error = room.read().view().git_error(&error);
            if remote.is_some() {
                error.then("Meanwhile nothing was changed.")
            } else {
                error
            }
        })?;
        let room = if may_be_known {
            self.rooms
                .recognise(room, &refs, repository, route, environment)
                .await?
        } else {
            room
        };
        if remote.is_none() {
            return self.rooms.enter(repository, environment).await;
        }
        // The address may lead to another room by now.
        let place = find_place().await?;
        let id = room.read().id.clone();
        for left in self.rooms.adopt(&place, &id, &route.choice, environment)? {
            let (is_up, serves_others) = {
                let left = left.read();
                (left.settings.up, !left.settings.adopted.is_empty())
            };
            if is_up && !serves_others {
                // The old room is left now, while the checkout still leads there. An error is
                // ignored, since a remote that has refused us cannot be told.
                _ = self
                    .down(&Context::new(left, repository, environment))
                    .await;
            }
        }
        self.rooms.bind(&room, repository, &place);
        Ok(room)
    }

    pub(super) async fn up(
        &self,
        context: &Context<'_>,
        flags: Flags,
        reset: bool,
    ) -> Result<Joined> {
        let room = &context.room;
        let files = Files::load(&self.home, context.root)?;
        let mut earlier = room.read().settings.clone();
        if reset {
            earlier.reset();
        }
        let outranked_now = flags.outranked(&files);
        let settings = earlier.resolve(flags, &files, context.environment)?;
        room.log_in_anew_if_turned_away().await;
        room.update(|room| {
            room.use_credentials_of(context.environment);
            room.settings.git_timeout = settings.git_timeout;
        });
        let fetched = room.sync(Input::Fetch).await;
        // A machine chooses its ref's name by the others, so it cannot join without seeing them.
        if let Err(error) = &fetched
            && !room.read().protocol.own().accepted()
        {
            bail!(context.git_error(error));
        }
        // The `exclude` patterns in the settings files now replace all that were collected since
        // the last `up`.
        let settings = RoomSettings {
            up: true,
            kept_private: BTreeSet::new(),
            ..settings
        };
        let was_private = room.read().settings.kept_private.clone();

        let label = RefName::from_label(&settings.label);
        // The endpoint and the scan come first, so that one push carries card, addresses and work.
        room.update(|room| {
            room.reload_policies();
            room.store_settings(settings)?;
            let roots: Vec<_> = room.checkouts.keys().cloned().collect();
            for root in roots {
                room.watch_checkout(&root);
            }
            anyhow::Ok(())
        })?;
        self.rooms.mark_up();
        tokio::join!(
            room.until(LiveRoom::links_are_current),
            context.await_scan()
        );
        room.work_is_published().await;
        room.update(|room| {
            room.input(Input::Attention);
            room.input(Input::Settings(room.settings.for_protocol()));
        });
        // The credentials are not renewed for this push, or a user who has just declined a login
        // would be asked twice.
        let published = room.sync(Input::Publish).await;
        context.sync_store().await?;
        let is_reader = room.read().view().is_reader();
        if !is_reader {
            if !room.read().protocol.own().accepted() {
                published.map_err(|error| {
                    context
                        .git_error(&error)
                        .then("Until then this machine only reads what is not sealed.")
                })?;
            }
            context.await_links().await;
        }
        let mut list = compared_list(room, Viewpoint::of(context.root)).await;
        let room = room.read();
        let label_taken = if room.protocol.name() == label {
            None
        } else {
            Some(label.to_string())
        };
        let view = room.view();
        if let Some(refusal) = view.refusal_of_reader() {
            list.warnings.push(view.git_error(refusal).to_string());
        }
        list.warnings.extend(privacy_warnings(&room, &was_private));
        let outranked = room.settings.flags.outranked(&files);
        for key in outranked {
            if !outranked_now.contains(&key) {
                list.warnings.push(format!("`{key}` in the settings is ignored, since an earlier `up` was given another. Run `presence up --reset`."));
            }
        }
        Ok(Joined {
            list,
            sealed_because: reason_to_seal(&room),
            label_taken,
        })
    }

    pub(super) async fn down(&self, context: &Context<'_>) -> Result<RoomSummary> {
        context.room.update(|room| {
            room.configure(RoomSettings {
                up: false,
                ..room.settings.clone()
            })?;
            room.unwatch_checkouts();
            room.sessions.end_where(|_| Some(EndReason::Down), now())
        })?;
        self.rooms.mark_up();
        context.room.work_is_published().await;
        context
            .room
            .update(|room| room.use_credentials_of(context.environment));
        let is_ephemeral = context.room.read().settings.flags.ephemeral;
        // A CI job's checkout is deleted with the job, so its share is the only copy of that work.
        let withdrawn = context.room.withdraw_shares(|_| !is_ephemeral).await;
        let published = context.sync(Input::Publish).await;
        let removed = if is_ephemeral && published.is_ok() {
            context.room.remove_own_ref().await
        } else {
            Ok(())
        };
        if !self.rooms.is_any_up() {
            self.rooms.close_ssh_connections().await;
        }
        let unsaid = "publishing has stopped, but peers have not been told";
        let left = "an encrypted share is still on the remote until you run `presence down` again";
        published.context(if withdrawn.is_ok() {
            unsaid.into()
        } else {
            format!("{unsaid}, and {left}")
        })?;
        withdrawn.with_context(|| format!("publishing has stopped, but {left}"))?;
        removed
            .map_err(|error| context.git_error(&error))
            .context("publishing has stopped, but our ref is still there")?;
        Ok(context.room.read().view().summary())
    }
}

/// Why a machine that was given neither `--open` nor `--sealed` is sealed, if it is.
fn reason_to_seal(room: &LiveRoom) -> Option<String> {
    if room.settings.flags.visibility.is_some() || room.settings.visibility == Visibility::Open {
        return None;
    }
    let is_asked = room.checkouts.values().any(Checkout::asks_to_seal);
    let reason = if is_asked {
        "the settings say `sealed = true`"
    } else {
        "that is the default"
    };
    Some(reason.into())
}

/// The warnings that only `up` gives, since that is where the user decides what is published.
fn privacy_warnings(room: &LiveRoom, was_private: &BTreeSet<String>) -> Vec<String> {
    let view = room.view();
    let mut warnings: Vec<_> = view.harnery_hint().into_iter().collect();
    let dropped: Vec<_> = was_private
        .difference(&room.settings.kept_private)
        .map(|pattern| format!("{pattern:?}"))
        .collect();
    if !dropped.is_empty() {
        warnings.push(format!(
            "no settings file here excludes {} any more, so those paths are published. To keep them private on every branch, add them to `exclude` in {}.",
            Line::from(dropped.join(", ")),
            room.services.home.config_file().display()
        ));
    }
    warnings
}

impl Context<'_> {
    /// Gives relays and peers the time to answer, so that `up` can say who is there.
    async fn await_links(&self) {
        let relays_answered = |room: &LiveRoom| {
            room.linking.status.error.is_some()
                || room.linking.status.relays.len() >= room.settings.relays.len()
        };
        let peers_answered = |room: &LiveRoom| {
            let may_link = room.settings.direct || !room.settings.relays.is_empty();
            let has_unlinked = room
                .protocol
                .machines(now())
                .any(|machine| machine.status == Status::Recent);
            !(room.protocol.is_fetching() || (may_link && has_unlinked))
        };
        self.room.until_or(RELAY_TIMEOUT, relays_answered).await;
        self.room.until_or(PEER_TIMEOUT, peers_answered).await;
    }

    pub(super) async fn publish(&self, force: bool) -> Result<Synced> {
        self.room.update(LiveRoom::end_overdue_sessions);
        self.room.work_is_published().await;
        let is_up = self.room.read().settings.up;
        let has_news = self.room.read().protocol.has_unpushed();
        if !is_up && !has_news {
            return Ok(Synced::Skipped {
                reason: "not up; run `presence up` first".into(),
            });
        }
        if !force && !has_news {
            return Ok(Synced::Skipped {
                reason: "unchanged".into(),
            });
        }
        self.sync(Input::Publish).await?;
        let room = self.room.read();
        let name = room.protocol.name();
        let sha = room
            .protocol
            .refs()
            .find(|(found, ..)| **found == name)
            .map(|(_, commit, _)| commit.0.clone());
        Ok(Synced::Published {
            machine: name.to_string(),
            agents: room.sides.local_sessions().len(),
            sha: sha.unwrap_or_default(),
        })
    }

    pub(super) async fn fetch(&self) -> Result<Synced> {
        self.sync(Input::Fetch).await?;
        self.compare_with_fresh_branches().await;
        Ok(Synced::Fetched)
    }
}
