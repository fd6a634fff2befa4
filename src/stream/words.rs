//! The words that a stream still needs: the unsettled ones and the tail.

use std::time::Instant;

use compact_str::CompactString;

use super::Word;
use crate::ring::Ring;

#[derive(Clone, Debug, Default)]
pub struct Held {
    text: CompactString,
    speaker: CompactString,
    pub start_ms: Option<u64>,
    pub end_ms: Option<u64>,
    pub committed_at: Option<Instant>,
}

impl Held {
    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    #[inline]
    pub fn speaker(&self) -> &str {
        &self.speaker
    }

    pub fn word(&self) -> Word<'_> {
        Word {
            text: self.text(),
            start_ms: self.start_ms,
            end_ms: self.end_ms,
            speaker: self.speaker(),
        }
    }

    /// Whether the two decode alike: times make no difference.
    #[inline]
    pub fn says(&self, word: &Word<'_>) -> bool {
        self.text() == word.text
            && (self.speaker().is_empty() && word.speaker.is_empty()
                || self.speaker() == word.speaker)
    }

    #[inline(always)]
    pub fn set(&mut self, word: &Word<'_>) {
        assign(&mut self.text, word.text);
        assign(&mut self.speaker, word.speaker);
        (self.start_ms, self.end_ms) = (word.start_ms, word.end_ms);
    }
}

/// Keeps the buffer of a field that has once been too long to be inline.
#[inline(always)]
fn assign(field: &mut CompactString, text: &str) {
    if field.is_heap_allocated() {
        field.clear();
        field.push_str(text);
    } else {
        *field = CompactString::new(text);
    }
}

/// Indexed from the stream's first word.
pub type Words = Ring<Held>;
