//! `presence hook`: hands one event to the daemon, and never gets in the caller's way.

mod delivery;
pub mod timeouts;

use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, panic, thread};

use anyhow::{Context, Result};
use presence_proto::text::RepoPath;
use presence_repo::git::{Repository, SSH_AGENT};
use presence_system::{Process, now};

use self::delivery::{Delivery, IfAbsent};
use crate::agents::{self, AgentEvent, Client, Hook, Input, Reply};
use crate::api::client::Query;
use crate::api::{CommitVerdict, HookCall, request};
use crate::cli::hook::timeouts::Missed;
use crate::daemon::Surroundings;
use crate::install::{heard, plugin};
use crate::sessions::Caller;
use crate::settings;
use crate::settings::home::Home;

/// Leaves room, within 200 ms, to start and to exit.
const AGENT_TIMEOUT: Duration = Duration::from_millis(150);
/// For an action that another agent's work may depend on. The clients themselves wait at least 2 s.
const VERDICT_TIMEOUT: Duration = Duration::from_millis(1500);
/// A commit is rare and slow anyway.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(1);
/// For a commit in a checkout where an agent works. Git waits for ever.
const COMMIT_VERDICT_TIMEOUT: Duration = Duration::from_secs(5);
/// Milliseconds, for a machine so slow or busy that hooks would often give up.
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
    let millis = env::var(TIMEOUT_VARIABLE)
        .ok()
        .and_then(|text| text.trim().parse::<u32>().ok());
    millis.map_or(usual, |millis| Duration::from_millis(millis.into()))
}

/// `None` while there is nothing for a hook to do.
fn active_home() -> Option<Home> {
    Home::locate()
        .ok()
        .filter(|home| !settings::process_switched_off() && home.up_marker().exists())
}

fn agent_event(client: Client) -> Result<()> {
    let home = active_home();
    let reads_titles = home
        .as_ref()
        .is_some_and(|home| home.titles_marker().exists());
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

/// `None` if no answer came in time, or if another run of the hook asks in our place.
fn ask_daemon(home: &Home, client: Client, hook: &Hook) -> Option<Reply> {
    if env::args_os().any(|argument| argument == plugin::FLAG) {
        if plugin::is_redundant(home, client, &hook.event.cwd) {
            return None;
        }
    } else if hook.event.client == client {
        heard::note_run(home, client);
    }
    let timeout = timeout(AGENT_TIMEOUT);
    let call = HookCall {
        event: AgentEvent {
            deadline: now() + timeout,
            ..hook.event.clone()
        },
        began_at: now(),
        process: client_process(hook.event.client),
        ssh_agent: env::var(SSH_AGENT).ok(),
        pane: crate::sessions::tmux::Pane::current(),
    };
    let began = Instant::now();
    let query = || Query::new(call.clone());
    let mut delivery = Delivery::new(home, &query, IfAbsent::SpoolAndStart(&call));
    if let Some(reply) = delivery.answer_by(began + timeout / 3) {
        return Some(reply);
    }
    let mut deadline = began + timeout;
    let may_write = call.event.kind.may_write();
    let (done, is_kept) = mpsc::channel::<()>();
    if may_write {
        let surroundings = Surroundings::of(home, call.event.places()).unwrap_or_default();
        if surroundings.has_rivals_for(&call.event) {
            deadline = deadline.max(began + VERDICT_TIMEOUT);
        }
        let (home, action) = (home.clone(), call.event.kind.clone());
        thread::spawn(move || {
            surroundings.keep(&home, &action);
            drop(done);
        });
    } else {
        drop(done);
    }
    let reply = delivery.answer_by(deadline);
    if reply.is_none() {
        delivery.give_up();
        _ = is_kept.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        if Instant::now() >= deadline {
            _ = timeouts::record(
                home,
                if may_write {
                    Missed::Verdict
                } else {
                    Missed::News
                },
                now(),
            );
        }
    }
    reply
}

/// The process with which the session ends: the client, or else whatever runs hooks in its place.
fn client_process(client: Client) -> Option<Process> {
    let claimed = client
        .pid_variable()
        .and_then(|variable| env::var(variable).ok()?.parse::<u32>().ok());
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

/// The installed script turns anything on stdout into a refusal.
fn guard_commit() -> Result<()> {
    let Some(home) = active_home() else {
        return Ok(());
    };
    let repository = Repository::current()?;
    let has_agents = Surroundings::of(&home, [repository.root.clone()].into())
        .is_ok_and(|it| it.has_company(None));
    let caller = Caller::current(None);
    let staged = staged_paths()?;
    let query = || {
        Query::about(
            repository.clone(),
            request::Commit {
                caller: caller.clone(),
                staged: staged.clone(),
            },
        )
    };
    // With no agent in this checkout, nothing can be refused.
    let (if_absent, usual) = if has_agents {
        (IfAbsent::Start, COMMIT_VERDICT_TIMEOUT)
    } else {
        (IfAbsent::GiveUp, COMMIT_TIMEOUT)
    };
    let deadline = Instant::now() + timeout(usual);
    if let Some(CommitVerdict { refusal, advice }) =
        Delivery::new(&home, &query, if_absent).answer_by(deadline)
    {
        advice
            .iter()
            .try_for_each(|advice| writeln!(io::stderr(), "{advice}"))?;
        refusal
            .iter()
            .try_for_each(|refusal| writeln!(io::stdout(), "{refusal}"))?;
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
    let output = presence_repo::git::command::inherited()
        .args(arguments)
        .output()
        .context("cannot run git")?;
    Ok(String::from_utf8_lossy(&output.stdout)
        .split_terminator('\0')
        .map(RepoPath::from)
        .collect())
}
