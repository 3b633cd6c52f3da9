//! Relays inside the test's own process: the real one under observation, and one that a test scripts.

use std::net::Ipv4Addr;
use std::sync::Arc;

use clap::Parser;
use iroh::Endpoint;
use presence_link::endpoint::EndpointSpec;
use presence_link::wire::light::{self, Accepted};
use presence_link::wire::{ReadFrames, WriteFrames};
use presence_proto::light::RelaySecret;
use presence_proto::link::Control;
use presence_proto::relay::page::{self, Page};
use presence_relay::Server;
use presence_relay::config::{Arguments, Config};
use presence_tests::PATIENCE;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_websockets::ServerBuilder;

use super::Client;

pub fn observed_relay(observer: impl Fn(&[u8]) + Send + Sync + 'static) -> Server {
    let config = Config::load(Arguments::parse_from(["presence-relay", "--listen", "127.0.0.1:0"])).unwrap();
    Client::runtime().block_on(Server::start(config, observer)).unwrap()
}

/// An endpoint on loopback with a new key, which does only what a test does with it.
pub fn bare_endpoint() -> Endpoint {
    let ip = Some(Ipv4Addr::LOCALHOST.into());
    let spec = EndpointSpec { secret: rand::random(), ip, port: 0, proxy: None, https: false };
    Client::runtime().block_on(spec.bind()).unwrap()
}

/// It serves a page and makes links. What is said on them is up to the test.
pub struct MockRelay {
    pub url: String,
    links: mpsc::UnboundedReceiver<Accepted>,
}

impl MockRelay {
    /// Its page is that of version 0.2.0, unless it `proves_token`.
    pub fn start(proves_token: bool) -> Self {
        let secret = Arc::new(RelaySecret::generate(&mut rand::rng()));
        let page = Page { light: secret.key(), version: "0.2.0".into(), proves_token };
        let listener = Client::runtime().block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (made, links) = mpsc::unbounded_channel();
        Client::runtime().spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                if let Some(link) = serve(stream, &page, &secret).await {
                    _ = made.send(link);
                }
            }
        });
        Self { url, links }
    }

    pub fn next_link(&mut self) -> MockLink {
        let link =
            Client::runtime().block_on(async { tokio::time::timeout(PATIENCE, self.links.recv()).await });
        MockLink(link.expect("a node dials").unwrap())
    }
}

async fn serve(mut stream: TcpStream, page: &Page, secret: &RelaySecret) -> Option<Accepted> {
    let mut head = [0; 4096];
    let length = stream.peek(&mut head).await.ok()?;
    if head[..length].starts_with(format!("GET {}", page::PATH).as_bytes()) {
        // With unread data, closing would discard the response.
        stream.try_read(&mut head).ok()?;
        let response = format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{}", page.encode());
        stream.write_all(response.as_bytes()).await.ok()?;
        return None;
    }
    let (_, socket) = ServerBuilder::new().accept(stream).await.ok()?;
    light::accept(Box::new(socket.into_inner()), secret).await.ok()
}

/// The relay's end of a link, behind blocking calls.
pub struct MockLink(pub Accepted);

impl MockLink {
    pub fn hear(&mut self) -> Control {
        Client::runtime().block_on(self.0.wire.reader.greeting()).unwrap()
    }

    pub fn say(&mut self, control: Control) {
        Client::runtime().block_on(self.0.wire.writer.control(control)).unwrap();
    }
}
