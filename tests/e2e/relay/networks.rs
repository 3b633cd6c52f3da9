//! Real nodes on the far side of TLS, proxies and tokens.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use presence_tests::{Certificate, Machine, Running, World, eventually};

use super::links::stock_relay;
use super::support::RelayProcess;

fn https_relay(certificate: &Certificate) -> RelayProcess {
    RelayProcess::start(&[
        "--tls-cert",
        &certificate.cert,
        "--tls-key",
        &certificate.key,
    ])
}

fn join(world: &World, label: &str, url: &str, environment: &[(&str, &str)]) -> Machine {
    let mut machine = world.machine(label);
    environment
        .iter()
        .for_each(|(name, value)| machine.set(name, value));
    machine.up(&["--relay", url, "--no-direct"]);
    machine
}

fn assert_delivers(world: &World, url: &str, environment: &[(&str, &str)], relay: &RelayProcess) {
    let [desk, laptop] = ["desk", "laptop"].map(|label| join(world, label, url, environment));
    laptop.announce("s1", "before");
    desk.sees_via("before", "relay");
    world.take_remote_away();
    laptop.announce("s1", "after");
    assert_eq!(desk.sees_via("after", "relay")["status"], "live");
    assert_eq!(relay.links(), 2.0);
}

/// Passes every request to `upstream`, whatever host it names, and reports each request's head.
fn connect_proxy(upstream: String) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (heads, received) = mpsc::channel();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Ok(mut server) = TcpStream::connect(&upstream) else {
                return;
            };
            _ = heads.send(head.join("\n"));
            _ = match head[0].starts_with("CONNECT") {
                true => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n"),
                false => write!(server, "{}\r\n\r\n", head.join("\r\n")),
            };
            for (mut from, mut to) in [
                (client.try_clone().unwrap(), server.try_clone().unwrap()),
                (server, client),
            ] {
                thread::spawn(move || {
                    _ = io::copy(&mut from, &mut to);
                    _ = to.shutdown(Shutdown::Both);
                });
            }
        }
    });
    (address, received)
}

#[test]
fn a_refused_node_says_why_and_links_once_it_has_the_token() {
    let world = World::default();
    fs::write(world.path("tokens"), "secret\n").unwrap();
    let relay = RelayProcess::start(&["--token-file", world.path("tokens").to_str().unwrap()]);
    let mut desk = join(&world, "desk", &relay.url, &[]);
    assert!(
        desk.warns("asks for a token")
            .contains("PRESENCE_RELAY_TOKEN")
    );
    desk.set("PRESENCE_RELAY_TOKEN", "secret");
    desk.up(&[]);
    relay.await_links(1.0);
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "only Linux takes a CA from SSL_CERT_FILE"
)]
fn a_renewed_certificate_is_served_without_a_restart() {
    let world = World::default();
    let relay = https_relay(&Certificate::issue(&world, "old", "127.0.0.1"));
    let old_ca = world.path("old.pem").display().to_string();
    let _linked_before = join(&world, "early", &relay.url, &[("SSL_CERT_FILE", &old_ca)]);
    relay.await_links(1.0);

    let renewed = Certificate::issue(&world, "new", "127.0.0.1");
    relay.logged("reloaded");
    join(
        &world,
        "distrustful",
        &relay.url,
        &[("SSL_CERT_FILE", &old_ca)],
    )
    .warns("add the issuer");
    join(&world, "plain", &relay.url.replace("https:", "http:"), &[]).warns("begin with https://");
    let _linked_after = join(
        &world,
        "late",
        &relay.url,
        &[("SSL_CERT_FILE", &renewed.ca)],
    );
    relay.await_links(2.0);
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "only Linux takes a CA from SSL_CERT_FILE"
)]
fn nodes_link_through_a_connect_proxy_with_a_company_ca() {
    let world = World::default();
    // Only the proxy knows this name.
    let certificate = Certificate::issue(&world, "company", "relay.test");
    let relay = https_relay(&certificate);
    let (proxy, heads) = connect_proxy(relay.address());
    let proxy = format!("http://user:pass@{proxy}");
    let environment = [("HTTPS_PROXY", &*proxy), ("SSL_CERT_FILE", &certificate.ca)];
    assert_delivers(&world, "https://relay.test", &environment, &relay);
    for head in [heads.recv().unwrap()].into_iter().chain(heads.try_iter()) {
        assert!(
            head.starts_with("CONNECT relay.test:443") && head.contains("Basic dXNlcjpwYXNz"),
            "{head}"
        );
    }
}

#[test]
fn a_light_link_over_plain_http_asks_its_proxy_to_connect() {
    let (world, relay) = (World::default(), RelayProcess::start(&[]));
    let (proxy, heads) = connect_proxy(relay.address());
    assert_delivers(
        &world,
        "http://relay.test",
        &[("HTTP_PROXY", &proxy)],
        &relay,
    );
    assert!(
        heads
            .try_iter()
            .any(|head| head.starts_with("CONNECT relay.test:80 "))
    );
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
}

fn await_listener(address: SocketAddr) {
    eventually(
        "the proxy listens",
        || TcpStream::connect(address).is_ok(),
        |listens| *listens,
    );
}

#[test]
#[ignore = "needs caddy on PATH"]
fn nodes_link_through_caddy_with_the_shipped_caddyfile_and_under_a_path() {
    for prefix in ["", "/presence"] {
        let world = World::default();
        let relay = RelayProcess::start(&["--behind-proxy", "--allow-anyone"]);
        let Certificate { ca, cert, key } = Certificate::issue(&world, "company", "127.0.0.1");
        let shipped = "reverse_proxy {$RELAY_UPSTREAM:relay:3340}";
        let route = if prefix.is_empty() {
            shipped.into()
        } else {
            format!("handle_path {prefix}/* {{\n{shipped}\n}}")
        };
        // Caddy stays on loopback, and asks no authority for a certificate.
        let caddyfile = include_str!("../../../ops/compose/Caddyfile")
            .replace(
                "admin off",
                "admin off\nauto_https off\ndefault_bind 127.0.0.1",
            )
            .replace(shipped, &format!("tls {cert} {key}\n{route}"));
        fs::write(world.path("Caddyfile"), caddyfile).unwrap();
        let address = free_address();
        let url = format!("https://{address}");
        let mut caddy = world.command("caddy");
        let _caddy = Running::start(
            caddy
                .arg("run")
                .env("RELAY_HOST", &url)
                .env("RELAY_UPSTREAM", relay.address()),
        );
        await_listener(address);
        assert_delivers(
            &world,
            &format!("{url}{prefix}"),
            &[("SSL_CERT_FILE", &ca)],
            &relay,
        );
    }
}

#[test]
#[ignore = "needs nginx on PATH"]
fn nodes_link_through_nginx_under_a_path_with_the_shipped_file() {
    let (world, relay) = (
        World::default(),
        RelayProcess::start(&["--behind-proxy", "--allow-anyone"]),
    );
    let Certificate { ca, cert, key } = Certificate::issue(&world, "company", "127.0.0.1");
    let location = include_str!("../../../ops/nginx/presence-relay.conf")
        .replace("127.0.0.1:3340", &relay.address());
    let address = free_address();
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|it| format!("{it}_temp_path scratch;"))
        .concat();
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; {scratch}
           server {{ listen {address} ssl; ssl_certificate {cert}; ssl_certificate_key {key};\n{location} }} }}"
    );
    fs::write(world.path("nginx.conf"), settings).unwrap();
    let mut nginx = world.command("nginx");
    let _nginx = Running::start(
        nginx
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(world.path("")),
    );
    await_listener(address);
    let url = format!("https://{address}/presence");
    assert_delivers(&world, &url, &[("SSL_CERT_FILE", &ca)], &relay);
}

#[test]
fn a_stock_iroh_relay_works_as_the_url() {
    let world = World::default();
    let relay = stock_relay((Ipv4Addr::LOCALHOST, 0).into());
    let url = format!("http://{}", relay.http_addr().unwrap());
    // One address family each, so that no UDP packet can pass between them.
    let [desk, laptop] = [("desk", "127.0.0.1"), ("laptop", "::1")].map(|(label, ip)| {
        let mut machine = world.machine(label);
        machine.set("PRESENCE_BIND", ip);
        machine.up(&["--relay", &url]);
        machine
    });
    laptop.announce("s1", "through a stock relay");
    desk.sync();
    assert_eq!(
        desk.sees_via("through a stock relay", "direct")["status"],
        "live"
    );
}
