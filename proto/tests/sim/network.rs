//! Links as QUIC provides them. Each keeps its order, so loss delays a message or breaks the link,
//! and messages overtake each other only on different links or by git.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use presence_proto::identity::MachineKey;
use presence_proto::link::{Control, LinkEnd, LinkId, Message};
use presence_proto::room::Input;
use presence_proto::time::Timestamp;

use crate::host::{Endpoint, HostEvent, Pid};
use crate::world::{Event, MILLISECOND, SECOND, World};

/// When an end notices that nothing arrives any more.
const TIMEOUT: [Duration; 2] = [Duration::from_secs(8), Duration::from_secs(12)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Host(usize),
    Relay(usize),
}

pub enum Frame {
    /// The dialler learns that its link is up.
    Dialled(LinkEnd),
    Message(Bytes),
    /// All that the relay had sent has left.
    Flushed,
    Closed,
    TimedOut,
}

pub struct Pipe {
    sides: [Side; 2],
    severed: bool,
}

struct Side {
    end: End,
    open: bool,
    last_arrival: Timestamp,
}

impl Pipe {
    fn side(&mut self, end: End) -> &mut Side {
        &mut self.sides[usize::from(self.sides[1].end == end)]
    }

    fn other(&self, end: End) -> End {
        self.sides[usize::from(self.sides[0].end == end)].end
    }
}

impl World {
    pub fn reaches(&self, from: End, to: End) -> bool {
        let zone = |end| match end {
            End::Host(host) => self.is_awake(host).then_some(self.hosts[host].zone),
            End::Relay(relay) => self.relays[relay].zone(),
        };
        zone(from).is_some() && zone(from) == zone(to)
    }

    pub fn connect(&mut self, dialler: usize, acceptor: End, seen_as: LinkEnd) -> LinkId {
        let link = LinkId(self.fresh_id());
        let sides = [End::Host(dialler), acceptor].map(|end| Side {
            end,
            open: true,
            last_arrival: self.now,
        });
        self.tell(format_args!("{link:?} joins m{dialler} and {acceptor:?}"));
        self.pipes.insert(
            link,
            Pipe {
                sides,
                severed: false,
            },
        );
        self.send(link, acceptor, Frame::Dialled(seen_as));
        link
    }

    pub fn dial(
        &mut self,
        pid: Pid,
        from: Option<Endpoint>,
        key: MachineKey,
        addresses: &[SocketAddr],
    ) {
        let answers = |&index: &usize| {
            let host = &self.hosts[index];
            addresses.contains(&host.address)
                && host.settings.direct
                && host.endpoint().is_some_and(|endpoint| endpoint.key == key)
                && self.reaches(End::Host(pid.host), End::Host(index))
        };
        let from = from.filter(|_| from == self.hosts[pid.host].endpoint());
        match from.zip((0..self.hosts.len()).find(answers)) {
            Some((from, peer)) => {
                let link = self.connect(pid.host, End::Host(peer), LinkEnd::Direct(key));
                self.input(
                    peer,
                    Input::LinkUp {
                        link,
                        end: LinkEnd::Direct(from.key),
                        dialled: false,
                    },
                );
            }
            None => self.at(
                self.now + 5 * SECOND,
                Event::Host(pid, HostEvent::Input(Input::DialFailed(key))),
            ),
        }
    }

    pub fn send(&mut self, link: LinkId, from: End, frame: Frame) {
        let Some(to) = self.pipes.get(&link).map(|pipe| pipe.other(from)) else {
            return;
        };
        let slowest = if self.lossy && self.chance(0.2) {
            3 * SECOND
        } else {
            100 * MILLISECOND
        };
        let due = self.now + self.between(MILLISECOND, slowest);
        self.deliver(link, to, frame, due);
        if self.lossy && self.chance(0.02) {
            self.sever(link);
        }
    }

    fn deliver(&mut self, link: LinkId, to: End, frame: Frame, due: Timestamp) {
        let side = self.pipes.get_mut(&link).expect("a link").side(to);
        side.last_arrival = side.last_arrival.max(due);
        let when = side.last_arrival;
        self.at(when, Event::Arrive(link, to, frame));
    }

    /// What is on its way is lost, and each end finds out by itself.
    pub fn sever(&mut self, link: LinkId) {
        let Some(pipe) = self.pipes.get_mut(&link).filter(|pipe| !pipe.severed) else {
            return;
        };
        pipe.severed = true;
        for end in [pipe.sides[0].end, pipe.sides[1].end] {
            let timer_runs_from = match end {
                End::Host(host) => self.hosts[host].wakes_at.max(self.now),
                End::Relay(_) => self.now,
            };
            let due = timer_runs_from + self.between(TIMEOUT[0], TIMEOUT[1]);
            self.deliver(link, end, Frame::TimedOut, due);
        }
    }

    pub fn sever_unreachable(&mut self) {
        let is_cut = |pipe: &Pipe| !self.reaches(pipe.sides[0].end, pipe.sides[1].end);
        let cut: Vec<_> = self
            .pipes
            .iter()
            .filter(|(_, pipe)| is_cut(pipe))
            .map(|(&link, _)| link)
            .collect();
        cut.into_iter().for_each(|link| self.sever(link));
    }

    pub fn links_of(&self, end: End) -> Vec<LinkId> {
        let is_its = |pipe: &Pipe| pipe.sides.iter().any(|side| side.end == end && side.open);
        self.pipes
            .iter()
            .filter(|(_, pipe)| is_its(pipe))
            .map(|(&link, _)| link)
            .collect()
    }

    /// Without a word to the other ends.
    pub fn abandon_pipes(&mut self, end: End) {
        for link in self.links_of(end) {
            self.sever(link);
            self.shut(link, end);
        }
    }

    pub fn close_pipes(&mut self, end: End) {
        self.links_of(end)
            .into_iter()
            .for_each(|link| self.close(link, end));
    }

    pub fn close(&mut self, link: LinkId, end: End) {
        if self
            .pipes
            .get_mut(&link)
            .is_some_and(|pipe| pipe.side(end).open)
        {
            self.send(link, end, Frame::Closed);
            self.hang_up(link, end, SECOND / 4);
        }
    }

    /// Returns the other end.
    fn shut(&mut self, link: LinkId, end: End) -> End {
        let pipe = self.pipes.get_mut(&link).expect("a link");
        pipe.side(end).open = false;
        let other = pipe.other(end);
        if !pipe.side(other).open {
            self.pipes.remove(&link);
        }
        other
    }

    /// A host hears that the link is down, and dials a relay again after about `pause`.
    fn hang_up(&mut self, link: LinkId, end: End, pause: Duration) {
        let other = self.shut(link, end);
        let End::Host(host) = end else { return };
        let (pid, endpoint) = (self.process(host).pid, self.hosts[host].endpoint());
        self.at(
            self.now,
            Event::Host(pid, HostEvent::Input(Input::LinkDown(link))),
        );
        if let (End::Relay(relay), Some(endpoint)) = (other, endpoint) {
            self.after(
                pause / 2,
                pause,
                Event::Host(pid, HostEvent::DialRelay(endpoint, relay)),
            );
        }
    }

    pub fn arrive(&mut self, link: LinkId, to: End, frame: Frame) {
        let Some(pipe) = self.pipes.get_mut(&link) else {
            return;
        };
        let is_lost = pipe.severed && !matches!(frame, Frame::Dialled(_) | Frame::TimedOut);
        if is_lost || !pipe.side(to).open {
            return;
        }
        match (to, frame) {
            (End::Host(host), frame) if !self.is_awake(host) => {
                self.at(self.hosts[host].wakes_at, Event::Arrive(link, to, frame))
            }
            (End::Host(host), Frame::Dialled(end)) => self.input(
                host,
                Input::LinkUp {
                    link,
                    end,
                    dialled: true,
                },
            ),
            (End::Host(host), Frame::Message(bytes)) => match decode(&bytes) {
                Message::Control(Control::Refused(_)) => self.hang_up(link, to, 30 * SECOND),
                message => self.input(host, Input::Received { link, message }),
            },
            (End::Host(_), _) => self.hang_up(link, to, SECOND / 4),
            (End::Relay(relay), frame) => {
                if matches!(frame, Frame::Closed | Frame::TimedOut) {
                    self.shut(link, to);
                }
                self.relay_receives(relay, link, frame);
            }
        }
    }
}

pub fn decode(bytes: &Bytes) -> Message {
    Message::decode(bytes)
        .expect("a well-formed message")
        .0
        .expect("a message of this version")
}
