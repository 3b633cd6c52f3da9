//! `presence hook`: hands one event to the daemon, and never gets in the caller's way.

use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use anyhow::{Context, Result};
use presence_proto::text::RepoPath;
use serde::de::DeserializeOwned;

use crate::agents::{self, AgentEvent, Client, Hook, Input, Reply};
use crate::api::{CommitVerdict, HookCall, request};
use crate::client::{self, Connection, Query, START_POLL};
use crate::error::Kind;
use crate::git::SSH_AGENT;
use crate::home::Home;
use crate::platform::Process;
use crate::sessions::Caller;
use crate::timeouts::{self, Missed};
use crate::wiring::heard;
use crate::{now, settings, spool};

/// Leaves room, within 200 ms, to start and to exit.
const AGENT_TIMEOUT: Duration = Duration::from_millis(150);
/// A commit is rare and slow anyway, and a guard that gave up would let the mistake through.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(1);
/// Milliseconds, for a machine so slow or busy that those two would let much through unguarded.
const TIMEOUT_VARIABLE: &str = "PRESENCE_HOOK_TIMEOUT_MS";
/// The client runs a hook through at most a few shells and wrappers.
const CLIENT_DEPTH: usize = 4;
const WRAPPERS: &[&str] = &["env", "timeout", "nice", "nohup", "setsid", "xargs"];

pub fn run(client: &str) -> ExitCode {
    // Some clients read stderr as the answer.
    panic::set_hook(Box::new(|_| ()));
    _ = panic::catch_unwind(|| match client {
        "git" => guard_commit(),
        _ => Client::named(client).map_or(Ok(()), agent_event),
    });
    ExitCode::SUCCESS
}

fn timeout(usual: Duration) -> Duration {
    let millis = env::var(TIMEOUT_VARIABLE).ok().and_then(|text| text.trim().parse::<u32>().ok());
    millis.map_or(usual, |millis| Duration::from_millis(millis.into()))
}

/// `None` while there is nothing for a hook to do.
fn active_home() -> Option<Home> {
    Home::locate().ok().filter(|home| !settings::process_switched_off() && home.up_marker().exists())
}

fn agent_event(client: Client) -> Result<()> {
    let home = active_home();
    let reads_titles = home.as_ref().is_some_and(|home| home.titles_marker().exists());
    let mut input = io::stdin().lock();
    let Input { sender, hook } = agents::parse(client, &mut input, reads_titles);
    // All of it, even when it is not needed: a client may report a closed pipe as a failure.
    _ = io::copy(&mut input, &mut io::sink());
    let answer = home.zip(hook).and_then(|(home, hook)| {
        let reply = panic::catch_unwind(AssertUnwindSafe(|| ask_daemon(&home, client, &hook)));
        hook.render(&reply.ok()??)
    });
    if let Some(answer) = answer.as_deref().or(sender.neutral_answer()) {
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(())
}

/// `None` if no answer came in time.
fn ask_daemon(home: &Home, client: Client, hook: &Hook) -> Option<Reply> {
    if hook.event.client == client {
        heard::note_run(home, client);
    }
    let timeout = timeout(AGENT_TIMEOUT);
    let call = HookCall {
        event: AgentEvent { deadline: now() + timeout, ..hook.event.clone() },
        process: client_process(hook.event.client),
        ssh_agent: env::var(SSH_AGENT).ok(),
        pane: crate::tmux::Pane::current(),
    };
    let deadline = Instant::now() + timeout;
    let reply = deliver(home, &call, deadline);
    if reply.is_none() && Instant::now() >= deadline {
        let missed = if hook.event.kind.can_be_refused() { Missed::Verdict } else { Missed::News };
        _ = timeouts::record(home, missed, now());
    }
    reply
}

enum Attempt<T> {
    Answered(T),
    /// The daemon has the request, or will have when it wakes.
    Unanswered,
    Undelivered,
}

/// On a thread of its own, since even connecting can block on a daemon that hangs.
fn attempt<T: DeserializeOwned + Send + 'static>(
    home: &Home,
    query: Query<T>,
    deadline: Instant,
) -> Attempt<T> {
    let (progress, reports) = mpsc::channel();
    let home = home.clone();
    thread::spawn(move || {
        let mut connection = Connection::open(&home).ok()??;
        connection.send(&query).ok()?;
        progress.send(Attempt::Unanswered).ok()?;
        match connection.receive(&query).and_then(|answer| answer.parse()) {
            Ok(answer) => progress.send(Attempt::Answered(answer)).ok(),
            Err(error) if Kind::of(&error) == Kind::Departed => progress.send(Attempt::Undelivered).ok(),
            Err(_) => None,
        }
    });
    let mut outcome = Attempt::Undelivered;
    while let Ok(report) = reports.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        outcome = report;
    }
    outcome
}

fn deliver(home: &Home, call: &HookCall, deadline: Instant) -> Option<Reply> {
    let mut spooled = false;
    loop {
        match attempt(home, Query::new(call.clone()), deadline) {
            Attempt::Answered(reply) => return Some(reply),
            Attempt::Unanswered => return None,
            Attempt::Undelivered if !spooled => {
                _ = spool::put(home, call);
                client::start_daemon(home).ok()?;
                spooled = true;
            }
            Attempt::Undelivered if Instant::now() < deadline => thread::sleep(START_POLL),
            Attempt::Undelivered => return None,
        }
    }
}

/// The process with which the session ends: the client, or else whatever runs hooks in its place.
fn client_process(client: Client) -> Option<Process> {
    let claimed = client.pid_variable().and_then(|variable| env::var(variable).ok()?.parse::<u32>().ok());
    let mut stand_in = None;
    for ancestor in Process::ancestors().take(CLIENT_DEPTH) {
        if Some(ancestor.process.pid) == claimed {
            return Some(ancestor.process);
        }
        let words = ancestor.process.command_line();
        let runs_a_line = words
            .iter()
            .skip(1)
            .take(2)
            .any(|word| matches!(word.to_str(), Some("-c" | "-lc" | "/c" | "-Command")));
        let is_wrapper = WRAPPERS.contains(&ancestor.name.as_str())
            || (runs_a_line && !ancestor.name.starts_with("python"));
        if client.is_process(&ancestor.name, &words) {
            return Some(ancestor.process);
        } else if !is_wrapper && ancestor.process.pid != 1 {
            stand_in.get_or_insert(ancestor.process);
        }
    }
    stand_in
}

/// The installed script turns anything on stdout into a refusal. With no daemon, everything passes.
fn guard_commit() -> Result<()> {
    let Some(home) = active_home() else { return Ok(()) };
    let query = Query::here(request::Commit { caller: Caller::current(None), staged: staged_paths()? })?;
    let deadline = Instant::now() + timeout(COMMIT_TIMEOUT);
    if let Attempt::Answered(CommitVerdict { refusal, advice }) = attempt(&home, query, deadline) {
        advice.iter().try_for_each(|advice| writeln!(io::stderr(), "{advice}"))?;
        refusal.iter().try_for_each(|refusal| writeln!(io::stdout(), "{refusal}"))?;
    } else if Instant::now() >= deadline {
        timeouts::record(&home, Missed::Verdict, now())?;
    }
    Ok(())
}

/// With the hook's own environment, whose `GIT_INDEX_FILE` is what `commit -a` will commit.
fn staged_paths() -> Result<Vec<RepoPath>> {
    let arguments = [
        "diff",
        "--cached",
        "--name-only",
        "--no-renames",
        "--no-relative",
        "--ignore-submodules=none",
        "-z",
    ];
    let output = std::process::Command::new("git").args(arguments).output().context("cannot run git")?;
    Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(RepoPath::from).collect())
}
