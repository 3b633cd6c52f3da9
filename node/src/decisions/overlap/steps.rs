//! What to do about an overlap. A step must end well when it is followed to the letter, so it fits
//! the state of the checkout, and never merges work that has not landed.

use std::path::Path;

use gix::ObjectId;
use presence_proto::footprint::Change;
use presence_proto::session::Kind;
use presence_proto::text::{Line, RepoPath};
use presence_repo::branches::CatchUp;
use presence_system::shell_word;

use super::job::Job;
use super::shared::exact_name;
use super::worker::Pair;
use super::{Overlaps, Side, SideId};
use crate::api::Source;
use crate::views::quoting::address;

const GO_ON: &str = "Go on, and keep your change there small. Whoever lands second rebases.";
/// The most new files that one command names.
const MAX_ADDED: usize = 5;

/// How a checkout takes in its target, and the head and the branches for which that was chosen.
#[derive(Clone, Copy)]
pub struct Chosen {
    how: CatchUp,
    inputs: (ObjectId, u64),
}

impl Chosen {
    /// This reads the repository, unless the job's earlier choice still holds.
    pub(super) fn find(job: &Job, target: Option<&Pair>) -> Option<Self> {
        let target = target.filter(|pair| !pair.overlaps.is_empty())?;
        let inventory = job.inventory.as_deref()?;
        let head = job.ours.about.head.as_ref()?.parse().ok()?;
        let inputs = (head, inventory.revision);
        if let Some(earlier) = job.earlier.catch_up
            && earlier.inputs == inputs
        {
            return Some(earlier);
        }
        let tip = target.theirs.about.head.as_ref()?.parse().ok()?;
        let how = CatchUp::choose(inventory, head, tip).ok()?;
        Some(Self { how, inputs })
    }
}

impl Overlaps<'_> {
    /// The next step, which is the same for all the overlaps with one side.
    pub fn step(&self, side: &Side) -> String {
        match (&side.id, side.source) {
            (SideId::Pushed(name), Some(Source::Trunk)) => {
                let how = self.results.and_then(|results| results.catch_up);
                self.catch_up(name, side, how.map(|found| found.how).unwrap_or_default())
            }
            (SideId::Pushed(name), _) if self.is_on_branch(side) => {
                self.catch_up(name, side, CatchUp::Rebase)
            }
            (_, Some(Source::Session)) => self.who_goes_first(side),
            _ => match &side.snapshot {
                Some(parked) => format!(
                    "Go on, since nobody is at work there. To see what is left: `{} status`",
                    git_in(&parked.root)
                ),
                None => GO_ON.into(),
            },
        }
    }

    /// Whether `branch` is our own, to which someone else has pushed.
    fn is_on_branch(&self, branch: &Side) -> bool {
        let ours = self.ours.and_then(|ours| ours.about.branch.as_ref());
        ours.is_some() && ours == branch.about.branch.as_ref()
    }

    /// The checkout whose first session began earlier goes first. Both machines have the same two
    /// times, each by its author's clock, so they agree even if a clock is wrong.
    fn who_goes_first(&self, theirs: &Side) -> String {
        let rank = |side: &Side| {
            let began = side.sessions.iter().map(|session| session.started_at).min();
            (began.is_none(), began, side.id.key(&self.machine))
        };
        let name = |side: &Side| {
            let session = side.owner(&"".into()).map_or("", |owner| &owner.name);
            address(session, &side.id.machine().unwrap_or(&self.machine).0)
        };
        let them = name(theirs);
        let Some(ours) = self.ours else {
            return GO_ON.into();
        };
        let us = name(ours);
        match (rank(ours) < rank(theirs), self.named_root) {
            (true, None) => format!("You go first, and {them} rebases after you land. Go on."),
            (false, None) => format!(
                "{them} goes first, and you rebase after that lands. Keep your change there small."
            ),
            (true, Some(_)) => format!("{us} goes first, and {them} rebases after that lands."),
            (false, Some(_)) => format!("{them} goes first, and {us} rebases after that lands."),
        }
    }

    /// How to take in the commits of the branch `name`, which is our target or our own.
    fn catch_up(&self, name: &str, side: &Side, how: CatchUp) -> String {
        let git = self.named_root.map_or("git".into(), git_in);
        let snapshot = self.ours.and_then(|ours| ours.snapshot.as_deref());
        if snapshot.is_some_and(|snapshot| snapshot.is_unsettled()) {
            return format!("First finish what git has begun here: `{git} status` says how.");
        }
        if self.has_edits_of_several() {
            return "Other agents have edits in this checkout, so pull only once all are committed."
                .into();
        }
        let Some(add) = self.add_new_files(side, &git) else {
            return "Commit your new files first, since git does not pull over them.".into();
        };
        let from = remote_and_branch(name, side);
        match how {
            CatchUp::Rebase => {
                format!("Rebase onto it: `{add}{git} pull --rebase --autostash {from}`")
            }
            CatchUp::Merge => {
                format!("Merge it in: `{add}{git} pull --no-rebase --no-edit --autostash {from}`")
            }
            CatchUp::RebaseAfter { landed, is_pushed } => {
                let then = if is_pushed {
                    ". Your next push needs --force-with-lease."
                } else {
                    ""
                };
                format!(
                    "Your first commits have landed, so move only the rest: \
                     `{add}{git} fetch {from} && {git} rebase --autostash --onto FETCH_HEAD {:.12}`{then}",
                    landed.to_string()
                )
            }
        }
    }

    /// Git does not pull over an untracked file, and `--autostash` leaves those where they are. So
    /// this is a command that adds them first, or `None` if no short command can name them.
    fn add_new_files(&self, theirs: &Side, git: &str) -> Option<String> {
        let mut paths = Vec::new();
        for file in self.ours.iter().flat_map(|ours| ours.footprint.files()) {
            let may_be_new = matches!(file.change, Change::Added(_) | Change::Replaced(_));
            if file.committed || !may_be_new || !theirs.has_changed(&file.path) {
                continue;
            }
            if !is_safe(&file.path) || paths.len() == MAX_ADDED {
                return None;
            }
            // This form of a path counts from the checkout's root, in whichever folder it is used.
            paths.push(shell_word(&format!(":(top,literal){}", file.path)));
        }
        if paths.is_empty() {
            return Some(String::new());
        }
        Some(format!("{git} add {} && ", paths.join(" ")))
    }

    /// Whether a pull would stash and replay the edits of more than one session.
    fn has_edits_of_several(&self) -> bool {
        let Some(ours) = self.ours else {
            return false;
        };
        let is_uncommitted = |path: &RepoPath| {
            let file = ours.footprint.file(path);
            file.is_none_or(|file| !file.committed)
        };
        let agents = ours.sessions.iter().filter(|session| {
            session.kind == Kind::Agent && session.files.iter().any(is_uncommitted)
        });
        agents.count() > 1
    }

    /// The command that shows a side's change to `path`, or `None` if that cannot be read from here.
    pub(super) fn reading_command(&self, side: &Side, path: &RepoPath) -> Option<String> {
        let mut may_name_path = is_safe(path);
        let with = match &side.id {
            SideId::Pushed(name) => branch_word(name, side),
            SideId::Here(_) => self.checkout_word(side, path),
            SideId::Elsewhere(..) => match self.shared.of(&side.id, self.now) {
                Some(share) => {
                    // A share does not say which files it has, so only a whole one surely has this.
                    may_name_path &=
                        !share.is_behind && share.files >= side.footprint.files_total();
                    self.checkout_word(side, path)
                }
                None => self.pushed_copy(side, path)?,
            },
        };
        let mut command = String::new();
        if let Some(root) = self.named_root {
            command += &format!("cd {} && ", folder_word(root));
        }
        command += &format!("presence diff {}", shell_word(&with));
        if may_name_path {
            command += &format!(" {}", shell_word(path));
        }
        Some(command)
    }

    fn checkout_word(&self, side: &Side, path: &RepoPath) -> String {
        let machine = side.id.machine().unwrap_or(&self.machine);
        let is_sibling = |other: &&&Side| {
            other.id.checkout().is_some() && other.id.machine() == side.id.machine()
        };
        match (side.owner(path), side.id.checkout()) {
            (Some(owner), _) => address(&owner.name, &machine.0),
            (None, Some(id)) if self.others.iter().filter(is_sibling).count() > 1 => {
                exact_name(machine, id)
            }
            (None, _) => address("", &machine.0),
        }
    }

    /// The branch on which a peer's checkout has pushed its whole change to `path`.
    fn pushed_copy(&self, checkout: &Side, path: &RepoPath) -> Option<String> {
        if !checkout.footprint.file(path)?.committed {
            return None;
        }
        self.others.iter().find_map(|branch| match &branch.id {
            SideId::Pushed(name) if branch.about.head == checkout.about.head => {
                Some(branch_word(name, branch))
            }
            _ => None,
        })
    }
}

/// Peers choose the names of branches and files, which must survive a shell and a code span unchanged.
fn is_safe(name: &str) -> bool {
    inert(name) == name && !name.starts_with('-') && !name.ends_with('…')
}

/// A branch's name, or its tip's id if the name is not safe.
fn branch_word(name: &str, branch: &Side) -> String {
    if is_safe(name) && *Line::new(name) == *name {
        return name.into();
    }
    branch.about.head.as_deref().unwrap_or_default().into()
}

fn folder_word(root: &Path) -> String {
    inert(&shell_word(&root.to_string_lossy()))
}

fn git_in(root: &Path) -> String {
    format!("git -C {}", folder_word(root))
}

/// The arguments for `git pull`. They work in any clone, also one that has never fetched that branch.
fn remote_and_branch(name: &str, side: &Side) -> String {
    let branch = side.about.branch.as_deref().unwrap_or_default();
    // A long name has been cut, and the remote's name may have a slash in it.
    let remote = name
        .strip_suffix(branch)
        .and_then(|remote| remote.strip_suffix('/'));
    let remote = remote.or(name.split('/').next()).unwrap_or_default();
    // Git reads a leading `+` as a request to force.
    let wanted = if is_safe(branch) && branch.starts_with(char::is_alphanumeric) {
        branch
    } else {
        side.about.head.as_deref().unwrap_or_default()
    };
    format!("{} {}", shell_word(remote), shell_word(wanted))
}

/// Replaces the characters that could close a code span, or a tag around it.
fn inert(text: &str) -> String {
    text.replace(['`', '<', '>'], "?")
}
