use super::*;

fn sessions() -> Sessions {
    let subagent = LocalSession {
        parent: Some("Wren".into()),
        ..LocalSession::agent("Helper", "/app")
    };
    Sessions::unstored([
        LocalSession::agent("Wren", "/app")
            .holding("a.rs", 1)
            .holding("vendor/lib/x.rs", 1)
            .holding("both.rs", 5),
        subagent.holding("sub.rs", 1),
        LocalSession::agent("Fox", "/app")
            .holding("both.rs", 2)
            .holding("vendor/lib-2.rs", 1),
        LocalSession::agent("Owl", "/other").holding("far.rs", 1),
    ])
}

#[test]
fn a_file_belongs_to_the_family_that_claimed_it_first_in_that_checkout() {
    let sessions = sessions();
    for (caller, path, holder) in [
        (Some("Fox"), "a.rs", Some("Wren")),
        (None, "a.rs", Some("Wren")),
        (Some("Wren"), "a.rs", None),
        (Some("Wren"), "sub.rs", None),
        (Some("Fox"), "sub.rs", Some("Helper")),
        (Some("Wren"), "both.rs", Some("Fox")),
        (Some("Fox"), "both.rs", None),
        (Some("Fox"), "vendor/lib", Some("Wren")),
        (Some("Wren"), "vendor/lib", None),
        (Some("Fox"), "a.r", None),
        (Some("Fox"), "far.rs", None),
    ] {
        let id = caller.map(Name::from);
        let guard = Guard {
            sessions: &sessions,
            root: "/app".as_ref(),
            caller: id.as_ref(),
            mode: GuardMode::Block,
        };
        let paths = [path.into()];
        let found = guard
            .obstacles(&paths)
            .next()
            .map(|obstacle| obstacle.holder.name.as_str());
        assert_eq!(found, holder, "{caller:?} edits {path}");
        assert_eq!(guard.refuse_edit(&paths).is_some(), holder.is_some());
    }
}

#[test]
fn the_mode_decides_between_refusing_warning_and_silence() {
    let (sessions, paths) = (sessions(), ["free.rs".into(), "a.rs".into()]);
    for (mode, refuses, warns) in [
        (GuardMode::Block, true, true),
        (GuardMode::Warn, false, true),
        (GuardMode::Off, false, false),
    ] {
        let guard = Guard {
            sessions: &sessions,
            root: "/app".as_ref(),
            caller: None,
            mode,
        };
        let commit = guard.judge_commit(&paths, Committer::Agent);
        assert_eq!(
            (
                guard.refuse_edit(&paths).is_some(),
                commit.refusal.is_some()
            ),
            (refuses, refuses)
        );
        assert_eq!(guard.warn_of_edit(&paths).is_some(), warns);
        let said = String::from_iter(commit.refusal.into_iter().chain(commit.advice));
        assert_eq!(
            (
                said.contains("a.rs, held by Wren"),
                said.contains("free.rs")
            ),
            (warns, false)
        );
    }
}
