//! Settings by file, environment and flags, and what bad ones are answered with.

use std::fs;
use std::net::TcpListener;

use presence_tests::Ran;

use super::support::{Client, RelayProcess, relay_command};

#[test]
fn a_flag_outranks_the_environment_which_outranks_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("relay.toml");
    fs::write(
        &file,
        "listen = '127.0.0.1:0'\nmetrics = '127.0.0.1:0'\n[limits]\nlinks = 11\n",
    )
    .unwrap();
    let mut command = relay_command();
    assert_eq!(
        RelayProcess::spawn(command.arg("--config").arg(&file)).metric("links_limit"),
        11.0
    );
    assert_eq!(
        RelayProcess::spawn(command.env("PRESENCE_RELAY_MAX_LINKS", "22")).metric("links_limit"),
        22.0
    );
    assert_eq!(
        RelayProcess::spawn(command.arg("--max-links=33")).metric("links_limit"),
        33.0
    );
}

#[test]
fn files_saved_on_windows_read_like_clean_ones() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("relay.toml");
    fs::write(
        &file,
        "\u{feff}listen = '127.0.0.1:0' \r\n\r\n\ttoken_file='tokens'\r\n",
    )
    .unwrap();
    fs::write(
        folder.path().join("tokens"),
        "\u{feff}first \r\n\r\n# teams\r\n\tsecond # web\r\n",
    )
    .unwrap();
    let relay = RelayProcess::spawn(relay_command().arg("--config").arg(&file));
    assert_eq!(
        relay.banner,
        format!(
            "PRESENCE_RELAY_TOKEN=<token> presence up --relay {}\n",
            relay.url
        )
    );
    Client::linked(&relay.url, Some("first"));
    Client::linked(&relay.url, Some("second\r\n"));
    Client::start(&[&relay.url], Some("web")).assert_refused("does not accept this token");
}

#[test]
fn a_removed_setting_is_warned_of_wherever_it_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("relay.toml");
    fs::write(&file, "listen = '127.0.0.1:0'\nonly_link = 'quic'\n").unwrap();
    let mut command = relay_command();
    command
        .env("PRESENCE_RELAY_PUBLIC_ADDR", "0.0.0.0:1")
        .env("PRESENCE_RELAY_TOKEN", "a-nodes-secret");
    let relay = RelayProcess::spawn(command.args(["--tcp-only", "--config"]).arg(&file));
    Client::linked(&relay.url, None);
    let log = relay.log_text();
    for setting in ["only_link", "PRESENCE_RELAY_PUBLIC_ADDR", "--tcp-only"] {
        assert!(
            log.lines()
                .any(|line| line.contains("WARN") && line.contains(setting)),
            "{setting}: {log}"
        );
    }
    assert!(!log.contains("a-nodes-secret"), "{log}");
}

#[test]
fn a_misspelt_variable_for_the_token_file_is_an_error() {
    let ran = Ran::of(
        relay_command()
            .arg("--listen=127.0.0.1:0")
            .env("PRESENCE_RELAY_TOKENFILE", "tokens"),
    );
    assert_eq!(ran.code, Some(1));
    assert!(
        ran.stderr.contains("use PRESENCE_RELAY_TOKEN_FILE"),
        "{}",
        ran.stderr
    );
}

#[test]
fn the_man_page_names_the_flags() {
    let page = Ran::of(relay_command().arg("--man")).ok();
    assert!(
        page.contains(".TH presence-relay 1") && page.contains(r"\-\-token\-file"),
        "{page}"
    );
}

#[test]
fn bad_settings_are_named_with_their_remedy() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("typo.toml", "tokenfile = 'x'"),
        ("empty", "# none\n"),
        ("spaced", "ok\nsecret words\n"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let tcp_taken = format!("--listen {}", tcp.local_addr().unwrap());
    for (flags, cause, remedy) in [
        (
            "--config absent.toml",
            "cannot read absent.toml",
            "give --config",
        ),
        (
            "--config typo.toml",
            "unknown field `tokenfile`",
            "`token_file`",
        ),
        (
            "--token-file absent",
            "cannot read absent",
            "give --token-file",
        ),
        ("--token-file empty", "empty holds no token", "add one"),
        ("--token-file spaced", "line 2 of spaced", "without spaces"),
        (
            "--tls-cert empty",
            "needs a certificate and its key",
            "--tls-key",
        ),
        (
            "--tls-cert empty --tls-key empty",
            "no certificate in empty",
            "PEM",
        ),
        (
            "--url ftp://example.com",
            "cannot be a relay's",
            "https URL",
        ),
        (
            "--listen 0.0.0.0:0",
            "anyone who reaches 0.0.0.0:0",
            "--allow-anyone",
        ),
        (
            "--listen [::]:0",
            "anyone who reaches [::]:0",
            "--token-file",
        ),
        (
            "--listen 192.168.1.2:0 --allow-anyone=false",
            "without a token",
            "--allow-anyone",
        ),
        (
            "--listen 127.0.0.1:0 --behind-proxy",
            "anyone who reaches its proxy",
            "--allow-anyone",
        ),
        (
            "--token-file empty --allow-anyone",
            "admits all",
            "drop one",
        ),
        (&tcp_taken, "cannot listen on TCP", "free port"),
    ] {
        let output = relay_command()
            .current_dir(&folder)
            .args(flags.split(' '))
            .output()
            .unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), output.stdout.len()),
            (Some(1), 0),
            "{flags}: {stderr}"
        );
        assert!(stderr.starts_with("presence-relay: "), "{flags}: {stderr}");
        assert!(
            stderr.contains(cause) && stderr.contains(remedy) && !stderr.contains("secret"),
            "{flags}: {stderr}"
        );
    }
}
