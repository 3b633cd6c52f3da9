//! What one machine says about one task. Each statement is signed by itself, so that others can carry it on.
//!
//! The bytes are `author ‖ postcard(time, machine's name, Says) ‖ signature`. A result may have its
//! [`Whereabouts`] after the last field. Any other bytes before the signature are ignored.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::Whereabouts;
use crate::identity::{Identity, MachineKey};
use crate::journal::SessionRef;
use crate::label::RefName;
use crate::record::encode;
use crate::text::{Line, RepoPath};
use crate::time::Timestamp;

const DOMAIN: &[u8] = b"presence plan\0";
/// This is enough for the longest text with a hundred ordinary paths.
pub const MAX_STATEMENT_BYTES: usize = 8 * 1024;

/// The start of SHA-256 over a statement without its signature.
pub(crate) type Digest = [u8; 8];

/// The first bytes of the digest of the statement that added a task. A task therefore cannot name a
/// later one, and no cycle can be written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskId([u8; 5]);

impl TaskId {
    /// Spreads tasks evenly over 256 buckets.
    pub(crate) fn bucket(self) -> usize {
        self.0[0].into()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub text: Line,
    /// The task is ready once these are done.
    pub after: Vec<TaskId>,
    pub files: Vec<RepoPath>,
}

/// A machine's latest statement about holding a task, which replaces its earlier ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Take {
    pub task: TaskId,
    pub session: SessionRef,
    /// A forced take opens the next round, which voids every take of the earlier ones.
    pub round: u32,
    pub stage: Stage,
}

/// The order of the variants is the wire format: only append.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    Provisional,
    Sure,
    /// The session dropped the task, or ended.
    GivenBack,
    /// The session lost the task to a rival.
    Yielded,
}

impl Take {
    pub(crate) fn is_held(&self) -> bool {
        matches!(self.stage, Stage::Provisional | Stage::Sure)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Done {
    pub task: TaskId,
    pub session: Option<SessionRef>,
    #[serde(skip)]
    pub work: Option<Box<Whereabouts>>,
}

/// The order of the variants is the wire format: only append.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Says {
    Task(Task),
    Take(Take),
    Done(Done),
}

/// A well-formed statement. It is only a claim until [`Signed::is_genuine`] says otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Signed<T> {
    pub author: MachineKey,
    /// The time by the author's clock, but always later than that of the statement which this
    /// replaces.
    pub at: Timestamp,
    /// What the author called itself, for when it has left.
    pub machine: RefName,
    pub says: T,
    pub digest: Digest,
    pub bytes: Bytes,
    /// We publish the statement in its author's place.
    pub is_carried: bool,
}

impl Signed<Says> {
    /// Signs a statement, or returns `None` if it is too large.
    pub(crate) fn sign(
        author: &Identity,
        machine: &RefName,
        at: Timestamp,
        says: Says,
    ) -> Option<Self> {
        let mut bytes = encode(&(author.key(), at, machine, &says));
        if let Says::Done(Done {
            work: Some(mut work),
            ..
        }) = says
        {
            work.enforce_limits();
            bytes.extend(encode(&work));
        }
        bytes.extend(author.sign(&[DOMAIN, &bytes].concat()));
        Self::parse(&bytes)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.len() > MAX_STATEMENT_BYTES {
            return None;
        }
        let (body, _) = bytes.split_last_chunk::<64>()?;
        let ((author, at, machine, mut says), rest) = postcard::take_from_bytes(body).ok()?;
        if let Says::Done(done) = &mut says
            && let Ok(mut work) = postcard::from_bytes::<Whereabouts>(rest)
        {
            work.enforce_limits();
            done.work = Some(Box::new(work));
        }
        let digest = *Sha256::digest(body).first_chunk()?;
        Some(Self {
            author,
            at,
            machine,
            says,
            digest,
            bytes: Bytes::copy_from_slice(bytes),
            is_carried: false,
        })
    }

    pub(crate) fn is_genuine(&self) -> bool {
        let Some((body, signature)) = self.bytes.split_last_chunk::<64>() else {
            return false;
        };
        self.author.has_signed(&[DOMAIN, body].concat(), signature)
    }

    pub(crate) fn task_id(&self) -> TaskId {
        match self.says {
            Says::Task(_) => TaskId(std::array::from_fn(|index| self.digest[index])),
            Says::Take(Take { task, .. }) | Says::Done(Done { task, .. }) => task,
        }
    }
}

impl<T> Signed<T> {
    pub(crate) fn saying<U>(self, says: U) -> Signed<U> {
        Signed {
            author: self.author,
            at: self.at,
            machine: self.machine,
            says,
            digest: self.digest,
            bytes: self.bytes,
            is_carried: self.is_carried,
        }
    }

    /// A key that orders statements in the same way on every machine, without ties.
    pub(crate) fn order(&self) -> (Timestamp, Digest) {
        (self.at, self.digest)
    }
}
