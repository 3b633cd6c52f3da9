//! What each platform needs in order to start a program at login: one file, and a few commands.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use presence_system::System;
use presence_system::error::Error;

use crate::agents::setup;
use crate::install::Action;

pub struct Service {
    pub name: String,
    pub program: String,
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Manager {
    Systemd,
    Launchd,
    /// Unlike a Windows service or a logon task, the Startup folder needs no administrator.
    StartupFolder,
}

pub struct Call {
    pub program: String,
    pub arguments: Vec<String>,
    pub may_fail: bool,
}

impl Call {
    fn new(program: &str, arguments: &[&str]) -> Self {
        let arguments = arguments
            .iter()
            .map(|&argument| argument.to_owned())
            .collect();
        Self {
            program: program.to_owned(),
            arguments,
            may_fail: false,
        }
    }

    fn systemctl(arguments: &[&str]) -> Self {
        Self::new("systemctl", &[&["--user"], arguments].concat())
    }

    pub fn line(&self) -> String {
        format!("{} {}", self.program, self.arguments.join(" "))
    }

    /// The command gets no pipes, since a daemon that it starts would hold them open.
    pub fn command(&self) -> Command {
        let stderr = if self.may_fail {
            Stdio::null()
        } else {
            Stdio::inherit()
        };
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(stderr);
        command
    }
}

/// The commands to run before and after the change to the file.
pub struct Commands {
    pub before: Vec<Call>,
    pub after: Vec<Call>,
}

impl Manager {
    pub const NATIVE: Self = match System::NATIVE {
        System::Linux => Self::Systemd,
        System::MacOs => Self::Launchd,
        System::Windows => Self::StartupFolder,
    };

    pub fn file(self, name: &str) -> Result<PathBuf> {
        Ok(match self {
            Self::Systemd => setup::config_home()?.join(format!("systemd/user/{name}.service")),
            Self::Launchd => setup::home()?.join(format!("Library/LaunchAgents/{name}.plist")),
            Self::StartupFolder => setup::variable("APPDATA")
                .ok_or_else(|| {
                    Error::system("cannot find your Startup folder").hint("Set APPDATA.")
                })?
                .join(format!(
                    r"Microsoft\Windows\Start Menu\Programs\Startup\{name}.cmd"
                )),
        })
    }

    /// `presence node stop` makes the daemon exit with 0, so only a failure restarts it.
    pub fn definition(self, service: &Service) -> String {
        // A login on Windows already has the user's `PATH`.
        let is_needed = |name| !matches!((self, name), (Self::StartupFolder, "PATH"));
        let needed = service
            .environment
            .iter()
            .filter(|(name, _)| is_needed(*name));
        let variables: String = needed
            .map(|(name, value)| self.assignment(name, value))
            .collect();
        match self {
            Self::Systemd => unit(&service.program, &variables),
            Self::Launchd => property_list(service, &variables),
            Self::StartupFolder => batch_file(&service.program, &variables),
        }
    }

    /// Starts the service unless it is running. `None` where nothing supervises it.
    pub fn start(self, name: &str) -> Option<Call> {
        match self {
            Self::Systemd => Some(Call::systemctl(&["start", &format!("{name}.service")])),
            Self::Launchd => Some(Call::new("launchctl", &["start", name])),
            Self::StartupFolder => None,
        }
    }

    /// The program that a supervising manager's `definition` names.
    pub fn program_in(self, definition: &str) -> Option<String> {
        let between = |start, end| Some(definition.split_once(start)?.1.split_once(end)?.0);
        let (written, escapes) = match self {
            Self::Systemd => (
                between("--service' \"", "\"\n")?.replace("$$", "$"),
                UNIT_ESCAPES,
            ),
            Self::Launchd => (
                between("<array><string>", "</string>")?.to_owned(),
                XML_ESCAPES,
            ),
            Self::StartupFolder => return None,
        };
        Some(
            escapes
                .iter()
                .rev()
                .fold(written, |text, (plain, escaped)| {
                    text.replace(escaped, plain)
                }),
        )
    }

    /// How a definition sets a variable.
    pub fn assignment(self, name: &str, value: &str) -> String {
        match self {
            Self::Systemd => format!("Environment=\"{name}={}\"\n", escape(value, UNIT_ESCAPES)),
            Self::Launchd => {
                format!(
                    "    <key>{name}</key><string>{}</string>\n",
                    escape(value, XML_ESCAPES)
                )
            }
            Self::StartupFolder => format!("set \"{name}={}\"\r\n", escape(value, BATCH_ESCAPES)),
        }
    }

    pub fn commands(self, action: Action, service: &Service, file: &Path) -> Commands {
        let call = Call::new;
        let systemctl = Call::systemctl;
        let attempt = |call| Call {
            may_fail: true,
            ..call
        };
        let unit = format!("{}.service", service.name);
        let file = file.to_string_lossy();
        // A daemon that was started on demand holds the lock that the service needs.
        let stop = call(&service.program, &["node", "stop"]);
        let unload = attempt(call("launchctl", &["unload", &file]));
        let (before, after) = match (self, action) {
            // The first reload shows that there is a user manager, before anything is written.
            (Self::Systemd, Action::Install) => (
                vec![systemctl(&["daemon-reload"])],
                vec![
                    systemctl(&["enable", &unit]),
                    stop,
                    systemctl(&["restart", &unit]),
                ],
            ),
            (Self::Systemd, Action::Uninstall) => (
                vec![attempt(systemctl(&["disable", "--now", &unit]))],
                vec![attempt(systemctl(&["daemon-reload"]))],
            ),
            // `load` exits with 0 even when it fails, and `list` does not.
            (Self::Launchd, Action::Install) => (
                vec![unload],
                vec![
                    stop,
                    call("launchctl", &["load", "-w", &file]),
                    call("launchctl", &["list", &service.name]),
                ],
            ),
            (Self::Launchd, Action::Uninstall) => (vec![unload], vec![]),
            (Self::StartupFolder, Action::Install) => (vec![], vec![stop, call(&file, &[])]),
            (Self::StartupFolder, Action::Uninstall) => (vec![stop], vec![]),
        };
        Commands { before, after }
    }
}

type Escapes = &'static [(&'static str, &'static str)];
const UNIT_ESCAPES: Escapes = &[("\\", r"\\"), ("\"", "\\\""), ("\n", r"\n"), ("%", "%%")];
const XML_ESCAPES: Escapes = &[("&", "&amp;"), ("<", "&lt;")];
const BATCH_ESCAPES: Escapes = &[("%", "%%")];

fn escape(text: &str, escapes: Escapes) -> String {
    escapes
        .iter()
        .fold(text.to_owned(), |text, (plain, escaped)| {
            text.replace(plain, escaped)
        })
}

/// The shell is there because systemd refuses a program whose path holds a quote.
fn unit(program: &str, variables: &str) -> String {
    format!(
        "[Unit]\n\
         Description=Presence: who is working on what\n\
         \n\
         [Service]\n\
         ExecStart=/bin/sh -c 'exec \"$$0\" node run --service' \"{}\"\n\
         {variables}\
         Restart=on-failure\n\
         RestartSec=5\n\
         \n\
         [Install]\n\
         WantedBy=default.target\n",
        escape(program, UNIT_ESCAPES).replace('$', "$$")
    )
}

fn property_list(Service { name, program, .. }: &Service, variables: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{name}</string>
  <key>ProgramArguments</key><array><string>{}</string><string>node</string><string>run</string><string>--service</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
"#,
        escape(program, XML_ESCAPES)
    )
}

/// `conhost --headless` keeps a console window from staying open.
fn batch_file(program: &str, variables: &str) -> String {
    let program = escape(program, BATCH_ESCAPES);
    format!(
        "@echo off\r\nchcp 65001 >nul\r\n{variables}start \"\" conhost --headless \"{program}\" node run --service\r\n"
    )
}
