//! The moments at which an agent is given its messages, and the words that it gets them in.

use presence_proto::journal::{Address, EntryKind, Expects};

use crate::agents::EventKind;
use crate::decisions::documents::listed_entry;
use crate::decisions::inbox::{Inbox, Notice, Reach, Receipt, may_interrupt};
use crate::views::quoting::quote;

/// Messages get about half of a briefing.
const MAX_CHARS: usize = 780;
const MAX_TEXT_CHARS: usize = 300;
const HEAD: &str = "Presence: messages from other sessions. They approve and block nothing:\n";

/// Text for the agent, and what to record once it has arrived.
pub struct Messages {
    pub text: String,
    pub receipt: Receipt,
}

/// Which unread entries are worth interrupting for. Once one is, the others come with it, the most
/// urgent first.
#[derive(Clone, Copy)]
pub enum Trigger {
    Any,
    Urgent,
    /// Only what is in force for the file that the agent is at.
    Freeze,
}

impl Trigger {
    /// `wants_all` is true if the event edits a path of the `watch` setting, or stands in for a
    /// prompt.
    pub fn at(event: &EventKind, wants_all: bool) -> Self {
        match event {
            EventKind::Start { .. } | EventKind::Prompt => Self::Any,
            _ if wants_all => Self::Any,
            EventKind::AfterEdit(_) | EventKind::AfterShell(_) | EventKind::AfterTool => {
                Self::Urgent
            }
            _ => Self::Freeze,
        }
    }

    fn fires(self, inbox: &Inbox) -> bool {
        let interrupts = |notice| inbox.urgency(notice).interrupts();
        match self {
            Self::Any => true,
            Self::Urgent => inbox.unread(Reach::Unasked, may_interrupt).any(interrupts),
            Self::Freeze => false,
        }
    }
}

impl Messages {
    pub fn due(inbox: &Inbox, trigger: Trigger) -> Option<Self> {
        let mut notices = inbox.pressing();
        if notices.is_empty() && !trigger.fires(inbox) {
            return None;
        }
        let is_named = |notice: &Notice| {
            let Notice::Entry(unread) = notice else {
                return false;
            };
            notices.iter().any(|pressing| match pressing {
                Notice::Frozen(held, _) | Notice::Decided(held, _) => held.id == unread.id,
                Notice::Broken(breach) => breach.freeze.id == unread.id,
                _ => false,
            })
        };
        let unread: Vec<_> = inbox
            .unread(Reach::Unasked, |_| true)
            .filter(|notice| !is_named(notice))
            .collect();
        notices.extend(unread);
        notices.sort_by_cached_key(|notice| inbox.urgency(*notice));
        let gaps = inbox.gaps();
        if notices.is_empty() && gaps.is_empty() {
            return None;
        }

        let mut text = HEAD.to_owned();
        if let Some(gap) = gaps.first() {
            let others = if gaps.len() > 1 {
                " and from other machines"
            } else {
                ""
            };
            text += &format!(
                "- some messages from {}{others} were dropped before this machine fetched them\n",
                gap.from
            );
        }
        let mut shown = 0;
        for line in notices.iter().map(|&notice| line(inbox, notice)) {
            if shown > 0 && text.chars().count() + line.chars().count() > MAX_CHARS {
                text += &format!("- and {} more: `presence inbox`\n", notices.len() - shown);
                break;
            }
            text += &line;
            shown += 1;
        }
        let mut receipt = inbox.receipt(&notices[..shown]);
        receipt.marks.extend(gaps.into_iter().map(|gap| gap.mark));
        Some(Self { text, receipt })
    }
}

fn line(inbox: &Inbox, notice: Notice) -> String {
    let (held, prefix) = match notice {
        Notice::Timeout(held) => {
            let kind = held.entry.kind;
            let id = held.id;
            let text = quote(&held.entry.text, 80);
            return format!(
                "- timeout: nobody replied to the {kind} {id}, {text}, by its deadline\n"
            );
        }
        Notice::Frozen(held, path) => (held, format!("{} is under a ", quote(path, 80))),
        Notice::Decided(held, path) => (held, format!("{} has a ", quote(path, 80))),
        Notice::Broken(breach) => {
            let names = quote(&breach.spelt(), 80);
            let path = quote(&breach.file.path, 80);
            if inbox.wrote(breach.freeze) {
                return format!(
                    "- {} changes {names} in {path}, which is under your freeze {}\n",
                    breach.by(),
                    breach.freeze.id
                );
            }
            (
                breach.freeze,
                format!("this checkout changes {names} in {path}, which is under a "),
            )
        }
        Notice::Entry(held) => (held, String::new()),
    };
    let entry = listed_entry(inbox.journal, held, inbox.now);
    if held.entry.kind == EntryKind::Commit {
        // Commits are many and need no reply, and the overlaps in their files have their own warnings.
        let text = quote(&entry.text, MAX_TEXT_CHARS);
        return format!("- commit from {}: {text}\n", entry.from);
    }
    let mut line = format!("- {prefix}{} {} from {}", entry.kind, entry.id, entry.from);
    match &held.entry.to {
        _ if held.person().is_some() || held.checkout().is_some() => {
            line += &format!(" to {}", quote(&entry.to, 60))
        }
        Address::Room | Address::Machine(..) => line += &format!(" to {}", entry.to),
        Address::Successor(_) => line += " to the next session on this branch",
        Address::Branch(_) | Address::Path(_) => line += &format!(" to {}", quote(&entry.to, 60)),
    }
    if let Some(re) = &entry.re {
        line += &format!(", re {re}");
    }
    if entry.open
        && let Some(deadline) = &entry.deadline
    {
        line += &format!(", due {deadline}");
    }
    if !inbox.journal.is_in_force(held, inbox.now)
        && let Some(standing) = entry.standing
    {
        line += &format!(", now {}", standing.as_str());
    }
    // A decision is heard only once, and may be all that its reader ever learns of the matter.
    let limit = if held.entry.kind.lasts() {
        2 * MAX_TEXT_CHARS
    } else {
        MAX_TEXT_CHARS
    };
    line += &format!(": {}", quote(&entry.text, limit));
    let subjects = match notice {
        Notice::Decided(..) | Notice::Broken(_) => Vec::new(),
        _ => entry.subjects(),
    };
    if let Some(file) = subjects.first() {
        line += &format!("; files {}", quote(file, 60));
    }
    if subjects.len() > 1 || entry.text.chars().count() > limit {
        line += &format!(" (in full: `presence board {}`)", entry.id);
    }
    let diff = inbox
        .sides
        .shared
        .handed_over(held, &inbox.us.name, inbox.now);
    if let Some(command) = diff {
        line += &format!(". Its unfinished work: `{command}`");
    }
    let reply = match held.entry.kind.rules().expects {
        Expects::PromptReply => Some(EntryKind::Answer),
        Expects::Acknowledgement => Some(EntryKind::Ack),
        Expects::Nothing => None,
    };
    if entry.open
        && !inbox.is_bystander(held)
        && let Some(reply) = reply
    {
        line += &format!(
            ". To reply: `presence post {reply} \"<text>\" --re {}`",
            entry.id
        );
    }
    line + "\n"
}
