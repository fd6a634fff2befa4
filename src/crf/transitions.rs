//! Transition scores.

use wide::i16x8;

use super::marginal::Shares;
use super::{ALIVE, DEAD, LANES, Label, Lanes, NAT, Score, chunks};

/// The score of each label after each other, in rows padded for SIMD.
#[derive(Clone, Debug)]
pub struct Transitions {
    labels: usize,
    chunks: usize,
    scores: Vec<i16x8>,
    /// Exponentiated scores of the labels that have lanes, by previous label.
    potentials: Vec<Shares>,
    /// Those of the last label.
    potentials_of_last: Vec<f32>,
    /// What leaving the last label for each other one gains over staying in it.
    leaving: Vec<i16x8>,
}

impl Transitions {
    /// `score` gives [`DEAD`] where one label cannot follow another.
    pub fn new(labels: usize, score: impl Fn(Label, Label) -> Score) -> Self {
        // The state scores' lanes, and 8 more so that the last label has one.
        let width = (labels - 1).next_multiple_of(LANES) + 8;
        let cell = |from: usize, to: usize| {
            if to < labels {
                score(from as Label, to as Label)
            } else {
                DEAD
            }
        };
        let scores: Vec<Score> = (0..labels * width)
            .map(|at| cell(at / width, at % width))
            .collect();
        let potential = |score: Score| match score {
            ..ALIVE => 0.0,
            _ => (f64::from(score) / f64::from(NAT)).clamp(-15.0, 15.0).exp() as f32,
        };
        let (last, vectors) = (labels - 1, width / LANES);
        let leaving = |to| {
            if to < last && cell(last, to) > ALIVE {
                cell(last, to) - cell(last, last)
            } else {
                DEAD
            }
        };
        Self {
            labels,
            chunks: width / 8,
            potentials: (0..labels * vectors)
                .map(|at| {
                    std::array::from_fn(|lane| match at % vectors * LANES + lane {
                        to if to < last => potential(cell(at / vectors, to)),
                        _ => 0.0,
                    })
                })
                .collect(),
            potentials_of_last: (0..=vectors * LANES)
                .map(|from| {
                    if from < labels {
                        potential(cell(from, last))
                    } else {
                        0.0
                    }
                })
                .collect(),
            scores: bytemuck::pod_collect_to_vec(&scores),
            leaving: bytemuck::pod_collect_to_vec(&(0..width).map(leaving).collect::<Vec<_>>()),
        }
    }

    #[inline]
    pub(super) fn labels(&self) -> usize {
        self.labels
    }

    /// The length of a row, in chunks of eight labels.
    #[inline]
    pub(super) fn chunks(&self) -> usize {
        self.chunks
    }

    /// `chunks` is [`Transitions::chunks`], which the caller may have as a constant.
    #[inline(always)]
    pub(super) fn after(&self, from: Label, chunks: usize) -> &[i16x8] {
        &self.scores[usize::from(from) * chunks..][..chunks]
    }

    #[inline(always)]
    pub(super) fn potentials(&self) -> (&[Shares], &[f32]) {
        (&self.potentials, &self.potentials_of_last)
    }

    /// After the last label: how far the best other one is ahead of staying in it.
    #[inline]
    pub fn lead(&self, scores: &[Lanes]) -> Score {
        let totals = chunks(scores)
            .zip(&self.leaving)
            .map(|(scores, &gain)| scores.saturating_add(gain));
        totals.fold(i16x8::splat(DEAD), i16x8::max).reduce_max()
    }
}
