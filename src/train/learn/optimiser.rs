//! Parameters that update themselves.

use fastrand::Rng;
use ndarray::ArrayView2;

/// A matrix in which every step moves every cell, by Adam.
pub struct Dense {
    pub values: Vec<f32>,
    pub columns: usize,
    means: Vec<f32>,
    squares: Vec<f32>,
    sums: Vec<f32>,
}

impl Dense {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let zeros = || vec![0.0; rows * columns];
        Self {
            values: zeros(),
            columns,
            means: zeros(),
            squares: zeros(),
            sums: zeros(),
        }
    }

    /// Uniform, and scaled so that outputs vary `gain` times as much as inputs.
    pub fn random(rows: usize, columns: usize, gain: f32, random: &mut Rng) -> Self {
        let mut dense = Self::zeros(rows, columns);
        let range = gain * (3.0 / rows as f32).sqrt();
        dense
            .values
            .fill_with(|| (2.0 * random.f32() - 1.0) * range);
        dense
    }

    pub fn view(&self) -> ArrayView2<'_, f32> {
        super::network::matrix(&self.values, self.columns)
    }

    /// Weight decay.
    pub fn shrink(&mut self, share: f32) {
        self.values
            .iter_mut()
            .for_each(|value| *value *= 1.0 - share);
    }

    /// Takes step number `step`, keeping every cell within `limit` of zero.
    pub fn step<'a>(
        &mut self,
        gradients: impl Iterator<Item = &'a [f32]>,
        rate: f32,
        step: i32,
        limit: f32,
    ) {
        const KEEP_MEAN: f32 = 0.9;
        const KEEP_SQUARE: f32 = 0.995;
        // Starting off zero keeps idle cells out of the slow subnormal range.
        self.sums.fill(1e-12);
        gradients.for_each(|gradients| super::add(&mut self.sums, gradients));
        let rate = rate * (1.0 - KEEP_SQUARE.powi(step)).sqrt() / (1.0 - KEEP_MEAN.powi(step));
        let cells = self
            .values
            .iter_mut()
            .zip(&mut self.means)
            .zip(&mut self.squares);
        for (((value, mean), square), gradient) in cells.zip(&self.sums) {
            *mean = KEEP_MEAN * *mean + (1.0 - KEEP_MEAN) * gradient;
            *square = KEEP_SQUARE * *square + (1.0 - KEEP_SQUARE) * gradient * gradient;
            *value = (*value - rate * *mean / (square.sqrt() + 1e-5)).clamp(-limit, limit);
        }
    }
}

/// A matrix in which a step moves few rows, by AdaGrad with one rate a row.
pub struct Sparse {
    pub values: Vec<f32>,
    columns: usize,
    squares: Vec<f32>,
}

/// The sum of squares that a row starts with, so that one small gradient is one small step.
const FIRST_SQUARES: f32 = 0.01;

impl Sparse {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self {
            values: vec![0.0; rows * columns],
            columns,
            squares: vec![FIRST_SQUARES; rows],
        }
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// `square` is [`mean_square`] of the gradient.
    #[inline]
    pub fn step(&mut self, row: usize, gradient: &[f32], square: f32, rate: f32) {
        self.squares[row] += square;
        let rate = rate / self.squares[row].sqrt();
        for (value, gradient) in self.values[row * self.columns..][..self.columns]
            .iter_mut()
            .zip(gradient)
        {
            *value -= rate * gradient;
        }
    }
}

#[inline]
pub fn mean_square(values: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for chunk in values.as_chunks::<8>().0 {
        sums.iter_mut()
            .zip(chunk)
            .for_each(|(sum, value)| *sum += value * value);
    }
    sums.iter().sum::<f32>() / values.len() as f32
}
