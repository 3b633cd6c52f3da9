//! Which checkout an answer is about, when a command is not run in the worktree where the work is.

use serde_json::json;

use super::*;
use crate::journal::mcp::Client;

#[test]
fn the_mcp_server_answers_for_the_worktree_in_which_its_agent_works() {
    let (desk, colleague) = two_people();
    push_edit(&colleague, "main", "main", 5);
    let mut server = Client::start(&desk);
    git(&desk, "worktree add --quiet -b side ../side");
    let side = desk.at(desk.repo.with_file_name("side"));
    let agent = Agent::new(&side, "claude", "agent");
    agent.edit(SOURCE, &changed(&side, &[5], "ours")).unwrap();
    let conflict = ["trunk origin/main [[5,5]]"];
    assert_eq!(rows(&side), conflict);

    let mut overlap = |arguments| {
        let answer = server.call("overlap", arguments).unwrap();
        rows_of(&serde_json::from_str(&answer).unwrap())
    };
    assert_eq!(overlap(json!({"session": "agent"})), conflict);
    assert_eq!(
        overlap(json!({"session": "agent", "directory": desk.repo})),
        NO_ROWS
    );
}

#[test]
fn the_folder_that_holds_a_bare_clone_and_its_worktrees_draws_no_warning() {
    let desk = World::default().machine("desk");
    let project = desk.at(desk.repo.with_file_name("project"));
    let bare = project.repo.join(".bare");
    let remote = git(&desk, "remote get-url origin");
    desk.git(&["clone", "--bare", remote.trim(), bare.to_str().unwrap()]);
    project.write(".git", "gitdir: ./.bare\n");
    git(&project, "worktree add --quiet main main");
    project.up(&[]);
    let worktree = desk.at(project.repo.join("main"));
    assert_eq!(rows(&worktree), NO_ROWS);
    assert_eq!(project.list()["warnings"], json!([]));
}
