//! End-to-end tests on the real binaries. One test binary, since each takes long to link.

#![cfg_attr(
    not(unix),
    allow(dead_code, reason = "some helpers serve only the tests that need Unix")
)]

mod carriers;
mod faults;
mod hosts;
mod journal;
mod layouts;
mod linking;
mod merges;
mod oracle;
mod patches;
mod plan;
mod project;
mod pushed;
mod real_clients;
mod relay;
mod released;
mod room;
mod sessions;
mod surfaces;
mod wiring;
