//! `presence lsp`: a language server that marks where others' work meets an open file.
//!
//! A `follower` gets marks from the daemon for the `workspace`'s open files. Each `document` moves them
//! along with unsaved edits, `words` describes them, and `actions` act on them.

mod actions;
mod document;
mod follower;
mod words;
mod workspace;

use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use presence_system::error::{Error, Reader};
use serde_json::{Value, json};

use self::actions::{Action, Order};
use self::document::{Document, Placed};
use self::follower::Update;
use self::workspace::Workspace;

const WHOLE_TEXT_AT_EACH_CHANGE: u8 = 1;
const MESSAGE_WARNING: u8 = 2;
const MESSAGE_INFO: u8 = 3;

enum Event {
    Editor(Message),
    EditorGone,
    Marks(Update),
    /// For the editor, from another thread.
    Outgoing(Message),
}

pub fn run() -> Result<()> {
    let (connection, _) = Connection::stdio();
    let params = greet(&connection).map_err(|error| {
        Error::invalid("no editor has opened a session")
            .because(error)
            .hint("Let your editor start `presence lsp`.")
    })?;
    let (events, inbox) = mpsc::channel();
    let mut workspace = Workspace::new(events.clone());
    // Other editors would complain of a notification that they do not know.
    if params["initializationOptions"]["status"] == true {
        let folders = params["workspaceFolders"].as_array().into_iter().flatten();
        folders
            .filter_map(|folder| folder["uri"].as_str())
            .for_each(|uri| workspace.show_counts_of(uri));
    }
    let (
        Connection {
            sender: editor,
            receiver,
        },
        forward,
    ) = (connection, events.clone());
    thread::spawn(move || {
        receiver
            .iter()
            .map(Event::Editor)
            .chain([Event::EditorGone])
            .try_for_each(|it| forward.send(it).ok())
    });
    for event in inbox {
        let messages: Vec<Message> = match event {
            Event::Editor(Message::Request(request))
                if request.method == "workspace/executeCommand" =>
            {
                let events = events.clone();
                thread::spawn(move || {
                    execute(request).map(|it| events.send(Event::Outgoing(it)).ok())
                });
                continue;
            }
            Event::Editor(Message::Request(request)) => vec![answer(&workspace, request).into()],
            Event::Editor(Message::Notification(it)) => {
                Vec::from_iter(note(&mut workspace, &it).map(Into::into))
            }
            Event::Editor(Message::Response(_)) => continue,
            Event::Marks(update) => workspace
                .take_in(update)
                .into_iter()
                .map(Into::into)
                .collect(),
            Event::Outgoing(message) => vec![message],
            // The library stops reading at `exit`.
            Event::EditorGone => break,
        };
        messages
            .into_iter()
            .for_each(|message| _ = editor.send(message));
    }
    Ok(())
}

fn greet(connection: &Connection) -> Result<Value> {
    let (id, params) = connection.initialize_start()?;
    let capabilities = json!({
        "textDocumentSync": {"openClose": true, "change": WHOLE_TEXT_AT_EACH_CHANGE},
        "hoverProvider": true,
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        "executeCommandProvider": {"commands": [Action::Ask, Action::Mute]},
    });
    let about = json!({"name": "presence", "version": env!("CARGO_PKG_VERSION")});
    connection.initialize_finish(
        id,
        json!({"capabilities": capabilities, "serverInfo": about}),
    )?;
    Ok(params)
}

fn note(
    workspace: &mut Workspace,
    Notification { method, params }: &Notification,
) -> Option<Notification> {
    let uri = params["textDocument"]["uri"].as_str()?;
    match method.as_str() {
        "textDocument/didOpen" => workspace
            .open(uri.into(), params["textDocument"]["text"].as_str()?.into())
            .and(None),
        "textDocument/didChange" => workspace.change(
            uri,
            params["contentChanges"].as_array()?.last()?["text"]
                .as_str()?
                .into(),
        ),
        "textDocument/didClose" => workspace.close(uri),
        _ => None,
    }
}

fn answer(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    let document = params["textDocument"]["uri"]
        .as_str()
        .and_then(|uri| workspace.document(uri));
    let result = match method.as_str() {
        "textDocument/hover" => document.and_then(|document| {
            let placed = placed_within(document, &params["position"], &params["position"]);
            let text = Vec::from_iter(placed.iter().map(words::hover)).join("\n\n");
            (!text.is_empty()).then(|| json!({"contents": {"kind": "plaintext", "value": text}}))
        }),
        "textDocument/codeAction" => document.map(|document| {
            let mut placed =
                placed_within(document, &params["range"]["start"], &params["range"]["end"]);
            placed.dedup_by_key(|placed| &placed.mark.row.with);
            placed
                .iter()
                .flat_map(|placed| actions::offered(placed.mark, document))
                .collect()
        }),
        "shutdown" => None,
        _ => {
            return Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("{method} is not supported"),
            );
        }
    };
    Response::new_ok(id, result)
}

fn placed_within<'a>(document: &'a Document, start: &Value, end: &Value) -> Vec<Placed<'a>> {
    let [first, last] =
        [start, end].map(|position| position["line"].as_u64().unwrap_or(0) as usize);
    document
        .placed()
        .into_iter()
        .filter(|placed| placed.lines.start <= last && first < placed.lines.end)
        .collect()
}

/// What to show the person, and then the response.
fn execute(Request { id, params, .. }: Request) -> [Message; 2] {
    let order = serde_json::from_value::<Order>(params).map_err(|error| {
        Error::invalid("that is no command of Presence's")
            .because(error)
            .hint("Choose a code action.")
            .into()
    });
    let (kind, text) = match order.and_then(Order::carry_out) {
        Ok(done) => (MESSAGE_INFO, done),
        Err(error) => (MESSAGE_WARNING, Error::of(&error).worded_for(Reader::Shell)),
    };
    let shown = json!({"type": kind, "message": words::unlinked(&text)});
    [
        Notification::new("window/showMessage".into(), shown).into(),
        Response::new_ok(id, ()).into(),
    ]
}
