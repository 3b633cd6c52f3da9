//! Who counts as a member, when links may open, and what non-members can read.

use std::time::Duration;

use presence_proto::footprint::{
    Change, ChangedFile, Digest, Footprint, Hunk, ObjectId, Symbols, Tips,
};
use presence_proto::journal::Entry;
use presence_proto::label::RefName;
use presence_proto::publication::Publication;
use presence_proto::record::{Epoch, Record, Slot, Version};
use presence_proto::room::{Content, Input, MEMBERSHIP_LAPSES_AFTER, Output, Room, Settings};
use presence_proto::session::Session;
use presence_proto::state::{Card, State, Visibility, Work};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::later::{Later, encode};
use crate::team::{Node, Remote, START};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// What a reader of the remote finds as the change to `pins`, after `desk` has made it.
fn public_change(desk: &mut Node, remote: &mut Remote, tips: Tips, change: Change) -> Change {
    let file = ChangedFile {
        path: "pins".into(),
        committed: false,
        change,
        symbols: Symbols::default(),
    };
    let mut work = Work::new(vec![Session {
        checkout: Some("clone".into()),
        ..Session::default()
    }]);
    work.footprints
        .insert("clone".into(), Footprint::new(tips, vec![file], 1).into());
    desk.room
        .handle(Content::Work(work.clone(), Default::default()), desk.now);
    desk.sync(remote);

    let whole = desk
        .room
        .own()
        .content_key()
        .decrypt(&remote.record("desk", Slot::State).unwrap())
        .unwrap();
    assert_eq!(
        State::decode(&whole).unwrap().0.work,
        work,
        "members get the digests"
    );
    let public = State::decode(
        remote
            .record("desk", Slot::Public)
            .unwrap()
            .verified_body()
            .unwrap(),
    )
    .unwrap();
    public.0.work.footprints["clone"].files()[0].change.clone()
}

#[test]
fn a_public_record_is_the_same_whatever_the_new_content() {
    let remote = &mut Remote::default();
    let desk = &mut Node::joined("desk", remote);
    let base = ObjectId::Sha1([1; 20]);
    let tips = Tips {
        head: Some(base),
        trunk: Some(base),
    };
    let edited = |digest| Change::Edited {
        base,
        hunks: vec![Hunk {
            start: 4,
            len: 1,
            digest,
        }],
    };
    let kinds: [&dyn Fn(Digest) -> Change; 3] = [&Change::Added, &Change::Replaced, &edited];
    let stand_in = Digest::stand_in(desk.key());
    for kind in kinds {
        for digest in [Digest(4821), Digest(7)] {
            assert_eq!(
                public_change(desk, remote, tips, kind(digest)),
                kind(stand_in)
            );
        }
    }
    assert_eq!(
        public_change(desk, remote, Tips::default(), edited(Digest(7))),
        Change::Unknown
    );
}

#[test]
fn what_is_posted_while_withholding_never_becomes_public() {
    let remote = &mut Remote::default();
    let mut desk = Node::joined("desk", remote);
    desk.room.handle(Input::WithholdPublic(true), desk.now);
    desk.post(Entry::default(), false);
    desk.sync(remote);
    let public = |remote: &Remote| {
        [Slot::Public, Slot::PublicJournal].map(|slot| remote.record("desk", slot).is_some())
    };
    assert_eq!(public(remote), [false, false]);
    desk.room.handle(Input::WithholdPublic(false), desk.now);
    desk.sync(remote);
    assert_eq!(public(remote), [true, false]);
}

#[test]
fn links_wait_for_the_first_fetch_to_be_tried_and_end_with_a_roster_a_week_old() {
    let remote = &mut Remote::default();
    let mut desk = Node::joined("desk", remote);
    remote.is_down = true;
    desk.restart();
    desk.room.handle(Input::Tick, desk.now);
    assert!(!desk.room.may_link());
    desk.sync(remote);
    assert!(desk.room.may_link());

    desk.now = desk.now + MEMBERSHIP_LAPSES_AFTER;
    desk.sync(remote);
    assert!(desk.room.has_stale_roster() && !desk.room.may_link());
    remote.is_down = false;
    desk.sync(remote);
    assert!(desk.room.may_link());
}

#[test]
fn a_card_dated_far_ahead_counts_for_a_newcomer_only_once_its_machine_answers() {
    let remote = &mut Remote::default();
    let mut ahead = Node::new("ahead", START + 400 * DAY);
    ahead.sync(remote);
    Node::new("other-zone", START + DAY / 2).sync(remote);
    let mut desk = Node::joined("desk", remote);
    assert!(
        desk.sees("ahead").is_none() && remote.record("desk", Slot::Grant(ahead.key())).is_none()
    );
    assert!(desk.sees("other-zone").is_some());

    ahead.sync(remote);
    desk.sync(remote);
    assert!(
        desk.sees("ahead").is_some() && remote.record("desk", Slot::Grant(ahead.key())).is_some()
    );
}

#[test]
fn a_name_that_could_pass_for_another_is_no_member() {
    let remote = &mut Remote::default();
    for name in ["b\u{200b}", "b\u{200d}", "B", "\u{42c}", "b/b"] {
        let Later { identity, .. } = Later::new();
        let (exchange, visibility) = (identity.exchange_key(), Visibility::Open);
        let card = Card {
            name: RefName(name.into()),
            visibility,
            exchange,
            published_at: START,
            outlived_link: false,
        };
        let card = Record::sign(&identity, Slot::Card, Epoch(0), Version(1), &encode(&card));
        remote.put(name, Publication::new(String::new(), &card, &[]));
    }
    let desk = Node::joined("desk", remote);
    assert_eq!(
        (
            desk.room.machines(desk.now).count(),
            desk.room.member_keys().count()
        ),
        (0, 0)
    );
    assert_eq!(desk.room.problems().count(), 5);
}

/// Two resumes of one snapshot differ only in what the system's generator gives them afterwards.
#[test]
fn every_nonce_is_drawn_from_the_generator_when_it_is_needed() {
    let desk = Node::joined("desk", &mut Remote::default());
    let settings = Settings {
        up: true,
        label: "desk".into(),
        visibility: Visibility::Sealed,
        direct: false,
        has_relays: false,
    };
    let records = |seed| {
        let rng = Box::new(StdRng::seed_from_u64(seed));
        let mut room = Room::new(settings.clone(), desk.disk.clone(), rng, desk.now);
        room.handle(Input::Tick, desk.now);
        room.handle(Input::Fetched(Ok(Vec::new())), desk.now);
        let push = |output| {
            if let Output::Push { publication, .. } = output {
                publication.records
            } else {
                None
            }
        };
        std::iter::from_fn(|| room.poll_output())
            .find_map(push)
            .unwrap()
    };
    assert_eq!(records(1), records(1));
    assert_ne!(records(1), records(2));
}
