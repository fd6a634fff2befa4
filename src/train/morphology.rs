//! Learns lemmas and parts of speech from CoNLL-U files and a lexicon.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};
use fastrand::Rng;

use super::config::{Config, Learning};
use super::knowledge::{for_lexicon_rows, for_rows, number_tag};
use super::learn::{Example, Learner, LinearLearner, Passage, Task};
use super::lexicon::{Lexicon, Unit};
use super::{Inputs, Progress};
use crate::features::{CaseEvidence, Item, Placed, Template};
use crate::morphology::{Column, Morphology};
use crate::table::{KeyMap, Table, fingerprint};
use crate::text::{Case, Gap};

const TEMPLATES: [Template; 10] = [
    Template::Token,
    Template::PreviousToken,
    Template::TokenBigram,
    Template::Ngrams,
    Template::Suffixes,
    Template::Prefixes,
    Template::Orthography,
    Template::FoundIn,
    Template::Conjunctions,
    Template::Marks,
];
/// One sentence in this many is kept back to measure accuracy.
const HELD_OUT: usize = 20;
/// Occurrences below which one tag may be chance, and DictPOS leaves the token to the CRF.
const FIXED_AFTER: u32 = 5;

#[derive(Clone, Copy)]
struct Analysed {
    unit: Unit,
    tag: u8,
    lemma: u32,
}

#[derive(Default)]
struct Treebank {
    tags: Vec<String>,
    sentences: Vec<Vec<Analysed>>,
    listed: Vec<Analysed>,
}

impl Treebank {
    fn analyse(
        &mut self,
        [form, lemma, tag]: [&str; 3],
        gap: &mut Gap,
        lexicon: &mut Lexicon,
    ) -> anyhow::Result<Vec<Analysed>> {
        let mut units = Vec::new();
        lexicon.read(form, gap, &mut units);
        if units.is_empty() {
            return Ok(Vec::new());
        }
        let tag = number_tag(&mut self.tags, tag)?;
        let lemma = lexicon
            .ids_of(lemma)
            .first()
            .copied()
            .filter(|_| units.len() == 1);
        let analysed = |unit: Unit| Analysed {
            unit,
            tag,
            lemma: fingerprint(lexicon[lemma.unwrap_or(unit.id)].key),
        };
        Ok(units.into_iter().map(analysed).collect())
    }

    fn read(inputs: &Inputs, lexicon: &mut Lexicon) -> anyhow::Result<Self> {
        let mut treebank = Self::default();
        for path in &inputs.treebanks {
            let (mut sentence, mut gap) = (Vec::new(), Gap::Start);
            // A fused word such as `della` is spoken whole, so it takes its first part's analysis.
            let mut fused: Option<(String, u32)> = None;
            for_rows(path, inputs.encoding, |line| {
                let columns: Vec<&str> = line.split('\t').map(str::trim).collect();
                match columns[..] {
                    [""] => {
                        treebank.sentences.push(std::mem::take(&mut sentence));
                        (gap, fused) = (Gap::Start, None);
                    }
                    [comment, ..] if comment.starts_with('#') => {}
                    [id, form, lemma, tag, ..] => match (id.split_once('-'), id.parse::<u32>()) {
                        (Some((_, last)), _) => fused = Some((form.to_owned(), last.parse()?)),
                        (_, Ok(id)) => {
                            let whole = fused.as_mut().filter(|(_, last)| id <= *last);
                            let whole = whole.map(|(form, _)| std::mem::take(form));
                            let form = whole.as_deref().unwrap_or(form);
                            sentence.extend(treebank.analyse(
                                [form, lemma, tag],
                                &mut gap,
                                lexicon,
                            )?);
                        }
                        // An empty node, such as 8.1, is not spoken.
                        _ => ensure!(
                            id.parse::<f32>().is_ok(),
                            "`{id}` is not a CoNLL-U word number"
                        ),
                    },
                    _ => bail!(
                        "expected CoNLL-U: number, form, lemma and part of speech, between tabs"
                    ),
                }
                Ok(())
            })?;
            treebank.sentences.push(sentence);
        }
        treebank.sentences.retain(|sentence| !sentence.is_empty());
        ensure!(
            treebank.tags.len() > 1,
            "the CoNLL-U files hold fewer than two parts of speech"
        );
        if let Some(path) = &inputs.lexicon {
            for_lexicon_rows(path, inputs.encoding, |row| {
                let found = treebank.analyse(row, &mut Gap::default(), lexicon)?;
                treebank
                    .listed
                    .extend(found.iter().filter(|_| found.len() == 1));
                Ok(())
            })?;
        }
        Ok(treebank)
    }
}

/// A sentence's items in spoken form: no punctuation, and with or without capitals.
fn items(sentence: &[Analysed], cased: bool, lexicon: &Lexicon) -> Vec<Item> {
    let mut evidence = CaseEvidence::default();
    if cased {
        evidence.read(Case::Title, Gap::Space);
    }
    let item = |Analysed { unit, .. }: &Analysed| {
        let gap = if matches!(unit.gap, Gap::Apostrophe | Gap::Start) {
            unit.gap
        } else {
            Gap::Space
        };
        let written = if cased || !unit.case.has_capitals() {
            unit.case
        } else {
            Case::Lower
        };
        let entry = &lexicon[unit.id];
        let letters = Item::letters_of(&entry.spelling);
        Item {
            key: entry.key,
            case: evidence.read(written, gap),
            gap,
            letters,
            ..Item::default()
        }
    };
    sentence.iter().map(item).collect()
}

/// DictPOS and the lemmas, from the lexicon and the treebank, which outranks it.
fn dictionaries(
    sentences: &[&Vec<Analysed>],
    listed: &[Analysed],
    lexicon: &Lexicon,
) -> (Table, Table) {
    let mut seen = KeyMap::<(u32, u32)>::default();
    let mut votes = BTreeMap::<(u64, u32), (u32, u64)>::new();
    let counted = sentences
        .iter()
        .flat_map(|sentence| sentence.iter().map(|token| (token, 1)));
    for (token, count) in counted.chain(listed.iter().map(|token| (token, 0))) {
        let key = lexicon[token.unit.id].key;
        let (tags, total) = seen.entry(key).or_default();
        (*tags, *total) = (*tags | 1 << token.tag, *total + count);
        for tag in [Some(token.tag), None] {
            votes
                .entry((Morphology::lemma_key(key, tag), token.lemma))
                .or_insert((0, key))
                .0 += 1 + count;
        }
    }
    let fixed = seen
        .iter()
        .filter(|(_, (tags, total))| tags.is_power_of_two() && *total >= FIXED_AFTER);
    let mut lemmas = KeyMap::<(u32, u32)>::default();
    for (&(key, lemma), &(count, _)) in &votes {
        let best = lemmas.entry(key).or_default();
        *best = (count, lemma).max(*best);
    }
    // Only what the fallbacks would get wrong: from one tag to any tag, and from there to the token.
    let needed = votes.iter().filter(|&(&(key, lemma), &(_, token))| {
        let any = Morphology::lemma_key(token, None);
        lemma == lemmas[&key].1
            && lemma
                != if key == any {
                    fingerprint(token)
                } else {
                    lemmas[&any].1
                }
    });
    (
        Table::from_keys(fixed.map(|(&key, (tags, _))| (key, tags.trailing_zeros() + 1))),
        Table::from_keys(needed.map(|(&entry, _)| entry)),
    )
}

pub fn learn(
    inputs: &Inputs,
    config: &Config,
    lexicon: &mut Lexicon,
    progress: &mut dyn FnMut(Progress<'_>),
) -> anyhow::Result<Morphology> {
    let Treebank {
        tags,
        sentences,
        listed,
    } = Treebank::read(inputs, lexicon)?;
    let part = |held_out: bool| {
        let numbered = sentences
            .iter()
            .zip(1..)
            .filter(|(_, number)| (number % HELD_OUT == 0) == held_out);
        numbered.map(|(sentence, _)| sentence).collect::<Vec<_>>()
    };
    let (training, held_out) = (part(false), part(true));
    let mut possible = KeyMap::<u32>::default();
    listed.iter().for_each(|token| {
        *possible.entry(lexicon[token.unit.id].key).or_default() |= 1 << token.tag
    });
    let possible = Table::from_keys(possible);

    let passage = |sentence: &[Analysed], cased: bool| {
        let example = |(item, token): (Item, &Analysed)| Example {
            item: Morphology::with_lexicon(&possible, &item),
            id: token.unit.id,
            gold: token.tag.into(),
        };
        let examples = items(sentence, cased, lexicon)
            .into_iter()
            .zip(sentence)
            .map(example);
        Passage {
            examples: examples.collect(),
            convention: 0,
        }
    };
    let mut passages: Vec<_> = training
        .iter()
        .flat_map(|s| [passage(s, false), passage(s, true)])
        .collect();
    let task = Task {
        labels: tags.len(),
        legal: vec![true; tags.len() * tags.len()],
        closed: u128::MAX,
        golds: (0..tags.len()).map(|tag| 1 << tag).collect(),
    };
    // A tag is decided with no look-ahead, which is what the loss on peeks trains for.
    let settings = Learning {
        epochs: 5,
        linear_rate: 0.2,
        attribute_dropout: 0.3,
        peek_weight: 1.0,
        recall_cost: 0.0,
        ..config.learning.clone()
    };
    let templates = TEMPLATES.map(|template| Placed {
        template,
        offsets: [0, 0],
    });
    let linear = LinearLearner::new(&templates, &passages, lexicon, 3, task.lanes());
    let mut learner = Learner::new(task, settings.clone(), lexicon, linear, None);
    let mut random = Rng::with_seed(settings.seed);
    for epoch in 0..settings.epochs {
        random.shuffle(&mut passages);
        learner.epoch(epoch, &passages, inputs.threads.get(), &mut random)?;
    }

    let (fixed_tags, lemmas) = dictionaries(&training, &listed, lexicon);
    let morphology = Morphology {
        tags,
        transitions: learner.transitions(0.0),
        linear: learner.linear.export(),
        lexicon: possible,
        fixed_tags: if config.features.dict_pos {
            fixed_tags
        } else {
            Table::default()
        },
        lemmas,
    };
    let (mut tokens, mut tags, mut lemmas) = (0, 0, 0);
    for sentence in held_out {
        let mut column = Column::default();
        for (mut item, token) in items(sentence, false, lexicon).into_iter().zip(sentence) {
            column = morphology.analyse(&column, &mut item, &lexicon[token.unit.id].spelling);
            tokens += 1;
            tags += usize::from(item.part_of_speech == token.tag);
            lemmas += usize::from(item.lemma == token.lemma);
        }
    }
    progress(Progress::Morphology {
        tokens,
        tags,
        lemmas,
    });
    Ok(morphology)
}
