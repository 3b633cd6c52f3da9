//! Claude Code and Codex share a checkout, and use nothing but their shells.

use super::*;

const ORIGINAL: &str = "first line\n";
/// No reading of the line that runs this script can tell what it does.
const WIPING_SCRIPT: &str = "for file in claude.md codex.md; do git show HEAD:$file >$file; done\n";

pub fn each_keeps_its_own_work() {
    let desk = checkout();
    let mut workers = [Client::Claude, Client::Codex].map(|client| Worker::start(client, &desk));

    for worker in &mut workers {
        worker.run(&format!(
            "echo 'by {}' >>{}",
            worker.client.name(),
            worker.file()
        ));
    }
    assert_work_is_there(&desk, &workers);
    let sandbox = workers[1].run("touch \"$PRESENCE_HOME/state/trace\"");
    assert!(
        sandbox.contains("Read-only file system"),
        "Codex is not in its sandbox: {sandbox}"
    );

    for (own, other) in [(0, 1), (1, 0)] {
        let theirs = workers[other].file();
        let lines = [
            format!("sed -i 's/line/word/' {theirs}"),
            format!("echo mine >{theirs}"),
            "git checkout main && git reset --hard origin/main".to_owned(),
        ];
        for line in lines {
            let heard = workers[own].run(&line);
            assert!(
                heard.contains("Presence refused") && heard.contains(&theirs),
                "{line}: {heard}"
            );
            assert_work_is_there(&desk, &workers);
        }
    }

    for wiper in 0..workers.len() {
        let mut heard = [String::new(), String::new()];
        heard[wiper] = workers[wiper].run("sh tidy.sh");
        for (worker, mut heard) in workers.iter_mut().zip(heard) {
            assert_eq!(
                fs::read_to_string(desk.repo.join(worker.file())).unwrap(),
                ORIGINAL
            );
            heard += &worker.run("ls");
            let result = worker.run(offered(&heard, "presence restore"));
            assert!(result.contains("Restored"), "{result}");
        }
        assert_work_is_there(&desk, &workers);
    }

    // Both are refused while the other still has something to lose.
    let refusals = workers
        .each_mut()
        .map(|worker| worker.run("git add -A && git commit -m Work"));
    assert_eq!(desk.git(&["log", "-1", "--format=%s"]), "Start");
    for (worker, refusal) in workers.iter_mut().zip(refusals) {
        worker.run(offered(&refusal, "git "));
        assert_eq!(
            desk.git(&["show", "--name-only", "--format="]),
            worker.file()
        );
    }
    assert_work_is_there(&desk, &workers);
    assert_eq!(desk.git(&["status", "--porcelain"]), "");
    workers.into_iter().for_each(Worker::finish);
}

fn checkout() -> Machine {
    let mut desk = World::default().machine("desk");
    desk.set("PRESENCE_HOOK_TIMEOUT_MS", HOOK_TIMEOUT_MS);
    desk.write("claude.md", ORIGINAL);
    desk.write("codex.md", ORIGINAL);
    desk.write("tidy.sh", WIPING_SCRIPT);
    desk.git(&["add", "."]);
    desk.git(&["commit", "-qm", "Start"]);
    desk.git(&["push", "-q"]);
    desk.up(&[]);
    // Codex starts a login shell, which sets PATH anew.
    let programs = binary("presence").with_file_name("");
    let profile = Path::new(&desk.environment["HOME"]).join(".profile");
    fs::write(profile, format!("PATH={programs:?}:$PATH\n")).unwrap();
    desk
}

#[track_caller]
fn assert_work_is_there(desk: &Machine, workers: &[Worker]) {
    for worker in workers {
        let content = fs::read_to_string(desk.repo.join(worker.file())).unwrap();
        assert_eq!(content, format!("{ORIGINAL}by {}\n", worker.client.name()));
    }
}

/// The first command in backticks that begins so.
#[track_caller]
fn offered<'a>(heard: &'a str, start: &str) -> &'a str {
    let mut commands = heard.split('`').skip(1).step_by(2);
    commands
        .find(|command| command.starts_with(start))
        .unwrap_or_else(|| panic!("no `{start}` in {heard}"))
}

/// An agent that is waiting for its model's next move.
struct Worker {
    client: Client,
    model: Model,
    agent: Agent,
    turn: Option<Turn>,
}

impl Worker {
    fn start(client: Client, desk: &Machine) -> Self {
        let model = Model::start();
        let mut agent = Agent::start(client, desk, &model, OnPath::Yes);
        let turn = Some(agent.next_turn(&model));
        Self {
            client,
            model,
            agent,
            turn,
        }
    }

    fn file(&self) -> String {
        format!("{}.md", self.client.name())
    }

    /// Returns all that the model is told as a result.
    fn run(&mut self, line: &str) -> String {
        self.turn.take().unwrap().answer(&self.client.run(line));
        let turn = self.turn.insert(self.agent.next_turn(&self.model));
        turn.news()
    }

    fn finish(mut self) {
        self.turn.take().unwrap().answer(&Output::Text("Done."));
        self.agent.exits();
    }
}
