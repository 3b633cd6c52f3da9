//! The gate removes private paths from everything that this machine publishes.
//!
//! The daemon holds the protocol as a [`Protocol`], which takes sessions, footprints, journal
//! entries, tasks and shares only as [`Cleared`] values. Only the [`Gate`] can make those.

mod cleared;
mod protocol;

use std::collections::BTreeSet;
use std::sync::Arc;

use presence_proto::footprint::{Change, Facts, Footprint, Symbols};
use presence_proto::journal::{Address, Entry, EntryContext};
use presence_proto::plan::{Draft, Whereabouts};
use presence_proto::session::Session;
use presence_proto::share::Notice;
use presence_proto::unmerged::Details;
use presence_repo::checkout::has_secret_name;

pub use self::cleared::Cleared;
pub use self::protocol::Protocol;
use super::shares::Share;
use crate::settings::{Globs, RoomSettings};

#[derive(Clone, Default, PartialEq)]
pub struct Gate {
    exclude: Globs,
    /// The paths that have a secret's usual name and may pass, since git tracks them.
    tracked_secret_names: BTreeSet<String>,
    withholds_public: bool,
    shares_titles: bool,
}

impl Gate {
    /// A settings file that cannot be read may be the one that asks for privacy. So unless
    /// `are_files_readable`, no path passes and nothing is public.
    pub fn new(settings: &RoomSettings, are_files_readable: bool) -> Self {
        let exclude = if are_files_readable {
            Globs::of(&settings.kept_private)
        } else {
            Globs::everything()
        };
        Self {
            exclude,
            tracked_secret_names: BTreeSet::new(),
            withholds_public: !are_files_readable,
            shares_titles: settings.shares_titles() && are_files_readable,
        }
    }

    /// Lets these paths pass although they have a secret's name. Returns whether that is a change.
    pub fn set_tracked_secret_names(&mut self, paths: BTreeSet<String>) -> bool {
        let has_changed = self.tracked_secret_names != paths;
        self.tracked_secret_names = paths;
        has_changed
    }

    pub fn shares_titles(&self) -> bool {
        self.shares_titles
    }

    /// Whether `exclude` keeps the path private. Even this machine's own views then leave it out.
    pub fn hides(&self, path: &str) -> bool {
        self.exclude.matches(path)
    }

    /// Whether the path has a secret's usual name, and is not known to be tracked.
    pub fn is_secret(&self, path: &str) -> bool {
        has_secret_name(path) && !self.tracked_secret_names.contains(path)
    }

    fn stops(&self, path: &str) -> bool {
        self.hides(path) || self.is_secret(path)
    }

    /// The patterns of private paths. The scanner need not read what they match.
    pub fn exclude(&self) -> &Globs {
        &self.exclude
    }

    pub fn withholds_public(&self) -> bool {
        self.withholds_public
    }

    /// A patch cannot be cleared afterwards, so its key is withheld while it has a path that is private now.
    pub fn clear_share(&self, share: &Share) -> Option<Cleared<Notice>> {
        if share.traces.paths().any(|path| self.hides(path)) {
            return None;
        }
        Some(Cleared(share.notice.clone()))
    }

    pub fn clear_session(&self, mut session: Session) -> Cleared<Session> {
        let listed = session.files.len();
        session.files.retain(|path| !self.stops(path));
        session.files_total = session
            .files_total
            .saturating_sub((listed - session.files.len()) as u32);
        Cleared(session)
    }

    /// `filtered` has the checkout's paths that git passes through a filter, such as git-crypt's.
    pub fn clear_footprint(
        &self,
        footprint: &Arc<Footprint>,
        filtered: &BTreeSet<String>,
    ) -> Cleared<Arc<Footprint>> {
        if footprint
            .paths()
            .any(|path| self.stops(path) || filtered.contains(path.as_str()))
        {
            Cleared(Arc::new(self.strip(footprint, filtered)))
        } else {
            Cleared(footprint.clone())
        }
    }

    /// As many of the footprint's facts as fit in `max_bytes`.
    pub fn clear_facts(
        &self,
        footprint: &Cleared<Arc<Footprint>>,
        max_bytes: usize,
    ) -> Cleared<Facts> {
        Cleared(Facts::of(footprint, max_bytes, |path| self.hides(path)))
    }

    pub fn clear_details(
        &self,
        mut details: Details,
        filtered: &BTreeSet<String>,
    ) -> Cleared<Details> {
        details
            .breaks
            .retain(|(path, ..)| !self.stops(path) && !filtered.contains(path.as_str()));
        Cleared(details)
    }

    pub fn clear_task(&self, mut task: Draft) -> Cleared<Draft> {
        task.files.retain(|path| !self.stops(path));
        Cleared(task)
    }

    pub fn clear_entry(&self, mut entry: Entry) -> Cleared<Entry> {
        entry.files.retain(|path| !self.stops(path));
        if matches!(&entry.to, Address::Path(path) if self.stops(path)) {
            entry.to = Address::Room;
        }
        Cleared(entry)
    }

    pub fn clear_context(&self, mut context: EntryContext) -> Cleared<EntryContext> {
        context
            .definitions
            .retain(|definition| !self.stops(&definition.path));
        Cleared(context)
    }

    pub fn clear_whereabouts(&self, mut work: Whereabouts) -> Cleared<Whereabouts> {
        work.samples.retain(|sample| !self.stops(&sample.path));
        Cleared(work)
    }

    fn strip(&self, footprint: &Footprint, filtered: &BTreeSet<String>) -> Footprint {
        let mut files = Vec::new();
        for file in footprint.files() {
            if self.stops(&file.path) {
                continue;
            }
            let mut file = file.clone();
            if filtered.contains(file.path.as_str()) {
                file.change = Change::Unknown;
                file.symbols = Symbols::default();
            }
            files.push(file);
        }
        let hidden = (footprint.files().len() - files.len()) as u32;
        Footprint::new(footprint.tips(), files, footprint.files_total() - hidden)
    }
}

#[cfg(test)]
mod tests {
    use presence_proto::footprint::Fact;

    use super::*;
    use crate::decisions::fixtures;

    fn gate(are_files_readable: bool) -> Gate {
        let kept_private = ["secrets/".to_owned()].into();
        Gate::new(
            &RoomSettings {
                kept_private,
                ..RoomSettings::reader("a".into())
            },
            are_files_readable,
        )
    }

    #[test]
    fn facts_tell_nothing_of_a_hidden_or_filtered_file() {
        let import = |module: &str| Fact::Imports {
            module: module.into(),
            names: Vec::new(),
            is_new_statement: true,
        };
        let mut files = fixtures::footprint(&["a.ts", "secrets/plan.ts", "vault.ts"], 1)
            .files()
            .to_vec();
        for file in &mut files {
            file.symbols
                .add_facts([import("/lib/open"), import("/secrets/plan")]);
        }
        let footprint = Arc::new(Footprint::new(Default::default(), files, 0));
        let gate = gate(true);
        let footprint = gate.clear_footprint(&footprint, &["vault.ts".to_owned()].into());
        let facts = gate.clear_facts(&footprint, usize::MAX);
        let sent: Vec<_> = facts
            .iter()
            .map(|(path, fact)| (path.as_str(), fact))
            .collect();
        assert_eq!(sent, [("a.ts", import("/lib/open"))]);
    }

    #[test]
    fn hidden_paths_leave_no_trace_and_a_filtered_file_only_its_path() {
        let paths = ["a.rs", "secrets/plan.md", "vault.rs"];
        for (are_files_readable, passing) in [(true, &["a.rs", "vault.rs"][..]), (false, &[])] {
            let gate = gate(are_files_readable);
            let session = fixtures::session("Wren", &paths);
            let to = Address::Path("secrets/plan.md".into());
            let entry = gate
                .clear_entry(Entry {
                    files: session.files.clone(),
                    to,
                    ..Entry::default()
                })
                .0;
            let session = gate.clear_session(session).0;
            let footprint = gate.clear_footprint(
                &fixtures::footprint(&paths, 1),
                &["vault.rs".to_owned()].into(),
            );

            assert_eq!(session, fixtures::session("Wren", passing));
            assert_eq!((&entry.files, entry.to), (&session.files, Address::Room));
            assert!(footprint.paths().eq(&session.files));
            assert_eq!(footprint.files_total() as usize, passing.len());
            assert!(
                footprint
                    .files()
                    .iter()
                    .all(|file| (file.change == Change::Unknown) == (*file.path == *"vault.rs"))
            );
            assert_eq!(gate.withholds_public(), !are_files_readable);
        }
    }
}
