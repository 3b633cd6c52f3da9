//! A world's remote over HTTP: `git http-backend` behind basic authentication.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::thread;

use crate::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Everything needs the password.
    Private,
    /// Every answer is "forbidden", as from a rate limit or a proxy.
    Forbidden,
    /// No password is right.
    Locked,
    /// Accepts connections and says nothing.
    Hang,
}

struct State {
    policy: Policy,
    requests: usize,
    hanging: usize,
    stopped: bool,
}

pub struct HttpRemote {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl HttpRemote {
    pub const PASSWORD: &str = "s3cret-pw";
    /// The header for the user `ada` with that password.
    const AUTHORIZATION: &str = "Basic YWRhOnMzY3JldC1wdw==";

    pub fn serve(world: &World, policy: Policy) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State {
            policy,
            requests: 0,
            hanging: 0,
            stopped: false,
        }));
        let remote = Self {
            address: listener.local_addr().unwrap(),
            state: state.clone(),
        };
        let world = world.clone();
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !state.lock().unwrap().stopped)
            {
                let (world, state) = (world.clone(), state.clone());
                thread::spawn(move || answer(&world, &state, stream));
            }
        });
        remote
    }

    pub fn url(&self) -> String {
        format!("http://{}/remote.git", self.address)
    }

    pub fn url_with_password(&self) -> String {
        format!("http://ada:{}@{}/remote.git", Self::PASSWORD, self.address)
    }

    pub fn set_policy(&self, policy: Policy) {
        self.state.lock().unwrap().policy = policy;
    }

    pub fn requests(&self) -> usize {
        self.state.lock().unwrap().requests
    }

    /// Clients that still wait for an answer that will not come.
    pub fn hanging(&self) -> usize {
        self.state.lock().unwrap().hanging
    }
}

impl Drop for HttpRemote {
    fn drop(&mut self) {
        self.state.lock().unwrap().stopped = true;
        _ = TcpStream::connect(self.address);
    }
}

/// One request for each connection. Our pushes are too small for git to send them in chunks.
fn answer(world: &World, state: &Mutex<State>, mut stream: TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| {
        head.iter()
            .filter_map(|line| line.split_once(": "))
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    };
    let [method, target, _] = head
        .first()
        .map_or(Vec::new(), |line| line.split(' ').collect())[..]
    else {
        return Ok(());
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;

    let policy = {
        let mut state = state.lock().unwrap();
        state.requests += 1;
        state.policy
    };
    let has_password = header("authorization") == Some(HttpRemote::AUTHORIZATION);
    let allowed = match policy {
        Policy::Hang => {
            state.lock().unwrap().hanging += 1;
            _ = reader.read(&mut [0]);
            state.lock().unwrap().hanging -= 1;
            return Ok(());
        }
        Policy::Locked | Policy::Forbidden => false,
        Policy::Private => has_password,
    };
    if !allowed {
        let status = match policy {
            Policy::Forbidden => "403 Forbidden",
            _ => "401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"",
        };
        return write!(
            stream,
            "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        );
    }

    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut backend = world.command("git");
    backend
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", world.path(""))
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REMOTE_USER", "ada");
    backend.envs([
        ("REQUEST_METHOD", method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
    ]);
    for (variable, name) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ] {
        backend.envs(header(name).map(|value| (variable, value)));
    }
    let mut backend = backend
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    backend.stdin.take().unwrap().write_all(&body)?;
    let output = backend.wait_with_output()?.stdout;
    let status = if output.starts_with(b"Status: 404") {
        "404 Not Found"
    } else {
        "200 OK"
    };
    write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n")?;
    stream.write_all(&output)
}
