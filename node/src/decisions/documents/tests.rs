use presence_link::RelayStatus;
use presence_proto::release::Release;
use presence_proto::room::Skipped;
use presence_proto::session::Kind;
use url::Url;

use super::*;
use crate::decisions::fixtures;
use crate::decisions::fixtures::{NOW, footprint, session, side};

fn with_view<T>(
    settings: &RoomSettings,
    sides: &Sides,
    links: &LinkStatus,
    look: impl Fn(View) -> T,
) -> T {
    let (checkouts, comparisons, store) = &Default::default();
    let protocol = &fixtures::room(Vec::new());
    look(View {
        remote: "host/app",
        settings,
        protocol,
        checkouts,
        sessions: &Sessions::unstored([]),
        sides,
        comparisons,
        links,
        store,
        now: NOW,
    })
}

#[test]
fn an_overlap_is_shown_with_whoever_lists_the_file_or_else_with_the_checkout_itself() {
    let of_kind = |kind, name, files: &[&str]| Session {
        kind,
        ..session(name, files)
    };
    let sessions = vec![
        session("Fox", &["named.rs"]),
        Session {
            parent: Some("Fox".into()),
            ..of_kind(Kind::Subagent, "Aide", &[])
        },
        session("Owl", &[]),
        of_kind(Kind::Checkout, "Yew", &[]),
    ];
    let mut sides = Sides::default();
    let theirs = fixtures::with_sessions(
        None,
        "theirs",
        sessions,
        footprint(&["named.rs", "unnamed.rs"], 1),
    );
    sides.set_here("/theirs".as_ref(), Some(theirs));
    sides.set_here("/ours".as_ref(), Some(side(None, "Wren", &[], &[])));
    for (intended, owners) in [
        ("named.rs", &["Fox"][..]),
        ("unnamed.rs", &["Yew"]),
        ("other.rs", &[]),
    ] {
        let viewpoint = Viewpoint {
            intended: &[intended.into()],
            ..Viewpoint::of("/ours".as_ref())
        };
        let list = with_view(
            &RoomSettings::reader("desk".into()),
            &sides,
            &Default::default(),
            |it| it.list(viewpoint),
        );
        assert!(
            list.sessions
                .iter()
                .map(|session| session.name.as_str())
                .eq(["Fox", "Aide", "Owl", "Wren", "Yew"])
        );
        let met = list
            .sessions
            .iter()
            .filter(|session| !session.overlaps.is_empty());
        assert_eq!(
            Vec::from_iter(met.map(|session| session.name.as_str())),
            owners,
            "{intended}"
        );
    }
}

#[test]
fn a_relay_that_does_not_serve_gets_one_warning_with_its_remedy() {
    let url = Url::parse("https://relay.example").unwrap();
    for (status, expected) in [
        (RelayStatus::Linked, None),
        (
            RelayStatus::Refused("no".into()),
            Some("refused this machine: no"),
        ),
        (
            RelayStatus::AwaitsConsent,
            Some("run `presence up --relay https://relay.example`."),
        ),
        (
            RelayStatus::Unreachable("down".into()),
            Some("git carries the updates"),
        ),
        (RelayStatus::Stock, Some("`presence up --direct`")),
    ] {
        let settings = RoomSettings {
            up: true,
            relays: vec![url.clone()],
            ..RoomSettings::reader("desk".into())
        };
        let links = LinkStatus {
            relays: [(url.clone(), status)].into(),
            ..LinkStatus::default()
        };
        let warnings = with_view(&settings, &Sides::default(), &links, |view| view.warnings());
        assert_eq!(warnings.len(), expected.iter().count(), "{warnings:?}");
        assert!(
            warnings
                .iter()
                .zip(expected)
                .all(|(warning, words)| warning.contains(words)),
            "{warnings:?}"
        );
    }
}

#[test]
fn the_remedy_for_what_was_skipped_is_for_the_older_machine() {
    let mut skipped = Skipped::default();
    (skipped.state, skipped.entries) = (true, 2);
    for (release, remedy) in [
        (Release::new(99, 0, 0), "Upgrade Presence on this"),
        (Release::FIRST, "Ask its owner"),
    ] {
        let warning = skew::skew_warning("laptop", release, skipped);
        assert!(
            warning.starts_with(&format!("laptop runs Presence {release}")),
            "{warning}"
        );
        assert!(
            warning.contains(&format!("its sessions or 2 messages from it. {remedy}")),
            "{warning}"
        );
    }
}
