//! A room's private bare repository, through which it fetches and pushes.
//!
//! A fetch is normally one `git fetch` of every presence ref. Anyone who can push can make that too
//! large to finish. Then we *sift*: list the refs, and download the changed ones in small groups,
//! so that [`Suspects`] can single out the oversize ones while the others arrive.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use presence_proto::harnery;
use presence_proto::label::{REF_PREFIX, RefName};
use presence_proto::publication::{CommitId, Publication};
use presence_proto::record::RecordError;
use presence_proto::room::{GitError, GitErrorKind, RemoteRef};
use presence_proto::state::Work;
use presence_proto::time::Timestamp;
use presence_repo::git::{Access, Cache, Fault, Operation, PUSHES_ELSEWHERE, REMOTE, Stopped};

use super::objects::{self, Listing, Publications};
use super::suspects::{Suspects, only_commit};

/// This is enough for the refs of a few hundred busy machines.
const MAX_FETCH_BYTES: u64 = 16 << 20;
/// This is more than twice the largest ref that a member writes.
const MAX_GROUP_BYTES: u64 = 4 << 20;
/// The time for one group's download, unless the user has allowed git much longer than usual.
const GROUP_TIMEOUT: Duration = Duration::from_secs(15);
/// Pushes wait for a fetch, so after this long the remaining groups are left to the next one.
const SIFT_FOR: Duration = Duration::from_secs(10);
/// The refs may be too large only together, and would then be downloaded in vain at every poll.
const RETRY_WHOLE_AFTER: Duration = Duration::from_secs(3600);

pub struct PrivateRepository {
    cache: Cache,
    /// What the last fetch found.
    listing: Listing,
    suspects: Suspects,
    /// This is set when a fetch of all refs did not finish. We then sift at least once, and go on until this time.
    sift_until: Option<Instant>,
    /// The last push address that we tested, and whether it leads to the repository that we fetch from.
    tried_push_address: Option<(String, bool)>,
}

impl PrivateRepository {
    pub fn new(path: PathBuf) -> Self {
        let suspects = Suspects::load(path.with_extension("oversize"));
        Self {
            cache: Cache::new(path),
            listing: Listing::default(),
            suspects,
            sift_until: None,
            tried_push_address: None,
        }
    }

    /// Returns every ref on the remote. Each comes with its publication, unless it is at its `known` commit or
    /// is left for a later fetch.
    pub async fn fetch(
        &mut self,
        access: &Access,
        known: BTreeMap<RefName, CommitId>,
    ) -> Result<Vec<RemoteRef>, GitError> {
        self.cache.renew_if_worn(self.listing.0.len()).await;
        let is_ordinary = self.sift_until.is_none() && self.suspects.is_empty();
        let whole = if is_ordinary {
            self.fetch_whole(access, &known).await?
        } else {
            None
        };
        let mut read = match whole {
            Some(read) => read,
            None => self.sift(access, &known).await?,
        };
        self.cache.count_updates(read.by_ref.len());

        for (name, id) in self.listing.changed(&known) {
            if self.suspects.is_oversize(&id) {
                read.by_ref.insert(name, Err(RecordError::TooLarge));
            }
        }
        let refs = self.listing.0.iter().map(|(name, listed)| RemoteRef {
            name: name.clone(),
            commit: CommitId(listed.id.to_string()),
            publication: read.by_ref.remove(name),
        });
        Ok(refs.collect())
    }

    /// Fetches all refs at once. Returns `None` if they are too large for that.
    async fn fetch_whole(
        &mut self,
        access: &Access,
        known: &BTreeMap<RefName, CommitId>,
    ) -> Result<Option<Publications>, GitError> {
        let all = [format!("+{REF_PREFIX}*:{REF_PREFIX}*")];
        let download = async |cache: &mut Cache| {
            cache
                .download(access, &all, MAX_FETCH_BYTES, access.timeout)
                .await
        };
        match self.cache.with_either_hash(download).await {
            Ok(()) => {}
            Err(Stopped::TooLarge) => {
                self.sift_until = Some(Instant::now() + RETRY_WHOLE_AFTER);
                return Ok(None);
            }
            // The cause may be the network, or a host that is slow to send a huge ref. The next try will tell.
            Err(stopped @ Stopped::TimedOut(_)) => {
                self.sift_until = Some(Instant::now());
                return Err(stopped.into());
            }
            Err(Stopped::Failed(error)) => return Err(error),
        }
        self.listing = self.cache.with_objects(Listing::stored).await?;
        self.read(Publications::default(), self.listing.changed(known))
            .await
            .map(Some)
    }

    async fn sift(
        &mut self,
        access: &Access,
        known: &BTreeMap<RefName, CommitId>,
    ) -> Result<Publications, GitError> {
        let arguments = ["ls-remote", "--refs", REMOTE, &format!("{REF_PREFIX}*")];
        self.listing = Listing::parse(&self.cache.run(access, Operation::Fetch, arguments).await?);
        if self
            .listing
            .0
            .values()
            .any(|listed| listed.id.kind() != self.cache.hash(access))
        {
            self.cache.switch_hash();
        }

        let mut pending = self.listing.changed(known);
        let mut read = Publications::default();
        self.suspects.keep_to(&self.listing, &pending);
        let started = Instant::now();
        while started.elapsed() < SIFT_FOR && !read.is_full() {
            let group = self
                .suspects
                .next_group(&mut pending, |name| known.contains_key(name));
            if group.is_empty() {
                break;
            }
            match self
                .download(access, group.values().copied().collect())
                .await
            {
                Ok(()) => {
                    for name in group.keys() {
                        self.suspects.clear(name);
                    }
                    read = self.read(read, group).await?;
                    continue;
                }
                Err(Stopped::TooLarge) => {}
                Err(stopped @ Stopped::TimedOut(_)) => {
                    // A ref is blamed for slowness only if the host is quick with another.
                    if let Some(slow) = only_commit(&group) {
                        let mut others = self.listing.0.iter().filter(|(name, listed)| {
                            listed.id != slow
                                && !pending.contains_key(name)
                                && !self.suspects.is_oversize(&listed.id)
                        });
                        let other = others.next().ok_or(stopped)?.1.id;
                        self.download(access, [other].into()).await?;
                    }
                }
                Err(Stopped::Failed(error)) => return Err(error),
            }
            self.suspects.blame(&group);
            pending.extend(group);
            // Once the oversize ref is found, `suspects` keeps us sifting until that ref has gone.
            if pending.values().any(|id| self.suspects.is_oversize(id)) {
                self.sift_until = None;
            }
        }
        self.sift_until.take_if(|until| *until <= Instant::now());
        Ok(read)
    }

    /// Commits are asked for by id, so that what arrives is what was listed.
    async fn download(&mut self, access: &Access, ids: BTreeSet<ObjectId>) -> Result<(), Stopped> {
        self.cache.renew_if_worn(self.listing.0.len()).await;
        let ids: Vec<_> = ids.iter().map(ObjectId::to_string).collect();
        let timeout = GROUP_TIMEOUT.clamp(access.timeout / 3, access.timeout);
        self.cache
            .download(access, &ids, MAX_GROUP_BYTES, timeout)
            .await
    }

    async fn read(
        &mut self,
        read: Publications,
        refs: BTreeMap<RefName, ObjectId>,
    ) -> Result<Publications, GitError> {
        if refs.is_empty() {
            return Ok(read);
        }
        self.cache
            .with_objects(move |path| read.read(path, refs))
            .await
    }

    pub async fn push(
        &mut self,
        access: &Access,
        name: &RefName,
        lease: Option<&CommitId>,
        publication: Publication,
        at: Timestamp,
    ) -> Result<CommitId, GitError> {
        // A lease is the commit at which we expect our ref. With one, a push to another repository fails without writing anything.
        if lease.is_none() && access.remote.may_push_to_a_fork() {
            self.check_push_address(access).await?;
        }
        match self.write(access, name, lease, publication, at).await {
            Err(error)
                if error.kind == GitErrorKind::StaleLease
                    || Fault::of(&error) == Fault::NotFound =>
            {
                self.check_push_address(access).await.and(Err(error))
            }
            // The remote has taken this ref before, so it is likelier a rate limit than a lack of rights.
            Err(error) if lease.is_some() && Fault::of(&error) == Fault::Forbidden => {
                Err(GitError {
                    kind: GitErrorKind::Unreachable,
                    ..error
                })
            }
            result => result,
        }
    }

    /// A clone may push to a fork, where nobody would look for our ref, and strangers might.
    async fn check_push_address(&mut self, access: &Access) -> Result<(), GitError> {
        let Some(address) = access.remote.other_push_address() else {
            return Ok(());
        };
        let is_same = match &self.tried_push_address {
            Some((tried, is_same)) if tried == address => *is_same,
            _ => match self.is_one_repository(access, access).await {
                Ok(is_same) => {
                    self.tried_push_address = Some((address.into(), is_same));
                    is_same
                }
                // People block pushes with an address such as `no_push`.
                Err(error) if Fault::of(&error) == Fault::NotFound => false,
                Err(error) => return Err(error),
            },
        };
        if is_same {
            return Ok(());
        }
        Err(GitError {
            kind: GitErrorKind::Refused,
            detail: format!("{PUSHES_ELSEWHERE} {address}"),
        })
    }

    /// Whether what `writer` pushes is what `reader` fetches. It finds out with an empty ref, which it removes.
    pub async fn is_one_repository(
        &mut self,
        writer: &Access,
        reader: &Access,
    ) -> Result<bool, GitError> {
        let name = RefName(format!("trial-{:016x}", rand::random::<u64>()));
        let now = presence_system::now();
        let empty = Publication {
            message: harnery::message(&name.0, &Work::default(), now).into(),
            ..Default::default()
        };
        let commit = self.write(writer, &name, None, empty, now).await?;
        let listed = self
            .cache
            .run(
                reader,
                Operation::Fetch,
                ["ls-remote", REMOTE, &name.full()],
            )
            .await;
        self.delete(writer, &[(name, commit)]).await?;
        Ok(!listed?.is_empty())
    }

    async fn write(
        &mut self,
        access: &Access,
        name: &RefName,
        lease: Option<&CommitId>,
        publication: Publication,
        at: Timestamp,
    ) -> Result<CommitId, GitError> {
        let push = async |cache: &mut Cache| {
            cache.prepare(access).await?;
            let publication = publication.clone();
            let email = access.committer_email.clone();
            let commit = cache
                .with_objects(move |path| objects::write(path, &publication, &email, at))
                .await?;
            cache.count_updates(1);
            update_refs(cache, &self.listing, access, &commit.0, &[(name, lease)]).await?;
            Ok(commit)
        };
        Ok(self.cache.with_either_hash(push).await?)
    }

    /// Deletes each ref that is still at the given commit. The names are those of the last fetch.
    pub async fn delete(
        &mut self,
        access: &Access,
        refs: &[(RefName, CommitId)],
    ) -> Result<(), GitError> {
        let leases: Vec<_> = refs
            .iter()
            .map(|(name, lease)| (name, Some(lease)))
            .collect();
        update_refs(&mut self.cache, &self.listing, access, "", &leases).await
    }
}

/// Moves each ref to the commit `source`, or deletes it if `source` is empty, provided that it is at its lease.
///
/// Apart from shares, this is our only push, and it reaches nothing outside [`REF_PREFIX`].
async fn update_refs(
    cache: &mut Cache,
    listing: &Listing,
    access: &Access,
    source: &str,
    refs: &[(&RefName, Option<&CommitId>)],
) -> Result<(), GitError> {
    let around = |before: &str, name: &RefName, after: &str| -> OsString {
        let listed = listing.0.get(name).map(|listed| listed.exact_name.clone());
        let exact: BString = listed.unwrap_or_else(|| name.full().into());
        [before.as_bytes(), &exact, after.as_bytes()]
            .concat()
            .to_os_str_lossy()
            .into_owned()
    };
    let mut arguments: Vec<OsString> = vec!["push".into(), "--porcelain".into()];
    for (name, lease) in refs {
        let expected = lease.map_or("", |commit| &commit.0);
        arguments.push(around("--force-with-lease=", name, &format!(":{expected}")));
    }
    arguments.push(REMOTE.into());
    for (name, _) in refs {
        arguments.push(around(&format!("{source}:"), name, ""));
    }
    cache
        .run(access, Operation::Push, arguments)
        .await
        .map(drop)
}
