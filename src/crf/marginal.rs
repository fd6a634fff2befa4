//! The probability of a run of labels.
//!
//! The loops are dense and have no branches, so that they fill whatever SIMD they are inlined into.
//! Their order of operations is fixed, so every CPU gives the same bits.

use std::array::from_fn;
use std::ops::Range;

use super::{LANES, Label, Labels, Lanes, NAT, Score, Transitions};

/// A probability for each lane.
pub type Shares = [f32; LANES];

/// The exponential of a score of at most zero, to four figures.
#[inline(always)]
fn potential(score: Score) -> f32 {
    /// The base-2 logarithm of one step of a score, in a float's 23 bits of fraction.
    const STEP: i32 = (std::f64::consts::LOG2_E * (1 << 23) as f64 / NAT as f64) as i32;
    // A float's bits are its logarithm, but for a curve that the polynomial puts right.
    let bits = i32::from(score.max(-24 * NAT)) * STEP + (127 << 23);
    let fraction = (bits & 0x7f_ffff) as f32 / (1 << 23) as f32;
    f32::from_bits(bits as u32 & 0x7f80_0000)
        * (fraction * (fraction * (fraction * 0.079_084 + 0.224_940) + 0.695_976) + 1.0)
}

#[inline(always)]
fn sum(shares: Shares) -> f32 {
    let eight: [f32; 8] = from_fn(|at| shares[at] + shares[at + 8]);
    let four: [f32; 4] = from_fn(|at| eight[at] + eight[at + 4]);
    (four[0] + four[2]) + (four[1] + four[3])
}

#[inline(always)]
fn times(shares: Shares, by: Shares) -> Shares {
    from_fn(|lane| shares[lane] * by[lane])
}

#[inline(always)]
fn plus(shares: Shares, more: Shares) -> Shares {
    from_fn(|lane| shares[lane] + more[lane])
}

/// The weight of some paths at each label of a column.
#[derive(Clone, Copy)]
struct Column<const VECTORS: usize> {
    lanes: [Shares; VECTORS],
    last: f32,
}

impl<const VECTORS: usize> Column<VECTORS> {
    #[inline(always)]
    fn total(&self) -> f32 {
        self.lanes
            .iter()
            .fold(self.last, |total, &lanes| total + sum(lanes))
    }

    #[inline(always)]
    fn times(mut self, by: &Self) -> Self {
        for (lanes, &by) in self.lanes.iter_mut().zip(&by.lanes) {
            *lanes = times(*lanes, by);
        }
        self.last *= by.last;
        self
    }

    /// State scores, exponentiated and scaled.
    #[inline(always)]
    fn of(scores: &[Lanes], scale: f32) -> Self {
        let best = scores
            .as_flattened()
            .iter()
            .fold(0, |best, &score| best.max(score));
        let mut lanes = [[0.0; LANES]; VECTORS];
        for (lanes, scores) in lanes.iter_mut().zip(scores) {
            *lanes = from_fn(|lane| potential(scores[lane] - best) * scale);
        }
        Self {
            lanes,
            last: potential(-best) * scale,
        }
    }

    /// The same paths as they enter the next column.
    #[inline(always)]
    fn step(&self, transitions: &Transitions, vectors: usize, last: usize) -> Self {
        let (steps, to_last) = transitions.potentials();
        let (steps, to_last) = (&steps[..(last + 1) * vectors], &to_last[..=vectors * LANES]);
        let mut next = Self {
            lanes: [[0.0; LANES]; VECTORS],
            last: self.last * to_last[last],
        };
        for vector in 0..vectors {
            next.last += sum(times(self.lanes[vector], to_last.as_chunks().0[vector]));
            let from = |label: usize| {
                let share = self.lanes.as_flattened()[label];
                times(steps[label * vectors + vector], [share; LANES])
            };
            let mut sums = times(steps[last * vectors + vector], [self.last; LANES]);
            // In pairs, so that the additions do not wait for each other.
            for first in (0..last / 4).map(|kind| 4 * kind) {
                let [open, closed] = [
                    plus(from(first), from(first + 1)),
                    plus(from(first + 2), from(first + 3)),
                ];
                sums = plus(sums, plus(open, closed));
            }
            next.lanes[vector] = sums;
        }
        next
    }
}

/// The probability that `columns`, which follow the label `before`, have `allowed` labels
/// throughout `run`.
///
/// One forward pass carries all paths and, beside them, the paths through the run. The second sum
/// over the first is the run's forward score times its backward score, normalised.
#[inline(always)]
pub fn probability<'a>(
    transitions: &Transitions,
    before: Label,
    columns: Range<usize>,
    scores: impl Fn(usize) -> &'a [Lanes],
    run: Range<usize>,
    allowed: impl Fn(usize, Label) -> bool,
) -> f32 {
    const MOST: usize = (4 * Labels::MAX_TYPES).div_ceil(LANES);
    match transitions.labels() - 1 {
        LANES => forward::<1>(transitions, LANES, before, columns, scores, run, allowed),
        last @ ..LANES => forward::<1>(transitions, last, before, columns, scores, run, allowed),
        last => forward::<MOST>(transitions, last, before, columns, scores, run, allowed),
    }
}

/// With room for `VECTORS` of lanes, which in the usual case stay in registers.
#[inline(always)]
fn forward<'a, const VECTORS: usize>(
    transitions: &Transitions,
    last: usize,
    before: Label,
    columns: Range<usize>,
    scores: impl Fn(usize) -> &'a [Lanes],
    run: Range<usize>,
    allowed: impl Fn(usize, Label) -> bool,
) -> f32 {
    let vectors = if VECTORS == 1 {
        1
    } else {
        last.div_ceil(LANES)
    };
    let (steps, to_last) = transitions.potentials();
    let mut all = Column {
        lanes: [[0.0; LANES]; VECTORS],
        last: to_last[usize::from(before)],
    };
    all.lanes[..vectors].copy_from_slice(&steps[usize::from(before) * vectors..][..vectors]);
    let mut through = all;
    for column in columns.clone() {
        if column > columns.start {
            all = all.step(transitions, vectors, last);
            through = match column > run.start {
                true => through.step(transitions, vectors, last),
                false => all,
            };
        }
        let states = Column::of(&scores(column)[..vectors], all.total().max(1e-30).recip());
        (all, through) = (all.times(&states), through.times(&states));
        if run.contains(&column) {
            let keep = |label: usize| f32::from(u8::from(allowed(column, label as Label)));
            let lanes = from_fn(|vector| from_fn(|lane| keep(vector * LANES + lane)));
            through = through.times(&Column {
                lanes,
                last: keep(last),
            });
        }
    }
    (through.total() / all.total().max(f32::MIN_POSITIVE)).min(1.0)
}
