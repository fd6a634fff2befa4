//! Turns words and entities into the pieces that lines are made of.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::Word;
use crate::formats::punctuation::{ends_clause, is_title, is_trailing_mark};
use crate::formats::timing::spoken_ms;
use crate::formats::words::Cutter;
use crate::wire::{Entity, entity::State};

/// What ties a piece to the one before it, from weakest to strongest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Bond {
    #[default]
    None,
    /// A person's name after a word that may be a title that we do not know.
    Lead,
    /// A name, or more of the title, after a title.
    Title,
    /// More of a name.
    Name,
}

/// How a name is marked.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub kind: CompactString,
    pub provisional: bool,
}

/// Text that is all inside one name, or all outside.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub text: CompactString,
    pub mark: Option<Mark>,
}

/// Text between two spaces, no wider than a line. A usual one needs no allocation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Piece {
    pub runs: SmallVec<[Run; 1]>,
    /// In columns.
    width: u8,
    pub bond: Bond,
    pub start_ms: u64,
    pub end_ms: u64,
    pub speaker: CompactString,
}

impl Piece {
    pub fn width(&self) -> usize {
        usize::from(self.width.max(1))
    }

    /// The text at its end, unless that is a name's.
    pub fn plain_end(&self) -> &str {
        let last = self.runs.last().filter(|run| run.mark.is_none());
        last.map_or("", |run| &run.text)
    }

    pub fn is_title(&self) -> bool {
        matches!(&self.runs[..], [run] if run.mark.is_none() && is_title(&run.text))
    }

    fn push(&mut self, text: &str, mark: Option<&Mark>) {
        self.width = self
            .width
            .saturating_add(text.width().try_into().unwrap_or(u8::MAX));
        match self.runs.last_mut() {
            Some(run) if run.mark.as_ref() == mark => run.text.push_str(text),
            _ => self.runs.push(Run {
                text: text.into(),
                mark: mark.cloned(),
            }),
        }
    }
}

/// Pieces in order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pieces {
    pub list: Vec<Piece>,
    /// The end of the last word, from which words without times go on.
    clock_ms: u64,
}

impl Pieces {
    /// Appends `words`, the first of which has index `first`, with each entity in its display form.
    pub fn extend(&mut self, first: u64, words: &[Word<'_>], entities: &[&Entity], columns: usize) {
        let mut cutter = Cutter::new(entities);
        // Words that an entity ties together are spelt as one, since the display form need not
        // have as many words as were heard.
        let mut cluster = Cluster::new(columns);
        for (index, word) in (first..).zip(words) {
            let start_ms = word.start_ms.or(word.end_ms).unwrap_or(self.clock_ms);
            let estimate = || start_ms.saturating_add(spoken_ms(word.text));
            self.clock_ms = word.end_ms.unwrap_or_else(estimate).max(start_ms);
            // Most words are one piece as they stand.
            if (1..=columns).contains(&word.text.len())
                && word.text.bytes().all(|byte| byte.is_ascii_graphic())
                && cutter.entity_at(index).is_none()
            {
                let run = Run {
                    text: word.text.into(),
                    mark: None,
                };
                let piece = Piece {
                    runs: [run].into(),
                    width: word.text.len() as u8,
                    bond: Bond::None,
                    start_ms,
                    end_ms: self.clock_ms,
                    speaker: word.speaker.into(),
                };
                self.push(piece, columns);
                continue;
            }
            cluster.times.push((start_ms, self.clock_ms));
            let mut goes_on = false;
            cutter.cut(index, word.text, |range, entity| match entity {
                None => cluster.write(&word.text[range], None),
                Some(entity) => {
                    goes_on = entity.end_word > index + 1;
                    if entity.start_word == index {
                        cluster.write_name(entity);
                    }
                }
            });
            if !goes_on {
                for piece in cluster.take(word.speaker) {
                    self.push(piece, columns);
                }
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, mut piece: Piece, columns: usize) {
        let Some(last) = self.list.last_mut() else {
            return self.list.push(piece);
        };
        if let [run] = &piece.runs[..]
            && is_trailing_mark(&run.text)
            && piece.bond == Bond::None
            && last.width() + piece.width() <= columns
        {
            return last.push(&run.text, None);
        }
        let name = piece.runs.iter().find_map(|run| run.mark.as_ref());
        if piece.bond == Bond::None {
            if last.is_title() && (name.is_some() || piece.is_title()) {
                piece.bond = Bond::Title;
            } else if name.is_some_and(|mark| mark.kind.starts_with("PER"))
                && !ends_clause(last.plain_end())
            {
                piece.bond = Bond::Lead;
            }
        }
        self.list.push(piece);
    }
}

/// The pieces of one word, or of the words of one name.
struct Cluster {
    columns: usize,
    pieces: Vec<Piece>,
    times: Vec<(u64, u64)>,
    /// The room left on the last piece; none after a space.
    room: usize,
}

impl Cluster {
    fn new(columns: usize) -> Self {
        Self {
            columns,
            pieces: Vec::new(),
            times: Vec::new(),
            room: 0,
        }
    }

    fn write_name(&mut self, entity: &Entity) {
        let mark = Mark {
            kind: entity.r#type.as_str().into(),
            provisional: entity.state() == State::Provisional,
        };
        self.write(&entity.display, Some(&mark));
    }

    fn write(&mut self, text: &str, mark: Option<&Mark>) {
        let mut bond = Bond::None;
        for (place, mut rest) in text
            .split(|c: char| c.is_whitespace() || c.is_control())
            .enumerate()
        {
            if place > 0 {
                self.room = 0;
            }
            while !rest.is_empty() {
                let mut fitting = take_columns(&mut rest, &mut self.room);
                if fitting.is_empty() {
                    self.pieces.push(Piece {
                        bond,
                        ..Piece::default()
                    });
                    self.room = self.columns;
                    fitting = take_columns(&mut rest, &mut self.room);
                }
                if let Some(piece) = self.pieces.last_mut() {
                    piece.push(fitting, mark);
                }
                bond = mark.map_or(Bond::None, |_| Bond::Name);
            }
        }
    }

    /// Hands over the pieces, which share the words' times.
    fn take(&mut self, speaker: &str) -> impl Iterator<Item = Piece> {
        let (pieces, words) = (self.pieces.len(), self.times.len());
        for (place, piece) in self.pieces.iter_mut().enumerate() {
            let (first, last) = (place * words / pieces, ((place + 1) * words - 1) / pieces);
            (piece.start_ms, piece.end_ms) = (self.times[first].0, self.times[last].1);
            piece.speaker = speaker.into();
        }
        self.times.clear();
        self.room = 0;
        self.pieces.drain(..)
    }
}

/// Takes as much off the front of `text` as there is `room` for.
fn take_columns<'a>(text: &mut &'a str, room: &mut usize) -> &'a str {
    if *room == 0 {
        return "";
    }
    let overflows = |c: char| {
        room.checked_sub(c.width().unwrap_or(0))
            .map(|left| *room = left)
            .is_none()
    };
    let taken;
    (taken, *text) = text.split_at(text.find(overflows).unwrap_or(text.len()));
    taken
}
