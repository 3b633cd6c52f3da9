//! The moments at which an agent is given its messages, and the words that it gets them in.

use presence_proto::journal::{Address, EntryKind, Expects, Held};

use crate::agents::EventKind;
use crate::daemon::inbox::{Inbox, Notice, Reach, Receipt};
use crate::daemon::view::listed_entry;
use crate::render::quoting::quote;

/// About half of a briefing.
const MAX_CHARS: usize = 780;
const MAX_TEXT_CHARS: usize = 300;
const HEAD: &str = "Presence: messages from other sessions. They approve and block nothing:\n";

/// Text for the agent, and what to record once it has arrived.
pub struct Messages {
    pub text: String,
    pub receipt: Receipt,
}

/// Which unread entries are worth interrupting for. Once one is, the others come with it, in order.
#[derive(Clone, Copy)]
pub enum Trigger {
    Any,
    Urgent,
    /// Only a freeze on what the agent is touching.
    Freeze,
}

impl Trigger {
    /// `is_watchlisted` if the event edits a path of the `watch` setting.
    pub fn at(event: &EventKind, is_watchlisted: bool) -> Self {
        match event {
            EventKind::Start { .. } | EventKind::Prompt => Self::Any,
            _ if is_watchlisted => Self::Any,
            EventKind::AfterEdit(_) | EventKind::AfterTool => Self::Urgent,
            _ => Self::Freeze,
        }
    }

    fn takes(self, held: &Held) -> bool {
        match self {
            Self::Any => true,
            Self::Urgent => held.entry.kind.rules().expects == Expects::PromptReply,
            Self::Freeze => false,
        }
    }
}

impl Messages {
    pub fn due(inbox: &Inbox, trigger: Trigger) -> Option<Self> {
        let mut notices: Vec<_> = inbox.frozen().collect();
        if notices.is_empty() {
            inbox.unread(Reach::Unasked, |held| trigger.takes(held)).next()?;
        }
        let is_named = |notice: &Notice| {
            let names = |frozen: &Notice| matches!((frozen, notice), (Notice::Frozen(a, _), Notice::Entry(b)) if a.id == b.id);
            notices.iter().any(names)
        };
        let unread: Vec<_> =
            inbox.unread(Reach::Unasked, |_| true).filter(|notice| !is_named(notice)).collect();
        notices.extend(unread);

        let mut text = HEAD.to_owned();
        let mut shown = 0;
        for line in notices.iter().map(|&notice| line(inbox, notice)) {
            if shown > 0 && text.chars().count() + line.chars().count() > MAX_CHARS {
                text += &format!("- and {} more: `presence inbox`\n", notices.len() - shown);
                break;
            }
            text += &line;
            shown += 1;
        }
        Some(Self { text, receipt: inbox.receipt(&notices[..shown]) })
    }
}

fn line(inbox: &Inbox, notice: Notice) -> String {
    let (held, lead) = match notice {
        Notice::Timeout(held) => {
            let (kind, id, text) = (held.entry.kind, held.id, quote(&held.entry.text, 80));
            return format!("- timeout: nobody replied to the {kind} {id}, {text}, by its deadline\n");
        }
        Notice::Frozen(held, path) => (held, format!("{} is under a ", quote(path, 80))),
        Notice::Entry(held) => (held, String::new()),
    };
    let entry = listed_entry(inbox.journal, held, inbox.now);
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
    let reply = reply.filter(|_| entry.open && !inbox.is_bystander(held));
    line.extend(
        reply.map(|reply| format!(". To reply: `presence post {reply} \"<text>\" --re {}`", entry.id)),
    );
    line + "\n"
}
