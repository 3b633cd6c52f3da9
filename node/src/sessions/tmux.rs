//! The tmux pane that a session runs in, and the way to it. None of this leaves the machine.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use presence_system::error::Error;
use presence_system::shell_word;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    /// The pane's id, such as `%3`.
    pub id: String,
    /// The socket of the pane's server. A user may run several servers, and each numbers its panes
    /// from 0.
    pub socket: String,
}

impl Pane {
    pub fn current() -> Option<Self> {
        Self::named_by(&env::var("TMUX").ok()?, env::var("TMUX_PANE").ok()?)
    }

    /// `server` is the socket, the server's process and the session, with commas between.
    fn named_by(server: &str, id: String) -> Option<Self> {
        let socket = server.rsplitn(3, ',').nth(2)?.to_owned();
        let _number: u32 = id.strip_prefix('%')?.parse().ok()?;
        Some(Self { id, socket })
    }

    /// Brings the pane to the front. From outside its server, returns how to see it.
    pub fn go_to(&self) -> Result<Option<String>> {
        let is_inside = Self::current().is_some_and(|ours| ours.socket == self.socket);
        ensure!(
            self.run("select-window")? && self.run("select-pane")?,
            Error::not_found(format!("tmux has no pane {} any more", self.id))
        );
        if is_inside && self.run("switch-client")? {
            return Ok(None);
        }
        Ok(Some(format!(
            "To see it, run `tmux -S {} attach -t {}`.",
            shell_word(&self.socket),
            self.id
        )))
    }

    fn run(&self, action: &str) -> Result<bool> {
        let ran = Command::new("tmux")
            .args(["-S", &self.socket, action, "-t", &self.id])
            .output();
        let cannot = |error| {
            Error::system("cannot run tmux")
                .because(error)
                .hint("Put it on PATH.")
        };
        Ok(ran.map_err(cannot)?.status.success())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_tmux_would_set_names_a_pane() {
        let socket = |server, id: &str| Pane::named_by(server, id.into()).map(|pane| pane.socket);
        assert_eq!(
            socket("/tmp/a,b/default,41,0", "%3").as_deref(),
            Some("/tmp/a,b/default")
        );
        assert_eq!(socket("", "%3"), None);
        assert_eq!(socket("/tmp/default,41,0", "%3; kill-server"), None);
    }
}
