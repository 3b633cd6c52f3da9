//! What each platform needs in order to start a program at login: one file, and a few commands.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agents::setup;
use crate::error::Error;
use crate::wiring::Action;

pub struct Service {
    pub name: String,
    pub program: String,
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy)]
pub enum Manager {
    Systemd,
    Launchd,
    /// Unlike a Windows service or a logon task, it needs no administrator.
    StartupFolder,
}

pub struct Call {
    pub program: String,
    pub arguments: Vec<String>,
    pub may_fail: bool,
}

/// The commands around the change to the file.
pub struct Commands {
    pub before: Vec<Call>,
    pub after: Vec<Call>,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::StartupFolder
    } else if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };

    pub fn file(self, Service { name, .. }: &Service) -> Result<PathBuf> {
        Ok(match self {
            Self::Systemd => setup::config_home()?.join(format!("systemd/user/{name}.service")),
            Self::Launchd => setup::home()?.join(format!("Library/LaunchAgents/{name}.plist")),
            Self::StartupFolder => setup::variable("APPDATA")
                .ok_or_else(|| Error::system("cannot find your Startup folder").hint("Set APPDATA."))?
                .join(format!(r"Microsoft\Windows\Start Menu\Programs\Startup\{name}.cmd")),
        })
    }

    /// `presence node stop` makes the daemon exit with 0, so only a failure restarts it.
    pub fn definition(self, service: &Service) -> String {
        match self {
            Self::Systemd => unit(service),
            Self::Launchd => property_list(service),
            Self::StartupFolder => batch_file(service),
        }
    }

    pub fn commands(self, action: Action, service: &Service, file: &Path) -> Commands {
        let call = |program: &str, arguments: &[&str]| Call {
            program: program.to_owned(),
            arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
            may_fail: false,
        };
        let attempt = |call| Call { may_fail: true, ..call };
        let systemctl = |arguments: &[&str]| call("systemctl", &[&["--user"], arguments].concat());
        let (unit, file) = (format!("{}.service", service.name), file.to_string_lossy());
        // A daemon that was started on demand holds the lock that the service needs.
        let stop = call(&service.program, &["node", "stop"]);
        let unload = attempt(call("launchctl", &["unload", &file]));
        let (before, after) = match (self, action) {
            // The first reload shows that there is a user manager, before anything is written.
            (Self::Systemd, Action::Install) => (
                vec![systemctl(&["daemon-reload"])],
                vec![systemctl(&["enable", &unit]), stop, systemctl(&["restart", &unit])],
            ),
            (Self::Systemd, Action::Uninstall) => (
                vec![attempt(systemctl(&["disable", "--now", &unit]))],
                vec![attempt(systemctl(&["daemon-reload"]))],
            ),
            (Self::Launchd, Action::Install) => {
                (vec![unload], vec![stop, call("launchctl", &["load", "-w", &file])])
            }
            (Self::Launchd, Action::Uninstall) => (vec![unload], vec![]),
            (Self::StartupFolder, Action::Install) => (vec![], vec![stop, call(&file, &[])]),
            (Self::StartupFolder, Action::Uninstall) => (vec![stop], vec![]),
        };
        Commands { before, after }
    }
}

/// The shell is there because systemd refuses a program whose path holds a quote.
fn unit(Service { program, environment, .. }: &Service) -> String {
    let quote = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('%', "%%")
        )
    };
    let variables: String = environment
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
        .collect();
    format!(
        "[Unit]\n\
         Description=Presence: who is working on what\n\
         \n\
         [Service]\n\
         ExecStart=/bin/sh -c 'exec \"$$0\" node run --service' {}\n\
         {variables}\
         Restart=on-failure\n\
         RestartSec=5\n\
         \n\
         [Install]\n\
         WantedBy=default.target\n",
        quote(program).replace('$', "$$")
    )
}

fn property_list(Service { name, program, environment }: &Service) -> String {
    let string = |text: &str| format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;"));
    let variables: String =
        environment.iter().map(|(name, value)| format!("    <key>{name}</key>{}\n", string(value))).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{name}</string>
  <key>ProgramArguments</key><array>{}<string>node</string><string>run</string><string>--service</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
"#,
        string(program)
    )
}

/// `conhost --headless` keeps a console window from staying open. A login already has the user's `PATH`.
fn batch_file(Service { program, environment, .. }: &Service) -> String {
    let carried = environment.iter().filter(|(name, _)| *name != "PATH");
    let variables: String = carried.map(|(name, value)| format!("set \"{name}={value}\"\r\n")).collect();
    format!(
        "@echo off\r\nchcp 65001 >nul\r\n{variables}start \"\" conhost --headless \"{program}\" node run --service\r\n"
    )
    .replace('%', "%%")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_escapes_its_own_special_characters() {
        let service = Service {
            name: "presence".into(),
            program: "/R&D 100%/presence".into(),
            environment: vec![("PRESENCE_HOME", r"/é <\b".into())],
        };
        let cases = [
            (Manager::Systemd, r#"node run --service' "/R&D 100%%/presence""#),
            (Manager::Systemd, r#"Environment="PRESENCE_HOME=/é <\\b""#),
            (Manager::Launchd, "<string>/R&amp;D 100%/presence</string><string>node</string>"),
            (Manager::Launchd, r"<key>PRESENCE_HOME</key><string>/é &lt;\b</string>"),
            (Manager::StartupFolder, "\"/R&D 100%%/presence\" node run --service\r\n"),
            (Manager::StartupFolder, r#"set "PRESENCE_HOME=/é <\b""#),
        ];
        for (manager, expected) in cases {
            let definition = manager.definition(&service);
            assert!(definition.contains(expected), "{expected} is not in\n{definition}");
        }
    }
}
