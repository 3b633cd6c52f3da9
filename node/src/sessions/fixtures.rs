//! Sessions for the tests of code that only reads them.

use anyhow::Result;
use presence_proto::journal::SessionRef;
use presence_proto::session::Kind;
use presence_proto::time::Timestamp;

use super::{Claim, Ledger, LocalSession, Logged, Sessions};

struct NoLedger;

impl Ledger for NoLedger {
    fn append(&self, _: &Logged, _: &LocalSession) -> Result<()> {
        Ok(())
    }

    fn save(&self, _: &LocalSession) -> Result<()> {
        Ok(())
    }

    fn session(&self, _: &str) -> Result<Option<LocalSession>> {
        Ok(None)
    }

    fn ended(&self, _: u32) -> Result<Vec<SessionRef>> {
        Ok(Vec::new())
    }
}

impl Sessions {
    pub fn unstored(live: impl IntoIterator<Item = LocalSession>) -> Self {
        Self::new(live.into_iter().collect(), Box::new(NoLedger))
    }
}

impl LocalSession {
    /// Its id is its name.
    pub fn agent(name: &str, checkout: &str) -> Self {
        Self {
            id: name.into(),
            name: name.into(),
            kind: Kind::Agent,
            checkout: checkout.into(),
            ..Self::default()
        }
    }

    pub fn holding(mut self, path: &str, since: u64) -> Self {
        let claim = Claim {
            since: Timestamp(since),
            settled_at: Some(Timestamp(since)),
        };
        self.claims
            .entry(self.checkout.clone())
            .or_default()
            .insert(path.into(), claim);
        self
    }
}
