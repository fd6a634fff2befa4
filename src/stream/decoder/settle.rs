//! Bounded-lag Viterbi: when the CRF's labels stop being open to change.
//!
//! Spans settle whole. Paths that disagree with what has settled are pruned.

use std::ops::Range;

use super::Decoder;
use crate::crf::{DEAD, Label, NAT, Part, Score, probability};
use crate::dictionary::Phrase;
use crate::model::Model;
use crate::model::simd::Plain;
use crate::stream::MAX_ENTITY_WORDS;
use crate::stream::words::Words;

impl Decoder {
    /// Whether one path survives, and it leaves no name open.
    #[inline]
    fn is_clear(&self, model: &Model) -> bool {
        matches!(self.lattice.survivors(), [only] if !model.labels.part(only.label).is_open())
    }

    /// Settles the next column as outside, if its token plainly is. That goes for nine in ten.
    #[inline(always)]
    fn pass_over(&mut self, model: &Model) -> bool {
        let (column, clear) = (self.lattice.columns(), self.is_clear(model));
        let slot = &mut self.scorer.tokens[column];
        let plain = clear && slot.opening < self.rules.skip;
        if plain {
            (slot.label, slot.scored) = (model.labels.outside, false);
            self.lattice.skip(&model.transitions, model.labels.outside);
            self.cursor.settled = column + 1;
        }
        plain
    }

    /// Takes in the newest token, adds the column whose look-ahead it completes, and settles what is
    /// stable.
    #[inline(always)]
    pub(super) fn advance(&mut self, model: &Model, never_opens: bool) {
        let (newest, column) = (self.cursor.tokens - 1, self.lattice.columns());
        let due = column + model.look_ahead == newest && !self.pass_over(model);
        if never_opens && !due && self.rules.skip > DEAD && self.is_clear(model) {
            self.scorer.pass_over(newest);
            return;
        }
        self.scorer.peek(model, self.position(newest));
        if due {
            self.add_column(model);
        }
    }

    #[inline(never)]
    fn add_column(&mut self, model: &Model) {
        // The dictionary rules will ask.
        model
            .entities
            .prefetch(Phrase::of([self.scorer.tokens[self.lattice.columns()]
                .item
                .key]));
        self.push_column(model, false);
        self.settle_stable(model);
    }

    /// Scores the next column with the look-ahead that there is, and adds it. With `closed`, no span
    /// stays open in it.
    fn push_column(&mut self, model: &Model, closed: bool) {
        let (column, labels) = (self.lattice.columns(), model.labels);
        self.scorer
            .score(model, self.position(column), self.cursor.tokens);
        let allowed = |label| !closed || !labels.part(label).is_open();
        // Before the peek at the next token, which can make up a good deal, the beam is wider.
        let beam = self.rules.beam.saturating_add(4 * NAT);
        let limited = self.scorer.tokens[self.cursor.tokens - 1].word
            - self.scorer.tokens[self.cursor.settled].word
            >= MAX_ENTITY_WORDS;
        let beam = if closed || limited { Score::MAX } else { beam };
        self.lattice.push(
            &model.transitions,
            self.scorer.scores.row(column),
            beam,
            allowed,
        );

        let (tokens, settled) = (&self.scorer.tokens, self.cursor.settled);
        let too_long =
            |start: usize| tokens[column + 1].word - tokens[start].word >= MAX_ENTITY_WORDS;
        if limited && column + 1 < self.cursor.tokens {
            self.lattice.retain(&model.transitions, |lattice, label| {
                let begins = |step: &(usize, Label)| labels.part(step.1) == Part::Begin;
                let start = || {
                    lattice
                        .path(label, settled)
                        .find(begins)
                        .map_or(settled, |step| step.0)
                };
                !labels.part(label).is_open() || !too_long(start())
            });
        }
    }

    /// Sets `rivals` to how far each survivor is behind, judged with a peek at the next token.
    /// Returns the one that leads.
    fn rank_survivors(&mut self) -> Label {
        let best = self
            .lattice
            .peek(self.scorer.peeks.row(self.lattice.columns()));
        for survivor in self.lattice.survivors() {
            self.rivals[usize::from(survivor.label)] = Score::MAX;
        }
        let mut leader = 0;
        for label in self
            .lattice
            .peeked_above(best.saturating_sub(self.rules.beam))
        {
            let (total, from) = self.lattice.peeked(label);
            let behind = &mut self.rivals[usize::from(from)];
            *behind = (best - total).min(*behind);
            leader = if total == best { from } else { leader };
        }
        leader
    }

    /// Writes the path to a survivor into the unsettled tokens.
    fn trace(&mut self, survivor: Label) {
        for (column, label) in self.lattice.path(survivor, self.cursor.settled) {
            self.scorer.tokens[column].label = label;
        }
    }

    /// The last point up to `limit` on the traced path that follows a label of the `wanted` kind.
    fn last_point(&self, model: &Model, limit: usize, wanted: impl Fn(Part) -> bool) -> usize {
        let part = |token: usize| model.labels.part(self.scorer.tokens[token].label);
        let settled = self.cursor.settled;
        (settled..limit)
            .rev()
            .find(|&token| wanted(part(token)))
            .map_or(settled, |token| token + 1)
    }

    fn settle_stable(&mut self, model: &Model) {
        let best = self.rank_survivors();
        self.trace(best);
        let (settled, columns) = (self.cursor.settled, self.lattice.columns());
        let (margin, beam) = (self.rules.margin, self.rules.beam.min(Score::MAX - 1));
        let tokens = &self.scorer.tokens;
        let parting = |lattice: &crate::crf::Lattice, label| {
            let apart = lattice
                .path(label, settled)
                .take_while(|&(at, label)| tokens[at].label != label);
            columns - apart.count()
        };

        // An entity settles when every rival within the margin agrees on it.
        let rivals = || {
            self.lattice
                .survivors()
                .iter()
                .map(|s| (s.label, self.rivals[usize::from(s.label)]))
        };
        let near = rivals().filter(|&(_, behind)| behind <= margin.min(beam));
        let agreed = near
            .map(|(label, _)| parting(&self.lattice, label))
            .min()
            .unwrap_or(columns);
        let entity_end = self.last_point(model, agreed, Part::ends_span);

        // Other tokens hold nothing up, so they can wait until every rival in the beam agrees.
        let mut agreed = columns;
        self.lattice.retain(&model.transitions, |lattice, label| {
            if self.rivals[usize::from(label)] > beam {
                return false;
            }
            let parting = parting(lattice, label);
            if parting >= entity_end {
                agreed = agreed.min(parting);
            }
            parting >= entity_end
        });
        self.cursor.settled = self.last_point(model, agreed, |part| !part.is_open());
    }

    /// Settles on the best path, so that no span that is still open to change ends before `token`.
    pub(super) fn force(&mut self, model: &Model, token: usize) {
        let everything = token == self.cursor.tokens;
        while self.lattice.columns() < token {
            if !self.pass_over(model) {
                self.push_column(model, everything && self.lattice.columns() + 1 == token);
            }
        }
        let best = match everything {
            true => self.lattice.leader(),
            false => self.rank_survivors(),
        };
        self.trace(best);
        let point = self.last_point(model, token, |part| !part.is_open());
        let (tokens, settled) = (&self.scorer.tokens, self.cursor.settled);
        self.lattice.retain(&model.transitions, |lattice, label| {
            lattice
                .path(label, settled)
                .all(|(at, label)| match at < point {
                    true => tokens[at].label == label,
                    false => at >= token || !model.labels.part(label).ends_span(),
                })
        });
        self.cursor.settled = point;
    }

    /// Whether the best guess at the undecided tokens plainly holds no entity.
    #[inline(always)]
    pub fn has_no_guess(&self, model: &Model, words: &Words) -> bool {
        let newest = self.cursor.decided;
        newest == self.cursor.tokens
            || newest + 1 == self.cursor.tokens
                && newest == self.lattice.columns()
                && self.is_clear(model)
                && self.scorer.tokens[newest].opening < -self.rules.eagerness
                && self
                    .names
                    .as_deref()
                    .is_none_or(|names| !self.may_be_listed(names, words, newest))
    }

    /// Takes the best path through every token as settled, even if its last span is open.
    pub(super) fn guess_labels(&mut self, model: &Model) {
        let tokens = self.cursor.tokens;
        if self.lattice.columns() < tokens {
            while self.lattice.columns() + 1 < tokens {
                self.push_column(model, false);
            }
            let best = self.lattice.peek(self.scorer.peeks.row(tokens - 1));
            let eagerness = |label| {
                if label == model.labels.outside {
                    0
                } else {
                    self.rules.eagerness
                }
            };
            let near = self
                .lattice
                .peeked_above(best.saturating_sub(self.rules.eagerness.abs()));
            let label = near
                .max_by_key(|&label| self.lattice.peeked(label).0 + eagerness(label))
                .unwrap_or(model.labels.outside);
            let before = self.lattice.peeked(label).1;
            self.scorer.tokens[tokens - 1].label = label;
            self.trace(before);
        }
        self.cursor.settled = tokens;
    }

    /// The model's probability that the tokens of `run` all have `allowed` labels.
    #[inline]
    pub(super) fn probability(
        &self,
        model: &Model,
        run: Range<usize>,
        allowed: impl Fn(usize, Label) -> bool,
    ) -> f32 {
        /// Tokens on either side that bear on it enough to count.
        const AROUND: usize = 2;
        let (scorer, columns, first) =
            (&self.scorer, self.lattice.columns(), self.cursor.utterance);
        let mut from = run.start.saturating_sub(AROUND).max(first);
        while from < run.start && !scorer.tokens[from].scored {
            from += 1;
        }
        let before = if from > first {
            scorer.tokens[from - 1].label
        } else {
            model.labels.outside
        };
        let scores = |token: usize| match token < columns && scorer.tokens[token].scored {
            true => scorer.scores.row(token),
            false => scorer.peeks.row(token),
        };
        let around = from..self.cursor.tokens.min(run.end + AROUND);
        scorer.simd.run(Plain(
            #[inline(always)]
            || probability(&model.transitions, before, around, scores, run, allowed),
        ))
    }
}
