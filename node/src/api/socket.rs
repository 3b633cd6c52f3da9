//! How requests and answers cross the daemon's socket: a line of JSON each way.
//!
//! During an upgrade the two ends are of different versions. An older daemon makes way for a newer
//! caller, but a newer daemon serves older callers. So a request keeps its JSON, and a field that is
//! added to one needs a default.

use std::time::Duration;

use presence_proto::time::Timestamp;
use presence_repo::git::{Environment, Repository};
use presence_system::error::Error;
use serde::{Deserialize, Serialize};

use super::request;
use crate::sessions::Caller;

/// How long the daemon may take to answer a request that does not wait for a remote.
const PATIENCE: Duration = Duration::from_secs(20);

/// Orders binaries, so that a newer command can replace an older daemon and never the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    version: [u32; 3],
    installed_at: Timestamp,
}

impl Build {
    pub fn current() -> Self {
        let version = [
            env!("CARGO_PKG_VERSION_MAJOR"),
            env!("CARGO_PKG_VERSION_MINOR"),
            env!("CARGO_PKG_VERSION_PATCH"),
        ];
        let installed_at = std::env::current_exe().and_then(|path| path.metadata()?.modified());
        Self {
            version: version.map(|part| part.parse().unwrap_or(0)),
            installed_at: installed_at.map(Timestamp::from).unwrap_or_default(),
        }
    }
}

/// Wraps every request. All versions read this shape, and the calls `Status`, `Stop` and `Glance`.
#[derive(Serialize, Deserialize)]
pub struct Envelope<C> {
    pub build: Build,
    pub request: C,
}

#[derive(Serialize, Deserialize)]
pub enum Response<T> {
    Ok(T),
    Failed(Error),
    /// The daemon is older than the caller, and is leaving to make way.
    Outdated,
}

/// Any request.
#[derive(Serialize, Deserialize)]
pub enum Call {
    Status,
    Stop,
    Glance(request::Glance),
    GlanceAll(request::GlanceAll),
    Hook(Box<request::HookCall>),
    Room(Box<RoomCall>),
    FollowAll(request::FollowAll),
}

#[derive(Serialize, Deserialize)]
pub struct RoomCall {
    pub repository: Repository,
    pub environment: Environment,
    pub command: Command,
}

/// Any request about the room of one repository.
#[derive(Serialize, Deserialize)]
pub enum Command {
    Up(request::Up),
    Down,
    List(request::List),
    Watch(request::Watch),
    Follow(request::Follow),
    Marks(request::Marks),
    Announce(request::Announcement),
    End(request::End),
    Run(request::Run),
    Publish(request::Publish),
    Fetch,
    Peers(request::Peers),
    Members,
    Forget(request::Forget),
    Prune(request::Prune),
    Log(request::Log),
    Doctor,
    Journal(JournalCommand),
    Overlap(request::Overlap),
    Branches(request::Branches),
    OwnCheckout(request::OwnCheckout),
    Mute(request::Mute),
    Locate(request::Locate),
    Share(request::Share),
    Withdraw,
    Release(request::Release),
    Commit(request::Commit),
    Plan(super::PlanCommand),
}

#[derive(Serialize, Deserialize)]
pub enum JournalCommand {
    Post(Box<request::Posting>),
    Inbox(request::Inbox),
    Waiting(request::Waiting),
    MarkRead(request::MarkRead),
    Board(request::Board),
}

impl Call {
    /// How long silence lasts before the daemon counts as hung. `None` where git's own limit applies,
    /// or the caller has asked to wait.
    pub fn patience(&self) -> Option<Duration> {
        let may_take_long = match self {
            Self::FollowAll(_) => true,
            Self::Room(call) => call.command.may_take_long(),
            _ => false,
        };
        if may_take_long { None } else { Some(PATIENCE) }
    }

    /// A post is the only request that takes effect twice if the user makes it twice.
    pub fn is_post(&self) -> bool {
        matches!(self, Self::Room(call) if matches!(call.command, Command::Journal(JournalCommand::Post(_))))
    }
}

impl Command {
    pub fn caller_mut(&mut self) -> Option<&mut Caller> {
        match self {
            Self::Announce(request::Announcement { caller, .. })
            | Self::End(request::End { caller, .. })
            | Self::OwnCheckout(request::OwnCheckout { caller })
            | Self::Share(request::Share { caller, .. })
            | Self::Release(request::Release { caller, .. })
            | Self::Journal(JournalCommand::Inbox(request::Inbox { caller, .. }))
            | Self::Journal(JournalCommand::Waiting(request::Waiting { caller }))
            | Self::Journal(JournalCommand::MarkRead(request::MarkRead { caller, .. })) => {
                Some(caller)
            }
            Self::Journal(JournalCommand::Post(posting)) => Some(&mut posting.caller),
            Self::Plan(command) => command.caller_mut(),
            _ => None,
        }
    }

    fn may_take_long(&self) -> bool {
        use Command::*;
        let waits = matches!(
            self,
            Watch(_) | Follow(_) | Journal(JournalCommand::Inbox(_))
        );
        let moves_a_share = matches!(self, Locate(_) | Share(_) | Withdraw);
        let uses_the_remote = matches!(
            self,
            Up(_) | Down | Publish(_) | Fetch | Forget(_) | Prune(_) | Doctor | Branches(_)
        );
        let is_check = matches!(self, Overlap(overlap) if overlap.check);
        waits || moves_a_share || uses_the_remote || is_check
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use super::*;

    fn assert_unchanged<T: Serialize + DeserializeOwned>(lines: &[&str]) {
        for line in lines {
            assert_eq!(
                serde_json::to_string(&serde_json::from_str::<T>(line).unwrap()).unwrap(),
                *line
            );
        }
    }

    #[test]
    fn requests_keep_their_released_json() {
        assert_unchanged::<Call>(&[
            r#""Status""#,
            r#""Stop""#,
            r#"{"Glance":"/repo"}"#,
            r#"{"FollowAll":{"here":null,"all":true}}"#,
        ]);
        assert_unchanged::<Command>(&[
            r#""Down""#,
            r#"{"List":{"all":false,"refresh":true}}"#,
            r#"{"Watch":{"all":true}}"#,
            r#"{"Prune":{"older_than":{"secs":1,"nanos":0},"delete":false}}"#,
            r#"{"Journal":{"Board":{"thread":"ab"}}}"#,
        ]);
    }
}
