//! The line of shell by which a client runs our hook.
//!
//! Every line exits 0 and writes no error, also when the binary is gone: Gemini CLI and Copilot block the
//! agent otherwise. A project's line does so in `sh` and in PowerShell, since a team may use both.

use std::path::Path;

use presence_system::System;

use super::launcher::Launcher;
use super::plugin;
use crate::agents::Client;
use crate::agents::setup::Runner;

/// Codex ties the user's approval to a hook's exact text, so these two must not change between releases.
const POSIX_END: &str = " 2>/dev/null || true";
const POWERSHELL_END: &str = " 2>$null } catch {}; exit 0";

/// These three join a line for `sh` and one for PowerShell into one that both can run. To `sh`,
/// `\'` is an ordinary character. To PowerShell it opens a string, which hides the part for `sh`.
/// The next quote closes that string, and opens one that hides PowerShell's part from `sh`. The end
/// closes both. So neither part may hold a single quote. A comment would not do: a client may
/// append to the line.
const EITHER_START: &str = r"echo \' >/dev/null; ";
const EITHER_MIDDLE: &str = "; exit; : ' >$null; ";
const EITHER_END: &str = r"; echo '\'";

/// For a client that extends the line, our program must be in its first command and in its last. If
/// the binary is gone, these fragments give the neutral answer in its place.
const SINGLE_POSIX_START: &str = r#"sh -c '"$0" "$@" 2>/dev/null || echo {}' "#;
const SINGLE_POWERSHELL_END: &str = " 2>$null; if (!$?) { '{}' }; exit 0";
/// Git is the one program that is sure to be there, and it runs an alias in `sh` on every system.
const SINGLE_SHARED_START: &str = "git -c 'alias.presence-hook=!";
const SINGLE_SHARED_END: &str = " 2>/dev/null || echo {}' presence-hook";
/// What versions up to 0.2.0 wrote for such a client.
const FORMER_SINGLE_ENDS: [&str; 2] = [" 2>/dev/null", " 2>$null"];
/// PowerShell's way to find our own copy of the program first.
const POWERSHELL_PLUGIN_START: &str =
    r#"$env:Path = "$HOME\.local\share\presence\bin;$env:Path"; "#;

pub struct Commands {
    pub usual: String,
    /// The field that holds another command for Windows, and that command.
    pub windows: Option<(&'static str, String)>,
}

pub fn commands(launcher: &Launcher, client: Client) -> Commands {
    commands_on(System::NATIVE, launcher, client)
}

fn commands_on(system: System, launcher: &Launcher, client: Client) -> Commands {
    let mut arguments = format!("hook {}", client.name());
    let mut powershell_start = "";
    if let Launcher::Plugin = launcher {
        arguments += &format!(" {}", plugin::FLAG);
        powershell_start = POWERSHELL_PLUGIN_START;
    }
    let posix_call = match launcher.search_path() {
        Some(path) => format!("env {path} presence {arguments}"),
        None => format!("{} {arguments}", launcher.posix_program(system)),
    };
    let posix = format!("{posix_call}{POSIX_END}");
    let powershell_call = format!("& '{}' {arguments}", launcher.program().replace('\'', "''"));
    let powershell = format!("try {{ {powershell_start}{powershell_call}{POWERSHELL_END}");

    let usual = match (client.hook_format().runner, launcher, system) {
        (Runner::Plain, Launcher::ByName | Launcher::Plugin, _) => {
            in_either_shell(&posix, &format!("{powershell_start}presence {arguments}"))
        }
        (Runner::Plain, Launcher::Absolute(path), System::Windows) => {
            let posix = format!("{} {arguments}{POSIX_END}", double_quoted_for_sh(path));
            in_either_shell(
                &posix,
                &format!("& {} {arguments}", double_quoted_for_powershell(path)),
            )
        }
        (Runner::WindowsField(field), Launcher::ByName | Launcher::Plugin, _) => {
            return Commands {
                usual: posix,
                windows: Some((field, powershell)),
            };
        }
        (Runner::WindowsField(_), _, System::Windows) => powershell,
        (Runner::Plain | Runner::WindowsField(_), _, _) => posix,
        (Runner::Extending, Launcher::ByName, _) => {
            // Windows PowerShell would drop double quotes, and an assignment needs none.
            let path = launcher.search_path().unwrap_or_default().replace('"', "");
            format!("{SINGLE_SHARED_START}{path} presence {arguments}{SINGLE_SHARED_END}")
        }
        (Runner::Extending, _, System::Windows) => {
            format!("{powershell_call}{SINGLE_POWERSHELL_END}")
        }
        (Runner::Extending, _, _) => format!("{SINGLE_POSIX_START}{posix_call}"),
    };
    Commands {
        usual,
        windows: None,
    }
}

fn in_either_shell(posix_line: &str, powershell_call: &str) -> String {
    format!(
        "{EITHER_START}{posix_line}{EITHER_MIDDLE}try {{ {powershell_call}{POWERSHELL_END}{EITHER_END}"
    )
}

fn double_quoted_for_sh(windows_path: &str) -> String {
    let escaped = windows_path
        .replace('\\', "/")
        .replace('$', r"\$")
        .replace('`', r"\`");
    format!("\"{}\"", escaped.replace('\'', r"$(printf \\047)"))
}

fn double_quoted_for_powershell(windows_path: &str) -> String {
    let escaped = windows_path.replace('`', "``").replace('$', "`$");
    format!("\"{}\"", escaped.replace('\'', "$([char]39)"))
}

/// Whether any version wrote this line, wherever the binary was then. A line that the user has
/// altered is not ours.
pub fn is_ours(launcher: &Launcher, client: Client, line: &str) -> bool {
    let Some((start, end)) = line.rsplit_once(&format!(" hook {}", client.name())) else {
        return false;
    };
    let program = start
        .trim_end_matches(['\'', '"'])
        .rsplit(['/', '\\', ' ', '\''])
        .next();
    if !matches!(program, Some("presence" | "presence.exe")) || matches!(launcher, Launcher::Plugin)
    {
        return line == commands(launcher, client).usual;
    }
    let is_single = [SINGLE_POWERSHELL_END, SINGLE_SHARED_END].contains(&end)
        || FORMER_SINGLE_ENDS.contains(&end)
        || (start.starts_with(SINGLE_POSIX_START) && end.is_empty());
    [POSIX_END, POWERSHELL_END].contains(&end.strip_suffix(EITHER_END).unwrap_or(end))
        || (is_single && client.hook_format().runner == Runner::Extending)
}

/// Whether one of our lines for `sh` starts the program by a path at which there is none any more.
pub fn has_lost_its_program(client: Client, line: &str) -> bool {
    let Some(word) = line.strip_suffix(&format!(" hook {}{POSIX_END}", client.name())) else {
        return false;
    };
    let path = word.trim_matches('\'').replace(r"'\''", "'");
    path.starts_with('/') && !Path::new(&path).exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_systems_line_is_recognised_on_any_other() {
        let installs = [
            (
                System::Windows,
                Launcher::Absolute(r"C:\Users\Ada O'Byron\presence.exe".into()),
            ),
            (
                System::MacOs,
                Launcher::Absolute("/Users/Ada O'Byron/presence".into()),
            ),
            (System::Windows, Launcher::ByName),
        ];
        for client in Client::all() {
            for (system, launcher) in &installs {
                let line = commands_on(*system, launcher, client).usual;
                assert!(is_ours(&Launcher::ByName, client, &line), "{line}");
            }
            assert!(!is_ours(
                &Launcher::ByName,
                client,
                &format!("presence hook {}", client.name())
            ));
        }
    }

    #[test]
    fn a_projects_lines_are_the_same_from_every_system() {
        for client in Client::all() {
            let [unix, windows] = [System::Linux, System::Windows]
                .map(|system| commands_on(system, &Launcher::ByName, client));
            assert_eq!(unix.usual, windows.usual);
            assert_eq!(unix.windows, windows.windows);
        }
    }

    #[test]
    fn a_windows_path_cannot_end_the_string_that_hides_it() {
        let launcher = Launcher::Absolute(r"C:\O'Byron $1 (x86)\presence.exe".into());
        let line = commands_on(System::Windows, &launcher, Client::named("claude").unwrap()).usual;
        assert!(
            line.contains(r#""C:/O$(printf \\047)Byron \$1 (x86)/presence.exe" hook"#),
            "{line}"
        );
        assert!(
            line.contains(r#"& "C:\O$([char]39)Byron `$1 (x86)\presence.exe" hook"#),
            "{line}"
        );
    }
}
