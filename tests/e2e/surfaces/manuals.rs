use std::fs;

use presence_tests::World;

#[test]
#[cfg(unix)]
fn bash_completes_commands_and_their_flags() {
    let desk = World::default().machine("desk");
    let complete = r#"eval "$(presence completions bash)"
        COMP_WORDS=(presence "$@"); COMP_CWORD=$#
        _presence presence "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[*]}""#;
    for (words, completion) in [
        (&["anno"][..], "announce\n"),
        (&["up", "--sea"], "--sealed\n"),
    ] {
        let ran =
            presence_tests::Ran::of(desk.command("bash").args(["-c", complete, "-"]).args(words));
        assert_eq!(ran.ok(), completion);
    }
}

#[test]
fn each_command_has_a_man_page() {
    let desk = World::default().machine("desk");
    desk.ok(&["man", "new/man1"]);
    let page =
        |name: &str| fs::read_to_string(desk.repo.join(format!("new/man1/{name}.1"))).unwrap();
    assert!(page("presence").contains(r"presence\-announce(1)"));
    assert!(page("presence-up").contains(r"\-\-relay"));
    assert!(page("presence-node-stop").contains("Stop the daemon"));
    desk.run(&["man", "README.md/man1"])
        .fails_with(&["cannot write to README.md/man1"]);
}
