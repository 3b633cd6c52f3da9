//! A reverse proxy for plain HTTP that passes only some paths, adds headers, and keeps what it sees.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::RelayProcess;

/// This is more than the usual HTTP libraries take by default.
const ADDED_HEADERS: usize = 150;

pub struct Gateway {
    pub url: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// What each end of each connection has sent.
    heard: Mutex<Vec<Vec<u8>>>,
    silent: AtomicBool,
}

impl Gateway {
    /// `route` gives the relay's path for that of a request. `None` is answered with a 404.
    pub fn start(relay: &RelayProcess, route: fn(&str) -> Option<&str>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let gateway = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            shared: Arc::default(),
        };
        let (upstream, shared) = (relay.address(), gateway.shared.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (upstream, shared) = (upstream.clone(), shared.clone());
                thread::spawn(move || serve(client, &upstream, route, &shared));
            }
        });
        gateway
    }

    /// From now on it passes nothing, and closes nothing.
    pub fn fall_silent(&self) {
        self.shared.silent.store(true, Ordering::Relaxed);
    }

    /// A node masks what it sends in a WebSocket, which hides nothing, so each mask is tried too.
    pub fn has_heard(&self, secret: &[u8]) -> bool {
        let is_secret = |window: &[u8]| {
            let mask: Vec<_> = window
                .iter()
                .zip(secret)
                .map(|(seen, plain)| seen ^ plain)
                .collect();
            mask[4..] == mask[..mask.len() - 4]
        };
        self.shared
            .heard
            .lock()
            .unwrap()
            .iter()
            .any(|stream| stream.windows(secret.len()).any(is_secret))
    }
}

fn serve(
    mut client: TcpStream,
    upstream: &str,
    route: fn(&str) -> Option<&str>,
    shared: &Shared,
) -> Option<()> {
    let head = read_until(&client, "\r\n\r\n")?;
    shared.heard.lock().unwrap().push(head.clone().into());
    let path = head.split([' ', '?']).nth(1)?;
    let Some(routed) = route(path) else {
        return client
            .write_all(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
            .ok();
    };
    let mut relay = TcpStream::connect(upstream).ok()?;
    let mut head = head.replacen(path, routed, 1);
    // A second request on this connection would not be routed.
    if !head.to_lowercase().contains("upgrade: websocket") {
        head = head.replacen("\r\n", "\r\nConnection: close\r\n", 1);
    }
    relay.write_all(head.as_bytes()).ok()?;
    let mut answer = read_until(&relay, "\r\n")?;
    answer.extend((0..ADDED_HEADERS).map(|number| format!("X-Gateway-{number}: passed\r\n")));
    if !shared.silent.load(Ordering::Relaxed) {
        client.write_all(answer.as_bytes()).ok()?;
    }
    thread::scope(|scope| {
        scope.spawn(|| copy(&client, &relay, shared));
        copy(&relay, &client, shared);
    });
    Some(())
}

fn read_until(mut stream: &TcpStream, end: &str) -> Option<String> {
    let mut text = String::new();
    while !text.ends_with(end) {
        let mut byte = [0];
        stream.read_exact(&mut byte).ok()?;
        text.push(byte[0].into());
    }
    Some(text)
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, Shared { heard, silent }: &Shared) {
    let stream = {
        let mut heard = heard.lock().unwrap();
        heard.push(Vec::new());
        heard.len() - 1
    };
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        heard.lock().unwrap()[stream].extend(&buffer[..length]);
        if !silent.load(Ordering::Relaxed) {
            _ = to.write_all(&buffer[..length]);
        }
    }
    if !silent.load(Ordering::Relaxed) {
        _ = to.shutdown(Shutdown::Both);
    }
}
