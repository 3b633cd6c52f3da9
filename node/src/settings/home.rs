//! Where one machine's config, state and daemon live.

use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use interprocess::local_socket::Stream;
use interprocess::local_socket::tokio::Listener;
use presence_system::short_hash;

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    state: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self> {
        if let Some(home) = env::var_os("PRESENCE_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(home)?;
            return Ok(Self {
                state: home.join("state"),
                config: home,
            });
        }
        let dirs = directories::ProjectDirs::from("", "", "presence").context(
            "cannot find your home folder. Set PRESENCE_HOME to a folder for Presence's state.",
        )?;
        Ok(Self {
            config: dirs.config_dir().into(),
            state: dirs.data_local_dir().join("state"),
        })
    }

    /// Creates the folder that holds the keys, for this user alone.
    pub fn prepare(&self) -> Result<()> {
        presence_system::create_private_dir(&self.state).with_context(|| {
            format!(
                "cannot use {} for state. Make it writable, or set PRESENCE_HOME to another folder",
                self.state.display()
            )
        })
    }

    /// The value of `PRESENCE_HOME` that means this home from any folder, if one is set.
    pub fn explicit(&self) -> Option<&Path> {
        if env::var_os("PRESENCE_HOME")?.is_empty() {
            return None;
        }
        Some(&self.config)
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("presence.db")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.state.join("daemon.lock")
    }

    /// This file names the process that holds the lock, for when it no longer answers.
    pub fn process_file(&self) -> PathBuf {
        self.state.join("daemon.pid")
    }

    pub fn log_file(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    /// Where hooks leave events for a daemon that is not listening yet.
    pub fn spool(&self) -> PathBuf {
        self.state.join("spool")
    }

    /// Where uncommitted versions are kept for `presence restore`.
    pub fn kept(&self) -> PathBuf {
        self.state.join("kept")
    }

    /// Where the watcher makes files only to see their events arrive.
    pub fn cookies(&self) -> PathBuf {
        self.state.join("cookies")
    }

    /// This file exists while some room is up, so that a hook can tell without opening the store.
    pub fn up_marker(&self) -> PathBuf {
        self.state.join("up")
    }

    /// This file exists while some room shares titles. Without it, a hook does not read a prompt at
    /// all.
    pub fn titles_marker(&self) -> PathBuf {
        self.state.join("titles")
    }

    pub fn private_repositories(&self) -> PathBuf {
        self.state.join("git")
    }

    pub fn private_repository(&self, room: &str) -> PathBuf {
        self.private_repositories().join(short_hash(room))
    }

    /// Call it with the lock held: it replaces the socket of a daemon that was killed.
    pub fn listen(&self) -> io::Result<Listener> {
        presence_system::listen(&self.state, &self.id())
    }

    pub fn connect(&self) -> io::Result<Stream> {
        presence_system::connect(&self.state, &self.id())
    }

    /// The file without which no caller finds the daemon.
    pub fn socket_file(&self) -> Option<PathBuf> {
        presence_system::socket_file(&self.state, &self.id()).ok()
    }

    fn id(&self) -> String {
        short_hash(self.state.as_os_str().as_encoded_bytes())
    }
}
