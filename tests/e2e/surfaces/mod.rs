//! The full-screen view, the web page, the status line and the manuals.
