//! The page of all unmerged work. It is asked for only while it is shown, since it costs more than a list.

use std::thread;
use std::time::Duration;

use presence_system::error::{Error, Reader};
use ratatui::style::Style;
use ratatui::text::Line;
use tokio::sync::mpsc;

use super::pages::title;
use super::text::{FAINT, STRONG, wrapped};
use crate::api::client::Query;
use crate::api::{Branches, request};
use crate::views::render;

const ASK_EVERY: Duration = Duration::from_secs(5);

/// The daemon's answer, or why there is none.
pub type Answer = Result<Branches, String>;

/// Asks again and again, until the receiver is dropped.
pub fn follow() -> mpsc::Receiver<Answer> {
    let (sender, answers) = mpsc::channel(1);
    let ask = || Query::here(request::Branches::default())?.ask()?.parse();
    thread::spawn(move || {
        while !sender.is_closed() {
            let answer = ask().map_err(|error| Error::of(&error).worded_for(Reader::Shell));
            _ = sender.blocking_send(answer);
            thread::sleep(ASK_EVERY);
        }
    });
    answers
}

pub fn page(answer: Option<&Answer>, width: usize) -> Vec<Line<'static>> {
    let text = match answer {
        None => "  Comparing…".into(),
        Some(Err(error)) => format!("  {error}"),
        Some(Ok(found)) => render::branches(found, width),
    };
    let mut lines = Vec::from(title("Branches", width));
    for line in anstream::adapter::strip_str(&text).to_string().lines() {
        let content = line.trim_start();
        let indent = &line[..line.len() - content.len()];
        match indent.len() {
            0 => lines.extend(wrapped("", content, STRONG, width)),
            2 if matches!(answer, Some(Ok(_))) => {
                lines.push(Line::styled(line.to_owned(), Style::new()))
            }
            _ => lines.extend(wrapped(indent, content, FAINT, width)),
        }
    }
    lines
}
