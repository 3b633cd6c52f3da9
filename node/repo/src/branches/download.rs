//! Lists the remote's branches, and downloads them into a private repository. That repository borrows a
//! clone's objects, so only what the clone lacks is downloaded.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use presence_proto::git_error::GitError;
use presence_proto::time::Timestamp;

use crate::git::{Access, Cache, Operation, REMOTE, Stopped, failure, odb, private};

/// The commit of each branch, by the branch's name without `refs/heads/`.
pub type Tips = BTreeMap<String, ObjectId>;

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub tips: Tips,
    pub at: Timestamp,
}

/// Asks a remote for its branches, without downloading any.
pub struct Lister(Cache);

impl Lister {
    pub fn new(path: PathBuf) -> Self {
        Self(Cache::new(path))
    }

    pub async fn list(&mut self, access: &Access) -> Result<Listing, GitError> {
        let at = presence_system::now();
        let tips = list_tips(&mut self.0, access).await?;
        Ok(Listing { tips, at })
    }
}

async fn list_tips(cache: &mut Cache, access: &Access) -> Result<Tips, GitError> {
    // Unlike a pattern, `--heads` spares the server listing a ref for each pull request.
    let output = cache
        .run(access, Operation::Fetch, ["ls-remote", "--heads", REMOTE])
        .await?;
    let tip = |line: &str| {
        let (id, name) = line.split_once("\trefs/heads/")?;
        Some((name.to_owned(), id.parse().ok()?))
    };
    let listing = String::from_utf8_lossy(&output);
    Ok(listing.lines().filter_map(tip).collect())
}

/// What a download leaves out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Without {
    Nothing,
    Files,
    FilesAndTrees,
}

impl Without {
    /// The options that ask for this, and then those that leave out less.
    fn filters(self) -> &'static [&'static str] {
        const ALL: &[&str] = &["--filter=tree:0", "--filter=blob:none", "--no-filter"];
        match self {
            Self::FilesAndTrees => ALL,
            Self::Files => &ALL[1..],
            Self::Nothing => &ALL[2..],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Download {
    /// Commits with all the history that the clone lacks, or with `depth` commits of it.
    Commits {
        depth: Option<u32>,
        without: Without,
    },
    /// Single files and trees.
    Objects,
}

pub struct BranchCache {
    cache: Cache,
    path: PathBuf,
    /// The clone's git folder.
    clone: PathBuf,
}

impl BranchCache {
    pub fn new(path: PathBuf, clone: PathBuf) -> Self {
        Self {
            cache: Cache::lasting(path.clone()),
            path,
            clone,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the repository if need be. Later downloads tell the remote which of `tips` we already have.
    pub async fn prepare(
        &mut self,
        access: &Access,
        tips: BTreeSet<ObjectId>,
    ) -> Result<(), GitError> {
        self.cache.prepare(access).await?;
        let clone = self.clone.clone();
        self.cache
            .with_objects(move |path| borrow(path, &clone, &tips))
            .await
    }

    /// Objects are asked for by id, so that what arrives is what was listed, and no branch's name becomes the
    /// name of a file.
    pub async fn download(
        &mut self,
        access: &Access,
        ids: &[ObjectId],
        download: Download,
        max_bytes: u64,
    ) -> Result<(), Stopped> {
        let (settings, depth, without): (&[_], _, _) = match download {
            Download::Commits { depth, without } => (&[], depth, without),
            // We must not tell the remote which commits we have, or it would leave out their files and trees.
            Download::Objects => (&["fetch.negotiationAlgorithm=noop"], None, Without::Files),
        };
        let mut wanted = vec!["--no-recurse-submodules".to_owned()];
        if let Some(depth) = depth {
            wanted.push(format!("--depth={depth}"));
        }
        wanted.extend(ids.iter().map(ObjectId::to_string));
        let before = self.packs().await;
        let mut result = Ok(());
        // A server may allow only some filters.
        for filter in without.filters() {
            let wanted = [&[filter.to_string()], &wanted[..]].concat();
            result = self
                .cache
                .download_with(access, settings, &wanted, max_bytes, access.timeout)
                .await;
            if !matches!(&result, Err(Stopped::Failed(error)) if failure::is_about_filter(error)) {
                break;
            }
        }
        // A fast download can be complete before it is found to be too large.
        if let Err(Stopped::TooLarge) = result {
            for file in self.packs().await.difference(&before) {
                _ = tokio::fs::remove_file(file).await;
            }
        }
        result
    }

    async fn packs(&self) -> BTreeSet<PathBuf> {
        let folder = self.path.join("objects/pack");
        let list = move || {
            presence_system::entries(&folder)
                .map(|file| file.path())
                .collect()
        };
        tokio::task::spawn_blocking(list).await.unwrap_or_default()
    }

    pub async fn list(&mut self, access: &Access) -> Result<Tips, GitError> {
        list_tips(&mut self.cache, access).await
    }

    pub async fn default_branch(&mut self, access: &Access) -> Result<Option<String>, GitError> {
        let output = self
            .cache
            .run(
                access,
                Operation::Fetch,
                ["ls-remote", "--symref", REMOTE, "HEAD"],
            )
            .await?;
        let name = |line: &str| {
            Some(
                line.strip_prefix("ref: refs/heads/")?
                    .strip_suffix("\tHEAD")?
                    .to_owned(),
            )
        };
        Ok(String::from_utf8_lossy(&output).lines().find_map(name))
    }

    /// The number of files among its packs, and their bytes.
    pub async fn size(&self) -> (usize, u64) {
        let sizes = self.cache.pack_sizes("").await;
        (sizes.len(), sizes.iter().sum())
    }

    pub async fn remove(&mut self) {
        self.cache.remove().await;
    }
}

/// Writes the three files that tell git what is here. `alternates` leads to the clone's objects, `packed-refs`
/// has the tips, and `shallow` lists the commits whose parents are missing.
fn borrow(path: &Path, clone: &Path, tips: &BTreeSet<ObjectId>) -> anyhow::Result<()> {
    private::set_alternates(path, &[clone.join("objects")])?;
    let mut repo = odb::open(path)?;
    repo.objects.refresh_never();

    let present = tips.iter().filter(|id| repo.has_object(id));
    let refs: String = present.map(|id| format!("{id} refs/tips/{id}\n")).collect();
    private::replace(&path.join("packed-refs"), refs.as_bytes())?;

    let mut listed = BTreeSet::new();
    for folder in [path, clone] {
        let text = fs::read_to_string(folder.join("shallow")).unwrap_or_default();
        listed.extend(text.lines().filter_map(|id| id.parse::<ObjectId>().ok()));
    }
    let lacks_a_parent = |id: &&ObjectId| {
        repo.find_commit(**id)
            .is_ok_and(|commit| commit.parent_ids().any(|parent| !repo.has_object(parent)))
    };
    let shallow: String = listed
        .iter()
        .filter(lacks_a_parent)
        .map(|id| format!("{id}\n"))
        .collect();
    if shallow.is_empty() {
        _ = fs::remove_file(path.join("shallow"));
    } else {
        private::replace(&path.join("shallow"), shallow.as_bytes())?;
    }
    Ok(())
}
