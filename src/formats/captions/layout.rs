//! Decides where cues and lines end.

use smallvec::SmallVec;

use super::Style;
use super::piece::{Bond, Piece};
use crate::formats::punctuation::{ends_clause, ends_sentence, leans};

/// A cue that lasts longer than this is read twice.
const MAX_CUE_MS: u64 = 7000;

/// The first cue of some pieces.
pub struct Layout {
    /// The index after each line's last piece.
    pub line_ends: SmallVec<[usize; 4]>,
    /// Whether later pieces cannot change it.
    pub complete: bool,
}

/// Pieces that stay on one line.
struct Group {
    end: usize,
    width: usize,
}

impl Style {
    /// Lays out the first cue of `pieces`, which is not empty. `closed` says that none will follow.
    pub(super) fn lay_out(&self, pieces: &[Piece], closed: bool) -> Layout {
        let mut groups = SmallVec::<[Group; 32]>::new();
        let (mut start, mut filled, mut lines, mut line_width) = (0, 0, 0, 0);
        let mut complete = closed;
        while start < pieces.len() {
            let group = self.group(pieces, start);
            let fits = lines > 0 && line_width + 1 + group.width <= self.columns;
            if let Some(before) = pieces[..start].last() {
                let at_stop = 2 * filled >= self.columns && ends_sentence(before.plain_end());
                let lasts_ms = pieces[group.end - 1]
                    .end_ms
                    .saturating_sub(pieces[0].start_ms);
                let full = !fits && lines == self.lines || lasts_ms > MAX_CUE_MS;
                let parted = at_stop || self.parts(before, &pieces[start]);
                if full && !parted {
                    groups.truncate(best_stop(pieces, &groups));
                }
                if full || parted {
                    complete = true;
                    break;
                }
            }
            if fits {
                line_width += 1 + group.width;
            } else {
                (lines, line_width) = (lines + 1, group.width);
            }
            filled += 1 + group.width;
            start = group.end;
            groups.push(group);
        }
        let mut line_ends = self.fill(&groups);
        // An open cue is filled from the left, so that words stay where the viewer first saw them.
        if complete && let [first, _] = &mut line_ends[..] {
            *first = self.balance(pieces, &groups).unwrap_or(*first);
        }
        Layout {
            line_ends,
            complete,
        }
    }

    /// Whether a change of speaker or a long pause comes between two pieces.
    fn parts(&self, before: &Piece, after: &Piece) -> bool {
        let known = !before.speaker.is_empty() && !after.speaker.is_empty();
        let new_speaker = known && before.speaker != after.speaker;
        let hesitation_ms = if after.bond == Bond::Title {
            MAX_CUE_MS
        } else {
            0
        };
        let paused =
            after.start_ms.saturating_sub(before.end_ms) >= self.pause_ms.max(hesitation_ms);
        // Broadcast transcripts mark a new speaker with chevrons.
        let announced = after
            .runs
            .first()
            .is_some_and(|run| run.text.starts_with(">>"));
        after.bond != Bond::Name && (new_speaker || announced || paused)
    }

    /// The pieces from `start` that their bonds hold together. If those are wider than a line, it
    /// ends at the last of the weakest bonds.
    fn group(&self, pieces: &[Piece], start: usize) -> Group {
        let mut group = Group {
            end: start + 1,
            width: pieces[start].width(),
        };
        let mut weakest: Option<(Bond, Group)> = None;
        while let Some(next) = pieces.get(group.end) {
            if next.bond == Bond::None || self.parts(&pieces[group.end - 1], next) {
                break;
            }
            let (end, width) = (group.end + 1, group.width + 1 + next.width());
            if weakest.as_ref().is_none_or(|(bond, _)| next.bond <= *bond) {
                weakest = Some((next.bond, group));
            }
            if width > self.columns
                && let Some((_, group)) = weakest
            {
                return group;
            }
            group = Group { end, width };
        }
        group
    }

    /// The line ends when each line takes all that fits.
    fn fill(&self, groups: &[Group]) -> SmallVec<[usize; 4]> {
        let (mut ends, mut width) = (SmallVec::new(), 0);
        for group in groups {
            width += 1 + group.width;
            if ends.is_empty() || width > self.columns {
                width = group.width;
            } else {
                ends.pop();
            }
            ends.push(group.end);
        }
        ends
    }

    /// Where the first of two lines reads best: near the middle, and at punctuation.
    fn balance(&self, pieces: &[Piece], groups: &[Group]) -> Option<usize> {
        let total: usize = groups.iter().map(|group| group.width + 1).sum();
        let mut upper = 0;
        let choices = groups.iter().filter_map(|group| {
            upper += group.width + 1;
            let lower = total - upper;
            let awkwardness = match pieces[group.end - 1].plain_end() {
                word if ends_clause(word) => 0,
                word if leans(word) => self.columns,
                _ => self.columns / 2,
            };
            let fits = lower > 0 && upper.max(lower) <= self.columns + 1;
            fits.then_some((upper.abs_diff(lower) + awkwardness, group.end))
        });
        choices.min().map(|(_, end)| end)
    }
}

/// How many of a full cue's groups to keep, so that it ends at punctuation if some is near.
fn best_stop(pieces: &[Piece], groups: &[Group]) -> usize {
    let last_word = |count: usize| pieces[groups[count - 1].end - 1].plain_end();
    let counts = || (groups.len() / 2 + 1..=groups.len()).rev();
    let at_punctuation = counts().find(|&count| ends_clause(last_word(count)));
    let upright = || counts().find(|&count| !leans(last_word(count)));
    at_punctuation.or_else(upright).unwrap_or(groups.len())
}
