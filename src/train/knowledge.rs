//! What is known of tokens without labels: vectors, gazetteers, and capitals in plain text.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use encoding_rs::Encoding;

use super::Inputs;
use super::corpus::Types;
use super::lexicon::{Lexicon, Unit};
use crate::features::Item;
use crate::formats::input;
use crate::morphology::MAX_TAGS;
use crate::table::{KeyMap, Table};
use crate::text::{Capitals, Case, Gap};

/// Occurrences in plain text below which capitals say too little.
const MIN_SEEN: u32 = 3;
/// The part of a profile that comes from capitals in plain text.
pub const CAPITALS: std::ops::Range<usize> = 2..6;

/// Calls `each` on each line of a file, naming the line in errors.
fn for_lines(
    path: &Path,
    encoding: Option<&'static Encoding>,
    mut each: impl FnMut(&str) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut input = input::open(path, encoding).with_context(|| path.display().to_string())?;
    let mut line = String::new();
    for number in 1.. {
        let place = || format!("{}: line {number}", path.display());
        line.clear();
        if input.read_line(&mut line).with_context(place)? == 0 {
            break;
        }
        each(line.trim_end()).with_context(place)?;
    }
    Ok(())
}

/// As [`for_lines`], for a file in which lines that ran together would be misread.
pub fn for_rows(
    path: &Path,
    encoding: Option<&'static Encoding>,
    mut each: impl FnMut(&str) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut rows = 0;
    for_lines(path, encoding, |line| {
        ensure!(
            !line.contains('\r'),
            "lines end in a bare CR; save the file with LF or CRLF"
        );
        rows += usize::from(!line.is_empty());
        each(line)
    })?;
    ensure!(rows > 0, "{}: the file is empty", path.display());
    Ok(())
}

/// Calls `each` on the form, lemma and part of speech in each row of a lexicon. A header can put
/// them in another order.
pub fn for_lexicon_rows(
    path: &Path,
    encoding: Option<&'static Encoding>,
    mut each: impl FnMut([&str; 3]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    const HEADINGS: [&[&str]; 3] = [
        &["form", "word"],
        &["lemma"],
        &["part of speech", "pos", "upos", "tag"],
    ];
    let mut order = None;
    for_rows(path, encoding, |line| {
        let cells: Vec<_> = line.split('\t').map(str::trim).collect();
        if cells == [""] {
            return Ok(());
        }
        let place = |names: &[&str]| {
            cells
                .iter()
                .position(|cell| names.contains(&&*cell.to_lowercase()))
        };
        if order.is_none()
            && let [Some(form), Some(lemma), Some(tag)] = HEADINGS.map(place)
        {
            order = Some([form, lemma, tag]);
            return Ok(());
        }
        match order
            .get_or_insert([0, 1, 2])
            .map(|place| cells.get(place).copied())
        {
            [Some(form), Some(lemma), Some(tag)] => each([form, lemma, tag]),
            _ => bail!("expected form, lemma and part of speech, between tabs"),
        }
    })
}

/// The place of a part of speech in `tags`, to which it is added if it is new.
pub fn number_tag(tags: &mut Vec<String>, tag: &str) -> anyhow::Result<u8> {
    let known = tags
        .iter()
        .position(|known| known.eq_ignore_ascii_case(tag));
    if known.is_none() {
        ensure!(
            tags.len() < MAX_TAGS,
            "more than {MAX_TAGS} parts of speech; use the universal tags"
        );
        tags.push(tag.to_owned());
    }
    Ok(known.unwrap_or(tags.len() - 1) as u8)
}

/// How a token is written in mid-sentence.
#[derive(Clone, Copy, Default)]
struct Written {
    seen: u32,
    capitalised: u32,
    upper: u32,
}

impl Written {
    fn ratio(&self) -> f32 {
        self.capitalised as f32 / self.seen.max(1) as f32
    }
}

/// A gazetteer's entry.
pub struct Listing {
    pub units: Vec<Unit>,
    pub class: u8,
    file: usize,
    population: f32,
}

#[derive(Default)]
pub struct Knowledge {
    vectors: Vec<f32>,
    dimensions: usize,
    vector_rows: HashMap<u32, usize>,
    pub listings: Vec<Listing>,
    gazetteers: usize,
    /// The parts of speech that the lexicon allows each token, as bits, and their names.
    word_classes: HashMap<u32, u32>,
    class_names: Vec<String>,
    written: Vec<Written>,
    /// Occurrences, and how many had each token capitalised.
    written_pairs: KeyMap<[u32; 3]>,
    /// Spellings with capitals other than just the first.
    pub spellings: HashMap<(u32, Capitals), u32>,
}

impl Knowledge {
    pub fn read(inputs: &Inputs, types: &Types, lexicon: &mut Lexicon) -> anyhow::Result<Self> {
        let mut knowledge = Self::default();
        if let Some(path) = &inputs.vectors {
            knowledge.read_vectors(path, lexicon)?;
        }
        for path in &inputs.gazetteers {
            knowledge.read_gazetteer(path, inputs.encoding, types, lexicon)?;
        }
        if let Some(path) = &inputs.lexicon {
            knowledge.read_lexicon(path, inputs.encoding, lexicon)?;
        }
        for path in &inputs.texts {
            knowledge.read_text(path, inputs.encoding, lexicon)?;
        }
        Ok(knowledge)
    }

    /// GloVe's and word2vec's text formats, commonest word first.
    fn read_vectors(&mut self, path: &Path, lexicon: &mut Lexicon) -> anyhow::Result<()> {
        for_rows(path, None, |line| {
            let mut fields = line.split_ascii_whitespace();
            let Some(word) = fields.next() else {
                return Ok(());
            };
            let start = self.vectors.len();
            for field in fields {
                let value = field.parse().ok().filter(|value: &f32| value.is_finite());
                self.vectors
                    .push(value.with_context(|| format!("`{field}` is not a number"))?);
            }
            let found = self.vectors.len() - start;
            let is_header = self.dimensions == 0 && found == 1 && word.parse::<u64>().is_ok();
            if self.dimensions == 0 && !is_header {
                self.dimensions = found;
            }
            ensure!(found > 0, "a word with no numbers after it");
            ensure!(
                is_header || found == self.dimensions,
                "{found} numbers, but earlier lines have {}",
                self.dimensions
            );
            match lexicon.ids_of(word)[..] {
                [id] if !is_header && !self.vector_rows.contains_key(&id) => {
                    let rank = self.vector_rows.len();
                    self.vector_rows.insert(id, rank);
                    lexicon.entries[id as usize].worth += 4e5 / (rank + 10) as f32;
                }
                _ => self.vectors.truncate(start),
            }
            Ok(())
        })?;
        ensure!(!self.vectors.is_empty(), "{}: no vectors", path.display());
        let squares: f64 = self
            .vectors
            .iter()
            .map(|&value| f64::from(value * value))
            .sum();
        let scale = (squares / self.vectors.len() as f64).sqrt().max(1e-9) as f32;
        self.vectors.iter_mut().for_each(|value| *value /= scale);
        Ok(())
    }

    fn read_gazetteer(
        &mut self,
        path: &Path,
        encoding: Option<&'static Encoding>,
        types: &Types,
        lexicon: &mut Lexicon,
    ) -> anyhow::Result<()> {
        let rows = crate::formats::names::read(path, encoding)?;
        if let Some(fault) = rows.faults.first() {
            bail!("{}: {fault}", path.display());
        }
        for name in rows.names {
            // A list of cities also serves a model whose one type for places is PLACE.
            let place = matches!(&*name.kind, "GPE" | "LOC").then_some("PLACE");
            let Some(class) = types.class(&name.kind).or_else(|| types.class(place?)) else {
                continue;
            };
            let population = name
                .aliases
                .first()
                .and_then(|n| n.parse::<u64>().ok())
                .unwrap_or(0) as f32;
            let units = lexicon.units_of(&name.text);
            for unit in &units {
                lexicon.entries[unit.id as usize].worth += 1.0 + (population / 5e4).min(4.0);
            }
            self.listings.push(Listing {
                units,
                class,
                file: self.gazetteers,
                population,
            });
        }
        self.listings.retain(|listing| !listing.units.is_empty());
        self.gazetteers += 1;
        Ok(())
    }

    fn read_lexicon(
        &mut self,
        path: &Path,
        encoding: Option<&'static Encoding>,
        lexicon: &mut Lexicon,
    ) -> anyhow::Result<()> {
        for_lexicon_rows(path, encoding, |[form, _, tag]| {
            let bit = number_tag(&mut self.class_names, tag)?;
            if let [id] = lexicon.ids_of(form)[..] {
                lexicon.entries[id as usize].worth += 1.0;
                *self.word_classes.entry(id).or_default() |= 1 << bit;
            }
            Ok(())
        })
    }

    fn read_text(
        &mut self,
        path: &Path,
        encoding: Option<&'static Encoding>,
        lexicon: &mut Lexicon,
    ) -> anyhow::Result<()> {
        let mut units = Vec::new();
        for_lines(path, encoding, |line| {
            let mut gap = Gap::Start;
            units.clear();
            line.split_whitespace()
                .for_each(|word| lexicon.read(word, &mut gap, &mut units));
            self.written
                .resize(lexicon.entries.len(), Written::default());
            // A heading in capitals, or text with none, says nothing.
            let capitals = units.iter().filter(|unit| unit.case.has_capitals()).count();
            let telling = capitals > 0 && units.iter().any(|unit| unit.case == Case::Lower);
            let mut before: Option<&Unit> = None;
            for unit in &units {
                lexicon.entries[unit.id as usize].worth += 0.5;
                let counts = telling && unit.gap < Gap::Stop;
                let capital = |unit: &Unit| u32::from(unit.capitals != Capitals::NONE);
                if counts {
                    let written = &mut self.written[unit.id as usize];
                    written.seen += 1;
                    written.capitalised += capital(unit);
                    written.upper += u32::from(unit.capitals == Capitals::ALL);
                    if unit.capitals > Capitals::FIRST {
                        *self.spellings.entry((unit.id, unit.capitals)).or_default() += 1;
                    }
                    if let Some(before) = before.filter(|_| unit.gap.joins()) {
                        let pair = self
                            .written_pairs
                            .entry(pair_of(before.id, unit.id))
                            .or_default();
                        *pair = [
                            pair[0] + 1,
                            pair[1] + capital(before),
                            pair[2] + capital(unit),
                        ];
                    }
                }
                before = counts.then_some(unit);
            }
            Ok(())
        })
    }

    /// Occurrences in plain text: in lower case, and with only a first capital.
    pub fn occurrences(&self, id: u32) -> (u32, u32) {
        let written = self.written.get(id as usize).copied().unwrap_or_default();
        (
            written.seen - written.capitalised,
            written.capitalised - written.upper,
        )
    }

    /// Its place among the word vectors.
    pub fn rank(&self, id: u32) -> Option<usize> {
        self.vector_rows.get(&id).copied()
    }

    /// The encoder's inputs for each token of the vocabulary, and how many there are a token. The
    /// first is always 1; an unknown token has nothing else.
    pub fn profiles(&self, vocabulary: &[u32], tokens: usize, types: &Types) -> (Vec<f32>, usize) {
        const FIXED: usize = 7;
        let roles = FIXED + self.dimensions;
        let files = roles + 4 * types.classes();
        let classes = files + self.gazetteers;
        let width = classes + self.class_names.len();
        let mut profiles = vec![0.0; vocabulary.len() * width];
        let mut places = vec![None; tokens];
        for (place, (&id, profile)) in vocabulary
            .iter()
            .zip(profiles.chunks_mut(width))
            .enumerate()
        {
            places[id as usize] = Some(place);
            profile[0] = 1.0;
            let word_classes = self.word_classes.get(&id).copied().unwrap_or(0);
            for (bit, cell) in profile[classes..].iter_mut().enumerate() {
                *cell = 2.0 * (word_classes >> bit & 1) as f32;
            }
            if let Some(row) = self.rank(id) {
                profile[1] = 1.0;
                profile[FIXED..roles]
                    .copy_from_slice(&self.vectors[row * self.dimensions..][..self.dimensions]);
            }
            if let Some(written) = self.written.get(id as usize).filter(|w| w.seen >= MIN_SEEN) {
                let odds =
                    |part: u32| ((part as f32 + 0.5) / ((written.seen - part) as f32 + 0.5)).ln();
                profile[2] = (written.seen as f32).ln() / 3.0;
                profile[3] = odds(written.capitalised).clamp(-6.0, 6.0) / 2.0;
                profile[4] = 4.0 * written.ratio() - 2.0;
                profile[5] = 3.0 * written.upper as f32 / written.seen as f32;
            }
        }
        for listing in &self.listings {
            for (at, unit) in listing.units.iter().enumerate() {
                let Some(place) = places[unit.id as usize] else {
                    continue;
                };
                let profile = &mut profiles[place * width..][..width];
                let part = crate::crf::Part::within(0, listing.units.len(), at);
                // Grows as the logarithm of the number of entries.
                let role = &mut profile[roles + 4 * usize::from(listing.class) + part as usize];
                *role = if *role == 0.0 {
                    1.5
                } else {
                    ((2.0 * *role).exp() + 20.0).ln() / 2.0
                };
                if listing.units.len() == 1 {
                    profile[files + listing.file] = 2.0;
                    profile[6] = profile[6].max((listing.population / 5e3).max(1.0).ln() / 2.0);
                }
            }
        }
        (profiles, width)
    }

    /// [`Item::pair`] for the pairs of tokens of which something is known beyond the tokens alone.
    pub fn pairs(&self, lexicon: &Lexicon, types: &Types) -> Table {
        let mut found: HashMap<(u32, u32), (u8, u8)> = HashMap::new();
        for (&pair, &[seen, first, second]) in &self.written_pairs {
            let ids = ((pair >> 32) as u32, pair as u32);
            let ratios = [first, second].map(|capitals| capitals as f32 / seen as f32);
            let surprise = |ratio: f32, id: u32| (ratio - self.written[id as usize].ratio()).abs();
            let is_name = ratios[0].min(ratios[1]) > 0.6;
            if seen >= 2 * MIN_SEEN
                && (is_name || surprise(ratios[0], ids.0).max(surprise(ratios[1], ids.1)) > 0.3)
            {
                let [first, second] =
                    ratios.map(|ratio| u8::from(ratio > 0.2) + u8::from(ratio > 0.7));
                found.entry(ids).or_default().0 = 1 + first * 3 + second + 9 * u8::from(seen >= 20);
            }
        }
        let kinds = types.memory_kinds();
        for listing in &self.listings {
            for (at, pair) in listing.units.windows(2).enumerate() {
                let role = crate::crf::Part::within(0, listing.units.len() - 1, at) as u8;
                let listed = &mut found.entry((pair[0].id, pair[1].id)).or_default().1;
                // A whole entry outranks a part of one.
                let class = 1 + role * 32 + kinds[usize::from(listing.class)];
                *listed = class.max(*listed);
            }
        }
        found.retain(|&(first, second), _| lexicon[first].known && lexicon[second].known);

        let mut sizes = BTreeMap::<(u8, u8), usize>::new();
        found
            .values()
            .for_each(|&class| *sizes.entry(class).or_default() += 1);
        let mut classes: Vec<_> = sizes.keys().copied().collect();
        classes.sort_by_key(|class| std::cmp::Reverse(sizes[class]));
        let numbers: HashMap<_, u32> = classes.into_iter().zip(1..256).collect();
        Table::from_keys(found.iter().filter_map(|(&(first, second), class)| {
            Some((
                Item::pair_key(lexicon[first].key, lexicon[second].key),
                *numbers.get(class)?,
            ))
        }))
    }
}

fn pair_of(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_header_orders_the_columns_of_a_lexicon() {
        for text in [
            "trova\ttrovare\tVERB\n",
            "\nLemma\tCount\tPOS\tForm\ntrovare\t7\tVERB\ttrova\n",
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            let mut rows = Vec::new();
            let read = super::for_lexicon_rows(file.path(), None, |row| {
                rows.push(row.join(" "));
                Ok(())
            });
            read.unwrap();
            assert_eq!(rows, ["trova trovare VERB"]);
        }
    }
}
