//! Stochastic gradient descent for a first-order CRF. It serves names and parts of speech alike.
//!
//! A batch is cut into shards whose size does not depend on the machine. Threads work out their
//! gradients, which are then applied in order, so any number of threads gives the same weights.

mod export;
mod linear;
mod loss;
mod network;
mod optimiser;

use fastrand::Rng;

pub use linear::LinearLearner;
pub use network::NetworkLearner;

use super::config::Learning;
use super::lexicon::Lexicon;
use crate::crf::{LANES, MAX_SCORE, NAT, Score};
use crate::features::Item;
use optimiser::Dense;

const SHARD_TOKENS: usize = 512;

/// A set of labels. The last scores zero and comes before every passage.
pub struct Task {
    pub labels: usize,
    /// By previous label, then label.
    pub legal: Vec<bool>,
    /// The labels that a passage can end in, as bits.
    pub closed: u128,
    /// The labels that each value of [`Example::gold`] allows, as bits.
    pub golds: Vec<u128>,
}

impl Task {
    pub fn lanes(&self) -> usize {
        (self.labels - 1).next_multiple_of(LANES)
    }
}

#[derive(Clone, Copy)]
pub struct Example {
    pub item: Item,
    pub id: u32,
    pub gold: u16,
}

pub struct Passage {
    pub examples: Vec<Example>,
    pub convention: u8,
}

/// Scores, or their gradients, by token and lane: with look-ahead, and without.
type Columns = [Vec<f32>; 2];

/// The chances with which inputs are hidden from a learner. A mentor sees them all.
pub struct Dropout<'a> {
    settings: &'a Learning,
    random: Option<&'a mut Rng>,
}

impl Dropout<'_> {
    #[inline]
    fn drops(&mut self, chance: impl Fn(&Learning) -> f32) -> bool {
        let settings = self.settings;
        self.random()
            .is_some_and(|random| random.f32() < chance(settings))
    }

    #[inline]
    fn random(&mut self) -> Option<&mut Rng> {
        self.random.as_deref_mut()
    }
}

/// One thread's work on a part of a batch.
#[derive(Default)]
struct Shard {
    scores: Columns,
    gradients: Columns,
    /// The mean of the mentors' scores.
    advice: Columns,
    transitions: Vec<f32>,
    loss: f64,
    lattice: loss::Scratch,
    linear: linear::Scratch,
    network: network::Scratch,
}

pub struct Learner<'a> {
    pub task: Task,
    pub settings: Learning,
    pub lexicon: &'a Lexicon,
    pub linear: LinearLearner,
    pub network: Option<NetworkLearner>,
    /// Learners that have finished. This one learns their joint opinion beside the labels.
    pub mentors: &'a [Learner<'a>],
    /// Their share of the loss.
    pub mentor_weight: f32,
    transitions: Dense,
    steps: i32,
}

/// Runs `work` on each of `jobs`, on up to `threads` threads.
pub fn in_parallel<T: Send>(jobs: &mut [T], threads: usize, work: impl Fn(&mut T) + Sync) {
    let mut groups = jobs.chunks_mut(jobs.len().div_ceil(threads).max(1));
    let own = groups.next();
    crossbeam::scope(|scope| {
        for group in groups {
            scope.spawn(|_| group.iter_mut().for_each(&work));
        }
        own.into_iter().flatten().for_each(&work);
    })
    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

impl<'a> Learner<'a> {
    pub fn new(
        task: Task,
        settings: Learning,
        lexicon: &'a Lexicon,
        linear: LinearLearner,
        network: Option<NetworkLearner>,
    ) -> Self {
        let transitions = Dense::zeros(task.labels, task.labels.next_multiple_of(8));
        Self {
            task,
            settings,
            lexicon,
            linear,
            network,
            mentors: &[],
            mentor_weight: 0.0,
            transitions,
            steps: 0,
        }
    }

    /// One pass over `passages`, in order. Returns the mean loss a token.
    pub fn epoch(
        &mut self,
        epoch: usize,
        passages: &[Passage],
        threads: usize,
        random: &mut Rng,
    ) -> anyhow::Result<f64> {
        let mut cuts = Vec::new();
        let (mut start, mut tokens, mut total) = (0, 0, 0);
        for (at, passage) in passages.iter().enumerate() {
            tokens += passage.examples.len();
            if tokens >= SHARD_TOKENS.min(self.settings.batch_tokens) || at + 1 == passages.len() {
                cuts.push(&passages[start..=at]);
                (start, total, tokens) = (at + 1, total + tokens, 0);
            }
        }
        let batches = cuts.chunks(self.settings.batch_tokens.div_ceil(SHARD_TOKENS));
        let (count, mut loss) = (batches.len(), 0.0);
        let mut shards: Vec<Shard> = Vec::new();
        let mut advised = vec![0.0; self.transitions.values.len()];
        for mentor in self.mentors {
            add_share(&mut advised, &mentor.transitions.values, self.mentors.len());
        }
        let advised = loss::Potentials::new(&self.task, &advised);
        for (number, batch) in batches.enumerate() {
            shards.resize_with(batch.len(), Shard::default);
            let potentials = loss::Potentials::new(&self.task, &self.transitions.values);
            let mut jobs: Vec<_> = shards
                .iter_mut()
                .zip(batch)
                .map(|job| (job, random.fork()))
                .collect();
            in_parallel(&mut jobs, threads, |((shard, passages), random)| {
                self.gradients(shard, passages, [&potentials, &advised], random);
            });
            // Rates fall to zero, which steadies the last weights as averaging would.
            let done = (epoch as f32 + number as f32 / count as f32) / self.settings.epochs as f32;
            self.apply(&mut shards, batch, 1.0 - done);
            loss += shards.iter().map(|shard| shard.loss).sum::<f64>();
        }
        anyhow::ensure!(
            loss.is_finite(),
            "training diverged; lower the rates under [learning]"
        );
        Ok(loss / total.max(1) as f64)
    }

    /// Sets the shard's `scores`.
    fn forward(
        &self,
        shard: &mut Shard,
        passages: &[Passage],
        cells: usize,
        random: Option<&mut Rng>,
    ) {
        let dropout = &mut Dropout {
            settings: &self.settings,
            random,
        };
        shard
            .scores
            .iter_mut()
            .for_each(|scores| zero(scores, cells));
        if let Some(network) = &self.network {
            network.forward(passages, dropout, &mut shard.network, &mut shard.scores);
        }
        self.linear.forward(
            passages,
            self.lexicon,
            dropout,
            &mut shard.linear,
            &mut shard.scores,
        );
    }

    fn gradients(
        &self,
        shard: &mut Shard,
        passages: &[Passage],
        [potentials, advised]: [&loss::Potentials; 2],
        random: &mut Rng,
    ) {
        let lanes = self.task.lanes();
        let tokens: usize = passages.iter().map(|passage| passage.examples.len()).sum();
        for columns in shard.advice.iter_mut().chain(&mut shard.gradients) {
            zero(columns, tokens * lanes);
        }
        zero(&mut shard.transitions, self.transitions.values.len());
        for mentor in self.mentors {
            mentor.forward(shard, passages, tokens * lanes, None);
            for (advice, scores) in shard.advice.iter_mut().zip(&shard.scores) {
                add_share(advice, scores, self.mentors.len());
            }
        }
        self.forward(shard, passages, tokens * lanes, Some(random));
        shard.loss = 0.0;
        let mut at = 0;
        for passage in passages {
            let cells = at..at + passage.examples.len() * lanes;
            at = cells.end;
            shard.loss += shard.lattice.differentiate(
                (&self.task, potentials, &self.settings),
                &passage.examples,
                (!self.mentors.is_empty()).then(|| loss::Advice {
                    weight: self.mentor_weight,
                    potentials: advised,
                    scores: shard.advice.each_ref().map(|scores| &scores[cells.clone()]),
                }),
                shard.scores.each_ref().map(|scores| &scores[cells.clone()]),
                shard
                    .gradients
                    .each_mut()
                    .map(|gradients| &mut gradients[cells.clone()]),
                &mut shard.transitions,
            );
        }
        if let Some(network) = &self.network {
            network.backward(passages, &shard.gradients, &mut shard.network);
        }
    }

    fn apply(&mut self, shards: &mut [Shard], batch: &[&[Passage]], remaining: f32) {
        self.steps = self.steps.saturating_add(1);
        let settings = &self.settings;
        // Transitions have far to go, and few steps to go it in on a small corpus.
        self.transitions.step(
            shards.iter().map(|shard| &shard.transitions[..]),
            10.0 * settings.dense_rate * remaining,
            self.steps,
            8.0,
        );
        for (shard, passages) in shards.iter().zip(batch) {
            self.linear.apply(
                passages,
                &shard.linear,
                &shard.gradients,
                settings.linear_rate * remaining,
            );
        }
        if let Some(network) = &mut self.network {
            let scratches: Vec<_> = shards.iter().map(|shard| &shard.network).collect();
            network.apply(&scratches, settings, remaining, self.steps);
        }
    }

    /// By previous label, then label. Entering any label but the last costs `caution` nats more.
    pub fn transitions(&self, caution: f32) -> Vec<Score> {
        let (rows, last) = (
            self.transitions.values.chunks(self.transitions.columns),
            self.task.labels - 1,
        );
        let score = |(label, nats): (usize, &f32)| {
            let nats = if label < last { nats - caution } else { *nats };
            ((nats * f32::from(NAT)).round() as Score).clamp(-MAX_SCORE, MAX_SCORE)
        };
        rows.flat_map(|row| row[..=last].iter().enumerate())
            .map(score)
            .collect()
    }
}

fn zero(buffer: &mut Vec<f32>, length: usize) {
    buffer.clear();
    buffer.resize(length, 0.0);
}

/// Adds one of the `count` terms of a mean.
fn add_share(means: &mut [f32], terms: &[f32], count: usize) {
    for (mean, term) in means.iter_mut().zip(terms) {
        *mean += term / count as f32;
    }
}

#[inline]
fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum += term);
}
