//! Finds the other side's work for `diff` and `try`, and fetches it if it is a share.

use anyhow::{Result, bail};
use presence_proto::label::RefName;
use presence_proto::room::Input;
use presence_proto::share::Notice;
use presence_proto::text::{Line, Name, RepoPath};
use presence_repo::branches::{Branch, Inventory};
use presence_repo::git::odb;
use presence_repo::patch;
use presence_repo::patch::Work;
use presence_system::error::{Error, Kind};
use presence_system::{now, shell_word};
use tokio::task::spawn_blocking;

use super::Context;
use crate::api::Located;
use crate::api::request::Locate;
use crate::daemon::room::LiveRoom;
use crate::decisions::overlap::{Candidate, SideId};
use crate::views::quoting::address;

/// Git abbreviates a commit's id no further.
const MIN_ID_CHARS: usize = 7;

enum Place {
    AtHand(Work),
    Share {
        machine: RefName,
        notice: Box<Notice>,
        unpushed: Vec<(RepoPath, bool)>,
        asking: Error,
    },
}

impl Context<'_> {
    pub(super) async fn locate(&self, request: &Locate) -> Result<Located> {
        let mut warnings = self.compare_now(request.refresh).await;
        let mut located = self.fetch_work(request).await;
        // It may have been pushed or shared since we last looked.
        if located
            .as_ref()
            .is_err_and(|error| Kind::of(error) == Kind::NotFound)
        {
            _ = self.sync(Input::Fetch).await;
            warnings = self.compare_now(true).await;
            located = self.fetch_work(request).await;
        }
        let mut located = located.map_err(|error| match self.room.read().view().git_problem() {
            Some(_) if Kind::of(&error) == Kind::NotFound => Error::of(&error)
                .then("The remote cannot be read now, as `presence doctor` explains.")
                .into(),
            _ => error,
        })?;
        if self.lacks_parent(&located).await {
            warnings = self.compare_now(true).await;
            located = self.fetch_work(request).await?;
        }
        Ok(Located {
            warnings,
            ..located
        })
    }

    /// A share builds on a commit that may have been pushed since branches were last fetched.
    async fn lacks_parent(&self, located: &Located) -> bool {
        let patch::Side { work, branches, .. } = &located.side;
        let Work::Shared { parent, .. } = work else {
            return false;
        };
        let Ok(parent) = parent.parse::<gix::ObjectId>() else {
            return false;
        };
        let objects = branches.clone().unwrap_or(self.root.into());
        spawn_blocking(move || odb::open(&objects).is_ok_and(|it| !it.has_object(parent)))
            .await
            .unwrap_or(false)
    }

    async fn fetch_work(&self, request: &Locate) -> Result<Located> {
        let (with, place, id) = self.place(&self.room.read(), request)?;
        let (work, asking) = match place {
            Place::AtHand(work) => (work, None),
            Place::Share {
                machine,
                notice,
                unpushed,
                asking,
            } => {
                let parent = notice.parent.clone();
                (
                    Work::Shared {
                        parent,
                        patch: self.open_share(&machine, *notice).await?,
                        unpushed,
                    },
                    Some(asking),
                )
            }
        };
        let room = self.room.read();
        let inventory = room.pushed.inventory(self.root);
        let trunks = inventory
            .iter()
            .flat_map(|it| &it.branches)
            .filter(|it| it.is_trunk);
        // A trunk's own work is all that we lack of it.
        let is_trunk = trunks
            .clone()
            .any(|trunk| id == SideId::Pushed(trunk.name.clone()));
        let their_base = room
            .sides
            .here()
            .find(|(_, side)| side.id == id)
            .and_then(|(_, it)| it.snapshot.as_ref());
        let trunks = trunks
            .map(|it| it.tip.to_string())
            .chain(their_base.and_then(|it| it.base.clone()));
        let side = patch::Side {
            with,
            work,
            branches: inventory.map(|it| it.objects.clone()),
            trunks: trunks.filter(|_| !is_trunk).collect(),
        };
        Ok(Located {
            side,
            share: room
                .sides
                .shared
                .listed(&id, &room.protocol.name(), now())
                .filter(|_| asking.is_some()),
            asking,
            warnings: Vec::new(),
        })
    }

    /// With the side's name and id.
    fn place(
        &self,
        room: &LiveRoom,
        Locate { with, paths, .. }: &Locate,
    ) -> Result<(String, Place, SideId)> {
        let (typed, inventory) = (
            with.trim(),
            room.pushed.inventory(self.root).map(|it| &**it),
        );
        if let Some(branch) = inventory.and_then(|it| branch_named(it, typed)) {
            let (name, work) = (
                Line::new(&branch.name).to_string(),
                Work::Pushed(branch.tip.to_string().into()),
            );
            return Ok((
                name,
                Place::AtHand(work),
                SideId::Pushed(branch.name.clone()),
            ));
        }
        let found = room.directory().choose(typed, self.root, paths)?;
        let here = room
            .sides
            .here()
            .find(|(root, side)| side.id == *found.id && *root != self.root);
        let pushed = found
            .side
            .filter(|it| it.footprint.files().iter().all(|it| it.committed))
            .and_then(|side| {
                let head = side
                    .about
                    .head
                    .as_ref()
                    .filter(|_| side.about.has_unpushed != Some(true))?;
                inventory?
                    .branches
                    .iter()
                    .find(|branch| head.parse().ok() == Some(branch.tip))
            });
        let asking = not_shared(typed, &found, inventory, room.protocol.own().accepted());
        let place = match (here, found.share, pushed) {
            (Some((root, _)), ..) => Place::AtHand(Work::Checkout(root.clone())),
            (_, Some(notice), _) => {
                let unpushed = found.side.iter().flat_map(|side| {
                    let files = side.footprint.files().iter();
                    files.filter(|it| !it.committed || side.about.has_unpushed != Some(false))
                });
                let unpushed = unpushed
                    .map(|file| (file.path.clone(), file.committed))
                    .collect();
                Place::Share {
                    machine: found.machine.clone(),
                    notice: Box::new(notice.clone()),
                    unpushed,
                    asking,
                }
            }
            (.., Some(branch)) => Place::AtHand(Work::Pushed(branch.tip.to_string().into())),
            _ => bail!(asking),
        };
        Ok((Line::new(typed).to_string(), place, found.id.clone()))
    }

    /// The patch, in hex.
    async fn open_share(&self, machine: &RefName, notice: Notice) -> Result<String> {
        self.room
            .update(|room| room.use_credentials_of(self.environment));
        let fetched = self
            .room
            .fetch_share(machine, &notice)
            .await
            .map_err(|error| self.git_error(&error))?;
        let open = move || {
            let patch = notice.seal.open(&fetched?).ok().map(hex::encode);
            presence_system::memory::trim();
            patch
        };
        let gone = Error::not_found(format!(
            "what {machine} shared is not on the remote any more"
        ));
        Ok(spawn_blocking(open)
            .await?
            .ok_or(gone.hint("Ask its owner to share it again."))?)
    }
}

fn branch_named<'a>(inventory: &'a Inventory, typed: &str) -> Option<&'a Branch> {
    let has_tip =
        |it: &&Branch| typed.len() >= MIN_ID_CHARS && it.tip.to_string().starts_with(typed);
    let mut branches = inventory.branches.iter();
    branches
        .clone()
        .find(|it| it.name == typed || *Line::new(&it.name) == *typed)
        .or_else(|| branches.find(has_tip))
}

/// It names no command that shares, since an agent may read it, and sharing is its user's decision.
fn not_shared(
    typed: &str,
    found: &Candidate,
    inventory: Option<&Inventory>,
    is_member: bool,
) -> Error {
    let error = Error::not_found(format!(
        "the work of {} is on that machine only",
        Line::new(typed)
    ));
    if found.id.checkout().is_none() {
        return error
            .hint("It runs Harnery, which cannot share work. Ask its owner to push a branch.");
    }
    if !is_member {
        return error
            .hint("Only members can read what is shared. Run `presence up` to become one.");
    }
    let worker = found.side.and_then(|side| side.owner(&"".into()));
    let to = shell_word(&address(worker.map_or("", |it| &it.name), &found.machine.0));
    let question = "May I read your change? Only your user can share it.";
    let is_theirs =
        |it: &&Branch| !it.is_trunk && Some(&Name::new(&it.short_name)) == found.branch();
    let branch = inventory.and_then(|it| it.branches.iter().find(is_theirs));
    let pushed = branch.map(|it| {
        format!(
            " What it has pushed so far is under the name {:.12}.",
            it.tip.to_string()
        )
    });
    let pushed = pushed.unwrap_or_default();
    error
        .hint(format!(
            "Ask its owner to share it: `presence post question '{question}' --to {to}`.{pushed}"
        ))
        .tool_hint(format!(
            "To ask for it, `post` the question \"{question}\" to {to}.{pushed}"
        ))
}
