//! Whole refs, as a room writes and reads them.

use std::collections::BTreeMap;

use presence_proto::footprint::Digest;
use presence_proto::harnery::Unsigned;
use presence_proto::identity::MachineKey;
use presence_proto::journal::{Entry, Page};
use presence_proto::label::RefName;
use presence_proto::publication::{Contents, Publication};
use presence_proto::record::{Record, Slot, Version};
use presence_proto::room::Origin;
use presence_proto::seal::ContentKey;
use presence_proto::state::{State, Visibility};

use crate::rooms::{self, Machine};
use crate::samples::{self, NOW, VISIBILITIES, attic, desk, laptop};
use crate::{assert_extends, recorded};

/// The plain text of each released slot but the grant, as `laptop` reads it.
fn bodies(publication: &Publication) -> BTreeMap<Slot, Vec<u8>> {
    let Ok(Contents::Signed { mut records, .. }) = publication.read(&RefName("desk".into())) else {
        panic!("the ref has no card")
    };
    assert_eq!(records[0].header().slot, Slot::Grant(laptop().key()));
    let key = ContentKey::from_grant(&records[0], &laptop(), desk().exchange_key()).unwrap();
    assert_eq!(key, samples::content_key());
    records.push(Record::parse(publication.card.clone().unwrap()).unwrap());
    let body = |record: &Record| match record.header().slot {
        slot @ (Slot::State | Slot::Journal) => Some((slot, key.decrypt(record).unwrap())),
        slot @ (Slot::Card | Slot::Public | Slot::PublicJournal | Slot::Reminders) => {
            Some((slot, record.verified_body().unwrap().to_vec()))
        }
        _ => None,
    };
    records.iter().filter_map(body).collect()
}

fn entries_for_laptop(page: &Page) -> Vec<Entry> {
    page.items
        .iter()
        .map(|item| {
            item.open(desk().key(), desk().exchange_key(), &laptop())
                .unwrap()
                .0
        })
        .collect()
}

#[test]
fn every_slot_of_a_released_ref_decodes_whole() {
    for (name, visibility) in VISIBILITIES {
        let bodies = bodies(&recorded::publication(name));
        assert_eq!(
            bodies.len(),
            if visibility == Visibility::Open { 6 } else { 4 }
        );
        for (slot, body) in bodies {
            match slot {
                Slot::Card => {
                    assert_eq!(postcard::from_bytes(&body), Ok(samples::card(visibility)))
                }
                Slot::State => assert_eq!(State::decode(&body).unwrap().0, samples::state()),
                Slot::Public => {
                    assert_eq!(
                        State::decode(&body).unwrap().0,
                        State {
                            addresses: None,
                            ..samples::state()
                        }
                    )
                }
                Slot::Reminders => {
                    let floors: BTreeMap<MachineKey, Version> =
                        postcard::from_bytes(&body).unwrap();
                    assert_eq!(
                        floors,
                        [(attic().key(), Version(rooms::LONG_AGO.0 + 1))].into()
                    );
                }
                _ => assert_eq!(
                    entries_for_laptop(&Page::decode(&body).unwrap()),
                    samples::entries()
                ),
            }
        }
    }
}

#[test]
fn a_room_shows_all_of_a_released_ref() {
    for (name, visibility) in VISIBILITIES {
        let refs = vec![("desk", recorded::publication(name))];
        let Machine { room, .. } = Machine::join("laptop", laptop(), visibility, refs);
        let [machine] = room.machines(NOW).collect::<Vec<_>>()[..] else {
            panic!("one other machine")
        };
        let Origin::Signed {
            key,
            visibility: shown,
        } = machine.origin
        else {
            panic!("{name} is unsigned")
        };
        assert_eq!(
            (key, shown, machine.work),
            (desk().key(), visibility, Some(&samples::work()))
        );
        let held: Vec<_> = room.journal().entries().collect();
        assert_eq!(
            held.iter()
                .map(|held| held.entry.clone())
                .collect::<Vec<_>>(),
            samples::entries()
        );
        assert_eq!(held.iter().rposition(|held| held.private), Some(0));
        assert_eq!(room.problems().count(), 0);
    }
}

#[test]
fn a_room_publishes_what_the_release_did() {
    for (name, visibility) in VISIBILITIES {
        let (written, released) = (rooms::publish(visibility), recorded::publication(name));
        assert_eq!(
            Unsigned::parse(&written.message).unwrap(),
            Unsigned::parse(&released.message).unwrap()
        );
        let (written, released) = (bodies(&written), bodies(&released));
        assert!(
            written.keys().eq(released.keys()),
            "{name} has {:?}",
            written.keys()
        );
        for (slot, released) in &released {
            let name = format!("{name} {slot:?}");
            match slot {
                Slot::Journal | Slot::PublicJournal => {
                    assert_same_page(&name, &written[slot], released)
                }
                // The release wrote digests there, which no public record has now.
                Slot::Public => {
                    let (mut released, _) = State::decode(released).unwrap();
                    for footprint in released.work.footprints.values_mut() {
                        *footprint = footprint
                            .without_digests(Digest::stand_in(desk().key()))
                            .into();
                    }
                    assert_eq!(State::decode(&written[slot]).unwrap().0, released);
                }
                _ => assert_extends(&name, &written[slot], released),
            }
        }
    }
}

/// Entries lie inside a page, each behind its length, so a longer one moves all that follows.
#[track_caller]
fn assert_same_page(name: &str, written: &[u8], released: &[u8]) {
    let [mut written, released] = [written, released].map(|body| Page::decode(body).unwrap());
    assert_eq!(entries_for_laptop(&written), entries_for_laptop(&released));
    for (written, released) in written.items.iter_mut().zip(&released.items) {
        // Sealing draws a new key each time.
        if released.sealed_for.is_none() {
            assert_extends(name, &written.entry, &released.entry);
        }
        written.entry = released.entry.clone();
    }
    assert_eq!(written, released);
}

#[test]
fn the_commit_message_is_the_released_one() {
    let written = presence_proto::harnery::message("desk", &samples::work(), NOW);
    assert_eq!(written, recorded::publication("open").message);
}
