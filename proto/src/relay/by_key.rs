//! A map from machines' keys, kept as a sorted list.
//!
//! Each link has two of about its team's size. B-trees would leave almost half of their room empty.

use crate::identity::MachineKey;

/// It grows by this share, and not to twice its size.
const GROWTH_DIVISOR: usize = 8;

pub(super) struct ByKey<V>(Vec<(MachineKey, V)>);

impl<V> Default for ByKey<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V> ByKey<V> {
    pub fn get(&self, key: MachineKey) -> Option<&V> {
        self.find(key).ok().map(|index| &self.0[index].1)
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = MachineKey> {
        self.0.iter().map(|(key, _)| *key)
    }

    pub fn insert(&mut self, key: MachineKey, value: V) -> Option<V> {
        match self.find(key) {
            Ok(index) => Some(std::mem::replace(&mut self.0[index].1, value)),
            Err(index) => {
                if self.0.len() == self.0.capacity() {
                    self.0.reserve_exact(1 + self.0.len() / GROWTH_DIVISOR);
                }
                self.0.insert(index, (key, value));
                None
            }
        }
    }

    pub fn remove(&mut self, key: MachineKey) -> Option<V> {
        let (_, value) = self.0.remove(self.find(key).ok()?);
        self.0.shrink_to(2 * self.0.len());
        Some(value)
    }

    pub fn into_entries(self) -> impl Iterator<Item = (MachineKey, V)> {
        self.0.into_iter()
    }

    fn find(&self, key: MachineKey) -> Result<usize, usize> {
        // The same order as that of the bytes, but keys nearly always differ in the first number.
        let start = |key: &MachineKey| u64::from_be_bytes(*key.0.first_chunk().expect("a key is longer"));
        self.0.binary_search_by(|(held, _)| start(held).cmp(&start(&key)).then_with(|| held.cmp(&key)))
    }
}
