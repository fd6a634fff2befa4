//! Learns the weights of attributes.

use super::optimiser::{Sparse, mean_square};
use super::{Columns, Dropout, Passage, add};
use crate::features::{Item, Linear, Placed, Weights};
use crate::table::{KeyMap, Table};

use crate::train::lexicon::Lexicon;

struct Part {
    placed: Placed,
    /// Keys and counts; attribute `n` has number `n + 1` in the index.
    attributes: Vec<(u64, u32)>,
    /// Those that pruning has spared.
    kept: Vec<u32>,
    index: Table,
    /// A row for each attribute and offset.
    weights: Sparse,
}

impl Part {
    fn reindex(&mut self) {
        self.index = Table::from_keys(
            self.kept
                .iter()
                .map(|&at| (self.attributes[at as usize].0, at + 1)),
        );
    }

    fn rows(&self, attribute: u32) -> impl Iterator<Item = (usize, isize)> + use<> {
        let first = attribute as usize * self.placed.positions();
        (first..).zip(self.placed.offsets[0] as isize..=self.placed.offsets[1] as isize)
    }
}

pub struct LinearLearner {
    parts: Vec<Part>,
    lanes: usize,
}

/// An attribute that was found: its part, its number, and its token in the passage.
type Found = (u8, u32, u32);

#[derive(Default)]
pub struct Scratch {
    found: Vec<Found>,
    /// Where each passage's attributes end.
    ends: Vec<usize>,
}

fn for_attributes(
    placed: &Placed,
    passage: &Passage,
    lexicon: &Lexicon,
    mut each: impl FnMut(usize, u64),
) {
    let mut before = &Item::default();
    for (token, example) in passage.examples.iter().enumerate() {
        let spelling = if placed.template.is_spelling() {
            &lexicon[example.id].spelling
        } else {
            ""
        };
        placed
            .template
            .attributes(before, &example.item, spelling, |key| each(token, key));
        before = &example.item;
    }
}

impl LinearLearner {
    /// With the attributes that `passages` hold at least `min_count` times.
    pub fn new(
        templates: &[Placed],
        passages: &[Passage],
        lexicon: &Lexicon,
        min_count: u32,
        lanes: usize,
    ) -> Self {
        let part = |&placed: &Placed| {
            let mut counts = KeyMap::<u32>::default();
            for passage in passages {
                for_attributes(&placed, passage, lexicon, |_, key| {
                    *counts.entry(key).or_default() += 1
                });
            }
            let mut attributes: Vec<_> = counts
                .into_iter()
                .filter(|&(_, count)| count >= min_count)
                .collect();
            // Common ones together, for the cache.
            attributes.sort_unstable_by_key(|&(key, count)| (std::cmp::Reverse(count), key));
            let mut part = Part {
                placed,
                kept: (0..attributes.len() as u32).collect(),
                index: Table::default(),
                weights: Sparse::zeros(attributes.len() * placed.positions(), lanes),
                attributes,
            };
            part.reindex();
            part
        };
        Self {
            parts: templates.iter().map(part).collect(),
            lanes,
        }
    }

    pub fn forward(
        &self,
        passages: &[Passage],
        lexicon: &Lexicon,
        dropout: &mut Dropout<'_>,
        scratch: &mut Scratch,
        [full, peek]: &mut Columns,
    ) {
        scratch.found.clear();
        scratch.ends.clear();
        let mut first = 0;
        for passage in passages {
            let (start, tokens) = (scratch.found.len(), passage.examples.len());
            for (number, part) in (0..).zip(&self.parts) {
                for_attributes(&part.placed, passage, lexicon, |token, key| {
                    let Some(attribute) = part.index.get(key).checked_sub(1) else {
                        return;
                    };
                    // New text has few of the rare attributes, so the others must do without them.
                    let rarity = 20.0 / (19.0 + part.attributes[attribute as usize].1 as f32);
                    let times = (0.2 + 1.5 * rarity).min(1.0);
                    if !dropout.drops(|settings| settings.attribute_dropout * times) {
                        scratch.found.push((number, attribute, token as u32));
                    }
                });
            }
            for &(part, attribute, token) in &scratch.found[start..] {
                let part = &self.parts[usize::from(part)];
                for (row, offset) in part.rows(attribute) {
                    if let Some(target) = (token as usize)
                        .checked_add_signed(-offset)
                        .filter(|&t| t < tokens)
                    {
                        let cells =
                            (first + target) * self.lanes..(first + target + 1) * self.lanes;
                        add(&mut full[cells.clone()], part.weights.row(row));
                        if offset <= 0
                            && (dropout.settings.peek_weight > 0.0 || target + 1 == tokens)
                        {
                            add(&mut peek[cells], part.weights.row(row));
                        }
                    }
                }
            }
            scratch.ends.push(scratch.found.len());
            first += tokens;
        }
    }

    pub fn apply(
        &mut self,
        passages: &[Passage],
        scratch: &Scratch,
        [full, peek]: &Columns,
        rate: f32,
    ) {
        /// A token whose gradient is smaller is as good as right, and most are.
        const SETTLED: f32 = 1e-6;
        let mut both = full.clone();
        add(&mut both, peek);
        let squares = [full, &both].map(|columns| {
            columns
                .chunks(self.lanes)
                .map(mean_square)
                .collect::<Vec<_>>()
        });
        let (mut first, mut start) = (0, 0);
        for (passage, &end) in passages.iter().zip(&scratch.ends) {
            let tokens = passage.examples.len();
            for &(part, attribute, token) in &scratch.found[start..end] {
                let part = &mut self.parts[usize::from(part)];
                for (row, offset) in part.rows(attribute) {
                    if let Some(target) = (token as usize)
                        .checked_add_signed(-offset)
                        .filter(|&t| t < tokens)
                    {
                        let (which, at) = (usize::from(offset <= 0), first + target);
                        if squares[which][at] > SETTLED {
                            let gradient = &[full, &both][which][at * self.lanes..][..self.lanes];
                            part.weights.step(
                                row,
                                gradient,
                                squares[which][at] * self.lanes as f32,
                                rate,
                            );
                        }
                    }
                }
            }
            (first, start) = (first + tokens, end);
        }
    }

    /// Keeps the `limit` attributes of each template that do most.
    pub fn prune(&mut self, limit: usize) {
        for part in self.parts.iter_mut().filter(|part| part.kept.len() > limit) {
            let effect = |at: u32| {
                let size: f32 = part
                    .rows(at)
                    .map(|(row, _)| mean_square(part.weights.row(row)))
                    .sum();
                size * (part.attributes[at as usize].1 as f32).sqrt()
            };
            let mut ranked: Vec<_> = part.kept.iter().map(|&at| (effect(at), at)).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            part.kept = ranked[..limit].iter().map(|&(_, at)| at).collect();
            part.kept.sort_unstable();
            part.reindex();
        }
    }

    pub fn export(&self) -> Linear {
        let weights = |part: &Part| {
            let length = part.placed.positions() * self.lanes;
            let (mut rows, mut index) = (vec![0; length], Vec::new());
            for &at in &part.kept {
                let start = rows.len();
                let row = part.rows(at).flat_map(|(row, _)| part.weights.row(row));
                rows.extend(row.map(|&nats| super::export::quantise(nats, 1.0 / 16.0)));
                match rows[start..].iter().any(|&weight| weight != 0) {
                    true => index.push((part.attributes[at as usize].0, (start / length) as u32)),
                    false => rows.truncate(start),
                }
            }
            Weights {
                placed: part.placed,
                index: Table::from_keys(index),
                rows: rows[..].into(),
            }
        };
        Linear(self.parts.iter().map(weights).collect())
    }
}
