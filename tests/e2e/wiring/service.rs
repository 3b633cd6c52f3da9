#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use presence_tests::{Machine, Ran, World, binary, eventually};

use super::{BINARY, Desk, succeeded};

const UNIT: &str = ".config/systemd/user/presence.service";

fn desk_with_systemctl() -> Desk {
    let desk = Desk::new();
    desk.script(
        "bin/systemctl",
        "#!/bin/sh\necho \"$@\" >>\"$HOME/calls\"\n",
    );
    desk
}

#[test]
fn the_unit_is_enabled_and_removed_again() {
    let desk = desk_with_systemctl();
    let preview = desk.run("service install --dry-run");
    assert!(
        preview.contains("+ExecStart=") && preview.contains("presence node stop\n"),
        "{preview}"
    );
    assert!(!desk.path("calls").exists() && !desk.path(UNIT).exists());

    desk.run("service install");
    assert!(desk.read(UNIT).contains("Restart=on-failure"));
    desk.run("service uninstall");
    assert!(!desk.path(UNIT).exists());
    assert_eq!(
        desk.run("service uninstall"),
        "The service is not installed.\n"
    );
    assert_eq!(
        desk.read("calls").replace("--user ", ""),
        "daemon-reload\nenable presence.service\nrestart presence.service\n\
         disable --now presence.service\ndaemon-reload\n"
    );
}

#[test]
fn the_unit_keeps_the_proxy_and_certificates_and_shows_nobody_the_password() {
    let desk = desk_with_systemctl();
    desk.run("service install");
    fs::set_permissions(desk.path(UNIT), fs::Permissions::from_mode(0o644)).unwrap();
    let variables = [
        ("https_proxy", "http://ada:hunter2@127.0.0.1:3128"),
        ("NO_PROXY", "corp.example"),
        ("SSL_CERT_FILE", "/etc/corp.pem"),
        ("GIT_SSL_CAINFO", "/etc/corp.pem"),
    ];
    let preview = succeeded(desk.presence("service install --dry-run").envs(variables));
    assert!(
        preview.contains("***@127.0.0.1:3128") && !preview.contains("hunter2"),
        "{preview}"
    );
    succeeded(desk.presence("service install").envs(variables));
    for (name, value) in variables {
        assert!(
            desk.read(UNIT).contains(&format!("{name}={value}")),
            "{name}"
        );
    }
    let mode = desk.path(UNIT).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn each_home_has_its_own_unit() {
    let desk = desk_with_systemctl();
    for home in ["one", "two"] {
        succeeded(
            desk.presence("service install")
                .env("PRESENCE_HOME", desk.path(home)),
        );
    }
    let units = fs::read_dir(desk.path(".config/systemd/user")).unwrap();
    let texts: Vec<String> = units
        .map(|unit| fs::read_to_string(unit.unwrap().path()).unwrap())
        .collect();
    for home in ["one", "two"] {
        let line = format!(
            "Environment=\"PRESENCE_HOME={}\"",
            desk.path(home).display()
        );
        assert_eq!(
            texts.iter().filter(|text| text.contains(&line)).count(),
            1,
            "{texts:?}"
        );
    }
}

#[test]
fn without_a_service_manager_nothing_is_written() {
    let desk = Desk::new();
    Ran::of(&mut desk.presence("service install"))
        .fails_with(&["`systemctl --user daemon-reload` failed", "on demand"]);
    assert!(!desk.path(UNIT).exists());
}

#[test]
fn a_running_daemon_is_stopped_before_the_service_starts() {
    let desk = Desk::new();
    desk.script(
        "bin/systemctl",
        "#!/bin/sh\n[ \"$2\" != restart ] || presence node status --json >\"$HOME/status\"\n",
    );
    symlink(desk.path(BINARY), desk.path("bin/presence")).unwrap();
    let machine = World::default().machine("desk");
    machine.up(&[]);
    assert!(machine.daemon_pid().is_some());
    succeeded(
        desk.presence("service install")
            .env("PRESENCE_HOME", &machine.home),
    );
    assert!(desk.read("status").contains(r#""running":false"#));
}

/// Runs one daemon at a time, as systemd does, and marks it with a variable.
const SUPERVISOR: &str = r#"#!/bin/sh
[ ! -e "$HOME/broken" ] || exit 1
case $2 in start | restart)
    SUPERVISED=yes flock --nonblock --close "$HOME/active" presence node run --service >/dev/null 2>&1 &
esac
"#;

fn is_supervised(machine: &Machine) -> bool {
    let environment =
        fs::read_to_string(format!("/proc/{}/environ", machine.daemon_pid().unwrap()));
    environment.unwrap().contains("SUPERVISED=yes")
}

#[test]
fn after_an_upgrade_the_daemon_is_the_services_again() {
    let desk = Desk::new();
    desk.script("programs/systemctl", SUPERVISOR);
    let mut machine = World::default().machine("desk");
    machine.set("HOME", desk.path("").display());
    machine.use_binaries(&desk.path("programs"));
    let install = |machine: &Machine| {
        succeeded(
            machine
                .command("install")
                .arg(binary("presence"))
                .arg(desk.path("programs")),
        );
    };
    install(&machine);
    machine.ok(&["service", "install"]);
    let before = eventually("the service runs", || machine.daemon_pid(), Option::is_some);
    machine.up(&[]);
    machine.announce("s", "Tidy up");
    assert!(machine.daemon_log().contains("started"));

    install(&machine);
    machine.sees("Tidy up");
    assert!(machine.daemon_pid() != before && is_supervised(&machine));

    machine.stop_daemon();
    desk.write("broken", "");
    machine.sees("Tidy up");
    assert!(!is_supervised(&machine) && machine.daemon_log().contains("runs unsupervised"));
}
