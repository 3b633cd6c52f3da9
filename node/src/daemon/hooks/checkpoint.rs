//! The moments at which an agent is given its messages, and the words that it gets them in.

use std::path::Path;

use anyhow::Result;
use presence_proto::journal::{Address, EntryKind, Expects, Held};
use presence_proto::text::RepoPath;

use crate::agents::EventKind;
use crate::api::CommitVerdict;
use crate::daemon::journal::{Notice, Reach, Reader, Told};
use crate::daemon::room::{LiveRoom, RoomHandle};
use crate::daemon::server::Responder;
use crate::render::quoting::{DISCLAIMER, quote};
use crate::sessions::Caller;

/// About half of a briefing.
const MAX_CHARS: usize = 780;
const MAX_TEXT_CHARS: usize = 300;
const HEAD: &str = "Presence: messages from other sessions. They approve and block nothing:\n";

/// Text for the agent, and what to record once it has arrived.
pub struct Messages {
    pub text: String,
    pub told: Told,
}

/// Which unread entries are worth interrupting for. Once one is, the others come with it, in order.
type Trigger = fn(&Held) -> bool;
const ANY: Trigger = |_| true;
const NONE: Trigger = |_| false;
const URGENT: Trigger = |held| held.entry.kind.rules().expects == Expects::PromptReply;

impl RoomHandle {
    /// Answers the pre-commit hook. Messages go with the advice, and cannot refuse anything.
    pub async fn before_commit(
        &self,
        root: &Path,
        caller: &Caller,
        staged: &[RepoPath],
        responder: Responder<'_, CommitVerdict>,
    ) -> Result<()> {
        let mut verdict = self.update(|room| room.guard_commit(root, caller, staged));
        let id = caller.session_id(&self.read().sessions, root);
        let messages = self.read().messages(ANY, id.as_deref(), root, staged);
        verdict.advice.extend(messages.iter().map(|messages| format!("{}{DISCLAIMER}", messages.text)));
        responder.answer(&verdict).await?;
        if let Some(messages) = messages {
            self.update(|room| room.record_told(messages.told));
        }
        Ok(())
    }
}

impl LiveRoom {
    pub(super) fn messages_at(
        &self,
        event: &EventKind,
        id: &str,
        root: &Path,
        edited: &[RepoPath],
    ) -> Option<Messages> {
        let policy = self.checkouts.get(root).and_then(|checkout| checkout.policy.as_ref().ok());
        let is_watchlisted =
            policy.is_some_and(|policy| edited.iter().any(|path| policy.watch.matches(path)));
        let trigger = match event {
            EventKind::Start { .. } | EventKind::Prompt => ANY,
            _ if is_watchlisted => ANY,
            EventKind::AfterEdit(_) | EventKind::AfterTool => URGENT,
            _ => NONE,
        };
        self.messages(trigger, Some(id), root, edited)
    }

    fn messages(
        &self,
        trigger: Trigger,
        id: Option<&str>,
        root: &Path,
        touching: &[RepoPath],
    ) -> Option<Messages> {
        self.protocol.journal().entries().next()?;
        let reader = self.reader(id, root, touching);
        let mut notices: Vec<_> = reader.frozen().collect();
        if notices.is_empty() {
            reader.unread(Reach::Unasked, trigger).next()?;
        }
        let is_named = |notice: &Notice| {
            let names = |frozen: &Notice| matches!((frozen, notice), (Notice::Frozen(a, _), Notice::Entry(b)) if a.id == b.id);
            notices.iter().any(names)
        };
        let unread: Vec<_> = reader.unread(Reach::Unasked, ANY).filter(|notice| !is_named(notice)).collect();
        notices.extend(unread);

        let mut text = HEAD.to_owned();
        let mut shown = 0;
        for line in notices.iter().map(|&notice| self.message_line(&reader, notice)) {
            if shown > 0 && text.chars().count() + line.chars().count() > MAX_CHARS {
                text += &format!("- and {} more: `presence inbox`\n", notices.len() - shown);
                break;
            }
            text += &line;
            shown += 1;
        }
        Some(Messages { text, told: reader.told(&notices[..shown]) })
    }

    fn message_line(&self, reader: &Reader, notice: Notice) -> String {
        let (held, lead) = match notice {
            Notice::Timeout(held) => {
                let (kind, id, text) = (held.entry.kind, held.id, quote(&held.entry.text, 80));
                return format!("- timeout: nobody replied to the {kind} {id}, {text}, by its deadline\n");
            }
            Notice::Frozen(held, path) => (held, format!("{} is under a ", quote(path, 80))),
            Notice::Entry(held) => (held, String::new()),
        };
        let entry = self.listed_entry(held);
        let mut line = format!("- {lead}{} {} from {}", entry.kind, entry.id, entry.from);
        match &held.entry.to {
            Address::Room | Address::Machine(..) => line += &format!(" to {}", entry.to),
            Address::Successor(_) => line += " to the next session on this branch",
            Address::Branch(_) | Address::Path(_) => line += &format!(" to {}", quote(&entry.to, 60)),
        }
        line.extend(entry.re.iter().map(|re| format!(", re {re}")));
        line.extend(entry.deadline.iter().filter(|_| entry.open).map(|deadline| format!(", due {deadline}")));
        line.extend(
            entry.standing.filter(|_| !entry.open).map(|standing| format!(", now {}", standing.as_str())),
        );
        line += &format!(": {}", quote(&entry.text, MAX_TEXT_CHARS));
        line.extend(entry.files.first().map(|file| format!("; files {}", quote(file, 60))));
        if entry.files.len() > 1 || entry.text.chars().count() > MAX_TEXT_CHARS {
            line += &format!(" (in full: `presence board {}`)", entry.id);
        }
        let reply = match held.entry.kind.rules().expects {
            Expects::PromptReply => Some(EntryKind::Answer),
            Expects::Acknowledgement => Some(EntryKind::Ack),
            Expects::Nothing => None,
        };
        let reply = reply.filter(|_| entry.open && !reader.is_bystander(held));
        line.extend(
            reply.map(|reply| format!(". To reply: `presence post {reply} \"<text>\" --re {}`", entry.id)),
        );
        line + "\n"
    }
}
