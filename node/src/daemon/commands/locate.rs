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

enum Location {
    Local(Work),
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
        // The work may have been pushed or shared since we last looked.
        if located
            .as_ref()
            .is_err_and(|error| Kind::of(error) == Kind::NotFound)
        {
            self.room
                .update(|room| room.pushed.ask_for(Some(request.with.trim())));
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
        spawn_blocking(move || odb::open(&objects).is_ok_and(|objects| !objects.has_object(parent)))
            .await
            .unwrap_or(false)
    }

    async fn fetch_work(&self, request: &Locate) -> Result<Located> {
        let found = self.place(&self.room.read(), request);
        let (with, place, id) = match found {
            Err(error) if Kind::of(&error) == Kind::NotFound => self
                .branch_without_remote(request.with.trim())
                .await
                .ok_or(error)?,
            found => found?,
        };
        let (work, asking) = match place {
            Location::Local(work) => (work, None),
            Location::Share {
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
            .flat_map(|inventory| &inventory.branches)
            .filter(|branch| branch.is_trunk);
        // A trunk's work is every commit of it that we lack, so no trunk is subtracted from it.
        let is_trunk = trunks
            .clone()
            .any(|trunk| id == SideId::Pushed(trunk.name.clone()));
        let their_base = room
            .sides
            .here()
            .find(|(_, side)| side.id == id)
            .and_then(|(_, side)| side.snapshot.as_ref());
        let trunks = trunks
            .map(|trunk| trunk.tip.to_string())
            .chain(their_base.and_then(|snapshot| snapshot.base.clone()));
        let side = patch::Side {
            with,
            work,
            branches: inventory.map(|inventory| inventory.objects.clone()),
            trunks: if is_trunk {
                Vec::new()
            } else {
                trunks.collect()
            },
        };
        let share = if asking.is_some() {
            room.sides.shared.listed(&id, &room.protocol.name(), now())
        } else {
            None
        };
        Ok(Located {
            side,
            share,
            asking,
            warnings: Vec::new(),
        })
    }

    /// Returns the side's name, where its work is, and its id.
    fn place(
        &self,
        room: &LiveRoom,
        Locate { with, paths, .. }: &Locate,
    ) -> Result<(String, Location, SideId)> {
        let typed = with.trim();
        let inventory = room
            .pushed
            .inventory(self.root)
            .map(|inventory| &**inventory);
        if let Some(branch) = inventory.and_then(|inventory| inventory.branch_named(typed)) {
            return Ok(at_commit(&branch.name, branch.tip));
        }
        let found = room.directory().choose(typed, self.root, paths)?;
        let here = room
            .sides
            .here()
            .find(|(root, side)| side.id == *found.id && *root != self.root);
        let pushed = found
            .side
            .filter(|side| side.footprint.files().iter().all(|file| file.committed))
            .and_then(|side| {
                if side.about.has_unpushed == Some(true) {
                    return None;
                }
                let head = side.about.head.as_ref()?;
                inventory?
                    .branches
                    .iter()
                    .find(|branch| head.parse().ok() == Some(branch.tip))
            });
        let asking = not_shared(typed, &found, inventory, room.protocol.own().accepted());
        let place = match (here, found.share, pushed) {
            (Some((root, _)), ..) => Location::Local(Work::Checkout(root.clone())),
            (_, Some(notice), _) => {
                let unpushed = found.side.iter().flat_map(|side| {
                    let files = side.footprint.files().iter();
                    files.filter(|file| !file.committed || side.about.has_unpushed != Some(false))
                });
                let unpushed = unpushed
                    .map(|file| (file.path.clone(), file.committed))
                    .collect();
                Location::Share {
                    machine: found.machine.clone(),
                    notice: Box::new(notice.clone()),
                    unpushed,
                    asking,
                }
            }
            (.., Some(branch)) => Location::Local(Work::Pushed(branch.tip.to_string().into())),
            _ => bail!(asking),
        };
        Ok((Line::new(typed).to_string(), place, found.id.clone()))
    }

    /// Finds a branch of this clone, or else one of a remote, by a name such as `topic`.
    async fn branch_without_remote(&self, name: &str) -> Option<(String, Location, SideId)> {
        let root = self.root.to_owned();
        let typed = name.to_owned();
        let local = spawn_blocking(move || patch::local_branch(&root, &typed)).await;
        if let Ok(Some(tip)) = local {
            return Some(at_commit(name, tip));
        }
        let room = self.room.read();
        let mut branches = room.pushed.inventory(self.root)?.all();
        let branch = branches.find(|branch| branch.short_name == name)?;
        Some(at_commit(&branch.name, branch.tip))
    }

    /// Fetches and decrypts a share. Returns its patch in hex.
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

fn at_commit(branch: &str, tip: gix::ObjectId) -> (String, Location, SideId) {
    let work = Work::Pushed(tip.to_string().into());
    let shown = Line::new(branch).to_string();
    (shown, Location::Local(work), SideId::Pushed(branch.into()))
}

/// The error names no command that shares, since an agent may read it, and sharing is its user's
/// decision.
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
    let to = shell_word(&address(
        worker.map_or("", |session| &session.name),
        &found.machine.0,
    ));
    let question = "May I read your change? Only your user can share it.";
    let is_theirs = |branch: &&Branch| {
        !branch.is_trunk && Some(&Name::new(&branch.short_name)) == found.branch()
    };
    let branch = inventory.and_then(|inventory| inventory.branches.iter().find(is_theirs));
    let pushed = branch.map(|branch| {
        format!(
            " What it has pushed so far is under the name {:.12}.",
            branch.tip.to_string()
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
