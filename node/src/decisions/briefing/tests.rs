use std::sync::Arc;

use presence_proto::label::RefName;
use presence_repo::compare::Level;
use presence_repo::compare::overlap::Overlap;

use super::*;
use crate::decisions::fixtures::{NOW, side};
use crate::decisions::overlap::SideOverlaps;

struct Agent {
    session: LocalSession,
    heard: Heard,
}

impl Agent {
    fn new() -> Self {
        Self {
            session: LocalSession::agent("Wren", "/app"),
            heard: Heard::default(),
        }
    }

    /// What it is told when Fox, on `laptop`, has `task` and meets it in `found`.
    fn hears(
        &mut self,
        event: &EventKind,
        task: &str,
        found: &[(&str, Level)],
        is_current: bool,
    ) -> String {
        let mut theirs = side(Some("laptop"), "Fox", &[], &[]);
        theirs.sessions[0].task = Some(task.into());
        let (mut sides, theirs) = (Sides::default(), Arc::new(theirs));
        sides.set_elsewhere(&RefName("laptop".into()), vec![theirs.clone()]);
        let compared: Arc<[_]> = found
            .iter()
            .map(|&(path, level)| Overlap::new(level, path.into()))
            .collect();
        let contact = SideOverlaps {
            side: &theirs,
            compared: Some(&compared),
            named: BTreeSet::new(),
        };
        let briefing = Briefing {
            has_other_machines: false,
            session: &self.session,
            sessions: &Sessions::unstored([]),

            sides: &sides,
            overlaps: Overlaps {
                named_root: None,
                shared: &sides.shared,
                by_side: Vec::from_iter((!found.is_empty()).then_some(contact)),
                is_current,
                ours: None,
                others: vec![&theirs],
                machine: RefName("desk".into()),
                checkout: None,
                results: None,
                now: NOW,
            },
        };
        let (text, briefed) = briefing.at(event, "", &mut self.heard);
        self.session.briefed = briefed;
        text.unwrap_or_default()
    }
}

#[test]
fn an_overlap_is_told_when_it_is_new_or_worse_or_has_cleared_or_come_back() {
    let (file, lines) = (&[("a.rs", Level::File)][..], &[("a.rs", Level::Lines)][..]);
    let mut agent = Agent::new();
    for (step, (found, is_current, expected)) in [
        (file, true, Some("also being changed")),
        (file, true, None),
        (lines, true, Some("a conflict in")),
        (file, true, Some("has cleared")),
        (file, true, None),
        (lines, true, Some("a conflict in")),
        // The worker is behind, so the overlap may still be there.
        (&[], false, None),
        (lines, true, None),
        (&[], true, Some("the conflict in \"a.rs\" has cleared")),
        (&[], true, None),
        (file, true, Some("also being changed")),
    ]
    .into_iter()
    .enumerate()
    {
        let text = agent.hears(&EventKind::AfterTool, "a task", found, is_current);
        assert!(
            expected.map_or(text.is_empty(), |words| text.contains(words)),
            "step {step}: {text}"
        );
    }
    agent.heard = Heard::default();
    assert_eq!(
        agent.hears(&EventKind::AfterTool, "a task", file, true),
        "",
        "after a restart"
    );
}

#[test]
fn peers_are_listed_at_a_start_and_when_they_change() {
    let (mut agent, start) = (Agent::new(), EventKind::Start { is_fork: false });
    for (event, task, is_listed) in [
        (&start, "one", true),
        (&EventKind::Prompt, "one", false),
        (&EventKind::AfterTool, "two", false),
        (&EventKind::Prompt, "two", true),
        (&start, "two", true),
    ] {
        let text = agent.hears(event, task, &[], true);
        assert_eq!(
            text.contains("- Fox@laptop") && text.contains(task),
            is_listed,
            "{event:?}: {text}"
        );
    }
}

#[test]
fn ten_thousand_overlaps_make_a_short_briefing_and_a_short_row() {
    let paths: Vec<_> = (0..10_000).map(|n| format!("src/{n:05}.rs")).collect();
    let mut found: Vec<_> = paths
        .iter()
        .map(|path| (path.as_str(), Level::File))
        .collect();
    found[9_999].1 = Level::Lines;
    let mut agent = Agent::new();
    let text = agent.hears(&EventKind::Prompt, "a task", &found, true);

    assert!(text.chars().count() <= MAX_CHARS, "{text}");
    assert!(text.contains("a conflict in \"src/09999.rs\""), "{text}");
    assert!(
        text.contains("and 9995 more: also being changed by Fox@laptop"),
        "{text}"
    );
    assert_eq!(agent.session.briefed.overlaps.len(), MAX_STORED_OVERLAPS);
    assert_eq!(agent.hears(&EventKind::Prompt, "a task", &found, true), "");
}

#[test]
fn warnings_that_do_not_fit_come_at_the_next_hooks_and_the_side_is_introduced_once() {
    let paths: Vec<_> = (0..60).map(|n| format!("src/{n:02}.rs")).collect();
    let found: Vec<_> = paths
        .iter()
        .map(|path| (path.as_str(), Level::Lines))
        .collect();
    let mut agent = Agent::new();
    let mut texts = Vec::new();
    for _ in 0..10 {
        texts.push(agent.hears(&EventKind::AfterTool, "a task", &found, true));
    }
    assert!(texts.iter().all(|text| text.chars().count() <= MAX_CHARS));
    assert!(texts[0].ends_with(DISCLAIMER) && texts[1].ends_with(REMINDER));
    assert_eq!(texts[9], "");
    let all = texts.concat();
    for words in paths.iter().map(String::as_str).chain(["a task"]) {
        assert_eq!(all.matches(words).count(), 1, "{words}: {all}");
    }
}
