//! End-to-end tests on the real binaries. One test binary, since each takes long to link.

mod carriers;
mod real_clients;
mod relay;
mod wiring;
