//! The tokens that a model knows.

use super::file::{self, ModelError};
use crate::table::{Table, fingerprint, hash};
use crate::text::Capitals;

/// What the vocabulary says of a token. The default is an unknown one.
///
/// The low bits are its place plus one. What every token is asked is in the bits above, so that one
/// look-up answers it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TokenId(u32);

impl TokenId {
    const FILLER: u32 = 1 << 31;
    const NEVER_OPENS: u32 = 1 << 30;
    const CONNECTOR: u32 = 1 << 29;
    const TITLE: u32 = 1 << 28;
    const PLACE: u32 = Self::TITLE - 1;

    #[inline]
    pub fn index(self) -> Option<usize> {
        ((self.0 & Self::PLACE) as usize).checked_sub(1)
    }

    #[inline]
    pub fn is_filler(self) -> bool {
        self.0 & Self::FILLER != 0
    }

    /// Whether, without capitals, it all but never begins a name.
    #[inline]
    pub fn never_opens(self) -> bool {
        self.0 & Self::NEVER_OPENS != 0
    }

    /// Whether it is a word like "of" or "van", which stays in lower case inside a name.
    #[inline]
    pub fn is_connector(self) -> bool {
        self.0 & Self::CONNECTOR != 0
    }
}

#[derive(Debug)]
pub struct Vocabulary {
    ids: Table,
    capitals: Vec<[Capitals; 2]>,
    commonness: Vec<u8>,
}

impl Vocabulary {
    pub fn compile(stored: file::Vocabulary) -> Result<Self, ModelError> {
        let tokens = stored.capitals.len();
        let spellings = stored.spellings.split_terminator('\n');
        let prints: Vec<u32> = spellings
            .map(|text| fingerprint(hash(text.as_bytes())))
            .collect();
        if [
            stored.commonness.len(),
            stored.never_opens.len(),
            prints.len(),
        ] != [tokens; 3]
        {
            return Err(ModelError::Malformed("vocabulary"));
        }
        let entry = |(place, print): (usize, u32)| {
            let flags = [
                (TokenId::FILLER, place < stored.fillers as usize),
                (TokenId::NEVER_OPENS, stored.never_opens[place]),
                (
                    TokenId::CONNECTOR,
                    stored.capitals[place][1] == Capitals::NONE,
                ),
                (
                    TokenId::TITLE,
                    stored.capitals[place] == [Capitals::FIRST; 2],
                ),
            ];
            (
                print,
                flags.iter().fold(place as u32 + 1, |id, &(flag, set)| {
                    id | (flag * u32::from(set))
                }),
            )
        };
        Ok(Self {
            ids: Table::new(prints.into_iter().enumerate().map(entry)),
            capitals: stored.capitals,
            commonness: stored.commonness,
        })
    }

    pub fn len(&self) -> usize {
        self.capitals.len()
    }

    /// Starts to fetch what [`Vocabulary::find`] will read.
    #[inline]
    pub fn prefetch(&self, key: u64) {
        self.ids.prefetch(key);
    }

    #[inline]
    pub fn find(&self, key: u64) -> TokenId {
        TokenId(self.ids.get(key))
    }

    /// How the token is written at the start of a name, or later in one.
    #[inline]
    pub fn capitals(&self, token: TokenId, first: bool) -> Option<Capitals> {
        if token.0 & TokenId::TITLE != 0 {
            return Some(Capitals::FIRST);
        }
        Some(self.capitals.get(token.index()?)?[usize::from(!first)])
    }

    /// The base-2 logarithm of its occurrences outside names in 2^30 tokens, or zero.
    pub fn commonness(&self, token: TokenId) -> u8 {
        token
            .index()
            .and_then(|place| self.commonness.get(place))
            .copied()
            .unwrap_or(0)
    }
}
