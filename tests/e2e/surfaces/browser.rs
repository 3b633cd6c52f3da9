//! Headless Chromium, driven over its debugging pipe. It can resolve no host name.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use presence_tests::{World, eventually};
use serde_json::{Value, json};

/// Chromium takes commands on descriptor 3 and answers on 4. As root it cannot have its sandbox.
const LAUNCH: &str = r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox
    exec chromium "$@" --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir=chromium \
    --remote-debugging-pipe 3<&0 4>&1 </dev/null >chromium.log 2>&1"#;

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    /// Exceptions, refusals by the page's policy, and failed requests.
    pub complaints: Vec<Value>,
}

impl Browser {
    pub fn is_installed() -> bool {
        env::split_paths(&env::var_os("PATH").unwrap()).any(|folder| folder.join("chromium").exists())
    }

    pub fn open(world: &World, address: &str) -> Self {
        let mut command = world.command("sh");
        let mut child =
            command.args(["-c", LAUNCH]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, answers, session: Value::Null, complaints: Vec::new() };
        let mut tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        tab["flatten"] = true.into();
        browser.session = browser.call("Target.attachToTarget", tab)["sessionId"].take();
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser.call("Page.navigate", json!({"url": address}));
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        for message in (&mut self.answers).split(0) {
            let mut message: Value = serde_json::from_slice(&message.unwrap()).unwrap();
            if message["id"] == 1 {
                return message["result"].take();
            } else if message["method"] == "Runtime.exceptionThrown" || message["method"] == "Log.entryAdded"
            {
                self.complaints.push(message);
            }
        }
        panic!("Chromium left during {method}");
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"].take()
    }

    /// Waits until the elements that `selector` finds have these texts.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, texts: &[&str]) {
        let expression =
            format!("[...document.querySelectorAll({selector:?})].map((found) => found.textContent)");
        eventually(
            &format!("{selector} is {texts:?}"),
            || self.evaluate(&expression),
            |seen| *seen == json!(texts),
        );
    }
}

impl Drop for Browser {
    /// Waiting closes the pipe, at which Chromium leaves.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}
