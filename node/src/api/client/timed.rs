//! A connection that gives up on a daemon that hangs.
//!
//! A Unix socket has timeouts of its own. A Windows named pipe has none, so there each read or
//! write runs on another thread, for which the caller waits only so long.

use std::io::{self, Read, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use interprocess::local_socket::Stream;
use interprocess::local_socket::traits::Stream as _;
use presence_system::System;

/// A pipe takes one caller at a time, and the next waits until the daemon has accepted that one.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Timed {
    stream: Arc<Stream>,
    system: System,
    /// The time limit on each read or write, where the system cannot enforce it.
    our_limit: Option<Duration>,
}

impl Timed {
    pub fn open(
        system: System,
        connect: impl FnOnce() -> io::Result<Stream> + Send + 'static,
    ) -> io::Result<Self> {
        let stream = if system == System::Windows {
            within(CONNECT_TIMEOUT, connect)
        } else {
            connect()
        }?;
        Ok(Self {
            stream: Arc::new(stream),
            system,
            our_limit: None,
        })
    }

    /// After a step has timed out, the connection is of no further use.
    pub fn set_limit(&mut self, limit: Option<Duration>) {
        if self.system == System::Windows {
            self.our_limit = limit;
        } else {
            // macOS refuses both calls once the daemon has hung up. The next read or write says so.
            _ = self.stream.set_recv_timeout(limit);
            _ = self.stream.set_send_timeout(limit);
        }
    }
}

impl Read for Timed {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Some(limit) = self.our_limit else {
            return (&*self.stream).read(into);
        };
        let stream = self.stream.clone();
        let mut bytes = vec![0; into.len()];
        let (count, bytes) = within(limit, move || {
            let count = (&*stream).read(&mut bytes)?;
            Ok((count, bytes))
        })?;
        into[..count].copy_from_slice(&bytes[..count]);
        Ok(count)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(limit) = self.our_limit else {
            return (&*self.stream).write(bytes);
        };
        let stream = self.stream.clone();
        let bytes = bytes.to_vec();
        within(limit, move || {
            (&*stream).write_all(&bytes).map(|()| bytes.len())
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn is_timeout(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut
    )
}

/// Runs `step` on a thread, and waits at most `limit` for it. After a timeout the thread lives on
/// until the daemon wakes or either process ends.
fn within<T: Send + 'static>(
    limit: Duration,
    step: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, outcome) = mpsc::channel();
    thread::Builder::new().spawn(move || _ = sender.send(step()))?;
    outcome
        .recv_timeout(limit)
        .map_err(|_| io::ErrorKind::TimedOut)?
}

#[cfg(test)]
mod tests {
    use interprocess::local_socket::traits::Listener as _;
    use interprocess::local_socket::{GenericNamespaced, ListenerOptions, ToNsName};

    use super::*;

    /// Returns the caller's end and the daemon's end of one connection.
    fn connected(system: System, limit: Duration) -> (Timed, Stream) {
        let name = format!("presence-test-{}", rand::random::<u64>())
            .to_ns_name::<GenericNamespaced>()
            .unwrap();
        let listener = ListenerOptions::new()
            .name(name.clone())
            .create_sync()
            .unwrap();
        let mut timed = Timed::open(system, || Stream::connect(name)).unwrap();
        timed.set_limit(Some(limit));
        (timed, listener.accept().unwrap())
    }

    #[test]
    fn a_daemon_that_answers_is_heard_and_one_that_hangs_is_given_up() {
        for system in [System::NATIVE, System::Windows] {
            let (mut timed, mut daemon) = connected(system, Duration::from_secs(60));
            let mut heard = [0; 4];
            timed
                .write_all(b"ping")
                .and_then(|()| daemon.read_exact(&mut heard))
                .unwrap();
            assert_eq!(&heard, b"ping");
            daemon
                .write_all(b"pong")
                .and_then(|()| timed.read_exact(&mut heard))
                .unwrap();
            assert_eq!(&heard, b"pong");

            let (mut timed, _hung) = connected(system, Duration::from_millis(20));
            assert!(
                is_timeout(&timed.read(&mut heard).unwrap_err()),
                "{system:?}"
            );
            assert!(
                is_timeout(&timed.write_all(&vec![0; 16 << 20]).unwrap_err()),
                "{system:?}"
            );
        }
    }
}
