//! Makes an overlap into a row that one can act on: who, since when, how far along, and what to do.

use presence_proto::text::{Line, RepoPath};
use presence_repo::compare::Level;
use presence_repo::compare::clash::Clash;
use presence_repo::compare::overlap::Overlap;
use presence_system::short_hash;

use super::{Overlaps, Side, SideId};
use crate::api::{ListedOverlap, OurSide, OverlapRow, Party, Source, SymbolClash, WorkState};
use crate::views::scene::clash::remedy;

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
            next = Some(remedies(&overlap) + &self.step(side));
            diff = self.reading_command(side, their_path(&overlap));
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
