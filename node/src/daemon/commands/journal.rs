//! `post`, `inbox` and `board`.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use presence_proto::journal::{
    Address, CARRIED_FOR, Entry, EntryContext, EntryKind, Expects, Held, Role,
};
use presence_proto::room::Origin;
use presence_proto::text::Name;
use presence_system::error::Error;
use presence_system::now;

use super::Context;
use crate::api::{Availability, Entries, ListedEntry, Posted, Posting, SCHEMA};
use crate::daemon::room::LiveRoom;
use crate::decisions::address::{Addressee, spell};
use crate::decisions::inbox::{Notice, Reach, scope};
use crate::sessions::{Caller, LocalSession};

const MAX_SUGGESTED: usize = 5;

impl Context<'_> {
    pub(super) fn mark_read(&self, caller: &Caller, ids: &BTreeSet<String>) {
        self.room.update(|room| {
            let id = caller.session_id(&room.sessions, self.root);
            let reader = room.inbox(id.as_deref(), self.root, &[]);
            let mut read = reader.asked();
            read.retain(|notice| ids.contains(&notice.mark()));
            let receipt = reader.receipt(&read);
            room.storage.record(receipt);
        });
    }

    pub(super) fn waiting(&self, caller: &Caller) -> usize {
        self.room.attend_briefly();
        let room = self.room.read();
        let id = caller.session_id(&room.sessions, self.root);
        let reader = room.inbox(id.as_deref(), self.root, &[]);
        let awaits_reply = |held: &Held| {
            held.entry.kind.rules().expects == Expects::PromptReply
                && !reader.wrote(held)
                && reader.journal.is_open(held, now())
        };
        let unread = reader.unread(Reach::Asked, awaits_reply);
        unread
            .filter(|notice| matches!(notice, Notice::Entry(_)))
            .count()
    }

    pub(super) async fn post(&self, posting: Posting) -> Result<Posted> {
        ensure!(
            self.room.read().settings.up,
            Error::refused("nothing was posted, because this machine is not in the room")
                .hint("Run `presence up` first.")
        );
        self.await_scan().await;
        // Without a live link, an address or an id may be newer than our last fetch.
        if compose(&self.room.read(), self.root, &posting).is_err() {
            self.look(false).await;
        }
        let posted = self.room.update(|room| {
            let Draft {
                mut entry,
                addressee,
                private,
            } = compose(room, self.root, &posting)?;
            let us = room.protocol.own().identity().key();
            if matches!(&entry.to, Address::Machine(to, _) if to.key != us) {
                room.view().ensure_may_push("nothing was posted")?;
            }
            if posting
                .caller
                .session_id(&room.sessions, self.root)
                .is_some()
            {
                let id = self.session_for(room, &posting.caller, false)?;
                entry.session = room.sessions.get(&id).map(LocalSession::reference);
            }

            let since_asked = room
                .protocol
                .journal()
                .by(us)
                .rev()
                .take_while(|held| held.date >= posting.asked_at);
            let stored_by_last_daemon = since_asked
                .filter(|held| held.date < room.opened_at)
                .find(|held| {
                    Entry {
                        at: entry.at,
                        ..held.entry.clone()
                    } == entry
                })
                .cloned();
            let branch = room
                .snapshot(self.root)
                .and_then(|snapshot| snapshot.branch.as_deref());
            let context = EntryContext {
                person: addressee.person.clone(),
                checkout: addressee.checkout.clone(),
                branch: branch
                    .filter(|_| entry.kind == EntryKind::Reflection)
                    .map(Name::from),
                definitions: posting.definitions.clone(),
            };
            let held =
                stored_by_last_daemon.map_or_else(|| room.post(entry, context, private), Ok)?;
            let asker = held.entry.session.as_ref().map(|session| &session.id);
            let availability = room.directory().availability(&addressee, asker);

            anyhow::Ok(Posted {
                schema: SCHEMA,
                entry: room.view().entry(&held),
                addressee: (held.entry.kind.rules().expects == Expects::PromptReply)
                    .then_some(availability),
                warnings: post_warnings(room, &held),
            })
        })?;
        let synced = self.sync_store().await;
        self.room.update(|room| room.storage.note(synced));
        Ok(posted)
    }

    pub(super) async fn inbox(&self, caller: &Caller, wait: Duration) -> Entries {
        self.await_scan().await;
        let late = self.look(false).await;
        let id = caller.session_id(&self.room.read().sessions, self.root);
        let unread = |room: &LiveRoom| -> Vec<_> {
            let reader = room.inbox(id.as_deref(), self.root, &[]);
            reader
                .asked()
                .into_iter()
                .map(|notice| room.view().notice(notice))
                .collect()
        };
        if !wait.is_zero() {
            let _polling = self.room.watch();
            self.room
                .until_or(wait, |room| !unread(room).is_empty())
                .await;
        }
        let room = self.room.read();
        entries(&room, unread(&room), late)
    }

    pub(super) async fn board(&self, thread: Option<&str>) -> Result<Entries> {
        let late = self.look(false).await;
        let room = self.room.read();
        let wanted = thread.map(|id| find(&room, id)).transpose()?;
        let shown = room.protocol.journal().in_order().filter(|held| {
            wanted.is_none_or(|wanted| {
                held.id == wanted.id
                    || held.entry.re == Some(wanted.id)
                    || wanted.entry.re == Some(held.id)
            })
        });
        Ok(entries(
            &room,
            shown.map(|held| room.view().entry(held)).collect(),
            late,
        ))
    }
}

fn post_warnings(room: &LiveRoom, held: &Held) -> Vec<String> {
    let mut warnings: Vec<_> = room.view().git_problem().into_iter().collect();
    if room.view().is_reader() {
        warnings.push("only this machine's sessions get this, since it cannot push.".into());
    }
    let is_place = matches!(held.entry.to, Address::Branch(_) | Address::Path(_));
    if is_place
        && !held.entry.kind.lasts()
        && room
            .directory()
            .availability(&held.entry.to.clone().into(), None)
            == Availability::Away
    {
        warnings.push(format!(
            "nobody is at {} now. Whoever comes within a week gets this.",
            spell(&held.entry.to)
        ));
    }
    let unsent = room
        .protocol
        .journal()
        .displaced_unsent(held.author.key, now());
    if unsent > 0 {
        warnings.push(format!(
            "{unsent} of this machine's notes made way for newer ones before they could be sent. Post fewer, or link to a relay."
        ));
    }
    if held.private
        && let Address::Machine(to, _) = &held.entry.to
        && room.protocol.machines(now()).any(|machine| {
            machine.key_changed
                && matches!(machine.origin, Origin::Signed { key, .. } if key == to.key)
        })
    {
        warnings.push(format!(
            "the key of {} has changed, and whoever holds the new one can read this. Compare keys with `presence members` before you tell it more.",
            to.name
        ));
    }
    let earlier = held.entry.re.and_then(|id| room.protocol.journal().get(id));
    if held.entry.kind == EntryKind::Ack
        && earlier.is_some_and(|earlier| earlier.entry.kind == EntryKind::Handover)
    {
        warnings.push("an ack does not make a handover yours alone: another session may ack it too. For work that only one may do, use `presence plan`.".into());
    }
    let settles = |earlier: &&Held| {
        earlier
            .entry
            .kind
            .rules()
            .settled_by
            .contains(&held.entry.kind)
    };
    if let Some(Held { id, .. }) = earlier
        .filter(|earlier| held.private && !earlier.private)
        .filter(settles)
    {
        warnings.push(format!(
            "other machines still see {id} as open. Tell them with `presence post closed TEXT --re {id}`."
        ));
    }
    warnings
}

fn entries(room: &LiveRoom, entries: Vec<ListedEntry>, late: Option<String>) -> Entries {
    let warnings = room
        .view()
        .journal_warnings()
        .into_iter()
        .chain(late)
        .collect();
    Entries {
        schema: SCHEMA,
        entries_total: entries.len(),
        entries,
        warnings,
    }
}

struct Draft {
    /// The entry, whose session is not filled in yet.
    entry: Entry,
    addressee: Addressee,
    private: bool,
}

fn compose(room: &LiveRoom, root: &Path, posting: &Posting) -> Result<Draft> {
    let Posting { kind, deadline, .. } = *posting;
    let rules = kind.rules();
    ensure!(
        deadline.is_none() || rules.expects == Expects::PromptReply,
        Error::invalid("only a question or a block takes a deadline")
            .hint("Leave out --deadline.")
            .tool_hint("Leave it out.")
    );
    ensure!(
        deadline.is_none_or(|deadline| deadline <= CARRIED_FOR),
        Error::invalid("an entry stays open for 7 days at most")
            .hint("Give a shorter --deadline.")
            .tool_hint("Give a shorter deadline.")
    );
    let earlier = posting.re.as_deref().map(|id| find(room, id)).transpose()?;
    // A decision that settles a lasting entry takes its place: it is about the same files, and for the same readers.
    let takes_over = |earlier: &Held| kind == EntryKind::Decision && earlier.entry.kind.lasts();
    let addressee = match (&posting.to, earlier, rules.role) {
        (_, None, Role::Reply | Role::Withdrawal) => {
            bail!(suggest(
                Error::invalid(format!("`{kind}` replies to an entry")),
                room,
                kind
            ))
        }
        (_, Some(earlier), Role::Withdrawal)
            if !earlier.entry.kind.rules().settled_by.contains(&kind) =>
        {
            let cause = format!(
                "{} is a {}, which `{kind}` does not apply to",
                earlier.id, earlier.entry.kind
            );
            bail!(suggest(Error::invalid(cause), room, kind))
        }
        (Some(typed), ..) => room.directory().resolve(typed)?,
        (None, None, _) => Address::Room.into(),
        (None, Some(earlier), role) => {
            let role = if takes_over(earlier) {
                Role::Conclusion
            } else {
                role
            };
            let address = reply_address(
                earlier,
                role,
                posting.caller.session_id(&room.sessions, root),
            );
            if address == earlier.entry.to {
                Addressee::of(earlier)
            } else {
                address.into()
            }
        }
    };
    let to = addressee.address.clone();
    if posting.private
        && let Some(name) = &addressee.person
    {
        ensure!(
            room.directory().machines_of(name) == 1,
            Error::refused(format!(
                "a private message is sealed for one machine, and {name} uses several"
            ))
            .hint(format!("Name one of them, such as {}.", spell(&to)))
        );
    }
    let addressed = if let Address::Path(path) = &to {
        Some(path)
    } else {
        None
    };
    if let Some(path) = posting
        .files
        .iter()
        .chain(addressed)
        .find(|path| room.gate.hides(path))
    {
        bail!(
            Error::refused(format!(
                "{path} is kept private by `exclude` in your settings"
            ))
            .hint("Leave it out, or change the setting and run `presence up`.")
        );
    }
    if let Some(path) = posting
        .files
        .iter()
        .chain(addressed)
        .find(|path| room.gate.is_secret(path))
    {
        bail!(
            Error::refused(format!(
                "{path} is kept private, since it is untracked and named like a secret"
            ))
            .hint("Leave it out, or `git add` it if it holds no secret.")
        );
    }
    let files = match earlier {
        Some(earlier) if takes_over(earlier) && posting.files.is_empty() => scope(earlier),
        _ => &posting.files,
    };
    let entry = Entry {
        kind,
        to,
        re: earlier.map(|earlier| earlier.id),
        deadline_secs: deadline.map(|deadline| deadline.as_millis().div_ceil(1000) as u32),
        text: posting.text.clone(),
        files: files.to_vec(),
        ..Entry::default()
    };
    Ok(Draft {
        entry,
        addressee,
        private: posting.private || earlier.is_some_and(|earlier| earlier.private),
    })
}

/// A reply goes to the earlier entry's author. It goes to that entry's own address instead if the
/// author is the one replying, or if all who heard the entry must hear the reply.
fn reply_address(earlier: &Held, role: Role, our_session: Option<Name>) -> Address {
    let is_own = earlier.sending.is_some()
        && earlier.entry.session.as_ref().map(|session| &session.id) == our_session.as_ref();
    let is_wide = !matches!(earlier.entry.to, Address::Machine(..));
    match &earlier.entry.to {
        Address::Successor(branch) if is_own => Address::Branch(branch.clone()),
        to if is_own || (role.reaches_all_who_heard() && is_wide) => to.clone(),
        _ => Address::Machine(earlier.author.clone(), earlier.entry.session.clone()),
    }
}

/// Finds an entry by its id, or by the start of it.
fn find<'a>(room: &'a LiveRoom, typed: &str) -> Result<&'a Held> {
    let typed = typed.trim().to_lowercase();
    let mut found = room
        .protocol
        .journal()
        .entries()
        .filter(|held| held.id.to_string().starts_with(&typed));
    let first = found.next().ok_or_else(|| {
        Error::not_found(format!("no entry has the id \"{typed}\""))
            .hint("`presence board` shows the ids.")
    })?;
    match found.next() {
        Some(second) => bail!(
            Error::invalid(format!(
                "\"{typed}\" begins both {} and {}",
                first.id, second.id
            ))
            .hint("Give the whole id.")
        ),
        None => Ok(first),
    }
}

/// Adds the open entries that take such a reply.
fn suggest(error: Error, room: &LiveRoom, reply: EntryKind) -> Error {
    let journal = room.protocol.journal();
    let takes_it = |held: &&Held| {
        reply == EntryKind::Ack || held.entry.kind.rules().settled_by.contains(&reply)
    };
    let open = journal
        .entries()
        .rev()
        .filter(|held| journal.is_open(held, now()))
        .filter(takes_it);
    let open = open.take(MAX_SUGGESTED).map(|held| room.view().entry(held));
    let open: Vec<_> = open
        .map(|entry| format!("{} ({} from {})", entry.id, entry.kind, entry.from))
        .collect();
    let ids = if open.is_empty() {
        "; `presence board` shows the ids.".into()
    } else {
        format!(": {}.", open.join(", "))
    };
    error
        .hint(format!("Name one with --re ID{ids}"))
        .tool_hint(format!("Name one in `re`{ids}"))
}
