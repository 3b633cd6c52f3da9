//! Restates work from another commit, so that two sides with different bases can be merged.

use std::borrow::Cow;
use std::collections::BTreeSet;

use presence_proto::footprint::ObjectId;

use super::history::History;
use super::work::{Edits, Work};

/// The same files as `work` has, counted from `commit`. Returns `None` if a tree is missing.
pub fn since<'a>(work: &'a Work, commit: ObjectId, history: &mut History) -> Option<Cow<'a, Work>> {
    let base = work.base?;
    if base == commit {
        return Some(Cow::Borrowed(work));
    }
    let mut restated = work.clone();
    restated.base = Some(commit);
    for (path, undone) in &history.changes(commit, base)?.files {
        let known = restated.files.remove(path);
        let mut file = known.unwrap_or_else(|| undone.clone());
        file.before = undone.before;
        if file.edits == Edits::Unchanged {
            file.edits = Edits::Untold;
            if let (Some(after), Some(old)) = (&mut file.after, undone.after) {
                after.id = old.id;
            }
        }
        if undone.is_added() || undone.is_deleted() {
            file.origin = None;
            // Only the files of this machine can be searched for renames anew.
            restated.has_all_renames &= work.root.is_none();
        }
        if !file.is_unchanged() {
            restated.files.insert(path.clone(), file);
        }
    }
    Some(Cow::Owned(restated))
}

/// Files the changes of `work` under the names that `commit` has for them.
pub fn aligned<'a>(work: Cow<'a, Work>, commit: ObjectId, history: &mut History) -> Cow<'a, Work> {
    let Some(base) = work.base.filter(|base| *base != commit) else {
        return work;
    };
    let Some(gone) = history.deleted(base, commit) else {
        return work;
    };
    let wanted: BTreeSet<_> = gone
        .iter()
        .filter(|path| work.files.contains_key(*path))
        .collect();
    if wanted.is_empty() {
        return work;
    }
    let Some(between) = history.changes(base, commit) else {
        return work;
    };
    let mut work = work.into_owned();
    for (old, new) in history.renames(&between, &wanted).new_paths {
        if !work.files.contains_key(&new)
            && let Some(file) = work.files.remove(&old)
        {
            work.files.insert(new, file);
        }
    }
    Cow::Owned(work)
}

/// Restates two checkouts' work so that they can be merged. The commits that both have are neither
/// side's work, and a file that was renamed between their bases is one file.
pub fn in_common_terms<'a>(
    ours: &'a Work,
    theirs: &'a Work,
    history: &mut History,
) -> [Cow<'a, Work>; 2] {
    let mut theirs = Cow::Borrowed(theirs);
    if theirs.base.is_none() {
        theirs.to_mut().infer_shapes(ours, history);
    }
    let mut sides = [Cow::Borrowed(ours), theirs];
    if !ours.common(&sides[1]).is_empty()
        && let Some(shared) = shared_commit(ours, &sides[1], history)
    {
        for side in &mut sides {
            if let Some(base) = side.base.filter(|base| *base != shared)
                && history.common_ancestor(base, shared) == Some(base)
                && let Some(restated) = since(side, shared, history)
            {
                *side = Cow::Owned(restated.into_owned());
            }
        }
    }
    let [ours, theirs] = sides;
    match ours.base {
        Some(base) => [ours, aligned(theirs, base, history)],
        None => [ours, theirs],
    }
}

/// The latest commit that both have. Their head may be unpushed, and so not here.
fn shared_commit(ours: &Work, theirs: &Work, history: &mut History) -> Option<ObjectId> {
    let our_head = ours.tips.head?;
    let mut known = [theirs.tips.head, theirs.pushed].into_iter().flatten();
    known.find_map(|commit| history.common_ancestor(our_head, commit))
}
