//! Counts connections, in all and by the address that they come from.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use presence_proto::relay::Refusal;

/// One subscriber owns a whole IPv6 /64.
const IPV6_SUBSCRIBER_MASK: u128 = u128::MAX << 64;

fn subscriber(ip: IpAddr) -> IpAddr {
    match ip.to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & IPV6_SUBSCRIBER_MASK).into(),
        ip => ip,
    }
}

pub struct Admission {
    max_total: usize,
    max_per_address: usize,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// One counted connection, until it is dropped.
pub struct Slot {
    admission: Arc<Admission>,
    address: IpAddr,
}

impl Admission {
    pub fn new(max_total: usize, max_per_address: usize) -> Arc<Self> {
        Arc::new(Self {
            max_total,
            max_per_address,
            counts: Mutex::default(),
        })
    }

    pub fn admit(self: &Arc<Self>, client: IpAddr) -> Result<Slot, Refusal> {
        let address = subscriber(client);
        let mut counts = self.counts.lock().expect("no holder panics");
        if counts.total >= self.max_total {
            return Err(Refusal::TooManyLinks(self.max_total));
        }
        let count = counts.by_address.entry(address).or_default();
        if *count >= self.max_per_address {
            return Err(Refusal::TooManyFromAddress(self.max_per_address));
        }
        *count += 1;
        counts.total += 1;
        Ok(Slot {
            admission: self.clone(),
            address,
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut counts = self.admission.counts.lock().expect("no holder panics");
        counts.total -= 1;
        let count = counts
            .by_address
            .get_mut(&self.address)
            .expect("counted when admitted");
        *count -= 1;
        if *count == 0 {
            counts.by_address.remove(&self.address);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_subscriber_is_one_address_until_its_connection_ends() {
        let admission = Admission::new(10, 1);
        let admit = |ip: &str| admission.admit(ip.parse().unwrap());
        for (first, same) in [
            ("2001:db8::1", "2001:db8::2"),
            ("192.0.2.1", "::ffff:192.0.2.1"),
        ] {
            let slot = admit(first).unwrap();
            assert_eq!(admit(same).err(), Some(Refusal::TooManyFromAddress(1)));
            assert!(admit("2001:db8:0:1::1").is_ok());
            drop(slot);
            assert!(admit(same).is_ok());
        }
    }
}
