//! `presence lsp`: a language server that marks where others' work overlaps an open file.
//!
//! A `follower` gets marks from the daemon for the `workspace`'s open files. Each `document` moves
//! them along with unsaved edits, `words` describes them, and `actions` act on them.
//!
//! What the server sends is built from the protocol's types. From what it receives it picks only
//! the fields that it uses. Parsing a whole message would reject it for a flaw elsewhere, such as
//! in another server's diagnostics, which an editor repeats when it asks for code actions.

mod actions;
mod document;
mod follower;
mod words;
mod workspace;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use gen_lsp_types::{
    CodeAction, CodeActionKind, CodeActionOptions, ExecuteCommandOptions, Hover, InitializeResult,
    LspNotificationMethod, LspRequestMethod, MarkupContent, MarkupKind, MessageType,
    ServerCapabilities, ServerInfo, ShowMessageNotification, ShowMessageParams,
    TextDocumentSyncKind, TextDocumentSyncOptions,
};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use presence_system::error::{Error, Reader};
use serde_json::Value;

use self::actions::{Action, ChosenAction};
use self::document::{Document, PlacedMark};
use self::follower::Update;
use self::workspace::Workspace;

/// An editor that restores its tabs opens them all at once. Marks are asked for when it pauses this long.
const PAUSE: Duration = Duration::from_millis(50);

enum Event {
    Editor(Message),
    EditorGone,
    Marks(Update),
    /// Another thread has a message for the editor.
    Outgoing(Message),
}

pub fn run() -> Result<()> {
    let (connection, _) = Connection::stdio();
    let params = initialize(&connection).map_err(|error| {
        Error::invalid("no editor has opened a session")
            .because(error)
            .hint("Let your editor start `presence lsp`.")
    })?;
    let (events, inbox) = mpsc::channel();
    let mut workspace = Workspace::new(events.clone());
    // Only an editor that asks gets `presence/status`, since others would complain of it.
    if params["initializationOptions"]["status"] == true {
        for folder in params["workspaceFolders"].as_array().into_iter().flatten() {
            if let Some(uri) = folder["uri"].as_str() {
                workspace.show_counts_of(uri);
            }
        }
    }

    let Connection { sender, receiver } = connection;
    let from_editor = events.clone();
    thread::spawn(move || {
        for message in receiver {
            _ = from_editor.send(Event::Editor(message));
        }
        // The library stops reading at `exit`, or when the editor closes the pipe.
        _ = from_editor.send(Event::EditorGone);
    });

    let send = |message: Message| _ = sender.send(message);
    loop {
        let mut next = None;
        if workspace.is_outdated() {
            next = inbox.recv_timeout(PAUSE).ok();
        }
        if next.is_none() {
            workspace.follow_open_files();
        }
        let Some(event) = next.or_else(|| inbox.recv().ok()) else {
            break;
        };
        match event {
            // A command waits for the daemon, so it gets a thread of its own.
            Event::Editor(Message::Request(request))
                if request.method == LspRequestMethod::WorkspaceExecuteCommand.as_str() =>
            {
                let events = events.clone();
                thread::spawn(move || {
                    for message in execute(request) {
                        _ = events.send(Event::Outgoing(message));
                    }
                });
            }
            Event::Editor(Message::Request(request)) => send(answer(&workspace, request).into()),
            Event::Editor(Message::Notification(change)) => {
                if let Some(diagnostics) = sync_document(&mut workspace, &change) {
                    send(diagnostics.into());
                }
            }
            Event::Editor(Message::Response(_)) => {}
            Event::Marks(update) => {
                for notification in workspace.take_in(update) {
                    send(notification.into());
                }
            }
            Event::Outgoing(message) => send(message),
            Event::EditorGone => break,
        }
    }
    Ok(())
}

/// Completes the handshake, and returns the editor's parameters.
fn initialize(connection: &Connection) -> Result<Value> {
    let (id, params) = connection.initialize_start()?;
    let result = InitializeResult {
        capabilities: capabilities(),
        server_info: Some(ServerInfo {
            name: "presence".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
        }),
    };
    connection.initialize_finish(id, serde_json::to_value(result)?)?;
    Ok(params)
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        ..Default::default()
    };
    let code_actions = CodeActionOptions {
        code_action_kinds: Some(vec![CodeActionKind::QuickFix]),
        ..Default::default()
    };
    let commands = ExecuteCommandOptions {
        commands: vec![Action::Ask.command(), Action::Mute.command()],
        ..Default::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        code_action_provider: Some(code_actions.into()),
        execute_command_provider: Some(commands),
        ..Default::default()
    }
}

fn notification<N: gen_lsp_types::Notification>(params: N::Params) -> Notification {
    Notification::new(N::METHOD.into(), params)
}

/// Opens, changes or closes a file, and returns its diagnostics if they have changed.
fn sync_document(workspace: &mut Workspace, change: &Notification) -> Option<Notification> {
    let params = &change.params;
    let uri = params["textDocument"]["uri"].as_str()?;
    match LspNotificationMethod::from(change.method.as_str()) {
        LspNotificationMethod::TextDocumentDidOpen => {
            let text = params["textDocument"]["text"].as_str()?;
            workspace.open(uri.into(), text.into());
            None
        }
        LspNotificationMethod::TextDocumentDidChange => {
            let latest = params["contentChanges"].as_array()?.last()?;
            workspace.change(uri, latest["text"].as_str()?.into())
        }
        LspNotificationMethod::TextDocumentDidClose => workspace.close(uri),
        _ => None,
    }
}

fn answer(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    let uri = params["textDocument"]["uri"].as_str();
    let document = uri.and_then(|uri| workspace.document(uri));
    match LspRequestMethod::from(method.as_str()) {
        LspRequestMethod::TextDocumentHover => {
            let result = document.and_then(|document| hover(document, &params["position"]));
            Response::new_ok(id, result)
        }
        LspRequestMethod::TextDocumentCodeAction => {
            let result = document.map(|document| code_actions(document, &params["range"]));
            Response::new_ok(id, result)
        }
        LspRequestMethod::Shutdown => Response::new_ok(id, ()),
        _ => {
            let message = format!("{method} is not supported");
            Response::new_err(id, ErrorCode::MethodNotFound as i32, message)
        }
    }
}

fn hover(document: &Document, position: &Value) -> Option<Hover> {
    let marks = marks_between(document, position, position);
    if marks.is_empty() {
        return None;
    }
    let paragraphs: Vec<_> = marks.iter().map(words::hover).collect();
    let contents = MarkupContent {
        kind: MarkupKind::PlainText,
        value: paragraphs.join("\n\n"),
    };
    Some(Hover {
        contents: contents.into(),
        range: None,
    })
}

fn code_actions(document: &Document, range: &Value) -> Vec<CodeAction> {
    let mut marks = marks_between(document, &range["start"], &range["end"]);
    marks.dedup_by_key(|placed| &placed.mark.row.with);
    marks
        .iter()
        .flat_map(|placed| actions::offered(placed.mark, document))
        .collect()
}

fn marks_between<'a>(document: &'a Document, start: &Value, end: &Value) -> Vec<PlacedMark<'a>> {
    let line_of = |position: &Value| position["line"].as_u64().unwrap_or(0) as usize;
    let first = line_of(start);
    let last = line_of(end);
    let mut marks = document.placed_marks();
    marks.retain(|placed| placed.lines.start <= last && first < placed.lines.end);
    marks
}

/// Runs a command. Returns a message that tells the person the outcome, and then the response.
fn execute(Request { id, params, .. }: Request) -> [Message; 2] {
    let chosen = serde_json::from_value::<ChosenAction>(params).map_err(|error| {
        Error::invalid("that is no command of Presence's")
            .because(error)
            .hint("Choose a code action.")
            .into()
    });
    let (kind, text) = match chosen.and_then(ChosenAction::carry_out) {
        Ok(done) => (MessageType::Info, done),
        Err(error) => (
            MessageType::Warning,
            Error::of(&error).worded_for(Reader::Shell),
        ),
    };
    let message = words::unlinked(&text);
    let shown = notification::<ShowMessageNotification>(ShowMessageParams { kind, message });
    [shown.into(), Response::new_ok(id, ()).into()]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_server_offers_only_what_it_does() {
        let expected = json!({
            "textDocumentSync": {"openClose": true, "change": 1},
            "hoverProvider": true,
            "codeActionProvider": {"codeActionKinds": ["quickfix"]},
            "executeCommandProvider": {"commands": ["presence.ask", "presence.mute"]},
        });
        assert_eq!(json!(capabilities()), expected);
    }
}
