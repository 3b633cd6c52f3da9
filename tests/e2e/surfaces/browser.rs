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
    /// The one that commands go to.
    pub tab: Value,
    session: Value,
    /// Exceptions, refusals by the page's policy, and failed requests.
    pub complaints: Vec<Value>,
}

impl Browser {
    /// Without it a test is skipped aloud, and in CI it fails.
    pub fn is_available() -> bool {
        let is_installed =
            env::split_paths(&env::var_os("PATH").unwrap()).any(|it| it.join("chromium").exists());
        assert!(
            is_installed || env::var_os("CI").is_none(),
            "install chromium"
        );
        if !is_installed {
            // Past the harness, which hides what a passing test prints.
            _ = writeln!(
                std::io::stderr(),
                "skipped a test of the web page: install chromium"
            );
        }
        is_installed
    }

    pub fn open(world: &World, address: &str) -> Self {
        let mut command = world.command("sh");
        let mut child = command
            .args(["-c", LAUNCH])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self {
            child,
            answers,
            tab: Value::Null,
            session: Value::Null,
            complaints: Vec::new(),
        };
        browser.open_tab(address);
        browser
    }

    pub fn open_tab(&mut self, address: &str) {
        self.session = Value::Null;
        self.tab = self.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": self.tab["targetId"], "flatten": true});
        self.session = self.call("Target.attachToTarget", attach)["sessionId"].take();
        self.call("Runtime.enable", json!({}));
        self.call("Log.enable", json!({}));
        self.call(
            "Emulation.setFocusEmulationEnabled",
            json!({"enabled": true}),
        );
        self.call("Page.navigate", json!({"url": address}));
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// Presses the mouse's button on the element that the expression gives. Returns the place.
    pub fn press(&mut self, element: &str) -> Value {
        let centre = "({x: box.x + box.width / 2, y: box.y + box.height / 2, button: 'left', clickCount: 1})";
        self.evaluate(&format!("{element}.scrollIntoView({{block: 'nearest'}})"));
        let mut at = self.evaluate(&format!(
            "((box) => {centre})({element}.getBoundingClientRect())"
        ));
        at["type"] = "mousePressed".into();
        self.call("Input.dispatchMouseEvent", at.clone());
        at
    }

    pub fn release(&mut self, mut at: Value) {
        at["type"] = "mouseReleased".into();
        self.call("Input.dispatchMouseEvent", at);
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
            } else if message["method"] == "Runtime.exceptionThrown"
                || message["method"] == "Log.entryAdded"
            {
                self.complaints.push(message);
            }
        }
        panic!("Chromium left during {method}");
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "returnByValue": true, "awaitPromise": true}),
        )["result"]["value"]
            .take()
    }

    /// Waits until the elements that `selector` finds have these texts.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, texts: &[&str]) {
        let expression = format!(
            "[...document.querySelectorAll({selector:?})].map((found) => found.textContent)"
        );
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
