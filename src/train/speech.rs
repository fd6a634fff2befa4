//! Written text as recognisers might print it. Each epoch hears each document differently.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

use super::config::{Config, Speech};
use super::corpus::{Mention, Text, Types};
use super::knowledge::Knowledge;
use super::lexicon::{Lexicon, Unit};
use crate::text::{Capitals, Case, Gap};

/// Misspellings of a token, and of one that is often in names.
const MISHEARINGS: [usize; 2] = [2, 200];
/// Letters that a recogniser confuses. Other scripts get drops, doubles and splits only.
const ALIKE: [&str; 9] = [
    "aeiouy", "bp", "dt", "gkcq", "fvw", "szc", "mn", "lr", "jgy",
];

pub struct Speaker {
    /// Distinct names by class, to stand in for one another.
    names: Vec<Vec<Vec<Unit>>>,
    mishearings: Vec<Vec<Vec<u32>>>,
    letters: HashMap<char, u32>,
    spoken: HashMap<u32, Vec<u32>>,
    number_words: Vec<u32>,
}

fn chance(random: &mut Rng, share: f32) -> bool {
    random.f32() < share
}

/// A spelling with one or two of the slips that recognisers make.
fn mishear(spelling: &str, random: &mut Rng) -> String {
    let mut letters: Vec<char> = spelling.chars().collect();
    for _ in 0..random.usize(1..=1 + letters.len().div_ceil(4)) {
        let at = random.usize(..letters.len());
        let alike = ALIKE.iter().find(|group| group.contains(letters[at]));
        match (random.u8(..12), alike) {
            (..6, Some(group)) => {
                letters[at] = random.choice(group.bytes()).map_or('e', char::from)
            }
            (..7, _) if letters.len() > 3 => drop(letters.remove(at)),
            (..8, _) => letters.insert(at, letters[random.usize(..letters.len())]),
            (..9, _) => letters.insert(at, random.choice("aeiouh".bytes()).map_or('e', char::from)),
            (..10, _) => letters.insert(at, ' '),
            // A word's edges go to its neighbours, or take from them.
            (..11, _) if letters.len() > 4 => drop(letters.drain(..random.usize(1..=2))),
            _ => letters.extend(random.choice(['s', 'e', 'w', 'n'])),
        }
    }
    letters.into_iter().collect()
}

impl Speaker {
    pub fn new(
        config: &Config,
        texts: &[Text],
        knowledge: &Knowledge,
        types: &Types,
        lexicon: &mut Lexicon,
    ) -> Self {
        let mut random = Rng::with_seed(config.learning.seed);
        let mut names = vec![BTreeMap::new(); types.classes()];
        let mentioned = texts.iter().flat_map(|t| {
            t.mentions
                .iter()
                .map(|m| (m.class, &t.units[m.units.clone()]))
        });
        // Gazetteers hold far more small towns and rare surnames than speech does.
        let listed = knowledge
            .listings
            .iter()
            .step_by(8)
            .map(|listing| (listing.class, &listing.units[..]));
        for (class, units) in mentioned
            .chain(listed)
            .filter(|(_, units)| units.len() <= 5)
        {
            let ids: Vec<u32> = units.iter().map(|unit| unit.id).collect();
            names[usize::from(class)]
                .entry(ids)
                .or_insert_with(|| units.to_vec());
        }

        let mut in_names = vec![0; lexicon.entries.len()];
        for unit in texts.iter().flat_map(|text| {
            text.mentions
                .iter()
                .flat_map(|m| &text.units[m.units.clone()])
        }) {
            in_names[unit.id as usize] += 1;
        }
        let mut mishearings = vec![Vec::new(); lexicon.entries.len()];
        for (id, heard) in mishearings
            .iter_mut()
            .enumerate()
            .filter(|_| config.speech.misheard.max(config.mentors.speech.misheard) > 0.0)
        {
            let entry = lexicon.entries[id].clone();
            if entry.count > 0
                && entry.spelling.chars().count()
                    >= if 2 * in_names[id] > entry.count as usize {
                        2
                    } else {
                        4
                    }
                && !entry.spelling.contains('0')
            {
                heard.extend(
                    (0..(in_names[id] / 5).clamp(MISHEARINGS[0], MISHEARINGS[1]))
                        .map(|_| lexicon.ids_of(&mishear(&entry.spelling, &mut random))),
                );
                heard.retain(|ids: &Vec<u32>| !ids.is_empty());
            }
        }
        let language = &config.language;
        let said = |(written, spoken): (&String, &String)| {
            Some((*lexicon.ids_of(written).first()?, lexicon.ids_of(spoken)))
        };
        Self {
            names: names
                .into_iter()
                .map(|names| names.into_values().collect())
                .collect(),
            mishearings,
            spoken: language
                .spoken
                .iter()
                .filter_map(said)
                .filter(|(_, ids)| !ids.is_empty())
                .collect(),
            letters: ('a'..='z')
                .map(|letter| (letter, lexicon.intern(&letter.to_string())))
                .collect(),
            number_words: lexicon.ids_of(&language.number_words.join(" ")),
        }
    }

    pub fn speak(&self, text: &Text, shares: &Speech, lexicon: &Lexicon, random: &mut Rng) -> Text {
        let mut style = Style {
            caseless: chance(random, shares.caseless),
            unpunctuated: chance(random, shares.unpunctuated),
            patchy: chance(random, shares.patchy),
            misheard: chance(random, shares.misheard),
            spelt: chance(random, shares.spelt),
            said_in_full: chance(random, 0.5),
            hyphens: chance(random, 0.3),
            first_words: chance(random, 0.1),
        };
        // A recogniser that prints capitals has a vocabulary, and seldom makes up a spelling.
        style.misheard &= style.caseless || chance(random, 0.2);
        let mut out = Text {
            weight: text.weight,
            convention: text.convention,
            ..Text::default()
        };
        // A name keeps its stand-in through the document, so that the stream's memory still applies.
        let mut stand_ins: HashMap<Vec<u32>, Option<&Vec<Unit>>> = HashMap::new();
        let mut at = 0;
        for mention in &text.mentions {
            text.units[at..mention.units.start]
                .iter()
                .for_each(|&u| self.say(u, false, &style, lexicon, random, &mut out.units));
            let (own, start) = (&text.units[mention.units.clone()], out.units.len());
            let stand_in = *stand_ins
                .entry(own.iter().map(|unit| unit.id).collect())
                .or_insert_with(|| {
                    let names = &self.names[usize::from(mention.class)];
                    let alike = |name: &&Vec<Unit>| (name.len() == 1) == (own.len() == 1);
                    let swapped = chance(random, shares.swapped);
                    (0..4)
                        .filter(|_| swapped)
                        .filter_map(|_| random.choice(names))
                        .find(alike)
                });
            for (index, &unit) in stand_in.map_or(own, |name| name).iter().enumerate() {
                let gap = if index == 0 { own[0].gap } else { unit.gap };
                self.say(
                    Unit { gap, ..unit },
                    true,
                    &style,
                    lexicon,
                    random,
                    &mut out.units,
                );
            }
            out.mentions.push(Mention {
                units: start..out.units.len(),
                class: mention.class,
            });
            at = mention.units.end;
        }
        text.units[at..]
            .iter()
            .for_each(|&unit| self.say(unit, false, &style, lexicon, random, &mut out.units));
        out
    }

    fn say(
        &self,
        mut unit: Unit,
        in_name: bool,
        style: &Style,
        lexicon: &Lexicon,
        random: &mut Rng,
        out: &mut Vec<Unit>,
    ) {
        let (entry, start) = (&lexicon[unit.id], out.len());
        let as_tokens = |ids: &mut dyn Iterator<Item = u32>, case: Case, out: &mut Vec<Unit>| {
            let gaps = std::iter::once(unit.gap).chain(std::iter::repeat(Gap::Space));
            out.extend(ids.zip(gaps).map(|(id, gap)| Unit {
                id,
                case,
                gap,
                ..unit
            }));
        };
        let is_acronym = unit.capitals == Capitals::ALL
            && (2..=4).contains(&entry.spelling.len())
            && entry.spelling.bytes().all(|byte| byte.is_ascii_lowercase());
        // Recognisers slip most on the words that they have heard least.
        let slips = if in_name { 0.25 } else { 0.05 } + 0.4 * 300.0 / (300.0 + entry.worth);
        if style.spelt && is_acronym {
            as_tokens(
                &mut entry.spelling.chars().map(|letter| self.letters[&letter]),
                Case::Initial,
                out,
            );
        } else if let Some(ids) = self.spoken.get(&unit.id).filter(|_| style.said_in_full) {
            as_tokens(
                &mut ids.iter().copied(),
                if unit.case == Case::Unknown {
                    Case::Lower
                } else {
                    unit.case
                },
                out,
            );
        } else if style.said_in_full
            && !self.number_words.is_empty()
            && entry.spelling.bytes().all(|b| b == b'0')
        {
            let words = 0..random.usize(1..=entry.spelling.len().min(3));
            as_tokens(
                &mut words.filter_map(|_| random.choice(&self.number_words).copied()),
                Case::Lower,
                out,
            );
        } else if style.misheard
            && chance(random, slips)
            && let Some(ids) = random.choice(&self.mishearings[unit.id as usize])
        {
            as_tokens(&mut ids.iter().copied(), unit.case, out);
        } else {
            if is_acronym && chance(random, if unit.case == Case::Dotted { 0.5 } else { 0.05 }) {
                unit.case = if unit.case == Case::Dotted {
                    Case::Upper
                } else {
                    Case::Dotted
                };
            }
            out.push(unit);
            if style.misheard && !in_name && chance(random, 0.01) {
                out.push(Unit {
                    gap: Gap::Space,
                    ..unit
                });
            }
        }
        for unit in &mut out[start..] {
            style.print(unit, random);
        }
    }
}

/// The habits of the recogniser that prints one document.
struct Style {
    caseless: bool,
    unpunctuated: bool,
    /// Capitals and full stops come and go, as in partials.
    patchy: bool,
    misheard: bool,
    spelt: bool,
    said_in_full: bool,
    hyphens: bool,
    /// Though caseless, it capitalises the first word of a sentence.
    first_words: bool,
}

impl Style {
    fn print(&self, unit: &mut Unit, random: &mut Rng) {
        unit.gap = match unit.gap {
            Gap::Space if self.patchy && chance(random, 0.03) => Gap::Stop,
            Gap::Hyphen if self.unpunctuated && !self.hyphens => Gap::Space,
            Gap::Other | Gap::Comma | Gap::Stop if self.unpunctuated => Gap::Space,
            gap => gap,
        };
        unit.case = match unit.case {
            Case::Unknown | Case::Dotted => unit.case,
            Case::Lower if self.patchy && chance(random, 0.03) => Case::Title,
            _ if self.patchy && chance(random, 0.4) => Case::Lower,
            Case::Title | Case::Initial if self.first_words && unit.gap >= Gap::Stop => unit.case,
            _ if self.caseless && !self.patchy => Case::Lower,
            case => case,
        };
    }
}
