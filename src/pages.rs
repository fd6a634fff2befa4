//! Memory for large tables that are read at random.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const HUGE_PAGE: usize = 2 << 20;

/// A slice on huge pages, where the system has them. On small pages, most look-ups in a table of
/// megabytes also miss the translation cache.
#[derive(Debug)]
pub struct Pages<T> {
    map: MmapMut,
    length: usize,
    cells: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    pub fn zeroed(length: usize) -> Self {
        let bytes = length.checked_mul(size_of::<T>()).expect("out of memory");
        let large = bytes >= HUGE_PAGE / 4;
        let map = MmapMut::map_anon(if large {
            bytes.next_multiple_of(HUGE_PAGE)
        } else {
            bytes
        });
        let map = map.expect("out of memory");
        assert!(map.as_ptr().cast::<T>().is_aligned());
        // Only advice: without huge pages the table is just slower.
        #[cfg(target_os = "linux")]
        let _ = large.then(|| map.advise(memmap2::Advice::HugePage));
        Self {
            map,
            length,
            cells: PhantomData,
        }
    }
}

impl<T: Pod> From<&[T]> for Pages<T> {
    fn from(cells: &[T]) -> Self {
        let mut pages = Self::zeroed(cells.len());
        pages.copy_from_slice(cells);
        pages
    }
}

impl<T: Pod> Clone for Pages<T> {
    fn clone(&self) -> Self {
        Self::from(&self[..])
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `zeroed` checked the map's alignment and made it long enough, and any bytes are a
        // `Pod`. Checking both again on each look-up took 80 instructions a word.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.length) }
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[..self.length * size_of::<T>()])
    }
}

impl Serialize for Pages<u8> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Pages<u8> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::from)
    }
}
