//! Commands that write and read messages.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use presence_proto::journal::{EntryKind, RULES};
use presence_repo::git::Repository;
use presence_system::error::Error;
use presence_system::now;

use super::sessions::Session;
use super::{Format, print, warn};
use crate::api::client::Query;
use crate::api::client::compose::{message_files, message_text, portable_address};
use crate::api::{Entries, Posted, Posting, client, request};
use crate::views::render;
use crate::views::render::Audience;

fn entry_kind() -> impl TypedValueParser<Value = EntryKind> {
    PossibleValuesParser::new(RULES.map(|rules| rules.name))
        .try_map(|name| EntryKind::named(&name).context("no such kind"))
}

/// Parses a time such as `10m`. A bare number is seconds.
fn duration(text: &str) -> Result<Duration> {
    let with_unit = if text.parse::<u64>().is_ok() {
        &format!("{text}s")
    } else {
        text
    };
    humantime::parse_duration(with_unit)
        .ok()
        .context("give a time such as 30s, 10m or 2h")
}

#[derive(Args)]
pub struct Post {
    /// A question, block, freeze, handover, escalation or tension stays open until a reply settles it, and a decision stands for 30 days
    #[arg(value_parser = entry_kind())]
    kind: EntryKind,
    /// The message, of at most 2,000 characters
    text: String,
    /// NAME@MACHINE, @MACHINE, @MACHINE:BRANCH, a unique name, branch:NAME, path:PATH or person:NAME [default: the room, or whom a reply concerns]
    #[arg(long, value_name = "ADDRESS")]
    to: Option<String>,
    /// The entry that this replies to
    #[arg(long, value_name = "ID")]
    re: Option<String>,
    /// A file, a folder or FILE:DEFINITION that it is about; repeat it for several
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// For a question or block: silence this long, such as 10m, puts a timeout in your inbox
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    deadline: Option<Duration>,
    /// Seal it, so that only the recipient's machine can read it
    #[arg(long)]
    private: bool,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

impl Post {
    pub fn run(self) -> Result<()> {
        let repository = Repository::current()?;
        let (files, definitions) = message_files(&self.files, self.kind, &repository)?;
        let posting = Posting {
            caller: self.session.caller(),
            kind: self.kind,
            text: message_text(&self.text, &repository)?,
            to: portable_address(self.to, &std::env::current_dir()?, &repository)?,
            re: self.re,
            files,
            definitions,
            deadline: self.deadline,
            private: self.private,
            asked_at: now(),
        };
        let answer = Query::about(repository, posting).ask()?;
        self.format.print(&answer, |posted: Posted| {
            warn(&posted.warnings);
            let entry = &posted.entry;
            let privately = if entry.private { ", privately" } else { "" };
            let advice = match posted.addressee {
                Some(addressee) => addressee.advice("`presence inbox --wait 5m`") + "\n",
                None if entry.unacknowledged.is_empty() => String::new(),
                None => format!(
                    "It concerns {}. `presence board {}` shows who has yet to acknowledge it.\n",
                    entry.unacknowledged.join(", "),
                    entry.id
                ),
            };
            format!(
                "Posted {} {} to {}{privately}.\n{advice}",
                entry.kind, entry.id, entry.to
            )
        })
    }
}

#[derive(Args)]
pub struct Inbox {
    #[command(flatten)]
    session: Session,
    /// If there is nothing yet, wait this long for something, such as 5m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
    /// Leave the entries unread
    #[arg(long)]
    peek: bool,
    #[command(flatten)]
    format: Format,
}

impl Inbox {
    pub fn run(self) -> Result<()> {
        let caller = self.session.caller();
        let wait = self.wait.unwrap_or_default();
        let answer = client::ask(request::Inbox {
            caller: caller.clone(),
            wait,
        })?;
        let mut unread = answer.parse()?;
        if self.format.json {
            super::print_json(answer.json())?;
        } else {
            let audience = Audience::of_stdout();
            if audience == Audience::Model {
                unread.cut_for_model();
            }
            warn(&unread.warnings);
            print(&render::inbox(&unread, audience))?;
        }
        if !self.peek
            && let Some(request) = unread.mark_read(caller)
        {
            client::ask(request)?;
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Board {
    /// Show only this entry, with its replies
    #[arg(value_name = "ID")]
    thread: Option<String>,
    /// Print it as Markdown, oldest first and without private entries
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Add to this Markdown file, such as COORDINATION.md, the entries that it lacks
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    append: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

impl Board {
    pub fn run(self) -> Result<()> {
        let answer = client::ask(request::Board {
            thread: self.thread,
        })?;
        let Entries {
            entries, warnings, ..
        } = answer.parse()?;
        if self.format.json {
            return super::print_json(answer.json());
        }
        warn(&warnings);
        match self.append {
            Some(path) => {
                append(&path, |existing| render::markdown(&entries, existing)).map_err(|error| {
                    let cause = format!("cannot add to {}: {error}", path.display());
                    Error::system(cause)
                        .hint("Name a UTF-8 text file that you can write.")
                        .into()
                })
            }
            None if self.markdown => print(&render::markdown(&entries, "")),
            None => print(&render::board(&entries, Audience::of_stdout())),
        }
    }
}

fn append(path: &Path, addition: impl FnOnce(&str) -> String) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    let existing = fs::read_to_string(path)?;
    let line_end = if existing.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    file.write_all(addition(&existing).replace('\n', line_end).as_bytes())
}
