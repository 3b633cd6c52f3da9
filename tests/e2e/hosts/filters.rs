//! Real git-lfs and git-crypt, whose files differ from what git has stored.

use presence_tests::{Machine, Ran, eventually};
use serde_json::json;

use super::gitea::{Gitea, https};
use super::isolated;
use crate::room::support::publish_task;

fn shell(machine: &Machine, script: &str) {
    Ran::of(machine.command("sh").args(["-ec", script])).ok();
}

/// Waits until the machine's own sessions have exactly these files.
#[track_caller]
fn has_changed(machine: &Machine, files: &[&str]) {
    let look = || {
        let list = machine.list();
        let own = list["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|session| session["local"] == true);
        Vec::from_iter(own.flat_map(|session| session["files"].as_array().unwrap().clone()))
    };
    eventually(&format!("the changed files are {files:?}"), look, |seen| {
        json!(seen) == json!(files)
    });
}

#[test]
#[ignore = "needs root, gitea and git-lfs"]
fn files_in_lfs_are_work_only_once_they_are_edited() {
    isolated(|world| {
        let gitea = Gitea::start(world, true);
        let desk = gitea.machine_of("ada", "desk");
        desk.write("model.bin", [7; 100_000]);
        desk.write("other.bin", [8; 100_000]);
        let url = https("team/app");
        shell(
            &desk,
            &format!(
                "git lfs install; git lfs track '*.bin'; git add .; git commit -m Add; git push; git clone {url} ../fresh"
            ),
        );
        let fresh = desk.at(desk.repo.with_file_name("fresh"));
        shell(&fresh, "cmp model.bin ../repo/model.bin; touch other.bin");

        fresh.up(&[]);
        fresh.write("README.md", "edited\n");
        has_changed(&fresh, &["README.md"]);
        fresh.write("model.bin", [9; 100_000]);
        has_changed(&fresh, &["README.md", "model.bin"]);
        fresh.sync();
        assert_eq!(fresh.json(&["doctor"])["ok"], true);
        assert_eq!(gitea.presence_refs("team/app"), ["desk"]);
    });
}

#[test]
#[ignore = "needs root, gitea and git-crypt"]
fn a_file_under_git_crypt_gives_away_only_its_path() {
    isolated(|world| {
        let gitea = Gitea::start(world, true);
        let desk = gitea.machine_of("ada", "desk");
        desk.write(
            ".gitattributes",
            "vault/** filter=git-crypt diff=git-crypt\n",
        );
        desk.write("vault/keys.py", "def first_codeword():\n    pass\n");
        // Git itself trusts a file's time only if the index is younger.
        shell(
            &desk,
            "git-crypt init; touch -d '1 hour ago' vault/*; git add .; git commit -m Add; git push",
        );
        assert!(
            gitea
                .git("team/app", &["show", "main:vault/keys.py"])
                .contains("GITCRYPT")
        );

        desk.up(&["--open"]);
        desk.write("plain.py", "def plain_name():\n    pass\n");
        has_changed(&desk, &["plain.py"]);
        desk.write(
            "vault/keys.py",
            "def second_codeword(argument):\n    third_codeword()\n",
        );
        has_changed(&desk, &["plain.py", "vault/keys.py"]);
        publish_task(&desk, "rotate");
        let stored = gitea.git("team/app", &["cat-file", "--batch-all-objects", "--batch"]);
        assert!(stored.contains("vault/keys.py") && !stored.contains("codeword"));
    });
}
