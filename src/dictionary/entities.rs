//! The token sequences that the training data all but always labels with one type.

use serde::{Deserialize, Serialize};

use crate::table::{Table, mix};

/// The hash of a sequence of tokens, built a token at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Phrase(pub u64);

impl Phrase {
    #[inline]
    pub fn then(self, key: u64) -> Self {
        Self(mix(self.0, key))
    }

    pub fn of(keys: impl IntoIterator<Item = u64>) -> Self {
        keys.into_iter().fold(Self::default(), Self::then)
    }
}

/// What the dictionary knows of a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    /// Its type, if it is an entry.
    pub kind: Option<u8>,
    /// Whether a longer entry begins with it.
    pub continues: bool,
}

/// A value is twice (the type plus one, or zero), plus one if a longer entry begins with the phrase.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EntityDictionary(Table);

impl EntityDictionary {
    /// From each entry's token keys and type.
    #[cfg(feature = "full")]
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a [u64], u8)>) -> Self {
        let mut values = crate::table::KeyMap::<u32>::default();
        for (keys, kind) in entries {
            let mut phrase = Phrase::default();
            for (at, &key) in keys.iter().enumerate() {
                phrase = phrase.then(key);
                let whole = at + 1 == keys.len();
                *values.entry(phrase.0).or_default() |=
                    if whole { 2 * u32::from(kind + 1) } else { 1 };
            }
        }
        Self(Table::from_keys(values))
    }

    /// Starts to fetch what [`EntityDictionary::find`] will read.
    #[inline]
    pub fn prefetch(&self, phrase: Phrase) {
        self.0.prefetch(phrase.0);
    }

    #[inline]
    pub fn find(&self, phrase: Phrase) -> Found {
        Self::decode(self.0.get(phrase.0))
    }

    #[inline]
    fn decode(value: u32) -> Found {
        Found {
            kind: ((value / 2) as u8).checked_sub(1),
            continues: value & 1 == 1,
        }
    }

    /// The type of each entry.
    pub fn kinds(&self) -> impl Iterator<Item = u8> {
        self.0
            .entries()
            .filter_map(|(_, value)| Self::decode(value).kind)
    }
}
