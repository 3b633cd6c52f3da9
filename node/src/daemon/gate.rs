//! The one gate between what this machine knows and what it says.
//!
//! Sessions, footprints, their details, journal entries and tasks reach the protocol only through
//! [`Gate::clear`], and a share only if it [passes](Gate::passes).

use std::collections::BTreeSet;
use std::sync::Arc;

use presence_proto::footprint::{Change, ChangedFile, Footprint, Symbols};
use presence_proto::journal::{Address, Entry};
use presence_proto::plan::Draft;
use presence_proto::session::Session;
use presence_proto::unmerged::Details;

use super::shares::Share;
use crate::settings::{Globs, RoomSettings, has_secret_name};

#[derive(Clone, Default, PartialEq)]
pub struct Gate {
    exclude: Globs,
    /// The paths that have a secret's usual name and may pass, since git tracks them.
    false_secrets: BTreeSet<String>,
    withholds_public: bool,
    shares_titles: bool,
}

pub enum Outgoing<'a> {
    Session(&'a mut Session),
    /// With its paths that git passes through a filter, such as git-crypt's.
    Footprint(&'a mut Arc<Footprint>, &'a BTreeSet<String>),
    Details(&'a mut Details, &'a BTreeSet<String>),
    Entry(&'a mut Entry),
    Task(&'a mut Draft),
}

impl Gate {
    /// A settings file that cannot be read may be the one that asks for privacy. So unless
    /// `are_files_readable`, no path passes and nothing is public.
    pub fn new(settings: &RoomSettings, are_files_readable: bool) -> Self {
        let exclude =
            if are_files_readable { Globs::of(&settings.kept_private) } else { Globs::everything() };
        Self {
            exclude,
            false_secrets: BTreeSet::new(),
            withholds_public: !are_files_readable,
            shares_titles: settings.shares_titles() && are_files_readable,
        }
    }

    /// Lets these paths pass although they have a secret's name. Returns whether that is a change.
    pub fn set_false_secrets(&mut self, paths: BTreeSet<String>) -> bool {
        std::mem::replace(&mut self.false_secrets, paths) != self.false_secrets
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
        has_secret_name(path) && !self.false_secrets.contains(path)
    }

    fn stops(&self, path: &str) -> bool {
        self.hides(path) || self.is_secret(path)
    }

    /// For the scanner, which need not read what cannot pass.
    pub fn exclude(&self) -> &Globs {
        &self.exclude
    }

    pub fn withholds_public(&self) -> bool {
        self.withholds_public
    }

    /// A patch cannot be cleared afterwards, so its key is withheld while it has a path that is private now.
    pub fn passes(&self, share: &Share) -> bool {
        !share.traces.paths().any(|path| self.hides(path))
    }

    /// Takes out what must not leave this machine.
    pub fn clear(&self, outgoing: Outgoing) {
        match outgoing {
            Outgoing::Session(session) => {
                let listed = session.files.len();
                session.files.retain(|path| !self.stops(path));
                session.files_total =
                    session.files_total.saturating_sub((listed - session.files.len()) as u32);
            }
            Outgoing::Footprint(footprint, filtered) => {
                if footprint.paths().any(|path| self.stops(path) || filtered.contains(path.as_str())) {
                    *footprint = Arc::new(self.cleared(footprint, filtered));
                }
            }
            Outgoing::Details(details, filtered) => {
                details.breaks.retain(|(path, ..)| !self.stops(path) && !filtered.contains(path.as_str()))
            }
            Outgoing::Task(task) => task.files.retain(|path| !self.stops(path)),
            Outgoing::Entry(entry) => {
                entry.files.retain(|path| !self.stops(path));
                if matches!(&entry.to, Address::Path(path) if self.stops(path)) {
                    entry.to = Address::Room;
                }
            }
        }
    }

    fn cleared(&self, footprint: &Footprint, filtered: &BTreeSet<String>) -> Footprint {
        let shown = footprint.files().iter().filter(|file| !self.stops(&file.path)).cloned();
        let files: Vec<_> = shown
            .map(|file| match filtered.contains(file.path.as_str()) {
                true => ChangedFile { change: Change::Unknown, symbols: Symbols::default(), ..file },
                false => file,
            })
            .collect();
        let hidden = (footprint.files().len() - files.len()) as u32;
        Footprint::new(footprint.tips(), files, footprint.files_total() - hidden)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::daemon::fixtures;

    fn gate(are_files_readable: bool) -> Gate {
        let kept_private = ["secrets/".to_owned()].into();
        Gate::new(&RoomSettings { kept_private, ..RoomSettings::reader("a".into()) }, are_files_readable)
    }

    #[test]
    fn hidden_paths_leave_no_trace_and_a_filtered_file_only_its_path() {
        let paths = ["a.rs", "secrets/plan.md", "vault.rs"];
        for (are_files_readable, passing) in [(true, &["a.rs", "vault.rs"][..]), (false, &[])] {
            let gate = gate(are_files_readable);
            let (mut session, mut footprint) =
                (fixtures::session("Wren", &paths), fixtures::footprint(&paths, 1));
            let to = Address::Path("secrets/plan.md".into());
            let mut entry = Entry { files: session.files.clone(), to, ..Entry::default() };
            gate.clear(Outgoing::Session(&mut session));
            gate.clear(Outgoing::Footprint(&mut footprint, &["vault.rs".to_owned()].into()));
            gate.clear(Outgoing::Entry(&mut entry));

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
