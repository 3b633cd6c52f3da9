//! The ways of showing what the daemon knows. A new view is a new module here.
//!
//! `scene` turns a list into rows with their words. `render` prints those and the other documents, `tui`
//! draws them for `presence watch`, and `web` serves them as a page. `lsp` marks overlaps in an editor,
//! and `notice` rings or raises a desktop notice.

pub mod diff;
pub mod lsp;
pub mod notice;
pub mod quoting;
pub mod render;
pub mod scene;
pub mod tui;
pub mod web;
