//! The sliding window: tokens in, state scores out.

use super::words::Words;
use crate::crf::{Label, Lanes, MAX_SCORE, Score};
use crate::features::{Item, Weights};
use crate::model::network::{Input, Network, POSITIONS};
use crate::model::simd::{Job, Kernels, Simd};
use crate::model::{Model, Shape, TokenId};
use crate::morphology::Column;
use crate::ring::Ring;
use crate::table::prefetch_whole;

/// A token of the stream.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub item: Item,
    pub word: usize,
    pub id: TokenId,
    /// The row of its bigram, if the model `is_usual`.
    pub bigram: u32,
    /// Byte offsets in the word.
    pub start: u16,
    pub end: u16,
    /// Before its look-ahead, how far the best label that opens a span is ahead of the outside one.
    pub opening: Score,
    /// Its label on the best path, when that was last traced.
    pub label: Label,
    /// Whether it got `scores` of its own, or was passed over with its `peeks`.
    pub scored: bool,
    /// Whether its pair and its attributes have been looked up.
    pub prepared: bool,
    /// Bit `n` is set if the `n + 1` tokens from here are known to sound like no listed name.
    pub unlike: u8,
}

impl Slot {
    /// The token as written.
    #[inline]
    pub fn text<'a>(&self, words: &'a Words) -> &'a str {
        &words[self.word].text()[self.start.into()..self.end.into()]
    }
}

/// What is kept of the recent tokens. Nothing in it depends on tokens beyond the look-ahead, so a
/// revision only has to write over the end.
#[derive(Clone, Debug)]
pub struct Scorer {
    pub tokens: Ring<Slot>,
    /// Scores with the look-ahead, once that has arrived or been given up.
    pub scores: Ring<Lanes>,
    /// Scores without it.
    pub peeks: Ring<Lanes>,
    /// What its attributes give to the window. The usual model's bigram rows are read in place.
    shares: Ring<Lanes>,
    /// Those of unknown tokens.
    codes: Ring<u8>,
    columns: Ring<Column>,

    pub simd: Simd,
}

/// Which token is to be scored.
#[derive(Clone, Copy)]
pub struct Position {
    pub token: usize,
    /// The first token of its utterance. The window does not reach before it.
    pub utterance: usize,
}

impl Scorer {
    pub fn new(model: &Model) -> Self {
        Self {
            tokens: Ring::new(1),
            scores: Ring::new(model.shape.vectors),
            peeks: Ring::new(model.shape.vectors),
            shares: Ring::new(if model.is_usual {
                0
            } else {
                model.shape.shares()
            }),
            codes: Ring::new(model.network.as_ref().map_or(0, Network::code_length)),
            columns: Ring::new(model.morphology.is_some().into()),

            simd: Simd::best(),
        }
    }

    pub fn reserve(&mut self, tokens: usize) {
        self.tokens.reserve(tokens);
        self.scores.reserve(tokens);
        self.peeks.reserve(tokens);
        self.shares.reserve(tokens);
        self.codes.reserve(tokens);
        self.columns.reserve(tokens);
    }

    /// Reads the spelling of the token at `at`, which is in `tokens` already. Only an unknown token
    /// needs that, unless the model reads every spelling.
    #[inline(never)]
    pub fn spell(&mut self, model: &Model, at: Position, spelling: &str) {
        if let Some(network) = &model.network
            && self.tokens[at.token].id.index().is_none()
        {
            network.spell(spelling, self.codes.row_mut(at.token));
        }
        if model.reads_spelling {
            self.annotate(model, at, spelling);
            self.prepare(model, model.is_usual, at, spelling);
        }
    }

    fn annotate(&mut self, model: &Model, at: Position, spelling: &str) {
        let item = &mut self.tokens[at.token].item;
        item.letters = Item::letters_of(spelling);
        if let Some(morphology) = &model.morphology {
            let before = (at.token > at.utterance).then(|| self.columns[at.token - 1]);
            self.columns[at.token] =
                morphology.analyse(&before.unwrap_or_default(), item, spelling);
        }
        item.listed = model.listed.get(item.key);
    }

    /// Looks up the token's pair and attributes. Most tokens are far from any name and never need it.
    /// `usual` is the model's `is_usual`, perhaps as a constant.
    #[inline(always)]
    fn prepare(&mut self, model: &Model, usual: bool, at: Position, spelling: &str) {
        let before = match at.token > at.utterance {
            true => self.tokens[at.token - 1].item,
            false => Item::default(),
        };
        let slot = &mut self.tokens[at.token];
        slot.prepared = true;
        let pair = model.pairs.get(Item::pair_key(before.key, slot.item.key));
        slot.item.pair = pair as u8;
        if usual {
            slot.bigram = pair >> 8;
            // It arrives while the hidden layer is worked out.
            prefetch_whole(model.linear.0[0].row(slot.bigram, Shape::USUAL.shares()));
        } else {
            let shares = self.shares.row_mut(at.token);
            let seen = (&before, &slot.item, spelling);
            model
                .linear
                .shares(seen, model.shape.window[0], model.shape.vectors, shares);
        }
    }

    /// Gives the newest token its `peeks` and its `opening`.
    #[inline]
    pub fn peek(&mut self, model: &Model, at: Position) {
        self.run::<false>(model, at, at.token + 1);
    }

    #[inline(always)]
    fn run<const AHEAD: bool>(&mut self, model: &Model, at: Position, tokens: usize) {
        let (simd, scorer) = (self.simd, self);
        match model.is_usual {
            true => simd.run(Scoring::<true, AHEAD> {
                scorer,
                model,
                at,
                tokens,
            }),
            false => simd.run(Scoring::<false, AHEAD> {
                scorer,
                model,
                at,
                tokens,
            }),
        }
    }

    /// Gives the newest token `peeks` that rule out any name, without looking at it.
    #[inline]
    pub fn pass_over(&mut self, token: usize) {
        self.tokens[token].opening = -MAX_SCORE;
        for scores in self.peeks.row_mut(token) {
            *scores = [-MAX_SCORE; _];
        }
    }

    /// Gives a token its `scores`, from as much of its look-ahead as the `tokens` so far hold.
    #[inline]
    pub fn score(&mut self, model: &Model, at: Position, tokens: usize) {
        self.tokens[at.token].scored = true;
        if at.token + 1 == tokens {
            self.scores
                .row_mut(at.token)
                .copy_from_slice(self.peeks.row(at.token));
        } else {
            self.run::<true>(model, at, tokens);
        }
    }
}

/// With `AHEAD`, some of the look-ahead has arrived. `USUAL` makes the model's sizes constants.
struct Scoring<'a, const USUAL: bool, const AHEAD: bool> {
    scorer: &'a mut Scorer,
    model: &'a Model,
    at: Position,
    tokens: usize,
}

impl<const USUAL: bool, const AHEAD: bool> Job for Scoring<'_, USUAL, AHEAD> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernels: impl Kernels) {
        const BACK: isize = POSITIONS as isize - 2;
        let Self {
            scorer,
            model,
            at,
            tokens,
        } = self;
        let shape = if USUAL { Shape::USUAL } else { model.shape };
        let token_at = |offset: isize| {
            let token = at.token.wrapping_add_signed(offset);
            let exists = match offset {
                ..0 => at.token - at.utterance >= offset.unsigned_abs(),
                0 => true,
                1.. => AHEAD && (offset == 1 || token < tokens),
            };
            exists.then_some(token)
        };
        for offset in -BACK..isize::from(shape.window[1].max(1)) + 1 {
            if let Some(token) = token_at(offset).filter(|&token| !scorer.tokens[token].prepared) {
                scorer.prepare(model, USUAL, Position { token, ..at }, "");
            }
        }
        let out = if AHEAD {
            &mut scorer.scores
        } else {
            &mut scorer.peeks
        };
        let scores = out.row_of_mut(shape.vectors, at.token);
        if let Some(network) = &model.network {
            let input = |position: usize| {
                let token = token_at(position as isize - BACK)?;
                let slot = &scorer.tokens[token];
                let code = if slot.id.index().is_none() {
                    scorer.codes.row(token)
                } else {
                    &[]
                };
                Some(Input {
                    token: slot.id,
                    code,
                    item: &slot.item,
                })
            };
            network.score(kernels, (shape.groups, AHEAD), input, scores);
        } else {
            scores.fill(Lanes::default());
        }

        let [from, to] = shape.window.map(isize::from);
        for (vector, scores) in scores.iter_mut().enumerate() {
            let mut sums = *scores;
            for offset in from..to + 1 {
                if let Some(token) = token_at(offset) {
                    let place = (offset - from) as usize * shape.vectors + vector;
                    let share = if USUAL {
                        Weights::scores(
                            model.linear.0[0].row(scorer.tokens[token].bigram, shape.shares())
                                [place],
                        )
                    } else {
                        scorer.shares.row(token)[place]
                    };
                    sums = std::array::from_fn(|lane| sums[lane] + share[lane]);
                }
            }
            *scores = sums.map(|sum| sum.clamp(-MAX_SCORE, MAX_SCORE));
        }
        if !AHEAD {
            scorer.tokens[at.token].opening = model.transitions.lead(scores);
        }
    }
}
