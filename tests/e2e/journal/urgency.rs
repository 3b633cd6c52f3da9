//! What an agent hears first and soonest, and what an asker learns of its addressee.

use presence_tests::World;

use super::checkpoints::hear;
use super::*;

#[test]
fn an_answer_comes_at_the_next_tool_ahead_of_any_number_of_notes() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    hear(&desk, "agent", "SessionStart", None);
    let question = post(
        &desk,
        &["question", "May I rename this?", "--session", "agent"],
    );
    carry(&desk, &laptop);
    (0..8).for_each(|_| _ = post(&laptop, &["say", &"note ".repeat(50)]));
    post(&laptop, &["answer", "No", "--re", &question]);
    carry(&laptop, &desk);
    let text = hear(&desk, "agent", "PostToolUse", None);
    assert!(text.lines().nth(1).unwrap().ends_with(": \"No\""), "{text}");
    assert!(text.contains("more: `presence inbox`"), "{text}");
    assert_eq!(hear(&desk, "agent", "PostToolUse", None), "");
}

#[test]
fn a_hook_lists_the_most_urgent_first_and_a_settled_question_interrupts_nobody() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    hear(&desk, "agent", "SessionStart", None);
    desk.sees_session("the agent", |session| session["branch"] == "main");
    let settled = post(&laptop, &["question", "5"]);
    post(
        &laptop,
        &["closed", "x", "--re", &settled, "--to", "@laptop"],
    );
    post(&laptop, &["say", "4"]);
    post(&laptop, &["freeze", "3", "--file", "db"]);
    post(&laptop, &["handover", "2", "--to", "branch:main"]);
    carry(&laptop, &desk);
    assert_eq!(hear(&desk, "agent", "PostToolUse", None), "");
    post(&laptop, &["block", "1"]);
    carry(&laptop, &desk);
    let text = hear(&desk, "agent", "PostToolUse", None);
    let places = ["1", "2", "3", "4", "5"].map(|said| text.find(&format!(": \"{said}\"")).unwrap());
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn an_asker_learns_whether_to_wait() {
    let [desk] = World::default().team(["desk"], &[]);
    hear(&desk, "agent", "UserPromptSubmit", None);
    let agent = desk.sees_session("the agent", |session| session["id"] == "agent");
    let ask = [
        "post",
        "question",
        "Ready?",
        "--session",
        "asker",
        "--to",
        agent["address"].as_str().unwrap(),
    ];
    for (event, availability) in [
        ("PostToolUse", "working"),
        ("Stop", "idle"),
        ("SessionEnd", "away"),
    ] {
        hear(&desk, "agent", event, None);
        assert_eq!(desk.json(&ask)["addressee"], availability);
        let text = desk.ok(&ask);
        assert!(
            text.contains(&format!("is {availability}")) && text.contains("inbox"),
            "{text}"
        );
    }
}

#[test]
fn a_person_is_reached_by_name_on_all_their_machines() {
    let machines = World::default().team(["desk", "laptop", "tower", "other"], &[]);
    for (machine, name) in
        machines
            .iter()
            .zip(["Ada Byron", "Mei Tanaka", "Mei Tanaka", "Ada Moss"])
    {
        machine.git(&["config", "user.name", name]);
        start(machine, "s");
        machine.sees_session("its name", |session| session["user"] == name);
        carry(machine, &machines[0]);
    }
    let desk = &machines[0];
    desk.run(&["post", "say", "Hi", "--to", "ada"])
        .fails_with(&["person:Ada Byron", "person:Ada Moss"]);
    desk.run(&["post", "say", "Hi", "--to", "mei", "--private"])
        .fails_with(&["uses several", "@"]);
    assert_eq!(
        desk.json(&["post", "say", "Hi", "--to", "mei"])["to"],
        "person:Mei Tanaka"
    );
    for (machine, messages) in machines[1..].iter().zip([1, 1, 0]) {
        carry(desk, machine);
        assert_eq!(inbox(machine, "s").len(), messages);
    }
}
