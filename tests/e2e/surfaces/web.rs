use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use presence_tests::{Machine, PATIENCE, Running, World};

pub struct Web {
    pub process: Running,
    host: String,
    /// The token, between slashes.
    folder: String,
}

impl Web {
    pub fn start(machine: &Machine) -> Self {
        let process = Running::start(&mut machine.presence(&["web"]));
        let address = process.line();
        let rest = address.strip_prefix("http://").unwrap();
        let (host, folder) = rest.split_at(rest.find('/').unwrap());
        Self {
            host: host.into(),
            folder: folder.into(),
            process,
        }
    }

    pub fn address(&self) -> String {
        format!("http://{}{}", self.host, self.folder)
    }

    fn send(&self, request: &str, host: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(
            stream,
            "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        stream
    }
}

#[test]
fn only_the_token_at_a_loopback_name_is_served() {
    let desk = World::default().machine("desk");
    let (web, other) = (Web::start(&desk), Web::start(&desk));
    let (host, folder) = (&*web.host, &web.folder);
    assert!(host.starts_with("127.0.0.1:"), "{host}");
    let cases = [
        (format!("GET {folder}"), host, 200),
        (format!("GET {folder}main.js"), "localhost:8080", 200),
        (format!("GET {folder}../Cargo.toml"), host, 404),
        (format!("POST {folder}"), host, 405),
        ("GET /".into(), host, 403),
        ("GET /events".into(), host, 403),
        (format!("GET {}events", other.folder), host, 403),
        (format!("GET {}/events", &folder[..20]), host, 403),
        (format!("GET {folder}events"), "rebound.invalid", 403),
        (format!("GET {folder}"), "localhost.rebound.invalid", 403),
        (format!("GET {folder}"), "", 403),
    ];
    for (request, host, status) in cases {
        let mut response = String::new();
        web.send(&request, host)
            .read_to_string(&mut response)
            .unwrap();
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")),
            "{request} at {host}: {response}"
        );
        assert!(
            response.contains("content-security-policy: default-src 'none';"),
            "{response}"
        );
        assert!(!response.contains(folder), "{response}");
    }

    let taken = host.rsplit(':').next().unwrap();
    desk.run(&["web", "--port", taken])
        .fails_with(&["cannot listen", "--port"]);
}

#[test]
fn the_stream_starts_with_the_present_and_follows_changes() {
    let desk = World::default().machine("desk");
    desk.announce("s1", "the first task");
    let web = Web::start(&desk);
    let stream = BufReader::new(web.send(&format!("GET {}events", web.folder), &web.host));
    let mut events = stream
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.starts_with("data:"));
    assert!(events.next().unwrap().contains("the first task"));
    desk.announce("s1", "the second task");
    assert!(events.any(|event| event.contains("the second task")));
}
