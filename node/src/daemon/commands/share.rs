//! `share`, and its `--withdraw`.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use presence_proto::room::Input;
use presence_proto::share::{MAX_SHARES, Notice, Seal};
use presence_proto::text::RepoPath;
use presence_repo::git::RemoteChoice;
use presence_repo::patch::{LeftOut, Offer, Offered};
use presence_repo::paths::is_within;
use presence_system::error::Error;
use presence_system::{memory, now};
use rand::rand_core::UnwrapErr;
use rand::rngs::SysRng;
use tokio::task::spawn_blocking;

use super::Context;
use crate::api::{SCHEMA, Shared, Withdrawn, request};
use crate::daemon::room::LiveRoom;
use crate::decisions::overlap::SideId;
use crate::decisions::shares::{Share, fingerprint};
use crate::sessions::LocalSession;
use crate::views::render;

impl Context<'_> {
    pub(super) async fn share(
        &self,
        request::Share { caller, paths }: request::Share,
    ) -> Result<Shared> {
        self.room.update(|room| {
            room.reload_policies();
            room.use_credentials_of(self.environment);
        });
        may_share(&self.room.read(), self.root)?;
        // The fetch also brings newcomers, who can read the share only once we have granted them our key.
        let mut warnings = self.compare_now(true).await;
        let offer = offer(&self.room.read(), self.root, paths.clone())?;
        let unresolved = offer
            .snapshot
            .unresolved
            .iter()
            .find(|path| is_within(path, &paths));
        if let Some(path) = unresolved {
            warnings.push(format!("{path} is shared with the conflict that git has left in it. Resolve that, and share again."));
        }
        let gate = self.room.read().gate.clone();
        let taken_at = now();
        let make = move || {
            // The fingerprint is taken before the files are read, so that a save in between makes
            // the share count as behind.
            let fingerprint = fingerprint(&offer.snapshot, &offer.scope);
            let offered = offer.make(|path| gate.hides(path))?;
            let sealed = Seal::close(&offered.patch.bytes(), &mut UnwrapErr(SysRng));
            anyhow::Ok((offered, sealed, fingerprint))
        };
        let (
            Offered {
                parent,
                patch,
                traces,
                left_out,
            },
            (seal, ciphertext),
            fingerprint,
        ) = spawn_blocking(make).await??;
        ensure!(!patch.files.is_empty(), nothing_to_share(&paths, &left_out));

        let mut notice = Notice::default();
        {
            let room = self.room.read();
            let checkout = room
                .checkouts
                .get(self.root)
                .context("this checkout is gone")?;
            notice.checkout = checkout.id.clone();
            notice.session = caller
                .session(&room.sessions, self.root)
                .map(LocalSession::reference);
            notice.branch = room
                .snapshot(self.root)
                .and_then(|snapshot| snapshot.branch.as_deref().map(Into::into));
        }
        let summary = patch.summary();
        let bytes = patch.files.iter().map(|file| file.text.len()).sum();
        notice.parent = parent.to_string().into();
        notice.taken_at = taken_at;
        notice.seal = seal;
        notice.files = summary.len() as u32;
        notice.bytes = bytes as u32;
        let id = SideId::Here(notice.checkout.clone());
        let share = Share {
            notice,
            root: self.root.into(),
            scope: paths,
            traces,
            fingerprint,
        };
        let replaced = self
            .room
            .read()
            .shares
            .by_checkout
            .contains_key(&share.notice.checkout);
        self.room
            .push_share(share, &ciphertext)
            .await
            .context("nothing was shared")?;
        drop((patch, ciphertext));
        memory::trim();

        if let Err(error) = self.sync(Input::Publish).await {
            warnings.push(format!(
                "members that have no link to this machine are not told yet: {error}"
            ));
        }
        let room = self.room.read();
        let listed = room.sides.shared.listed(&id, &room.protocol.name(), now());
        let with = listed.map_or_else(
            || format!("@{}", room.protocol.name()),
            |listed| listed.with,
        );
        Ok(Shared {
            schema: SCHEMA,
            with,
            files: summary,
            left_out,
            bytes,
            replaced,
            warnings,
        })
    }

    /// In a checkout without a share, this withdraws the shares of checkouts that are gone, since
    /// no command can be run there. Such a share may be the only copy of its work, so it is never
    /// withdrawn together with this checkout's own.
    pub(super) async fn withdraw(&self) -> Result<Withdrawn> {
        self.room
            .update(|room| room.use_credentials_of(self.environment));
        let has_own = self
            .room
            .read()
            .shares
            .by_checkout
            .values()
            .any(|share| share.root == self.root);
        let should_withdraw = |share: &Share| {
            if has_own {
                share.root == self.root
            } else {
                !share.root.exists()
            }
        };
        let withdrawn = self.room.withdraw_shares(should_withdraw).await;
        let withdrawn = withdrawn
            .context("the share is withdrawn, but its encrypted copy is still on the remote")?;
        self.publish(false).await?;
        Ok(Withdrawn {
            schema: SCHEMA,
            withdrawn,
        })
    }
}

fn may_share(room: &LiveRoom, root: &Path) -> Result<()> {
    let refusal = |cause: &str| Error::refused(format!("nothing was shared, since {cause}"));
    room.view().ensure_may_push("nothing was shared")?;
    ensure!(
        room.settings.up && room.protocol.own().accepted(),
        refusal("this machine has not joined the room").hint("Run `presence up` first.")
    );
    if let Some(problem) = room
        .checkouts
        .values()
        .find_map(|checkout| checkout.policy.as_ref().err())
    {
        bail!(
            refusal("a settings file, which may keep paths private, cannot be read")
                .because(problem)
        );
    }
    ensure!(
        room.shares.besides(root).count() < MAX_SHARES,
        refusal(&format!(
            "{MAX_SHARES} other checkouts of this machine have a share, which is the limit"
        ))
        .hint("Run `presence share --withdraw` in one of them.")
    );
    Ok(())
}

fn offer(room: &LiveRoom, root: &Path, scope: Vec<RepoPath>) -> Result<Offer> {
    let checkout = room.checkouts.get(root);
    let Some(snapshot) = checkout.and_then(|checkout| checkout.snapshot.clone()) else {
        bail!(
            Error::system("this checkout has not been read yet")
                .hint("`presence doctor` says why, or try again.")
        );
    };
    // A commit that is only on another remote, such as a fork, may be out of the readers' reach.
    let prefix = match checkout
        .and_then(|checkout| checkout.route.as_ref())
        .map(|route| &route.choice)
    {
        Some(RemoteChoice::Name(name)) => format!("{name}/"),
        _ => String::new(),
    };
    let inventory = room.pushed.inventory(root);
    let pushed = inventory
        .iter()
        .flat_map(|inventory| &inventory.branches)
        .filter(|branch| branch.name.starts_with(&prefix));
    Ok(Offer {
        snapshot,
        scope,
        pushed: pushed.map(|branch| branch.tip).collect(),
        branches: inventory.map(|inventory| inventory.objects.clone()),
        bytes_in_use: room
            .shares
            .besides(root)
            .map(|notice| notice.bytes as usize)
            .sum(),
    })
}

fn nothing_to_share(scope: &[RepoPath], left_out: &[LeftOut]) -> Error {
    let place = if scope.is_empty() {
        "this checkout has"
    } else {
        "those paths have"
    };
    let error = Error::not_found(format!(
        "nothing was shared, since {place} no change that is not pushed"
    ));
    match (render::left_out(left_out).first(), scope) {
        (Some(sentence), _) => Error::refused("nothing was shared").because(sentence),
        (None, []) => error.hint("Others can read pushed work with `presence diff` already."),
        (None, _) => error.hint("Check their spelling, and that git does not ignore them."),
    }
}
