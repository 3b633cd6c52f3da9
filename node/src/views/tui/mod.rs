//! `presence watch` in a terminal. It draws only after a key, a resize or a new scene.

mod branches;
mod collisions;
mod frame;
mod pages;
mod plan;
mod sessions;
mod state;
mod text;

use std::mem::ManuallyDrop;
use std::thread;

use anyhow::Result;
use futures_util::future::OptionFuture;
use presence_system::error::{Error, Reader};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use tokio::sync::{mpsc, watch};

use self::state::{Flow, Mode, State};
use crate::views::notice::Notifier;
use crate::views::scene::Showing;

/// Restores the terminal when dropped. On a panic, ratatui's hook does that before the message.
struct Screen(ManuallyDrop<DefaultTerminal>);

impl Drop for Screen {
    fn drop(&mut self) {
        // ratatui's own `Drop` would report a closed terminal to that terminal, and panic.
        _ = self.0.show_cursor();
        _ = ratatui::try_restore();
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(mut feed: watch::Receiver<Showing>, notify: bool) -> Result<()> {
    let mut termination = std::pin::pin!(presence_system::termination(false)?);
    let terminal = ratatui::try_init().map_err(|error| {
        Error::system("cannot take over this terminal")
            .because(error)
            .hint("Add --plain.")
    })?;
    let mut screen = Screen(ManuallyDrop::new(terminal));

    let (sender, mut events) = mpsc::unbounded_channel();
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            if sender.send(event).is_err() {
                break;
            }
        }
    });

    let mut state = State::new(feed.borrow_and_update().clone());
    // The notifier runs on this thread, so that no bell or title lands in the middle of a frame.
    let mut notifier = notify.then(|| Notifier::new(feed.clone()));
    let worded = |error| Error::of(&error).worded_for(Reader::Shell);
    let mut branches = None;
    loop {
        if state.mode != Mode::Branches {
            branches = None;
        } else if branches.is_none() {
            branches = Some(branches::follow());
        }
        screen.0.draw(|frame| frame::draw(frame, &mut state))?;
        tokio::select! {
            changed = feed.changed() => {
                changed.map_err(|_| Error::daemon("the view lost the daemon").hint("Run it again."))?;
                state.show(feed.borrow_and_update().clone());
            }
            event = events.recv() => match event {
                Some(Event::Key(key)) if key.kind != KeyEventKind::Release => match state.press(key) {
                    Flow::Stay => {}
                    Flow::GoTo(pane) => state.remark = pane.go_to().unwrap_or_else(|error| Some(worded(error))),
                    Flow::Quit => return Ok(()),
                },
                Some(_) => {}
                None => return Ok(()),
            },
            Some(outcome) = OptionFuture::from(notifier.as_mut().map(Notifier::step)) => {
                if let Err(error) = outcome {
                    state.remark = Some(worded(error));
                }
            }
            Some(answer) = OptionFuture::from(branches.as_mut().map(mpsc::Receiver::recv)) => {
                state.branches = answer;
            }
            () = &mut termination => return Ok(()),
        }
    }
}
