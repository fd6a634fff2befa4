//! The kinds of attribute that a token has.

use serde::{Deserialize, Serialize};

use super::Item;
use crate::table::{hash, mix};
use crate::text::Case;

/// Characters of a long token that yield n-grams.
const SPELT_CHARACTERS: usize = 30;

/// A rule that makes attributes of a token and the one before it.
///
/// Model files hold a template by its place in this list: add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Template {
    Token,
    Lemma,
    PartOfSpeech,
    /// Character 3- and 4-grams.
    Ngrams,
    /// The last 2, 3 and 4 characters.
    Suffixes,
    /// The first 2, 3 and 4 characters.
    Prefixes,
    TokenBigram,
    LemmaBigram,
    PartOfSpeechBigram,
    /// InitCap, AllCap, SingLow, SingUp, HasEndingI and HasEndingO.
    Orthography,
    /// TaggedOther: the token is never in an entity in the training data.
    NonEntity,
    /// FoundIn, for each type: the token is part of an entry of the entity dictionary.
    FoundIn,
    /// Each of the previous token's classes (part of speech, orthography, dictionaries) with each
    /// of this one's, and either token with the other's classes.
    Conjunctions,
    PreviousToken,
    /// Case and the punctuation before the token, the stream's memory of it, and its pair class.
    Marks,
    Length,
    /// The token's consonants, with those that sound alike made one, so that a misspelling shares
    /// something with the word that was said.
    Skeleton,
}

impl Template {
    /// Whether [`Template::attributes`] reads the spelling.
    pub fn needs_spelling(self) -> bool {
        self.is_spelling() || matches!(self, Self::Orthography | Self::Conjunctions)
    }

    #[cfg(feature = "full")]
    pub fn needs_morphology(self) -> bool {
        matches!(
            self,
            Self::Lemma | Self::PartOfSpeech | Self::LemmaBigram | Self::PartOfSpeechBigram
        )
    }

    /// Whether the attributes depend on the spelling and on nothing else.
    pub fn is_spelling(self) -> bool {
        matches!(
            self,
            Self::Ngrams | Self::Suffixes | Self::Prefixes | Self::Length | Self::Skeleton
        )
    }

    /// Emits the hash of each attribute of `item`, which is spelt `spelling` and follows `before`.
    pub fn attributes(self, before: &Item, item: &Item, spelling: &str, mut emit: impl FnMut(u64)) {
        if self == Self::TokenBigram {
            // Its key is the pair's own, so that one look-up can serve both.
            return emit(Item::pair_key(before.key, item.key));
        }
        let mut emit = |first: u64, second: u64| emit(mix(mix(first, second), self as u64));
        let pos = |item: &Item| u64::from(item.part_of_speech);
        match self {
            Self::Token => {
                emit(item.key, 0);
                if item.case != Case::Unknown {
                    emit(item.key, item.case as u64);
                }
            }
            Self::PreviousToken => emit(before.key, 0),
            Self::Lemma => emit(item.lemma.into(), 0),
            Self::PartOfSpeech => emit(pos(item), 0),
            Self::TokenBigram => unreachable!("handled above"),
            Self::LemmaBigram => emit(before.lemma.into(), item.lemma.into()),
            Self::PartOfSpeechBigram => emit(pos(before), pos(item)),
            Self::Orthography => bits(orthography(item)).for_each(|bit| emit(bit, 0)),
            Self::NonEntity => bits(item.listed & 1).for_each(|bit| emit(bit, 0)),
            Self::FoundIn => bits(item.listed & !1).for_each(|bit| emit(bit, 0)),
            Self::Marks => item
                .marks()
                .into_iter()
                .for_each(|mark| emit(mark as u64, 0)),
            Self::Length => emit(spelling.chars().take(12).count() as u64, 0),
            Self::Skeleton => {
                let [consonants, with_vowels] = skeleton(spelling);
                emit(consonants, 0);
                emit(with_vowels, 1);
            }
            Self::Conjunctions => {
                for first in classes(before) {
                    classes(item).for_each(|second| emit(first, second));
                    emit(first, item.key);
                }
                classes(item).for_each(|second| emit(before.key, second));
            }
            Self::Ngrams | Self::Suffixes | Self::Prefixes => {
                self.pieces(spelling, |piece| emit(hash(piece), 0));
            }
        }
    }

    fn pieces(self, spelling: &str, emit: impl FnMut(&[u8])) {
        if spelling.is_ascii() {
            self.pieces_between(spelling.as_bytes(), 0..spelling.len() + 1, emit);
        } else {
            let starts = spelling.char_indices().map(|(at, _)| at);
            self.pieces_between(spelling.as_bytes(), starts.chain([spelling.len()]), emit);
        }
    }

    /// `bounds` are those of the characters.
    fn pieces_between(
        self,
        spelling: &[u8],
        bounds: impl DoubleEndedIterator<Item = usize> + Clone,
        mut emit: impl FnMut(&[u8]),
    ) {
        match self {
            Self::Prefixes => bounds
                .skip(2)
                .take(3)
                .for_each(|end| emit(&spelling[..end])),
            Self::Suffixes => bounds
                .rev()
                .skip(2)
                .take(3)
                .for_each(|at| emit(&spelling[at..])),
            _ => {
                for n in [3, 4] {
                    let grams = bounds
                        .clone()
                        .zip(bounds.clone().skip(n))
                        .take(SPELT_CHARACTERS);
                    grams.for_each(|(start, end)| emit(&spelling[start..end]));
                }
            }
        }
    }
}

/// Hashes of the sound classes of a spelling: without its vowels, and with all of them alike.
fn skeleton(spelling: &str) -> [u64; 2] {
    let (mut hashes, mut last) = ([0; 2], ' ');
    let next_letters = spelling.chars().skip(1).chain([' ']);
    for (letter, next) in spelling.chars().zip(next_letters).take(SPELT_CHARACTERS) {
        let class = match (letter, next) {
            ('h', _) | ('e', ' ') => continue,
            ('a' | 'e' | 'i' | 'o' | 'u' | 'y', _) => 'a',
            ('p', 'h') | ('v' | 'w', _) => 'f',
            ('c', 'e' | 'i' | 'y' | 'h') | ('z' | 'j' | 'x', _) => 's',
            ('c' | 'g' | 'q', _) => 'k',
            ('b', _) => 'p',
            ('d', _) => 't',
            ('m', _) => 'n',
            _ => letter,
        };
        if class != last {
            hashes[1] = mix(hashes[1], class.into());
            if class != 'a' || last == ' ' {
                hashes[0] = mix(hashes[0], class.into());
            }
        }
        last = class;
    }
    hashes
}

fn bits(mut set: u32) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros().into());
        set &= set.wrapping_sub(1);
        bit
    })
}

fn orthography(item: &Item) -> u32 {
    let single = item.letters & 1 == 1;
    let flags = [
        item.case.has_capitals(),
        matches!(item.case, Case::Upper | Case::Initial | Case::Dotted),
        single && item.case != Case::Initial,
        item.case == Case::Initial,
        item.letters & 2 != 0,
        item.letters & 4 != 0,
        // Not the paper's: where capitals may be absent, their absence has to be told from lower case.
        item.case == Case::Lower,
    ];
    flags
        .into_iter()
        .enumerate()
        .map(|(bit, set)| u32::from(set) << bit)
        .sum()
}

/// A token's attributes that have few values.
fn classes(item: &Item) -> impl Iterator<Item = u64> {
    let dictionaries = bits(item.listed).map(|bit| 8 + bit);
    let part_of_speech = 128 + u64::from(item.part_of_speech);
    bits(orthography(item))
        .chain(dictionaries)
        .chain([part_of_speech])
}
