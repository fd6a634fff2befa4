//! Splits a word into tokens.

use unicode_normalization::char::is_combining_mark;

use wide::u8x16;

use super::{Accents, Case, fold};
use crate::table::{hash, hash_short, short};

/// What stands between a token and the one before it. Of several marks, the latest listed counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    Space,
    Hyphen,
    Apostrophe,
    /// A bracket, quotation mark, dash or symbol.
    Other,
    Comma,
    /// The end of a sentence, or of an abbreviation.
    Stop,
    /// The start of a stream, an utterance or a speaker's turn.
    Start,
}

impl Gap {
    pub const COUNT: usize = 7;

    fn of(mark: char) -> Self {
        match mark {
            '-' | '\u{2010}' | '\u{2011}' => Self::Hyphen,
            '\'' | '’' | '`' | '´' | 'ʼ' => Self::Apostrophe,
            ',' | ';' | ':' | '،' | '、' | '，' => Self::Comma,
            '.' | '?' | '!' | '…' | '>' | '。' | '؟' | '।' => Self::Stop,
            _ if mark.is_whitespace() || is_invisible(mark) => Self::Space,
            _ => Self::Other,
        }
    }

    /// Whether a name may run across the gap as a matter of course.
    pub fn joins(self) -> bool {
        self <= Self::Apostrophe
    }
}

/// A run of letters and digits in a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Token {
    /// The hash of [`Token::spelling`].
    pub key: u64,
    /// Byte offsets in the word.
    pub start: u32,
    pub end: u32,
    pub case: Case,
    pub gap: Gap,
}

impl Token {
    /// The one token of a word that is nothing but a few ASCII letters, as most are.
    #[inline(always)]
    pub fn whole(word: &str) -> Option<Self> {
        let (key, case) = plain(word.as_bytes())?;
        Some(Self {
            key,
            start: 0,
            end: word.len() as u32,
            case,
            gap: Gap::Space,
        })
    }

    /// Takes the marks seen since the last token.
    #[inline(always)]
    pub fn after(self, gap: &mut Gap) -> Self {
        Self {
            gap: std::mem::take(gap),
            ..self
        }
    }

    /// The token as written in `word`.
    #[inline]
    pub fn text<'a>(&self, word: &'a str) -> &'a str {
        &word[self.start as usize..self.end as usize]
    }

    /// Sets `out` to the folded token with every digit as 0: the form that features see.
    pub fn spelling(&self, word: &str, accents: Accents, out: &mut String) {
        out.clear();
        let text = self.text(word);
        let after_apostrophe = || word[..self.start as usize].ends_with(is_apostrophe);
        if text == "&" {
            out.push('&');
        } else if text.eq_ignore_ascii_case("s") && after_apostrophe() {
            out.push_str("'s");
        } else {
            for (index, between_digits) in text.split(|c: char| c.is_ascii_digit()).enumerate() {
                out.extend((index > 0).then_some('0'));
                fold(between_digits, accents, out);
            }
        }
    }
}

fn is_apostrophe(c: char) -> bool {
    Gap::of(c) == Gap::Apostrophe
}

/// Soft hyphens, zero-width characters and direction marks.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
    )
}

#[inline]
fn is_letter_or_digit(c: char) -> bool {
    c.is_ascii_alphanumeric() || !c.is_ascii() && c.is_alphanumeric() && c != 'ʼ'
}

/// Whether a word has characters, but no letter or digit.
#[inline]
pub fn is_lone_punctuation(word: &str) -> bool {
    !word.is_empty() && !word.contains(char::is_alphanumeric)
}

/// The length of a leading `[MUSIC]`, `<unk>` or `%HESITATION`.
fn sound_mark(text: &str) -> Option<usize> {
    let close = match text.as_bytes() {
        [b'[', ..] => ']',
        [b'<', ..] => '>',
        [b'{', ..] => '}',
        [b'%', next, ..] if next.is_ascii_alphabetic() => {
            return Some(text.find(char::is_whitespace).unwrap_or(text.len()));
        }
        _ => return None,
    };
    // Bounded, so that a word of open brackets stays linear.
    let (at, _) = text.char_indices().take(40).find(|&(_, c)| c == close)?;
    Some(at + 1)
}

/// The tokens of one word. Marks are not tokens: they make up the next token's [`Gap`].
pub struct Tokens<'a> {
    word: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    #[inline]
    pub fn new(word: &'a str) -> Self {
        Self { word, at: 0 }
    }

    /// The next token. `gap` carries the marks seen since the last one, from word to word.
    #[inline(always)]
    pub fn next(&mut self, gap: &mut Gap, accents: Accents, scratch: &mut String) -> Option<Token> {
        if self.at == self.word.len() {
            return None;
        }
        if self.at == 0
            && let Some(token) = Token::whole(self.word)
        {
            self.at = self.word.len();
            return Some(token.after(gap));
        }
        self.next_in_general(gap, accents, scratch)
    }

    fn next_in_general(
        &mut self,
        gap: &mut Gap,
        accents: Accents,
        scratch: &mut String,
    ) -> Option<Token> {
        let start = self.skip_marks(gap)?;
        let dotted = self.skip_token();
        let mut token = Token {
            key: 0,
            start: start as u32,
            end: self.at as u32,
            case: Case::Dotted,
            gap: std::mem::take(gap),
        };
        let text = token.text(self.word);
        (token.key, token.case) = match plain(text.as_bytes()) {
            Some(found) if text.len() > 1 => found,
            _ => {
                token.spelling(self.word, accents, scratch);
                let case = if dotted { Case::Dotted } else { Case::of(text) };
                (hash(scratch.as_bytes()), case)
            }
        };
        Some(token)
    }

    /// Moves to the start of the next token, if there is one.
    fn skip_marks(&mut self, gap: &mut Gap) -> Option<usize> {
        loop {
            let rest = &self.word[self.at..];
            let mark = rest.chars().next()?;
            if is_letter_or_digit(mark) || mark == '&' {
                return Some(self.at);
            }
            if let Some(length) = sound_mark(rest) {
                self.at += length;
                continue;
            }
            *gap = match (*gap, Gap::of(mark)) {
                (Gap::Hyphen, Gap::Hyphen) => Gap::Other,
                (before, now) => before.max(now),
            };
            self.at += mark.len_utf8();
        }
    }

    /// Moves to the end of the token that starts here. True if it is an acronym with marks in it.
    fn skip_token(&mut self) -> bool {
        let rest = &self.word[self.at..];
        if rest.starts_with('&') {
            self.at += 1;
            return false;
        }
        let (mut end, mut piece, mut longest_piece, mut pieces) = (0, 0, 0, 1);
        let mut last = ' ';
        for (at, c) in rest.char_indices() {
            let next = || rest[at + c.len_utf8()..].chars().next().unwrap_or(' ');
            let inner_mark = || match c {
                '.' | '&' => is_letter_or_digit(next()),
                ',' | ':' => last.is_ascii_digit() && next().is_ascii_digit(),
                _ => false,
            };
            if is_letter_or_digit(c) {
                piece += 1;
                longest_piece = longest_piece.max(piece);
            } else if inner_mark() {
                (piece, pieces) = (0, pieces + 1);
            } else if c.is_ascii() || !(is_combining_mark(c) || is_invisible(c)) {
                break;
            }
            (end, last) = (at + c.len_utf8(), c);
        }
        let letters = longest_piece <= 2 && !rest[..end].contains(char::is_numeric);
        // The last stop of `u.s.` and that of an initial are theirs, and end no sentence.
        let keeps_stop = letters
            && longest_piece == 1
            && rest[end..].starts_with('.')
            && !self.word[..self.at].ends_with(is_apostrophe)
            && !rest[..end].contains('&');
        self.at += end + usize::from(keeps_stop);
        letters && pieces > 1
    }
}

/// The key and case of a word of 1 to 16 ASCII letters, all handled at once. That is most words.
#[inline(always)]
fn plain(word: &[u8]) -> Option<(u64, Case)> {
    let length = word.len();
    let bytes = u8x16::from(short(word).filter(|_| length > 0)?.to_le_bytes());
    let lower = bytes | u8x16::splat(0x20);
    let letters = lower
        .max(u8x16::splat(b'a'))
        .min(u8x16::splat(b'z'))
        .simd_eq(lower);
    let used = (1 << length) - 1;
    if letters.to_bitmask() != used {
        return None;
    }
    let case = match used & !bytes.simd_eq(lower).to_bitmask() {
        0 => Case::Lower,
        _ if length == 1 => Case::Initial,
        1 => Case::Title,
        capitals if capitals == used => Case::Upper,
        _ => Case::Mixed,
    };
    Some((
        hash_short(u128::from_le_bytes((lower & letters).to_array())),
        case,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(word: &str) -> Vec<(Token, String)> {
        let (mut tokens, mut gap, mut found) = (Tokens::new(word), Gap::Space, Vec::new());
        while let Some(token) = tokens.next(&mut gap, Accents::Drop, &mut String::new()) {
            let mut spelling = String::new();
            token.spelling(word, Accents::Drop, &mut spelling);
            assert_eq!(token.key, hash(spelling.as_bytes()), "{word}");
            found.push((token, spelling));
        }
        found
    }

    #[test]
    fn words_come_apart() {
        let rows: &[(&str, &[(&str, &str)])] = &[
            ("Merkel's.", &[("Merkel", "merkel"), ("s", "'s")]),
            ("dell’Inter,", &[("dell", "dell"), ("Inter", "inter")]),
            ("(Oslo-born)", &[("Oslo", "oslo"), ("born", "born")]),
            ("N.H.S.,", &[("N.H.S.", "nhs")]),
            ("M&S.", &[("M&S", "ms")]),
            ("k.", &[("k.", "k")]),
            ("1,250.5%", &[("1,250.5", "00000")]),
            ("Bogota\u{301}!", &[("Bogota\u{301}", "bogota")]),
            (
                "STRASSE straße",
                &[("STRASSE", "strasse"), ("straße", "strasse")],
            ),
            ("&", &[("&", "&")]),
            ("[noise]", &[]),
            ("<UNK>.", &[]),
            ("%BREATH", &[]),
            ("", &[]),
        ];
        for (word, expected) in rows {
            let found = split(word);
            let found: Vec<_> = found.iter().map(|(t, s)| (t.text(word), &**s)).collect();
            assert_eq!(found, *expected);
        }
    }

    #[test]
    fn the_plain_path_equals_the_general_one() {
        for length in 1..20 {
            for at in 0..length {
                for byte in 0..128u8 {
                    for rest in [b'q', b'Q'] {
                        let mut word = vec![rest; length];
                        word[at] = byte;
                        let text = std::str::from_utf8(&word).unwrap();
                        let expected = (length <= 16 && byte.is_ascii_alphabetic())
                            .then(|| (hash(&word.to_ascii_lowercase()), Case::of(text)));
                        assert_eq!(plain(&word), expected, "{text:?}");
                    }
                }
            }
        }
    }
}
