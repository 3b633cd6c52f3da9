//! Settings by file, environment and flags, and what bad ones are answered with.

use std::fs;
use std::net::{TcpListener, UdpSocket};

use presence_tests::Ran;

use super::support::{Client, RelayProcess, relay_command};

#[test]
fn a_flag_outranks_the_environment_which_outranks_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("relay.toml");
    fs::write(&file, "listen = '127.0.0.1:0'\nmetrics = '127.0.0.1:0'\n[limits]\nlinks = 11\n").unwrap();
    let mut command = relay_command();
    assert_eq!(RelayProcess::spawn(command.arg("--config").arg(&file)).metric("links_limit"), 11.0);
    assert_eq!(
        RelayProcess::spawn(command.env("PRESENCE_RELAY_MAX_LINKS", "22")).metric("links_limit"),
        22.0
    );
    assert_eq!(RelayProcess::spawn(command.arg("--max-links=33")).metric("links_limit"), 33.0);
}

#[test]
fn files_saved_on_windows_read_like_clean_ones() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("relay.toml");
    fs::write(&file, "\u{feff}listen = '127.0.0.1:0' \r\n\r\n\ttoken_file='tokens'\r\n").unwrap();
    fs::write(folder.path().join("tokens"), "\u{feff}first \r\n\r\n# teams\r\n\tsecond # web\r\n").unwrap();
    let relay = RelayProcess::spawn(relay_command().arg("--config").arg(&file));
    assert_eq!(relay.banner, format!("PRESENCE_RELAY_TOKEN=<token> presence up --relay {}\n", relay.url));
    Client::linked(&relay.url, Some("first"));
    Client::linked(&relay.url, Some("second\r\n"));
    Client::start(&[&relay.url], Some("web")).assert_refused("does not accept this token");
}

#[test]
fn the_public_address_is_printed_and_advertised() {
    let relay = RelayProcess::start(&["--public-addr", "192.0.2.7:4000"]);
    assert_eq!(relay.banner, "presence up --relay http://192.0.2.7:4000\n");
    assert!(relay.get("/.well-known/presence-relay").contains(r#""udp":{"ip":"192.0.2.7","port":4000}"#));
}

#[test]
fn the_man_page_names_the_flags() {
    let page = Ran::of(relay_command().arg("--man")).ok();
    assert!(page.contains(".TH presence-relay 1") && page.contains(r"\-\-token\-file"), "{page}");
}

#[test]
fn bad_settings_are_named_with_their_remedy() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("typo.toml", "tokenfile = 'x'"), ("empty", "# none\n"), ("spaced", "ok\nsecret words\n")]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [tcp_taken, udp_taken] =
        [tcp.local_addr(), udp.local_addr()].map(|taken| format!("--listen {}", taken.unwrap()));
    for (flags, cause, remedy) in [
        ("--config absent.toml", "cannot read absent.toml", "give --config"),
        ("--config typo.toml", "unknown field `tokenfile`", "`token_file`"),
        ("--token-file absent", "cannot read absent", "give --token-file"),
        ("--token-file empty", "empty holds no token", "add one"),
        ("--token-file spaced", "line 2 of spaced", "without spaces"),
        ("--tls-cert empty", "needs a certificate and its key", "--tls-key"),
        ("--tls-cert empty --tls-key empty", "no certificate in empty", "PEM"),
        ("--url ftp://example.com", "cannot be a relay's", "https URL"),
        ("--only-link light --public-addr 127.0.0.1:1", "offers none", "drop one"),
        ("--tcp-only --public-addr 127.0.0.1:1", "offers none", "drop one"),
        (&tcp_taken, "cannot listen on TCP", "free port"),
        (&udp_taken, "in use", "free port"),
    ] {
        let output = relay_command().current_dir(&folder).args(flags.split(' ')).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{flags}: {stderr}");
        assert!(stderr.starts_with("presence-relay: "), "{flags}: {stderr}");
        assert!(
            stderr.contains(cause) && stderr.contains(remedy) && !stderr.contains("secret"),
            "{flags}: {stderr}"
        );
    }
}
