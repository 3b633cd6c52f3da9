//! A machine whose every command, and so its daemon, runs in its own network namespace.

use std::process::Command;
use std::time::{Duration, Instant};

use presence_tests::{Machine, Ran, binary, within};
use serde_json::Value;

use super::internet::Namespace;

/// Above the 65 s in which a silent machine is hidden.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Site {
    /// Its own methods run outside the namespace, so use only those that start no daemon.
    pub machine: Machine,
    /// The machine's, then its gateway's.
    pub namespaces: Vec<Namespace>,
}

impl Site {
    pub fn presence(&self, arguments: &[&str]) -> Command {
        let mut command = self.namespaces[0].enter(self.machine.command("ip"));
        command.arg(binary("presence")).args(arguments);
        command
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) {
        Ran::of(&mut self.presence(arguments)).ok();
    }

    #[track_caller]
    pub fn works_on(&self, task: &str) {
        self.ok(&["announce", task, "--session", "only"]);
    }

    /// Waits until its peers' sessions are exactly these, each as `task, status, via`.
    #[track_caller]
    pub fn shows(&self, wanted: &[&str]) {
        let started = Instant::now();
        let look = || peers(&Ran::of(&mut self.presence(&["list", "--json"])).json());
        within(
            PATIENCE,
            &format!("the peers are {wanted:?}"),
            look,
            |seen| seen == wanted,
        );
        println!("{wanted:?} after {:.1?}", started.elapsed());
    }
}

fn peers(list: &Value) -> Vec<String> {
    let remote = list["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|session| session["local"] == false);
    let describe = |session: &Value| {
        ["task", "status", "via"]
            .map(|field| session[field].as_str().unwrap())
            .join(", ")
    };
    remote.map(describe).collect()
}
