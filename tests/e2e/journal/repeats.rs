//! A post whose daemon dies before it answers.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use presence_tests::World;

use super::*;

/// Takes the stopped daemon's place, and answers none of `count` requests. The last one waits for `then`.
fn hang_up_on(
    machine: &Machine,
    count: usize,
    then: impl FnOnce(&str) + Send,
) -> impl FnOnce() + Send {
    let socket = machine.home.join("state/daemon.sock");
    _ = fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket).unwrap();
    move || {
        let mut request = String::new();
        let mut last = None;
        for _ in 0..count {
            drop(last.take());
            let mut caller = BufReader::new(listener.accept().unwrap().0);
            request.clear();
            caller.read_line(&mut request).unwrap();
            last = Some(caller);
        }
        drop(listener);
        then(&request);
    }
}

#[test]
fn it_is_stored_once_however_often_the_dying_daemon_hangs_up() {
    let [desk] = World::default().team(["desk"], &[]);
    desk.stop_daemon();
    let store_and_die = |request: &str| {
        desk.ok(&["list"]);
        let mut daemon = UnixStream::connect(desk.home.join("state/daemon.sock")).unwrap();
        daemon.write_all(request.as_bytes()).unwrap();
        BufReader::new(daemon)
            .read_line(&mut String::new())
            .unwrap();
        assert_eq!(texts(desk.json(&["board"])), ["Once"]);
        desk.kill_daemon();
    };
    let dying = hang_up_on(&desk, 4, store_and_die);
    thread::scope(|scope| {
        scope.spawn(dying);
        post(&desk, &["say", "Once", "--session", "s"]);
    });
    assert_eq!(texts(desk.json(&["board"])), ["Once"]);
}

#[test]
fn if_no_daemon_ever_answers_the_user_is_told_to_look_first() {
    let [desk] = World::default().team(["desk"], &[]);
    desk.stop_daemon();
    let dying = hang_up_on(&desk, 11, |_| ());
    thread::scope(|scope| {
        scope.spawn(dying);
        desk.run(&["post", "say", "Once"])
            .fails_with(&["may have been posted", "presence board"]);
    });
}
