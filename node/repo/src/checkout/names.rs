//! Keeps the parse of each source file that a checkout has changed, until its content changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};

use super::describe::Version;
use crate::symbols::{self, Analysis, Backlog, Parsed};

static NO_NAMES: LazyLock<Analysis> = LazyLock::new(Analysis::default);

#[derive(Default)]
pub struct Names(BTreeMap<BString, File>);

#[derive(Default)]
struct File {
    /// The blobs before and after the change.
    versions: [Option<ObjectId>; 2],
    analysis: Parsed<Analysis>,
    /// The last one that was finished. It stands while the new one is due, so that no row flickers.
    earlier: Parsed<Analysis>,
    is_past_limit: bool,
}

impl Names {
    /// Whether [`Self::update`] must be called for a file although it has not changed.
    pub fn wants(&self, path: &BStr, may_parse: bool) -> bool {
        let Some(file) = self.0.get(path) else {
            return false;
        };
        if !may_parse {
            return file.is_awaited();
        }
        let is_due = file.analysis.is_due() || file.analysis.has_expired();
        is_due && !Backlog::is_full()
    }

    pub fn update(&mut self, path: &BStr, before: &Version, after: &Version, may_parse: bool) {
        let name = path.to_str_lossy().into_owned();
        if !symbols::can_parse(&name) || before.is_binary() || after.is_binary() {
            self.0.remove(path);
            return;
        }
        let file = self.0.entry(path.into()).or_default();
        let versions = [before.id, after.id];
        if file.versions != versions || file.analysis.has_expired() {
            file.versions = versions;
            let last = std::mem::take(&mut file.analysis);
            if !last.is_due() {
                file.earlier = last;
            }
        }
        file.is_past_limit = !may_parse;
        if may_parse && file.analysis.is_due() {
            symbols::request_analysis(&file.analysis, name, before.text(), after.text());
        }
    }

    pub fn retain(&mut self, is_changed: impl Fn(&BString) -> bool) {
        self.0.retain(|path, _| is_changed(path));
    }

    pub fn of(&self, path: &BString) -> &Analysis {
        let Some(file) = self.0.get(path) else {
            return &NO_NAMES;
        };
        let latest = if file.is_awaited() {
            &file.earlier
        } else {
            &file.analysis
        };
        latest.get().unwrap_or(&NO_NAMES)
    }

    /// The files whose parse has been put off. Ask this before [`Self::of`], since one may end at any time.
    pub fn awaited(&self) -> BTreeSet<&BString> {
        let files = self.0.iter().filter(|(_, file)| file.is_awaited());
        files.map(|(path, _)| path).collect()
    }

    pub fn is_unparsed(&self, path: &BString) -> bool {
        self.0.get(path).is_some_and(File::is_unparsed)
    }

    /// The files that are too many, too large or too hard to parse.
    pub fn unparsed(&self) -> Vec<String> {
        let files = self.0.iter().filter(|(_, file)| file.is_unparsed());
        files.map(|(path, _)| path.to_string()).collect()
    }
}

impl File {
    fn is_unparsed(&self) -> bool {
        self.analysis.is_given_up() || (self.is_past_limit && self.analysis.is_due())
    }

    fn is_awaited(&self) -> bool {
        self.analysis.is_due() && !self.is_past_limit
    }
}
