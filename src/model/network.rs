//! The hidden layer, compiled for speed.
//!
//! A token's row holds what it adds to every hidden unit at every position of the window. Common
//! tokens have theirs ready; the rest are projected from their codes, to the same numbers.

use bytemuck::Zeroable;

use super::TokenId;
use super::file::{self, ModelError};
use super::simd::{Block, Job, Kernels, Simd};
use crate::crf::{LANES, Lanes, MAX_SCORE};
use crate::features::{Item, Template};
use crate::pages::Pages;
use crate::table::prefetch;

/// Hidden units are handled this many at a time.
pub const UNITS: usize = 128;
/// The window: the tokens two and one before the one being scored, itself, and the next.
pub const POSITIONS: usize = 4;
pub const MAX_CODE_LENGTH: usize = 64;
pub const MAX_UNITS: usize = 512;
/// How much memory the ready rows take.
const READY_BYTES: usize = 18 << 20;

/// What a token adds to a group of units at one position.
type Share = [Block; UNITS / 64];
type Row = [Share; POSITIONS];

/// A token of the window.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub token: TokenId,
    /// Read only if the token is unknown.
    pub code: &'a [u8],
    pub item: &'a Item,
}

#[derive(Debug)]
struct Head {
    hidden_bias: Vec<[i16; UNITS]>,
    weights: Vec<Block>,
    bias: Vec<[i32; LANES]>,
}

#[derive(Debug)]
pub struct Network {
    code_length: usize,
    groups: usize,
    codes: Pages<u8>,
    unknown_code: [i16; MAX_CODE_LENGTH],
    spelling_templates: Vec<Template>,
    /// A cache line each.
    buckets: Pages<Block>,
    projection: Vec<Block>,
    /// Takes out the 64 that codes are stored above.
    projection_bias: Vec<[i32; 16]>,
    projection_scale: i32,
    /// By view, then token.
    ready: Pages<Row>,
    ready_tokens: usize,
    marks: Vec<Row>,
    heads: [Head; 2],
}

/// The bucket of a spelling attribute.
#[inline]
pub fn bucket_of(key: u64, buckets: usize) -> usize {
    (((key >> 32) * buckets as u64) >> 32) as usize
}

impl Network {
    pub fn compile(
        stored: file::Network,
        tokens: usize,
        vectors: usize,
    ) -> Result<Self, ModelError> {
        let (length, units) = (stored.code_length, stored.heads[0].hidden_bias.len());
        let fits = |head: &file::Head| {
            head.hidden_bias.len() == units
                && head
                    .hidden_bias
                    .iter()
                    .all(|bias| bias.unsigned_abs() < 10_000)
                && head.weights.len() == vectors * LANES * units
                && head.bias.len() == vectors * LANES
        };
        let valid = (1..=MAX_CODE_LENGTH).contains(&length)
            && length % 16 == 0
            && (1..=MAX_UNITS).contains(&units)
            && units % UNITS == 0
            && stored.codes.len() == tokens * length
            && stored.codes.iter().fold(0, |all, code| all | code) < 128
            && stored.unknown_code.len() == length
            && stored.buckets.len() >= length
            && stored.projection.len() == Item::VIEWS * POSITIONS * units * length
            && stored.marks.len() == Item::MARKS * POSITIONS * units
            && stored.heads.iter().all(fits);
        if !valid {
            return Err(ModelError::Malformed("hidden layer"));
        }
        let projection = Block::from_bytes(&stored.projection);
        let bias = |blocks: &[Block]| {
            let weights = |cell: usize| blocks.iter().flat_map(move |b| &b.0[4 * cell..][..4]);
            std::array::from_fn(|cell| weights(cell).map(|&weight| -64 * i32::from(weight)).sum())
        };
        let mut buckets = Pages::<Block>::zeroed(stored.buckets.len() / length);
        for (Block(weights), stored) in buckets.iter_mut().zip(stored.buckets.chunks(length)) {
            weights[..length].copy_from_slice(bytemuck::cast_slice(stored));
        }
        let mut network = Self {
            code_length: length,
            groups: units / UNITS,
            codes: stored.codes[..].into(),
            unknown_code: std::array::from_fn(|at| {
                stored.unknown_code.get(at).copied().unwrap_or(0)
            }),
            spelling_templates: stored.spelling_templates,
            buckets,
            projection_bias: projection.chunks(length / 4).map(bias).collect(),
            projection,
            projection_scale: stored.projection_scale.into(),
            ready: Pages::zeroed(0),
            ready_tokens: tokens.min(READY_BYTES / (Item::VIEWS * POSITIONS * units)),
            marks: bytemuck::pod_collect_to_vec(&stored.marks),
            heads: stored.heads.map(|head| Head {
                hidden_bias: head.hidden_bias.as_chunks().0.to_vec(),
                weights: Block::from_bytes(&head.weights),
                bias: head
                    .bias
                    .as_chunks()
                    .0
                    .iter()
                    .map(|bias| bias.map(i32::from))
                    .collect(),
            }),
        };
        network.ready = Simd::best().run(ReadyRows(&network));
        Ok(network)
    }

    pub fn code_length(&self) -> usize {
        self.code_length
    }

    /// The hidden units, in groups of [`UNITS`].
    pub fn groups(&self) -> usize {
        self.groups
    }

    #[cfg(feature = "full")]
    pub fn spelling_templates(&self) -> &[Template] {
        &self.spelling_templates
    }

    #[inline]
    pub fn code(&self, token: usize) -> &[u8] {
        &self.codes[token * self.code_length..][..self.code_length]
    }

    #[inline(always)]
    fn ready_rows(&self, token: usize, view: usize, groups: usize) -> Option<&[Row]> {
        (token < self.ready_tokens)
            .then(|| &self.ready[(view * self.ready_tokens + token) * groups..][..groups])
    }

    /// Starts to fetch the row of a token, or its code.
    #[inline(always)]
    pub fn prefetch(&self, token: TokenId, view: usize) {
        let Some(token) = token.index() else {
            return;
        };
        match self.ready_rows(token, view, self.groups) {
            // The first group, which is usually all. The last positions are read first.
            Some(rows) => [2, 3, 1, 0]
                .iter()
                .flat_map(|&at| &rows[0][at])
                .for_each(prefetch),
            None => prefetch(&self.code(token)[self.code_length / 2]),
        }
    }

    /// Makes the code of a token that the vocabulary lacks.
    pub fn spell(&self, spelling: &str, code: &mut [u8]) {
        let none = Item::default();
        let mut sums = self.unknown_code;
        for template in &self.spelling_templates {
            template.attributes(&none, &none, spelling, |key| {
                let Block(weights) = &self.buckets[bucket_of(key, self.buckets.len())];
                sums = std::array::from_fn(|at| sums[at].saturating_add(weights[at].into()));
            });
        }
        for (cell, sum) in code.iter_mut().zip(sums) {
            *cell = ((sum >> 1).clamp(-64, 63) + 64) as u8;
        }
    }

    /// One position of a row.
    #[inline(always)]
    fn project(
        &self,
        kernels: impl Kernels,
        code: &[u8],
        view: usize,
        group: usize,
        position: usize,
    ) -> Share {
        let group = view * self.groups + group;
        let mut share = Share::zeroed();
        let code = code.as_chunks::<16>().0;
        let weights = self.projection.as_chunks::<4>().0;
        let cells: &mut [[i8; 16]; UNITS / 16] = bytemuck::cast_mut(&mut share);
        for (at, cells) in ((group * POSITIONS + position) * cells.len()..).zip(cells) {
            let mut sums = self.projection_bias[at];
            for (inputs, weights) in code.iter().zip(&weights[at * code.len()..]) {
                sums = kernels.multiply(sums, inputs, weights);
            }
            for (cell, sum) in cells.iter_mut().zip(sums) {
                *cell = (((sum >> 4) * self.projection_scale + 0x800) >> 12).clamp(-128, 127) as i8;
            }
        }
        share
    }

    /// Scores a token from the positions of its window that have an `input`. Without `look_ahead`,
    /// it is scored by the second head. `groups` is [`Network::groups`], perhaps as a constant.
    #[inline(always)]
    pub fn score<'a>(
        &self,
        kernels: impl Kernels,
        (groups, look_ahead): (usize, bool),
        input: impl Fn(usize) -> Option<Input<'a>>,
        scores: &mut [Lanes],
    ) {
        let head = &self.heads[usize::from(!look_ahead)];
        let mut active = [[0; UNITS]; MAX_UNITS / UNITS];
        for (group, active) in active[..groups].iter_mut().enumerate() {
            let mut sums = head.hidden_bias[group];
            for position in 0..POSITIONS {
                let Some(Input { token, code, item }) = input(position) else {
                    continue;
                };
                let ready = token
                    .index()
                    .and_then(|token| self.ready_rows(token, item.view(), groups));
                let own = match ready {
                    Some(rows) => rows[group][position],
                    None => {
                        let code = token.index().map_or(code, |token| self.code(token));
                        self.project(kernels, code, item.view(), group, position)
                    }
                };
                let [a, b, c] = item
                    .marks()
                    .map(|mark| &self.marks[mark * groups + group][position]);
                for (block, sums) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                    *sums = kernels.add(*sums, [&a[block], &b[block], &c[block], &own[block]]);
                }
            }
            for (active, sum) in active.iter_mut().zip(sums) {
                *active = sum.clamp(0, 127) as u8;
            }
        }
        let weights = head
            .weights
            .as_chunks::<4>()
            .0
            .as_chunks::<{ UNITS / 16 }>()
            .0;
        for (vector, scores) in scores.iter_mut().enumerate() {
            let mut sums = head.bias[vector];
            for (active, weights) in active.iter().zip(&weights[vector * groups..][..groups]) {
                for (inputs, weights) in active.as_chunks().0.iter().zip(weights) {
                    sums = kernels.multiply(sums, inputs, weights);
                }
            }
            let limit = i32::from(MAX_SCORE);
            for (score, sum) in scores.iter_mut().zip(sums) {
                *score = ((sum + 16) >> 5).clamp(-limit, limit) as i16;
            }
        }
    }
}

struct ReadyRows<'a>(&'a Network);

impl Job for ReadyRows<'_> {
    type Output = Pages<Row>;

    #[inline(always)]
    fn run(self, kernels: impl Kernels) -> Pages<Row> {
        let Self(network) = self;
        let codes = network.codes.chunks(network.code_length);
        let tokens = network.ready_tokens;
        let views = (0..Item::VIEWS)
            .flat_map(|view| codes.clone().take(tokens).map(move |code| (view, code)));
        let mut rows = Pages::<Row>::zeroed(Item::VIEWS * tokens * network.groups);
        for (rows, (view, code)) in rows.chunks_mut(network.groups).zip(views) {
            for (group, row) in rows.iter_mut().enumerate() {
                for (position, block) in row.iter_mut().enumerate() {
                    *block = network.project(kernels, code, view, group, position);
                }
            }
        }
        rows
    }
}
