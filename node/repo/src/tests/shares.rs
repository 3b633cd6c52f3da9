//! What a share holds, and what is refused as too large.

use std::fs::File;
use std::sync::Arc;

use anyhow::Result;

use super::{Checkout, Team};
use crate::patch::{Offer, Offered, Side, Work, show};

fn team() -> Team {
    Team::new(&[("README.md", "# Sample\n")])
}

fn offer(checkout: &Checkout) -> Result<Offered> {
    let offer = Offer {
        snapshot: Arc::new(checkout.scan()),
        scope: Vec::new(),
        pushed: vec![checkout.git("rev-parse origin/main").parse().unwrap()],
        branches: None,
        bytes_in_use: 0,
    };
    offer.make(|_| false)
}

#[track_caller]
fn assert_refused(checkout: &Checkout, phrases: &[&str]) {
    let Err(refusal) = offer(checkout) else {
        panic!("it was shared");
    };
    let refusal = refusal.to_string();
    for phrase in phrases {
        assert!(refusal.contains(phrase), "no {phrase:?} in: {refusal}");
    }
}

#[test]
fn a_patch_past_the_limit_is_refused_with_its_largest_files() {
    let team = team();
    let ours = team.clone_as("ours", "");
    // Git compresses each file by itself and sees only 32 KiB back, so repeated noise does not shrink.
    let mut mebibyte = vec![0u8; 1 << 20];
    rand::fill(&mut mebibyte[..]);
    ours.write("large.bin", mebibyte.repeat(3));
    ours.write("larger.bin", mebibyte.repeat(5));
    assert_refused(
        &ours,
        &[
            "limit is 8 MiB",
            "largest are larger.bin (6.",
            "large.bin (3.",
        ],
    );
}

#[test]
fn too_many_files_are_refused_with_their_folder_whatever_their_size() {
    let team = team();
    let ours = team.clone_as("ours", "");
    let huge = File::create(ours.0.join("huge.iso")).unwrap();
    huge.set_len(1 << 30).unwrap();
    for number in 0..1001 {
        ours.write(&format!("generated/{number}"), "");
    }
    assert_refused(&ours, &["limit is 1000 files", "1001 of them in generated"]);
}

#[test]
fn a_history_that_is_not_pushed_at_all_is_shared_whole() {
    let team = team();
    let (ours, theirs) = team.pair();
    theirs.git("switch --orphan pages");
    theirs.write("committed.txt", "a\n");
    theirs.commit();
    theirs.write("saved.txt", "b\n");
    let offered = offer(&theirs).unwrap();

    let side = Side {
        with: "@theirs".into(),
        work: Work::Shared {
            parent: offered.parent.to_string().into(),
            patch: hex::encode(offered.patch.bytes()),
            unpushed: Vec::new(),
        },
        branches: None,
        trunks: vec![ours.git("rev-parse origin/main")],
    };
    let files = show(&ours.0, &side, &[]).unwrap().patch.summary();
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    assert_eq!(paths, ["committed.txt", "saved.txt"]);
}
