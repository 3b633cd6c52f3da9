//! What an agent hears when a pull leaves a conflict in its file.

use super::*;

#[test]
fn an_agent_hears_of_the_conflict_that_somebody_else_s_pull_leaves_in_its_file() {
    for how in ["--no-rebase", "--rebase"] {
        let (desk, colleague) = two_people();
        let holder = Agent::new(&desk, "claude", "holder");
        let bystander = Agent::new(&desk, "claude", "bystander");
        bystander.edit("other.txt", "new\n").unwrap();
        holder.edit(SOURCE, &changed(&desk, &[5], "ours")).unwrap();
        push_edit(&colleague, "main", "main", 5);
        git(
            &desk,
            &format!("pull --quiet {how} --autostash origin main"),
        );
        desk.run(&["overlap"]);

        let heard = holder.send(Event::Prompt);
        assert_has(&heard, &["git has left a conflict in \"src/lib.rs\""]);
        assert!(!heard.contains("has cleared"), "{heard}");
        let heard = bystander.send(Event::Prompt);
        assert!(!heard.contains("left a conflict"), "{heard}");
    }
}
