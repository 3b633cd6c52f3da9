//! Makes an overlap into a row that one can act on: who, since when, how far along, and what to do.

use std::path::Path;

use presence_proto::session::Kind;
use presence_proto::text::{Line, RepoPath};
use presence_repo::compare::Level;
use presence_repo::compare::clash::Clash;
use presence_repo::compare::overlap::Overlap;
use presence_system::{shell_word, short_hash};

use super::shared::exact_name;
use super::{Overlaps, Side, SideId};
use crate::api::{ListedOverlap, OurSide, OverlapRow, Party, Source, SymbolClash, WorkState};
use crate::views::quoting::address;
use crate::views::scene::clash::remedy;

const SHARED_CHECKOUT: &str =
    "Several agents have edits in this checkout, so agree with them first. ";

/// The other side's file, which differs from ours for a symbol, and after a rename.
pub fn their_path(overlap: &Overlap) -> &RepoPath {
    let of_symbol = overlap.clashes.first().map(|clash| &clash.their_path);
    of_symbol
        .or(overlap.their_name.as_ref())
        .unwrap_or(&overlap.path)
}

impl Overlaps<'_> {
    pub fn overlap(&self, side: &Side, overlap: Overlap) -> ListedOverlap {
        let mut next = None;
        let mut diff = None;
        if overlap.level > Level::File {
            next = Some(remedies(&overlap) + &self.next_step(side, &overlap));
            diff = Some(self.diff_command(side, their_path(&overlap)));
        }
        let Overlap {
            level,
            path,
            lines,
            within,
            clashes,
            is_quiet: quiet,
            ..
        } = overlap;
        ListedOverlap {
            level,
            path,
            symbol: clashes.first().map(|clash| clash.name.clone()),
            lines,
            within,
            quiet,
            next,
            diff,
        }
    }

    pub fn row(&self, side: &Side, overlap: Overlap) -> OverlapRow {
        let source = side.source.unwrap_or(Source::Session);
        let owner = side.owner(their_path(&overlap));
        let work = match (source, side.footprint.file(their_path(&overlap))) {
            (Source::Trunk, _) => WorkState::Landed,
            (Source::Branch, _) => WorkState::Pushed,
            (_, None) => WorkState::Planned,
            (_, Some(file)) if !file.committed => WorkState::Uncommitted,
            _ if side.about.has_unpushed == Some(false) => WorkState::Pushed,
            _ => WorkState::Committed,
        };
        let head = match work {
            WorkState::Planned | WorkState::Uncommitted => None,
            _ => side.about.head.as_deref(),
        };
        let changed_at = match (&overlap.commit, owner) {
            (Some(commit), _) => commit.at,
            (None, Some(owner)) if work == WorkState::Planned => owner.updated_at,
            _ => side.about.changed_at,
        };
        OverlapRow {
            source,
            with: self.with(side, their_path(&overlap)),
            user: overlap
                .commit
                .as_ref()
                .map(|commit| commit.author.clone())
                .or(side.about.user.clone()),
            branch: side.about.branch.clone(),
            task: owner.and_then(|owner| owner.task.clone()),
            work,
            commit: overlap
                .commit
                .as_ref()
                .map(|commit| commit.id.clone())
                .or(head.map(str::to_owned)),
            age_secs: self.now.since(changed_at).as_secs(),
            clash: overlap.clashes.first().map(symbol_clash),
            clashes: overlap.clashes.iter().map(symbol_clash).collect(),
            conflicts: overlap.conflicts,
            muted: self.is_muted(side, &overlap),
            advisory: true,
            our_side: self.named_root.zip(self.ours).map(|(root, ours)| OurSide {
                pair: short_hash(format!("{} {}", root.display(), side.id.key(&self.machine))),
                ours: self.with(ours, &overlap.path),
                our_checkout: root.into(),
            }),
            overlap: self.overlap(side, overlap),
        }
    }

    /// The other side's name, as `list` shows it and `post --to` takes it.
    pub fn with(&self, side: &Side, their_path: &RepoPath) -> String {
        match &side.id {
            SideId::Pushed(name) => Line::new(name).to_string(),
            id => {
                let session = side.owner(their_path).map_or("", |owner| &owner.name);
                format!("{session}@{}", id.machine().unwrap_or(&self.machine))
            }
        }
    }

    fn diff_command(&self, side: &Side, path: &RepoPath) -> String {
        // Peers choose branch and file names, which must survive a shell and a code span unchanged.
        let is_safe =
            |name: &str| inert(name) == name && !name.starts_with('-') && !name.ends_with('…');
        let machine = side.id.machine().unwrap_or(&self.machine);
        let is_sibling = |other: &&&Side| {
            other.id.checkout().is_some() && other.id.machine() == side.id.machine()
        };
        let with = match (&side.id, side.owner(path)) {
            (SideId::Pushed(name), _) if is_safe(name) && *Line::new(name) == **name => {
                name.clone()
            }
            (SideId::Pushed(_), _) => side.about.head.as_deref().unwrap_or_default().into(),
            (_, Some(owner)) => address(&owner.name, &machine.0),
            (id, None) if self.others.iter().filter(is_sibling).count() > 1 => {
                exact_name(machine, id.checkout().map_or("", |id| id))
            }
            (_, None) => address("", &machine.0),
        };
        let enter = self
            .named_root
            .map(|root| format!("cd {} && ", inert(&shell_word(&root.to_string_lossy()))));
        let path = if is_safe(path) {
            format!(" {}", shell_word(path))
        } else {
            String::new()
        };
        format!(
            "{}presence diff {}{path}",
            enter.unwrap_or_default(),
            shell_word(&with)
        )
    }

    fn next_step(&self, side: &Side, overlap: &Overlap) -> String {
        let owner = side.owner(their_path(overlap));
        let git = self.named_root.map_or("git".into(), git_in);
        match (&side.id, side.source) {
            (SideId::Pushed(name), source) => {
                let first = if self.is_shared() {
                    SHARED_CHECKOUT
                } else {
                    ""
                };
                match source {
                    Some(Source::Trunk) => {
                        format!(
                            "{first}Rebase onto it: `{git} pull --rebase --autostash {}`",
                            pulled(name, side)
                        )
                    }
                    // A rebase would copy the trunk's commits that we have and the branch lacks.
                    _ => format!(
                        "{first}To build on that branch: `{}{git} pull --no-rebase --no-edit --autostash {}`",
                        self.leaving_the_trunk(side, &git),
                        pulled(name, side)
                    ),
                }
            }
            (SideId::Here(_), Some(Source::Parked)) => {
                let root = side
                    .snapshot
                    .as_ref()
                    .map_or(Path::new(""), |snapshot| &snapshot.root);
                format!("Finish or revert that work: `{} status`", git_in(root))
            }
            (SideId::Elsewhere(_, None), _) => "Agree with its owner who goes first.".into(),
            (id, _) => {
                let to = address(
                    owner.map_or("", |owner| &owner.name),
                    &id.machine().unwrap_or(&self.machine).0,
                );
                let question = format!(
                    "Your work overlaps mine in {}. Who goes first?",
                    inert(&overlap.path)
                );
                format!(
                    "Ask: `presence post question {} --to {}`",
                    shell_word(&question),
                    shell_word(&to)
                )
            }
        }
    }

    /// Whether a pull would stash and replay the edits of more than one session.
    fn is_shared(&self) -> bool {
        let sessions = self.ours.iter().flat_map(|ours| &ours.sessions);
        sessions
            .filter(|session| session.kind == Kind::Agent && !session.files.is_empty())
            .count()
            > 1
    }

    /// A command that starts a new branch if we are on the trunk. It keeps the other branch's
    /// unmerged commits off our copy of the trunk, from which a push would land them.
    fn leaving_the_trunk(&self, theirs: &Side, git: &str) -> String {
        let trunk = self
            .others
            .iter()
            .find(|side| side.source == Some(Source::Trunk));
        let is_on_trunk = self
            .ours
            .zip(trunk)
            .is_some_and(|(ours, trunk)| ours.about.branch == trunk.about.branch);
        match theirs.about.head.as_ref().and_then(|head| head.get(..7)) {
            Some(tip) if is_on_trunk => format!("{git} switch -c on-{tip} && "),
            _ => String::new(),
        }
    }
}

fn git_in(root: &Path) -> String {
    format!("git -C {}", inert(&shell_word(&root.to_string_lossy())))
}

/// The remote and the branch to give to `git pull`. They work in any clone, also one that has never
/// fetched that branch.
fn pulled(name: &str, side: &Side) -> String {
    let branch = side.about.branch.as_deref().unwrap_or_default();
    // A long name has been cut, and the remote's name may have a slash in it.
    let remote = name
        .strip_suffix(branch)
        .and_then(|remote| remote.strip_suffix('/'));
    let remote = remote.or(name.split('/').next()).unwrap_or_default();
    // Anyone who can push chooses the name, and git reads a leading `-` or `+` as an option.
    let is_safe = branch.starts_with(char::is_alphanumeric)
        && inert(branch) == branch
        && !branch.ends_with('…');
    let wanted = if is_safe {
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

/// What mends each kind of clash in the file. Every sentence ends in a space.
fn remedies(overlap: &Overlap) -> String {
    let mut text = String::new();
    for clash in &overlap.clashes {
        let sentence = remedy(&symbol_clash(clash)) + " ";
        if !text.contains(&sentence) {
            text += &sentence;
        }
    }
    text
}

fn symbol_clash(clash: &Clash) -> SymbolClash {
    let defined_by = if clash.we_define {
        Party::Us
    } else {
        Party::Them
    };
    SymbolClash {
        symbol: clash.name.clone(),
        owner: clash.owner.clone(),
        defined_by,
        their_path: clash.their_path.clone(),
        change: clash.kind,
        new_name: clash.new_name.clone(),
    }
}
