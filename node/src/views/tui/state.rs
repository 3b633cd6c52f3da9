//! What the user has chosen to see, and how keys change it.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::sessions::tmux::Pane;
use crate::views::scene::{Row, Showing};

const PAGE_STEP: isize = 10;

/// What is on show, and so what the keys do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Sessions,
    /// The sessions, while keys go to the filter.
    Typing,
    Details,
    Collisions,
    Branches,
    Journal,
    Plan,
    Health,
}

/// What the event loop does after a key press.
pub enum Flow {
    Stay,
    GoTo(Pane),
    Quit,
}

pub struct State {
    pub showing: Showing,
    pub branches: Option<super::branches::Answer>,
    pub mode: Mode,
    pub filter: String,
    pub urgent_only: bool,
    /// A message about the last key press. The next key press clears it.
    pub remark: Option<String>,
    /// The key of the selected row. On the details page, its session may have ended.
    selected: Option<String>,
    /// The first line on show, of the sessions and of any other page. Drawing keeps both in range.
    pub list_top: usize,
    pub page_top: usize,
}

impl State {
    pub fn new(showing: Showing) -> Self {
        let mut state = Self {
            showing,
            branches: None,
            mode: Mode::Sessions,
            filter: String::new(),
            urgent_only: false,
            remark: None,
            selected: None,
            list_top: 0,
            page_top: 0,
        };
        state.keep_selection(0);
        state
    }

    pub fn show(&mut self, showing: Showing) {
        let place = self.place();
        self.showing = showing;
        self.keep_selection(place);
    }

    pub fn is_filtered(&self) -> bool {
        self.urgent_only || !self.filter.is_empty()
    }

    /// Whether the filters let through a session, a collision, a task or a message.
    pub fn admits(&self, is_urgent: bool, words: &str) -> bool {
        if self.urgent_only && !is_urgent {
            return false;
        }
        let filter = self.filter.to_lowercase();
        filter.split_whitespace().all(|word| words.contains(word))
    }

    pub fn admits_row(&self, row: &Row) -> bool {
        self.admits(row.urgent, &row.words)
    }

    pub fn is_selected(&self, row: &Row) -> bool {
        self.selected.as_ref() == Some(&row.key)
    }

    pub fn selection(&self) -> Option<&Row> {
        self.all_rows().find(|row| self.is_selected(row))
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.all_rows().filter(|row| self.admits_row(row))
    }

    pub fn all_rows(&self) -> impl Iterator<Item = &Row> {
        self.showing
            .scenes
            .iter()
            .flat_map(|scene| &scene.groups)
            .flat_map(|group| &group.rows)
    }

    /// Returns the index of the selected row among those on show.
    pub fn place(&self) -> usize {
        self.rows()
            .position(|row| self.is_selected(row))
            .unwrap_or(0)
    }

    pub fn press(&mut self, key: KeyEvent) -> Flow {
        use KeyCode::*;
        // AltGr, with which some keyboards type `@`, is reported as Control and Alt.
        let control = key.modifiers == KeyModifiers::CONTROL;
        self.remark = None;
        match (self.mode, key.code) {
            (_, Char('c')) if control => return Flow::Quit,
            (_, Char(_)) if control => {}
            (Mode::Typing, Char(typed)) => self.filter.push(typed),
            (Mode::Typing, Backspace) => _ = self.filter.pop(),
            (Mode::Sessions | Mode::Typing, Esc) => {
                self.mode = Mode::Sessions;
                self.filter.clear();
                self.urgent_only = false;
            }
            (_, Char('q')) => return Flow::Quit,
            (Mode::Sessions, Enter) if self.selected.is_some() => self.toggle(Mode::Details),
            (_, Enter | Esc) => self.mode = Mode::Sessions,
            (_, Tab) => self.toggle(Mode::Journal),
            (_, Char('o')) => self.toggle(Mode::Collisions),
            (Mode::Sessions | Mode::Details, Char('t')) => {
                match self.selection().and_then(|row| row.pane.clone()) {
                    Some(pane) => return Flow::GoTo(pane),
                    None => {
                        self.remark =
                            Some("This session does not run in tmux on this machine.".into())
                    }
                }
            }
            (_, Char('b')) => self.toggle(Mode::Branches),
            (_, Char('p')) => self.toggle(Mode::Plan),
            (_, Char('w')) => self.toggle(Mode::Health),
            (_, Char('/')) => self.mode = Mode::Typing,
            (Mode::Sessions, Char('!')) => self.urgent_only = !self.urgent_only,
            (_, Up | Char('k')) => self.go(-1),
            (_, Down | Char('j')) => self.go(1),
            (_, PageUp) => self.go(-PAGE_STEP),
            (_, PageDown | Char(' ')) => self.go(PAGE_STEP),
            (_, Home | Char('g')) => self.go(isize::MIN),
            (_, End | Char('G')) => self.go(isize::MAX),
            _ => {}
        }
        self.keep_selection(0);
        Flow::Stay
    }

    fn toggle(&mut self, mode: Mode) {
        self.mode = if self.mode == mode {
            Mode::Sessions
        } else {
            mode
        };
        self.page_top = 0;
    }

    fn go(&mut self, step: isize) {
        match self.mode {
            Mode::Sessions | Mode::Typing => self.select(self.place().saturating_add_signed(step)),
            _ => self.page_top = self.page_top.saturating_add_signed(step),
        }
    }

    /// Moves the selection to `place` if its row is no longer on show.
    fn keep_selection(&mut self, place: usize) {
        if self.mode != Mode::Details && !self.rows().any(|row| self.is_selected(row)) {
            self.select(place);
        }
    }

    fn select(&mut self, place: usize) {
        self.selected = self
            .rows()
            .take(place.saturating_add(1))
            .last()
            .map(|row| row.key.clone());
    }
}
