//! Gets a password from the user's *askpass* program, which git runs when no credential helper has one.
//!
//! Cloud workspaces and CI jobs supply a token that way. Desktops and editors open a dialog the same way, and
//! nothing says which kind a program is. So we run it ourselves, with no terminal, screen or editor to ask on.

use std::io;
use std::process::Command;
use std::time::Duration;

use gix::url::Scheme;
use presence_proto::git_error::{GitError, GitErrorKind};

use super::{Access, command, timed};

/// A program that takes longer is waiting for a person.
const ANSWERS_WITHIN: Duration = Duration::from_secs(10);
/// A variable that starts with one of these leads to a screen, or to a program that would ask the user.
const WAYS_TO_THE_USER: &[&str] = &[
    "DBUS_SESSION_BUS_ADDRESS",
    "DESKTOP_PORT",
    "DISPLAY",
    "GPG_TTY",
    "INTELLIJ_",
    "NVIM",
    "TMUX",
    "VSCODE_",
    "WAYLAND_DISPLAY",
    // Toolkits look for a Wayland screen in this folder even without `WAYLAND_DISPLAY`.
    "XDG_RUNTIME_DIR",
];
/// A credential helper that gives git the values that [`Credential::give_to`] sets.
const HELPER: &str = r#"!f() { [ "$1" != get ] || printf 'username=%s\npassword=%s\n' "$PRESENCE_GIT_USER" "$PRESENCE_GIT_PASSWORD"; }; f"#;

pub(super) struct Credential {
    /// The scheme, host and port for which it was given.
    origin: String,
    user: String,
    pub password: String,
}

impl Credential {
    /// Asks as git would. Returns `None` if there is no program to ask, or if it has no answer.
    pub async fn ask(access: &Access, url: &gix::Url) -> Result<Option<Self>, GitError> {
        let is_http = matches!(url.scheme, Scheme::Http | Scheme::Https);
        let Some(program) = program(access).filter(|_| is_http && url.password().is_none()) else {
            return Ok(None);
        };
        let scheme = url.scheme.as_str();
        let mut host = url.host().unwrap_or_default().to_owned();
        if let Some(port) = url.port {
            host += &format!(":{port}");
        }
        let origin = format!("{scheme}://{host}");
        let configured = access.config.get(&format!("credential.{origin}.username"));
        let known_user = url
            .user()
            .or(configured)
            .or(access.config.get("credential.username"));
        let user = match known_user {
            Some(user) => Some(user.to_owned()),
            None => answer(access, program, format!("Username for '{origin}': ")).await?,
        };
        let Some(user) = user else {
            return Ok(None);
        };
        let prompt = format!("Password for '{scheme}://{user}@{host}': ");
        let password = answer(access, program, prompt).await?;
        Ok(password.map(|password| Self {
            origin,
            user,
            password,
        }))
    }

    /// Call this before git's own arguments are added. The values go in the environment, since other users
    /// could read them in the arguments.
    pub fn give_to(&self, git: &mut Command) {
        // The empty value drops the user's helpers, which would store the password.
        git.args(["-c", "credential.helper=", "-c"])
            .arg(format!("credential.{}.helper={HELPER}", self.origin))
            .env("PRESENCE_GIT_USER", &self.user)
            .env("PRESENCE_GIT_PASSWORD", &self.password);
    }
}

/// Git's last resort, `SSH_ASKPASS`, is left out, since that is how a desktop names its dialog.
fn program(access: &Access) -> Option<&str> {
    // On macOS and Windows a program needs no variable to open a window, so it runs only where nobody sits.
    if !cfg!(target_os = "linux") && access.environment.get("CI").is_none() {
        return None;
    }
    let named = access.environment.get("GIT_ASKPASS");
    named.or(access.config.get("core.askpass"))
}

async fn answer(
    access: &Access,
    program: &str,
    prompt: String,
) -> Result<Option<String>, GitError> {
    // Git's shell starts the program, which may be a script that Windows could not start by itself.
    let mut git = command::as_caller(&access.environment, &access.root);
    git.args([
        "-c",
        r#"alias.presence-askpass=!f() { "$@"; }; f"#,
        "presence-askpass",
    ])
    .args([program, &prompt]);
    for (name, _) in access.environment.inheritable() {
        if WAYS_TO_THE_USER.iter().any(|way| name.starts_with(way)) {
            git.env_remove(name);
        }
    }
    match timed::run_on_network(git, ANSWERS_WITHIN.min(access.timeout)).await {
        Ok(output) if output.status.success() => {
            let said = String::from_utf8_lossy(&output.stdout);
            Ok(said.lines().next().map(str::to_owned))
        }
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(GitError {
            kind: GitErrorKind::Authentication,
            detail: "git's askpass program gave no answer".into(),
        }),
        _ => Ok(None),
    }
}
