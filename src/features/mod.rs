//! Feature templates, written once for training and serving.

mod case_evidence;
mod linear;
mod memory;
mod template;

pub use case_evidence::CaseEvidence;
pub use linear::{Linear, Placed, Weights};
pub use memory::{Memory, Undo};
pub use template::Template;

use crate::table::mix;
use crate::text::{Case, Gap};

/// What the templates see of one token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Item {
    /// The hash of its spelling; zero before the first token.
    pub key: u64,
    /// A bit for each dictionary that holds it.
    pub listed: u32,
    pub lemma: u32,
    pub part_of_speech: u8,
    /// Its case, as far as that is evidence.
    pub case: Case,
    pub gap: Gap,
    /// Its place in a name that the stream has settled before; see [`Memory`].
    pub recalled: u8,
    /// What gazetteers and unlabelled text say of it and the token before it, as a class.
    pub pair: u8,
    /// Whether it is one letter, and whether it ends in `i` or `o`.
    pub letters: u8,
}

impl Item {
    /// How many rows [`Item::marks`] can pick from.
    pub const MARKS: usize = Self::PAIR_MARKS + 256;
    /// How many values [`Item::view`] has.
    pub const VIEWS: usize = 3;
    const RECALL_MARKS: usize = Case::COUNT * Gap::COUNT;
    const PAIR_MARKS: usize = Self::RECALL_MARKS + Memory::CLASSES;

    /// The hidden layer's inputs that depend on more than the spelling.
    #[inline]
    pub fn marks(&self) -> [usize; 3] {
        [
            self.case as usize * Gap::COUNT + self.gap as usize,
            Self::RECALL_MARKS + usize::from(self.recalled),
            Self::PAIR_MARKS + usize::from(self.pair),
        ]
    }

    /// Which projection makes its row: one for unknown case, one for lower case and one for capitals.
    #[inline]
    pub fn view(&self) -> usize {
        match self.case {
            Case::Unknown | Case::Dotted => 0,
            Case::Lower | Case::Unproven => 1,
            Case::Title | Case::Upper | Case::Mixed | Case::Initial => 2,
        }
    }

    /// Whether neither capitals nor the stream's memory hint at a name.
    #[inline]
    pub fn is_plain(&self) -> bool {
        matches!(self.case, Case::Unknown | Case::Lower | Case::Unproven) & (self.recalled == 0)
    }

    /// The key under which a pair of tokens is looked up.
    #[inline]
    pub fn pair_key(first: u64, second: u64) -> u64 {
        mix(first, second)
    }

    /// The value of [`Item::letters`] for a spelling.
    pub fn letters_of(spelling: &str) -> u8 {
        let single = spelling.chars().count() == 1 && spelling.starts_with(char::is_alphabetic);
        u8::from(single)
            | u8::from(spelling.ends_with('i')) << 1
            | u8::from(spelling.ends_with('o')) << 2
    }
}
