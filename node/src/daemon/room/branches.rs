//! When a room's branches are fetched: once a minute while someone works here, and never when idle.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use presence_proto::room::{GitError, GitErrorKind, Status};
use presence_proto::time::Timestamp;
use presence_repo::branches::{
    CACHES_EXTENSION, Inventory, InventoryUpdater, Lister, Listing, Source, Standing, Wants,
};
use presence_repo::git::{Access, BranchGlobs, RemoteChoice, Repository};
use presence_system::{memory, now, short_hash};
use tokio::sync::oneshot;

use super::{LiveRoom, RoomHandle};

const LIST_EVERY: Duration = Duration::from_secs(60);
/// So a room of any size lists branches at most once in two seconds.
const LIST_PER_MACHINE: Duration = Duration::from_secs(2);
const RETRY_UNREACHABLE: Duration = Duration::from_secs(180);
/// Repeated attempts can lock an account, or blink a security key all day.
const RETRY_REFUSED: Duration = Duration::from_secs(3600);
/// For a look at the dates of the folders that hold a clone's tracking refs.
const LOOK_EVERY: Duration = Duration::from_secs(10);
const ASK_LASTS: Duration = Duration::from_secs(120);

/// What is known of pushed work, by the root of each checkout.
#[derive(Default)]
pub struct Pushed {
    inventories: BTreeMap<PathBuf, Arc<Inventory>>,
    asked_at: BTreeMap<PathBuf, Timestamp>,
    /// Each waits for the end of the next round.
    waiting: Vec<oneshot::Sender<()>>,
    /// The next round lists the branches even if that is not due.
    is_forced: bool,
    revision: u64,
}

impl Pushed {
    /// `None` until someone has worked in the checkout's clone, or asked about it.
    pub fn inventory(&self, root: &Path) -> Option<&Arc<Inventory>> {
        self.inventories.get(root)
    }

    /// Grows whenever the revision of an inventory changes.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Someone has asked about a checkout, which is therefore kept current for a while without a session.
    pub fn ask(&mut self, root: &Path) {
        self.asked_at.insert(root.into(), now());
    }
}

impl LiveRoom {
    fn attended_roots(&self) -> BTreeSet<&Path> {
        let asked = self
            .pushed
            .asked_at
            .iter()
            .filter(|(_, at)| now().since(**at) < ASK_LASTS);
        let sessions = self
            .sessions
            .live()
            .filter(|_| self.settings.up)
            .map(|session| &session.checkout);
        let roots = sessions.chain(asked.map(|(root, _)| root));
        let is_placed = |root: &&PathBuf| self.checkouts.get(*root).is_some_and(|it| it.is_placed);
        roots.filter(is_placed).map(PathBuf::as_path).collect()
    }

    /// Of the checkouts at `roots`, which are of one clone.
    fn wants(&self, roots: &[PathBuf]) -> Wants {
        let (mut wants, mut may_fetch) = (Wants::default(), true);
        for (root, checkout) in roots
            .iter()
            .filter_map(|root| self.checkouts.get_key_value(root))
        {
            let (head, target) = checkout
                .snapshot
                .as_ref()
                .map(|it| (it.head.clone(), it.target.clone()))
                .unzip();
            wants.checkouts.push(Standing {
                root: root.clone(),
                head: head.flatten(),
                target: target.flatten(),
            });
            // A file that cannot be read may be the one that forbids it.
            may_fetch &= checkout
                .settings()
                .is_some_and(|it| it.fetch_branches != Some(false));

            if let Some(RemoteChoice::Name(name)) =
                checkout.route.as_ref().map(|route| &route.choice)
            {
                wants.remote = Some(name.clone());
            }
        }
        wants.remote.take_if(|_| !may_fetch);
        let settings = roots
            .iter()
            .filter_map(|root| self.checkouts.get(root)?.settings());
        wants.trunks = BranchGlobs::union(settings.map(|it| &it.trunks));
        wants
    }

    fn listing_interval(&self) -> Duration {
        let others = self
            .protocol
            .machines(now())
            .filter(|it| it.status != Status::Offline)
            .count();
        LIST_EVERY.max(LIST_PER_MACHINE * (others as u32 + 1))
    }
}

/// The task's own state.
struct Rounds {
    /// The start of the names of the room's caches.
    folder: PathBuf,
    lister: Lister,
    listing: Option<Listing>,
    failure: Option<GitError>,
    tried_at: Option<Timestamp>,
    /// By checkout, its clone's git folder.
    clones: BTreeMap<PathBuf, PathBuf>,
    /// By clone, with the time of the last listing that it was told of.
    keepers: BTreeMap<PathBuf, (InventoryUpdater, Option<Timestamp>)>,
}

impl RoomHandle {
    /// Brings the inventory of every checkout up to date now, also in a room that is not up. A failure
    /// shows among its gaps.
    pub async fn refresh_branches(&self) {
        _ = self.after_round(|pushed| pushed.is_forced = true).await;
    }

    /// Takes in what the checkout's clone has fetched by itself, and lists the branches if that is due.
    pub async fn look_at_branches(&self, root: &Path) {
        _ = self.after_round(|pushed| pushed.ask(root)).await;
    }

    fn after_round(&self, prepare: impl FnOnce(&mut Pushed)) -> oneshot::Receiver<()> {
        let (sender, done) = oneshot::channel();
        self.update(|LiveRoom { pushed, .. }| {
            prepare(pushed);
            pushed.waiting.push(sender);
        });
        done
    }

    pub(super) async fn keep_branches(self) {
        let folder = self
            .read()
            .services
            .home
            .private_repository(&self.read().id);
        let lister = Lister::new(folder.with_extension("listing"));
        let (listing, failure, tried_at, clones, keepers) = Default::default();
        let mut rounds = Rounds {
            folder,
            lister,
            listing,
            failure,
            tried_at,
            clones,
            keepers,
        };
        let is_awaited = |room: &LiveRoom| !room.pushed.waiting.is_empty();
        loop {
            self.until(|room| is_awaited(room) || !room.attended_roots().is_empty())
                .await;
            let (waiting, is_forced) = self.update(|LiveRoom { pushed, .. }| {
                (take(&mut pushed.waiting), take(&mut pushed.is_forced))
            });
            let attended: BTreeSet<_> = self
                .read()
                .attended_roots()
                .into_iter()
                .map(Path::to_owned)
                .collect();
            rounds.run(&self, &attended, is_forced).await;
            waiting.into_iter().for_each(|done| _ = done.send(()));

            let until_listing = rounds.due_at(&self.read()).since(now());
            let pause = if until_listing.is_zero() {
                LOOK_EVERY
            } else {
                until_listing.min(LOOK_EVERY)
            };
            let has_newcomer = |room: &LiveRoom| {
                room.attended_roots()
                    .iter()
                    .any(|it| !attended.contains(*it))
            };
            self.until_or(pause, |room| is_awaited(room) || has_newcomer(room))
                .await;
        }
    }
}

impl Rounds {
    fn due_at(&self, room: &LiveRoom) -> Timestamp {
        let wait = match self.failure.as_ref().map(|error| error.kind) {
            None => Duration::ZERO,
            Some(GitErrorKind::Authentication | GitErrorKind::Refused) => RETRY_REFUSED,
            Some(_) => RETRY_UNREACHABLE,
        };
        // The room's own fetch has got through since, so the cause has passed.
        let has_recovered = room.protocol.own().fetched_at() > self.tried_at;
        let wait = room
            .listing_interval()
            .max(if has_recovered { Duration::ZERO } else { wait });
        self.tried_at
            .filter(|at| *at <= now())
            .map_or(Timestamp(0), |at| at + wait)
    }

    async fn run(&mut self, handle: &RoomHandle, attended: &BTreeSet<PathBuf>, is_forced: bool) {
        let mut clones = self.group_by_clone(handle).await;
        clones.retain(|_, roots| is_forced || roots.iter().any(|root| attended.contains(root)));
        let wanted: Vec<_> = clones
            .into_iter()
            .map(|(it, roots)| (it, handle.read().wants(&roots)))
            .collect();

        let mut access = None;
        let is_due = is_forced || self.due_at(&handle.read()) <= now();
        if is_due && wanted.iter().any(|(_, wants)| wants.remote.is_some()) {
            access = self.list(handle).await;
        }
        for (clone, wants) in wanted {
            let name = short_hash(clone.as_os_str().as_encoded_bytes());
            let new = || {
                (
                    InventoryUpdater::new(
                        clone.clone(),
                        self.folder.with_extension(CACHES_EXTENSION).join(name),
                    ),
                    None,
                )
            };
            let (keeper, told_of) = self.keepers.entry(clone.clone()).or_insert_with(new);
            if !is_forced && *told_of == self.tried_at && !keeper.is_outdated(&wants).await {
                continue;
            }
            *told_of = self.tried_at;
            if access.is_none() && wants.remote.is_some() && self.failure.is_none() {
                access = handle.access().await.ok();
            }
            let failure = self.failure.as_ref().map(|error| error.detail.as_str());
            let source = Source {
                listing: self.listing.as_ref(),
                access: access.as_ref(),
                failure,
                is_forced,
            };
            let inventory = keeper.update(&wants, source).await;
            handle.update(|LiveRoom { pushed, .. }| {
                for Standing { root, .. } in wants.checkouts {
                    let before = pushed.inventories.insert(root, inventory.clone());
                    pushed.revision +=
                        u64::from(before.is_none_or(|it| it.revision != inventory.revision));
                }
            });
            memory::trim();
        }
    }

    /// Returns the way to the remote if it has answered.
    async fn list(&mut self, handle: &RoomHandle) -> Option<Access> {
        self.tried_at = Some(now());
        let listed = async {
            let access = handle.access().await?;
            Ok((self.lister.list(&access).await?, access))
        };
        let listed: Result<_, GitError> = listed.await;
        self.failure = listed.as_ref().err().cloned();
        let (listing, access) = listed.ok()?;
        self.listing = Some(listing);
        Some(access)
    }

    /// Also forgets the checkouts that have left, and removes the cache of a clone that has no other.
    async fn group_by_clone(&mut self, handle: &RoomHandle) -> BTreeMap<PathBuf, Vec<PathBuf>> {
        let roots: Vec<_> = handle.read().checkouts.keys().cloned().collect();
        self.clones.retain(|root, _| roots.contains(root));
        handle.update_without_effects(|LiveRoom { pushed, .. }| {
            pushed.inventories.retain(|root, _| roots.contains(root));
            pushed.asked_at.retain(|root, _| roots.contains(root));
        });
        for root in roots {
            if !self.clones.contains_key(&root) {
                let locate = || Some((Repository::containing(&root)?.common_dir, root));
                let found = tokio::task::spawn_blocking(locate).await.ok().flatten();
                self.clones.extend(found.map(|(clone, root)| (root, clone)));
            }
        }
        let mut clones = BTreeMap::<_, Vec<_>>::new();
        self.clones
            .iter()
            .for_each(|(root, clone)| clones.entry(clone.clone()).or_default().push(root.clone()));
        for (_, (keeper, _)) in Vec::from_iter(
            self.keepers
                .extract_if(.., |it, _| !clones.contains_key(it)),
        ) {
            keeper.discard().await;
        }
        clones
    }
}
