//! Tokens, on every kind of link.

use std::fs;

use super::support::{Client, PATHS, RelayProcess};

#[test]
fn only_a_current_token_admits_and_a_reload_needs_no_restart() {
    for (path_flags, path) in PATHS {
        let tokens = tempfile::NamedTempFile::new().unwrap();
        fs::write(&tokens, "old-secret\nkept-secret\n").unwrap();
        let relay = RelayProcess::on_path(path_flags, &["--token-file", tokens.path().to_str().unwrap()]);
        Client::start(&[&relay.url], None).assert_refused("asks for a token");
        Client::start(&[&relay.url], Some("new-secret")).assert_refused("does not accept this token");
        let [mut old, mut kept] =
            ["old-secret", "kept-secret"].map(|token| Client::linked(&relay.url, Some(token)));

        fs::write(&tokens, "kept-secret\nnew-secret\n").unwrap();
        old.assert_refused("does not accept this token");
        let new = Client::linked(&relay.url, Some("new-secret"));
        new.grant(&[kept.key()]);
        let link = kept.link;
        kept.await_message(|_| true);
        assert_eq!(kept.link, link, "{path}");
        assert!(!relay.log_text().contains("-secret"), "{path}");
    }
}

#[test]
fn a_token_file_that_breaks_keeps_the_door_as_it_was() {
    let tokens = tempfile::NamedTempFile::new().unwrap();
    fs::write(&tokens, "secret\n").unwrap();
    let relay = RelayProcess::start(&["--token-file", tokens.path().to_str().unwrap()]);
    fs::write(&tokens, "").unwrap();
    assert!(relay.logged("reload failed")["error"].as_str().unwrap().contains("holds no token"));
    relay.await_metric("failing_reloads", 1.0);
    Client::linked(&relay.url, Some("secret"));
    Client::start(&[&relay.url], None).assert_refused("asks for a token");

    fs::write(&tokens, "secret\n").unwrap();
    relay.await_metric("failing_reloads", 0.0);
}
