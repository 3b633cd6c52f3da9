//! The `presence-relay` command: settings, logs and signals around [`Server`].

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser};
use presence_relay::Server;
use presence_relay::config::{Arguments, Config};
use tracing::warn;
use tracing_subscriber::EnvFilter;

/// A delivery allocates several buffers, which the system's allocator is slow to find among many links.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DEFAULT_LOG: &str = "error,presence_relay=info";

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = if arguments.man {
        print_man_page()
    } else {
        run(arguments)
    };
    match outcome {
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
async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let config = Config::load(arguments)?;
    let filter = EnvFilter::try_new(
        std::env::var("PRESENCE_LOG")
            .as_deref()
            .unwrap_or(DEFAULT_LOG),
    )
    .context("PRESENCE_LOG is not a log filter, such as `debug`")?;
    let logs = tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_writer(std::io::stderr);
    logs.with_env_filter(filter).init();
    for setting in &config.ignored {
        warn!(
            setting,
            "ignoring a setting that this version does not know; correct its spelling, or remove it"
        );
    }

    #[cfg(unix)]
    raise_open_file_limit();
    let stop = stop_signal().context("cannot listen for signals")?;
    let token_hint = if config.token_file.is_some() {
        "PRESENCE_RELAY_TOKEN=<token> "
    } else {
        ""
    };
    let server = Server::start(config, |_| ()).await?;
    // A closed stdout is no reason to stop serving.
    let _ = writeln!(
        std::io::stdout(),
        "{token_hint}presence up --relay {}",
        server.url()
    );
    server.run_until(stop).await
}

/// Each link takes a descriptor, and most systems start a program with 1,024 or fewer.
#[cfg(unix)]
fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// macOS names no hard limit, and refuses more than this.
    const WITHOUT_HARD_LIMIT: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(WITHOUT_HARD_LIMIT);
    if limit.current.is_some_and(|current| current < wanted) {
        // A failure is ignored, since the log will say so if descriptors do run out.
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                ..limit
            },
        );
    }
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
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
