//! A peer chooses every byte of its footprint, and none may crash a comparison or confuse its result.

use presence_proto::footprint::{
    Broken, Change, ChangedFile, Content, Definition, Digest, Footprint, Hunk, Mode, ObjectId,
    Reference, Route, Shape, Shapes, Symbols, Tips,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::compare::Comparer;
use crate::compare::work::Work;
use crate::git::odb::wire_id;
use crate::tests::{Team, numbered_lines};

#[test]
fn any_record_that_decodes_can_be_compared_from_either_side() {
    let team = Team::new(&[("a/lib.rs", &numbered_lines()), ("d.py", "pass")]);
    let clone = team.clone_as("clone", "");
    clone.replace("a/lib.rs", "line 4\n", "");
    clone.commit();
    let id = |name: &str| wire_id(clone.git(&format!("rev-parse {name}")).parse().unwrap());
    let record = |side, commit| {
        let blob = id(&format!("{commit}:a/lib.rs"));
        (footprint(side, id(commit), blob), shapes(id(commit)))
    };
    let (our_footprint, our_shapes) = record(0, "HEAD");
    let our_work = Work::of_record(&our_footprint, Some(&our_shapes));
    let valid = postcard::to_stdvec(&record(1, "HEAD~")).unwrap();
    let mut comparer = Comparer::new(&clone.0);
    let mut lookup = comparer.open();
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
        let Ok((footprint, shapes)) = postcard::from_bytes::<(Footprint, Shapes)>(&bytes) else {
            continue;
        };
        let work = Work::of_record(&footprint, Some(&shapes).filter(|_| rng.random()));
        for (ours, theirs) in [(&our_work, &work), (&work, &our_work)] {
            let rows = lookup.compare_checkouts(ours, theirs);
            assert!(rows.is_sorted_by(|a, b| a.path < b.path));
        }
        lookup.clashes(&our_footprint, &footprint);
        lookup.clashes(&footprint, &our_footprint);
        compared += 1;
    }
    assert!(
        compared > 500,
        "only {compared} of the changed records decoded"
    );
}

fn shapes(base: ObjectId) -> Shapes {
    let shape = |before, after, origin| Shape {
        before,
        after,
        content: Content::Changed,
        origin,
    };
    let file = Some(Mode::File);
    Shapes {
        base: Some(base),
        pushed: Some(base),
        has_all_renames: true,
        files: vec![
            shape(file, file, None),
            shape(None, file, Some(3)),
            shape(file, Some(Mode::Link), None),
            shape(file, None, None),
            shape(file, Some(Mode::Executable), None),
        ],
    }
}

fn footprint(side: u8, head: ObjectId, base: ObjectId) -> Footprint {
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
        ("a/lib.rs", Change::Edited { base, hunks }, symbols),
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
        head: Some(head),
        trunk: Some(ObjectId::Sha256([9; 32])),
    };
    Footprint::new(tips, files.map(file).into(), 7)
}
