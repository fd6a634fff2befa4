//! Look-up by hash. Model files hold these hashes, so they must never change.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wide::{u32x4, u32x8};

use crate::pages::Pages;

/// Hashes two values, in order.
#[inline]
pub fn mix(first: u64, second: u64) -> u64 {
    let product =
        u128::from(first ^ 0x9e37_79b9_7f4a_7c15) * u128::from(second ^ 0xc2b2_ae3d_27d4_eb4f);
    (product >> 64) as u64 ^ product as u64
}

/// Hashes a string of at most 16 bytes, given as a little-endian number.
#[inline]
pub fn hash_short(bytes: u128) -> u64 {
    mix(bytes as u64, (bytes >> 64) as u64)
}

#[inline]
pub fn hash(bytes: &[u8]) -> u64 {
    match short(bytes) {
        Some(number) => hash_short(number),
        None => rapidhash::v3::rapidhash_v3(bytes),
    }
}

/// Up to 16 bytes as a little-endian number. Overlapping loads beat a copy of unknown length.
#[inline(always)]
pub fn short(bytes: &[u8]) -> Option<u128> {
    let length = bytes.len();
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let spare = 16usize.checked_sub(length)? as u32;
        let high = u64::from_le_bytes(*high).unbounded_shr(8 * spare);
        Some(u128::from(u64::from_le_bytes(*low)) | u128::from(high) << 64)
    } else if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let [low, high] = [*low, *high].map(|quarter| u64::from(u32::from_le_bytes(quarter)));
        Some((low | high << (8 * (length - 4))).into())
    } else if length > 0 {
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        Some((byte(0) | byte(length / 2) | byte(length - 1)).into())
    } else {
        Some(0)
    }
}

/// For keys that are hashes already.
#[derive(Default)]
pub struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = mix(self.0, hash(bytes));
    }

    #[inline]
    fn write_u64(&mut self, key: u64) {
        self.0 = mix(self.0, key);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

pub type KeyMap<V> = HashMap<u64, V, BuildHasherDefault<Prehashed>>;

/// The 32 bits of a hash that a [`Table`] keeps. Never zero, which marks a free slot.
#[inline]
pub fn fingerprint(key: u64) -> u32 {
    ((key >> 32) as u32).max(1)
}

/// Starts to fetch the cache line at `value`.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    prefetch_address(std::ptr::from_ref(value).cast());
}

#[inline(always)]
fn prefetch_address(address: *const u8) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch changes nothing. The engine waits on memory
    // more than on anything else, and this lets a word's several misses overlap.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts to fetch every cache line of `value`.
#[inline(always)]
pub fn prefetch_whole<T: ?Sized>(value: &T) {
    let (first, bytes) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value));
    for offset in (0..bytes).step_by(64).chain(bytes.checked_sub(1)) {
        prefetch_address(first.wrapping_add(offset));
    }
}

const SLOTS: usize = 8;

/// One cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Bucket {
    prints: [u32; SLOTS],
    values: [u32; SLOTS],
}

/// An unchanging map from hashes to numbers, which nearly always answers from one cache line.
///
/// It keeps fingerprints only, so an absent key is found with a chance of `len` in 2^32.
#[derive(Clone, Debug)]
pub struct Table {
    buckets: Pages<Bucket>,
}

impl Table {
    /// Of two entries with one fingerprint, the first wins.
    pub fn new(entries: impl ExactSizeIterator<Item = (u32, u32)>) -> Self {
        let mut table = Self {
            buckets: Pages::zeroed(Self::buckets_for(entries.len())),
        };
        for (print, value) in entries {
            let mut at = table.home(print);
            loop {
                let bucket = &mut table.buckets[at];
                if let Some(slot) = bucket.prints.iter().position(|&p| p == 0 || p == print) {
                    if bucket.prints[slot] == 0 {
                        (bucket.prints[slot], bucket.values[slot]) = (print, value);
                    }
                    break;
                }
                at = (at + 1) % table.buckets.len();
            }
        }
        table
    }

    #[cfg(feature = "full")]
    pub fn from_keys(entries: impl IntoIterator<Item = (u64, u32)>) -> Self {
        let mut entries: Vec<_> = entries
            .into_iter()
            .map(|(k, v)| (fingerprint(k), v))
            .collect();
        entries.sort_unstable();
        Self::new(entries.into_iter())
    }

    /// One table in place of two: its values are this one's low byte, with the other's value above.
    pub fn beside(&self, other: &Self) -> Self {
        let key = |print: u32| u64::from(print) << 32;
        let own = self
            .entries()
            .filter(|&(print, _)| other.get(key(print)) == 0);
        let own = own.map(|(print, value)| (print, value & 0xff));
        let shared = other
            .entries()
            .map(|(print, value)| (print, self.get(key(print)) & 0xff | value << 8));
        Self::new(own.chain(shared).collect::<Vec<_>>().into_iter())
    }

    /// Half full: fuller ones spill into a second cache line, and emptier ones crowd the cache.
    fn buckets_for(entries: usize) -> usize {
        entries / (SLOTS / 2) + 1
    }

    /// Starts to fetch what [`Table::get`] will read.
    #[inline]
    pub fn prefetch(&self, key: u64) {
        prefetch(&self.buckets[self.home(fingerprint(key))]);
    }

    #[inline]
    fn home(&self, print: u32) -> usize {
        ((u64::from(print) * self.buckets.len() as u64) >> 32) as usize
    }

    /// The key's value, or zero if it is absent.
    #[inline(always)]
    pub fn get(&self, key: u64) -> u32 {
        let print = fingerprint(key);
        let mut at = self.home(print);
        loop {
            let bucket = &self.buckets[at];
            // No branch depends on which slot matches, or whether one does.
            let matches = u32x8::from(bucket.prints).simd_eq(u32x8::splat(print));
            let [low, high]: [u32x4; 2] = bytemuck::cast(matches & u32x8::from(bucket.values));
            let [low, high]: [u64; 2] = bytemuck::cast(low | high);
            let value = ((low | high) >> 32) as u32 | (low | high) as u32;
            if bucket.prints[SLOTS - 1] == 0 || value != 0 {
                return value;
            }
            at = (at + 1) % self.buckets.len();
        }
    }

    /// Fingerprints and values, in no order.
    pub fn entries(&self) -> impl Iterator<Item = (u32, u32)> {
        let slots = self
            .buckets
            .iter()
            .flat_map(|b| b.prints.into_iter().zip(b.values));
        slots.filter(|&(print, _)| print != 0)
    }
}

impl Default for Table {
    fn default() -> Self {
        Self::new(std::iter::empty())
    }
}

/// Stored as the steps between sorted fingerprints, which are short, and then the values.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_unstable();
        let mut last = 0;
        let step = |&(print, _): &(u32, u32)| print - std::mem::replace(&mut last, print);
        let steps: Vec<u32> = entries.iter().map(step).collect();
        let values: Vec<u32> = entries.iter().map(|entry| entry.1).collect();
        (steps, values).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (mut prints, values) = <(Vec<u32>, Vec<u32>)>::deserialize(deserializer)?;
        let mut last = 0u32;
        for step in &mut prints {
            last = last
                .checked_add(*step)
                .filter(|&print| print > last)
                .ok_or_else(|| serde::de::Error::custom("fingerprints out of order"))?;
            *step = last;
        }
        // Real hashes spread evenly. A crowd in one place would make building quadratic.
        let per_bucket = u64::from(u32::MAX) / Self::buckets_for(prints.len()) as u64;
        if prints
            .windows(256)
            .any(|run| u64::from(run[255] - run[0]) < 24 * per_bucket)
        {
            return Err(serde::de::Error::custom("fingerprints crowded"));
        }
        Ok(Self::new(prints.into_iter().zip(values)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_pinned() {
        let long = hash(b"llanfairpwllgwyngyll");
        assert_eq!(
            [hash(b"oslo"), long, mix(1, 2)],
            [
                15323851092836492171,
                13753124080462417846,
                10250113031998454389
            ]
        );
    }

    #[test]
    fn a_table_survives_storage() {
        let entries = (1..5000u32).map(|n| (fingerprint(mix(n.into(), 0)), n));
        let bytes = postcard::to_stdvec(&Table::new(entries)).unwrap();
        let table: Table = postcard::from_bytes(&bytes).unwrap();
        for n in 1..6000u32 {
            assert_eq!(table.get(mix(n.into(), 0)), if n < 5000 { n } else { 0 });
        }
    }
}
