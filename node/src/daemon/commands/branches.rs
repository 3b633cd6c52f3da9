//! `branches`: compares all unmerged work in pairs, and orders it.

use anyhow::{Result, bail};

use super::Context;
use crate::api::{Branches, request};

impl Context<'_> {
    pub(super) async fn branches(&self, _: &request::Branches) -> Result<Branches> {
        bail!("branches cannot be compared with each other yet")
    }
}
