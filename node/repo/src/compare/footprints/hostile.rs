//! A peer chooses every byte of its footprint, and none may crash a comparison or confuse its result.

use presence_proto::footprint::{Broken, Definition, Reference, Route, Symbols};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

#[test]
fn any_footprint_that_decodes_can_be_compared_from_either_side() {
    let ours = footprint(0);
    let valid = postcard::to_stdvec(&footprint(1)).unwrap();
    let mut rng = StdRng::seed_from_u64(0);
    let mut compared = 0;
    for _ in 0..5000 {
        let mut bytes = valid.clone();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..bytes.len());
            let extreme = [0xff, 0xff, 0xff, 0xff, 0x0f];
            if rng.random() {
                bytes[at] = rng.random()
            } else {
                _ = bytes.splice(at..=at, extreme)
            }
        }
        let Ok(theirs) = postcard::from_bytes::<Footprint>(&bytes) else {
            continue;
        };
        for (ours, theirs) in [(&ours, &theirs), (&theirs, &ours)] {
            let rows = overlaps(ours, theirs, &mut SomeHistory);
            assert!(rows.is_sorted_by(|a, b| a.ours.path < b.ours.path));
            assert!(rows.iter().all(|row| ours.file(&row.ours.path).is_some()));
        }
        compared += 1;
    }
    assert!(
        compared > 500,
        "only {compared} of the changed footprints decoded"
    );
}

fn footprint(side: u8) -> Footprint {
    let id = |byte| ObjectId::Sha1([byte; 20]);
    let digest = Digest(side.into());
    let name = |side| format!("parse_{side}").into();
    let broken = |owner| Broken {
        definition: Definition {
            name: name(side),
            owner,
        },
        has_namesake: false,
    };
    let routes = [
        Route::Local,
        Route::Bare,
        Route::Through("lib".into()),
        Route::Member,
    ];
    let used = routes.map(|route| Reference {
        name: name(1 - side),
        route,
    });
    let symbols = Symbols::new(
        vec![broken(None), broken(Some("Type".into()))],
        used.into(),
        vec!["Type".into()],
    );
    let hunks = [3, 20]
        .map(|start| Hunk {
            start,
            len: 2,
            digest,
        })
        .into();
    let files = [
        (
            "a/lib.rs",
            Change::Edited {
                base: id(side),
                hunks,
            },
            symbols,
        ),
        ("b.go", Change::Added(digest), Symbols::default()),
        ("c.png", Change::Replaced(digest), Symbols::default()),
        ("d.py", Change::Deleted, Symbols::default()),
        ("e.ts", Change::Unknown, Symbols::default()),
    ];
    let file = |(path, change, symbols): (&str, _, _)| ChangedFile {
        path: path.into(),
        committed: true,
        change,
        symbols,
    };
    let tips = Tips {
        head: Some(id(side + 2)),
        trunk: Some(ObjectId::Sha256([9; 32])),
    };
    Footprint::new(tips, files.map(file).into(), 7)
}

/// Answers by the first byte of the ids that it is asked about, so that the input picks the answer.
struct SomeHistory;

impl History for SomeHistory {
    fn edits(&mut self, from: ObjectId, _: ObjectId) -> Option<Arc<[Edit]>> {
        let edit = |(start, len, new_len)| Edit {
            hunk: Hunk {
                start,
                len,
                digest: Digest(1),
            },
            new_len,
        };
        (from.as_bytes()[0] < 128).then(|| [(0, 2, 0), (4, 0, 9), (18, 30, 1)].map(edit).into())
    }

    fn contains(&mut self, _: ObjectId, commit: ObjectId) -> bool {
        commit.as_bytes()[0] >= 128
    }

    fn entry(&mut self, commit: ObjectId, _: &RepoPath) -> Option<Entry> {
        [None, Some(Entry::Absent), Some(Entry::Object(commit))]
            [usize::from(commit.as_bytes()[0] % 3)]
    }
}
