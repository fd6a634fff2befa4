//! Words in, decided spans out.
//!
//! The decoder treats every word as committed, and its state after a word is a function of the
//! words so far. It only ever appends, so a [`Checkpoint`] is small, and going back to one undoes
//! the tail, the stream's memory included. That is why finals cannot depend on partials.

mod correct;
mod evidence;
mod names;
mod settle;

pub use names::Names;

use smallvec::SmallVec;

use super::scorer::{Position, Scorer, Slot};
use super::words::Words;
use super::{Settings, Source};
use crate::crf::{DEAD, Lattice, NAT, Score, Survivor};
use crate::features::{CaseEvidence, Item, Memory, Undo};
use crate::model::Model;
use crate::ring::Ring;
use crate::table::hash;
use crate::text::{Gap, Token, Tokens};

/// Settled tokens that the window and a span's confidence look back on.
const CONTEXT_TOKENS: usize = 4;

/// An entity, in tokens and in words.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub start_word: usize,
    pub end_word: usize,
    /// `end_word`, or later for a guess that was cut short to read well.
    pub reach: usize,
    pub kind: u8,
    pub source: Source,
    pub confidence: f32,
    /// For a name-list match.
    pub listed: Option<names::Listed>,
    /// The lag bound or the timer decided it.
    pub forced: bool,
}

/// How far each stage has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub words: usize,
    pub tokens: usize,
    /// Tokens whose labels the CRF will not change.
    settled: usize,
    /// Tokens that the dictionaries are done with. Only a listed name takes this past `settled`.
    pub decided: usize,
    /// Spans among those.
    pub spans: usize,
    /// Words that no later span touches.
    pub watermark: usize,
    /// Words that have been due: no later span ends in one.
    pub due: usize,
    utterance: usize,
    remembered: usize,
    /// Listed names said in full.
    named: usize,
    /// The hash of the last known speaker, or zero.
    speaker: u64,
    gap: Gap,
    case: CaseEvidence,
}

#[derive(Clone, Debug, Default)]
pub struct Checkpoint {
    pub cursor: Cursor,
    columns: usize,
    survivors: SmallVec<[Survivor; 6]>,
}

/// The earliest of each thing that may still be asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kept {
    token: usize,
    span: usize,
    remembered: usize,
    named: usize,
}

/// The settings, as the decoder uses them.
#[derive(Clone, Debug)]
struct Rules {
    lag: usize,
    margin: Score,
    beam: Score,
    /// A token whose `opening` is below this is passed over. `DEAD` turns that off.
    skip: Score,
    eagerness: Score,
    dictionary_type: bool,
    dictionary_match: bool,
}

#[derive(Clone, Debug)]
pub struct Decoder {
    pub cursor: Cursor,
    pub scorer: Scorer,
    pub spans: Ring<Span>,
    rules: Rules,
    lattice: Lattice,

    memory: Memory,
    undo: Ring<Undo>,
    pub kept: Kept,
    /// `None` while the lists are empty, so that they cost nothing.
    pub names: Option<Box<Names>>,
    candidates: Vec<names::Candidate>,

    rivals: Vec<Score>,
    spelling: String,
}

impl Decoder {
    pub fn new(model: &Model, settings: &Settings) -> Self {
        let score = |nats: f32| (nats * f32::from(NAT)) as Score;
        let bounded = |nats: f32| {
            if settings.offline {
                Score::MAX
            } else {
                score(nats)
            }
        };
        let rules = Rules {
            lag: settings
                .max_lag_words
                .map_or(usize::MAX, |lag| lag as usize),
            margin: bounded(model.decoding.margin),
            beam: bounded(model.decoding.beam),
            skip: match model.decoding.skip {
                nats @ ..100.0 if !settings.offline && model.look_ahead == 1 => -score(nats),
                _ => DEAD,
            },
            eagerness: score(model.decoding.eagerness),
            dictionary_type: settings.dictionary_type,
            dictionary_match: settings.dictionary_match,
        };
        Self {
            cursor: Cursor {
                gap: Gap::Start,
                ..Cursor::default()
            },
            scorer: Scorer::new(model),
            spans: Ring::new(1),

            rules,
            lattice: Lattice::new(&model.transitions, model.labels.outside),
            memory: Memory::default(),
            undo: Ring::new(1),
            kept: Kept::default(),
            names: None,
            candidates: Vec::new(),

            rivals: vec![0; model.labels.count()],
            spelling: String::new(),
        }
    }

    #[inline]
    pub fn survivors(&self) -> &[Survivor] {
        self.lattice.survivors()
    }

    #[inline]
    pub fn save(&self, checkpoint: &mut Checkpoint) {
        checkpoint.cursor = self.cursor;
        checkpoint.columns = self.lattice.columns();
        checkpoint.survivors.clear();
        checkpoint.survivors.extend_from_slice(self.survivors());
    }

    pub fn restore(&mut self, model: &Model, checkpoint: &Checkpoint) {
        for change in (checkpoint.cursor.remembered..self.cursor.remembered).rev() {
            self.memory.undo(self.undo[change]);
        }
        let revised = checkpoint.cursor.tokens < self.cursor.tokens;
        self.cursor = checkpoint.cursor;
        if revised && self.names.is_some() {
            self.forget_searches();
        }
        self.lattice.restore(
            &model.transitions,
            checkpoint.columns,
            &checkpoint.survivors,
        );
    }

    /// What must be kept to go back to `committed`, and to send the spans from `span` on.
    #[inline]
    pub fn still_needed(&self, committed: &Cursor, span: usize) -> Kept {
        let token = if span < committed.spans {
            self.spans[span].start
        } else {
            committed.decided
        };
        Kept {
            token: token.min(committed.settled).saturating_sub(CONTEXT_TOKENS),
            span,
            remembered: committed.remembered,
            named: committed.named,
        }
    }

    /// The [`Token::whole`] of the next word. Its look-ups start now.
    #[inline(always)]
    pub fn glance(&self, model: &Model, text: &str) -> Option<Token> {
        let token = Token::whole(text)?;
        self.prefetch(model, token.key);
        Some(token)
    }

    #[inline(always)]
    fn prefetch(&self, model: &Model, key: u64) {
        let before = self.scorer.tokens[self.cursor.tokens.wrapping_sub(1)]
            .item
            .key;
        model.vocabulary.prefetch(key);
        model.pairs.prefetch(Item::pair_key(before, key));
    }

    /// Decodes the next word, whose text is `text` and which [`glance`](Self::glance) found `whole`.
    #[inline(always)]
    pub fn push_word(&mut self, model: &Model, words: &Words, text: &str, whole: Option<Token>) {
        let speaker = words[self.cursor.words].speaker();
        if !speaker.is_empty() {
            self.hear_speaker(model, words, speaker);
        }
        match whole {
            Some(token) => {
                let token = token.after(&mut self.cursor.gap);
                self.push_token(model, text, token)
            }
            None => self.push_tokens(model, text),
        }
        self.cursor.words += 1;
        self.decide(
            model,
            words,
            self.cursor.words.saturating_sub(self.rules.lag),
        );
    }

    #[inline(never)]
    fn hear_speaker(&mut self, model: &Model, words: &Words, speaker: &str) {
        let speaker = hash(speaker.as_bytes());
        if ![0, speaker].contains(&self.cursor.speaker) {
            self.end_utterance(model, words);
        }
        self.cursor.speaker = speaker;
    }

    /// Out of line, because the compiler prepares for this loop at a cost to every word.
    #[inline(never)]
    fn push_tokens(&mut self, model: &Model, text: &str) {
        let mut tokens = Tokens::new(text);
        while let Some(token) = tokens.next(&mut self.cursor.gap, model.accents, &mut self.spelling)
        {
            self.prefetch(model, token.key);
            self.push_token(model, text, token);
        }
    }

    #[inline(always)]
    fn push_token(&mut self, model: &Model, text: &str, token: Token) {
        let at = self.cursor.tokens;

        let id = model.vocabulary.find(token.key);
        if id.is_filler() {
            self.cursor.gap = token.gap;
            return;
        }
        let item = Item {
            key: token.key,
            case: self.cursor.case.read(token.case, token.gap),
            gap: token.gap,
            recalled: self.memory.recall(token.key),
            ..Item::default()
        };
        if let Some(network) = &model.network {
            network.prefetch(id, item.view());
        }
        if at + 1 - self.kept.token > self.scorer.tokens.capacity() {
            self.reserve_tokens(at + 1 - self.kept.token);
        }
        self.scorer.tokens[at] = Slot {
            item,
            word: self.cursor.words,
            id,
            start: token.start as u16,
            end: token.end as u16,
            ..Slot::default()
        };
        self.cursor.tokens += 1;
        if id.index().is_none() || model.reads_spelling {
            token.spelling(text, model.accents, &mut self.spelling);
            self.scorer.spell(model, self.position(at), &self.spelling);
        }
        self.advance(model, id.never_opens() & item.is_plain());
    }

    #[cold]
    pub fn reserve_tokens(&mut self, tokens: usize) {
        self.scorer.reserve(tokens);
        self.lattice.reserve(tokens);
    }

    #[inline]
    fn position(&self, token: usize) -> Position {
        let utterance = self.cursor.utterance;
        Position { token, utterance }
    }

    /// Decides everything. Nothing continues past this point, and the window starts afresh.
    pub fn end_utterance(&mut self, model: &Model, words: &Words) {
        self.decide(model, words, self.cursor.words);
        self.cursor.utterance = self.cursor.tokens;
        self.cursor.gap = Gap::Start;
    }
}
