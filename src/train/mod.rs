//! Learning a model from labelled files.

mod calibrate;
mod config;
mod corpus;
mod dictionaries;
mod examples;
mod knowledge;
mod learn;
mod lexicon;
mod morphology;
mod speech;
mod vocabulary;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use encoding_rs::Encoding;
use fastrand::Rng;

pub use config::Config;

use crate::eval::{self, Report};
use crate::features::Template;
use crate::formats::conll::{self, Document};
use crate::model::file::Stored;
use crate::table::{Table, mix};
use crate::text::Capitals;
use crate::{Model, Settings};
use config::Speech;
use corpus::{Text, Tokeniser, Types};
use dictionaries::{Dictionaries, FOLDS};
use examples::Featuriser;
use knowledge::Knowledge;
use learn::{Learner, LinearLearner, NetworkLearner, Passage};
use lexicon::Lexicon;
use speech::Speaker;

/// One piece of a document in this many is kept back to calibrate confidence ...
const HELD_OUT: usize = 40;
/// ... if there are this many words, so that it yields enough entities to fit.
const WORDS_TO_HOLD_OUT: usize = 150_000;

/// The files to learn from.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// Labelled CoNLL files.
    pub corpora: Vec<PathBuf>,
    /// Labelled files that are scored after each epoch. They have no effect on the model.
    pub dev: Vec<PathBuf>,
    /// Word vectors as text, commonest word first.
    pub vectors: Option<PathBuf>,
    /// Lists of `name<TAB>type[<TAB>population]`.
    pub gazetteers: Vec<PathBuf>,
    /// Unlabelled text with its capitals.
    pub texts: Vec<PathBuf>,
    /// CoNLL-U files, for lemmas and parts of speech.
    pub treebanks: Vec<PathBuf>,
    /// A list of `form<TAB>lemma<TAB>part of speech`.
    pub lexicon: Option<PathBuf>,
    /// The encoding of all but the vectors, if it is not UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// How many threads to use. It has no effect on the model.
    pub threads: NonZeroUsize,
}

impl Inputs {
    /// Labelled files alone, in UTF-8, on every core.
    pub fn new(corpora: Vec<PathBuf>) -> Self {
        Self {
            corpora,
            dev: Vec::new(),
            vectors: None,
            gazetteers: Vec::new(),
            texts: Vec::new(),
            treebanks: Vec::new(),
            lexicon: None,
            encoding: None,
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
        }
    }
}

/// What training has just done.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// Something that the user should know about the inputs.
    Note(&'a str),
    /// The labelled files have been read.
    Read {
        /// Tokens in them.
        tokens: usize,
        /// The types that the model will have.
        types: &'a [String],
    },
    /// Parts of speech and lemmas have been learnt, and tried on held-out sentences in lower case.
    Morphology {
        /// Tokens tried.
        tokens: usize,
        /// Those with the right part of speech.
        tags: usize,
        /// Those with the right lemma.
        lemmas: usize,
    },
    /// A mentor has been trained.
    Mentor {
        /// From 1.
        number: usize,
        /// How many there will be.
        of: usize,
    },
    /// A pass over the data has ended.
    Epoch {
        /// From 1.
        number: usize,
        /// How many there will be.
        of: usize,
        /// The mean loss a token.
        loss: f64,
        /// The score of each dev file.
        dev: &'a [Report],
    },
}

/// The labelled files, as tokens.
struct Labelled {
    types: Types,
    texts: Vec<Text>,
    held_out: Vec<Vec<Document>>,
    sources: Vec<(String, u64)>,
}

impl Labelled {
    fn read(inputs: &Inputs, config: &Config, lexicon: &mut Lexicon) -> anyhow::Result<Self> {
        let files = inputs
            .corpora
            .iter()
            .map(|path| conll::read(path, inputs.encoding));
        let files = files.collect::<anyhow::Result<Vec<_>>>()?;
        let types = Types::new(config, files.iter().flatten())?;
        let words: usize = files
            .iter()
            .flatten()
            .map(|document| document.words.len())
            .sum();
        let tokeniser = Tokeniser::new(config, &types, lexicon);
        let (mut texts, mut held_out, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        for (path, documents) in inputs.corpora.iter().zip(files) {
            let rule = config
                .source
                .iter()
                .find(|rule| path.to_string_lossy().contains(&rule.path));
            let named = rule
                .map(|rule| &rule.convention)
                .filter(|name| !name.is_empty());
            let convention = config
                .source
                .iter()
                .position(|rule| Some(&rule.convention) == named);
            let convention = u8::try_from(convention.map_or(0, |at| at + 1))?;
            let holds_out = config.learning.calibrate
                && convention == 0
                && !rule.is_some_and(|rule| rule.model_labelled)
                && words >= WORDS_TO_HOLD_OUT;
            let (mut tokens, mut kept_back) = (0, Vec::new());
            for (piece, number) in documents.into_iter().flat_map(corpus::pieces).zip(1..) {
                if holds_out && number % HELD_OUT == 0 {
                    kept_back.push(piece);
                    continue;
                }
                let weight = rule.map_or(1.0, |rule| rule.weight);
                let text = Text {
                    weight,
                    convention,
                    ..tokeniser.text(&piece, lexicon)
                };
                tokens += text.units.len() as u64;
                texts.push(text);
            }
            held_out.push(kept_back);
            sources.push((
                path.file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
                tokens,
            ));
        }
        ensure!(
            texts
                .iter()
                .any(|text| text.weight > 0.0 && !text.mentions.is_empty()),
            "there is no entity to learn from"
        );
        Ok(Self {
            types,
            texts,
            held_out,
            sources,
        })
    }
}

/// Makes each epoch's passages.
struct Lessons<'a> {
    texts: &'a [Text],
    speaker: Speaker,
    featuriser: Featuriser<'a>,
    /// The dictionary features for each fold, or none.
    folds: Vec<Table>,
    threads: usize,
}

impl Lessons<'_> {
    fn passages(&self, shares: &Speech, random: &mut Rng) -> Vec<Passage> {
        let (seed, size) = (random.u64(..), self.texts.len().div_ceil(self.threads));
        let mut jobs: Vec<_> = (0..self.texts.len())
            .step_by(size)
            .map(|first| (first, Vec::new()))
            .collect();
        learn::in_parallel(&mut jobs, self.threads, |(first, passages)| {
            for (number, text) in self.texts.iter().enumerate().skip(*first).take(size) {
                let mut random = Rng::with_seed(mix(seed, number as u64));
                for _ in 0..(text.weight + random.f32()) as usize {
                    let spoken =
                        self.speaker
                            .speak(text, shares, self.featuriser.lexicon, &mut random);
                    let listed = self.folds.get(fold(number, self.texts.len()));
                    self.featuriser
                        .passages(&spoken, listed, &mut random, passages);
                }
            }
        });
        let mut passages: Vec<_> = jobs
            .into_iter()
            .flat_map(|(_, passages)| passages)
            .collect();
        random.shuffle(&mut passages);
        passages
    }
}

/// Neighbouring texts share a fold, since they often tell the same story.
fn fold(text: usize, texts: usize) -> usize {
    text * FOLDS / texts
}

/// Trains a model and returns the bytes of its file. The same files, settings and seed give the
/// same bytes on the same kind of CPU.
///
/// # Errors
///
/// If a file cannot be read, or holds nothing to learn.
pub fn train(
    inputs: &Inputs,
    config: &Config,
    progress: &mut dyn FnMut(Progress<'_>),
) -> anyhow::Result<Vec<u8>> {
    let dev = inputs
        .dev
        .iter()
        .map(|path| conll::read(path, inputs.encoding));
    let dev = dev.collect::<anyhow::Result<Vec<_>>>()?;
    let config = &fit_to_inputs(config, inputs, progress)?;
    let (features, threads) = (&config.features, inputs.threads.get());
    let mut lexicon = Lexicon::new(config.language.accents, &config.language.fillers);
    let Labelled {
        types,
        texts,
        held_out,
        sources,
    } = Labelled::read(inputs, config, &mut lexicon)?;
    progress(Progress::Read {
        tokens: texts.iter().map(|text| text.units.len()).sum(),
        types: &types.names,
    });
    let knowledge = Knowledge::read(inputs, &types, &mut lexicon)?;
    let morphology = config
        .uses(Template::needs_morphology)
        .then(|| morphology::learn(inputs, config, &mut lexicon, progress));
    let morphology = morphology.transpose()?;
    let speaker = Speaker::new(config, &texts, &knowledge, &types, &mut lexicon);
    let known = lexicon.choose_vocabulary(features.vocabulary);
    let capitals = vocabulary::capitals(&texts, &knowledge, &lexicon);

    let dictionaries = |left_out: usize| {
        let others = texts
            .iter()
            .enumerate()
            .filter(|(at, _)| fold(*at, texts.len()) != left_out);
        Dictionaries::new(others.map(|(_, text)| text), &lexicon, &types, config)
    };
    let lists = config.uses(|template| matches!(template, Template::NonEntity | Template::FoundIn));
    let Dictionaries { entities, listed } = dictionaries(FOLDS);
    let mut stored = Stored {
        card: config.card.clone(),
        sources,
        types: types.names.clone(),
        coarse: types.coarse.clone(),
        accents: lexicon.accents,
        decoding: config.decoding.clone(),
        vocabulary: vocabulary::store(&known, &capitals, &texts, &knowledge, &lexicon),
        transitions: Vec::new(),
        linear: Default::default(),
        network: None,
        pairs: knowledge.pairs(&lexicon, &types),
        listed,
        entities,
        morphology: morphology.clone(),
    };
    if !features.memory {
        stored.decoding.memory_floor = f32::MAX;
    }
    let pairs = stored.pairs.clone();
    let lessons = Lessons {
        texts: &texts,
        speaker,
        featuriser: Featuriser {
            config,
            lexicon: &lexicon,
            pairs: &pairs,
            morphology: morphology.as_ref(),
            memory_kinds: types.memory_kinds(),
            connectors: capitals
                .iter()
                .map(|capitals| capitals[1] == Capitals::NONE)
                .collect(),
        },
        folds: (0..FOLDS)
            .filter(|_| lists)
            .map(|fold| dictionaries(fold).listed)
            .collect(),
        threads,
    };

    let mut random = Rng::with_seed(config.learning.seed);
    let task = examples::task(&types);
    let mut passages = lessons.passages(&config.speech, &mut random);
    stored.vocabulary.never_opens = vocabulary::never_opens(&known, &passages, &task, &lexicon);
    let new_learner = |config: &Config, passages: &[Passage], random: &mut Rng| {
        let task = examples::task(&types);
        let linear = LinearLearner::new(
            &features.linear,
            passages,
            &lexicon,
            features.min_count,
            task.lanes(),
        );
        let network = (features.hidden_units > 0).then(|| {
            let profiles = knowledge.profiles(&known, lexicon.entries.len(), &types);
            NetworkLearner::new(config, &lexicon, &known, profiles, &task, random)
        });
        Learner::new(task, config.learning.clone(), &lexicon, linear, network)
    };
    let of_mentors = config.of_mentors();
    let mut mentors = Vec::new();
    for number in 1..=config.mentors.count {
        let mut passages = lessons.passages(&of_mentors.speech, &mut random);
        let mut mentor = new_learner(&of_mentors, &passages, &mut random);
        for epoch in 0..of_mentors.learning.epochs {
            if epoch > 0 {
                passages = lessons.passages(&of_mentors.speech, &mut random);
            }
            mentor.epoch(epoch, &passages, threads, &mut random)?;
        }
        mentors.push(mentor);
        progress(Progress::Mentor {
            number,
            of: config.mentors.count,
        });
    }

    let mut learner = new_learner(config, &passages, &mut random);
    drop(knowledge);
    (learner.mentors, learner.mentor_weight) = (&mentors, config.mentors.weight);
    let epochs = config.learning.epochs;
    let settings = Settings {
        finals_only: true,
        max_delay: None,
        ..Settings::default()
    };
    for number in 1..=epochs {
        if number > 1 {
            passages = lessons.passages(&config.speech, &mut random);
        }
        let loss = learner.epoch(number - 1, &passages, threads, &mut random)?;
        // Early enough for the rest to make up for what is pruned.
        if number == epochs.div_ceil(2) {
            learner.linear.prune(features.max_attributes);
        }
        let mut reports = Vec::new();
        if number == epochs || !dev.is_empty() {
            stored.transitions = learner.transitions(config.learning.caution);
            stored.linear = learner.linear.export();
            stored.network = learner
                .network
                .as_ref()
                .map(|network| network.export(&known));
        }
        if !dev.is_empty() {
            let model = Arc::new(Model::compile(stored.clone())?);
            for documents in &dev {
                reports.push(eval::evaluate(&model, documents, &settings, None)?);
            }
        }
        progress(Progress::Epoch {
            number,
            of: epochs,
            loss,
            dev: &reports,
        });
    }

    let model = Arc::new(Model::compile(stored.clone())?);
    let mut outcomes = Vec::new();
    for documents in held_out {
        let spoken: Vec<_> = documents
            .iter()
            .map(|document| eval::spoken(document, model.language()).0)
            .collect();
        outcomes.extend(eval::evaluate(&model, &spoken, &settings, None)?.outcomes);
    }
    if let Some([slope, offset]) = calibrate::fit(&outcomes) {
        let [old_slope, old_offset] = stored.decoding.confidence;
        stored.decoding.confidence = [slope * old_slope, slope * old_offset + offset];
    }
    Ok(stored.to_bytes())
}

/// Drops the templates that the inputs cannot feed, and refuses inputs that nothing would read.
fn fit_to_inputs(
    config: &Config,
    inputs: &Inputs,
    progress: &mut dyn FnMut(Progress<'_>),
) -> anyhow::Result<Config> {
    let mut config = config.clone();
    let unlabelled =
        inputs.vectors.is_some() || !inputs.gazetteers.is_empty() || !inputs.texts.is_empty();
    ensure!(
        config.features.hidden_units > 0 || !unlabelled,
        "vectors, gazetteers and plain text feed the hidden layer, and these settings have none"
    );
    ensure!(
        inputs.treebanks.is_empty() || config.uses(Template::needs_morphology),
        "no template of these settings reads lemmas or parts of speech, so the CoNLL-U files have no use"
    );
    ensure!(
        inputs.lexicon.is_none()
            || !inputs.treebanks.is_empty()
            || config.features.hidden_units > 0,
        "without a hidden layer, a lexicon needs CoNLL-U files beside it"
    );
    if inputs.treebanks.is_empty() && config.uses(Template::needs_morphology) {
        progress(Progress::Note(
            "no CoNLL-U files were given, so lemmas and parts of speech are left out",
        ));
        config
            .features
            .linear
            .retain(|placed| !placed.template.needs_morphology());
    }
    Ok(config)
}
