//! A stand-in for an editor: the client's side of `presence lsp`, with one file open.

use std::io::BufReader;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::{fs, iter, thread};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::{Machine, PATIENCE};

pub struct Editor {
    server: Child,
    messages: Receiver<Message>,
    uri: String,
    /// All that the server has sent, as method and parameters.
    pub notifications: Vec<(String, Value)>,
}

impl Editor {
    pub fn open(machine: &Machine, path: &str) -> Self {
        let mut server = machine
            .presence(&["lsp"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, (sender, messages)) = (
            BufReader::new(server.stdout.take().unwrap()),
            mpsc::channel(),
        );
        thread::spawn(move || {
            iter::from_fn(|| Message::read(&mut output).ok()?)
                .try_for_each(|it| sender.send(it).ok())
        });
        let folder = format!("file://{}", machine.repo.display());
        let mut editor = Self {
            server,
            messages,
            uri: format!("{folder}/{path}"),
            notifications: Vec::new(),
        };
        let options = json!({"status": true});
        editor.ask(
            "initialize",
            json!({"workspaceFolders": [{"uri": folder}], "initializationOptions": options}),
        );
        editor.tell("initialized", json!({}));
        editor.also_open(machine, path);
        editor
    }

    pub fn also_open(&mut self, machine: &Machine, path: &str) {
        let file = machine.repo.join(path);
        let text = fs::read_to_string(&file).unwrap();
        let document = json!({"uri": format!("file://{}", file.display()), "text": text});
        self.tell("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Changes the buffer, and does not save it.
    pub fn type_in(&mut self, text: &str) {
        let params = json!({"textDocument": {"uri": self.uri}, "contentChanges": [{"text": text}]});
        self.tell("textDocument/didChange", params);
    }

    /// A request about a line of the file, counted from 1.
    pub fn ask_at(&mut self, method: &str, line: u32) -> Value {
        let at = json!({"line": line - 1, "character": 0});
        self.ask(
            method,
            json!({"textDocument": {"uri": self.uri}, "position": at, "range": {"start": at, "end": at}}),
        )
    }

    /// The result, or else the error's message.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.into(), params).into());
        let response = iter::repeat_with(|| self.receive())
            .find_map(|response| response)
            .unwrap();
        response.unwrap_or_else(|error| error.message.into())
    }

    /// Waits until the latest notification of that kind satisfies `holds`.
    #[track_caller]
    pub fn until(&mut self, method: &str, holds: impl Fn(&Value) -> bool) -> Value {
        loop {
            match self.notifications.iter().rfind(|(sent, _)| sent == method) {
                Some((_, params)) if holds(params) => return params.clone(),
                _ => _ = self.receive(),
            }
        }
    }

    /// Each is its severity and its lines from 1, as in `hint 5-6`.
    #[track_caller]
    pub fn shows(&mut self, marks: &[&str]) -> Value {
        let brief = |mark: &Value| {
            let [first, last] =
                ["start", "end"].map(|end| mark["range"][end]["line"].as_u64().unwrap() + 1);
            let severity = ["error", "warning", "information", "hint"]
                [mark["severity"].as_u64().unwrap() as usize - 1];
            format!("{severity} {first}-{last}")
        };
        let has_them = |params: &Value| {
            params["diagnostics"]
                .as_array()
                .unwrap()
                .iter()
                .map(brief)
                .eq(marks.iter().copied())
        };
        self.until("textDocument/publishDiagnostics", has_them)["diagnostics"].take()
    }

    /// Returns whether the server has left with success.
    pub fn quit(mut self) -> bool {
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        self.server.wait().unwrap().success()
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params).into());
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// Returns a response, and keeps a notification.
    #[track_caller]
    fn receive(&mut self) -> Option<Result<Value, lsp_server::ResponseError>> {
        match self.messages.recv_timeout(PATIENCE) {
            Ok(Message::Response(response)) => return Some(response.response_result),
            Ok(Message::Notification(it)) => self.notifications.push((it.method, it.params)),
            other => panic!(
                "{other:?}, after {:#?}",
                self.notifications.last_chunk::<1>()
            ),
        }
        None
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
