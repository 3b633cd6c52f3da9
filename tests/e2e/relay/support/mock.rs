//! Relays inside the test's own process: the real one under observation, and one that a test scripts.

use std::net::Ipv4Addr;
use std::sync::Arc;

use clap::Parser;
use iroh::Endpoint;
use presence_link::endpoint::EndpointSpec;
use presence_link::wire::light::{self, Accepted};
use presence_link::wire::{ReadFrames, Stream, WriteFrames};
use presence_proto::light::RelaySecret;
use presence_proto::link::Control;
use presence_proto::relay::page::{self, Page};
use presence_relay::Server;
use presence_relay::config::{Arguments, Config};
use presence_tests::{Certificate, PATIENCE};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_websockets::ServerBuilder;

use super::Client;

pub fn observed_relay(observer: impl Fn(&[u8]) + Send + Sync + 'static) -> Server {
    let config = Config::load(Arguments::parse_from([
        "presence-relay",
        "--listen",
        "127.0.0.1:0",
    ]))
    .unwrap();
    Client::runtime()
        .block_on(Server::start(config, observer))
        .unwrap()
}

/// An endpoint on loopback with a new key, which does only what a test does with it.
pub fn bare_endpoint() -> Endpoint {
    let ip = Some(Ipv4Addr::LOCALHOST.into());
    let spec = EndpointSpec {
        secret: rand::random(),
        ip,
        port: 0,
        proxy: None,
        https: false,
    };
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
        Self::serving(proves_token, None)
    }

    /// As version 0.2.0.
    pub fn over_https(certificate: &Certificate) -> Self {
        let chain = vec![CertificateDer::from_pem_file(&certificate.cert).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&certificate.key).unwrap();
        let config = ServerConfig::builder_with_provider(iroh_relay::tls::default_provider());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        Self::serving(
            false,
            Some(Arc::new(config.with_single_cert(chain, key).unwrap()).into()),
        )
    }

    fn serving(proves_token: bool, tls: Option<TlsAcceptor>) -> Self {
        let secret = Arc::new(RelaySecret::generate(&mut rand::rng()));
        let page = Page {
            light: secret.key(),
            version: "0.2.0".into(),
            proves_token,
        };
        let listener = Client::runtime()
            .block_on(TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (made, links) = mpsc::unbounded_channel();
        Client::runtime().spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                if let Some(link) = serve(stream, tls.as_ref(), &page, &secret).await {
                    _ = made.send(link);
                }
            }
        });
        Self { url, links }
    }

    pub fn next_link(&mut self) -> MockLink {
        let link = Client::runtime()
            .block_on(async { tokio::time::timeout(PATIENCE, self.links.recv()).await });
        MockLink(link.expect("a node dials").unwrap())
    }
}

async fn serve(
    stream: TcpStream,
    tls: Option<&TlsAcceptor>,
    page: &Page,
    secret: &RelaySecret,
) -> Option<Accepted> {
    let stream: Box<dyn Stream> = match tls {
        Some(tls) => Box::new(tls.accept(stream).await.ok()?),
        None => Box::new(stream),
    };
    let mut stream = BufReader::new(stream);
    if stream
        .fill_buf()
        .await
        .ok()?
        .starts_with(format!("GET {}", page::PATH).as_bytes())
    {
        let response = format!(
            "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{}",
            page.encode()
        );
        stream.write_all(response.as_bytes()).await.ok()?;
        stream.shutdown().await.ok()?;
        return None;
    }
    let (_, socket) = ServerBuilder::new().accept(stream).await.ok()?;
    light::accept(Box::new(socket.into_inner()), secret)
        .await
        .ok()
}

/// The relay's end of a link, behind blocking calls.
pub struct MockLink(pub Accepted);

impl MockLink {
    pub fn hear(&mut self) -> Control {
        Client::runtime()
            .block_on(self.0.wire.reader.greeting())
            .unwrap()
    }

    pub fn say(&mut self, control: Control) {
        Client::runtime()
            .block_on(self.0.wire.writer.control(control))
            .unwrap();
    }
}
