//! Decides when a room's branches are fetched: once a minute while someone works here, and never
//! when idle.

use std::collections::{BTreeMap, HashSet};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use presence_proto::room::{GitError, GitErrorKind, Status};
use presence_proto::time::Timestamp;
use presence_repo::branches::survey::Surveyor;
use presence_repo::branches::{
    CACHES_EXTENSION, Inventory, InventoryUpdater, Lister, Listing, Source, Standing, Wants,
};
use presence_repo::git::{Access, BranchGlobs, RemoteChoice, Repository};
use presence_system::{memory, now, short_hash};
use tokio::sync::{Mutex, oneshot};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::{LiveRoom, RoomHandle};

const LIST_EVERY: Duration = Duration::from_secs(60);
/// The interval grows by this much for each machine, so that a room of any size lists branches at
/// most once in two seconds.
const LIST_PER_MACHINE: Duration = Duration::from_secs(2);
const RETRY_UNREACHABLE: Duration = Duration::from_secs(180);
/// Repeated attempts can lock an account, or blink a security key all day.
const RETRY_REFUSED: Duration = Duration::from_secs(3600);
/// How often we look at the dates of the folders that hold a clone's tracking refs.
const LOOK_EVERY: Duration = Duration::from_secs(10);
const ASK_LASTS: Duration = Duration::from_secs(120);
/// When the remote keeps us waiting this long, what the clones already have is compared meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);
const NO_ANSWER: &str = "the remote has not answered yet";

/// What is known of pushed work, by the root of each checkout.
#[derive(Default)]
pub struct Pushed {
    inventories: BTreeMap<PathBuf, Arc<Inventory>>,
    asked_at: BTreeMap<PathBuf, Timestamp>,
    /// When each branch was asked for, whatever its age. `None` stands for all of them.
    wanted_at: BTreeMap<Option<String>, Timestamp>,
    surveyors: BTreeMap<PathBuf, Weak<Mutex<Surveyor>>>,
    /// Each of these callers waits for the end of the next round.
    waiting: Vec<oneshot::Sender<()>>,
    /// The next round lists the branches even if that is not due.
    is_forced: bool,
    revision: u64,
}

impl Pushed {
    /// Returns `None` until someone has worked in the checkout's clone, or asked about it.
    pub fn inventory(&self, root: &Path) -> Option<&Arc<Inventory>> {
        self.inventories.get(root)
    }

    /// Grows whenever the revision of an inventory changes.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    fn set_inventory(&mut self, wants: &Wants, inventory: &Arc<Inventory>) {
        for Standing { root, .. } in &wants.checkouts {
            let before = self.inventories.insert(root.clone(), inventory.clone());
            if before.is_none_or(|before| before.revision != inventory.revision) {
                self.revision += 1;
            }
        }
    }

    fn covers(&self, wants: &Wants) -> bool {
        let has_inventory = |checkout: &Standing| self.inventories.contains_key(&checkout.root);
        wants.checkouts.iter().all(has_inventory)
    }

    /// Someone has asked about a checkout, which is therefore kept current for a while without a session.
    pub fn ask(&mut self, root: &Path) {
        self.asked_at.insert(root.into(), now());
    }

    /// Has the branch of this name, or every branch, fetched for a while however old it is.
    pub fn ask_for(&mut self, name: Option<&str>) {
        self.wanted_at.retain(|_, at| now().since(*at) < ASK_LASTS);
        self.wanted_at.insert(name.map(str::to_owned), now());
    }
}

impl LiveRoom {
    fn attended_roots(&self) -> impl Iterator<Item = &PathBuf> {
        let asked = self.pushed.asked_at.iter();
        let asked = asked.filter(|(_, at)| now().since(**at) < ASK_LASTS);
        let live = self.sessions.live().filter(|_| self.settings.up);
        let is_placed = |root: &&PathBuf| {
            self.checkouts
                .get(*root)
                .is_some_and(|checkout| checkout.is_placed)
        };
        asked
            .map(|(root, _)| root)
            .chain(live.map(|session| &session.checkout))
            .filter(is_placed)
    }

    /// What must be fetched for the checkouts at `roots`, which all belong to one clone.
    fn wants(&self, roots: &[PathBuf]) -> Wants {
        let mut wants = Wants::default();
        for (name, at) in &self.pushed.wanted_at {
            if now().since(*at) < ASK_LASTS {
                wants.named.extend(name.clone());
                wants.every_age |= name.is_none();
            }
        }
        let mut may_fetch = true;
        for (root, checkout) in roots
            .iter()
            .filter_map(|root| self.checkouts.get_key_value(root))
        {
            let snapshot = checkout.snapshot.as_deref();
            wants.checkouts.push(Standing {
                root: root.clone(),
                head: snapshot.and_then(|snapshot| snapshot.head.clone()),
                target: snapshot.and_then(|snapshot| snapshot.target.clone()),
            });
            // A settings file that cannot be read may be the one that forbids fetching.
            may_fetch &= checkout
                .settings()
                .is_some_and(|settings| settings.fetch_branches != Some(false));

            if let Some(RemoteChoice::Name(name)) =
                checkout.route.as_ref().map(|route| &route.choice)
            {
                wants.remote = Some(name.clone());
            }
        }
        if !may_fetch {
            wants.remote = None;
        }
        let settings = roots
            .iter()
            .filter_map(|root| self.checkouts.get(root)?.settings());
        wants.trunks = BranchGlobs::union(settings.map(|settings| &settings.trunks));
        wants
    }

    fn listing_interval(&self) -> Duration {
        let others = self
            .protocol
            .machines(now())
            .filter(|machine| machine.status != Status::Offline)
            .count();
        LIST_EVERY.max(LIST_PER_MACHINE * (others as u32 + 1))
    }
}

/// What the background task keeps from one round of listing and fetching to the next.
struct Rounds {
    /// The path from which the names of the room's caches are made.
    folder: PathBuf,
    listing: Option<Listing>,
    failure: Option<GitError>,
    tried_at: Option<Timestamp>,
    /// The git folder of each checkout's clone.
    clones: BTreeMap<PathBuf, PathBuf>,
    /// The updater of each clone, with the time of the last listing that it was given.
    updaters: BTreeMap<PathBuf, (InventoryUpdater, Option<Timestamp>)>,
}

impl RoomHandle {
    /// Brings the inventory of every checkout up to date now, also in a room that is not up. A failure is recorded in the inventory, as a reason why it is incomplete.
    pub async fn refresh_branches(&self) {
        _ = self.after_round(|pushed| pushed.is_forced = true).await;
    }

    /// Takes in what the checkout's clone has fetched by itself, and lists the branches if that is due.
    pub async fn look_at_branches(&self, root: &Path) {
        _ = self.after_round(|pushed| pushed.ask(root)).await;
    }

    /// The surveyor for the checkout at `root`. It keeps its results for a while after each call,
    /// since a view that is open asks again.
    pub fn surveyor(&self, root: &Path) -> Arc<Mutex<Surveyor>> {
        let surveyor = self.update_without_effects(|LiveRoom { pushed, .. }| {
            pushed.surveyors.retain(|_, held| held.strong_count() > 0);
            let known = pushed.surveyors.get(root).and_then(Weak::upgrade);
            let surveyor = known.unwrap_or_else(|| Arc::new(Mutex::new(Surveyor::new(root))));
            pushed
                .surveyors
                .insert(root.into(), Arc::downgrade(&surveyor));
            surveyor
        });
        let held = surveyor.clone();
        spawn_local(async move {
            sleep(ASK_LASTS).await;
            drop(held);
            memory::trim();
        });
        surveyor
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
        let mut lister = Lister::new(folder.with_extension("listing"));

        let mut rounds = Rounds {
            folder,
            listing: None,
            failure: None,
            tried_at: None,
            clones: BTreeMap::new(),
            updaters: BTreeMap::new(),
        };
        let is_awaited = |room: &LiveRoom| !room.pushed.waiting.is_empty();
        loop {
            self.until(|room| is_awaited(room) || room.attended_roots().next().is_some())
                .await;
            let (waiting, is_forced) = self.update(|LiveRoom { pushed, .. }| {
                (take(&mut pushed.waiting), take(&mut pushed.is_forced))
            });
            let attended: HashSet<_> = self.read().attended_roots().cloned().collect();
            rounds.run(&self, &mut lister, is_forced).await;
            for done in waiting {
                _ = done.send(());
            }

            let until_listing = rounds.due_at(&self.read()).since(now());
            let pause = if until_listing.is_zero() {
                LOOK_EVERY
            } else {
                until_listing.min(LOOK_EVERY)
            };
            let has_newcomer =
                |room: &LiveRoom| room.attended_roots().any(|root| !attended.contains(root));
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

    async fn run(&mut self, handle: &RoomHandle, lister: &mut Lister, is_forced: bool) {
        let wanted = self.wanted(handle, is_forced).await;
        let mut access = None;
        let is_due = is_forced || self.due_at(&handle.read()) <= now();
        if is_due && wanted.iter().any(|(_, wants)| wants.remote.is_some()) {
            access = self.list(handle, lister, is_forced).await;
        }
        for (clone, wants) in wanted {
            let cache = self.cache_of(&clone);
            let new = || (InventoryUpdater::new(clone.clone(), cache.clone()), None);
            let (updater, told_of) = self.updaters.entry(clone.clone()).or_insert_with(new);
            if !is_forced && *told_of == self.tried_at && !updater.is_outdated(&wants).await {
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
            let mut update = pin!(updater.update(&wants, source));
            let inventory = match timeout(PATIENCE, &mut update).await {
                Ok(inventory) => inventory,
                Err(_) => {
                    if !handle.read().pushed.covers(&wants) {
                        let mut stand_in = InventoryUpdater::new(clone, cache);
                        update_without_remote(handle, &mut stand_in, &wants, None).await;
                    }
                    update.await
                }
            };
            handle.update(|room| room.pushed.set_inventory(&wants, &inventory));
            memory::trim();
        }
    }

    /// The clones that a round is for, each with what it needs.
    async fn wanted(&mut self, handle: &RoomHandle, is_forced: bool) -> Vec<(PathBuf, Wants)> {
        let clones = self.group_by_clone(handle).await;
        let room = handle.read();
        let attended: HashSet<_> = room.attended_roots().collect();
        let mut wanted = Vec::new();
        for (clone, roots) in clones {
            if is_forced || roots.iter().any(|root| attended.contains(root)) {
                wanted.push((clone, room.wants(&roots)));
            }
        }
        wanted
    }

    fn cache_of(&self, clone: &Path) -> PathBuf {
        let name = short_hash(clone.as_os_str().as_encoded_bytes());
        self.folder.with_extension(CACHES_EXTENSION).join(name)
    }

    /// Lists the remote's branches. On success it returns the `Access` that reached the remote, for the fetch to reuse.
    async fn list(
        &mut self,
        handle: &RoomHandle,
        lister: &mut Lister,
        is_forced: bool,
    ) -> Option<Access> {
        self.tried_at = Some(now());
        let mut listed = pin!(async {
            let access = handle.access().await?;
            Ok((lister.list(&access).await?, access))
        });
        let listed: Result<_, GitError> = loop {
            match timeout(PATIENCE, &mut listed).await {
                Ok(listed) => break listed,
                Err(_) => self.follow_clones(handle, is_forced).await,
            }
        };
        self.failure = listed.as_ref().err().cloned();
        let (listing, access) = listed.ok()?;
        self.listing = Some(listing);
        Some(access)
    }

    /// Takes in what has changed in the clones, while the remote keeps us waiting.
    async fn follow_clones(&mut self, handle: &RoomHandle, is_forced: bool) {
        let is_forced = is_forced || handle.read().pushed.is_forced;
        for (clone, wants) in self.wanted(handle, is_forced).await {
            let cache = self.cache_of(&clone);
            let new = || (InventoryUpdater::new(clone.clone(), cache), None);
            let (updater, _) = self.updaters.entry(clone.clone()).or_insert_with(new);
            if updater.is_outdated(&wants).await {
                update_without_remote(handle, updater, &wants, self.listing.as_ref()).await;
            }
        }
    }

    /// Groups the checkouts by clone. It also forgets the checkouts that have left, and removes the
    /// cache of a clone that has none left.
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
                if let Some((clone, root)) = found {
                    self.clones.insert(root, clone);
                }
            }
        }
        let mut clones = BTreeMap::<_, Vec<_>>::new();
        for (root, clone) in &self.clones {
            clones.entry(clone.clone()).or_default().push(root.clone());
        }
        let unused: Vec<_> = self
            .updaters
            .extract_if(.., |clone, _| !clones.contains_key(clone))
            .collect();
        for (_, (updater, _)) in unused {
            updater.discard().await;
        }
        clones
    }
}

/// Makes an inventory of what is on this machine already. It is marked as incomplete, because the remote has not answered yet.
async fn update_without_remote(
    handle: &RoomHandle,
    updater: &mut InventoryUpdater,
    wants: &Wants,
    listing: Option<&Listing>,
) {
    let source = Source {
        listing,
        failure: Some(NO_ANSWER),
        ..Source::default()
    };
    let inventory = updater.update(wants, source).await;
    handle.update(|room| room.pushed.set_inventory(wants, &inventory));
}
