//! What is particular to the light link: its secrecy, its way through proxies, and its watch for silence.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use presence_link::RelayStatus;
use presence_tests::World;
use tempfile::NamedTempFile;

use super::support::{Client, Gateway, RelayProcess};

const TOKEN: &str = "3f9a1c7e5b2d8046aa11";

fn token_file() -> (NamedTempFile, String) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, TOKEN).unwrap();
    let flag = format!("--token-file={}", file.path().display());
    (file, flag)
}

fn pair_up(one: &mut Client, other: &mut Client) {
    one.grant(&[other.key()]);
    other.grant(&[one.key()]);
    one.publish(1, 10_000);
    other.publish(1, 10_000);
    one.await_state(1);
    other.await_state(1);
}

#[test]
fn a_listener_on_plain_http_learns_no_token_key_or_record() {
    let (_file, flag) = token_file();
    let relay = RelayProcess::start(&[&flag]);
    let gateway = Gateway::start(&relay, |path| Some(path));
    let [mut one, mut other] = [(); 2].map(|()| Client::linked(&gateway.url, Some(TOKEN)));
    pair_up(&mut one, &mut other);
    assert_eq!(relay.links(), 2.0);
    assert!(gateway.has_heard(b"GET /link HTTP/1.1"));
    let record = one.state(1, 10_000);
    let signature: &[u8; 64] = record.as_bytes().last_chunk().unwrap();
    for secret in [
        TOKEN.as_bytes(),
        &one.key().0,
        one.key().to_string().as_bytes(),
        signature,
    ] {
        assert!(!gateway.has_heard(secret), "{}", secret.escape_ascii());
    }
}

#[test]
fn a_relay_is_found_under_a_path_of_a_proxy_that_adds_many_headers() {
    let relay = RelayProcess::start(&[]);
    let gateway = Gateway::start(&relay, |path| path.strip_prefix("/tools/presence"));
    let urls = [
        format!("{}/tools/presence", gateway.url),
        format!("{}/tools/presence/", gateway.url),
    ];
    let _linked = urls.map(|url| Client::linked(&url, None));
    assert_eq!(relay.links(), 2.0);
    let named = RelayProcess::start(&["--url=https://example.com/tools/presence/"]);
    assert_eq!(
        named.banner,
        "presence up --relay https://example.com/tools/presence\n"
    );
}

#[test]
fn a_path_without_a_relay_is_reported_and_nothing_else_on_its_host_is_asked() {
    let relay = RelayProcess::start(&[]);
    let gateway = Gateway::start(&relay, |path| Some(path));
    let status =
        Client::start(&[&format!("{}/presence", gateway.url)], Some(TOKEN)).await_status(|_| true);
    assert!(
        matches!(&status, RelayStatus::Unreachable(why) if why.contains("under that path")),
        "{status:?}"
    );
    assert!(!gateway.has_heard(b"GET /.well-known") && !gateway.has_heard(b"GET /ping HTTP"));
}

#[test]
fn a_handshake_that_breaks_off_is_counted() {
    let relay = RelayProcess::start(&[]);
    let mut stream = TcpStream::connect(relay.address()).unwrap();
    let upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a";
    write!(
        stream,
        "GET /link HTTP/1.1\r\nHost: relay\r\n{upgrade}\r\n\r\n"
    )
    .unwrap();
    stream.read_exact(&mut [0]).unwrap();
    drop(stream);
    relay.await_metric("failed_greetings_total", 1.0);
}

#[test]
fn a_node_says_why_when_a_proxy_bars_the_websocket() {
    let relay = RelayProcess::start(&[]);
    let gateway = Gateway::start(&relay, |path| Some(path).filter(|path| *path != "/link"));
    let desk = World::default().machine("desk");
    desk.up(&["--relay", &gateway.url, "--no-direct"]);
    assert!(
        desk.warns("it answers 404 Not Found")
            .contains("pass WebSocket upgrades of /link")
    );
}

#[cfg(target_os = "linux")]
fn udp_sockets(pid: u32) -> usize {
    let tables = ["udp", "udp6"]
        .map(|table| fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default());
    let inodes = tables.iter().flat_map(|table| {
        table
            .lines()
            .filter_map(|line| line.split_whitespace().nth(9))
    });
    let sockets: Vec<_> = inodes
        .map(|inode| std::path::PathBuf::from(format!("socket:[{inode}]")))
        .collect();
    let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    open.filter(|file| fs::read_link(file.path()).is_ok_and(|target| sockets.contains(&target)))
        .count()
}

#[test]
#[cfg(target_os = "linux")]
fn without_direct_links_neither_node_nor_relay_opens_a_udp_socket() {
    let world = World::default();
    let relay = RelayProcess::start(&[]);
    let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    laptop.announce("s", "light");
    desk.sees_via("light", "relay");
    let daemon = desk.daemon_pid().unwrap();
    assert_eq!([udp_sockets(daemon), udp_sockets(relay.pid())], [0, 0]);
    desk.up(&["--direct"]);
    presence_tests::eventually(
        "direct links have their endpoint",
        || udp_sockets(daemon),
        |sockets| *sockets > 0,
    );
}

#[test]
#[cfg(unix)]
fn silence_ends_a_link_at_either_end_and_idleness_does_not() {
    use std::thread::{scope, sleep};
    use std::time::Duration;

    use presence_proto::link::{Control, Message};
    use presence_tests::signal;

    /// Longer than either end bears silence.
    const IDLE: Duration = Duration::from_secs(12);
    scope(|scope| {
        scope.spawn(|| {
            let relay = RelayProcess::start(&[]);
            let [sender, mut reader] = Client::team(&relay.url);
            sleep(IDLE);
            sender.publish(1, 100);
            reader.await_state(1);
            assert!(!relay.log_text().contains("link down"));

            signal(relay.pid(), "STOP");
            reader.await_down();
        });
        let relay = RelayProcess::start(&[]);
        let gateway = Gateway::start(&relay, |path| Some(path));
        let [mut cut_off, mut peer] =
            [&gateway.url, &relay.url].map(|url| Client::linked(url, None));
        pair_up(&mut cut_off, &mut peer);
        gateway.fall_silent();
        peer.await_message(|message| {
            *message == Message::Control(Control::PeerDown(cut_off.key()))
        });
    });
}
