//! Sorts branches and checkouts into pieces of work, and finds each one's target and stack.

use std::collections::{HashMap, HashSet};

use gix::{ObjectId, Repository};
use presence_proto::footprint;

use super::{Checkout, Piece, Standing};
use crate::branches::graph::{Graph, MAX_WALKED};
use crate::branches::inventory::Branch;
use crate::branches::objects::Objects;

/// Where a commit stands among the trunks.
#[derive(Clone)]
pub struct Footing {
    /// The commits that no trunk has, newest first.
    pub commits: Vec<ObjectId>,
    /// The latest commit that the target has too.
    pub base: ObjectId,
    pub target: Branch,
}

/// A branch or a checkout, which is compared on behalf of its piece.
pub struct Part {
    pub piece: usize,
    pub origin: Origin,
    pub footing: Footing,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Tip(ObjectId),
    /// An index into the survey's checkouts.
    Checkout(usize),
}

#[derive(Default)]
pub struct Pieces {
    pub all: Vec<Piece>,
    pub parts: Vec<Part>,
    /// The piece of each unmerged commit. It is the shortest branch that has the commit.
    owners: HashMap<ObjectId, usize>,
}

impl Pieces {
    pub fn sort(objects: &mut Objects, branches: &[&Branch], checkouts: &[Checkout]) -> Self {
        let (trunks, mut branches): (Vec<&Branch>, Vec<_>) =
            branches.iter().partition(|branch| branch.is_trunk);
        // A fork's remotes may have the same branch.
        branches.sort_by_key(|branch| (&branch.short_name, branch.tip));
        branches.dedup_by_key(|branch| (&branch.short_name, branch.tip));
        let mut placed = Vec::new();
        for branch in branches {
            match Footing::of(objects, branch.tip, &trunks, None) {
                Ok(Some(footing)) if !footing.commits.is_empty() => {
                    placed.push((branch, Ok(footing)))
                }
                Ok(_) => {}
                Err(cause) => placed.push((branch, Err(cause))),
            }
        }
        placed.sort_by_key(|(branch, footing)| {
            let length = footing.as_ref().map_or(0, |footing| footing.commits.len());
            (length, branch.at)
        });
        let mut pieces = Self::default();
        for (branch, footing) in placed {
            pieces.all.push(Piece {
                branch: Some(branch.clone()),
                ..Piece::default()
            });
            pieces.add(pieces.all.len() - 1, Origin::Tip(branch.tip), footing);
        }
        for (index, checkout) in checkouts.iter().enumerate() {
            pieces.add_checkout(objects, index, checkout, &trunks);
        }
        pieces
    }

    fn add_checkout(
        &mut self,
        objects: &mut Objects,
        index: usize,
        checkout: &Checkout,
        trunks: &[&Branch],
    ) {
        let work = &checkout.work;
        let head = work.tips.head.map(git_id);
        let has_branch = |piece: &Piece| match (&piece.branch, &checkout.branch) {
            (Some(branch), Some(name)) => branch.short_name == *name,
            (Some(branch), None) => Some(branch.tip) == head,
            (None, _) => false,
        };
        let known = self.all.iter().position(has_branch);
        if let Some(piece) = known {
            self.all[piece].checkouts.push(index);
        }
        if work.files.is_empty() || !checkout.has_unpushed {
            return;
        }
        let piece = known.unwrap_or(self.all.len());
        if known.is_none() {
            self.all.push(Piece {
                checkouts: vec![index],
                ..Piece::default()
            });
        }
        self.all[piece].has_unpushed = true;
        // A head that is not pushed is in another clone, so the latest commit that is here stands in.
        let commits = [work.tips.head, work.pushed, work.base, work.tips.trunk];
        let mut commits = commits.into_iter().flatten().map(git_id);
        let latest = commits.find(|id| objects.repo.has_object(id));
        let named = self.all[piece].target.clone().or(checkout.target.clone());
        let footing = latest.map(|id| Footing::of(objects, id, trunks, named.as_deref()));
        let unknown = "it builds on a commit that is not here. Run `presence fetch`.";
        let footing = footing.and_then(Result::transpose);
        self.add(
            piece,
            Origin::Checkout(index),
            footing.unwrap_or(Err(unknown.into())),
        );
    }

    fn add(&mut self, index: usize, origin: Origin, footing: Result<Footing, String>) {
        let piece = &mut self.all[index];
        let footing = match footing {
            Ok(footing) => footing,
            Err(cause) => {
                piece.standing = Standing::Unknown;
                piece.doubts.insert(cause);
                return;
            }
        };
        piece.target.get_or_insert(footing.target.name.clone());
        let is_first = matches!(origin, Origin::Tip(_)) || piece.branch.is_none();
        if is_first {
            for commit in &footing.commits {
                let owner = match origin {
                    Origin::Tip(_) => *self.owners.entry(*commit).or_insert(index),
                    Origin::Checkout(_) => self.owners.get(commit).copied().unwrap_or(index),
                };
                if owner != index && !piece.stacked_on.contains(&owner) {
                    piece.stacked_on.push(owner);
                }
            }
        }
        self.parts.push(Part {
            piece: index,
            origin,
            footing,
        });
    }
}

impl Footing {
    /// Returns `None` for a history that will never be merged, such as that of `gh-pages`. An error
    /// says why the footing is unknown. `named` is the target, if that is known.
    fn of(
        objects: &mut Objects,
        tip: ObjectId,
        trunks: &[&Branch],
        named: Option<&str>,
    ) -> Result<Option<Self>, String> {
        if trunks.is_empty() {
            return Err("no trunk is known. Push one, or name it in the setting `trunks`.".into());
        }
        let tips: Vec<_> = trunks.iter().map(|trunk| trunk.tip).collect();
        let ancestry = objects.ancestry(tip, &tips);
        if ancestry.is_too_long {
            return Err(format!("it is over {MAX_WALKED} commits from every trunk."));
        }
        if ancestry.is_truncated() {
            return Err("this clone's history is too shallow. Run `git fetch --unshallow`.".into());
        }
        let graph = &mut objects.memory.graph;
        let Some(&base) = graph.merge_bases(objects.repo, &ancestry).first() else {
            return Ok(None);
        };
        let target = trunks
            .iter()
            .find(|trunk| Some(trunk.name.as_str()) == named);
        let target = match target {
            Some(named) if graph.contains(objects.repo, named.tip, base) => named,
            _ => likeliest_target(objects, base, trunks),
        };
        Ok(Some(Self {
            commits: ancestry.commits,
            base,
            target: target.clone(),
        }))
    }
}

/// The trunk on which `base` was committed, and not one that it was merged into later. If that does
/// not decide, it is the first, or a `develop` that has all of the first.
fn likeliest_target<'a>(
    objects: &mut Objects,
    base: ObjectId,
    trunks: &[&'a Branch],
) -> &'a Branch {
    if let [only] = trunks {
        return only;
    }
    let graph = &mut objects.memory.graph;
    let mut holders = trunks.to_vec();
    holders.retain(|trunk| graph.contains(objects.repo, trunk.tip, base));
    let mut made_on = holders.clone();
    made_on.retain(|trunk| is_on_first_parent_line(graph, objects.repo, trunk.tip, base));
    let likely = if made_on.is_empty() { holders } else { made_on };
    let first = likely.first().unwrap_or(&trunks[0]);
    let is_in_use = |trunk: &&&Branch| {
        trunk.short_name == "develop" && graph.contains(objects.repo, trunk.tip, first.tip)
    };
    likely.iter().find(is_in_use).unwrap_or(first)
}

/// Whether first parents alone lead from `tip` to `commit`. If they do not, a merge brought it in.
fn is_on_first_parent_line(
    graph: &mut Graph,
    repo: &Repository,
    tip: ObjectId,
    commit: ObjectId,
) -> bool {
    let later: HashSet<_> = graph
        .ancestry(repo, tip, &[commit])
        .commits
        .into_iter()
        .collect();
    let mut next = Some(tip);
    while let Some(id) = next.filter(|id| later.contains(id)) {
        next = graph
            .node(repo, id)
            .and_then(|node| node.parents.first().copied());
    }
    next == Some(commit)
}

fn git_id(id: footprint::ObjectId) -> ObjectId {
    ObjectId::from_bytes_or_panic(id.as_bytes())
}
