//! Writes and reads publications as git objects. A publication is the commit that a machine keeps on its
//! presence ref.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use bytes::Bytes;
use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::objs::tree::{Entry, EntryKind};
use gix::objs::{Commit, Kind, Tree};
use presence_proto::label::{REF_PREFIX, RefName};
use presence_proto::publication::{CARD_FILE, CommitId, MAX_FILE_BYTES, Publication, RECORDS_FILE};
use presence_proto::record::RecordError;
use presence_proto::time::Timestamp;

/// Harnery is another tool that writes these refs. We commit under its name, which a host's rules may
/// already allow.
const COMMITTER: &str = "harnery-presence";
/// A small push can inflate to gigabytes. Refs beyond this wait for the next fetch.
const MAX_INFLATED_BYTES: usize = 64 << 20;

pub fn open(path: &Path) -> Result<gix::Repository> {
    Ok(gix::open_opts(path, gix::open::Options::isolated())?)
}

pub fn write(
    path: &Path,
    publication: &Publication,
    email: &str,
    at: Timestamp,
) -> Result<CommitId> {
    let repository = open(path)?;
    let mut entries = Vec::new();
    for (name, bytes) in [
        (CARD_FILE, &publication.card),
        (RECORDS_FILE, &publication.records),
    ] {
        if let Some(bytes) = bytes {
            entries.push(Entry {
                mode: EntryKind::Blob.into(),
                filename: name.into(),
                oid: repository.write_blob(bytes)?.detach(),
            });
        }
    }
    let id = commit(&repository, entries, &publication.message, email, at)?;
    Ok(CommitId(id.to_string()))
}

/// Writes a parentless commit of these files.
pub fn commit(
    repository: &gix::Repository,
    entries: Vec<Entry>,
    message: &[u8],
    email: &str,
    at: Timestamp,
) -> Result<ObjectId> {
    let author = gix::actor::Signature {
        name: COMMITTER.into(),
        email: email.into(),
        time: gix::date::Time::new((at.0 / 1000) as i64, 0),
    };
    let commit = Commit {
        tree: repository.write_object(Tree { entries })?.detach(),
        parents: Default::default(),
        committer: author.clone(),
        author,
        encoding: None,
        message: [message, b"\n"].concat().into(),
        extra_headers: Vec::new(),
    };
    Ok(repository.write_object(commit)?.detach())
}

/// The presence refs of a remote, by the names under which they are reported.
#[derive(Default)]
pub struct Listing(pub BTreeMap<RefName, Listed>);

pub struct Listed {
    /// The ref's full name. It need not be UTF-8, unlike the name that is reported.
    pub exact_name: BString,
    pub id: ObjectId,
}

impl Listing {
    /// Reads the refs that the last fetch of all refs left in the repository at `path`.
    pub fn stored(path: &Path) -> Result<Self> {
        let mut listing = Self::default();
        for reference in open(path)?.references()?.prefixed(REF_PREFIX)?.flatten() {
            if let Some(id) = reference.try_id() {
                listing.add(reference.name().as_bstr(), id.detach());
            }
        }
        Ok(listing)
    }

    /// Reads the output of `git ls-remote`.
    pub fn parse(output: &[u8]) -> Self {
        let mut listing = Self::default();
        for (id, name) in output.lines().filter_map(|line| line.split_once_str("\t")) {
            if let Ok(id) = ObjectId::from_hex(id) {
                listing.add(name.into(), id);
            }
        }
        listing
    }

    /// Names that are not UTF-8 can be reported alike. The first of them counts until its ref is deleted.
    fn add(&mut self, exact_name: &BStr, id: ObjectId) {
        if let Some(name) = exact_name.strip_prefix(REF_PREFIX.as_bytes()) {
            let name = RefName(name.to_str_lossy().into_owned());
            self.0.entry(name).or_insert(Listed {
                exact_name: exact_name.into(),
                id,
            });
        }
    }

    /// The refs that are not at their `known` commit.
    pub fn changed(&self, known: &BTreeMap<RefName, CommitId>) -> BTreeMap<RefName, ObjectId> {
        let refs = self
            .0
            .iter()
            .map(|(name, listed)| (name.clone(), listed.id));
        refs.filter(|(name, id)| {
            known
                .get(name)
                .is_none_or(|commit| commit.0.parse().ok() != Some(*id))
        })
        .collect()
    }
}

/// What one fetch has read.
#[derive(Default)]
pub struct Publications {
    pub by_ref: BTreeMap<RefName, Result<Publication, RecordError>>,
    inflated: usize,
}

impl Publications {
    pub fn is_full(&self) -> bool {
        self.inflated >= MAX_INFLATED_BYTES
    }

    /// Reads as many of `refs` as fit.
    pub fn read(mut self, path: &Path, refs: BTreeMap<RefName, ObjectId>) -> Result<Self> {
        let repository = open(path)?;
        for (name, id) in refs {
            if self.is_full() {
                break;
            }
            let publication = read_publication(&repository, id);
            if let Ok(found) = &publication {
                self.inflated += found.message.len();
                self.inflated += found.card.as_ref().map_or(0, Bytes::len);
                self.inflated += found.records.as_ref().map_or(0, Bytes::len);
            }
            self.by_ref.insert(name, publication);
        }
        Ok(self)
    }
}

fn read_publication(
    repository: &gix::Repository,
    id: ObjectId,
) -> Result<Publication, RecordError> {
    let commit = read(repository, id, Kind::Commit)?.into_commit();
    let commit = commit.decode().map_err(|_| RecordError::Malformed)?;
    let tree = read(repository, commit.tree(), Kind::Tree)?.into_tree();
    let file = |name: &str| {
        let blob = tree
            .find_entry(name)
            .map(|entry| read(repository, entry.object_id(), Kind::Blob))
            .transpose()?;
        // We copy the data, since the blob's own buffer is as large as its whole chain of deltas, or as
        // anything that was read into it before.
        Ok::<_, RecordError>(blob.map(|blob| Bytes::copy_from_slice(&blob.data)))
    };
    Ok(Publication {
        message: commit.message.to_vec().into(),
        card: file(CARD_FILE)?,
        records: file(RECORDS_FILE)?,
    })
}

/// Looks at the size before inflating anything.
fn read(
    repository: &gix::Repository,
    id: ObjectId,
    kind: Kind,
) -> Result<gix::Object<'_>, RecordError> {
    let header = repository
        .find_header(id)
        .map_err(|_| RecordError::Malformed)?;
    if header.kind() != kind {
        return Err(RecordError::Malformed);
    }
    if header.size() > MAX_FILE_BYTES as u64 {
        return Err(RecordError::TooLarge);
    }
    repository
        .find_object(id)
        .map_err(|_| RecordError::Malformed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_kept_holds_no_more_memory_than_its_size() {
        let folder = tempfile::tempdir().unwrap();
        gix::init_bare(folder.path()).unwrap();
        let id = write(
            folder.path(),
            &Publication {
                message: "".into(),
                card: Some("card".into()),
                records: None,
            },
            "desk@example.invalid",
            Timestamp(0),
        );
        let repository = open(folder.path()).unwrap();
        let large = repository.write_blob(vec![0; 100_000]).unwrap();
        drop([(); 4].map(|()| large.object().unwrap()));
        let card = read_publication(&repository, id.unwrap().0.parse().unwrap())
            .unwrap()
            .card
            .unwrap();
        assert_eq!(Vec::from(card).capacity(), "card".len());
    }
}
