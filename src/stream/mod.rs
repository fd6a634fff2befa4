//! One stream's state machine: updates and time in, events and the next deadline out.

mod decoder;
mod describe;
mod events;
mod names;
mod scorer;
#[cfg(test)]
mod tests;
mod timer;
mod types;
#[cfg(feature = "full")]
mod warm;
mod words;

use std::sync::Arc;
use std::time::Instant;

pub use types::*;

use crate::Model;
use crate::ring::Ring;
use crate::text::is_lone_punctuation;
use decoder::{Checkpoint, Cursor, Decoder};
use describe::Sources;
use events::Events;
use words::{Held, Words};

/// A tail's words beyond this many tokens yield no provisional entities, which bounds its memory.
const MAX_TAIL_TOKENS: usize = 4 * MAX_TAIL_WORDS;

/// Tags one audio channel. It does no I/O and reads no clock.
///
/// Call [`handle_update`](Self::handle_update) for each step of the recogniser,
/// [`handle_timeout`](Self::handle_timeout) when [`poll_timeout`](Self::poll_timeout) says so, and
/// [`finish`](Self::finish) at the end. After each of the three, read
/// [`entities`](Self::entities) and [`settled_words`](Self::settled_words).
#[derive(Clone, Debug)]
pub struct Stream {
    model: Arc<Model>,
    settings: Settings,
    decoder: Decoder,
    events: Events,
    // From here on, words are counted from `settings.first_word`.
    words: Words,
    /// `watermark <= committed <= decoder.cursor.words <= held`.
    watermark: usize,
    committed: usize,
    held: usize,
    /// The decoder as it was before each word of the tail.
    checkpoints: Ring<Checkpoint>,
    before_guess: Checkpoint,
    /// The decoder's spans that have been sent as final.
    released: usize,
    /// Those that the client has as they stand, final or provisional.
    unchanged: usize,
    settled_ms: Option<u64>,
    /// When the timer last found that the tail continues what is overdue.
    timer_waived: Option<Instant>,
    kept_tail: Vec<Held>,
    counters: Counters,
}

impl Stream {
    /// Opens a stream.
    ///
    /// # Errors
    ///
    /// If a setting is out of range.
    pub fn new(model: Arc<Model>, mut settings: Settings) -> Result<Self, StreamError> {
        settings.check()?;
        if settings.offline {
            (settings.max_lag_words, settings.max_delay) = (None, None);
        } else {
            settings
                .max_lag_words
                .get_or_insert(model.decoding.max_lag_words);
        }
        settings.resume_at = settings.resume_at.max(settings.first_word);
        Ok(Self {
            decoder: Decoder::new(&model, &settings),
            model,
            settings,
            events: Events::default(),
            words: Words::new(1),
            watermark: 0,
            committed: 0,
            held: 0,
            checkpoints: Ring::new(1),
            before_guess: Checkpoint::default(),
            released: 0,
            unchanged: 0,
            settled_ms: None,
            timer_waived: None,
            kept_tail: Vec::new(),
            counters: Counters::default(),
        })
    }

    /// The settings in effect: `max_lag_words` is filled in unless `offline`.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The model that the stream began with.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Applies one step of the recogniser, which arrived at `now`.
    ///
    /// # Errors
    ///
    /// If a word or the tail is over its limit. The stream is then as it was, with no events.
    pub fn handle_update(&mut self, update: &Update<'_>, now: Instant) -> Result<(), StreamError> {
        self.events.clear();
        update.check()?;
        self.timer_waived = None;
        let keeps_tail = update.keep_tail && update.tail.is_none() && update.commit.is_some();
        if let Some(commit) = update.commit {
            if keeps_tail {
                self.commit_and_keep_tail(commit, now);
            } else {
                commit.iter().for_each(|word| self.commit(word, now));
            }
        }
        match update.tail {
            Some(tail) => self.set_tail(tail.iter().copied()),
            None if update.commit.is_some() && !keeps_tail => self.drop_from(self.committed),
            None => {}
        }
        if update.end_of_utterance {
            self.end_utterance(update.keep_tail);
        }
        self.report();
        Ok(())
    }

    /// Commits the tail and settles everything.
    pub fn finish(&mut self) {
        self.events.clear();
        self.end_utterance(false);
        self.report();
    }

    /// The events of the last call that could make any: retractions first, then in word order.
    #[inline]
    pub fn entities(&self) -> &[Entity] {
        self.events.entities()
    }

    /// The watermark: no later event touches a word below this index.
    pub fn settled_words(&self) -> u64 {
        self.index(self.watermark).max(self.settings.resume_at)
    }

    /// The index after the last committed word, so it starts at `first_word`.
    pub fn committed_words(&self) -> u64 {
        self.index(self.committed)
    }

    /// The end time of the last settled word that has one.
    pub fn settled_ms(&self) -> Option<u64> {
        self.settled_ms
    }

    /// The tail as it stands.
    pub fn tail(&self) -> impl ExactSizeIterator<Item = Word<'_>> {
        (self.committed..self.held).map(|index| self.words[index].word())
    }

    /// Running totals of the stream's work.
    pub fn counters(&self) -> Counters {
        self.counters
    }

    #[inline]
    fn index(&self, word: usize) -> u64 {
        self.settings.first_word + word as u64
    }

    /// Makes `word` the word at `index`. If it was there already, nothing has to be decoded again.
    #[inline(always)]
    fn place(&mut self, index: usize, word: &Word<'_>) {
        if index < self.held && self.words[index].says(word) {
            let held = &mut self.words[index];
            if (held.start_ms, held.end_ms) != (word.start_ms, word.end_ms) {
                (held.start_ms, held.end_ms) = (word.start_ms, word.end_ms);
                while self.unchanged > self.released
                    && self.decoder.spans[self.unchanged - 1].end_word > index
                {
                    self.unchanged -= 1;
                }
            }
        } else {
            self.drop_from(index);
            self.held += 1;
            self.words.reserve(self.held - self.watermark);
            self.words[index].set(word);
        }
    }

    /// Forgets the tail from `index` on.
    #[inline]
    fn drop_from(&mut self, index: usize) {
        self.rewind(index);
        self.held = index;
    }

    /// Takes the decoder back to before the word at `index`, if it is past it.
    #[inline]
    fn rewind(&mut self, index: usize) {
        if index < self.decoder.cursor.words {
            self.decoder.restore(&self.model, &self.checkpoints[index]);
            self.unchanged = self.unchanged.min(self.decoder.cursor.spans);
        }
    }

    #[inline(always)]
    fn commit(&mut self, word: &Word<'_>, now: Instant) {
        let whole = self.decoder.glance(&self.model, word.text);
        self.place(self.committed, word);
        self.words[self.committed].committed_at = Some(now);
        if self.decoder.cursor.words == self.committed {
            self.decoder
                .push_word(&self.model, &self.words, word.text, whole);
            self.counters.decoded_words += 1;
        }
        self.committed += 1;
        self.release();
    }

    #[inline(never)]
    fn commit_and_keep_tail(&mut self, commit: &[Word<'_>], now: Instant) {
        let spoken = commit
            .iter()
            .filter(|word| !is_lone_punctuation(word.text))
            .count();
        let marks = commit
            .iter()
            .rev()
            .take_while(|word| is_lone_punctuation(word.text))
            .count();
        let is_mark = |index: &usize| is_lone_punctuation(self.words[*index].text());
        let mut rest = self.committed..self.held;
        rest.by_ref()
            .filter(|index| !is_mark(index))
            .take(spoken)
            .count();
        rest.start += rest.clone().take(marks).take_while(is_mark).count();

        let mut kept = std::mem::take(&mut self.kept_tail);
        kept.resize_with(kept.len().max(rest.len()), Held::default);
        for (kept, index) in kept.iter_mut().zip(rest.clone()) {
            kept.set(&self.words[index].word());
        }
        commit.iter().for_each(|word| self.commit(word, now));
        self.set_tail(kept[..rest.len()].iter().map(Held::word));
        self.kept_tail = kept;
    }

    #[inline(never)]
    fn set_tail<'a>(&mut self, tail: impl Iterator<Item = Word<'a>>) {
        let mut index = self.committed;
        for word in tail {
            self.place(index, &word);
            index += 1;
        }
        self.drop_from(index);
    }

    /// Decodes the next word that is held.
    #[inline(never)]
    fn decode_held(&mut self) {
        let text = self.words[self.decoder.cursor.words].text();
        let whole = self.decoder.glance(&self.model, text);
        self.decoder
            .push_word(&self.model, &self.words, text, whole);
        self.counters.decoded_words += 1;
    }

    #[inline]
    fn decode_tail(&mut self) {
        while self.decoder.cursor.words < self.held
            && self.decoder.cursor.tokens - self.committed_cursor().tokens < MAX_TAIL_TOKENS
        {
            let index = self.decoder.cursor.words;
            self.checkpoints.reserve(index + 1 - self.committed);
            self.decoder.save(&mut self.checkpoints[index]);
            self.decode_held();
        }
    }

    #[inline(never)]
    fn end_utterance(&mut self, keep_tail: bool) {
        while !keep_tail && self.committed < self.held {
            if self.decoder.cursor.words == self.committed {
                self.decode_held();
            }
            self.committed += 1;
            self.release();
        }
        self.rewind(self.committed);
        self.decoder.end_utterance(&self.model, &self.words);
        self.release();
    }

    /// The decoder as it was after the last committed word.
    #[inline]
    fn committed_cursor(&self) -> &Cursor {
        match self.decoder.cursor.words > self.committed {
            true => &self.checkpoints[self.committed].cursor,
            false => &self.decoder.cursor,
        }
    }

    /// Sends the spans that the committed words have decided, and moves the watermark.
    #[inline(always)]
    fn release(&mut self) {
        let Cursor {
            spans, watermark, ..
        } = *self.committed_cursor();
        while self.released < spans && self.decoder.spans[self.released].end_word <= watermark {
            let span = &self.decoder.spans[self.released];
            if self.index(span.start_word) >= self.settings.resume_at {
                let sources = Sources {
                    model: &self.model,
                    decoder: &self.decoder,
                    words: &self.words,
                    first_word: self.settings.first_word,
                };
                self.events.send_final(&sources, span);
                self.counters.forced_entities += u64::from(span.forced);
            }
            self.released += 1;
        }
        while self.watermark < watermark {
            self.settled_ms = self.words[self.watermark].end_ms.or(self.settled_ms);
            self.watermark += 1;
        }
        let kept = self
            .decoder
            .still_needed(self.committed_cursor(), self.released);
        self.decoder.kept = kept;
    }

    /// Ends a response with the provisional entities that have changed.
    #[inline(always)]
    fn report(&mut self) {
        if !self.settings.finals_only {
            if self.decoder.cursor.words < self.held {
                self.decode_tail();
            }
            let guessing = !self.decoder.has_no_guess(&self.model, &self.words);
            if guessing || self.released < self.decoder.cursor.spans || !self.events.shows_nothing()
            {
                self.show_provisional(guessing);
            }
            self.unchanged = self.decoder.cursor.spans;
        }
        self.events.close();
    }

    #[inline(never)]
    fn show_provisional(&mut self, guessing: bool) {
        if guessing {
            self.decoder.save(&mut self.before_guess);
            self.decoder.guess(&self.model, &self.words);
        }
        let Settings {
            first_word,
            resume_at,
            ..
        } = self.settings;
        // While spans in the replayed words are being skipped, the two lists do not line up.
        let aligned = self.index(self.watermark) >= resume_at;
        let from = if aligned {
            self.unchanged.max(self.released)
        } else {
            self.released
        };
        let spans = (from..self.decoder.cursor.spans).map(|span| &self.decoder.spans[span]);
        let spans = spans.filter(|span| first_word + span.start_word as u64 >= resume_at);
        let sources = Sources {
            model: &self.model,
            decoder: &self.decoder,
            words: &self.words,
            first_word,
        };
        self.events.show(&sources, from - self.released, spans);
        if guessing {
            self.decoder.restore(&self.model, &self.before_guess);
        }
    }
}

impl Settings {
    fn check(&self) -> Result<(), StreamError> {
        let Self {
            first_word,
            resume_at,
            ..
        } = *self;
        match self.max_lag_words {
            Some(lag) if !(1..=MAX_LAG_WORDS).contains(&lag) => Err(StreamError::Lag(lag)),
            _ if first_word > 1 << 62 => Err(StreamError::Index("first_word")),
            _ if resume_at > 1 << 62 => Err(StreamError::Index("resume_at")),
            // Zero is what the wire has for "unset".
            _ if resume_at != 0 && resume_at < first_word => Err(StreamError::Resume {
                first_word,
                resume_at,
            }),
            _ => Ok(()),
        }
    }
}

impl Update<'_> {
    #[inline(always)]
    fn check(&self) -> Result<(), StreamError> {
        let short = |word: &Word<'_>| word.text.len() + word.speaker.len() <= MAX_WORD_CHARS;
        let (commit, tail) = (
            self.commit.unwrap_or_default(),
            self.tail.unwrap_or_default(),
        );
        match tail.len() <= MAX_TAIL_WORDS && commit.iter().all(short) && tail.iter().all(short) {
            true => Ok(()),
            false => self.check_closely(),
        }
    }

    #[cold]
    fn check_closely(&self) -> Result<(), StreamError> {
        let too_long = |text: &str| text.chars().nth(MAX_WORD_CHARS).is_some();
        let check = |field, words: &[Word<'_>]| {
            let fault = words
                .iter()
                .position(|word| too_long(word.text) || too_long(word.speaker));
            fault.map_or(Ok(()), |index| {
                let part = if too_long(words[index].text) {
                    "text"
                } else {
                    "speaker"
                };
                Err(StreamError::WordLength { field, index, part })
            })
        };
        check("commit", self.commit.unwrap_or_default())?;
        match self.tail {
            Some(tail) if tail.len() > MAX_TAIL_WORDS => Err(StreamError::TailLength(tail.len())),
            Some(tail) => check("tail", tail),
            None => Ok(()),
        }
    }
}
