//! A machine that may not push our ref, such as a cloud agent that may push only its own branch.

use std::fs;

use presence_tests::{Machine, World};
use serde_json::json;

use super::support::{publish_task, script};

/// Returns a machine that may push only the branch `job`. Each of its tries adds a line to a file.
fn job(world: &World) -> Machine {
    let job = world.machine("job");
    let only_job = r#"read old new name; [ "$name" = refs/heads/job ] && exit
        echo >>"$0.tries"; echo 'You can push only to your own branch.'; exit 1"#;
    script(world.path("pre-receive"), only_job);
    let receiver = format!(
        "git -c core.hooksPath={} receive-pack",
        world.path("").display()
    );
    job.git(&["config", "remote.origin.receivepack", &receiver]);
    job
}

fn refused_pushes(world: &World) -> usize {
    let tries = fs::read_to_string(world.path("pre-receive.tries"));
    tries.unwrap().lines().count()
}

#[test]
fn up_says_so_once_and_everything_that_reading_allows_works() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&[]);
    publish_task(&desk, "under seal");
    desk.write("README.md", "by a colleague\n");
    desk.git(&["commit", "-qam", "Reword"]);
    desk.git(&["push", "-q", "origin", "HEAD:topic"]);

    let job = job(&world);
    job.git(&["switch", "-qc", "job"]);
    job.write("README.md", "by the job\n");
    job.git(&["commit", "-qam", "Reword"]);
    job.git(&["push", "-q", "-u", "origin", "job"]);
    let up = job.run(&["up", "--ephemeral"]);
    assert_eq!(up.stderr.lines().count(), 1, "{up:#?}");
    assert!(up.stderr.contains("only to your own branch"), "{up:#?}");
    assert!(up.ok().contains("cannot push"));

    let check = job.run(&["overlap", "--check"]);
    assert_eq!(check.code, Some(1), "{check:#?}");
    let overlap = job.json(&["overlap"]);
    assert_eq!(overlap["overlaps"].as_array().unwrap().len(), 1);
    assert_eq!(overlap["overlaps"][0]["with"], "origin/topic");
    let gaps = overlap["compared"]["gaps"].to_string();
    assert!(gaps.contains("unpushed work on desk"), "{gaps}");
    job.ok(&["overlap", "--check", "--with", "trunk"]);
    assert!(job.ok(&["branches"]).contains("origin/topic"));
    for command in ["list", "inbox", "members", "branches", "overlap"] {
        let warnings = &job.json(&[command])["warnings"];
        assert!(
            !warnings.to_string().contains("refused"),
            "{command}: {warnings}"
        );
    }
    assert_eq!(job.announce("s", "unseen")["shared"], json!(false));
    assert!(
        job.run(&["post", "say", "hello"])
            .stderr
            .contains("cannot push")
    );
    for needs_a_push in [
        &["post", "say", "hello", "--to", "@desk"][..],
        &["plan", "take"],
        &["share"],
    ] {
        job.run(needs_a_push).fails_with(&["cannot push"]);
    }
    job.ok(&["down"]);
    assert_eq!(refused_pushes(&world), 1);

    fs::remove_file(world.path("pre-receive")).unwrap();
    assert!(job.up(&[]).contains("is up on"));
    assert_eq!(world.presence_refs(), ["desk", "job"]);
}
