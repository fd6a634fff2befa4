//! The CRF's loss and its gradient, by scaled forward-backward.

use super::{Columns, Example, Task, add, zero};
use crate::train::config::Learning;

/// Scores further behind than this count as this far, which keeps products in range.
const FLOOR: f32 = -25.0;
const NEGLIGIBLE: f32 = 1e-10;

/// Exponentiated transitions, in rows of `width`.
pub struct Potentials {
    width: usize,
    after: Vec<f32>,
    before: Vec<f32>,
}

impl Potentials {
    pub fn new(task: &Task, transitions: &[f32]) -> Self {
        let width = transitions.len() / task.labels;
        let (mut after, mut before) = (vec![0.0; transitions.len()], vec![0.0; transitions.len()]);
        for (at, _) in task.legal.iter().enumerate().filter(|(_, legal)| **legal) {
            let (from, to) = (at / task.labels, at % task.labels);
            after[from * width + to] = transitions[from * width + to].exp();
            before[to * width + from] = after[from * width + to];
        }
        Self {
            width,
            after,
            before,
        }
    }
}

#[derive(Default)]
pub struct Scratch {
    /// Exponentiated state scores, by token.
    states: Vec<f32>,
    /// Those with only some labels allowed.
    allowed: Vec<f32>,
    /// Forward scores, scaled to sum to 1. Row 0 stands before the passage.
    forward: Vec<f32>,
    /// The same before the token's state scores.
    entering: Vec<f32>,
    scales: Vec<f32>,
    backward: Vec<f32>,
    onward: Vec<f32>,
    /// What the mentors' marginals take off the gradients.
    advice: Columns,
}

/// What the mentors make of a passage.
pub struct Advice<'a> {
    /// Their share of the loss.
    pub weight: f32,
    pub potentials: &'a Potentials,
    pub scores: [&'a [f32]; 2],
}

#[inline]
fn add_scaled(sums: &mut [f32], terms: &[f32], scale: f32) {
    for (sums, terms) in sums
        .as_chunks_mut::<8>()
        .0
        .iter_mut()
        .zip(terms.as_chunks::<8>().0)
    {
        *sums = std::array::from_fn(|lane| sums[lane] + scale * terms[lane]);
    }
}

fn exponentiate(scores: &[f32], labels: usize, out: &mut [f32]) {
    let scores = &scores[..labels - 1];
    let best = scores.iter().fold(0.0f32, |best, &score| best.max(score));
    for (out, score) in out.iter_mut().zip(scores.iter().chain([&0.0])) {
        *out = (score - best).max(FLOOR).exp();
    }
}

fn keep(row: &mut [f32], labels: u128) {
    row.iter_mut()
        .enumerate()
        .filter(|(label, _)| labels >> label & 1 == 0)
        .for_each(|(_, cell)| *cell = 0.0);
}

impl Scratch {
    /// Adds the gradients of a passage's loss, and returns that loss.
    ///
    /// The last token has no look-ahead, so it takes its second scores. Every other token's second
    /// scores learn to tell its label from the tokens so far, which is what the decoder peeks for.
    pub fn differentiate(
        &mut self,
        (task, potentials, settings): (&Task, &Potentials, &Learning),
        examples: &[Example],
        advice: Option<Advice<'_>>,
        scores: [&[f32]; 2],
        mut gradients: [&mut [f32]; 2],
        transitions: &mut [f32],
    ) -> f64 {
        let (width, lanes, last) = (potentials.width, task.lanes(), examples.len() - 1);
        let gold = |token: usize| task.golds[usize::from(examples[token].gold)];
        let outside = task.labels - 1;
        let states = |scores: [&[f32]; 2], out: &mut Vec<f32>| {
            zero(out, examples.len() * width);
            for (token, states) in out.chunks_mut(width).enumerate() {
                exponentiate(
                    &scores[usize::from(token == last)][token * lanes..],
                    task.labels,
                    states,
                );
            }
        };
        let trust = advice.as_ref().map_or(0.0, |advice| advice.weight);
        // The mentors have counted their share of this cost already.
        let miss = (settings.recall_cost * (1.0 - trust)).exp();
        if let Some(advice) = &advice {
            states(advice.scores, &mut self.allowed);
            keep(&mut self.allowed[last * width..], task.closed);
            let mut marginals = std::mem::take(&mut self.advice);
            marginals
                .iter_mut()
                .for_each(|cells| zero(cells, examples.len() * lanes));
            let mut cells = marginals.each_mut().map(|cells| &mut cells[..]);
            self.add_marginals(task, advice.potentials, -trust, &mut cells, transitions);
            gradients
                .iter_mut()
                .zip(&marginals)
                .for_each(|(gradients, cells)| add(gradients, cells));
            self.advice = marginals;
        }
        states(scores, &mut self.states);
        for (token, states) in self.states.chunks_mut(width).enumerate() {
            if gold(token) >> outside == 0 {
                states[outside] *= miss;
            }
        }

        self.allowed.clone_from(&self.states);
        self.allowed
            .chunks_mut(width)
            .enumerate()
            .for_each(|(token, row)| keep(row, gold(token)));

        let of_gold =
            self.add_marginals(task, potentials, trust - 1.0, &mut gradients, transitions);
        self.allowed.clone_from(&self.states);
        keep(&mut self.allowed[last * width..], task.closed);
        let of_all = self.add_marginals(task, potentials, 1.0, &mut gradients, transitions);

        for token in (0..last).filter(|_| settings.peek_weight > 0.0) {
            let belief = &mut self.onward;
            exponentiate(&scores[1][token * lanes..], task.labels, belief);
            let (mut total, mut right) = (0.0, 0.0);
            for (label, belief) in belief[..task.labels].iter_mut().enumerate() {
                *belief *= self.entering[token * width + label]
                    .max(NEGLIGIBLE * (gold(token) >> label & 1) as f32);
                total += *belief;
                right += *belief * (gold(token) >> label & 1) as f32;
            }
            for (label, gradient) in gradients[1][token * lanes..][..outside]
                .iter_mut()
                .enumerate()
            {
                let wanted = (1.0 - trust) * (gold(token) >> label & 1) as f32 / right;
                let advised = advice
                    .as_ref()
                    .map_or(0.0, |_| self.advice[0][token * lanes + label]);
                *gradient +=
                    settings.peek_weight * (belief[label] * (1.0 / total - wanted) + advised);
            }
        }
        of_all - of_gold
    }

    /// Adds `sign` times the marginals of the paths through `allowed`. Returns the logarithm of
    /// their total.
    fn add_marginals(
        &mut self,
        task: &Task,
        potentials: &Potentials,
        sign: f32,
        gradients: &mut [&mut [f32]; 2],
        transitions: &mut [f32],
    ) -> f64 {
        let (width, lanes, labels) = (potentials.width, task.lanes(), task.labels);
        let tokens = self.allowed.len() / width;
        zero(&mut self.forward, (tokens + 1) * width);
        zero(&mut self.entering, tokens * width);
        self.scales.clear();
        self.forward[labels - 1] = 1.0;
        for (token, entering) in self.entering.chunks_mut(width).enumerate() {
            let (before, after) = self.forward[token * width..].split_at_mut(width);
            for (&share, row) in before.iter().zip(potentials.after.chunks(width)) {
                if share > 0.0 {
                    add_scaled(entering, row, share);
                }
            }
            let (after, allowed) = (&mut after[..width], &self.allowed[token * width..][..width]);
            (0..width).for_each(|label| after[label] = entering[label] * allowed[label]);
            let scale = after.iter().sum::<f32>().max(1e-30).recip();
            after.iter_mut().for_each(|share| {
                *share = if *share * scale > NEGLIGIBLE {
                    *share * scale
                } else {
                    0.0
                }
            });
            self.scales.push(scale);
        }

        self.backward.clear();
        self.backward.resize(width, 1.0);
        zero(&mut self.onward, width);
        for token in (0..tokens).rev() {
            let (before, after) = self.forward[token * width..][..2 * width].split_at(width);
            let gradient =
                &mut gradients[usize::from(token + 1 == tokens)][token * lanes..][..labels - 1];
            for ((gradient, forward), backward) in
                gradient.iter_mut().zip(after).zip(&self.backward)
            {
                *gradient += sign * forward * backward;
            }
            let allowed = &self.allowed[token * width..][..width];
            for (label, onward) in self.onward.iter_mut().enumerate() {
                let reached = if after[label] > 0.0 {
                    self.scales[token]
                } else {
                    0.0
                };
                *onward = reached * allowed[label] * self.backward[label];
            }
            self.backward.fill(0.0);
            for (&onward, row) in self.onward.iter().zip(potentials.before.chunks(width)) {
                if onward > NEGLIGIBLE {
                    add_scaled(&mut self.backward, row, onward);
                }
            }
            for (from, &share) in before[..labels].iter().enumerate() {
                // Pairs of labels that no likely path passes through move nothing.
                if share * self.backward[from] > 1e-4 {
                    let cells = transitions[from * width..][..width]
                        .iter_mut()
                        .zip(&potentials.after[from * width..]);
                    cells
                        .zip(&self.onward)
                        .for_each(|((cell, step), onward)| *cell += sign * share * step * onward);
                }
            }
        }
        self.scales.iter().map(|scale| -f64::from(scale.ln())).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::train::corpus::Types;

    #[test]
    fn gradients_match_differences_in_the_loss() {
        let types = Types {
            names: vec!["GPE".into(), "LOC".into()],
            coarse: vec![("PLACE".into(), vec![0, 1])],
        };
        let task = crate::train::examples::task(&types);
        let settings = Learning {
            peek_weight: 0.0,
            ..crate::train::Config::preset("speech").unwrap().learning
        };
        // Outside, a coarse span of two, and a single GPE.
        let examples = [12, 8, 10, 3].map(|gold| Example {
            item: Default::default(),
            id: 0,
            gold,
        });
        let mut random = fastrand::Rng::with_seed(1);
        let point: Vec<f32> = (0..128 + 9 * 16)
            .map(|_| random.f32() * 2.0 - 1.0)
            .collect();
        let run = |point: &[f32]| {
            let mut gradient = vec![0.0; point.len()];
            let (states, transitions) = gradient.split_at_mut(128);
            let (full, peek) = states.split_at_mut(64);
            let context = (&task, &Potentials::new(&task, &point[128..]), &settings);
            let scores = [&point[..64], &point[64..128]];
            (
                Scratch::default().differentiate(
                    context,
                    &examples,
                    None,
                    scores,
                    [full, peek],
                    transitions,
                ),
                gradient,
            )
        };
        let (_, gradient) = run(&point);
        assert!(gradient.iter().any(|slope| slope.abs() > 0.3));
        for at in 0..point.len() {
            let moved = |by: f32| {
                let mut point = point.clone();
                point[at] += by;
                run(&point).0
            };
            let slope = (moved(0.01) - moved(-0.01)) / 0.02;
            assert!((slope - f64::from(gradient[at])).abs() < 2e-3, "cell {at}");
        }
    }
}
