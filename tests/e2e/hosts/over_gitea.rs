//! Rooms on a hosted service: public and private, with and without the right to push, forked and renamed.

use presence_tests::tasks;
use serde_json::json;

use super::gitea::{Gitea, https, ssh};
use super::isolated;
use crate::room::support::{member, paste, publish_task};

#[test]
#[ignore = "needs root and gitea"]
fn a_private_repository_is_one_room_over_https_and_ssh() {
    isolated(|world| {
        let gitea = Gitea::start(world, true);
        let (mut desk, mut laptop) = (
            gitea.machine("desk", &https("team/app")),
            gitea.machine("laptop", &ssh("team/app")),
        );
        desk.run(&["up"])
            .fails_with(&["wants authentication", "credential helper"]);
        gitea.store_password("ada", &mut desk);
        let agent = gitea.agent_of("ada");
        agent.serve(&mut laptop);
        for machine in [&desk, &laptop] {
            assert!(machine.up(&[]).contains("Sealed: "));
            publish_task(machine, &machine.environment["PRESENCE_MACHINE"]);
        }
        desk.sync();
        for machine in [&desk, &laptop] {
            let list = machine.refreshed();
            assert_eq!(
                (tasks(&list), &list["warnings"]),
                (vec!["desk", "laptop"], &json!([]))
            );
            assert_eq!(machine.json(&["doctor"])["ok"], true);
        }
        assert_eq!(agent.questions(), 1);
        let branches = gitea.api("ada", "GET repos/team/app/branches", json!({}));
        assert_eq!(branches.as_array().unwrap().len(), 1);

        // A second clone, by the other protocol.
        agent.serve(&mut desk);
        desk.git(&["clone", "-q", &ssh("team/app"), "../second"]);
        let second = desk.at(desk.repo.with_file_name("second"));
        second.announce("second", "by ssh");
        second.sync();
        assert_eq!(tasks(&laptop.refreshed()), ["by ssh", "desk", "laptop"]);
        assert_eq!(gitea.presence_refs("team/app"), ["desk", "laptop"]);
    });
}

#[test]
#[ignore = "needs root and gitea"]
fn a_public_repository_seals_and_a_stranger_reads_nothing() {
    isolated(|world| {
        let gitea = Gitea::start(world, false);
        let (agent, mut laptop) = (
            gitea.agent_of("ada"),
            gitea.machine("laptop", &ssh("team/app")),
        );
        agent.serve(&mut laptop);
        assert!(laptop.up(&["--ephemeral"]).contains("Sealed: "));
        laptop.ok(&["down"]);
        assert_eq!(gitea.presence_refs("team/app"), [""; 0]);

        let desk = gitea.machine_of("ada", "desk");
        assert!(desk.up(&[]).contains("Sealed: "));
        publish_task(&desk, "for members");
        let stranger = gitea.machine("stranger", &https("team/app"));
        assert!(stranger.up(&[]).contains("only reads what is not sealed"));
        let list = stranger.refreshed();
        assert_eq!(
            (tasks(&list).len(), &list["machines"][0]["readable"]),
            (0, &json!(false))
        );
    });
}

#[test]
#[ignore = "needs root and gitea"]
fn a_reader_is_told_that_it_lacks_write_access_and_joins_once_it_has_it() {
    isolated(|world| {
        let gitea = Gitea::start(world, true);
        let desk = gitea.machine_of("ada", "desk");
        desk.up(&["--open"]);
        publish_task(&desk, "readable");
        let (by_web, mut by_ssh) = (
            gitea.machine_of("bob", "by-web"),
            gitea.machine("by-ssh", &ssh("team/app")),
        );
        let agent = gitea.agent_of("bob");
        agent.serve(&mut by_ssh);
        let refusals = [&by_web, &by_ssh].map(|reader| {
            let refused = reader.run(&["up"]);
            assert!(refused.stderr.contains("write access"), "{refused:#?}");
            assert_eq!(tasks(&reader.list()), ["readable"]);
            (reader, refused.stderr)
        });
        gitea.permit("bob", "write");
        refusals
            .iter()
            .for_each(|(reader, said)| paste(reader, said, "presence up"));
        assert_eq!(
            gitea.presence_refs("team/app"),
            ["by-ssh", "by-web", "desk"]
        );
    });
}

#[test]
#[ignore = "needs root and gitea"]
fn the_clone_of_a_fork_finds_its_way_to_the_team() {
    isolated(|world| {
        let gitea = Gitea::start(world, false);
        gitea.api("ada", "POST repos/team/app/forks", json!({}));
        let [forked, triangular] =
            ["forked", "triangular"].map(|label| gitea.machine_of("ada", label));
        forked.git(&["remote", "rename", "origin", "upstream"]);
        forked.git(&["remote", "add", "origin", &https("ada/app")]);
        paste(
            &forked,
            &forked.run(&["up"]).stderr,
            "presence up --remote upstream",
        );

        triangular.git(&["remote", "set-url", "--push", "origin", &https("ada/app")]);
        let refused = triangular.run(&["up"]);
        refused.fails_with(&["but pushes to 127.0.0.1/ada/app"]);
        paste(&triangular, &refused.stderr, "presence up --remote https:");
        assert_eq!(gitea.presence_refs("team/app"), ["forked", "triangular"]);
        assert_eq!(gitea.presence_refs("ada/app"), ["forked"]);
    });
}

#[test]
#[ignore = "needs root and gitea"]
fn a_renamed_repository_keeps_its_members_whichever_name_a_clone_uses() {
    isolated(|world| {
        let gitea = Gitea::start(world, true);
        let desk = gitea.machine_of("ada", "desk");
        desk.git(&["clone", "-q", &https("team/app"), "../behind"]);
        let behind = desk.at(desk.repo.with_file_name("behind"));
        desk.up(&[]);
        behind.announce("behind", "by the old name");
        let key = member(&desk, "desk")["key"].clone();

        gitea.api("team", "PATCH repos/team/app", json!({"name": "product"}));
        desk.git(&["remote", "set-url", "origin", &https("team/product")]);
        desk.up(&[]);
        publish_task(&desk, "by the new name");
        assert_eq!(
            tasks(&behind.refreshed()),
            ["by the new name", "by the old name"]
        );
        assert_eq!(
            (
                gitea.presence_refs("team/product"),
                &member(&desk, "desk")["key"]
            ),
            (vec!["desk".into()], &key)
        );
    });
}
