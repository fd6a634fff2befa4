//! A live stream's state has left the cache by its next message. Fetched all at once, its misses
//! overlap.

use super::Stream;
use crate::table::prefetch_whole;

/// The usual update revises at most this many words, and adds one.
const REVISED: usize = 2;
/// The tokens that the window of those looks back on.
const WINDOW: usize = 2;

impl Stream {
    /// Starts to fetch what the usual update will touch.
    pub(crate) fn warm(&self) {
        let (decoder, tokens) = (&self.decoder, self.decoder.cursor.tokens);
        for word in (self.committed..=self.held).chain([self.watermark]) {
            prefetch_whole(&self.words[word]);
        }
        for word in (self.held.saturating_sub(REVISED)..=self.held).chain([self.committed]) {
            prefetch_whole(&self.checkpoints[word]);
        }
        for token in tokens.saturating_sub(REVISED + WINDOW)..=tokens {
            prefetch_whole(&decoder.scorer.tokens[token]);
        }
        prefetch_whole(decoder.scorer.peeks.row(tokens));
        prefetch_whole(decoder.survivors());
    }
}
