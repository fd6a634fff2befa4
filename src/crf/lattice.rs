//! A Viterbi lattice that grows a column at a time.

use wide::i16x8;

use super::{ALIVE, DEAD, Label, Lanes, Score, Transitions, chunks, labels_in, unrolled};
use crate::ring::Ring;

/// The end of a path that may still turn out best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Survivor {
    pub label: Label,
    /// Relative to the best path, so that scores stay small on a stream that never ends.
    pub score: Score,
}

/// Eight labels of the next column.
#[derive(Clone, Copy, Debug, Default)]
struct Chunk {
    /// The best score with which each can be entered ...
    entering: i16x8,
    /// ... from which survivor ...
    from: i16x8,
    /// ... and that score with a column of state scores added.
    total: i16x8,
}

#[derive(Clone, Debug)]
pub struct Lattice {
    columns: usize,
    survivors: Vec<Survivor>,
    next: Vec<Chunk>,
    back: Ring<[Label; 8]>,
}

impl Lattice {
    /// An empty lattice, whose first column follows `label`.
    pub fn new(transitions: &Transitions, label: Label) -> Self {
        let mut lattice = Self {
            columns: 0,
            survivors: Vec::with_capacity(transitions.labels()),
            next: vec![Chunk::default(); transitions.chunks()],
            back: Ring::new(transitions.chunks()),
        };
        lattice.restore(transitions, 0, &[Survivor { label, score: 0 }]);
        lattice
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn survivors(&self) -> &[Survivor] {
        &self.survivors
    }

    /// The best survivor.
    pub fn leader(&self) -> Label {
        self.survivors
            .iter()
            .find(|s| s.score == 0)
            .map_or(0, |s| s.label)
    }

    /// Keeps the back pointers of at least `columns` columns.
    pub fn reserve(&mut self, columns: usize) {
        self.back.reserve(columns);
    }

    /// Goes back to an earlier column and its survivors.
    #[inline(always)]
    pub fn restore(&mut self, transitions: &Transitions, columns: usize, survivors: &[Survivor]) {
        self.columns = columns;
        if self.survivors != survivors {
            self.survivors.clear();
            self.survivors.extend(survivors.iter().copied());
            self.link(transitions);
        }
    }

    /// Adds a column, of the labels that are `allowed` and within `beam` of the best of all.
    #[inline]
    pub fn push(
        &mut self,
        transitions: &Transitions,
        scores: &[Lanes],
        beam: Score,
        allowed: impl Fn(Label) -> bool,
    ) {
        let floor = i16x8::splat(self.peek(scores).saturating_sub(beam).max(ALIVE + 1));
        for (back, chunk) in self.back.row_mut(self.columns).iter_mut().zip(&self.next) {
            *back = chunk.from.to_array().map(|from| from as Label);
        }
        self.columns += 1;
        self.survivors.clear();
        let mut best = DEAD;
        for label in labels_in(
            self.next
                .iter()
                .map(|chunk| chunk.total.simd_ge(floor).to_bitmask()),
        ) {
            if allowed(label) {
                let score = self.peeked(label).0;
                best = best.max(score);
                self.survivors.push(Survivor { label, score });
            }
        }
        self.survivors.iter_mut().for_each(|s| s.score -= best);
        self.link(transitions);
    }

    /// Adds a column with `label` alone in it. Nothing can be traced back through it.
    #[inline]
    pub fn skip(&mut self, transitions: &Transitions, label: Label) {
        self.restore(
            transitions,
            self.columns + 1,
            &[Survivor { label, score: 0 }],
        );
    }

    /// Prunes paths. At least one must stay.
    #[inline]
    pub fn retain(
        &mut self,
        transitions: &Transitions,
        mut keep: impl FnMut(&Self, Label) -> bool,
    ) {
        let (mut kept, mut best) = (0, DEAD);
        for at in 0..self.survivors.len() {
            let survivor = self.survivors[at];
            if keep(self, survivor.label) {
                self.survivors[kept] = survivor;
                best = best.max(survivor.score);
                kept += 1;
            }
        }
        if kept < self.survivors.len() {
            self.survivors.truncate(kept);
            self.survivors.iter_mut().for_each(|s| s.score -= best);
            self.link(transitions);
        }
    }

    /// Tries these state scores as the next column, without adding it. Returns its best score.
    #[inline]
    pub fn peek(&mut self, scores: &[Lanes]) -> Score {
        let mut best = i16x8::splat(DEAD);
        let mut scores = chunks(scores);
        for chunk in &mut self.next {
            chunk.total = chunk
                .entering
                .saturating_add(scores.next().unwrap_or_default());
            best = best.max(chunk.total);
        }
        best.reduce_max()
    }

    /// A label's score in the column last tried, and the survivor that it would follow.
    #[inline]
    pub fn peeked(&self, label: Label) -> (Score, Label) {
        let (chunk, lane) = (&self.next[usize::from(label / 8)], usize::from(label % 8));
        (
            chunk.total.as_array()[lane],
            chunk.from.as_array()[lane] as Label,
        )
    }

    /// The labels that score at least `floor` in the column last tried.
    #[inline]
    pub fn peeked_above(&self, floor: Score) -> impl Iterator<Item = Label> {
        let floor = i16x8::splat(floor.max(ALIVE + 1));
        labels_in(
            self.next
                .iter()
                .map(move |chunk| chunk.total.simd_ge(floor).to_bitmask()),
        )
    }

    /// The label before `label` on the best path to it in `column`.
    #[inline]
    pub fn back(&self, column: usize, label: Label) -> Label {
        self.back.row(column).as_flattened()[usize::from(label)]
    }

    /// The path to a survivor, last column first, as far back as column `from`.
    #[inline]
    pub fn path(&self, mut label: Label, from: usize) -> impl Iterator<Item = (usize, Label)> {
        (from..self.columns).rev().map(move |column| {
            let before = self.back(column, label);
            (column, std::mem::replace(&mut label, before))
        })
    }

    /// The Viterbi step. Of equal paths, the one through the lower label wins.
    fn link(&mut self, transitions: &Transitions) {
        unrolled(
            self.next.len(),
            #[inline(always)]
            |chunks| {
                let next = &mut self.next[..chunks];
                next.iter_mut()
                    .for_each(|chunk| chunk.entering = i16x8::splat(DEAD));
                for survivor in &self.survivors {
                    let (label, score) = (
                        i16x8::splat(survivor.label.into()),
                        i16x8::splat(survivor.score),
                    );
                    for (chunk, step) in next
                        .iter_mut()
                        .zip(transitions.after(survivor.label, chunks))
                    {
                        let score = step.saturating_add(score);
                        chunk.from = score.simd_gt(chunk.entering).select(label, chunk.from);
                        chunk.entering = chunk.entering.max(score);
                    }
                }
            },
        );
    }
}
