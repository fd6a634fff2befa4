//! What a word and its punctuation say about where text may be broken.

use std::sync::LazyLock;

const CLOSERS: [char; 7] = ['"', '\'', ')', ']', '”', '’', '»'];
const STOPS: [char; 7] = ['.', '?', '!', '…', '。', '？', '！'];
const PAUSES: [char; 6] = [',', ';', ':', '—', '，', '、'];

/// Words that stand before a name and belong with it, in lower case.
static TITLES: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new(
        "admiral ambassador archbishop attorney baron baroness bishop captain \
    cardinal chair chairman chairwoman chancellor chief coach colonel commander commissioner \
    congressman congresswoman councillor dame defence defense deputy detective director doctor \
    emperor executive father foreign former general governor imam inspector judge justice king \
    lady leader lieutenant lord madam mayor minister miss mister mount officer pope premier \
    president prime prince princess professor queen rabbi representative reverend saint secretary \
    senator sergeant sheikh sheriff sir speaker spokesman spokeswoman vice",
    )
});

/// Titles whose full stop ends no sentence.
static SHORT_TITLES: LazyLock<WordList> = LazyLock::new(|| {
    WordList::new("capt col dr gen gov lt mr mrs ms mt mx prof rep rev sen sgt st")
});

/// Words after which a line should not end, as they belong with what follows.
static LEANING: LazyLock<WordList> =
    LazyLock::new(|| WordList::new("a an and at but by for from in of on or the to with"));

/// Short words, found in any letter case.
struct WordList {
    keys: Vec<u128>,
    /// By [`WordList::outline`], a bit for each last letter. It rules out nearly every other word.
    endings: [u32; 256],
}

impl WordList {
    fn new(words: &str) -> Self {
        let mut keys: Vec<_> = words.split(' ').filter_map(Self::key).collect();
        keys.sort_unstable();
        let mut endings = [0; 256];
        for (outline, ending) in words.split(' ').filter_map(Self::outline) {
            endings[outline] |= ending;
        }
        Self { keys, endings }
    }

    /// The first letter with the length, and the last letter.
    fn outline(word: &str) -> Option<(usize, u32)> {
        let (first, last) = (word.as_bytes().first()?, word.as_bytes().last()?);
        Some((
            usize::from(first % 32) * 8 + word.len() % 8,
            1 << (last % 32),
        ))
    }

    fn key(word: &str) -> Option<u128> {
        let append = |key, byte: u8| key << 8 | u128::from(byte.to_ascii_lowercase());
        (word.len() <= size_of::<u128>()).then(|| word.bytes().fold(0, append))
    }

    fn contains(&self, word: &str) -> bool {
        Self::outline(word).is_some_and(|(outline, ending)| self.endings[outline] & ending != 0)
            && Self::key(word).is_some_and(|key| self.keys.binary_search(&key).is_ok())
    }
}

/// Whether `word` is an article, a preposition or a conjunction.
pub fn leans(word: &str) -> bool {
    LEANING.contains(word)
}

/// Whether `word` is a title such as "Dr." or "president".
pub fn is_title(word: &str) -> bool {
    let word = word.trim_start_matches(|c: char| !c.is_alphanumeric());
    TITLES.contains(word) || SHORT_TITLES.contains(word.strip_suffix('.').unwrap_or(word))
}

/// Whether `word` ends a sentence, as "Mr.", "J." and "U.S." seldom do.
#[inline]
pub fn ends_sentence(word: &str) -> bool {
    !ends_plainly(word) && ends_in_stop(word)
}

#[inline]
fn ends_plainly(word: &str) -> bool {
    word.as_bytes()
        .last()
        .is_some_and(u8::is_ascii_alphanumeric)
}

fn ends_in_stop(word: &str) -> bool {
    let word = word.trim_end_matches(CLOSERS);
    let Some(stem) = word.strip_suffix('.') else {
        return word.ends_with(STOPS);
    };
    let last_part = stem.rsplit('.').next().unwrap_or_default();
    let is_initial = last_part.chars().count() == 1 && last_part.starts_with(char::is_alphabetic);
    !is_initial && !SHORT_TITLES.contains(stem)
}

/// Whether `word` ends a clause or a sentence.
pub fn ends_clause(word: &str) -> bool {
    !ends_plainly(word) && (word.trim_end_matches(CLOSERS).ends_with(PAUSES) || ends_in_stop(word))
}

/// Whether `word` is only the punctuation of the word before it.
pub fn is_trailing_mark(word: &str) -> bool {
    let trails = |c| STOPS.contains(&c) || c != '—' && PAUSES.contains(&c);
    !ends_plainly(word)
        && word.starts_with(trails)
        && word.chars().all(|c| trails(c) || CLOSERS.contains(&c))
}
