//! The one place that builds an iroh endpoint, because iroh's defaults contact third parties.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use iroh::dns::DnsResolver;
use iroh::endpoint::{BindOpts, QuicTransportConfig, presets};
use iroh::{Endpoint, NetReportConfig, RelayMap, RelayMode, SecretKey};
use iroh_relay::tls::CaTlsConfig;
use presence_proto::link::{ALPN, MAX_MESSAGE_BYTES};
use url::Url;

use crate::wire::root_cause;

/// A link is dead after this much silence. QUIC counts from the first unanswered packet, so a
/// killed peer is noticed after 8 to 12 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(8);
const KEEP_ALIVE: Duration = Duration::from_secs(IDLE_TIMEOUT.as_secs() / 2);
/// What QUIC may buffer for one link in each direction: one message of the largest size.
const WINDOW_BYTES: u32 = MAX_MESSAGE_BYTES as u32;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error(
        "cannot bind UDP {address}: {cause}; choose an address of this machine and a free port"
    )]
    Bind { address: SocketAddr, cause: String },
    #[error(
        "cannot load the system's CA certificates: {0}; install them, or name a bundle in SSL_CERT_FILE"
    )]
    Certificates(String),
}

#[derive(Clone)]
pub struct EndpointSpec {
    pub secret: [u8; 32],
    /// The only address to bind. `None` binds every IPv4 address, and every IPv6 address if there
    /// are any.
    pub ip: Option<IpAddr>,
    pub port: u16,
    pub proxy: Option<Url>,
    /// Whether the endpoint will speak HTTPS. Only then are the system's CA certificates loaded.
    pub https: bool,
}

impl EndpointSpec {
    pub async fn bind(&self) -> Result<Endpoint, LinkError> {
        let mut net_report = NetReportConfig::default();
        net_report.captive_portal_check = false;
        let mut builder = Endpoint::builder(presets::Minimal)
            .secret_key(SecretKey::from_bytes(&self.secret))
            .alpns(vec![ALPN.to_vec()])
            .dns_resolver(
                DnsResolver::builder()
                    .with_system_defaults()
                    .disable_fallback()
                    .build(),
            )
            .net_report_config(net_report)
            .relay_mode(RelayMode::Custom(RelayMap::empty()))
            .transport_config(transport())
            .clear_ip_transports();
        if self.https {
            builder = builder.ca_tls_config(CaTlsConfig::system());
        }
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy_url(proxy.clone());
        }
        let address = SocketAddr::new(self.ip.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), self.port);
        builder = builder
            .bind_addr(address)
            .expect("the first address of its family");
        if self.ip.is_none() {
            builder = builder
                .bind_addr_with_opts(
                    (Ipv6Addr::UNSPECIFIED, self.port),
                    BindOpts::default().set_is_required(false),
                )
                .expect("the first address of its family");
        }
        builder.bind().await.map_err(|error| match error {
            iroh::endpoint::BindError::InvalidCaRootConfig { .. } => {
                LinkError::Certificates(root_cause(&error))
            }
            _ => LinkError::Bind {
                address,
                cause: root_cause(&error),
            },
        })
    }
}

fn transport() -> QuicTransportConfig {
    QuicTransportConfig::builder()
        .max_idle_timeout(Some(IDLE_TIMEOUT.try_into().expect("a few seconds fit")))
        .keep_alive_interval(KEEP_ALIVE)
        .max_concurrent_bidi_streams(1u8.into())
        .max_concurrent_uni_streams(0u8.into())
        .datagram_receive_buffer_size(None)
        .stream_receive_window(WINDOW_BYTES.into())
        .receive_window(WINDOW_BYTES.into())
        .send_window(WINDOW_BYTES.into())
        .build()
}
