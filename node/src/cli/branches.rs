//! `branches`: all unmerged work, in an order in which it can land.

use anyhow::Result;
use clap::Args;

use super::{Format, warn};
use crate::api::{self, client, request};
use crate::views::render::{self, Audience};

#[derive(Args)]
pub struct Branches {
    /// Include branches whose tips are over 14 days old
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

impl Branches {
    pub fn run(self) -> Result<()> {
        let answer = client::ask(request::Branches {
            refresh: true,
            all: self.all,
        })?;
        self.format.print(&answer, |found: api::Branches| {
            warn(&found.warnings);
            let text = render::branches(&found, render::width());
            match Audience::of_stdout() {
                // A trial runs other people's code, so it is not suggested to an agent.
                Audience::Person => text + &render::trial_of_first_wave(&found).unwrap_or_default(),
                _ if found.branches.is_empty() => text,
                audience => audience.frame(text),
            }
        })
    }
}
