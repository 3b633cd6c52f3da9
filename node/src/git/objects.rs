//! Publications as git objects.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use bytes::Bytes;
use gix::ObjectId;
use gix::objs::tree::{Entry, EntryKind};
use gix::objs::{Commit, Kind, Tree};
use presence_proto::label::{REF_PREFIX, RefName};
use presence_proto::publication::{CARD_FILE, CommitId, MAX_FILE_BYTES, Publication, RECORDS_FILE};
use presence_proto::record::RecordError;
use presence_proto::room::RemoteRef;
use presence_proto::time::Timestamp;

/// Harnery's name, since a host's rules for these refs may already allow it.
const COMMITTER: &str = "harnery-presence";
/// A small push can inflate to gigabytes. Refs beyond this wait for the next fetch.
const MAX_INFLATED_BYTES: usize = 64 << 20;

fn open(path: &Path) -> Result<gix::Repository> {
    Ok(gix::open_opts(path, gix::open::Options::isolated())?)
}

pub fn write(path: &Path, publication: &Publication, email: &str, at: Timestamp) -> Result<CommitId> {
    let repository = open(path)?;
    let mut entries = Vec::new();
    for (name, bytes) in [(CARD_FILE, &publication.card), (RECORDS_FILE, &publication.records)] {
        if let Some(bytes) = bytes {
            entries.push(Entry {
                mode: EntryKind::Blob.into(),
                filename: name.into(),
                oid: repository.write_blob(bytes)?.detach(),
            });
        }
    }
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
        message: [&publication.message[..], b"\n"].concat().into(),
        extra_headers: Vec::new(),
    };
    Ok(CommitId(repository.write_object(commit)?.to_string()))
}

pub fn read_refs(path: &Path, known: &BTreeMap<RefName, CommitId>) -> Result<Vec<RemoteRef>> {
    let repository = open(path)?;
    let (mut refs, mut inflated) = (Vec::new(), 0);
    for reference in repository.references()?.prefixed(REF_PREFIX)?.flatten() {
        let (Some(id), Some(name)) =
            (reference.try_id(), reference.name().as_bstr().strip_prefix(REF_PREFIX.as_bytes()))
        else {
            continue;
        };
        let (name, commit) = (RefName(String::from_utf8_lossy(name).into_owned()), CommitId(id.to_string()));
        let is_due = known.get(&name) != Some(&commit) && inflated < MAX_INFLATED_BYTES;
        let publication = is_due.then(|| read_publication(&repository, id.detach()));
        if let Some(Ok(Publication { message, card, records })) = &publication {
            inflated += card.iter().chain(records).chain([message]).map(Bytes::len).sum::<usize>();
        }
        refs.push(RemoteRef { name, commit, publication });
    }
    Ok(refs)
}

fn read_publication(repository: &gix::Repository, id: ObjectId) -> Result<Publication, RecordError> {
    let commit = read(repository, id, Kind::Commit)?.into_commit();
    let commit = commit.decode().map_err(|_| RecordError::Malformed)?;
    let tree = read(repository, commit.tree(), Kind::Tree)?.into_tree();
    let file = |name: &str| {
        let blob =
            tree.find_entry(name).map(|entry| read(repository, entry.object_id(), Kind::Blob)).transpose()?;
        Ok::<_, RecordError>(blob.map(|blob| Bytes::from(blob.detach().data)))
    };
    Ok(Publication {
        message: commit.message.to_vec().into(),
        card: file(CARD_FILE)?,
        records: file(RECORDS_FILE)?,
    })
}

/// Looks at the size before inflating anything.
fn read(repository: &gix::Repository, id: ObjectId, kind: Kind) -> Result<gix::Object<'_>, RecordError> {
    let header = repository.find_header(id).map_err(|_| RecordError::Malformed)?;
    if header.kind() != kind {
        return Err(RecordError::Malformed);
    }
    if header.size() > MAX_FILE_BYTES as u64 {
        return Err(RecordError::TooLarge);
    }
    repository.find_object(id).map_err(|_| RecordError::Malformed)
}
