//! The `presence-relay` command: settings, logs and signals around [`Server`].

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser};
use presence_relay::Server;
use presence_relay::config::{Arguments, Config, LinkKind};
use tracing_subscriber::EnvFilter;

/// A delivery allocates several buffers, which the system's allocator is slow to find among many links.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// iroh warns about every client that vanishes, which is routine here.
const DEFAULT_LOG: &str = "error,presence_relay=info";
/// iroh reports the closing of its own transports as errors.
const DRAINING_LOG: &str = "presence_relay=info";

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match if arguments.man { print_man_page() } else { Config::load_with_only_link(arguments).and_then(run) }
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("presence-relay: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn print_man_page() -> anyhow::Result<()> {
    match clap_mangen::Man::new(Arguments::command()).render(&mut std::io::stdout()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        printed => Ok(printed?),
    }
}

#[tokio::main]
async fn run((config, only_link): (Config, Option<LinkKind>)) -> anyhow::Result<()> {
    let chosen_filter = std::env::var("PRESENCE_LOG").ok();
    let filter = EnvFilter::try_new(chosen_filter.as_deref().unwrap_or(DEFAULT_LOG))
        .context("PRESENCE_LOG is not a log filter, such as `debug`")?;
    let logs = tracing_subscriber::fmt().json().flatten_event(true).with_writer(std::io::stderr);
    let logs = logs.with_env_filter(filter).with_filter_reloading();
    let filter = logs.reload_handle();
    logs.init();

    #[cfg(unix)]
    raise_open_file_limit();
    let stop = stop_signal().context("cannot listen for signals")?;
    let token_hint = if config.token_file.is_some() { "PRESENCE_RELAY_TOKEN=<token> " } else { "" };
    let server = Server::start_with(config, only_link, |_| ()).await?;
    // A closed stdout is no reason to stop serving.
    let _ = writeln!(std::io::stdout(), "{token_hint}presence up --relay {}", server.url());
    let stop = async {
        stop.await;
        if chosen_filter.is_none() {
            // At worst the drain is logged more loudly.
            let _ = filter.reload(DRAINING_LOG);
        }
    };
    server.run_until(stop).await
}

/// Each light link takes a descriptor, and most systems start a program with 1,024 or fewer.
#[cfg(unix)]
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// macOS names no hard limit, and refuses more than this.
    const WITHOUT_HARD_LIMIT: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(WITHOUT_HARD_LIMIT);
    if limit.current.is_some_and(|current| current < wanted) {
        // If they do run out, the log says so then.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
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
