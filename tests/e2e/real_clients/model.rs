//! A model server on loopback whose every turn the test plays.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::streams::{Api, Output};

/// Some clients take many seconds to start on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Model {
    pub url: String,
    turns: Receiver<Turn>,
}

/// A request that offers tools. The client waits until it is answered.
pub struct Turn {
    pub request: Value,
    api: Api,
    connection: TcpStream,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, turns) = channel();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let sender = sender.clone();
                thread::spawn(move || serve(connection, &sender));
            }
        });
        Self { url, turns }
    }

    pub fn next_turn(&self) -> Option<Turn> {
        self.turns.recv_timeout(PATIENCE).ok()
    }
}

impl Turn {
    /// The text that has come since the model's last move, in a request of Claude Code or Codex.
    pub fn news(&self) -> String {
        let history = self
            .request
            .get("messages")
            .unwrap_or(&self.request["input"])
            .as_array()
            .unwrap();
        let is_models =
            |entry: &Value| entry["role"] == "assistant" || entry["type"] == "function_call";
        history
            .rsplit(is_models)
            .next()
            .unwrap()
            .iter()
            .map(text_in)
            .collect()
    }

    pub fn answer(self, output: &Output) {
        respond(
            self.connection,
            "200 OK",
            "text/event-stream",
            &self.api.stream(output),
        )
        .unwrap();
    }
}

fn text_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_in).collect(),
        Value::Object(fields) => fields.values().map(text_in).collect(),
        _ => String::new(),
    }
}

fn serve(connection: TcpStream, turns: &Sender<Turn>) -> io::Result<()> {
    let mut reader = BufReader::new(&connection);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length:")?
            .trim()
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let route = head.first().and_then(|line| line.split([' ', '?']).nth(1));
    let (Some(api), Ok(request)) = (
        route.and_then(Api::at),
        serde_json::from_slice::<Value>(&body),
    ) else {
        return respond(
            connection,
            "404 Not Found",
            "application/json",
            &json!({}).to_string(),
        );
    };
    // Clients also ask for titles and summaries, and offer no tools then.
    if request["tools"][0].is_null() {
        return respond(
            connection,
            "200 OK",
            "text/event-stream",
            &api.stream(&Output::Text("Title")),
        );
    }
    turns
        .send(Turn {
            request,
            api,
            connection,
        })
        .map_err(|_| io::ErrorKind::BrokenPipe.into())
}

fn respond(
    mut connection: TcpStream,
    status: &str,
    content_type: &str,
    body: &str,
) -> io::Result<()> {
    let length = body.len();
    write!(
        connection,
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    )
}
