//! The `presence-relay` command: settings, logs and signals around [`Server`].

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use presence_relay::Server;
use presence_relay::config::{Arguments, Config};
use tracing_subscriber::EnvFilter;

/// iroh warns about every client that vanishes, which is routine here.
const DEFAULT_LOG: &str = "error,presence_relay=info";

fn main() -> ExitCode {
    match Config::load(Arguments::parse()).and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("presence-relay: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn run(config: Config) -> anyhow::Result<()> {
    let filter = std::env::var("PRESENCE_LOG").unwrap_or_else(|_| DEFAULT_LOG.into());
    let filter = EnvFilter::try_new(filter).context("PRESENCE_LOG is not a log filter, such as `debug`")?;
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();

    let stop = stop_signal().context("cannot listen for signals")?;
    let token_hint = if config.token_file.is_some() { "PRESENCE_RELAY_TOKEN=<token> " } else { "" };
    let server = Server::start(config, |_| ()).await?;
    // A closed stdout is no reason to stop serving.
    let _ = writeln!(std::io::stdout(), "{token_hint}presence up --relay {}", server.url());
    stop.await;
    server.drain().await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
