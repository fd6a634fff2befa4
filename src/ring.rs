//! Storage for the recent part of a sequence that never ends.

use std::ops::{Index, IndexMut};

/// Rows of equal width, addressed by their position from the start of the stream.
///
/// Old rows are overwritten rather than dropped, so their buffers are reused.
#[derive(Clone, Debug)]
pub struct Ring<T> {
    cells: Vec<T>,
    width: usize,
    mask: usize,
}

impl<T: Clone + Default> Ring<T> {
    const FIRST_ROWS: usize = 8;

    pub fn new(width: usize) -> Self {
        Self {
            cells: vec![T::default(); Self::FIRST_ROWS * width],
            width,
            mask: Self::FIRST_ROWS - 1,
        }
    }

    /// Makes room for `rows` consecutive rows, keeping those held.
    #[inline]
    pub fn reserve(&mut self, rows: usize) {
        if rows > self.capacity() {
            self.grow(rows);
        }
    }

    #[cold]
    fn grow(&mut self, rows: usize) {
        while rows > self.capacity() {
            // With both halves equal, every position finds its row under the wider mask.
            self.cells.extend_from_within(..);
            self.mask = self.mask * 2 + 1;
        }
    }
}

impl<T> Ring<T> {
    #[inline]
    pub fn capacity(&self) -> usize {
        self.mask + 1
    }

    #[inline]
    pub fn row(&self, position: usize) -> &[T] {
        &self.cells[(position & self.mask) * self.width..][..self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, position: usize) -> &mut [T] {
        self.row_of_mut(self.width, position)
    }

    /// For a caller that has the ring's `width` as a constant.
    #[inline(always)]
    pub fn row_of_mut(&mut self, width: usize, position: usize) -> &mut [T] {
        &mut self.cells[(position & self.mask) * width..][..width]
    }
}

/// For rings of width 1. A mask made from the length spares the bounds check.
impl<T> Index<usize> for Ring<T> {
    type Output = T;

    #[inline]
    fn index(&self, position: usize) -> &T {
        &self.cells[position & (self.cells.len() - 1)]
    }
}

impl<T> IndexMut<usize> for Ring<T> {
    #[inline]
    fn index_mut(&mut self, position: usize) -> &mut T {
        let mask = self.cells.len() - 1;
        &mut self.cells[position & mask]
    }
}
