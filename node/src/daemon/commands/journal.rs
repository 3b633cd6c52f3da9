//! `post`, `inbox` and `board`.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use presence_proto::journal::{Address, CARRIED_FOR, Entry, EntryKind, Expects, Held, Role};
use presence_proto::text::Name;

use super::Context;
use crate::api::{Entries, ListedEntry, Posted, Posting, SCHEMA};
use crate::daemon::journal::{Reach, session_ref};
use crate::daemon::room::LiveRoom;
use crate::now;
use crate::sessions::Caller;

const MAX_SUGGESTED: usize = 5;

impl Context<'_> {
    pub(super) fn mark_read(&self, caller: &Caller, ids: &BTreeSet<String>) {
        self.room.update(|room| {
            let id = caller.session_id(&room.sessions, self.root);
            let reader = room.reader(id.as_deref(), self.root, &[]);
            let read = reader.unread(Reach::Asked, |_| true).filter(|notice| ids.contains(&notice.mark()));
            let told = reader.told(&read.collect::<Vec<_>>());
            room.record_told(told);
        });
    }

    pub(super) async fn post(&self, posting: Posting) -> Result<Posted> {
        ensure!(
            self.room.read().settings.up,
            "nothing was posted, because this machine is not in the room. Run `presence up` first."
        );
        self.await_scan().await;
        // By git alone, an address or an id may be newer than our last fetch.
        if compose(&self.room.read(), self.root, &posting).is_err() {
            self.look(false).await;
        }
        self.room.update(|room| {
            let (mut entry, private) = compose(room, self.root, &posting)?;
            if posting.caller.session_id(&room.sessions, self.root).is_some() {
                let id = self.session_for(room, &posting.caller, false)?;
                entry.session = room.sessions.get(&id).map(session_ref);
            }

            let us = room.protocol.own().identity().key();
            let since_asked =
                room.protocol.journal().by(us).rev().take_while(|held| held.date >= posting.asked_at);
            let stored_by_last_daemon = since_asked
                .filter(|held| held.date < room.opened_at)
                .find(|held| Entry { at: entry.at, ..held.entry.clone() } == entry)
                .cloned();
            let held = stored_by_last_daemon.map_or_else(|| room.post(entry, private), Ok)?;

            let mut warnings: Vec<_> = room.summary().git.problem.into_iter().collect();
            if !room.is_attended(&held.entry.to) {
                warnings.push(format!(
                    "nobody is at {} now. Whoever comes within a week gets this.",
                    room.spell(&held.entry.to)
                ));
            }
            let earlier = held.entry.re.and_then(|id| room.protocol.journal().get(id));
            let settles = |earlier: &&Held| earlier.entry.kind.rules().settled_by.contains(&held.entry.kind);
            if let Some(Held { id, .. }) = earlier.filter(|earlier| held.private && !earlier.private).filter(settles) {
                warnings.push(format!("other machines still see {id} as open. Tell them with `presence post closed TEXT --re {id}`."));
            }
            Ok(Posted { schema: SCHEMA, entry: room.listed_entry(&held), warnings })
        })
    }

    pub(super) async fn inbox(&self, caller: &Caller, wait: Duration) -> Entries {
        self.await_scan().await;
        let late = self.look(false).await;
        let id = caller.session_id(&self.room.read().sessions, self.root);
        let unread = |room: &LiveRoom| -> Vec<_> {
            let reader = room.reader(id.as_deref(), self.root, &[]);
            reader.unread(Reach::Asked, |_| true).map(|notice| room.listed_notice(notice)).collect()
        };
        if !wait.is_zero() {
            let _polling = self.room.watch();
            self.room.until_or(wait, |room| !unread(room).is_empty()).await;
        }
        let room = self.room.read();
        entries(&room, unread(&room), late)
    }

    pub(super) async fn board(&self, thread: Option<&str>) -> Result<Entries> {
        let late = self.look(false).await;
        let room = self.room.read();
        let wanted = thread.map(|id| find(&room, id)).transpose()?;
        let shown = room.protocol.journal().entries().filter(|held| {
            wanted.is_none_or(|it| {
                held.id == it.id || held.entry.re == Some(it.id) || it.entry.re == Some(held.id)
            })
        });
        Ok(entries(&room, shown.map(|held| room.listed_entry(held)).collect(), late))
    }
}

fn entries(room: &LiveRoom, entries: Vec<ListedEntry>, late: Option<String>) -> Entries {
    let warnings = room.journal_warnings().into_iter().chain(late).collect();
    Entries { schema: SCHEMA, entries_total: entries.len(), entries, warnings }
}

/// The entry, without its session, and whether it is private.
fn compose(room: &LiveRoom, root: &Path, posting: &Posting) -> Result<(Entry, bool)> {
    let Posting { kind, deadline, .. } = *posting;
    let rules = kind.rules();
    ensure!(
        deadline.is_none() || rules.expects == Expects::PromptReply,
        "only a question or a block takes a deadline. Leave out --deadline."
    );
    ensure!(
        deadline.is_none_or(|deadline| deadline <= CARRIED_FOR),
        "an entry stays open for 7 days at most. Give a shorter --deadline."
    );
    let earlier = posting.re.as_deref().map(|id| find(room, id)).transpose()?;
    let to = match (&posting.to, earlier, rules.role) {
        (_, None, Role::Reply | Role::Withdrawal) => {
            bail!("`{kind}` replies to an entry. {}", suggest(room, kind))
        }
        (_, Some(earlier), Role::Withdrawal) if !earlier.entry.kind.rules().settled_by.contains(&kind) => {
            bail!(
                "{} is a {}, which `{kind}` does not apply to. {}",
                earlier.id,
                earlier.entry.kind,
                suggest(room, kind)
            )
        }
        (Some(typed), ..) => room.resolve(typed)?,
        (None, None, _) => Address::Room,
        (None, Some(earlier), role) => {
            reply_address(earlier, role, posting.caller.session_id(&room.sessions, root))
        }
    };
    let addressed = if let Address::Path(path) = &to { Some(path) } else { None };
    if let Some(path) = posting.files.iter().chain(addressed).find(|path| room.is_excluded(path)) {
        bail!("{path} is kept private by `exclude` in your settings. Leave it out, or change the setting.");
    }
    let entry = Entry {
        kind,
        to,
        re: earlier.map(|earlier| earlier.id),
        deadline_secs: deadline.map(|deadline| deadline.as_millis().div_ceil(1000) as u32),
        text: posting.text.clone(),
        files: posting.files.clone(),
        ..Entry::default()
    };
    Ok((entry, posting.private || earlier.is_some_and(|earlier| earlier.private)))
}

/// Its author, unless that is who is writing, or everyone whom it reached must hear.
fn reply_address(earlier: &Held, role: Role, our_session: Option<Name>) -> Address {
    let is_own =
        earlier.sending.is_some() && earlier.entry.session.as_ref().map(|it| &it.id) == our_session.as_ref();
    let is_wide = !matches!(earlier.entry.to, Address::Machine(..));
    match &earlier.entry.to {
        Address::Successor(branch) if is_own => Address::Branch(branch.clone()),
        to if is_own || (role.reaches_all_who_heard() && is_wide) => to.clone(),
        _ => Address::Machine(earlier.author.clone(), earlier.entry.session.clone()),
    }
}

/// By its id, or the start of it.
fn find<'a>(room: &'a LiveRoom, typed: &str) -> Result<&'a Held> {
    let typed = typed.trim().to_lowercase();
    let mut found = room.protocol.journal().entries().filter(|held| held.id.to_string().starts_with(&typed));
    let first = found
        .next()
        .with_context(|| format!("no entry has the id \"{typed}\". `presence board` shows the ids."))?;
    match found.next() {
        Some(second) => bail!("\"{typed}\" begins both {} and {}. Give the whole id.", first.id, second.id),
        None => Ok(first),
    }
}

fn suggest(room: &LiveRoom, reply: EntryKind) -> String {
    let journal = room.protocol.journal();
    let takes_it =
        |held: &&Held| reply == EntryKind::Ack || held.entry.kind.rules().settled_by.contains(&reply);
    let open = journal.entries().rev().filter(|held| journal.is_open(held, now())).filter(takes_it);
    let open = open.take(MAX_SUGGESTED).map(|held| room.listed_entry(held));
    match open.map(|it| format!("{} ({} from {})", it.id, it.kind, it.from)).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "Name one with --re ID; `presence board` shows the ids.".into(),
        some => format!("Name one with --re ID: {some}."),
    }
}
