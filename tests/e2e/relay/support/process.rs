//! The real `presence-relay`, with its log and metrics at hand.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};

use presence_tests::{binary, eventually, signal};
use serde_json::Value;
use tempfile::NamedTempFile;

const LINKS: &str = "links{path=\"light\"}";

pub fn relay_command() -> Command {
    let mut command = Command::new(binary("presence-relay"));
    command.env_clear();
    command
}

pub struct RelayProcess {
    child: Child,
    log: NamedTempFile,
    /// The line that it printed for its users.
    pub banner: String,
    pub url: String,
}

impl RelayProcess {
    pub fn start(flags: &[&str]) -> Self {
        Self::start_at("127.0.0.1:0", flags)
    }

    pub fn start_at(address: &str, flags: &[&str]) -> Self {
        Self::spawn(
            relay_command()
                .args(["--listen", address, "--metrics", "127.0.0.1:0"])
                .args(flags),
        )
    }

    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let stderr = File::options().append(true).open(log.path()).unwrap();
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(stderr)
            .spawn()
            .unwrap();
        let mut banner = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut banner)
            .unwrap();
        let url = banner
            .split_whitespace()
            .last()
            .unwrap_or_default()
            .to_owned();
        let relay = Self {
            child,
            log,
            banner,
            url,
        };
        assert!(!relay.url.is_empty(), "the relay did not start");
        relay
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log_text(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    /// Waits for a log entry with this message.
    pub fn logged(&self, message: &str) -> Value {
        let find = || {
            let log = self.log_text();
            let mut entries = log
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok());
            entries.find(|entry| {
                entry["message"]
                    .as_str()
                    .is_some_and(|text| text.starts_with(message))
            })
        };
        eventually(&format!("{message:?} is logged"), find, Option::is_some).unwrap()
    }

    pub fn address(&self) -> String {
        self.logged("serving")["listen"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The whole response of the public port.
    pub fn get(&self, path: &str) -> String {
        http_get(&self.address(), path)
    }

    pub fn metrics(&self) -> String {
        http_get(
            self.logged("serving")["metrics"].as_str().unwrap(),
            "/metrics",
        )
    }

    /// The value of a series, such as `refusals_total{reason="token"}`.
    pub fn metric(&self, series: &str) -> f64 {
        let (metrics, prefix) = (self.metrics(), format!("presence_relay_{series} "));
        let value = metrics.lines().find_map(|line| line.strip_prefix(&prefix));
        value
            .unwrap_or_else(|| panic!("no {series} in {metrics}"))
            .parse()
            .unwrap()
    }

    pub fn await_metric(&self, series: &str, value: f64) {
        eventually(
            &format!("{series} is {value}"),
            || self.metric(series),
            |seen| *seen == value,
        );
    }

    pub fn links(&self) -> f64 {
        self.metric(LINKS)
    }

    pub fn await_links(&self, count: f64) {
        self.await_metric(LINKS, count);
    }

    /// Waits until two nodes have each been sent the other's grant and state.
    pub fn await_pair(&self) {
        eventually(
            "a pair is linked",
            || self.metric("records_delivered_total"),
            |sent| *sent >= 4.0,
        );
    }

    pub fn terminate(&mut self) -> ExitStatus {
        signal(self.child.id(), "TERM");
        eventually(
            "the relay exits",
            || self.child.try_wait().unwrap(),
            Option::is_some,
        )
        .unwrap()
    }
}

/// As `kill -9`.
impl Drop for RelayProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("relay log:\n{}", self.log_text());
        }
    }
}

fn http_get(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(
        stream,
        "GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n"
    )
    .unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}
