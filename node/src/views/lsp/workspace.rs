//! The editor's open files and folders, by checkout, and what it has been told about them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use lsp_server::Notification;
use presence_repo::git::Repository;
use serde_json::{Value, json};
use url::Url;

use super::Event;
use super::document::Document;
use super::follower::{Follower, Update};
use super::words::diagnostic;
use crate::views::scene::tally;

pub struct Workspace {
    /// By their address as the editor spells it.
    files: BTreeMap<String, OpenFile>,
    checkouts: BTreeMap<PathBuf, Followed>,
    /// Checkouts whose counts the editor shows, so that they are followed with no file open.
    folders: Vec<PathBuf>,
    events: Sender<Event>,
}

struct OpenFile {
    document: Document,
    published: Vec<Value>,
}

struct Followed {
    follower: Follower,
    /// The counts in words. `None` while nothing is known.
    status: Option<String>,
}

impl Workspace {
    pub fn new(events: Sender<Event>) -> Self {
        Self {
            files: BTreeMap::new(),
            checkouts: BTreeMap::new(),
            folders: Vec::new(),
            events,
        }
    }

    pub fn document(&self, uri: &str) -> Option<&Document> {
        self.files.get(uri).map(|file| &file.document)
    }

    pub fn show_counts_of(&mut self, uri: &str) {
        if let Some(repository) = path_of(uri).and_then(|folder| Repository::containing(&folder)) {
            self.folders.push(repository.root.clone());
            self.follow(&repository.root, true);
        }
    }

    pub fn open(&mut self, uri: String, text: String) -> Option<()> {
        let file = path_of(&uri)?;
        let repository = Repository::containing(file.parent()?)?;
        let path = repository.all_relative(&[file]).ok()?.pop()?;
        let document = Document::new(repository.root.clone(), path, text);
        self.files.insert(
            uri,
            OpenFile {
                document,
                published: Vec::new(),
            },
        );
        self.follow(&repository.root, true);
        Some(())
    }

    pub fn change(&mut self, uri: &str, text: String) -> Option<Notification> {
        let file = self.files.get_mut(uri)?;
        file.document.buffer = text;
        file.publish(uri)
    }

    pub fn close(&mut self, uri: &str) -> Option<Notification> {
        let mut file = self.files.remove(uri)?;
        self.follow(&file.document.root, false);
        file.document.set_marks(Vec::new());
        file.publish(uri)
    }

    pub fn take_in(&mut self, update: Update) -> Vec<Notification> {
        let Some((root, followed)) = self
            .checkouts
            .iter_mut()
            .find(|(_, it)| it.follower.has_sent(&update))
        else {
            return Vec::new();
        };
        let mut news = Vec::new();
        for (uri, file) in self
            .files
            .iter_mut()
            .filter(|(_, file)| file.document.root == *root)
        {
            let marks = update
                .marks
                .as_ref()
                .and_then(|marks| marks.files.get(&file.document.path));
            file.document.set_marks(marks.cloned().unwrap_or_default());
            news.extend(file.publish(uri));
        }
        let counts = update.marks.map(|marks| marks.counts);
        let status = counts
            .as_ref()
            .map(|it| Vec::from_iter(tally(it).into_iter().map(|it| it.text)).join(", "));
        if self.folders.contains(root) && followed.status != status {
            let params = json!({"root": root.to_string_lossy(), "text": status, "counts": counts});
            news.push(Notification::new("presence/status".into(), params));
        }
        followed.status = status;
        news
    }

    /// Starts afresh, with the files that are open there now.
    fn follow(&mut self, root: &Path, may_start_daemon: bool) {
        let documents = self
            .files
            .values()
            .map(|file| &file.document)
            .filter(|it| it.root == root);
        let paths: Vec<_> = documents.map(|document| document.path.clone()).collect();
        let status = self
            .checkouts
            .remove(root)
            .and_then(|followed| followed.status);
        let is_wanted = !paths.is_empty() || self.folders.iter().any(|folder| folder == root);
        if let Some(repository) = Repository::containing(root).filter(|_| is_wanted) {
            let events = self.events.clone();
            let follower = Follower::start(repository, paths, may_start_daemon, move |update| {
                _ = events.send(Event::Marks(update))
            });
            self.checkouts
                .insert(root.into(), Followed { follower, status });
        }
    }
}

impl OpenFile {
    /// `None` if the editor has these already.
    fn publish(&mut self, uri: &str) -> Option<Notification> {
        let buffer: Vec<_> = self.document.buffer.lines().collect();
        let diagnostics = self
            .document
            .placed()
            .iter()
            .map(|placed| diagnostic(placed, &buffer))
            .collect();
        (std::mem::replace(&mut self.published, diagnostics) != self.published).then(|| {
            let params = json!({"uri": uri, "diagnostics": self.published});
            Notification::new("textDocument/publishDiagnostics".into(), params)
        })
    }
}

fn path_of(uri: &str) -> Option<PathBuf> {
    Url::parse(uri)
        .ok()
        .filter(|url| url.scheme() == "file")?
        .to_file_path()
        .ok()
}
