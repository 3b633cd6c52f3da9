//! The checks of `doctor` that need the daemon. Each really tries what it reports on.

use std::collections::BTreeMap;
use std::time::Duration;

use presence_proto::label::RefName;
use presence_proto::release::Release;
use presence_proto::room::{GitErrorKind, Input, Status};
use presence_repo::keep::Look;
use presence_system::first_of;
use presence_system::{System, now};
use tokio::task::spawn_blocking;
use url::Url;

use super::join::RELAY_TIMEOUT;
use super::{Context, local_network};
use crate::api::{Check, Outcome, RelayState, RelaySummary};
use crate::daemon::room::LiveRoom;

/// With this many machines, their shared limit on pushes makes git slow, and Presence crowds out
/// real work on the host.
const CROWDED_ROOM: usize = 20;
/// Presence copes with any skew, but Harnery hides a ref that looks 15 minutes old.
const MAX_SKEW: Duration = Duration::from_secs(120);

const MAX_NAMES: usize = 8;

impl Context<'_> {
    pub(super) async fn doctor(&self) -> Vec<Check> {
        let mut checks = self.check_git().await;
        self.room
            .until_or(RELAY_TIMEOUT, |room| {
                !room.protocol.may_link()
                    || room.linking.status.relays.len() >= room.settings.relays.len()
            })
            .await;
        checks.extend(self.check_kept().await);
        let room = self.room.read();
        checks.extend(check_relays(&room));
        checks.extend(check_local_network(&room));
        checks.extend([
            check_clock(&room),
            check_label(&room),
            check_versions(&room),
        ]);
        let view = room.view();
        if let Some(hint) = view.harnery_hint() {
            checks.push(Check::new("harnery", Outcome::Warn, hint));
        }
        for warning in view.skew_warnings(|skipped| !skipped.is_nothing()) {
            checks.push(Check::new("versions", Outcome::Warn, warning));
        }
        for warning in view.ignored_keys() {
            checks.push(Check::new("settings", Outcome::Warn, warning));
        }
        for warning in view.local_warnings() {
            checks.push(Check::new("local", Outcome::Fail, warning));
        }
        checks
    }

    async fn check_kept(&self) -> Option<Check> {
        if !self.room.read().checkouts.get(self.root)?.is_watched {
            return None;
        }
        _ = self
            .room
            .look(
                self.root,
                Look {
                    must_be_sure: true,
                    ..Look::default()
                },
            )
            .await;
        let keeper = self.room.keeper(self.root).lock_owned().await;
        let health = spawn_blocking(move || keeper.health()).await.ok()?;
        let folder = self.room.read().services.home.kept();
        Some(match health {
            Ok(bytes) => {
                let detail = format!(
                    "uncommitted work is kept for `presence restore`, in {} MiB",
                    bytes.div_ceil(1 << 20)
                );
                Check::new(
                    "kept",
                    Outcome::Ok,
                    format!("{detail} under {}", folder.display()),
                )
            }
            Err(gap) => Check::new("kept", Outcome::Warn, gap),
        })
    }

    async fn check_git(&self) -> Vec<Check> {
        self.room.log_in_anew_if_turned_away().await;
        let (remote, is_up) = self.room.update(|room| {
            room.use_credentials_of(self.environment);
            (room.view().remote.to_owned(), room.settings.up)
        });
        let fetched = self.room.sync(Input::Fetch).await;
        let pushed = if is_up && fetched.is_ok() {
            Some(self.room.sync(Input::Publish).await)
        } else {
            None
        };
        let error = fetched
            .as_ref()
            .err()
            .or(pushed.as_ref().and_then(|pushed| pushed.as_ref().err()));
        let unauthenticated = error.filter(|error| error.kind == GitErrorKind::Authentication);
        let fail = |name, error| Check::new(name, Outcome::Fail, self.git_error(error).to_string());
        let active = 1 + self
            .room
            .read()
            .protocol
            .machines(now())
            .filter(|machine| machine.status != Status::Offline)
            .count();
        let upstream_hint = self.room.read().view().upstream_hint();
        let remote_check = match &fetched {
            Err(error) if unauthenticated.is_none() => fail("remote", error),
            _ if active >= CROWDED_ROOM => Check::new(
                "remote",
                Outcome::Warn,
                format!(
                    "{active} machines share the push budget of {remote}. Give Presence a repository of its own with `presence up --remote URL`."
                ),
            ),
            _ => match upstream_hint {
                Some(hint) => Check::new("remote", Outcome::Warn, hint),
                None => Check::new("remote", Outcome::Ok, format!("{remote} answers")),
            },
        };
        let credentials_check = match (unauthenticated, &fetched) {
            (Some(error), _) => fail("credentials", error),
            (None, Ok(())) => Check::new("credentials", Outcome::Ok, "git needs no prompt"),
            (None, Err(_)) => Check::new("credentials", Outcome::Skipped, "needs the remote"),
        };
        let push_check = match &pushed {
            _ if !is_up => Check::new(
                "push",
                Outcome::Fail,
                "this machine publishes nothing here. Run `presence up`.",
            ),
            Some(Ok(())) => Check::new("push", Outcome::Ok, "the remote accepts our ref"),
            Some(Err(error)) if unauthenticated.is_none() => fail("push", error),
            _ => Check::new("push", Outcome::Skipped, "needs the remote and credentials"),
        };
        vec![remote_check, credentials_check, push_check]
    }
}

fn check_relays(room: &LiveRoom) -> Vec<Check> {
    let view = room.view();
    let mut checks: Vec<_> = view.relays().map(|url| check_relay(room, url)).collect();
    if let Some(hint) = view.relay_hint() {
        checks.push(Check::new("relay", Outcome::Warn, hint));
    } else if checks.is_empty() {
        let why_none = if room.settings.relays.is_empty() {
            "none is set; `presence up --relay URL` brings updates within a second"
        } else {
            "needs `presence up`, and the right to push"
        };
        checks.push(Check::new("relay", Outcome::Skipped, why_none));
    }
    checks
}

fn check_relay(room: &LiveRoom, url: &Url) -> Check {
    let view = room.view();
    if let Some(advice) = view.relay_advice(url) {
        return Check::new("relay", Outcome::Fail, advice);
    }
    let RelaySummary {
        url,
        state,
        version,
        ..
    } = view.relay(url);
    if state == RelayState::Connecting {
        let detail = format!("{url} is dialled once the remote accepts our ref");
        return Check::new("relay", Outcome::Skipped, detail);
    }
    let detail = match version {
        Some(version) => format!("linked to {url}, which runs {version}"),
        None => format!("linked to {url}"),
    };
    Check::new("relay", Outcome::Ok, detail)
}

fn check_local_network(room: &LiveRoom) -> Option<Check> {
    let view = room.view();
    let relays: Vec<_> = view.relays().map(|url| view.relay(url).state).collect();
    let wants_direct = room.settings.up && room.settings.direct;
    let peers = room
        .protocol
        .machines(now())
        .filter(|machine| wants_direct && machine.release().is_some());
    let statuses: Vec<_> = peers.map(|machine| machine.status).collect();
    local_network::check(System::NATIVE, &relays, &statuses)
}

/// The other machines, by the version that they run.
fn by_release(room: &LiveRoom) -> BTreeMap<Release, Vec<String>> {
    let mut machines = BTreeMap::<_, Vec<_>>::new();
    for machine in room.protocol.machines(now()) {
        if let Some(release) = machine.release() {
            machines
                .entry(release)
                .or_default()
                .push(machine.name.to_string());
        }
    }
    machines
}

fn check_versions(room: &LiveRoom) -> Check {
    let others = by_release(room)
        .into_iter()
        .map(|(release, names)| format!("; {release} on {}", first_of(&names, MAX_NAMES)));
    Check::new(
        "versions",
        Outcome::Ok,
        format!(
            "{} on this machine{}",
            Release::CURRENT,
            others.collect::<String>()
        ),
    )
}

/// We contact no time server, so the team is the reference.
fn check_clock(room: &LiveRoom) -> Check {
    let machines: Vec<_> = room
        .protocol
        .machines(now())
        .filter(|machine| machine.status != Status::Offline && machine.work.is_some())
        .collect();
    let skewed: Vec<_> = machines
        .iter()
        .filter(|machine| machine.skew() > MAX_SKEW)
        .collect();
    let Some(first) = skewed.first() else {
        return match machines.len() {
            0 => Check::new(
                "clock",
                Outcome::Skipped,
                "no other machine to compare with",
            ),
            _ => Check::new("clock", Outcome::Ok, "agrees with the other machines"),
        };
    };
    // Of two machines that disagree, either may be wrong.
    let outcome = if skewed.len() * 2 > machines.len() {
        Outcome::Fail
    } else {
        Outcome::Warn
    };
    let minutes = first.skew().as_secs() / 60;
    Check::new(
        "clock",
        outcome,
        format!(
            "this clock and that of {} differ by about {minutes} minutes. Turn on network time on both.",
            first.name
        ),
    )
}

fn check_label(room: &LiveRoom) -> Check {
    let label = RefName::from_label(&room.settings.label);
    let name = room.protocol.name();
    let remedy = "Choose your own with PRESENCE_MACHINE and `presence up`.";
    if name != label {
        Check::new(
            "label",
            Outcome::Warn,
            format!("another machine was using {label}, so this one is {name}. {remedy}"),
        )
    } else if matches!(label.0.as_str(), "unknown" | "localhost") {
        Check::new(
            "label",
            Outcome::Warn,
            format!("peers see this machine as {name}. {remedy}"),
        )
    } else {
        Check::new(
            "label",
            Outcome::Ok,
            format!("peers see this machine as {name}"),
        )
    }
}
