//! A relay process around the real `Relay`.

use presence_proto::link::{LinkEnd, LinkId};
use presence_proto::relay::{Input, Limits, Output, Relay};
use presence_proto::time::Timestamp;

use crate::host::{Endpoint, HostEvent, Pid};
use crate::network::{End, Frame, decode};
use crate::world::{Event, SECOND, World};

pub struct RelayHost {
    pub zone: u8,
    limits: Limits,
    process: Option<Relay>,
    deadline: Option<Timestamp>,
}

impl RelayHost {
    pub fn new(limits: Limits) -> Self {
        Self {
            zone: 0,
            limits,
            process: Some(Relay::new(limits)),
            deadline: None,
        }
    }

    /// `None` while it is down.
    pub fn zone(&self) -> Option<u8> {
        self.process.as_ref().map(|_| self.zone)
    }

    pub fn start(&mut self) {
        self.process.get_or_insert_with(|| Relay::new(self.limits));
    }
}

impl World {
    pub fn dial_relay(&mut self, pid: Pid, from: Endpoint, relay: usize) {
        if self.reaches(End::Host(pid.host), End::Relay(relay)) {
            let link = self.connect(pid.host, End::Relay(relay), LinkEnd::Relay);
            self.relay_input(
                relay,
                Input::Up {
                    link,
                    key: from.key,
                },
            );
        } else {
            self.after(
                2 * SECOND,
                10 * SECOND,
                Event::Host(pid, HostEvent::DialRelay(from, relay)),
            );
        }
    }

    pub fn end_relay(&mut self, relay: usize, drain: bool) {
        if drain {
            self.relay_input(relay, Input::Drain);
        }
        self.relays[relay].process = None;
        self.abandon_pipes(End::Relay(relay));
    }

    pub fn relay_receives(&mut self, relay: usize, link: LinkId, frame: Frame) {
        let input = match frame {
            Frame::Message(bytes) => Input::Received {
                link,
                message: decode(&bytes),
            },
            Frame::Flushed => Input::Flushed { link },
            Frame::Closed | Frame::TimedOut => Input::Down { link },
            Frame::Dialled(_) => unreachable!("a relay dials nobody"),
        };
        self.relay_input(relay, input);
    }

    pub fn relay_deadline(&mut self, relay: usize) {
        if self.relays[relay]
            .deadline
            .take_if(|due| *due <= self.now)
            .is_some()
        {
            self.relay_input(relay, Input::Deadline);
        }
    }

    fn relay_input(&mut self, relay: usize, input: Input) {
        let (host, us) = (&mut self.relays[relay], End::Relay(relay));
        let Some(process) = &mut host.process else {
            return;
        };
        process.handle(input, self.now);
        let outputs: Vec<_> = std::iter::from_fn(|| process.poll_output()).collect();
        if let Some(due) = process
            .next_deadline()
            .filter(|&due| host.deadline != Some(due))
        {
            host.deadline = Some(due);
            self.at(due, Event::RelayDeadline(relay));
        }
        for output in outputs {
            match output {
                Output::Send { link, encoded } => self.send(link, us, Frame::Message(encoded)),
                Output::Flush { link } => self.after(
                    SECOND / 100,
                    SECOND / 4,
                    Event::Arrive(link, us, Frame::Flushed),
                ),
                Output::Close { link, .. } => self.close(link, us),
            }
        }
    }
}
