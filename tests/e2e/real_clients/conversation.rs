//! In its default sandbox and within one turn, an agent gives its task, asks a question and gets the answer.

use super::*;
use crate::journal::{on_board, post};

const TASK: &str = "Write the release notes";
const QUESTION: &str = "May I rename parse_token?";
const ANSWER: &str = "No, three branches use it";

pub fn asks_and_is_answered(client: Client) {
    let (_relay, desk, laptop) = team();
    let model = Model::start();
    let mut agent = Agent::start(client, &desk, &model, OnPath::No);
    agent
        .next_turn(&model)
        .answer(&client.create(&desk.repo.join("notes.md")));

    let turn = agent.next_turn(&model);
    assert!(
        turn.request.to_string().contains("see you with no task"),
        "the model was not asked for its task"
    );
    turn.answer(&client.call_ours("announce", json!({"task": TASK})));

    let turn = agent.next_turn(&model);
    let seen = laptop.sees(TASK);
    assert!(
        seen["platform"]
            .as_str()
            .unwrap()
            .starts_with(client.name()),
        "{seen}"
    );
    turn.answer(&client.call_ours(
        "post",
        json!({"kind": "question", "text": QUESTION, "to": "@laptop"}),
    ));

    let turn = agent.next_turn(&model);
    assert!(
        turn.request.to_string().contains("The addressee is"),
        "the model was not told how to wait"
    );
    let inbox = laptop.json(&["inbox", "--session", "peer", "--wait", "30s"]);
    let question = &inbox["entries"][0];
    assert_eq!(
        (&question["text"], &question["from"]),
        (&json!(QUESTION), &seen["address"])
    );
    on_board(
        &desk,
        &post(
            &laptop,
            &["answer", ANSWER, "--re", question["id"].as_str().unwrap()],
        ),
        |_| true,
    );
    turn.answer(&client.create(&desk.repo.join("more.md")));

    let turn = agent.next_turn(&model);
    assert!(
        turn.request.to_string().contains(ANSWER),
        "the model did not get the answer"
    );
    turn.answer(&Output::Text("Done."));
    agent.exits();
}
