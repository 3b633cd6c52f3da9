//! Relays inside the test's own process: the real one under observation, and one that a test scripts.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};

use clap::Parser;
use iroh::Endpoint;
use presence_link::endpoint::{EndpointSpec, Sockets};
use presence_link::wire::Wire;
use presence_proto::identity::MachineKey;
use presence_proto::relay::page::{Page, Udp};
use presence_relay::Server;
use presence_relay::config::{Arguments, Config};

use super::Client;

pub fn observed_relay(observer: impl Fn(&[u8]) + Send + Sync + 'static) -> Server {
    let config = Config::load(Arguments::parse_from(["presence-relay", "--listen", "127.0.0.1:0"])).unwrap();
    Client::runtime().block_on(Server::start(config, observer)).unwrap()
}

/// An endpoint on loopback with a new key, which does only what a test does with it.
pub fn bare_endpoint() -> Endpoint {
    let sockets = Sockets::Only((Ipv4Addr::LOCALHOST, 0).into());
    let spec = EndpointSpec { secret: rand::random(), sockets, home: None, proxy: None, https: false };
    Client::runtime().block_on(spec.bind()).unwrap()
}

pub struct MockRelay {
    pub url: String,
    endpoint: Endpoint,
}

impl MockRelay {
    /// Its page names no version.
    pub fn start() -> Self {
        let endpoint = bare_endpoint();
        let udp = Some(Udp { ip: None, port: endpoint.bound_sockets()[0].port() });
        let page = serde_json::to_string(&Page { key: MachineKey(*endpoint.id().as_bytes()), udp }).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                _ = write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{page}");
            }
        });
        Self { url, endpoint }
    }

    /// The next link whose `Hello` has arrived, and its connection.
    pub async fn greeted(&self) -> (Wire, iroh::endpoint::Connection) {
        let connection = self.endpoint.accept().await.unwrap().await.unwrap();
        let mut wire = Wire::accept(connection.clone()).await.unwrap();
        wire.reader.greeting().await.unwrap();
        (wire, connection)
    }
}
