//! The editor's open files and folders, by checkout, and what it has been told about them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use gen_lsp_types::{Diagnostic, PublishDiagnosticsNotification, PublishDiagnosticsParams};
use lsp_server::Notification;
use presence_repo::git::Repository;
use serde_json::json;
use url::Url;

use super::document::Document;
use super::follower::{Follower, Update};
use super::words::diagnostic;
use super::{Event, notification};
use crate::api::Glance;
use crate::views::scene::tally;

pub struct Workspace {
    /// The key is the file's URI, as the editor spells it.
    files: BTreeMap<String, OpenFile>,
    checkouts: BTreeMap<PathBuf, Followed>,
    /// Checkouts whose counts the editor shows, so that they are followed with no file open.
    folders: Vec<PathBuf>,
    /// The checkouts whose open files have changed, and whether that may start the daemon.
    outdated: BTreeMap<PathBuf, bool>,
    events: Sender<Event>,
}

struct OpenFile {
    document: Document,
    published: Vec<Diagnostic>,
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
            outdated: BTreeMap::new(),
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

    /// Returns `None` for a file that is in no checkout, and ignores it.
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
        self.outdated.insert(repository.root, true);
        Some(())
    }

    pub fn change(&mut self, uri: &str, text: String) -> Option<Notification> {
        let file = self.files.get_mut(uri)?;
        file.document.buffer = text;
        file.publish(uri)
    }

    pub fn close(&mut self, uri: &str) -> Option<Notification> {
        let mut file = self.files.remove(uri)?;
        self.outdated.entry(file.document.root.clone()).or_default();
        file.document.set_marks(Vec::new());
        file.publish(uri)
    }

    pub fn take_in(&mut self, update: Update) -> Vec<Notification> {
        let Some((root, followed)) = self
            .checkouts
            .iter_mut()
            .find(|(_, followed)| followed.follower.has_sent(&update))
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
        let status = counts.as_ref().map(counts_in_words);
        if self.folders.contains(root) && followed.status != status {
            let params = json!({"root": root.to_string_lossy(), "text": status, "counts": counts});
            news.push(Notification::new("presence/status".into(), params));
        }
        followed.status = status;
        news
    }

    /// Whether files have been opened or closed since [`Self::follow_open_files`].
    pub fn is_outdated(&self) -> bool {
        !self.outdated.is_empty()
    }

    pub fn follow_open_files(&mut self) {
        for (root, may_start_daemon) in std::mem::take(&mut self.outdated) {
            self.follow(&root, may_start_daemon);
        }
    }

    /// Replaces the checkout's follower with one for the files that are open there now.
    fn follow(&mut self, root: &Path, may_start_daemon: bool) {
        let documents = self
            .files
            .values()
            .map(|file| &file.document)
            .filter(|document| document.root == root);
        let paths: Vec<_> = documents.map(|document| document.path.clone()).collect();
        let status = self
            .checkouts
            .remove(root)
            .and_then(|followed| followed.status);
        let is_wanted = !paths.is_empty() || self.folders.iter().any(|folder| folder == root);
        if is_wanted && let Some(repository) = Repository::containing(root) {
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
    /// Returns the file's diagnostics, unless the editor has the same ones already.
    fn publish(&mut self, uri: &str) -> Option<Notification> {
        let buffer: Vec<_> = self.document.buffer.lines().collect();
        let diagnostics: Vec<_> = self
            .document
            .placed_marks()
            .iter()
            .map(|placed| diagnostic(placed, &buffer))
            .collect();
        if diagnostics == self.published {
            return None;
        }
        self.published = diagnostics.clone();
        let params = PublishDiagnosticsParams {
            uri: uri.into(),
            version: None,
            diagnostics,
        };
        Some(notification::<PublishDiagnosticsNotification>(params))
    }
}

fn counts_in_words(counts: &Glance) -> String {
    let words: Vec<_> = tally(counts).into_iter().map(|count| count.text).collect();
    words.join(", ")
}

fn path_of(uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok()?;
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}
