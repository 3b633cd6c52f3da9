//! The daemon's socket on Windows: a named pipe.
//!
//! Every user can list the names of pipes, and take one that is free. So each daemon draws a new name and
//! notes it in its private folder, and a caller talks only to the process that the note names.

use std::path::Path;
use std::{fs, io};

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::traits::{Stream as _, StreamCommon as _};
use interprocess::local_socket::{GenericNamespaced, ListenerOptions, Stream, ToNsName};
use serde::{Deserialize, Serialize};

use super::Process;

#[derive(Serialize, Deserialize)]
struct Note {
    name: String,
    server: Process,
}

/// Listening fails if the name is taken, since interprocess asks for the first instance of the pipe.
pub fn listen(note: &Path, options: ListenerOptions<'static>) -> io::Result<Listener> {
    let name = format!("presence-{:032x}", rand::random::<u128>());
    let listener = options
        .name(name.clone().to_ns_name::<GenericNamespaced>()?)
        .create_tokio()?;
    let server = Process::find(std::process::id()).ok_or(io::ErrorKind::NotFound)?;
    fs::write(note, serde_json::to_vec(&Note { name, server })?)?;
    Ok(listener)
}

/// A note that is half written, or a pipe that another process has taken since, counts as no daemon.
pub fn connect(note: &Path) -> io::Result<Stream> {
    let absent = || io::Error::from(io::ErrorKind::NotFound);
    let note: Option<Note> = serde_json::from_slice(&fs::read(note)?).ok();
    let Note { name, server } = note
        .filter(|note| note.server.is_running())
        .ok_or_else(absent)?;
    let stream = Stream::connect(name.to_ns_name::<GenericNamespaced>()?)?;
    let is_server = stream.peer_creds()?.pid().map(i64::from) == Some(server.pid.into());
    if is_server { Ok(stream) } else { Err(absent()) }
}

/// On Linux, abstract sockets stand in for pipes. They too have names that anyone can take.
#[cfg(test)]
mod tests {
    use interprocess::local_socket::traits::tokio::Listener as _;

    use super::*;

    #[tokio::test]
    async fn a_caller_reaches_only_the_process_that_noted_the_name() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("note");
        let read = || serde_json::from_slice::<Note>(&fs::read(&file).unwrap()).unwrap();
        let is_absent =
            || connect(&file).is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        assert!(is_absent());
        drop(listen(&file, ListenerOptions::new()).unwrap());
        let earlier = read();
        let listener = listen(&file, ListenerOptions::new()).unwrap();
        let _caller = connect(&file).unwrap();
        // On Windows the next caller waits until this one has been accepted.
        listener.accept().await.unwrap();
        let Note { name, server } = read();
        assert_ne!(name, earlier.name);

        let with_our_pid = Process {
            started: server.started + 1,
            ..server
        };
        let running_elsewhere = Process::ancestors().next().unwrap().process;
        for server in [with_our_pid, running_elsewhere] {
            fs::write(
                &file,
                serde_json::to_vec(&Note {
                    name: name.clone(),
                    server,
                })
                .unwrap(),
            )
            .unwrap();
            assert!(is_absent(), "{server:?}");
        }
        fs::write(&file, "{").unwrap();
        assert!(is_absent());
    }
}
