//! A map from machines' keys, kept as a sorted list.
//!
//! Each link has two such maps, of about its team's size. B-trees would leave almost half of their
//! memory empty.

use crate::identity::MachineKey;

/// A full list grows by an eighth, instead of doubling.
const GROWTH_DIVISOR: usize = 8;
/// In a team of 64, nearly every key stands this close to where their first byte points.
const GUESS_MARGIN: usize = 8;

pub(super) struct ByKey<V>(Vec<(MachineKey, V)>);

impl<V> Default for ByKey<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V> ByKey<V> {
    pub(super) fn get(&self, key: MachineKey) -> Option<&V> {
        self.find(key).ok().map(|index| &self.0[index].1)
    }

    pub(super) fn keys(&self) -> impl ExactSizeIterator<Item = MachineKey> {
        self.0.iter().map(|(key, _)| *key)
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (MachineKey, &V)> {
        self.0.iter().map(|(key, value)| (*key, value))
    }

    pub(super) fn insert(&mut self, key: MachineKey, value: V) -> Option<V> {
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

    pub(super) fn remove(&mut self, key: MachineKey) -> Option<V> {
        let (_, value) = self.0.remove(self.find(key).ok()?);
        self.0.shrink_to(2 * self.0.len());
        Some(value)
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = (MachineKey, V)> {
        self.0.into_iter()
    }

    /// Keys are spread evenly, so a key's first byte tells roughly where it stands. Looking there
    /// first is faster than a binary search, which waits for memory at every step.
    fn find(&self, key: MachineKey) -> Result<usize, usize> {
        let guess = self.0.len() * usize::from(key.0[0]) / 256;
        let mut near = guess.saturating_sub(GUESS_MARGIN)..self.0.len().min(guess + GUESS_MARGIN);
        match near.find(|&index| self.0[index].0 == key) {
            Some(index) => Ok(index),
            None => self.0.binary_search_by(|(held, _)| held.cmp(&key)),
        }
    }
}
