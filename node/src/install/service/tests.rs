//! Each system's service manager, with a stand-in that records what it is asked.

use super::*;

fn service(program: &str) -> Service {
    Service {
        name: "presence".into(),
        program: program.into(),
        environment: vec![("PRESENCE_HOME", r"/é <\b".into())],
    }
}

#[test]
fn each_format_escapes_its_own_special_characters() {
    let cases = [
        (
            Manager::Systemd,
            r#"node run --service' "/R&D 100%%/presence""#,
        ),
        (Manager::Systemd, r#"Environment="PRESENCE_HOME=/é <\\b""#),
        (
            Manager::Launchd,
            "<string>/R&amp;D 100%/presence</string><string>node</string>",
        ),
        (
            Manager::Launchd,
            r"<key>PRESENCE_HOME</key><string>/é &lt;\b</string>",
        ),
        (
            Manager::StartupFolder,
            "\"/R&D 100%%/presence\" node run --service\r\n",
        ),
        (Manager::StartupFolder, r#"set "PRESENCE_HOME=/é <\b""#),
    ];
    for (manager, expected) in cases {
        let definition = manager.definition(&service("/R&D 100%/presence"));
        assert!(
            definition.contains(expected),
            "{expected} is not in\n{definition}"
        );
    }
}

#[test]
fn each_manager_is_called_in_order_around_the_change_to_its_file() {
    let launchd = [
        "without: launchctl unload FILE",
        "with: presence node stop",
        "with: launchctl load -w FILE",
        "with: launchctl list presence",
        "with: launchctl unload FILE",
    ];
    let startup = [
        "with: presence node stop",
        "with: FILE",
        "with: presence node stop",
    ];
    for (manager, expected) in [
        (Manager::Launchd, &launchd[..]),
        (Manager::StartupFolder, &startup),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (file, mut calls) = (folder.path().join("definition"), Vec::new());
        for (action, dry_run) in [
            (Action::Install, true),
            (Action::Install, false),
            (Action::Uninstall, false),
        ] {
            let record = |call: &Call| {
                let line = call.line().replace(file.to_str().unwrap(), "FILE");
                calls.push(format!(
                    "{}: {}",
                    if file.exists() { "with" } else { "without" },
                    line.trim()
                ));
                Ok(())
            };
            let options = Options { dry_run };
            options
                .carry_out(
                    action,
                    manager,
                    &service("presence"),
                    &file,
                    &mut io::sink(),
                    record,
                )
                .unwrap();
        }
        assert_eq!(calls, expected, "{manager:?}");
        assert!(!file.exists());
    }
}

#[cfg(unix)]
#[test]
fn a_service_stands_only_for_its_own_program_and_home() {
    use super::handover::stands_for;
    let folder = tempfile::tempdir().unwrap();
    let [program, link, other] =
        ["program", r#"R&D <"100%"> $1 \b"#, "other"].map(|name| folder.path().join(name));
    [&program, &other]
        .iter()
        .for_each(|file| std::fs::write(file, "").unwrap());
    std::os::unix::fs::symlink(&program, &link).unwrap();
    let home = |path: Option<&str>| {
        [
            ("PRESENCE_HOME", path.map(str::to_owned)),
            ("XDG_DATA_HOME", None),
        ]
    };
    for manager in [Manager::Systemd, Manager::Launchd] {
        let definition = manager.definition(&service(link.to_str().unwrap()));
        assert!(
            stands_for(manager, &definition, &program, &home(Some(r"/é <\b"))),
            "{definition}"
        );
        for (program, path) in [
            (&other, Some(r"/é <\b")),
            (&program, Some("/é")),
            (&program, None),
        ] {
            assert!(
                !stands_for(manager, &definition, program, &home(path)),
                "{program:?} {path:?}"
            );
        }
    }
}
