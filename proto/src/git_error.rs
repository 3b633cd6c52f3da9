//! Why a fetch or a push failed. The code that runs git reports this, and a room decides by it when to retry.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitError {
    pub kind: GitErrorKind,
    /// What git or the remote said, without credentials.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitErrorKind {
    Unreachable,
    /// The remote wants credentials, a passphrase or a host-key answer.
    Authentication,
    /// The remote does not accept our ref.
    Refused,
    /// Our ref was not where we had last seen it.
    StaleLease,
}
