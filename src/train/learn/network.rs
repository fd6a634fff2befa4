//! Learns the hidden layer.
//!
//! A token's code is an encoding of its profile, plus a vector of its own, plus one for each
//! attribute of its spelling. Only the sum is stored, so the encoder costs nothing in service.

use std::collections::HashMap;

use fastrand::Rng;
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};

use super::optimiser::{Dense, Sparse, mean_square};
use super::{Columns, Dropout, Example, Passage, Task, add, zero};
use crate::features::{Item, Template};
use crate::model::network::{POSITIONS, bucket_of};
use crate::train::config::{Config, Learning};
use crate::train::knowledge::CAPITALS;
use crate::train::lexicon::Lexicon;

/// Activations and weights stay within what their bytes can hold.
const MAX_ACTIVATION: f32 = 127.0 / 16.0;
const MAX_OUTPUT_WEIGHT: f32 = 127.0 / 64.0;

pub(super) const ENCODER: usize = 0;
pub(super) const TO_CODE: usize = 1;
pub(super) const PROJECTION: usize = 2;
/// These three have one matrix for each head.
pub(super) const HIDDEN_BIAS: usize = 3;
pub(super) const OUTPUT: usize = 5;
pub(super) const OUTPUT_BIAS: usize = 7;
/// What each view but the first adds to [`PROJECTION`], so that all learn from each other.
const VIEW: usize = 9;
const MATRICES: usize = VIEW + Item::VIEWS - 1;

pub(super) struct Token {
    /// In the vocabulary.
    pub place: Option<u32>,
    count: u32,
    pub buckets: Box<[u32]>,
}

pub struct NetworkLearner {
    pub(super) dense: [Dense; MATRICES],
    /// By view.
    pub(super) projections: [Vec<f32>; Item::VIEWS],
    pub(super) own: Sparse,
    pub(super) buckets: Sparse,
    /// The items' marks, then the conventions.
    pub(super) marks: Sparse,
    pub(super) tokens: Vec<Token>,
    pub(super) profiles: Vec<f32>,
    pub(super) spelling: Vec<Template>,
    /// Zeros and scaled ones, from which dropout masks are cut.
    noise: Vec<f32>,
}

/// A token as one shard sees it.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub id: u32,
    pub profile: Option<u32>,
    pub own: Option<u32>,
}

#[derive(Default)]
pub struct Scratch {
    /// In order of view.
    pub(super) seen: Vec<Seen>,
    /// Where each view begins in `seen`, and where the last ends.
    views: [usize; Item::VIEWS + 1],

    marks: Vec<usize>,
    /// For each example, its rows: one of `seen`, then any of `marks`.
    rows_used: Vec<[u32; 5]>,
    inputs: Vec<f32>,
    encoded: Vec<f32>,
    pub(super) codes: Vec<f32>,
    masks: Vec<usize>,
    rows: Vec<f32>,
    active: Columns,
    d_active: Columns,
    d_rows: Vec<f32>,
    d_codes: Vec<f32>,
    d_encoded: Vec<f32>,
    d_dense: [Vec<f32>; MATRICES],
}

const NO_ROW: u32 = u32::MAX;

pub(super) fn matrix(values: &[f32], columns: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / columns, columns), values).expect("whole rows")
}

fn multiply(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>, out: &mut Vec<f32>) {
    out.clear();
    append_product(left, right, out);
}

fn append_product(left: ArrayView2<'_, f32>, right: ArrayView2<'_, f32>, out: &mut Vec<f32>) {
    let (start, shape) = (out.len(), (left.nrows(), right.ncols()));
    out.resize(start + shape.0 * shape.1, 0.0);
    let mut out = ArrayViewMut2::from_shape(shape, &mut out[start..]).expect("just sized");
    general_mat_mul(1.0, &left, &right, 0.0, &mut out);
}

fn scale(values: &mut [f32], by: &[f32]) {
    values
        .iter_mut()
        .zip(by)
        .for_each(|(value, by)| *value *= by);
}

fn column_sums(values: &[f32], columns: usize, out: &mut Vec<f32>) {
    zero(out, columns);
    values.chunks(columns).for_each(|row| add(out, row));
}

/// Each pair of a token and a later or earlier one whose row it takes, with the position used.
fn window(passages: &[Passage]) -> impl Iterator<Item = (usize, usize, usize)> {
    let ranges = passages.iter().scan(0, |end, passage| {
        *end += passage.examples.len();
        Some(*end - passage.examples.len()..*end)
    });
    ranges.flat_map(|range| {
        range.clone().flat_map(move |token| {
            let around =
                token.saturating_sub(POSITIONS - 2).max(range.start)..range.end.min(token + 2);
            around.map(move |other| (token, other, other + POSITIONS - 2 - token))
        })
    })
}

impl NetworkLearner {
    pub fn new(
        config: &Config,
        lexicon: &Lexicon,
        vocabulary: &[u32],
        (profiles, profile_length): (Vec<f32>, usize),
        task: &Task,
        random: &mut Rng,
    ) -> Self {
        let features = &config.features;
        let (units, length, lanes) = (features.hidden_units, features.code_length, task.lanes());
        let token = |entry: &crate::train::lexicon::Entry| {
            let (mut buckets, none) = (Vec::new(), Item::default());
            for template in &features.spelling {
                let bucket = |key| buckets.push(bucket_of(key, features.spelling_buckets) as u32);
                template.attributes(&none, &none, &entry.spelling, bucket);
            }
            Token {
                place: None,
                count: entry.count,
                buckets: buckets.into(),
            }
        };
        let mut tokens: Vec<_> = lexicon.entries.iter().map(token).collect();
        (0..)
            .zip(vocabulary)
            .for_each(|(place, &id)| tokens[id as usize].place = Some(place));
        let mut dense = [
            Dense::random(profile_length, features.encoder_units, 1.0, random),
            Dense::random(features.encoder_units, length, 1.0, random),
            Dense::random(length, POSITIONS * units, 0.5, random),
            Dense::zeros(1, units),
            Dense::zeros(1, units),
            Dense::random(units, lanes, 0.5, random),
            Dense::random(units, lanes, 0.5, random),
            Dense::zeros(1, lanes),
            Dense::zeros(1, lanes),
            Dense::zeros(length, POSITIONS * units),
            Dense::zeros(length, POSITIONS * units),
        ];
        dense[OUTPUT_BIAS..VIEW]
            .iter_mut()
            .for_each(|bias| bias.values.fill(-2.0));
        // The last label, and the lanes after it, must score zero. They get no gradient, so they stay so.
        for output in &mut dense[OUTPUT..VIEW] {
            output
                .values
                .chunks_mut(lanes)
                .for_each(|row| row[task.labels - 1..].fill(0.0));
        }
        let dropout = config.learning.dropout;
        let noise = |_| {
            if random.f32() < dropout {
                0.0
            } else {
                1.0 / (1.0 - dropout)
            }
        };
        Self {
            projections: std::array::from_fn(|_| dense[PROJECTION].values.clone()),
            dense,
            own: Sparse::zeros(vocabulary.len(), length),
            buckets: Sparse::zeros(features.spelling_buckets, length),
            marks: Sparse::zeros(Item::MARKS + config.source.len() + 1, POSITIONS * units),
            tokens,
            profiles,
            spelling: features.spelling.clone(),
            noise: (0..8192 + profile_length).map(noise).collect(),
        }
    }

    fn mask(&self, random: &mut Rng) -> usize {
        random.usize(..4096)
    }

    /// Sets `codes` for the tokens in `seen`, with dropout if there is a source of chance.
    pub(super) fn encode(&self, scratch: &mut Scratch, mut random: Option<&mut Rng>) {
        let (width, length) = (
            self.dense[ENCODER].view().nrows(),
            self.dense[TO_CODE].columns,
        );
        zero(&mut scratch.inputs, scratch.seen.len() * width);
        for (seen, inputs) in scratch.seen.iter().zip(scratch.inputs.chunks_mut(width)) {
            if let Some(place) = seen.profile {
                inputs.copy_from_slice(&self.profiles[place as usize * width..][..width]);
                if let Some(random) = &mut random {
                    scale(inputs, &self.noise[self.mask(random)..]);
                    // The plain text tends to be the training text, so new text knows far less of it.
                    let count = self.tokens[seen.id as usize].count as f32;
                    if random.f32() < 0.8 * 100.0 / (100.0 + count) {
                        inputs[CAPITALS].fill(0.0);
                    }
                }
            }
            inputs[0] = 1.0;
        }
        multiply(
            matrix(&scratch.inputs, width),
            self.dense[ENCODER].view(),
            &mut scratch.encoded,
        );
        scratch
            .encoded
            .iter_mut()
            .for_each(|unit| *unit = unit.max(0.0));
        multiply(
            matrix(&scratch.encoded, self.dense[ENCODER].columns),
            self.dense[TO_CODE].view(),
            &mut scratch.codes,
        );
        scratch.masks.clear();
        for (seen, code) in scratch.seen.iter().zip(scratch.codes.chunks_mut(length)) {
            seen.own
                .into_iter()
                .for_each(|place| add(code, self.own.row(place as usize)));
            let buckets = self
                .tokens
                .get(seen.id as usize)
                .map_or(&[][..], |token| &token.buckets);
            buckets
                .iter()
                .for_each(|&bucket| add(code, self.buckets.row(bucket as usize)));
            if let Some(random) = &mut random {
                let mask = self.mask(random);
                scale(code, &self.noise[mask..]);
                scratch.masks.push(mask);
            }
        }
    }

    /// Lists the tokens and marks of a shard. Rare tokens often pass for unseen or unknown ones.
    fn gather(&self, passages: &[Passage], dropout: &mut Dropout<'_>, scratch: &mut Scratch) {
        scratch.seen.clear();
        scratch.marks.clear();
        scratch.rows_used.clear();
        let mut places =
            crate::table::KeyMap::<u32>::with_capacity_and_hasher(512, Default::default());
        let mut mark_places = HashMap::new();
        let blank = Item::default().marks();
        let key = |example: &Example| u64::from(example.id) << 2 | example.item.view() as u64;
        for view in 0..Item::VIEWS {
            let examples = passages.iter().flat_map(|passage| &passage.examples);
            for example in examples.filter(|example| example.item.view() == view) {
                places.entry(key(example)).or_insert_with(|| {
                    let token = &self.tokens[example.id as usize];
                    let rarity = |half: f32| half / (half + token.count as f32);
                    let mut drops =
                        |times: f32| dropout.drops(|settings| settings.token_dropout * times);
                    let profile = token.place.filter(|_| !drops(rarity(4.0)));
                    let own = profile.filter(|_| !drops(0.2 + 2.0 * rarity(20.0)));
                    scratch.seen.push(Seen {
                        id: example.id,
                        profile,
                        own,
                    });
                    scratch.seen.len() as u32 - 1
                });
            }
            scratch.views[view + 1] = scratch.seen.len();
        }
        for passage in passages {
            for example in &passage.examples {
                let mut rows = [NO_ROW; 5];
                rows[0] = places[&key(example)];
                // The usual marks stay at zero, which saves most of the work.
                let marks = example
                    .item
                    .marks()
                    .into_iter()
                    .filter(|mark| !blank.contains(mark));
                let convention = (passage.convention > 0)
                    .then_some(Item::MARKS + usize::from(passage.convention));
                for (row, mark) in rows[1..].iter_mut().zip(marks.chain(convention)) {
                    *row = *mark_places.entry(mark).or_insert_with(|| {
                        scratch.marks.push(mark);
                        scratch.marks.len() as u32 - 1
                    });
                }
                scratch.rows_used.push(rows);
            }
        }
        let marks = scratch.rows_used.iter_mut().flat_map(|rows| &mut rows[1..]);
        marks
            .filter(|row| **row != NO_ROW)
            .for_each(|row| *row += scratch.seen.len() as u32);
    }

    pub fn forward(
        &self,
        passages: &[Passage],
        dropout: &mut Dropout<'_>,
        scratch: &mut Scratch,
        scores: &mut Columns,
    ) {
        self.gather(passages, dropout, scratch);
        self.encode(scratch, dropout.random());
        let (length, units) = (self.dense[TO_CODE].columns, self.dense[HIDDEN_BIAS].columns);

        scratch.rows.clear();
        for (seen, projection) in scratch.views.windows(2).zip(&self.projections) {
            let codes = &scratch.codes[seen[0] * length..seen[1] * length];
            append_product(
                matrix(codes, length),
                matrix(projection, POSITIONS * units),
                &mut scratch.rows,
            );
        }
        scratch
            .marks
            .iter()
            .for_each(|&mark| scratch.rows.extend_from_slice(self.marks.row(mark)));

        scratch
            .active
            .iter_mut()
            .for_each(|active| zero(active, scratch.rows_used.len() * units));

        for (token, other, position) in window(passages) {
            let sums = &mut scratch.active[usize::from(position < POSITIONS - 1)][token * units..]
                [..units];
            for &row in scratch.rows_used[other]
                .iter()
                .take_while(|&&row| row != NO_ROW)
            {
                add(
                    sums,
                    &scratch.rows[(row as usize * POSITIONS + position) * units..][..units],
                );
            }
        }
        let [full, peek] = &mut scratch.active;
        add(full, peek);
        for (head, (active, scores)) in scratch.active.iter_mut().zip(scores).enumerate() {
            for active in active.chunks_mut(units) {
                for (unit, bias) in active
                    .iter_mut()
                    .zip(&self.dense[HIDDEN_BIAS + head].values)
                {
                    *unit = (*unit + bias).clamp(0.0, MAX_ACTIVATION);
                }
                if let Some(random) = dropout.random() {
                    scale(active, &self.noise[self.mask(random)..]);
                }
            }
            multiply(
                matrix(active, units),
                self.dense[OUTPUT + head].view(),
                scores,
            );
            let bias = &self.dense[OUTPUT_BIAS + head];
            scores
                .chunks_mut(bias.columns)
                .for_each(|scores| add(scores, &bias.values));
        }
    }

    pub fn backward(&self, passages: &[Passage], gradients: &Columns, scratch: &mut Scratch) {
        let (length, units) = (self.dense[TO_CODE].columns, self.dense[HIDDEN_BIAS].columns);
        let (lanes, d_dense) = (self.dense[OUTPUT].columns, &mut scratch.d_dense);
        let keep = self
            .noise
            .iter()
            .take(64)
            .fold(0.0f32, |keep, &value| keep.max(value));
        for (head, (active, d_active)) in
            scratch.active.iter().zip(&mut scratch.d_active).enumerate()
        {
            let d_scores = matrix(&gradients[head], lanes);
            column_sums(&gradients[head], lanes, &mut d_dense[OUTPUT_BIAS + head]);
            multiply(
                matrix(active, units).t(),
                d_scores,
                &mut d_dense[OUTPUT + head],
            );
            multiply(d_scores, self.dense[OUTPUT + head].view().t(), d_active);
            for (d_unit, &unit) in d_active.iter_mut().zip(active) {
                *d_unit *= if unit > 0.0 && unit < MAX_ACTIVATION * keep {
                    keep
                } else {
                    0.0
                };
            }
            column_sums(d_active, units, &mut d_dense[HIDDEN_BIAS + head]);
        }
        let [d_full, d_peek] = &mut scratch.d_active;
        add(d_peek, d_full);
        zero(&mut scratch.d_rows, scratch.rows.len());
        for (token, other, position) in window(passages) {
            let d_sums =
                &scratch.d_active[usize::from(position < POSITIONS - 1)][token * units..][..units];
            for &row in scratch.rows_used[other]
                .iter()
                .take_while(|&&row| row != NO_ROW)
            {
                add(
                    &mut scratch.d_rows[(row as usize * POSITIONS + position) * units..][..units],
                    d_sums,
                );
            }
        }

        let cells = POSITIONS * units;
        scratch.d_codes.clear();
        for (view, seen) in scratch.views.windows(2).enumerate() {
            let codes = matrix(&scratch.codes[seen[0] * length..seen[1] * length], length);
            let d_rows = matrix(&scratch.d_rows[seen[0] * cells..seen[1] * cells], cells);
            let (shared, own) = d_dense.split_at_mut(VIEW);
            match view.checked_sub(1) {
                None => multiply(codes.t(), d_rows, &mut shared[PROJECTION]),
                Some(at) => {
                    multiply(codes.t(), d_rows, &mut own[at]);
                    add(&mut shared[PROJECTION], &own[at]);
                }
            }
            append_product(
                d_rows,
                matrix(&self.projections[view], cells).t(),
                &mut scratch.d_codes,
            );
        }
        for (d_code, &mask) in scratch.d_codes.chunks_mut(length).zip(&scratch.masks) {
            scale(d_code, &self.noise[mask..]);
        }
        let (d_codes, encoder) = (matrix(&scratch.d_codes, length), &self.dense[ENCODER]);
        multiply(
            matrix(&scratch.encoded, encoder.columns).t(),
            d_codes,
            &mut d_dense[TO_CODE],
        );
        multiply(
            d_codes,
            self.dense[TO_CODE].view().t(),
            &mut scratch.d_encoded,
        );
        for (d_unit, &unit) in scratch.d_encoded.iter_mut().zip(&scratch.encoded) {
            *d_unit = if unit > 0.0 { *d_unit } else { 0.0 };
        }
        let inputs = matrix(&scratch.inputs, encoder.view().nrows());
        multiply(
            inputs.t(),
            matrix(&scratch.d_encoded, encoder.columns),
            &mut d_dense[ENCODER],
        );
    }

    pub fn apply(&mut self, shards: &[&Scratch], settings: &Learning, remaining: f32, step: i32) {
        /// A gradient too small to be worth a step for each of a token's buckets.
        const SETTLED: f32 = 1e-8;

        let [dense_rate, sparse_rate, spelling_rate] = [
            settings.dense_rate,
            settings.sparse_rate,
            settings.spelling_rate,
        ]
        .map(|rate| rate * remaining);
        for (at, dense) in self.dense.iter_mut().enumerate() {
            let limit = if (OUTPUT..OUTPUT_BIAS).contains(&at) {
                MAX_OUTPUT_WEIGHT
            } else {
                MAX_ACTIVATION
            };
            // Weight decay, and more of it on what the views do not share.
            let decay = match at {
                ..OUTPUT => 0.1,
                VIEW.. => 1.0,
                _ => 0.0,
            };
            dense.shrink(dense_rate * decay);
            dense.step(
                shards.iter().map(|shard| &shard.d_dense[at][..]),
                dense_rate,
                step,
                limit,
            );
        }
        for (view, projection) in self.projections.iter_mut().enumerate() {
            projection.clone_from(&self.dense[PROJECTION].values);
            if view > 0 {
                add(projection, &self.dense[VIEW + view - 1].values);
            }
        }
        let (length, row_length) = (self.dense[TO_CODE].columns, self.dense[PROJECTION].columns);
        for shard in shards {
            for (seen, gradient) in shard.seen.iter().zip(shard.d_codes.chunks(length)) {
                let square = mean_square(gradient);
                if square > SETTLED {
                    seen.own.into_iter().for_each(|place| {
                        self.own.step(place as usize, gradient, square, sparse_rate)
                    });
                    for &bucket in &self.tokens[seen.id as usize].buckets {
                        self.buckets
                            .step(bucket as usize, gradient, square, spelling_rate);
                    }
                }
            }
            let gradients = shard.d_rows.chunks(row_length).skip(shard.seen.len());
            for (&mark, gradient) in shard.marks.iter().zip(gradients) {
                self.marks
                    .step(mark, gradient, mean_square(gradient), sparse_rate / 2.0);
            }
        }
    }
}
