//! Puts the parts together, keeps their files fresh, and takes them down in order.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use presence_proto::relay::Input;
use presence_proto::relay::page::Page;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;
use tracing::{error, info};

use crate::admission::Admission;
use crate::config::Config;
use crate::health::Health;
use crate::http::{self, HttpServer, listen};
use crate::hub::Hub;
use crate::light::Light;
use crate::links::{Acceptor, MAX_EXPLAINED_REFUSALS};
use crate::metrics::Metrics;
use crate::scrape;
use crate::tls::Tls;
use crate::tokens::Tokens;

/// The token and certificate files are polled, which needs no signal and also sees a mounted secret
/// being swapped.
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);
/// This is well below the time that any supervisor waits for a process to stop.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// This many HTTP requests may be in progress however low the limits on links are, since a refused
/// node must get far enough to be told why.
const MIN_PENDING: usize = 256;

pub struct Server {
    url: String,
    hub: Arc<Hub>,
    links: TaskTracker,
    health: Health,
    _tasks: JoinSet<()>,
}

impl Server {
    /// Returns once it serves. `observer` sees every message from a greeted node, as the relay does.
    pub async fn start(
        mut config: Config,
        observer: impl Fn(&[u8]) + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let tokens = Tokens::load(config.token_file.take())?;
        let tls = config.tls.take().map(Tls::load).transpose()?;
        let metrics_listener = config
            .metrics
            .map(|address| listen(address, "--metrics"))
            .transpose()?;
        let listener = listen(config.listen, "--listen")?;
        let address = listener.local_addr()?;

        let metrics = Arc::new(Metrics::default());
        let health = Health::default();
        let hub = Hub::new(config.limits, metrics.clone(), health.clone());
        let links = TaskTracker::new();
        let acceptor = Arc::new(Acceptor {
            hub: hub.clone(),
            tokens: tokens.clone(),
            admission: Admission::new(config.max_links, config.max_connections_per_address),
            explanations: Semaphore::new(MAX_EXPLAINED_REFUSALS).into(),
            metrics: metrics.clone(),
            observer: Box::new(observer),
            links: links.clone(),
        });
        let light = Light::new(acceptor);
        let page = Page {
            light: light.key(),
            version: env!("CARGO_PKG_VERSION").into(),
            proves_token: true,
        };
        // Behind a proxy all connections come from one address, and only a request names another.
        let per_address = if config.behind_proxy {
            usize::MAX
        } else {
            config.max_connections_per_address.max(MIN_PENDING)
        };
        let http_server = HttpServer {
            pages: http::pages(&page, health.clone()),
            light,
            tls: tls.clone(),
            behind_proxy: config.behind_proxy,
            admission: Admission::new(config.max_links.max(MIN_PENDING), per_address),
            metrics: metrics.clone(),
        };

        let mut tasks = JoinSet::new();
        tasks.spawn(health.essential(http_server.accept(listener)));
        tasks.spawn(health.essential(hub.clone().keep_deadlines()));
        let metrics_address = metrics_listener
            .as_ref()
            .map(TcpListener::local_addr)
            .transpose()?;
        if let Some(listener) = metrics_listener {
            let registry = metrics.registry(config.max_links, config.limits.stored_bytes);
            let router = scrape::router(registry, hub.clone(), metrics.clone());
            tasks.spawn(health.essential(async {
                axum::serve(listener, router)
                    .await
                    .expect("it retries failed accepts")
            }));
        }
        let url = user_url(&config, address, tls.is_some());
        if tls.is_some() || matches!(*tokens, Tokens::File { .. }) {
            tasks.spawn(health.essential(keep_fresh(tokens, tls, metrics)));
        }
        let metrics = metrics_address.map(tracing::field::display);
        info!(listen = %address, metrics, url, version = env!("CARGO_PKG_VERSION"), "serving");
        Ok(Self {
            url,
            hub,
            links,
            health,
            _tasks: tasks,
        })
    }

    /// What users pass to `presence up --relay`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until `stop` or an internal failure, then drains. A failure calls for a new server.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let failed = tokio::select! {
            biased;
            () = self.health.failure() => true,
            () = stop => false,
        };
        self.drain().await;
        ensure!(
            !failed,
            "stopped after the panic above, which is a bug; start it again, and report the panic"
        );
        Ok(())
    }

    /// Delivers what it holds and closes every link, so that nodes move on at once.
    pub async fn drain(self) {
        info!("draining");
        self.health.begin_drain();
        self.hub.handle(Input::Drain);
        self.links.close();
        let _ = timeout(DRAIN_TIMEOUT, self.links.wait()).await;
        info!("stopped");
    }
}

fn user_url(config: &Config, bound: SocketAddr, https: bool) -> String {
    let scheme = if https { "https" } else { "http" };
    match &config.url {
        Some(url) => url.origin().ascii_serialization() + url.path().trim_end_matches('/'),
        None if bound.ip().is_unspecified() => format!("{scheme}://<this-host>:{}", bound.port()),
        None => format!("{scheme}://{bound}"),
    }
}

/// Rereads tokens and certificate. A file that stops loading is logged once.
async fn keep_fresh(tokens: Arc<Tokens>, tls: Option<Arc<Tls>>, metrics: Arc<Metrics>) {
    let mut failures = [None, None];
    loop {
        sleep(RELOAD_INTERVAL).await;
        let reloads = [
            ("tokens", tokens.reload()),
            (
                "certificate",
                tls.as_ref().map_or(Ok(false), |tls| tls.reload()),
            ),
        ];
        for ((file, reload), last_failure) in reloads.into_iter().zip(&mut failures) {
            let failure = reload.as_ref().err().map(|error| format!("{error:#}"));
            if let Ok(true) = reload {
                info!(file, "reloaded");
            } else if failure.is_some() && failure != *last_failure {
                error!(file, error = failure, "reload failed");
            }
            *last_failure = failure;
        }
        metrics
            .failing_reloads
            .set(failures.iter().flatten().count() as i64);
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use clap::Parser;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;
    use crate::config::Arguments;

    async fn health_of(server: &Server) -> String {
        let mut stream = TcpStream::connect(server.url().trim_start_matches("http://"))
            .await
            .unwrap();
        stream
            .write_all(b"GET /healthz HTTP/1.0\r\n\r\n")
            .await
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        response.split(' ').nth(1).unwrap().to_owned()
    }

    #[tokio::test]
    async fn a_panic_in_the_hub_or_an_essential_task_fails_the_health_check_and_ends_the_run() {
        for in_hub in [true, false] {
            let config = Config::load(Arguments::parse_from([
                "presence-relay",
                "--listen",
                "127.0.0.1:0",
            ]));
            let server = Server::start(config.unwrap(), |_| ()).await.unwrap();
            assert_eq!(health_of(&server).await, "200");
            let hub = server.hub.clone();
            let task = match in_hub {
                true => {
                    tokio::spawn(
                        async move { hub.inspect::<()>(|_| panic!("on purpose")).unwrap() },
                    )
                }
                false => tokio::spawn(server.health.essential(async { panic!("on purpose") })),
            };
            assert!(task.await.unwrap_err().is_panic());
            assert_eq!(health_of(&server).await, "503");
            assert!(
                server
                    .run_until(pending())
                    .await
                    .unwrap_err()
                    .to_string()
                    .contains("start it again")
            );
        }
    }
}
