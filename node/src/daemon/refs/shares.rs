//! The share refs of a remote. Each is one parentless commit, with a file for each encrypted patch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::tree::{Entry, EntryKind};
use presence_proto::label::RefName;
use presence_proto::room::GitError;
use presence_proto::share::{MAX_BYTES, REF_PREFIX, ref_of};
use presence_repo::git::{Access, Cache, Operation, REMOTE, Stopped};

use super::objects;

/// This leaves room for what encryption and git add to the patches.
const MAX_REF_BYTES: u64 = MAX_BYTES as u64 + (1 << 20);

/// Shares have a private repository of their own, so that a large one delays none of the room's polls.
pub struct ShareRepository {
    cache: Cache,
}

impl ShareRepository {
    pub fn new(path: PathBuf) -> Self {
        Self {
            cache: Cache::new(path),
        }
    }

    /// The machines that have a share ref.
    pub async fn list(&mut self, access: &Access) -> Result<BTreeMap<RefName, ObjectId>, GitError> {
        let arguments = ["ls-remote", "--refs", REMOTE, &format!("{REF_PREFIX}*")];
        let listed = self.cache.run(access, Operation::Fetch, arguments).await?;
        let parse = |line: &[u8]| {
            let (id, name) = line.to_str().ok()?.split_once('\t')?;
            Some((
                RefName(name.strip_prefix(REF_PREFIX)?.into()),
                id.parse().ok()?,
            ))
        };
        Ok(listed.lines().filter_map(parse).collect())
    }

    /// Returns `None` if the machine's ref has no such file. A file that was read before needs no network.
    pub async fn read(
        &mut self,
        access: &Access,
        machine: &RefName,
        file: &str,
    ) -> Result<Option<Vec<u8>>, GitError> {
        self.cache.renew_if_worn(0).await;
        self.cache.prepare(access).await?;
        if let Some(content) = self.cached(machine, file).await? {
            return Ok(Some(content));
        }
        if !self.list(access).await?.contains_key(machine) {
            return Ok(None);
        }
        self.download(access, machine).await?;
        self.cached(machine, file).await
    }

    /// Rewrites the machine's ref so that it has only the `kept` files and the `added` one. If there are none,
    /// the ref is deleted.
    pub async fn write(
        &mut self,
        access: &Access,
        machine: &RefName,
        kept: &[String],
        added: Option<(&str, &[u8])>,
    ) -> Result<(), GitError> {
        if kept.is_empty() && added.is_none() {
            return self.delete(access, std::slice::from_ref(machine)).await;
        }
        self.cache.renew_if_worn(0).await;
        let is_there = self.list(access).await?.contains_key(machine);
        let kept = if is_there { kept } else { &[] };
        if !kept.is_empty() {
            self.download(access, machine).await?;
        }
        let push = async |cache: &mut Cache| {
            cache.prepare(access).await?;
            let name = ref_of(machine);
            let kept = kept.to_vec();
            let email = access.committer_email.clone();
            let added = added.map(|(file, content)| (file.to_owned(), content.to_vec()));
            let commit = cache
                .with_objects(move |path| write(path, &name, &kept, added, &email))
                .await?;
            cache.count_updates(1);
            let arguments = [
                "push",
                "--porcelain",
                REMOTE,
                &format!("+{commit}:{}", ref_of(machine)),
            ];
            cache.run(access, Operation::Push, arguments).await?;
            Ok(())
        };
        Ok(self.cache.with_either_hash(push).await?)
    }

    /// Deletes these machines' refs. If none of them has one, nothing is pushed.
    pub async fn delete(&mut self, access: &Access, machines: &[RefName]) -> Result<(), GitError> {
        let listed = self.list(access).await?;
        let refspecs: Vec<_> = machines
            .iter()
            .filter(|name| listed.contains_key(name))
            .map(|name| format!(":{}", ref_of(name)))
            .collect();
        if refspecs.is_empty() {
            return Ok(());
        }
        let arguments = ["push", "--porcelain", REMOTE]
            .into_iter()
            .chain(refspecs.iter().map(String::as_str));
        self.cache
            .run(access, Operation::Push, arguments)
            .await
            .map(drop)
    }

    async fn download(&mut self, access: &Access, machine: &RefName) -> Result<(), Stopped> {
        let wanted = [format!("+{0}:{0}", ref_of(machine))];
        let download = async |cache: &mut Cache| {
            cache
                .download(access, &wanted, MAX_REF_BYTES, access.timeout)
                .await
        };
        self.cache.with_either_hash(download).await?;
        self.cache.count_updates(1);
        Ok(())
    }

    async fn cached(&mut self, machine: &RefName, file: &str) -> Result<Option<Vec<u8>>, GitError> {
        let name = ref_of(machine);
        let file = file.to_owned();
        let read = move |path: &Path| {
            let repository = objects::open(path)?;
            let found = files(&repository, &name)
                .into_iter()
                .find(|entry| entry.filename == file);
            let Some(entry) = found else {
                return Ok(None);
            };
            let header = repository.find_header(entry.oid);
            if !header.is_ok_and(|header| header.size() <= MAX_REF_BYTES) {
                return Ok(None);
            }
            let blob = repository.find_blob(entry.oid).ok();
            Ok(blob.map(|mut blob| blob.take_data()))
        };
        self.cache.with_objects(read).await
    }
}

/// Lists the files of the ref `name`. Anyone who can push can make the ref unreadable, and then it has none.
fn files(repository: &gix::Repository, name: &str) -> Vec<Entry> {
    let read = || {
        let tree = repository.find_reference(name).ok()?.peel_to_tree().ok()?;
        Some(gix::objs::Tree::from(tree.decode().ok()?).entries)
    };
    read().unwrap_or_default()
}

fn write(
    path: &Path,
    name: &str,
    kept: &[String],
    added: Option<(String, Vec<u8>)>,
    email: &str,
) -> Result<ObjectId> {
    let repository = objects::open(path)?;
    let mut entries = files(&repository, name);
    entries.retain(|entry| kept.iter().any(|file| entry.filename == *file));
    if let Some((file, content)) = added {
        let oid = repository.write_blob(content)?.detach();
        entries.push(Entry {
            mode: EntryKind::Blob.into(),
            filename: file.into(),
            oid,
        });
    }
    entries.sort();
    objects::commit(
        &repository,
        entries,
        b"Encrypted work that was shared with Presence",
        email,
        presence_system::now(),
    )
}
