//! The git host: a table of refs behind a slow connection.

use std::collections::BTreeMap;

use presence_proto::identity::MachineKey;
use presence_proto::label::RefName;
use presence_proto::publication::{CommitId, Publication};
use presence_proto::room::{GitError, GitErrorKind, Input, RemoteRef};

use crate::host::{HostEvent, Pid};
use crate::world::{Event, SECOND, World};

pub enum GitRequest {
    Fetch {
        known: BTreeMap<RefName, CommitId>,
    },
    Push {
        name: RefName,
        lease: Option<CommitId>,
        publication: Publication,
        key: MachineKey,
    },
    Delete {
        name: RefName,
        lease: CommitId,
    },
}

#[derive(Clone)]
pub struct Commit {
    pub id: CommitId,
    pub key: MachineKey,
    publication: Publication,
}

#[derive(Default)]
pub struct Remote {
    pub refs: BTreeMap<RefName, Commit>,
    pub backup: Option<BTreeMap<RefName, Commit>>,
    pub down: bool,
    /// Who wrote each commit that there has ever been.
    pub authors: BTreeMap<String, MachineKey>,
}

impl Remote {
    fn fetch(&self, known: &BTreeMap<RefName, CommitId>) -> Vec<RemoteRef> {
        let fetch = |(name, commit): (&RefName, &Commit)| RemoteRef {
            name: name.clone(),
            commit: commit.id.clone(),
            publication: (known.get(name) != Some(&commit.id))
                .then(|| Ok(commit.publication.clone())),
        };
        self.refs.iter().map(fetch).collect()
    }

    /// Sets or deletes a ref that is still at `lease`.
    pub fn update(
        &mut self,
        name: RefName,
        lease: Option<&CommitId>,
        to: Option<Commit>,
    ) -> Result<(), GitError> {
        if self.refs.get(&name).map(|commit| &commit.id) != lease {
            return Err(error(GitErrorKind::StaleLease));
        }
        match to {
            Some(commit) => {
                self.authors.insert(commit.id.0.clone(), commit.key);
                self.refs.insert(name, commit)
            }
            None => self.refs.remove(&name),
        };
        Ok(())
    }
}

impl World {
    pub fn run_git(&mut self, pid: Pid, request: GitRequest) {
        let slowest = if self.lossy { 10 * SECOND } else { SECOND };
        self.after(SECOND / 50, slowest, Event::Git(pid, request));
    }

    pub fn reaches_remote(&self, host: usize) -> bool {
        !self.remote.down && self.hosts[host].zone == 0 && self.hosts[host].wakes_at <= self.now
    }

    pub fn serve_git(&mut self, pid: Pid, request: GitRequest) {
        let arrives = (self.reaches_remote(pid.host), self.survives_loss());
        let arrives = if arrives == (true, true) {
            Ok(())
        } else {
            Err(error(GitErrorKind::Unreachable))
        };
        let may_write = match self.hosts[pid.host].revoked {
            true => arrives.clone().and(Err(error(GitErrorKind::Refused))),
            false => arrives.clone(),
        };
        let answer = match request {
            GitRequest::Fetch { known } => {
                Input::Fetched(arrives.map(|()| self.remote.fetch(&known)))
            }
            GitRequest::Push {
                name,
                lease,
                publication,
                key,
            } => {
                self.audit.last_alive.insert(key, self.now);
                let id = CommitId(format!("{:x}", self.fresh_id()));
                let commit = Commit {
                    id: id.clone(),
                    key,
                    publication,
                };
                let pushed =
                    may_write.and_then(|()| self.remote.update(name, lease.as_ref(), Some(commit)));
                if let (Ok(()), Some(back)) =
                    (&pushed, self.audit.plan.lost_their_ref.get_mut(&key))
                {
                    back.get_or_insert(self.now);
                }
                // The ref may have moved although the pusher never hears so.
                Input::Pushed(if self.survives_loss() {
                    pushed.map(|()| id)
                } else {
                    Err(error(GitErrorKind::Unreachable))
                })
            }
            GitRequest::Delete { name, lease } => {
                _ = may_write.and_then(|()| self.remote.update(name, Some(&lease), None));
                return;
            }
        };
        let slowest = if self.lossy { 10 * SECOND } else { SECOND };
        self.after(
            SECOND / 50,
            slowest,
            Event::Host(pid, HostEvent::Input(answer)),
        );
    }

    fn survives_loss(&mut self) -> bool {
        !(self.lossy && self.chance(0.2))
    }
}

fn error(kind: GitErrorKind) -> GitError {
    GitError {
        kind,
        detail: String::new(),
    }
}
