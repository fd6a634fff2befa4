//! From settled labels to decided spans: the dictionary rules, confidence and the watermark.

use std::ops::Range;

use super::{Decoder, Span};
use crate::crf::{Labels, NAT, Part, Score};
use crate::dictionary::Phrase;
use crate::model::Model;
use crate::stream::words::Words;
use crate::stream::{MAX_ENTITY_WORDS, Source};

/// Where a span would have to open from this far behind, no floor on its probability can be met.
const HOPELESS: Score = -5 * NAT;

/// How urgent a decision is.
#[derive(Clone, Copy)]
pub(super) struct Pressure {
    /// Spans that end before this word cannot wait.
    pub due: usize,
    /// The lag bound or the timer made the CRF settle.
    forced: bool,
    /// The spans are for provisional entities, and will be undone.
    pub guess: bool,
}

/// What a dictionary makes of the tokens from some point on.
pub(super) enum Proposal {
    Nothing,
    /// It needs more tokens.
    Wait,
    Span(Span),
}

impl Decoder {
    /// Decides what is stable, and every span that ends before the word `due`.
    #[inline(always)]
    pub fn decide(&mut self, model: &Model, words: &Words, due: usize) {
        let tokens = &self.scorer.tokens;
        let Self { cursor, .. } = self;
        // Nearly always: one more token is plainly outside, and the newest waits for its look-ahead.
        if cursor.decided + 1 == cursor.settled && cursor.settled + 1 == cursor.tokens {
            let (slot, newest) = (&tokens[cursor.decided], tokens[cursor.settled].word);
            let plain = slot.label == model.labels.outside && slot.opening < HOPELESS;
            let spans_end = cursor
                .spans
                .checked_sub(1)
                .map_or(0, |last| self.spans[last].end_word);
            if plain
                && newest >= due.max(spans_end)
                && model.decoding.match_floor > 0.0
                && self.names.is_none()
            {
                cursor.decided += 1;
                (cursor.watermark, cursor.due) = (newest, cursor.due.max(due));
                return;
            }
        }
        self.decide_in_general(model, words, due);
    }

    #[inline(never)]
    fn decide_in_general(&mut self, model: &Model, words: &Words, due: usize) {
        let mut pressure = Pressure {
            due,
            forced: false,
            guess: false,
        };
        let (settled, tokens) = (self.cursor.settled, self.cursor.tokens);
        let due_token = (settled..tokens)
            .find(|&t| self.scorer.tokens[t].word >= due)
            .unwrap_or(tokens);
        if due_token > settled {
            self.correct(
                model,
                words,
                Pressure {
                    due: self.cursor.due,
                    ..pressure
                },
            );
            self.force(model, due_token);
            pressure.forced = true;
        }
        self.correct(model, words, pressure);
        self.cursor.due = self.cursor.due.max(due);

        let cursor = &mut self.cursor;
        let undecided =
            (cursor.decided < cursor.tokens).then(|| self.scorer.tokens[cursor.decided].word);
        cursor.watermark = undecided.unwrap_or(cursor.words);
        // A word can hold the end of one span and the start of the next, which then go out together.
        let mut overdue = false;
        for span in (self.kept.span..cursor.spans)
            .rev()
            .map(|span| &self.spans[span])
        {
            if span.end_word <= cursor.watermark {
                break;
            }
            cursor.watermark = span.start_word;
            overdue |= span.end_word <= due;
        }
        if overdue {
            self.decide_in_general(model, words, self.cursor.words);
        }
    }

    /// Adds the best guess at the undecided tokens to the spans. Restore a checkpoint afterwards.
    pub fn guess(&mut self, model: &Model, words: &Words) {
        self.guess_labels(model);
        let due = self.cursor.words;
        self.correct(
            model,
            words,
            Pressure {
                due,
                forced: false,
                guess: true,
            },
        );
    }

    fn correct(&mut self, model: &Model, words: &Words, pressure: Pressure) {
        while self.cursor.decided < self.cursor.settled {
            let (start, settled) = (self.cursor.decided, self.cursor.settled);
            let part = |token: usize| model.labels.part(self.scorer.tokens[token].label);
            let first = part(start);
            let end = (start..settled)
                .find(|&token| !part(token).is_open())
                .map_or(settled, |last| last + 1);
            let tagged = (first != Part::Outside).then_some(start..end);

            let mut proposal = Proposal::Nothing;
            for token in start..end {
                if self.names.is_some() && matches!(proposal, Proposal::Nothing) {
                    proposal = self.listed_name(model, words, token, tagged.as_ref(), pressure);
                }
            }
            if let Proposal::Nothing = proposal {
                proposal = match first {
                    Part::Outside => self.dictionary_match(model, start, pressure),
                    // What is left of a span after a listed name is no name itself.
                    Part::Inside | Part::End => Proposal::Nothing,
                    Part::Begin | Part::Single => self.model_span(model, start..end),
                };
            }
            self.cursor.decided = match proposal {
                Proposal::Wait => return,
                Proposal::Nothing => end,
                Proposal::Span(span) => {
                    self.accept(model, span, pressure);
                    span.end
                }
            };
        }
    }

    pub(super) fn span(
        &self,
        tokens: Range<usize>,
        kind: u8,
        source: Source,
        probability: f32,
    ) -> Span {
        let end_word = self.scorer.tokens[tokens.end - 1].word + 1;
        Span {
            start: tokens.start,
            end: tokens.end,
            start_word: self.scorer.tokens[tokens.start].word,
            end_word,
            reach: end_word,
            kind,
            source,
            confidence: probability,
            listed: None,
            forced: false,
        }
    }

    /// The calibrated probability that `run` is a span of type `kind`, or the start of an `open` one.
    fn confidence(&self, model: &Model, run: Range<usize>, kind: u8, open: bool) -> f32 {
        let (start, end) = (run.start, run.end + usize::from(open));
        let probability = self.probability(model, run, |at, label| {
            label == Labels::label(kind, Part::within(start, end, at))
        });
        model.decoding.calibrate(probability)
    }

    /// The span that the model found, with rule 1: it takes the dictionary's type.
    fn model_span(&self, model: &Model, mut run: Range<usize>) -> Proposal {
        let last = self.scorer.tokens[run.end - 1].label;
        let (kind, open) = (Labels::kind(last), model.labels.part(last).is_open());
        let phrase = Phrase::of(run.clone().map(|token| self.scorer.tokens[token].item.key));
        model.entities.prefetch(phrase);
        let confidence = self.confidence(model, run.clone(), kind, open);
        let reach = self.scorer.tokens[run.end - 1].word + 1;
        // A guess at a name that is still being said reads better without its last "of".
        while open && self.scorer.tokens[run.end - 1].id.is_connector() {
            run.end -= 1;
            if run.is_empty() {
                return Proposal::Nothing;
            }
        }

        if self.rules.dictionary_type
            && !open
            && confidence + model.decoding.type_floor <= 1.0
            && let Some(listed) = model
                .entities
                .find(phrase)
                .kind
                .filter(|&listed| listed != kind)
        {
            let belief = self.confidence(model, run.clone(), listed, false);
            if belief >= model.decoding.type_floor {
                // The model's belief in either type now speaks for the dictionary's.
                let confidence = (belief + confidence).min(1.0);
                return Proposal::Span(self.span(run, listed, Source::DictionaryType, confidence));
            }
        }
        Proposal::Span(Span {
            reach,
            ..self.span(run, kind, Source::Model, confidence)
        })
    }

    /// Rule 2: the longest dictionary entry that starts here and lies wholly on untagged tokens.
    fn dictionary_match(&self, model: &Model, start: usize, pressure: Pressure) -> Proposal {
        let (tokens, floor) = (&self.scorer.tokens, model.decoding.match_floor);
        let first = &tokens[start];
        if !self.rules.dictionary_match || floor > 0.0 && first.opening < HOPELESS {
            return Proposal::Nothing;
        }
        let (mut phrase, mut longest) = (Phrase::default(), None);
        let mut could_grow = true;
        for token in start..self.cursor.tokens {
            let slot = &tokens[token];
            phrase = phrase.then(slot.item.key);
            let found = model.entities.find(phrase);
            let settled = token < self.cursor.settled;
            let usable = (token == start || slot.item.gap.joins())
                && slot.word - first.word < MAX_ENTITY_WORDS
                && (!settled || slot.label == model.labels.outside);
            could_grow = usable && (found.continues || !settled && found.kind.is_some());
            // A match that was due earlier has been given up.
            if usable && settled && (slot.word >= self.cursor.due || pressure.guess) {
                longest = found.kind.map(|kind| (token + 1, kind)).or(longest);
            }
            if !could_grow || !settled {
                break;
            }
        }
        if could_grow && !self.is_overdue(start, longest.map(|(end, _)| end), pressure) {
            return Proposal::Wait;
        }
        let Some((end, kind)) = longest else {
            return Proposal::Nothing;
        };
        let belief = self.confidence(model, start..end, kind, false);
        if belief < floor {
            return Proposal::Nothing;
        }
        // The dictionary is a second witness, taken as even odds.
        Proposal::Span(self.span(
            start..end,
            kind,
            Source::DictionaryMatch,
            0.5 + belief / 2.0,
        ))
    }

    /// Whether a match can wait for no more tokens. `waiting` is the first token that it holds up, and
    /// `end` is that of the best match so far.
    pub(super) fn is_overdue(
        &self,
        waiting: usize,
        end: Option<usize>,
        pressure: Pressure,
    ) -> bool {
        let word = |token: usize| self.scorer.tokens[token].word;
        pressure.due == self.cursor.words
            || word(waiting) + MAX_ENTITY_WORDS <= pressure.due
            || end.is_some_and(|end| word(end - 1) < pressure.due)
    }

    fn accept(&mut self, model: &Model, span: Span, pressure: Pressure) {
        self.spans.reserve(self.cursor.spans + 1 - self.kept.span);
        self.spans[self.cursor.spans] = Span {
            forced: pressure.forced,
            ..span
        };
        self.cursor.spans += 1;
        if pressure.guess {
            return;
        }
        let mut kind = Some(span.kind);
        if let Some(listed) = span.listed {
            self.introduce(listed, span.confidence);
            let name = self.names.as_ref().and_then(|names| names.resolve(listed));
            kind = name.and_then(|(name, _)| model.kind(&name.kind));
        }
        let Some(kind) = kind.filter(|_| span.confidence >= model.decoding.memory_floor) else {
            return;
        };
        let kind = model.memory_kinds[usize::from(kind)];
        for token in span.start..span.end {
            let slot = &self.scorer.tokens[token];
            if !slot.id.is_connector() {
                let undo = self.memory.remember(
                    slot.item.key,
                    kind,
                    Part::within(span.start, span.end, token),
                );
                self.undo
                    .reserve(self.cursor.remembered + 1 - self.kept.remembered);
                self.undo[self.cursor.remembered] = undo;
                self.cursor.remembered += 1;
            }
        }
    }
}
