//! Whether a stream's capitals mean anything.

use crate::text::{Case, Gap};

/// Tokens for which a capital in mid-sentence shows that lower case is meant.
const CAPITAL_LASTS: u8 = 120;
/// Tokens for which a small letter shows that capitals are meant.
const LOWER_LASTS: u8 = 6;

/// Tokens at the start of a stream for which any capital is a hint, until proof has had time to come.
const HINT_LASTS: u8 = 40;

/// Hides letter case except where the stream shows that it has both kinds, so that lower-case and
/// all-capitals streams give the same items.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaseEvidence {
    capital: u8,
    lower: u8,
    tokens: u8,
    hinted: bool,
}

impl CaseEvidence {
    /// The next token's case, or `Unknown` if it says nothing.
    #[inline]
    pub fn read(&mut self, written: Case, gap: Gap) -> Case {
        self.capital = self.capital.saturating_sub(1);
        self.lower = self.lower.saturating_sub(1);
        self.tokens = self.tokens.saturating_add(1);
        self.hinted |= written.has_capitals();
        match written {
            Case::Lower | Case::Unproven => {
                self.lower = LOWER_LASTS;
                match self.capital {
                    0 if self.hinted && self.tokens <= HINT_LASTS => Case::Unproven,
                    0 => Case::Unknown,
                    _ => written,
                }
            }
            Case::Upper | Case::Initial if self.lower == 0 => Case::Unknown,
            // Many recognisers capitalise nothing but "I" and the first word of a sentence.
            Case::Unknown | Case::Dotted | Case::Initial => written,
            Case::Title | Case::Mixed | Case::Upper => {
                if written != Case::Upper {
                    self.lower = LOWER_LASTS;
                }
                if gap < Gap::Stop {
                    self.capital = CAPITAL_LASTS;
                }
                written
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_capital_is_a_hint_that_fades_unless_another_proves_it() {
        let mut evidence = CaseEvidence::default();
        assert_eq!(evidence.read(Case::Lower, Gap::Start), Case::Unknown);
        evidence.read(Case::Title, Gap::Stop);
        for _ in 2..HINT_LASTS {
            assert_eq!(evidence.read(Case::Lower, Gap::Space), Case::Unproven);
        }
        evidence.read(Case::Title, Gap::Stop);
        assert_eq!(evidence.read(Case::Lower, Gap::Space), Case::Unknown);
        evidence.read(Case::Title, Gap::Space);
        assert_eq!(evidence.read(Case::Lower, Gap::Space), Case::Lower);
    }
}
