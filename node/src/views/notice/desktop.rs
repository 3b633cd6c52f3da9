//! Raises a desktop notice with the system's own tool. The text is passed as data, never as script.

use std::process::{Command, Stdio};
use std::thread;

use anyhow::Result;
use presence_system::System;
use presence_system::error::Error;

const APPLE_SCRIPT: &str =
    "on run argv\ndisplay notification (item 1 of argv) with title \"Presence\"\nend run";
const POWERSHELL: &str = "Add-Type -AssemblyName System.Windows.Forms, System.Drawing; \
    $n = New-Object System.Windows.Forms.NotifyIcon; $n.Icon = [System.Drawing.SystemIcons]::Information; \
    $n.Visible = $true; $n.ShowBalloonTip(5000, 'Presence', $env:PRESENCE_NOTICE, 'None'); \
    Start-Sleep 6; $n.Dispose()";

pub fn raise(text: &str) -> Result<()> {
    let mut command = command(System::NATIVE, text);
    let started = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let mut child = started.map_err(|_| {
        Error::system(format!(
            "desktop notices need {}",
            command.get_program().display()
        ))
        .hint("Install it, or rely on the bell.")
    })?;
    thread::spawn(move || child.wait());
    Ok(())
}

fn command(system: System, text: &str) -> Command {
    let mut command = Command::new(match system {
        System::Linux => "notify-send",
        System::MacOs => "osascript",
        System::Windows => "powershell",
    });
    match system {
        System::Linux => {
            // `notify-send` reads backslashes as escapes, and the desktop reads the result as markup.
            let text = text
                .replace('\\', r"\\")
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            command.args(["--app-name=Presence", "--", "Presence", &text])
        }
        System::MacOs => command.args(["-e", APPLE_SCRIPT, "--", text]),
        System::Windows => command
            .args(["-NoProfile", "-Command", POWERSHELL])
            .env("PRESENCE_NOTICE", text),
    };
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peers_text_is_only_ever_data() {
        let text = r#"-e <b>"&\074"#;
        let last = |system| command(system, text).get_args().last().unwrap().to_owned();
        assert_eq!(last(System::Linux), r#"-e &lt;b&gt;"&amp;\\074"#);
        assert_eq!(last(System::MacOs), text);
        assert_eq!(last(System::Windows), POWERSHELL);
        assert_eq!(
            command(System::Windows, text)
                .get_envs()
                .next()
                .unwrap()
                .1
                .unwrap(),
            text
        );
    }
}
