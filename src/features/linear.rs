//! Attributes with a weight for each label.

use serde::{Deserialize, Serialize};

use super::{Item, Template};
use crate::crf::{LANES, Lanes, MAX_SCORE};
use crate::pages::Pages;
use crate::table::Table;

/// A template and the window in which its attributes count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Placed {
    pub template: Template,
    /// A token's label sees the attributes of the tokens this far from it, both ends included.
    pub offsets: [i8; 2],
}

impl Placed {
    pub const MAX_OFFSET: i8 = 2;
    /// The one linear template of the `speech` preset.
    pub const USUAL: Self = Self {
        template: Template::TokenBigram,
        offsets: [-1, 1],
    };

    pub fn is_valid(&self) -> bool {
        let [from, to] = self.offsets;
        -Self::MAX_OFFSET <= from && from <= to && to <= Self::MAX_OFFSET
    }

    #[inline]
    pub fn positions(&self) -> usize {
        (self.offsets[1] - self.offsets[0]) as usize + 1
    }
}

/// One template's weights. An attribute has one row, which covers every offset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weights {
    pub placed: Placed,
    /// Row numbers. Row 0 is all zeros, so that an absent attribute needs no branch.
    pub index: Table,
    /// `i8` by row, offset and lane, in steps of two score units.
    pub rows: Pages<u8>,
}

/// The linear part of a model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Linear(pub Vec<Weights>);

impl Linear {
    /// The lowest and highest offset of any template, or zero if that is further out.
    pub fn window(&self) -> [i8; 2] {
        let widen = |[from, to]: [i8; 2], weights: &Weights| {
            [
                from.min(weights.placed.offsets[0]),
                to.max(weights.placed.offsets[1]),
            ]
        };
        self.0.iter().fold([0, 0], widen)
    }

    pub fn templates(&self) -> impl Iterator<Item = Template> {
        self.0.iter().map(|weights| weights.placed.template)
    }

    /// Whether every row that the index names exists, with `vectors` of lanes an offset.
    pub fn is_valid(&self, vectors: usize) -> bool {
        self.0.iter().all(|weights| {
            let last = weights
                .index
                .entries()
                .map(|entry| entry.1)
                .max()
                .unwrap_or(0) as usize;
            weights.placed.is_valid()
                && (last + 1) * weights.placed.positions() * vectors * LANES <= weights.rows.len()
        })
    }

    /// Sets `shares` to what `item` gives each token of the window, `vectors` of lanes for each
    /// offset from `first_offset` on.
    #[inline(always)]
    pub fn shares(
        &self,
        (before, item, spelling): (&Item, &Item, &str),
        first_offset: i8,
        vectors: usize,
        shares: &mut [Lanes],
    ) {
        shares.fill([0; LANES]);
        for weights in &self.0 {
            let Placed { template, offsets } = weights.placed;
            let skip = (offsets[0] - first_offset) as usize * vectors;
            let shares = &mut shares[skip..][..weights.placed.positions() * vectors];
            template.attributes(before, item, spelling, |key| {
                weights.add(weights.index.get(key), shares)
            });
        }
    }
}

impl Weights {
    /// A row, if each has `length` vectors.
    #[inline(always)]
    pub fn row(&self, row: u32, length: usize) -> &[[u8; LANES]] {
        &self.rows.as_chunks().0[row as usize * length..][..length]
    }

    /// One vector of a row, as scores.
    #[inline(always)]
    pub fn scores(weights: [u8; LANES]) -> Lanes {
        weights.map(|weight| 2 * i16::from(weight as i8))
    }

    /// Adds a row to `shares`, which are as long as one.
    #[inline(always)]
    fn add(&self, row: u32, shares: &mut [Lanes]) {
        let row = self.row(row, shares.len());
        for (share, row) in shares.iter_mut().zip(row) {
            let (sum, row) = (*share, Self::scores(*row));
            for lane in 0..LANES {
                let sum = sum[lane] + row[lane];
                share[lane] = sum.clamp(-MAX_SCORE, MAX_SCORE);
            }
        }
    }
}
