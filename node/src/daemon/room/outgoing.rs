//! Hands this machine's work and journal entries to the protocol. Both pass the gate here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use presence_proto::footprint::{Footprint, Tips};
use presence_proto::journal::{
    Address, Entry, EntryContext, EntryKind, Held, MAX_ENTRY_FILES, MAX_PAGE_BYTES,
    MAX_PAGE_ENTRIES, Refusal,
};
use presence_proto::session::{Kind, TaskState};
use presence_proto::share::Notice;
use presence_system::error::Error;
use presence_system::now;
use tokio::task::spawn_blocking;

use super::{LiveRoom, RoomHandle};
use crate::api::Source;
use crate::decisions::describe::describe;
use crate::decisions::documents::announced;
use crate::decisions::overlap::{About, Side, SideId};
use crate::decisions::packer::{Packed, Packer};
use crate::sessions::LocalSession;
use crate::settings;

/// A state with at most this many sessions and paths is packed on the daemon's thread, which takes
/// less time than waking another.
const MAX_PACKED_AT_ONCE: usize = 250;
/// The pause between packing two large states, as a multiple of the time that the last one took.
const REST_FACTOR: u32 = 20;
const MAX_REST: Duration = Duration::from_millis(500);
/// Work waits this long for a first scan or a parse. Sent without it, it would use up a push, and
/// peers could not tell until the next.
const MAX_WAIT_FOR_READING: Duration = Duration::from_millis(500);

pub(super) struct Publisher {
    /// Checkouts that have changed since their side was made.
    outdated: BTreeSet<PathBuf>,
    /// This is `None` while another thread is packing.
    packer: Option<Packer>,
    /// The revision of the local sides that the protocol has.
    published: u64,
    /// What the packer last made of the local sides.
    packed: Packed,
    /// The next packing must not wait, because a command is waiting for it or more paths have
    /// become private.
    is_urgent: bool,
}

impl Default for Publisher {
    fn default() -> Self {
        Self {
            outdated: BTreeSet::new(),
            packer: Some(Packer::default()),
            published: 0,
            packed: Packed::default(),
            is_urgent: false,
        }
    }
}

impl Publisher {
    pub fn outdate(&mut self, root: &Path) {
        self.outdated.insert(root.into());
    }

    pub fn hurry(&mut self) {
        self.is_urgent = true;
    }
}

impl LiveRoom {
    /// Describes again the checkouts in which something has changed, and publishes them if that is quick.
    pub fn refresh_sides(&mut self) {
        if !self.publisher.outdated.is_empty() {
            self.follow_secrets();
        }
        self.follow_departures();
        let mut outdated = self.sessions.take_changed();
        outdated.append(&mut self.publisher.outdated);
        if outdated.is_empty() {
            return;
        }
        for root in &outdated {
            self.sides.set_here(root, self.side_at(root));
        }
        let paths = |side: &Side| {
            side.sessions
                .iter()
                .map(|session| 1 + session.files.len())
                .sum::<usize>()
        };
        let size: usize = self
            .sides
            .here()
            .map(|(_, side)| paths(side) + side.footprint.files().len())
            .sum();
        if size <= MAX_PACKED_AT_ONCE
            && !self.holds_back_work()
            && let Some(packer) = &mut self.publisher.packer
        {
            self.publisher.is_urgent = false;
            let sides: Vec<_> = self.sides.here().map(|(_, side)| side.clone()).collect();
            let packed = packer.pack(&self.gate, &sides);
            self.hand_over(packed, self.sides.local_revision());
        }
    }

    /// Whether a checkout's first scan or a parse is under way.
    fn is_reading(&self) -> bool {
        self.checkouts
            .values()
            .any(|checkout| match &checkout.snapshot {
                Some(snapshot) => snapshot.is_parsing,
                None => checkout.is_watched && checkout.scan_error.is_none(),
            })
    }

    fn holds_back_work(&self) -> bool {
        !self.publisher.is_urgent && self.is_reading()
    }

    fn has_handed_over(&self) -> bool {
        self.publisher.published == self.sides.local_revision()
    }

    fn hand_over(&mut self, packed: Packed, revision: u64) {
        self.publisher.published = revision;
        self.publisher.packed = packed;
        self.publish_additions();
    }

    /// Hands over the packed work, with the additions that follow from the settings and the shares.
    pub(super) fn publish_additions(&mut self) {
        let Packed { work, mut added } = self.publisher.packed.clone();
        if self.settings.flags.ephemeral {
            added.set_ephemeral();
        }
        let urls: Vec<_> = self.view().relays().map(announced).collect();
        if !urls.is_empty() {
            added.set_relays(urls.iter().map(|url| url.as_str()));
        }
        let notices = self.share_notices();
        added.set_shares(&notices);
        self.sides
            .set_shared_here(notices.iter().map(|notice| Notice::clone(notice)).collect());
        self.protocol.set_work(work, added, now());
    }

    /// Returns `None` until the checkout's settings have been read, since we cannot know before
    /// then which of its paths are private.
    fn side_at(&self, root: &Path) -> Option<Side> {
        let checkout = self.checkouts.get(root)?;
        let now = now();
        let sessions = self
            .sessions
            .live()
            .filter(|session| session.checkout.as_os_str() == root.as_os_str());
        let mut sessions: Vec<_> = sessions
            .map(|session| describe(session, checkout, &self.gate, now))
            .collect();
        // What was left in a checkout speaks for it only while nobody works there.
        if sessions.len() > 1 {
            for session in sessions
                .iter_mut()
                .filter(|session| session.kind == Kind::Checkout)
            {
                session.task = None;
            }
        }
        let snapshot = checkout.snapshot.clone();
        let is_followed = checkout.is_watched || (self.settings.up && !checkout.is_placed);
        let footprint = match &snapshot {
            Some(snapshot) => snapshot.footprint.clone(),
            // An empty footprint would pass for a clean checkout, so this one admits to an untold file.
            None if is_followed => Arc::new(Footprint::new(Tips::default(), Vec::new(), 1)),
            None => Arc::default(),
        };
        let about = snapshot.as_deref().map(About::of).unwrap_or_default();
        let mut side = Side::checkout(
            SideId::Here(checkout.id.clone()),
            sessions,
            footprint,
            about,
            now,
        );
        if side.source == Some(Source::Parked)
            && (!self.settings.up || settings::repository_switched_off(root))
        {
            side.source = None;
        }
        side.snapshot = snapshot;
        Some(side)
    }

    /// The entry is stored before any carrier has it, so a failure leaves no trace anywhere.
    pub fn post(&mut self, entry: Entry, context: EntryContext, private: bool) -> Result<Held> {
        self.refresh_sides();
        let entry = self.gate.clear_entry(entry);
        let context = self.gate.clear_context(context);
        let held = self
            .protocol
            .draft(entry, &context, private, now())
            .map_err(explain)?;
        let saved = self.services.store.save_entry(&self.id, &held);
        saved.map_err(|error| {
            Error::system("nothing was posted")
                .because(error)
                .hint("Free some disk space.")
        })?;
        self.protocol.post(held.clone(), now());
        Ok(Held::clone(&held))
    }

    /// Leaves the task of a session that is done or paused for the next one on its branch.
    pub fn hand_off(&mut self, id: &str) -> Result<()> {
        let Some(session) = self.sides.local_session(id) else {
            return Ok(());
        };
        if !self.settings.up || !matches!(session.state, TaskState::Done | TaskState::Paused) {
            return Ok(());
        }
        let (Some(task), Some(branch)) = (&session.task, &session.branch) else {
            return Ok(());
        };
        let entry = Entry {
            kind: EntryKind::Handover,
            session: self.sessions.get(id).map(LocalSession::reference),
            to: Address::Successor(branch.clone()),
            text: format!("[{}] {task}", session.state.as_str()).into(),
            files: session
                .files
                .iter()
                .take(MAX_ENTRY_FILES)
                .cloned()
                .collect(),
            ..Entry::default()
        };
        let is_same_handoff =
            |held: &&Held| held.entry.to == entry.to && held.entry.session == entry.session;
        let last = self.protocol.journal().entries().rfind(is_same_handoff);
        if last.is_some_and(|last| last.entry.text == entry.text) {
            return Ok(());
        }
        self.post(entry, EntryContext::default(), false)
            .map(drop)
            .map_err(|error| error.context("announced, but left no handoff"))
    }
}

impl RoomHandle {
    /// Returns once the protocol has this machine's work as it is now.
    pub async fn work_is_published(&self) {
        self.await_reading().await;
        let revision = self.update(|room| {
            room.refresh_sides();
            if !room.has_handed_over() {
                room.publisher.hurry();
            }
            room.sides.local_revision()
        });
        self.until(|room| room.publisher.published >= revision)
            .await;
    }

    /// Gives the scans and parses that are under way a moment to finish.
    pub async fn await_reading(&self) {
        self.until_or(MAX_WAIT_FOR_READING, |room| !room.is_reading())
            .await;
    }

    /// Packs the states that [`LiveRoom::refresh_sides`] has left: the large ones, and those that it has held back.
    pub(super) async fn keep_packing(self) {
        loop {
            self.until(|room| !room.has_handed_over()).await;
            self.until_or(MAX_WAIT_FOR_READING, |room| !room.holds_back_work())
                .await;
            if self.read().has_handed_over() {
                continue;
            }
            let (mut packer, gate, sides, revision) = self.update(|room| {
                let sides: Vec<Arc<Side>> =
                    room.sides.here().map(|(_, side)| side.clone()).collect();
                room.publisher.is_urgent = false;
                (
                    room.publisher.packer.take().unwrap_or_default(),
                    room.gate.clone(),
                    sides,
                    room.sides.local_revision(),
                )
            });
            let began = Instant::now();
            let packing = spawn_blocking(move || (packer.pack(&gate, &sides), packer, gate));
            let (packed, packer, gate) = packing.await.expect("packing does not panic");
            self.update(|room| {
                room.publisher.packer = Some(packer);
                if gate == room.gate {
                    room.hand_over(packed, revision);
                }
            });
            let rest = (began.elapsed() * REST_FACTOR).min(MAX_REST);
            self.until_or(rest, |room| room.publisher.is_urgent).await;
        }
    }
}

fn explain(refusal: Refusal) -> Error {
    let error = Error::refused("nothing was posted").because(refusal);
    match refusal {
        Refusal::TooLarge => error.hint("Name a folder in place of its files."),
        Refusal::TooManyLasting => error
            .hint("Close some that `presence board` shows, with `presence post closed TEXT --re ID`, or replace one with --re ID. Put rules that should stay in a file of the repository."),
        Refusal::NoRecipient => (error.hint("Add `--to NAME@MACHINE` or `--to @MACHINE`."))
            .tool_hint("Give `to` as NAME@MACHINE or @MACHINE."),
        Refusal::Full { frees_at } => error.hint(format!(
            "It holds {MAX_PAGE_ENTRIES} entries or {} KiB, and open or unreceived ones do not make way. Settle what is open on `presence board`, wait for the addressees to fetch, or post again {}.",
            MAX_PAGE_BYTES / 1024,
            frees_at.map_or("a day after `presence publish`".into(), |at| format!("after {}", at.rfc3339()))
        )),
    }
}
