//! Letter case: reading it and restoring it.

use serde::{Deserialize, Serialize};

/// How a token is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Case {
    /// It has no cased letters, or the stream's case says nothing.
    #[default]
    Unknown,
    Lower,
    Title,
    Upper,
    /// `McDonald`, `eBay`.
    Mixed,
    /// One capital letter.
    Initial,
    /// `u.s.` or `AT&T`, in either case.
    Dotted,
    /// Lower case, in a young stream whose only capitals so far might just open its sentences.
    Unproven,
}

impl Case {
    pub const COUNT: usize = 8;

    pub(super) fn of(token: &str) -> Self {
        let upper = token.chars().filter(|c| c.is_uppercase()).count();
        let has_lower = token.chars().any(char::is_lowercase);
        match (upper, has_lower) {
            (0, false) => Self::Unknown,
            (0, true) => Self::Lower,
            (1, false) => Self::Initial,
            (_, false) => Self::Upper,
            (1, true) if token.starts_with(char::is_uppercase) => Self::Title,
            _ => Self::Mixed,
        }
    }

    pub fn has_capitals(self) -> bool {
        matches!(
            self,
            Self::Title | Self::Upper | Self::Mixed | Self::Initial
        )
    }
}

/// Which of a token's characters are capitals: a bit each, the last bit standing for all the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Capitals(u16);

impl Capitals {
    pub const NONE: Self = Self(0);
    pub const FIRST: Self = Self(1);
    pub const ALL: Self = Self(u16::MAX);

    #[cfg(feature = "full")]
    pub fn of(token: &str) -> Self {
        if token.chars().count() > 1 && !token.chars().any(char::is_lowercase) {
            return Self::ALL;
        }
        let characters = token.chars().filter(|c| c.is_alphanumeric()).take(15);
        let bits = characters
            .enumerate()
            .map(|(at, c)| u16::from(c.is_uppercase()) << at);
        Self(bits.sum())
    }

    /// For a token never seen with capitals: a few letters that cannot be said are an acronym.
    pub fn guess(token: &str) -> Self {
        let is_vowel = |byte: u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
        match token.as_bytes() {
            bytes @ [_, _, ..]
                if bytes.len() <= 5 && token.is_ascii() && !token.bytes().any(is_vowel) =>
            {
                Self::ALL
            }
            [b'm' | b'M', b'c' | b'C', _, _, ..] => Self(0b101),
            _ => Self::FIRST,
        }
    }

    /// Appends `token` with these capitals and no others.
    pub fn write(self, token: &str, out: &mut String) {
        if self == Self::FIRST && token.is_ascii() && token.starts_with(char::is_alphabetic) {
            let start = out.len();
            out.push_str(token);
            out[start..].make_ascii_lowercase();
            return out[start..=start].make_ascii_uppercase();
        }
        let mut bits = self.0 as i16;
        for c in token.chars() {
            let capital = bits & 1 == 1;
            match (c.is_ascii(), capital) {
                (true, true) => out.push(c.to_ascii_uppercase()),
                (true, false) => out.push(c.to_ascii_lowercase()),
                (false, true) => out.extend(c.to_uppercase()),
                (false, false) => out.extend(c.to_lowercase()),
            }
            bits >>= u8::from(c.is_alphanumeric());
        }
    }
}
